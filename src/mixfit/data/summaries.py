"""Statistics of bounded size that are not sums, and yet add over blocks."""

from typing import Any, NamedTuple

import numpy as np

from .. import kernels
from ..kernels import Array

MOST_LEVELS = 2**17


class Levels(NamedTuple):
    """A column's distinct values in order, and the weight of each.

    Beyond `MOST_LEVELS`, the heavier of two neighbours stands for both. The ends always stay.
    """

    values: Array
    weights: Array

    @classmethod
    def of(cls, cells: Array, weights: Array | None) -> "Levels":
        seen = ~np.isnan(cells)
        if weights is None:
            return cls(*np.unique(cells[seen], return_counts=True))
        values, places = np.unique(cells[seen], return_inverse=True)
        return cls(values, np.bincount(places, weights[seen]))

    def __add__(self, other: Any) -> "Levels":
        values, weights = Levels.of(*map(np.concatenate, zip(self, other, strict=True)))
        while len(values) > MOST_LEVELS:
            pairs = np.arange(1, len(values) - 2, 2)
            lighter = pairs + (weights[pairs + 1] < weights[pairs])
            weights[2 * pairs + 1 - lighter] += weights[lighter]
            values, weights = np.delete(values, lighter), np.delete(weights, lighter)
        return Levels(values, weights)


class Lowest(NamedTuple):
    """Up to `limit` of the lowest values, in no order, and the positions of their rows."""

    values: Array
    positions: Array
    limit: int

    def __add__(self, other: Any) -> "Lowest":
        values, kept = kernels.lowest(np.r_[self.values, other.values], self.limit)
        return Lowest(values, np.r_[self.positions, other.positions][kept], self.limit)
