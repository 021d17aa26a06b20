"""Families on the positive numbers."""

import math

import numpy as np
from scipy.special import gammainc, gammaincc, gammaincinv, gammaln, log_ndtr

from ... import kernels
from ...data import Block
from ...drivers import AnyDriver, AnyStep, Batch, Binding, Driver, Parameters, Step, Traits
from ...drivers.domains import Positive, PositiveMean
from ...drivers.newton import Derivatives, maximize_exactly
from ...drivers.statistics import Moments
from ...drivers.support import POSITIVE, Support
from ...drivers.wrappers import Logs, logs_of
from ...kernels import Array
from ..base import Model, Numbers
from ..family import ExponentialFamily, Family, scipy_stats
from ..quantiles import invert_cdf


class Exponential(ExponentialFamily):
    """p(x) = exp(-x / scale) / scale, for x >= 0"""

    scale = Positive()
    _support = Support(lambda x: x >= 0)

    def to_scipy(self) -> Model:
        return scipy_stats().expon(scale=self.scale)

    def _moments(self) -> tuple[Numbers, Numbers]:
        return self.scale, self.scale**2

    def _below(self, p: Parameters, x: Array) -> Array:
        return -np.expm1(-np.maximum(x, 0) / p.scale)

    def _log_tails(self, p: Parameters, x: Array) -> tuple[Array, Array]:
        return np.log(self._below(p, x)), -(np.maximum(x, 0) / p.scale)

    def _icdf(self, q: Array) -> Array:
        return -self.scale * np.log1p(-q)

    def _draw(self, n: int, rng: np.random.Generator) -> Array:
        return rng.exponential(self.scale, n)

    def _natural(self, p: Parameters) -> tuple[list[Array], Array]:
        return [-1 / p.scale], -np.log(p.scale)

    def _estimate(self, p: Parameters, step: AnyStep, totals: Array, *sums: Array) -> Parameters:
        return p.but(scale=step.spread("scale", step.mean("scale", sums[0], totals)))


class Gamma(ExponentialFamily):
    """p(x) = x**(shape - 1) exp(-x / scale) / (gamma(shape) scale**shape), for x > 0"""

    shape = Positive()
    scale = Positive()
    _support = POSITIVE

    def to_scipy(self) -> Model:
        return scipy_stats().gamma(self.shape, scale=self.scale)

    def _moments(self) -> tuple[Numbers, Numbers]:
        return self.shape * self.scale, self.shape * self.scale**2

    def _below(self, p: Parameters, x: Array) -> Array:
        return gammainc(p.shape, np.maximum(x, 0) / p.scale)

    def _above(self, p: Parameters, x: Array) -> Array:
        return gammaincc(p.shape, np.maximum(x, 0) / p.scale)

    def _icdf(self, q: Array) -> Array:
        return gammaincinv(self.shape, q) * self.scale

    def _draw(self, n: int, rng: np.random.Generator) -> Array:
        return np.maximum(rng.gamma(self.shape, self.scale, n), 1e-300)  # not rounded to 0

    def _sufficient(self, x: Array) -> list[Array]:
        return [x, np.log(x)]

    def _natural(self, p: Parameters) -> tuple[list[Array], Array]:
        intercept = -gammaln(p.shape) - p.shape * np.log(p.scale)
        return [-1 / p.scale, p.shape - 1], intercept

    def _estimate(self, p: Parameters, step: AnyStep, totals: Array, *sums: Array) -> Parameters:
        if not step.is_free("scale"):
            return super()._estimate(p, step, totals, *sums)
        mean = sums[0] / totals
        gap = step.mean("shape", np.where(totals > 0, totals * np.log(mean), 0.0) - sums[1], totals)
        # The gap is about half the squared relative spread, so it is what vanishes on ties.
        floor = np.clip((step.floor * step.mean("shape", totals, sums[0])) ** 2 / 2, 1e-12, 1e-2)
        gap = step.floored("shape", gap, floor)
        shape = step.settle("shape", kernels.invert_digamma_gap(gap.ravel()).reshape(gap.shape))
        return p.but(shape=shape, scale=step.settle("scale", mean / shape))


