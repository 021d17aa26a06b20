"""Student's t distributions."""

import math

import numpy as np
from scipy.special import stdtr, stdtrit

from ...drivers import AnyDriver, Binding, Parameters
from ...drivers.dispersions import Matrices, Sigmas
from ...drivers.domains import Centre, Covariance, DegreesOfFreedom, Positive, Real, Whole
from ...drivers.elliptical import StudentDriver
from ...kernels import Array
from ...kernels.distances import LOG_PEAK
from ..base import Distribution, Model, Numbers
from ..family import scipy_stats
from .dispersed import log_rising
from .elliptical import Elliptical, Multivariate
from .normal import MultivariateNormal


class Student(Elliptical):
    df: DegreesOfFreedom
    _columnwise = False

    def _moments_from(self, variance: Numbers) -> tuple[Numbers, Numbers]:
        df = np.asarray(self.df)
        inflation = np.where(df > 2, 1 / (1 - 2 / df), np.where(df > 1, math.inf, math.nan))
        return self._given("mu") * np.where(df > 1, 1.0, math.nan), variance * inflation


class StudentT(Student):
    """p(x) is proportional to (1 + ((x - mu) / sigma)**2 / df) ** (-(df + 1) / 2)

    `df=inf` is the normal distribution.
    """

    mu = Real(scale="sigma")
    sigma = Positive()
    df = DegreesOfFreedom()

    def to_scipy(self) -> Model:
        return scipy_stats().t(self.df, self.mu, self.sigma)

    def _moments(self) -> tuple[Numbers, Numbers]:
        return self._moments_from(self.sigma**2)

    def _below(self, p: Parameters, x: Array) -> Array:
        return stdtr(p.df, (x - p.mu) / p.sigma)

    def _above(self, p: Parameters, x: Array) -> Array:
        return stdtr(p.df, (p.mu - x) / p.sigma)

    def _icdf(self, q: Array) -> Array:
        return self.mu + self.sigma * np.where(q == 0, -np.inf, stdtrit(self.df, q))

    def _draw(self, n: int, rng: np.random.Generator) -> Array:
        return self.mu + self.sigma * rng.standard_normal(n) * self._stretches(n, rng)

    def _driver(self, binding: Binding) -> AnyDriver:
        return StudentDriver(binding, Sigmas(binding))

    def _logpdf(self, p: Parameters, x: Array) -> Array:
        df = np.minimum(p.df, 1e100)
        peak = LOG_PEAK - np.log(p.sigma) + log_rising(df / 2, np.array(0.5))
        return np.asarray(peak - (df + 1) / 2 * np.log1p(((x - p.mu) / p.sigma) ** 2 / df))


class MultivariateT(Student, Multivariate):
    """p(x) is proportional to (1 + (x - mu)' inv(scale) (x - mu) / df) ** (-(df + d) / 2)

    `scale` may be given as the vector of its diagonal. `df=inf` is the normal distribution.
    """

    mu = Centre(scale="scale")
    scale = Covariance()
    df = DegreesOfFreedom()
    dim = Whole()
    _matrix_name = "scale"

    def to_scipy(self) -> Model:
        from ..scipy_t import FrozenT  # which imports scipy.stats

        if self.df == math.inf:
            return MultivariateNormal(self.mu, self.scale).to_scipy()
        return FrozenT(self.mu, self.scale, self.df)

    def _moments(self) -> tuple[Numbers, Numbers]:
        return self._moments_from(self._scale.diagonal()[0])

    def _draw(self, n: int, rng: np.random.Generator) -> Array:
        return np.asarray(self.mu + self._centred_draws(n, rng) * self._stretches(n, rng)[:, None])

    def _driver(self, binding: Binding) -> AnyDriver:
        return StudentDriver(binding, Matrices(binding, "scale"))

    def _like(self, mu: Array, matrix: Array, df: float) -> Distribution:
        return (
            StudentT(mu[0], matrix.item() ** 0.5, df)
            if len(mu) == 1
            else MultivariateT(mu, matrix, df)
        )
