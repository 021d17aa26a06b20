"""Priors. Each is the likelihood of rows that are not there, held in the form that suits a driver.

Their arrays have a row for each member, or for each copy.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple, Protocol, cast

import numpy as np

from .. import kernels
from ..data.summaries import Sum, add
from ..kernels import Array
from .driver import AnyDriver
from .parameters import Parameters
from .scales import Scale
from .statistics import Statistics, Sums
from .step import AnyStep, Batch


class Pull(Protocol):
    def penalty(self, driver: AnyDriver, p: Parameters) -> Array:
        """The `(M, columns)` log prior, but for a constant."""

    def update(
        self, driver: AnyDriver, p: Parameters, own: Statistics, step: AnyStep
    ) -> Parameters:
        """The driver's M-step, with the prior."""


class PseudoRows(NamedTuple):
    """They serve any family. For a gate, they are split evenly among so many outcomes."""

    features: object
    weights: Array  # (members, rows)
    n_outcomes: int = 0

    def penalty(self, driver: AnyDriver, p: Parameters) -> Array:
        log_density, batch = self._evaluated(driver, p)
        if self.n_outcomes:
            return np.asarray(driver.statistics(p, batch).value[:, None])
        return kernels.row_sums(np.where(batch.weights > 0, log_density, 0.0) * batch.weights)

    def update(
        self, driver: AnyDriver, p: Parameters, own: Statistics, step: AnyStep
    ) -> Parameters:
        batch = self._evaluated(driver, p)[1]
        both = add(own, driver.statistics(p, batch))

        def revisit(function: Callable[[Batch[object]], Sum]) -> Sum:
            return add(step.revisit(function), function(batch))

        return driver.update(p, both, replace(step, totals=both.totals, revisit=revisit))

    def _evaluated(self, driver: AnyDriver, p: Parameters) -> tuple[Array, Batch[object]]:
        weights = _for_copies(self.weights, p)
        out = kernels.empty(*weights.shape)
        if self.n_outcomes:
            shares = np.tile(weights / self.n_outcomes, (self.n_outcomes, 1))
            return out, Batch(self.features, weights, shares)
        return out, Batch(self.features, weights, driver.log_density(p, self.features, out))


class Counting(Protocol):
    """A driver whose likelihood is linear in its statistics."""

    def loglik_of(self, p: Parameters, statistics: Sums) -> Array:
        """`(M, columns)`, but for a constant."""


class PseudoCounts(NamedTuple):
    totals: Array
    sums: Array

    def penalty(self, driver: AnyDriver, p: Parameters) -> Array:
        counting = cast(Counting, getattr(driver, "inner", driver))
        terms = counting.loglik_of(p, self._statistics(p))
        for (
            fixed
        ) in driver.binding.constraints.fixed.values():  # which may be at a probability of 0
            terms = np.where(_for_copies(fixed, p), 0.0, terms)
        return terms

    def update(
        self, driver: AnyDriver, p: Parameters, own: Statistics, step: AnyStep
    ) -> Parameters:
        both = add(own, self._statistics(p))
        return driver.update(p, both, replace(step, totals=both.totals))

    def _statistics(self, p: Parameters) -> Sums:
        return Sums(_for_copies(self.totals, p), _for_copies(self.sums, p))


class PseudoScatter(NamedTuple):
    """Rows about a normal's or a t's own centre, wherever that lies: an inverse Wishart prior."""

    rows: float
    matrices: Array
    half_log_dets: Array  # of those, so that the penalty is 0 at them

    def penalty(self, driver: AnyDriver, p: Parameters) -> Array:
        scale = cast(tuple[Array, Scale], driver.centre_and_scale(p, None))[1]
        excess = (scale.mean_ratio(_for_copies(self.matrices, p)) - 1) * self.matrices.shape[1]
        growth = scale.whitening.half_log_det - _for_copies(self.half_log_dets, p)
        return np.asarray(-self.rows * (growth + excess / 2))[:, None]

    def update(
        self, driver: AnyDriver, p: Parameters, own: Statistics, step: AnyStep
    ) -> Parameters:
        scatter = self.rows, self.rows * _for_copies(self.matrices, p)
        return driver.update(p, own, replace(step, further_scatter=scatter))


def _for_copies(values: Array, p: Parameters) -> Array:
    return values.repeat(p.n_copies // len(values), axis=0)
