"""From a start to a fit, by mixfit's rules or by scikit-learn's."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import mixfit as mf

from ..kernels import Array

MAX_ITER = 1000

# Told the number and the lower bound of each iteration.
Report = Callable[[int, float], None]


class Run(NamedTuple):
    """A lower bound is scikit-learn's name for a mean log-likelihood."""

    model: mf.Mixture
    lower_bound: float
    lower_bounds: list[float]
    converged: bool
    degenerate: bool


@dataclass(frozen=True)
class Problem:
    """The arguments that all the runs of one fit share."""

    x: Any
    weights: Array | None
    seed: int | None

    @cached_property
    def total(self) -> float:
        return len(self.x) if self.weights is None else float(self.weights.sum())

    def fit(self, model: Any, **options: Any) -> mf.FitResult:
        return mf.fit(model, self.x, self.weights, rng=self.seed, display="none", **options)

    def run_of(self, result: mf.FitResult) -> Run:
        return Run(
            result.model if isinstance(result.model, mf.Mixture) else mf.Mixture([result.model]),
            result.loglik / self.total,
            (result.history / self.total).tolist(),
            result.converged,
            result.degenerate,
        )


@dataclass(frozen=True)
class Textbook:
    """EM as scikit-learn counts it: an iteration's bound is that of the model it begins with.

    `previous` is the bound against which the first iteration's is compared.
    """

    problem: Problem
    tol: float
    max_iter: int
    previous: float
    report: Report

    def run(self, start: mf.Mixture) -> Run:
        problem = self.problem
        log_density = start.logpdf(problem.x)
        loglik = log_density.sum() if problem.weights is None else log_density @ problem.weights
        bounds = [float(loglik / problem.total)]

        def stop(iteration: int, model: mf.Mixture, loglik: float) -> bool:
            del bounds[iteration:]  # a start that collapses is repaired, and counted anew
            self.report(iteration, bounds[-1])
            settled = self._settled(bounds)
            bounds.append(loglik / problem.total)
            return settled

        result = problem.fit(
            start, method=mf.ClassicEM(), maxiter=self.max_iter, atol=None, callback=stop
        )
        return self._conclude(result.model, bounds[: result.n_iter], result.degenerate)

    def run_regularised(
        self, start: mf.Mixture, regularise: Callable[[mf.Mixture], mf.Mixture]
    ) -> Run:
        """Step by step, because `fit` would repair the collapses that `regularise` is there for."""
        x, weights, model = self.problem.x, self.problem.weights, start
        bounds: list[float] = []
        while len(bounds) < self.max_iter and not self._settled(bounds):
            responsibilities, loglik = mf.e_step(model, x, weights)
            model = regularise(mf.m_step(model, x, responsibilities, weights))
            bounds.append(loglik / self.problem.total)
            self.report(len(bounds), bounds[-1])
        return self._conclude(model, bounds, degenerate=False)

    def _settled(self, bounds: list[float]) -> bool:
        before = bounds[-2] if len(bounds) > 1 else self.previous
        return bool(bounds) and abs(bounds[-1] - before) < self.tol

    def _conclude(self, model: mf.Mixture, bounds: list[float], degenerate: bool) -> Run:
        last = bounds[-1] if bounds else -math.inf
        return Run(model, last, bounds, self._settled(bounds), degenerate)