class Rayleigh(ExponentialFamily):
    """p(x) = x exp(-x**2 / (2 scale**2)) / scale**2, for x > 0"""

    scale = Positive()
    _support = POSITIVE

    def to_scipy(self) -> Model:
        return scipy_stats().rayleigh(scale=self.scale)

    def _moments(self) -> tuple[Numbers, Numbers]:
        return self.scale * math.sqrt(math.pi / 2), self.scale**2 * (2 - math.pi / 2)

    def _below(self, p: Parameters, x: Array) -> Array:
        return -np.expm1(-((np.maximum(x, 0) / p.scale) ** 2) / 2)

    def _log_tails(self, p: Parameters, x: Array) -> tuple[Array, Array]:
        return np.log(self._below(p, x)), -((np.maximum(x, 0) / p.scale) ** 2 / 2)

    def _icdf(self, q: Array) -> Array:
        return np.asarray(self.scale * np.sqrt(-2 * np.log1p(-q)))

    def _draw(self, n: int, rng: np.random.Generator) -> Array:
        return rng.rayleigh(self.scale, n)

    def _sufficient(self, x: Array) -> list[Array]:
        return [x**2]

    def _log_base(self, x: Array) -> Array:
        return np.log(x)

    def _natural(self, p: Parameters) -> tuple[list[Array], Array]:
        return [-0.5 / p.scale**2], -2 * np.log(p.scale)

    def _estimate(self, p: Parameters, step: AnyStep, totals: Array, *sums: Array) -> Parameters:
        return p.but(scale=step.settle("scale", np.sqrt(step.mean("scale", sums[0], 2 * totals))))


class InverseGaussian(ExponentialFamily):
    """p(x) = sqrt(shape / (2 pi x**3)) exp(-shape (x - mu)**2 / (2 mu**2 x)), for x > 0"""

    mu = PositiveMean()
    shape = Positive()
    _support = POSITIVE

    def to_scipy(self) -> Model:
        return scipy_stats().invgauss(self.mu / self.shape, scale=self.shape)

    def _moments(self) -> tuple[Numbers, Numbers]:
        return self.mu, self.mu**3 / self.shape

    def _below(self, p: Parameters, x: Array) -> Array:
        return np.exp(self._log_tails(p, x)[0])

    def _log_tails(self, p: Parameters, x: Array) -> tuple[Array, Array]:
        root = np.sqrt(np.maximum(x, 0))
        rising, falling = np.sqrt(p.shape) * root / p.mu, np.sqrt(p.shape) / root
        mirror = 2 * p.shape / p.mu + log_ndtr(-rising - falling)
        lower, upper = log_ndtr(rising - falling), log_ndtr(falling - rising)
        return np.logaddexp(lower, mirror), upper + np.log1p(-np.exp(mirror - upper))

    def _icdf(self, q: Array) -> Array:
        return np.where(q == 1, np.inf, invert_cdf(self._cdf, q, 0.0, self.mu / (1 - q)))  # Markov

    def _draw(self, n: int, rng: np.random.Generator) -> Array:
        return rng.wald(self.mu, self.shape, n)

    def _sufficient(self, x: Array) -> list[Array]:
        return [x, 1 / x]

    def _log_base(self, x: Array) -> Array:
        return -1.5 * np.log(x)

    def _natural(self, p: Parameters) -> tuple[list[Array], Array]:
        slopes = [-p.shape / (2 * p.mu**2), -p.shape / 2]
        return slopes, p.shape / p.mu + np.log(p.shape / math.tau) / 2

    def _estimate(self, p: Parameters, step: AnyStep, totals: Array, *sums: Array) -> Parameters:
        mu = step.ratio("mu", p.shape * sums[0], p.shape * totals)
        dispersion = step.mean("shape", sums[0] / mu**2 - 2 * totals / mu + sums[1], totals)
        floor = step.mean(
            "shape", totals * np.clip((step.floor / mu) ** 2, 1e-12, 1e-2) / mu, totals
        )
        return p.but(
            mu=mu, shape=step.settle("shape", 1 / step.floored("shape", dispersion, floor))
        )


