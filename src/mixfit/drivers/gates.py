"""A mixture's own weights are fitted like any other parameter, by a driver called its gate."""

from typing import cast

import numpy as np
from scipy.special import xlogy

from ..kernels import Array
from .driver import Driver, Traits
from .parameters import Parameters
from .statistics import Sums
from .step import Batch, Step


class Gate(Driver[None, Sums]):
    """Weights that are the same for all rows. Its memo is the components' `(M, K)` totals."""

    traits = Traits(portable=True)

    def mixing(self, p: Parameters) -> Array:
        """`(M, K)` factors on the components' densities."""
        return p.weights

    def without(self, p: Parameters, gone: Array) -> Parameters:
        """As if the components in an `(M, K)` mask were not there."""
        # Even a lost one must be able to take their rows.
        return p.but(weights=np.where(gone, 0.0, p.weights + 1e-100))

    def statistics(self, p: Parameters, batch: Batch[None]) -> Sums:
        counts = cast(Array, batch.memo)
        return Sums(np.add.reduce(counts, axis=1, keepdims=True), counts)

    def loglik_of(self, p: Parameters, statistics: Sums) -> Array:
        return np.asarray(xlogy(statistics.sums, p.weights))

    def update(self, p: Parameters, statistics: Sums, step: Step[None]) -> Parameters:
        totals, counts = statistics
        if step.rules.least_rows:
            counts = np.maximum(counts, step.rules.least_rows * step.data.unit)
            totals = counts.sum(axis=1, keepdims=True)
        return Parameters(weights=step.ratio("weights", counts, totals))
