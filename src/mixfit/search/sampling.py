"""Weighted samples that stand in for large data during the search for a start."""

import numpy as np

from ..data import Block, Data, Rows
from ..data.summaries import Lowest
from ..kernels import Array

_WORST, _LABELLED = 150, 30  # rows
MOST_OUTLIERS = 3000


class Sampler:
    """Draws nested samples: a larger one holds every row of a smaller one."""

    def __init__(self, data: Data, rng: np.random.Generator) -> None:
        self._data, self._rng = data, rng
        self._seed: int | None = None
        self._certain = np.zeros(0, int)
        if isinstance(data, Rows) and data.form.labels is not None:
            labels = data.form.labels[data.indices()]  # a few may be all that names a component
            some = [np.flatnonzero(labels == k)[:_LABELLED] for k in range(labels.max() + 1)]
            self._certain = np.unique(np.concatenate([self._certain, *some]))

    def sample(self, size: int) -> Rows:
        """About `size` rows, weighted so that sums over them estimate sums over all."""
        data = self._data
        if data.n <= 2 * size and isinstance(data, Rows):
            return data
        if data.n <= 2 * size:
            return data.derived("all rows", lambda: data.take(np.arange(data.n)))
        if self._seed is None:
            self._seed = int(self._rng.integers(2**63))
        seed, certain, stands_for = self._seed, self._certain, data.total / size

        def drawn(block: Block) -> Array:
            # A row's luck follows from its position, however the rows are split into blocks.
            luck = np.random.Generator(np.random.PCG64(seed).advance(block.start)).random(block.n)
            weights = 1.0 if block.sample_weights is None else block.sample_weights
            return np.union1d(np.flatnonzero(luck < weights / stands_for), block.places(certain))

        rows, positions = data.pick(drawn)
        own = rows.row_weights()
        weights = np.where(np.isin(positions, certain), own, np.maximum(own, stands_for))
        return Rows(rows.x, rows.form, weights=weights)

    def insist_on_outliers(self, worst: Lowest) -> bool:
        """If some rows are far less likely than a tail should be, keep them in every sample."""
        count = np.clip(np.count_nonzero(worst.values == -np.inf), _WORST, self._data.n // 4)
        chosen = np.argsort(worst.values)[: count + 1]
        # In a tail that the model describes, log-densities fall short of a cut by about 1 each.
        if np.mean(worst.values[chosen[-1]] - worst.values[chosen]) < 2.0:
            return False
        self._certain = np.union1d(self._certain, worst.positions[chosen])
        return True
