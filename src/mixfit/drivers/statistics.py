"""What a block of rows is reduced to. Statistics add over blocks, field by field or as they say."""

from typing import NamedTuple, Protocol

import numpy as np

from .. import kernels
from ..kernels import Array


class Statistics(Protocol):
    @property
    def totals(self) -> Array:
        """The `(M, 1)` weight of each copy."""


class Sums(NamedTuple):
    totals: Array
    sums: Array


class Moments(NamedTuple):
    """Weighted sums of the rows' offsets from an origin, and of their squares or products."""

    totals: Array
    first: Array
    second: Array
    origin: Array

    @classmethod
    def by_column(cls, x: Array, origin: Array, weights: Array) -> "Moments":
        return cls(*kernels.diagonal_moments(x, origin, weights), origin)

    def __add__(self, other: "Moments") -> "Moments":  # type: ignore[override]
        return Moments(self[0] + other[0], self[1] + other[1], self[2] + other[2], self.origin)

    def centred(self) -> tuple[Array, Array, bool]:
        """The means, the scatter about them, and whether rounding left that too few digits."""
        return kernels.recentre(self.origin, self.totals, self.first, self.second)


class Tally(NamedTuple):
    """The `(M, columns, levels)` weight of each distinct value. Tallies of any levels add."""

    totals: Array
    levels: Array
    weights: Array

    @classmethod
    def of(cls, levels: Array, codes: Array, weights: Array) -> "Tally":
        return cls(kernels.row_sums(weights), levels, kernels.tally(weights, codes, len(levels)))

    def __add__(self, other: "Tally") -> "Tally":  # type: ignore[override]
        levels = np.union1d(self.levels, other.levels)
        weights = np.zeros((*self.weights.shape[:2], len(levels)))
        for tally in (self, other):
            weights[:, :, levels.searchsorted(tally.levels)] += tally.weights
        return Tally(self.totals + other.totals, levels, weights)

    def sum(self, table: Array) -> Array:
        """The weighted sum over levels, with 0 log 0 = 0."""
        return np.asarray((np.where(self.weights > 0, table, 0.0) * self.weights).sum(axis=-1))


def levels_and_codes(x: Array) -> tuple[Array, Array]:
    """The distinct values of a block, and each cell's position among them."""
    levels, codes = np.unique(x), np.empty(x.shape, np.int32)
    kernels.find_levels(x, levels, np.arange(len(levels)), codes)
    return levels, codes
