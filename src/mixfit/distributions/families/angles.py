"""Directions."""

import math

import numpy as np
from scipy.special import i0e, i1e, ive

from ...data import Columns, Data
from ...drivers import AnyDriver, AnyStep, Batch, Binding, Parameters, Step
from ...drivers.domains import NonNegative, Real
from ...drivers.exponential import ExponentialDriver, Sufficient
from ...kernels import Array
from ..base import Model, Numbers
from ..family import ExponentialFamily, scipy_stats
from ..quantiles import invert_cdf


class _Angle(Real):
    def __init__(self) -> None:
        super().__init__(scale="")

    def natural_step(self, p: Parameters) -> Array:
        return np.asarray(1 / np.sqrt(1 + p.kappa))


class _InTheDatasTurn(ExponentialDriver):
    def start(self, p: Parameters, batch: Batch[Sufficient], step: Step[Sufficient]) -> Parameters:
        """From -pi to pi, or from 0 to 2 pi."""
        middle = np.where(step.resolution.least < 0, 0.0, math.pi) + np.zeros_like(p.mu)
        return super().start(p.but(mu=step.settle("mu", middle)), batch, step)


class VonMises(ExponentialFamily):
    """p(x) = exp(kappa cos(x - mu)) / (2 pi I0(kappa)), for any angle x in radians

    Its cdf, quantiles, moments and draws are those of the turn from mu - pi to mu + pi.
    """

    mu = _Angle()
    kappa = NonNegative()

    def to_scipy(self) -> Model:
        return scipy_stats().vonmises(self.kappa, self.mu)

    @property
    def _one_turn(self) -> Model:
        return scipy_stats().vonmises_line(self.kappa, self.mu)

    def _moments(self) -> tuple[Numbers, Numbers]:
        return self.mu, np.vectorize(_variance)(self.kappa)

    def _cdf(self, x: Array) -> Array:
        return np.asarray(self._one_turn.cdf(x))

    def _require_intervals(self) -> None:
        raise TypeError("angles have no order, so a VonMises cannot take intervals or truncation")

    def _check_data(self, data: Data, columns: Columns) -> None:
        resolution = data.resolution(columns)
        largest = max(-resolution.least.min(), resolution.greatest.max())
        if 2 * math.tau < largest < 2 * 360:
            raise ValueError(
                f"a VonMises takes radians, but x reaches {largest:.4g}, as degrees or hours do. "
                "Pass np.radians(x) for degrees, x * np.pi / 12 for hours, or else x % (2 * np.pi)"
            )

    def _icdf(self, q: Array) -> Array:
        return invert_cdf(self._one_turn.cdf, q, self.mu - math.pi, self.mu + math.pi)

    def _draw(self, n: int, rng: np.random.Generator) -> Array:
        return self.mu + rng.vonmises(0.0, self.kappa, n)

    def _candidates(self) -> list[float]:
        return [*np.linspace(-math.pi, math.pi, 360, endpoint=False) + (self.mu or 0.0)]

    def _driver(self, binding: Binding) -> AnyDriver:
        return _InTheDatasTurn(binding, self)

    def _sufficient(self, x: Array) -> list[Array]:
        return [np.cos(x), np.sin(x)]

    def _natural(self, p: Parameters) -> tuple[list[Array], Array]:
        slopes = [p.kappa * np.cos(p.mu), p.kappa * np.sin(p.mu)]
        return slopes, -p.kappa - np.log(math.tau * i0e(p.kappa))

    def _estimate(self, p: Parameters, step: AnyStep, totals: Array, *sums: Array) -> Parameters:
        resultant = sums[0] + 1j * sums[1]
        direction = np.angle(step.pool("mu", (p.kappa + 1e-100) * resultant))
        # Of the angles with that direction, the one nearest to where it was.
        near = step.mean("mu", p.mu, np.ones_like(totals))
        mu = step.settle("mu", direction + math.tau * np.round((near - direction) / math.tau))
        deficit = 1 - step.mean("kappa", (resultant * np.exp(-1j * mu)).real, totals)
        deficit = step.floored("kappa", deficit, np.clip(step.floor**2 / 2, 1e-13, 1e-2))
        return p.but(mu=mu, kappa=step.settle("kappa", _concentration(deficit)))


def _variance(kappa: float) -> float:
    """By the Fourier series of (x - mu)**2, whose terms die out after some sqrt(kappa)."""
    if kappa > 1e5:
        return (1 + 0.5 / kappa) / kappa
    j = np.arange(1, 30 + 10 * math.sqrt(kappa))
    return float(math.pi**2 / 3 + 4 * ((-1) ** j * ive(j, kappa) / i0e(kappa) / j**2).sum())


def _concentration(deficit: Array) -> Array:
    """The kappa at which 1 - I1 / I0 equals the deficit."""
    length = np.maximum(1 - deficit, 1e-100)
    kappa = length * (2 - length**2) / (deficit * (1 + length))
    for _ in range(6):
        ratio = i1e(kappa) / i0e(kappa)
        kappa = kappa - (ratio - length) / (1 - ratio / kappa - ratio**2)
    return np.where(
        deficit < 1e-4, 0.5 / deficit + 0.25 + 3 * deficit / 8, np.where(deficit < 1, kappa, 0.0)
    )
