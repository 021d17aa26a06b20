"""Normal distributions."""

from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from ...kernels import Array
from ...stacks.parameters import Centre, Covariance, Positive, Real, Whole
from .elliptical import Multivariate, Univariate


class Normal(Univariate):
    """p(x) = exp(-(x - mu)**2 / (2 sigma**2)) / (sigma sqrt(2 pi))"""

    mu = Real(scale="sigma")
    sigma = Positive()

    def _moments(self) -> tuple[Any, Any]:
        return self.mu, self.sigma**2

    def _cdf(self, x: Array) -> Any:
        return ndtr((x - self.mu) / self.sigma)

    def _icdf(self, q: Array) -> Any:
        return self.mu + self.sigma * ndtri(q)

    def _draw(self, n: int, rng: np.random.Generator) -> Any:
        return rng.normal(self.mu, self.sigma, n)


class MultivariateNormal(Multivariate):
    """p(x) = exp(-(x - mu)' inv(cov) (x - mu) / 2) / sqrt(det(2 pi cov))

    `cov` may be given as the vector of its diagonal.
    """

    mu = Centre(scale="_spread")
    cov = Covariance()
    dim = Whole()
    _matrix_name = "cov"

    def _moments(self) -> tuple[Any, Any]:
        return self.mu, self._variances

    def _draw(self, n: int, rng: np.random.Generator) -> Any:
        return self.mu + self._centred_draws(n, rng)
