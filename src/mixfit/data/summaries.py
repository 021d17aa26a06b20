"""How statistics add over blocks, among them some of bounded size that are not sums."""

from typing import NamedTuple, TypeVar

import numpy as np

from .. import kernels
from ..kernels import Array

Sum = TypeVar("Sum")


def add(left: Sum, right: Sum) -> Sum:
    """Lists join, and tuples add entry by entry unless their class says how. None stays None."""
    kind = type(left)
    if isinstance(left, tuple) and kind.__add__ is tuple.__add__:  # type: ignore[operator]
        return tuple.__new__(kind, map(add, left, right))  # type: ignore[call-overload,type-var]
    if isinstance(left, list):
        left.extend(right)  # type: ignore[arg-type]
        return left
    return left if left is None else left + right  # type: ignore[operator]


class Levels(NamedTuple):
    """A column's distinct values in order, and the weight of each.

    Beyond the `limit`, the heavier of two neighbours stands for both. The ends always stay.
    """

    values: Array
    weights: Array
    limit: float
    thinned: bool

    @classmethod
    def of(
        cls, cells: Array, weights: Array | None, limit: float, thinned: bool = False
    ) -> "Levels":
        seen = ~np.isnan(cells)
        totals: Array
        if weights is None:
            values, totals = np.unique(cells[seen], return_counts=True)
        else:
            values, places = np.unique(cells[seen], return_inverse=True)
            totals = np.bincount(places, weights[seen])
        while len(values) > limit:
            pairs = np.arange(1, len(values) - 2, 2)
            lighter = pairs + (totals[pairs + 1] < totals[pairs])
            totals[2 * pairs + 1 - lighter] += totals[lighter]
            values, totals, thinned = np.delete(values, lighter), np.delete(totals, lighter), True
        return cls(values, totals, limit, thinned)

    def __add__(self, other: "Levels") -> "Levels":  # type: ignore[override]
        cells, weights = np.r_[self.values, other.values], np.r_[self.weights, other.weights]
        return Levels.of(cells, weights, self.limit, self.thinned or other.thinned)


class Lowest(NamedTuple):
    """Up to `limit` of the lowest values, in no order, and the positions of their rows."""

    values: Array
    positions: Array
    limit: int

    def __add__(self, other: "Lowest") -> "Lowest":  # type: ignore[override]
        values, kept = kernels.lowest(np.r_[self.values, other.values], self.limit)
        return Lowest(values, np.r_[self.positions, other.positions][kept], self.limit)
