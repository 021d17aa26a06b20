"""Student's t distributions, fitted as in Peel and McLachlan (2000)."""

import math
from typing import Any, Self

import numpy as np
from scipy.special import stdtr, stdtrit

from ... import kernels
from ...kernels import Array
from ...numerics import cached
from ...stacks.parameters import Centre, Covariance, DegreesOfFreedom, Positive, Real, Whole
from ...stacks.part import Statistics
from ...stacks.step import Step
from ..base import Distribution
from ..family import scipy_stats
from .elliptical import Elliptical, Univariate
from .gaps import Gaps
from .multivariate import Multivariate
from .normal import MultivariateNormal

_LEAST_DF = 0.01  # on tied rows, the likelihood grows without bound as df tends to 0


class Student(Elliptical):
    """A normal whose precision each row multiplies by its own gamma-distributed weight u."""

    df: Any
    _columnwise, _bold, _heavy_tailed, _cost = False, True, True, 4.0

    @cached
    def _tails(self) -> Any:
        return 1 / self.df[:, 0]

    def _log_density(self, features: Any, out: Array) -> Any:
        """The memo has the distances, and the rows of each number of observed cells."""
        tails, log_peak = self._tails, self._whitening.log_peak
        if not isinstance(features, Gaps):
            distances = self._distances(features)
            kernels.t_log_density(distances, tails, len(features), log_peak, out)
            return distances, None
        distances, additions = features.distances(self.mu, self._whitening.whiteners)
        own = kernels.empty(*out.shape)
        for d, rows in features.groups:
            kernels.t_log_density(distances, tails, d, log_peak, own)
            np.add(own, additions, out=out, where=rows)
        return distances, features.groups

    def _weighed(self, weights: Array, memo: Any) -> Any:
        """The weights times u, and the sums for the df."""
        distances, groups = memo
        if groups is None:
            return _t_weights(distances, self._tails, self.mu.shape[1], weights)
        each = (_t_weights(distances, self._tails, d, weights * rows) for d, rows in groups)
        return tuple(map(sum, zip(*each, strict=True)))

    def _pull(self, weights: Array, memo: Any) -> Any:
        return weights if memo is None else self._weighed(weights, memo)[0]

    def _statistics(self, features: Any, weights: Array, memo: Any) -> Statistics:
        pull, sums = self._weighed(weights, memo)
        return sums[0], sums, *self._sums(features, self.mu, weights, pull)

    def _start(self, features: Any, weights: Array, step: Step) -> Self:
        """Outliers are weighed down first, column by column, or one would swamp the scale."""
        if isinstance(features, Gaps):
            return super()._start(features, weights, step)
        d, tails = len(features), np.full(len(weights), 0.5)
        centre = self.mu
        spread = np.array(np.inf)
        pull = weights
        distances = kernels.empty(*weights.shape)
        for _ in range(50):
            mass, first, second = kernels.diagonal_moments(features, centre, pull)
            centre, before = np.nan_to_num(centre + first / mass), spread
            spread = np.fmax(np.sqrt(second / mass), step.floor)
            kernels.diagonal_distances(
                features, centre, 1 / spread, np.zeros(len(pull)), 1.0, distances
            )
            pull = _t_weights(distances, tails, d, weights)[0]
            if not (spread < 0.7 * before).any():
                break
        pull = _t_weights(distances, tails / 10, d, weights)[0]
        sums = self._sums(features, centre, weights, pull)
        return self._with(mu=centre)._moved(sums, sums[0], step)

    def _update(self, statistics: Statistics, step: Step) -> Self:
        totals, tail_sums, *sums = statistics
        # Dividing by the sum of u, not of 1, gets to the same fixed point sooner; unless a floor
        # holds the scale, or components with unlike tails share it.
        shared = step.constraints.shared
        own_volume = step.constraints.covariance[0] == "V" and "sigma" not in shared
        expanded = step.rules.bold and (own_volume or "df" in shared)
        part = self._moved(tuple(sums), sums[0] if expanded else totals, step)
        if expanded and step.collapsed is not None:
            part = self._moved(tuple(sums), totals, step)
        part.__dict__["df"] = step.settle("df", np.maximum(_next_df(tail_sums, step), _LEAST_DF))
        return part

    def _moments_from(self, variance: Any) -> tuple[Any, Any]:
        inflation = 1 / (1 - 2 / self.df) if self.df > 2 else math.inf if self.df > 1 else math.nan
        return self.mu * (1.0 if self.df > 1 else math.nan), variance * inflation

    def _stretches(
        self, n: int, rng: np.random.Generator, seen: Any = 0, distances: Any = 0.0
    ) -> Any:
        if self.df == math.inf:
            return np.ones(n)
        return np.sqrt((self.df + distances) / rng.chisquare(self.df + seen, n))


def _t_weights(distances: Array, tails: Array, d: int, weights: Array) -> tuple[Array, Array]:
    scaled = kernels.empty_like(weights, len(weights))
    return scaled, kernels.t_weights(distances, tails, d, weights, scaled)


def _next_df(sums: Array, step: Step) -> Any:
    totals = sums[0]
    if not step.rules.bold:
        return 2 * kernels.invert_digamma_gap(step.mean("df", sums[1], totals)[:, 0])[:, None]
    # A Newton step on the observed likelihood in 1 / df, which can reach 0 and leave it.
    tail = step.mean("df", sums[2], totals)
    move = step.pool("df", sums[3]) / np.maximum(step.pool("df", sums[4]), 1e-300)
    return 1 / np.maximum(tail + np.minimum(np.maximum(move, -tail / 2 - 0.02), tail + 0.1), 0.0)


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

    def _sf(self, x: Array) -> Any:
        return stdtr(self.df, (self.mu - x) / self.sigma)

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
        from ..scipy_t import FrozenT  # which imports scipy.stats

        if self.df == math.inf:
            return MultivariateNormal(self.mu, self.scale).to_scipy()
        return FrozenT(self.mu, self.scale, self.df)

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
