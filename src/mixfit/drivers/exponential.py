"""Exponential families: log p(x) = slopes . sufficient(x) + intercept + log_base(x)"""

from typing import NamedTuple

import numpy as np

from .. import kernels
from ..data import Block
from ..kernels import Array
from .driver import Driver, Traits
from .newton import maximize
from .parameters import Parameters
from .statistics import Sums
from .step import AnyStep, Batch, Binding, Step


class ExponentialFormulas:
    """What such a family supplies."""

    _overhead = Traits().overhead  # of `_estimate`

    def _sufficient(self, x: Array) -> list[Array]:
        return [x]

    def _expected(self, mean: Array) -> list[Array]:
        """For a count, the sufficient statistics' means."""
        return self._sufficient(mean)

    def _log_base(self, x: Array) -> Array | None:
        return None

    def _natural(self, p: Parameters) -> tuple[list[Array], Array]:
        """The slope for each sufficient statistic, and the intercept."""
        raise NotImplementedError

    def _estimate(self, p: Parameters, step: AnyStep, totals: Array, *sums: Array) -> Parameters:
        """The update, from the weighted sum of each sufficient statistic.

        This one is by Newton's method, which needs no further look at the data.
        """
        return maximize(p, lambda trials: self._loglik(trials, totals, *sums), step)

    def _loglik(self, p: Parameters, totals: Array, *sums: Array) -> Array:
        slopes, intercept = self._natural(p)
        return np.asarray(sum(map(np.multiply, slopes, sums)) + totals * intercept)


class Sufficient(NamedTuple):
    values: Array
    log_base: Array  # (1, rows), and -inf outside the support


class ExponentialDriver(Driver[Sufficient, Sums]):
    def __init__(self, binding: Binding, formulas: ExponentialFormulas) -> None:
        super().__init__(binding)
        self._formulas, self.traits = formulas, Traits(overhead=formulas._overhead, portable=True)

    def features(self, x: Array, block: Block) -> Sufficient:
        inside, base = self.binding.support.contains(x), np.full((1, x.shape[1]), 0.0, like=x)
        if not inside.all():
            x = np.where(inside, x, self.binding.support.inside)
            np.copyto(base, -np.inf, where=~inside.all(axis=0))
        if (log_base := self._formulas._log_base(x)) is not None:
            base += log_base.sum(axis=0)
        values = self._formulas._sufficient(x)
        return Sufficient(values[0] if len(values) == 1 else np.concatenate(values), base)

    def log_density(self, p: Parameters, features: Sufficient, out: Array) -> None:
        kernels.affine(*p.derived(self._coefficients), *features, out)

    def statistics(self, p: Parameters, batch: Batch[Sufficient]) -> Sums:
        weights = batch.weights
        return Sums(
            kernels.row_sums(weights), kernels.weighted_sums(weights, batch.features.values)
        )

    def update(self, p: Parameters, statistics: Sums, step: Step[Sufficient]) -> Parameters:
        return self._formulas._estimate(p, step, statistics.totals, *self._parted(statistics))

    def loglik_of(self, p: Parameters, statistics: Sums) -> Array:
        return self._formulas._loglik(p, statistics.totals, *self._parted(statistics))

    def _parted(self, statistics: Sums) -> Array:
        """`(sufficient statistics, M, columns)`."""
        sums = statistics.sums
        return sums.reshape(len(sums), -1, len(self.binding.columns)).swapaxes(0, 1)

    def possible(self, p: Parameters, features: Sufficient) -> Array:
        return features.log_base > -np.inf

    def _coefficients(self, p: Parameters) -> tuple[Array, Array]:
        slopes, intercept = self._formulas._natural(p)
        return np.maximum(np.concatenate(slopes, axis=1), kernels.LOG_ZERO), intercept.sum(axis=1)
