"""From a start to a fit, by mixfit's rules or by scikit-learn's."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

import mixfit as mf

from ..data.weights import SampleWeight, bare, by_value, declared
from ..distributions.base import Model
from ..distributions.mixture import as_mixture
from ..drivers.step import Rules
from ..kernels import Array

Checked = Any  # from `validate_data`: an array, or a data frame of whichever library
Keywords = dict[str, Any]  # for `mixfit.fit`, each with a type of its own
# Told the number and the lower bound of each iteration.
Report = Callable[[int, float], None]


class Fit(NamedTuple):
    """A lower bound is scikit-learn's name for a mean log-likelihood."""

    model: mf.Mixture
    lower_bound: float
    lower_bounds: list[float]
    converged: bool
    degenerate: bool


@dataclass(frozen=True)
class Problem:
    """The arguments that all the runs of one fit share."""

    x: Checked
    sample_weight: SampleWeight
    seed: int | None

    @cached_property
    def weights(self) -> Array | None:
        return None if self.sample_weight is None else np.asarray(bare(self.sample_weight))

    @cached_property
    def total(self) -> float:
        return len(self.x) if self.weights is None else float(self.weights.sum())

    @property
    def n_obs(self) -> float:
        """The sum of frequencies, or the effective number of rows under sampling weights."""
        if self.weights is None:
            return self.total
        weighing = declared(self.sample_weight) or by_value(self.weights)
        return self.total / weighing.unit(self.weights)

    def fit(self, model: Model, **options: Any) -> mf.FitResult:
        return mf.fit(model, self.x, self.sample_weight, rng=self.seed, display="none", **options)

    def run_of(self, result: mf.FitResult) -> Fit:
        return Fit(
            as_mixture(result.model),
            result.loglik / self.total,
            (result.history / self.total).tolist(),
            result.converged,
            result.degenerate,
        )


class RidgedEM(mf.ClassicEM):
    def __init__(self, ridge: float) -> None:
        self._rules = Rules(ridge=ridge)


@dataclass(frozen=True)
class Textbook:
    """EM as scikit-learn counts it: an iteration's bound is that of the model it begins with.

    `previous` is the bound against which the first iteration's is compared. `log_mass` is the log
    of what the start's weights added up to, which shifts that first bound.
    """

    problem: Problem
    ridge: float
    tol: float
    max_iter: int
    previous: float
    log_mass: float
    report: Report

    def run(self, start: mf.Mixture) -> Fit:
        problem = self.problem
        log_density = start.logpdf(problem.x)
        loglik = log_density.sum() if problem.weights is None else log_density @ problem.weights
        bounds = [float(loglik / problem.total) + self.log_mass]

        def stop(iteration: int, model: mf.Mixture, loglik: float) -> bool:
            del bounds[iteration:]  # a start that collapses is repaired, and counted anew
            self.report(iteration, bounds[-1])
            settled = self._settled(bounds)
            bounds.append(loglik / problem.total)
            return settled

        method = RidgedEM(self.ridge)
        result = problem.fit(start, method=method, maxiter=self.max_iter, atol=None, callback=stop)
        del bounds[result.n_iter :]
        last = bounds[-1] if bounds else -math.inf
        return Fit(result.model, last, bounds, self._settled(bounds), result.degenerate)

    def _settled(self, bounds: list[float]) -> bool:
        before = bounds[-2] if len(bounds) > 1 else self.previous
        return bool(bounds) and abs(bounds[-1] - before) < self.tol
