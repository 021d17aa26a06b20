"""Student's t distributions, fitted as in Peel and McLachlan (2000)."""

import math
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.special import stdtr, stdtrit

from ... import kernels
from ...kernels import Array
from ...stacks.parameters import Centre, Covariance, DegreesOfFreedom, Positive, Real, Whole
from ...stacks.part import Statistics
from ...stacks.step import Step
from ..base import Distribution
from ..family import scipy_stats
from .elliptical import Elliptical, Multivariate, Univariate

_LEAST_DF = 0.01  # on tied rows, the likelihood grows without bound as df tends to 0


class Student(Elliptical):
    """A normal whose precision each row multiplies by its own gamma-distributed weight u."""

    df: Any
    _columnwise, _bold = False, True

    @cached_property
    def _tails(self) -> Any:
        return 1 / self.df[:, 0]

    def _log_density(self, features: Array, out: Array) -> Array:
        distances = self._distances(features)
        kernels.t_log_density(distances, self._tails, len(features), self._whitening.log_peak, out)
        return distances

    def _pull(self, weights: Array, memo: Any) -> Array:
        if memo is None:
            return weights
        return kernels.t_weights(memo, self._tails, self.mu.shape[1], weights)[0]

    def _statistics(self, features: Array, weights: Array, memo: Any) -> Statistics:
        pull, sums = kernels.t_weights(memo, self._tails, len(features), weights)
        return sums[0, :, None], sums, *self._sums(features, self.mu, pull)

    def _start(self, features: Array, weights: Array, step: Step) -> Self:
        """Outliers are weighed down first, column by column, or one would swamp the scale."""
        d, tails = len(features), np.full(len(weights), 0.5)
        centre, spread, pull, distances = (
            self.mu,
            np.array(np.inf),
            weights,
            kernels.empty(*weights.shape),
        )
        for _ in range(50):
            mass, first, second = kernels.diagonal_moments(features, centre, pull)
            centre, before = np.nan_to_num(centre + first / mass), spread
            spread = np.fmax(np.sqrt(second / mass), step.floor)
            kernels.diagonal_distances(
                features, centre, 1 / spread, np.zeros(len(pull)), 1.0, distances
            )
            pull = kernels.t_weights(distances, tails, d, weights)[0]
            if not (spread < 0.7 * before).any():
                break
        pull = kernels.t_weights(distances, tails / 10, d, weights)[0]
        sums = self._sums(features, centre, pull)
        return self._with(mu=centre)._moved(sums, sums[0], step)

    def _update(self, statistics: Statistics, step: Step) -> Self:
        totals, tail_sums, *sums = statistics
        # Dividing by the sum of u, not of 1, gets to the same fixed point sooner; unless a floor
        # holds the scale, or components with unlike tails share it.
        shared = step.constraints.shared
        own_volume = step.constraints.covariance[0] == "V" and "sigma" not in shared
        expanded = step.rules.bold and not step.rules.floored and (own_volume or "df" in shared)
        part = self._moved(tuple(sums), sums[0] if expanded else totals, step)
        estimate = self._newton_df if step.rules.bold else self._textbook_df
        part.__dict__["df"] = step.settle(
            "df", np.maximum(estimate(step, *tail_sums), _LEAST_DF)[:, None]
        )
        return part

    def _textbook_df(self, step: Step, totals: Array, excess: Array, _: Array) -> Array:
        gap, _ = kernels.digamma_gap((self.df[:, 0] + self.mu.shape[1]) / 2)
        return 2 * kernels.invert_digamma_gap(
            step.mean("df", excess * self._tails**2 + totals * gap, totals)
        )

    def _newton_df(self, step: Step, totals: Array, excess: Array, square: Array) -> Any:
        """A Newton step on the observed likelihood in 1 / df, which can reach 0 and leave it."""
        d, tail = self.mu.shape[1], np.maximum(self._tails, kernels.THIN_TAIL)
        df = 1 / tail
        (gap, slope), (far_gap, far_slope) = (
            kernels.digamma_gap(df / 2),
            kernels.digamma_gap((df + d) / 2),
        )
        expected = totals * df**2 * (gap - far_gap)
        bend = df * (2 * (excess - expected) - square / (1 + tail * d))
        bend -= totals * df**4 * (slope - far_slope) / 2
        move = step.pool("df", excess - expected) / np.maximum(step.pool("df", bend), 1e-300)
        tail = step.mean("df", tail, np.ones_like(tail))
        return 1 / np.maximum(tail + np.clip(move, -tail / 2 - 0.02, tail + 0.1), 0.0)

    def _moments_from(self, variance: Any) -> tuple[Any, Any]:
        inflation = 1 / (1 - 2 / self.df) if self.df > 2 else math.inf if self.df > 1 else math.nan
        return self.mu * (1.0 if self.df > 1 else math.nan), variance * inflation

    def _stretches(self, n: int, rng: np.random.Generator) -> Array:
        return np.ones(n) if self.df == math.inf else np.sqrt(self.df / rng.chisquare(self.df, n))


class StudentT(Student, Univariate):
    """p(x) is proportional to (1 + ((x - mu) / sigma)**2 / df) ** (-(df + 1) / 2)

    `df=inf` is the normal distribution.
    """

    mu = Real(scale="sigma")
    sigma = Positive()
    df = DegreesOfFreedom()

    def to_scipy(self) -> Any:
        return scipy_stats().t(self.df, self.mu, self.sigma)

    def _moments(self) -> tuple[Any, Any]:
        return self._moments_from(self.sigma**2)

    def _cdf(self, x: Array) -> Any:
        return stdtr(self.df, (x - self.mu) / self.sigma)

    def _icdf(self, q: Array) -> Any:
        return self.mu + self.sigma * np.where(q == 0, -np.inf, stdtrit(self.df, q))

    def _draw(self, n: int, rng: np.random.Generator) -> Any:
        return self.mu + self.sigma * rng.standard_normal(n) * self._stretches(n, rng)


class MultivariateT(Student, Multivariate):
    """p(x) is proportional to (1 + (x - mu)' inv(scale) (x - mu) / df) ** (-(df + d) / 2)

    `scale` may be given as the vector of its diagonal. `df=inf` is the normal distribution.
    """

    mu = Centre(scale="_spread")
    scale = Covariance()
    df = DegreesOfFreedom()
    dim = Whole()
    _matrix_name = "scale"

    def to_scipy(self) -> Any:
        return scipy_stats().multivariate_t(self.mu, self.scale, self.df)

    def _moments(self) -> tuple[Any, Any]:
        return self._moments_from(self._variances)

    def _draw(self, n: int, rng: np.random.Generator) -> Any:
        return self.mu + self._centred_draws(n, rng) * self._stretches(n, rng)[:, None]

    def _like(self, mu: Array, matrix: Array, df: float) -> Distribution:
        return (
            StudentT(mu[0], matrix.item() ** 0.5, df)
            if len(mu) == 1
            else MultivariateT(mu, matrix, df)
        )
