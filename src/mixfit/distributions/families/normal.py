"""Normal distributions."""

from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.special import log_ndtr, ndtr, ndtri

from ...kernels import Array
from ...stacks.parameters import Centre, Covariance, Positive, Real, Whole
from ...stacks.part import Statistics
from ...stacks.step import Step
from ..base import Distribution
from ..family import Family, scipy_stats
from .elliptical import Univariate
from .multivariate import Multivariate
from .positive import logs_and_base


class Normal(Univariate):
    """p(x) = exp(-(x - mu)**2 / (2 sigma**2)) / (sigma sqrt(2 pi))"""

    mu = Real(scale="sigma")
    sigma = Positive()

    def to_scipy(self) -> Any:
        return scipy_stats().norm(self.mu, self.sigma)

    def _moments(self) -> tuple[Any, Any]:
        return self.mu, self.sigma**2

    def _cdf(self, x: Array) -> Any:
        return ndtr((x - self.mu) / self.sigma)

    def _log_tails(self, x: Array) -> tuple[Any, Any]:
        z = (x - self.mu) / self.sigma
        return log_ndtr(z), log_ndtr(-z)

    def _icdf(self, q: Array) -> Any:
        return self.mu + self.sigma * ndtri(q)

    def _draw(self, n: int, rng: np.random.Generator) -> Any:
        return rng.normal(self.mu, self.sigma, n)


class LogNormal(Family):
    """log(x) is `Normal(mu, sigma)`, for x > 0"""

    mu = Real(scale="sigma")
    sigma = Positive()
    _edges, _portable = (0.0,), True

    def to_scipy(self) -> Any:
        return scipy_stats().lognorm(self.sigma, scale=np.exp(self.mu))

    def _moments(self) -> tuple[Any, Any]:
        mean = np.exp(self.mu + self.sigma**2 / 2)
        return mean, mean**2 * np.expm1(self.sigma**2)

    def _centre(self, n_columns: int) -> Array:
        return np.exp(super()._centre(n_columns))

    def _cdf(self, x: Array) -> Any:
        return ndtr((np.log(np.maximum(x, 0)) - self.mu) / self.sigma)

    def _log_tails(self, x: Array) -> tuple[Any, Any]:
        return self._of_logs._log_tails(np.log(np.maximum(x, 0)))

    def _icdf(self, q: Array) -> Any:
        return np.exp(self.mu + self.sigma * ndtri(q))

    def _draw(self, n: int, rng: np.random.Generator) -> Any:
        return rng.lognormal(self.mu, self.sigma, n)

    @cached_property
    def _of_logs(self) -> Normal:
        normal = object.__new__(Normal)
        normal.__dict__.update(self.__getstate__(), _constraints=self._constraints)
        return normal

    def _features(self, x: Array) -> Any:
        return logs_and_base(x)

    def _supports(self, features: Any) -> Any:
        return features[1] > -np.inf

    def _log_density(self, features: Any, out: Array) -> None:
        self._of_logs._log_density(features[0], out)
        out += features[1]

    def _statistics(self, features: Any, weights: Array, memo: Any) -> Statistics:
        return self._of_logs._statistics(features[0], weights, memo)

    def _update(self, statistics: Statistics, step: Step) -> Self:
        revisit, typical = step.revisit, np.exp(self.mu + statistics[1] / statistics[0])
        step.revisit = lambda function: revisit(
            lambda features, *rest: function(features[0], *rest)
        )
        vars(step)["floor"] = np.clip(np.nan_to_num(step.floor / typical), 1e-13, 0.1)
        normal = self._of_logs._update(statistics, step)
        return self._with(mu=normal.mu, sigma=normal.sigma)


class MultivariateNormal(Multivariate):
    """p(x) = exp(-(x - mu)' inv(cov) (x - mu) / 2) / sqrt(det(2 pi cov))

    `cov` may be given as the vector of its diagonal.
    """

    mu = Centre(scale="_spread")
    cov = Covariance()
    dim = Whole()
    _matrix_name = "cov"

    def to_scipy(self) -> Any:
        # Given the matrix itself, SciPy takes columns in unlike units for a singular one.
        factor = scipy_stats().Covariance.from_cholesky(np.linalg.cholesky(self.cov))
        return scipy_stats().multivariate_normal(self.mu, factor)

    def _moments(self) -> tuple[Any, Any]:
        return self.mu, self._variances

    def _draw(self, n: int, rng: np.random.Generator) -> Any:
        draws = self._centred_draws(n, rng)
        draws += self.mu
        return draws

    def _like(self, mu: Array, matrix: Array, df: float) -> Distribution:
        return (
            Normal(mu[0], matrix.item() ** 0.5) if len(mu) == 1 else MultivariateNormal(mu, matrix)
        )
