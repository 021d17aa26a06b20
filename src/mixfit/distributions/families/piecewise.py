"""Families with corners, whose estimates are order statistics and not sums."""

from typing import Self

import numpy as np

from ...data import Block, Columns, Data
from ...drivers import Parameters
from ...drivers.domains import Atom, Corner, Endpoint, Positive, WholeEndpoint
from ...drivers.order import (
    DiracDriver,
    DiscreteUniformDriver,
    LaplaceDriver,
    ParetoDriver,
    UniformDriver,
)
from ...drivers.pointwise import Absolute, Pointwise
from ...drivers.support import POSITIVE
from ...kernels import Array
from ..base import Model, Numbers
from ..family import Family, scipy_stats
from ..quantiles import invert_cdf


class Laplace(Family):
    """p(x) = exp(-|x - mu| / scale) / (2 scale)"""

    mu = Corner(scale="scale")
    scale = Positive()
    _columnwise = False
    _driver = LaplaceDriver

    def to_scipy(self) -> Model:
        return scipy_stats().laplace(self.mu, self.scale)

    def _moments(self) -> tuple[Numbers, Numbers]:
        return self.mu, 2 * self.scale**2

    def _below(self, p: Parameters, x: Array) -> Array:
        tail = np.exp(-np.abs(x - p.mu) / p.scale) / 2
        return np.asarray(np.where(x < p.mu, tail, 1 - tail))

    def _log_tails(self, p: Parameters, x: Array) -> tuple[Array, Array]:
        z = (x - p.mu) / p.scale
        near, far = np.log1p(-np.exp(-np.abs(z)) / 2), -np.abs(z) - np.log(2)
        return np.where(z < 0, far, near), np.where(z < 0, near, far)

    def _icdf(self, q: Array) -> Array:
        return np.asarray(
            self.mu + self.scale * np.where(q < 0.5, np.log(2 * q), -np.log(2 - 2 * q))
        )

    def _draw(self, n: int, rng: np.random.Generator) -> Array:
        return rng.laplace(self.mu, self.scale, n)

    def _logpdf(self, p: Parameters, x: Array) -> Array:
        return np.asarray(-np.log(2 * p.scale) - np.abs(x - p.mu) / p.scale)

    def _pointwise(self, x: Array, bounds: tuple[Array, Array] | None, block: Block) -> Pointwise:
        return (Absolute if bounds is None else Pointwise)(self, x, bounds)


class Uniform(Family):
    """p(x) = 1 / (high - low), for low <= x <= high"""

    low = Endpoint()
    high = Endpoint()
    _columnwise = False
    _driver = UniformDriver

    def _validate(self) -> None:
        if self._complete and not self.low < self.high:
            raise ValueError(f"Uniform needs low < high, not {self.low} and {self.high}")

    def to_scipy(self) -> Model:
        return scipy_stats().uniform(self.low, self.high - self.low)

    def _moments(self) -> tuple[Numbers, Numbers]:
        return (self.low + self.high) / 2, (self.high - self.low) ** 2 / 12

    def _below(self, p: Parameters, x: Array) -> Array:
        return np.asarray(np.clip((x - p.low) / (p.high - p.low), 0, 1))

    def _above(self, p: Parameters, x: Array) -> Array:
        return np.asarray(np.clip((p.high - x) / (p.high - p.low), 0, 1))

    def _icdf(self, q: Array) -> Array:
        return np.asarray((1 - q) * self.low + q * self.high)

    def _draw(self, n: int, rng: np.random.Generator) -> Array:
        return rng.uniform(self.low, self.high, n)


class DiscreteUniform(Family):
    """P(x) = 1 / (high - low + 1), for whole x from low to high"""

    low = WholeEndpoint()
    high = WholeEndpoint()
    discrete, _columnwise = True, False
    _driver = DiscreteUniformDriver

    def _validate(self) -> None:
        if self._complete and self.low > self.high:
            raise ValueError(f"DiscreteUniform needs low <= high, not {self.low} and {self.high}")

    def to_scipy(self) -> Model:
        return scipy_stats().randint(self.low, self.high + 1)

    def _moments(self) -> tuple[Numbers, Numbers]:
        return (self.low + self.high) / 2, ((self.high - self.low + 1) ** 2 - 1) / 12

    def _below(self, p: Parameters, x: Array) -> Array:
        return np.asarray(np.clip((np.floor(x) - p.low + 1) / (p.high - p.low + 1), 0, 1))

    def _icdf(self, q: Array) -> Array:
        return self.low + invert_cdf(
            lambda k: self._cdf(self.low + k), q, 0, self.high - self.low, whole=True
        )

    def _draw(self, n: int, rng: np.random.Generator) -> Array:
        return rng.integers(int(self.low), int(self.high), n, endpoint=True)

    def _require_intervals(self) -> None:
        if self._movable:
            raise TypeError("with intervals or truncation, a DiscreteUniform's ends must be fixed")


class Pareto(Family):
    """p(x) = shape scale**shape / x**(shape + 1), for x >= scale"""

    shape = Positive()
    scale = Endpoint(low=0.0)
    _support, _columnwise = POSITIVE, False
    _driver = ParetoDriver

    def to_scipy(self) -> Model:
        return scipy_stats().pareto(self.shape, scale=self.scale)

    def _moments(self) -> tuple[Numbers, Numbers]:
        shape = np.asarray(self.shape)
        mean = np.where(shape > 1, shape * self.scale / (shape - 1), np.inf)
        return mean, np.where(shape > 2, mean**2 / (shape * (shape - 2)), np.inf)

    def _below(self, p: Parameters, x: Array) -> Array:
        return np.asarray(-np.expm1(p.shape * np.log(p.scale / np.maximum(x, p.scale))))

    def _above(self, p: Parameters, x: Array) -> Array:
        return (p.scale / np.maximum(x, p.scale)) ** p.shape

    def _icdf(self, q: Array) -> Array:
        return self.scale * np.exp(-np.log1p(-q) / self.shape)

    def _draw(self, n: int, rng: np.random.Generator) -> Array:
        return self.scale * (1 + rng.pareto(self.shape, n))

    def _logpdf(self, p: Parameters, x: Array) -> Array:
        return np.where(x >= p.scale, np.log(p.shape / x) + p.shape * np.log(p.scale / x), -np.inf)


class Dirac(Family):
    """All the mass at `value`. In a mixture it stays there; left out, it is the commonest value."""

    value = Atom()
    discrete, _columnwise = True, False
    _driver = DiracDriver

    def to_scipy(self) -> Model:
        return scipy_stats().rv_discrete(values=([self.value], [1.0]))()

    def _moments(self) -> tuple[Numbers, Numbers]:
        return self.value, 0.0

    def _below(self, p: Parameters, x: Array) -> Array:
        return (x >= p.value) * 1.0

    def _icdf(self, q: Array) -> Array:
        return np.full(q.shape, self.value)

    def _draw(self, n: int, rng: np.random.Generator) -> Array:
        return np.full(n, self.value)

    def _bound(self, data: Data, columns: Columns, twins: int) -> Self:
        if self._complete:
            return self
        values, weights, _, _ = data.levels(columns[0])
        return self._replace(
            value=float(values[np.argsort(-weights, kind="stable")[twins % len(values)]])
        )

    @property
    def _estimated(self) -> list[str]:
        return []
