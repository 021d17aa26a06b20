"""Weighted samples that stand in for large data during the search for a start."""

import numpy as np

from ..data import Data
from ..kernels import Array

_WORST, _LABELLED = 150, 30  # rows


class Sampler:
    """Draws nested samples: a larger one holds every row of a smaller one."""

    def __init__(self, data: Data, rng: np.random.Generator) -> None:
        self._data, self._rng = data, rng
        self._luck: Array | None = None
        self._certain = np.zeros(0, int)
        if data.form.labels is not None:  # a few labelled rows may be all that names a component
            labels = data.form.labels[data.row_numbers(np.arange(data.n))]
            some = [np.flatnonzero(labels == k)[:_LABELLED] for k in range(labels.max() + 1)]
            self._certain = np.concatenate([self._certain, *some])

    def sample(self, size: int) -> Data:
        """About `size` rows, weighted so that sums over them estimate sums over all."""
        data = self._data
        if data.n <= 2 * size:
            return data
        if self._luck is None:
            self._luck = self._rng.random(data.n, np.float32)
        stands_for = data.total / size
        drawn = self._luck < (1.0 if data.weights is None else data.weights) / stands_for
        drawn[self._certain] = True
        positions = np.flatnonzero(drawn)
        own = np.ones(len(positions)) if data.weights is None else data.weights[positions]
        return data.subset(
            positions, np.where(np.isin(positions, self._certain), own, np.maximum(own, stands_for))
        )

    def insist_on_outliers(self, log_density: Array) -> bool:
        """If some rows are far less likely than a tail should be, keep them in every sample."""
        count = np.clip(np.count_nonzero(log_density == -np.inf), _WORST, self._data.n // 4)
        worst = np.argpartition(log_density, count)[: count + 1]
        # In a tail that the model describes, log-densities fall short of a cut by about 1 each.
        if np.mean(log_density[worst[-1]] - log_density[worst]) < 2.0:
            return False
        self._certain = np.union1d(self._certain, worst[: 20 * _WORST])
        return True
