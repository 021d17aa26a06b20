"""Normal distributions."""

import numpy as np
from scipy.special import log_ndtr, ndtr, ndtri

from ...drivers import AnyDriver, Binding, Parameters
from ...drivers.dispersions import Matrices, Sigmas
from ...drivers.domains import Centre, Covariance, Positive, Real, Whole
from ...drivers.elliptical import NormalDriver
from ...drivers.regression import LeastSquares
from ...drivers.support import POSITIVE
from ...drivers.wrappers import Logged, logs_of
from ...kernels import Array
from ...kernels.distances import LOG_PEAK
from ..base import Distribution, Model, Numbers
from ..family import Family, scipy_stats
from .elliptical import Elliptical, Multivariate


class Normal(Elliptical):
    """p(x) = exp(-(x - mu)**2 / (2 sigma**2)) / (sigma sqrt(2 pi))"""

    mu = Real(scale="sigma")
    sigma = Positive()

    def to_scipy(self) -> Model:
        return scipy_stats().norm(self.mu, self.sigma)

    def _moments(self) -> tuple[Numbers, Numbers]:
        return self.mu, self.sigma**2

    def _below(self, p: Parameters, x: Array) -> Array:
        return np.asarray(ndtr((x - p.mu) / p.sigma))

    def _log_tails(self, p: Parameters, x: Array) -> tuple[Array, Array]:
        z = (x - p.mu) / p.sigma
        return log_ndtr(z), log_ndtr(-z)

    def _icdf(self, q: Array) -> Array:
        return self.mu + self.sigma * ndtri(q)

    def _draw(self, n: int, rng: np.random.Generator) -> Array:
        return rng.normal(self.mu, self.sigma, n)

    def _driver(self, binding: Binding) -> AnyDriver:
        return NormalDriver(binding, Sigmas(binding))

    def _logpdf(self, p: Parameters, x: Array) -> Array:
        return np.asarray(LOG_PEAK - np.log(p.sigma) - ((x - p.mu) / p.sigma) ** 2 / 2)

    def _regression(self, binding: Binding, plain: AnyDriver | None) -> AnyDriver:
        if "sigma" in self._linears or binding.columns[0] in binding.schema.censored:
            return super()._regression(binding, plain)
        return LeastSquares(binding, self._pointwise, plain)


class LogNormal(Family):
    """log(x) is `Normal(mu, sigma)`, for x > 0"""

    mu = Real(scale="sigma")
    sigma = Positive()
    _support = POSITIVE

    def to_scipy(self) -> Model:
        return scipy_stats().lognorm(self.sigma, scale=np.exp(self.mu))

    def _moments(self) -> tuple[Numbers, Numbers]:
        mean = np.exp(self.mu + self.sigma**2 / 2)
        return mean, mean**2 * np.expm1(self.sigma**2)

    def _centre(self, n_columns: int) -> Array:
        return np.exp(super()._centre(n_columns))

    def _below(self, p: Parameters, x: Array) -> Array:
        return np.asarray(ndtr((np.log(np.maximum(x, 0)) - p.mu) / p.sigma))

    def _log_tails(self, p: Parameters, x: Array) -> tuple[Array, Array]:
        return Normal()._log_tails(p, np.log(np.maximum(x, 0)))

    def _icdf(self, q: Array) -> Array:
        return np.exp(self.mu + self.sigma * ndtri(q))

    def _draw(self, n: int, rng: np.random.Generator) -> Array:
        return rng.lognormal(self.mu, self.sigma, n)

    def _driver(self, binding: Binding) -> AnyDriver:
        # Its spread is not among those that a covariance model constrains.
        own = binding._replace(constraints=binding.constraints._replace(covariance="VVV"))
        return Logged(NormalDriver(own, Sigmas(own)))

    def _logpdf(self, p: Parameters, x: Array) -> Array:
        logs, log_slope = logs_of(x[None])
        return Normal()._logpdf(p, logs) + log_slope


class MultivariateNormal(Multivariate):
    """p(x) = exp(-(x - mu)' inv(cov) (x - mu) / 2) / sqrt(det(2 pi cov))

    `cov` may be given as the vector of its diagonal.
    """

    mu = Centre(scale="cov")
    cov = Covariance()
    dim = Whole()
    _matrix_name = "cov"

    def to_scipy(self) -> Model:
        # Given the matrix itself, SciPy takes columns in unlike units for a singular one.
        factor = scipy_stats().Covariance.from_cholesky(np.linalg.cholesky(self.cov))
        return scipy_stats().multivariate_normal(self.mu, factor)

    def _moments(self) -> tuple[Numbers, Numbers]:
        return self.mu, self._scale.diagonal()[0]

    def _draw(self, n: int, rng: np.random.Generator) -> Array:
        draws = self._centred_draws(n, rng)
        draws += self.mu
        return draws

    def _driver(self, binding: Binding) -> AnyDriver:
        return NormalDriver(binding, Matrices(binding, "cov"))

    def _like(self, mu: Array, matrix: Array, df: float) -> Distribution:
        return (
            Normal(mu[0], matrix.item() ** 0.5) if len(mu) == 1 else MultivariateNormal(mu, matrix)
        )
