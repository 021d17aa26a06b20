"""How finely a column is recorded, which says how narrow a real component can be.

Both measures come from gaps between neighbouring values. So they follow the column's units,
ignore its origin, and do not grow with the distance between clusters.
"""

from functools import cached_property

import numpy as np

from ..kernels import Array

_ROUNDING = 8 * np.finfo(float).eps


class Resolution:
    """Measures of the columns of a `(d, rows)` sample."""

    def __init__(self, sample: Array) -> None:
        self._sorted = np.sort(sample)
        self.least: Array = self._sorted[:, 0]
        self.greatest: Array = self._sorted[:, -1]
        size = np.abs(self._sorted)
        gaps = self._sorted[:, 1:] - self._sorted[:, :-1]
        self._is_gap = gaps > _ROUNDING * size[:, 1:]
        self.grid: Array = gaps.min(axis=1, where=self._is_gap, initial=np.inf)
        """The smallest gap; infinite in a constant column."""
        self.constant = self.grid == np.inf
        finest = np.where(self.constant, 1e-150, 1e-4 * self.grid)
        self.tie: Array = finest + _ROUNDING / 2 * size.min(axis=1)
        """A spread this small can only come from tied values."""

    @cached_property
    def spread(self) -> Array:
        return np.asarray(self._sorted.std(axis=1))

    @cached_property
    def fine(self) -> Array:
        """A spread well below that of any cluster with 1% of the distinct values."""
        fine = 1e-3 * np.where(self._sorted[:, 0], np.abs(self._sorted[:, 0]), 1.0)
        for column in np.flatnonzero(~self.constant):
            values = self._sorted[column][np.r_[True, self._is_gap[column]]]
            reach = max(len(values) // 100, min(len(values) // 10, 4), 1)
            fine[column] = (values[reach:] - values[:-reach]).min() / 20
        return np.maximum(fine, self.tie)