class Weibull(Family):
    """p(x) = (shape / scale) (x / scale)**(shape - 1) exp(-(x / scale)**shape), for x > 0"""

    shape = Positive()
    scale = Positive()
    _support, _columnwise = POSITIVE, False

    def to_scipy(self) -> Model:
        return scipy_stats().weibull_min(self.shape, scale=self.scale)

    def _moments(self) -> tuple[Numbers, Numbers]:
        first, second = gammaln(1 + 1 / self.shape), gammaln(1 + 2 / self.shape)
        mean = self.scale * np.exp(first)
        return mean, mean**2 * np.expm1(second - 2 * first)

    def _below(self, p: Parameters, x: Array) -> Array:
        return -np.expm1(-((np.maximum(x, 0) / p.scale) ** p.shape))

    def _log_tails(self, p: Parameters, x: Array) -> tuple[Array, Array]:
        return np.log(self._below(p, x)), -((np.maximum(x, 0) / p.scale) ** p.shape)

    def _icdf(self, q: Array) -> Array:
        return self.scale * (-np.log1p(-q)) ** (1 / self.shape)

    def _draw(self, n: int, rng: np.random.Generator) -> Array:
        return self.scale * rng.weibull(self.shape, n)

    def _driver(self, binding: Binding) -> AnyDriver:
        return _OfLogs(binding)

    def _logpdf(self, p: Parameters, x: Array) -> Array:
        logs, log_slope = logs_of(x[None])
        y = p.shape * (logs - np.log(p.scale))
        return np.asarray(np.log(p.shape) + y - np.exp(y) + log_slope)


class _OfLogs(Driver[Logs[Array], Moments]):
    """With y = shape log(x / scale), a Weibull's log-density is log(shape / x) + y - exp(y)."""

    traits = Traits(cost=15.0, overhead=6e5, revisits=True)

    def features(self, x: Array, block: Block) -> Logs[Array]:
        return logs_of(x)

    def log_density(self, p: Parameters, features: Logs[Array], out: Array) -> None:
        kernels.gumbel_log_density(
            features.inner, np.log(p.scale), p.shape, features.log_slope, out
        )

    def statistics(self, p: Parameters, batch: Batch[Logs[Array]]) -> Moments:
        return Moments.by_column(batch.features.inner, np.log(p.scale), batch.weights)

    def update(self, p: Parameters, statistics: Moments, step: Step[Logs[Array]]) -> Parameters:
        totals, first = statistics[:2]

        def derivatives(at: Parameters) -> Derivatives:
            k, centre = at.shape, np.log(at.scale)
            e0, e1, e2 = step.revisit(
                lambda b: kernels.gumbel_sums(b.features[0], centre, k, b.weights)
            )
            y = k * (first - totals * np.log(at.scale / p.scale))
            cross = k * (e0 + e1 - totals)
            gradient = np.stack([totals + y - e1, k * (e0 - totals)], axis=-1)
            hessian = np.stack([y - e1 - e2, cross, cross, -(k**2) * e0], axis=-1)
            return totals * np.log(k) + y - e0, gradient, hessian.reshape(-1, 1, 2, 2)

        (rough, tied), held = _from_log_moments(p, statistics, step), step.held("shape")
        step.hold(tied := tied if held is None else tied & ~held)
        # From far away, Newton's steps on exp(y) are short; the moments get nearer at once.
        far = (np.abs(rough.shape * np.log(p.scale / rough.scale)) > 3) | (
            p.shape > 3 * rough.shape
        )
        start = Parameters({name: np.where(tied | far, rough[name], p[name]) for name in p})
        return maximize_exactly(start, derivatives, step)

    def start(
        self, p: Parameters, batch: Batch[Logs[Array]], step: Step[Logs[Array]]
    ) -> Parameters:
        for _ in range(2):  # the second time, the moments are taken about the right centre
            p = _from_log_moments(p, self.statistics(p, batch), step)[0]
        return super().start(p, batch, step)

    def possible(self, p: Parameters, features: Logs[Array]) -> Array:
        return features.log_slope > -np.inf


def _from_log_moments(p: Parameters, moments: Moments, step: AnyStep) -> tuple[Parameters, Array]:
    """The estimate by the moments of log x; and where those say that the rows are tied."""
    totals, first, second, _ = moments
    shift = np.nan_to_num(first / totals)
    typical = p.scale * np.exp(shift)
    floor = np.clip(step.floor / typical, 1e-9, 0.1)
    spread = np.sqrt(step.mean("shape", second - shift * first, totals))
    shape = step.settle("shape", math.pi / math.sqrt(6) / np.fmax(spread, floor))
    scale = step.settle("scale", typical * np.exp(np.euler_gamma / shape))
    return p.but(shape=shape, scale=scale), ~(spread > floor) & step.is_free("scale")
