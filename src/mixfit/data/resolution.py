"""How finely a column is recorded, which says how narrow a real component can be.

The measures come from gaps between neighbouring values. So they follow the column's units,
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
        self.median: Array = self._sorted[:, sample.shape[1] // 2]
        size = np.abs(self._sorted)
        gaps = self._sorted[:, 1:] - self._sorted[:, :-1]
        self._is_gap = gaps > _ROUNDING * size[:, 1:]
        self._gaps = np.where(self._is_gap, gaps, np.inf)
        self._least_gap = self._gaps.min(axis=1, initial=np.inf)
        self.constant = self._least_gap == np.inf
        self.has_ties: Array = ~self._is_gap.all(axis=1)
        finest = np.where(self.constant, 1e-150, 1e-4 * self._least_gap)
        self.tie: Array = finest + _ROUNDING / 2 * size.min(axis=1)
        """A spread this small can only come from tied values."""

    @cached_property
    def finest_step(self) -> Array:
        """The smallest gap, which is no less than the step that values were rounded to."""
        return np.where(self.constant, self.usual_step, self._least_gap)

    @cached_property
    def usual_step(self) -> Array:
        """The median gap."""
        if self.constant.all():
            return self._nominal
        middles = self._is_gap.sum(axis=1, keepdims=True) // 2
        medians = np.take_along_axis(np.sort(self._gaps), middles, axis=1)[:, 0]
        return np.where(self.constant, self._nominal, medians)

    def step_at(self, points: Array) -> Array:
        """For `(M, d)` points, the mean gap beside the value that is nearest to each."""
        steps = np.zeros(points.shape)
        for column in np.flatnonzero(~self.constant).tolist():
            values = self._distinct(column)
            nearest = (values[:-1] + np.diff(values) / 2).searchsorted(points[:, column])
            steps[:, column] = np.gradient(values)[nearest]
        return steps

    def _distinct(self, column: int) -> Array:
        return np.asarray(self._sorted[column][np.r_[True, self._is_gap[column]]])

    @property
    def _nominal(self) -> Array:
        """For a constant column, which has no gaps to go by."""
        return 1e-3 * np.where(self.least, np.abs(self.least), 1.0)

    @cached_property
    def spread(self) -> Array:
        return np.asarray(self._sorted.std(axis=1))

    @cached_property
    def fine(self) -> Array:
        """A spread well below that of any cluster with 1% of the distinct values."""
        fine = self._nominal
        for column in np.flatnonzero(~self.constant).tolist():
            values = self._distinct(column)
            reach = max(len(values) // 100, min(len(values) // 10, 4), 1)
            fine[column] = (values[reach:] - values[:-reach]).min() / 20
        return np.maximum(fine, self.tie)
