"""Families on the positive numbers."""

import math
from typing import Any, Self

import numpy as np
from scipy.special import gammainc, gammaincc, gammaincinv, gammaln, log_ndtr

from ... import kernels
from ...kernels import Array
from ...stacks.newton import Derivatives, maximize
from ...stacks.parameters import Positive
from ...stacks.part import Statistics
from ...stacks.step import Step
from ..family import ExponentialFamily, Family, scipy_stats
from ..quantiles import invert_cdf


def logs_and_base(x: Array) -> tuple[Array, Array]:
    """log x, with 0 where x is not positive; and each row's sum of -log x, or -inf there."""
    logs = np.log(np.where(x > 0, x, 1.0))
    return logs, np.where(x > 0, -logs, -np.inf).sum(axis=0, keepdims=True)


class Exponential(ExponentialFamily):
    """p(x) = exp(-x / scale) / scale, for x >= 0"""

    scale = Positive()

    def to_scipy(self) -> Any:
        return scipy_stats().expon(scale=self.scale)

    def _moments(self) -> tuple[Any, Any]:
        return self.scale, self.scale**2

    def _cdf(self, x: Array) -> Any:
        return -np.expm1(-np.maximum(x, 0) / self.scale)

    def _log_tails(self, x: Array) -> tuple[Any, Any]:
        return np.log(self._cdf(x)), -(np.maximum(x, 0) / self.scale)

    def _icdf(self, q: Array) -> Any:
        return -self.scale * np.log1p(-q)

    def _draw(self, n: int, rng: np.random.Generator) -> Any:
        return rng.exponential(self.scale, n)

    def _support(self, x: Array) -> Array:
        return x >= 0

    def _natural(self) -> tuple[list[Array], Array]:
        return [-1 / self.scale], -np.log(self.scale)

    def _estimate(self, step: Step, totals: Array, *sums: Array) -> Self:
        return self._with(scale=step.spread("scale", step.mean("scale", sums[0], totals)))


class Gamma(ExponentialFamily):
    """p(x) = x**(shape - 1) exp(-x / scale) / (gamma(shape) scale**shape), for x > 0"""

    shape = Positive()
    scale = Positive()
    _edges = (0.0,)

    def to_scipy(self) -> Any:
        return scipy_stats().gamma(self.shape, scale=self.scale)

    def _moments(self) -> tuple[Any, Any]:
        return self.shape * self.scale, self.shape * self.scale**2

    def _cdf(self, x: Array) -> Any:
        return gammainc(self.shape, np.maximum(x, 0) / self.scale)

    def _sf(self, x: Array) -> Any:
        return gammaincc(self.shape, np.maximum(x, 0) / self.scale)

    def _icdf(self, q: Array) -> Any:
        return gammaincinv(self.shape, q) * self.scale

    def _draw(self, n: int, rng: np.random.Generator) -> Any:
        return np.maximum(rng.gamma(self.shape, self.scale, n), 1e-300)  # not rounded to 0

    def _support(self, x: Array) -> Array:
        return x > 0

    def _sufficient(self, x: Array) -> list[Array]:
        return [x, np.log(x)]

    def _natural(self) -> tuple[list[Array], Array]:
        intercept = -gammaln(self.shape) - self.shape * np.log(self.scale)
        return [-1 / self.scale, self.shape - 1], intercept

    def _estimate(self, step: Step, totals: Array, *sums: Array) -> Self:
        if not step.is_free("scale"):
            return self._maximized(step, totals, *sums)
        mean = sums[0] / totals
        gap = step.mean("shape", np.where(totals > 0, totals * np.log(mean), 0.0) - sums[1], totals)
        # The gap is about half the squared relative spread, so it is what vanishes on ties.
        floor = np.clip((step.floor * step.mean("shape", totals, sums[0])) ** 2 / 2, 1e-12, 1e-2)
        gap = step.floored("shape", gap, floor)
        shape = step.settle("shape", kernels.invert_digamma_gap(gap.ravel()).reshape(gap.shape))
        return self._with(shape=shape, scale=step.settle("scale", mean / shape))


class Rayleigh(ExponentialFamily):
    """p(x) = x exp(-x**2 / (2 scale**2)) / scale**2, for x > 0"""

    scale = Positive()
    _edges = (0.0,)

    def to_scipy(self) -> Any:
        return scipy_stats().rayleigh(scale=self.scale)

    def _moments(self) -> tuple[Any, Any]:
        return self.scale * math.sqrt(math.pi / 2), self.scale**2 * (2 - math.pi / 2)

    def _cdf(self, x: Array) -> Any:
        return -np.expm1(-((np.maximum(x, 0) / self.scale) ** 2) / 2)

    def _log_tails(self, x: Array) -> tuple[Any, Any]:
        return np.log(self._cdf(x)), -((np.maximum(x, 0) / self.scale) ** 2 / 2)

    def _icdf(self, q: Array) -> Any:
        return self.scale * np.sqrt(-2 * np.log1p(-q))

    def _draw(self, n: int, rng: np.random.Generator) -> Any:
        return rng.rayleigh(self.scale, n)

    def _support(self, x: Array) -> Array:
        return x > 0

    def _sufficient(self, x: Array) -> list[Array]:
        return [x**2]

    def _log_base(self, x: Array) -> Array:
        return np.log(x)

    def _natural(self) -> tuple[list[Array], Array]:
        return [-0.5 / self.scale**2], -2 * np.log(self.scale)

    def _estimate(self, step: Step, totals: Array, *sums: Array) -> Self:
        return self._with(
            scale=step.settle("scale", np.sqrt(step.mean("scale", sums[0], 2 * totals)))
        )


class InverseGaussian(ExponentialFamily):
    """p(x) = sqrt(shape / (2 pi x**3)) exp(-shape (x - mu)**2 / (2 mu**2 x)), for x > 0"""

    mu = Positive()
    shape = Positive()
    _edges = (0.0,)

    def to_scipy(self) -> Any:
        return scipy_stats().invgauss(self.mu / self.shape, scale=self.shape)

    def _moments(self) -> tuple[Any, Any]:
        return self.mu, self.mu**3 / self.shape

    def _cdf(self, x: Array) -> Any:
        return np.exp(self._log_tails(x)[0])

    def _log_tails(self, x: Array) -> tuple[Any, Any]:
        root = np.sqrt(np.maximum(x, 0))
        rising, falling = np.sqrt(self.shape) * root / self.mu, np.sqrt(self.shape) / root
        mirror = 2 * self.shape / self.mu + log_ndtr(-rising - falling)
        lower, upper = log_ndtr(rising - falling), log_ndtr(falling - rising)
        return np.logaddexp(lower, mirror), upper + np.log1p(-np.exp(mirror - upper))

    def _icdf(self, q: Array) -> Any:
        return np.where(q == 1, np.inf, invert_cdf(self._cdf, q, 0.0, self.mu / (1 - q)))  # Markov

    def _draw(self, n: int, rng: np.random.Generator) -> Any:
        return rng.wald(self.mu, self.shape, n)

    def _support(self, x: Array) -> Array:
        return x > 0

    def _sufficient(self, x: Array) -> list[Array]:
        return [x, 1 / x]

    def _log_base(self, x: Array) -> Array:
        return -1.5 * np.log(x)

    def _natural(self) -> tuple[list[Array], Array]:
        slopes = [-self.shape / (2 * self.mu**2), -self.shape / 2]
        return slopes, self.shape / self.mu + np.log(self.shape / math.tau) / 2

    def _estimate(self, step: Step, totals: Array, *sums: Array) -> Self:
        mu = step.ratio("mu", self.shape * sums[0], self.shape * totals)
        dispersion = step.mean("shape", sums[0] / mu**2 - 2 * totals / mu + sums[1], totals)
        floor = step.mean(
            "shape", totals * np.clip((step.floor / mu) ** 2, 1e-12, 1e-2) / mu, totals
        )
        return self._with(
            mu=mu, shape=step.settle("shape", 1 / step.floored("shape", dispersion, floor))
        )


class Weibull(Family):
    """p(x) = (shape / scale) (x / scale)**(shape - 1) exp(-(x / scale)**shape), for x > 0"""

    shape = Positive()
    scale = Positive()
    _columnwise, _revisits, _cost, _overhead, _edges = False, True, 15.0, 6e5, (0.0,)

    def to_scipy(self) -> Any:
        return scipy_stats().weibull_min(self.shape, scale=self.scale)

    def _moments(self) -> tuple[Any, Any]:
        first, second = gammaln(1 + 1 / self.shape), gammaln(1 + 2 / self.shape)
        mean = self.scale * np.exp(first)
        return mean, mean**2 * np.expm1(second - 2 * first)

    def _cdf(self, x: Array) -> Any:
        return -np.expm1(-((np.maximum(x, 0) / self.scale) ** self.shape))

    def _log_tails(self, x: Array) -> tuple[Any, Any]:
        return np.log(self._cdf(x)), -((np.maximum(x, 0) / self.scale) ** self.shape)

    def _icdf(self, q: Array) -> Any:
        return self.scale * (-np.log1p(-q)) ** (1 / self.shape)

    def _draw(self, n: int, rng: np.random.Generator) -> Any:
        return self.scale * rng.weibull(self.shape, n)

    # With y = shape log(x / scale), the log-density is log(shape / x) + y - exp(y).

    def _features(self, x: Array) -> Any:
        return logs_and_base(x)

    def _supports(self, features: Any) -> Any:
        return features[1] > -np.inf

    def _log_density(self, features: Any, out: Array) -> None:
        kernels.gumbel_log_density(features[0], np.log(self.scale), self.shape, features[1], out)

    def _statistics(self, features: Any, weights: Array, memo: Any) -> Statistics:
        return kernels.diagonal_moments(features[0], np.log(self.scale), weights)

    def _start(self, features: Any, weights: Array, step: Step) -> Self:
        part = self
        for _ in range(2):  # the second time, the moments are taken about the right centre
            part = part._from_log_moments(part._statistics(features, weights, None), step)[0]
        return part._update(part._statistics(features, weights, None), step)

    def _from_log_moments(self, statistics: Statistics, step: Step) -> tuple[Self, Array]:
        """The estimate by the moments of log x; and where those say that the rows are tied."""
        totals, first, second = statistics
        shift = np.nan_to_num(first / totals)
        typical = self.scale * np.exp(shift)
        floor = np.clip(step.floor / typical, 1e-9, 0.1)
        spread = np.sqrt(step.mean("shape", second - shift * first, totals))
        shape = step.settle("shape", math.pi / math.sqrt(6) / np.fmax(spread, floor))
        scale = step.settle("scale", typical * np.exp(np.euler_gamma / shape))
        return self._with(shape=shape, scale=scale), ~(spread > floor) & step.is_free("scale")

    def _update(self, statistics: Statistics, step: Step) -> Self:
        totals, first, _ = statistics

        def derivatives(at: "Weibull") -> Derivatives:
            k, centre = at.shape, np.log(at.scale)
            e0, e1, e2 = step.revisit(lambda x, w, _: kernels.gumbel_sums(x[0], centre, k, w))
            y = k * (first - totals * np.log(at.scale / self.scale))
            cross = k * (e0 + e1 - totals)
            gradient = np.stack([totals + y - e1, k * (e0 - totals)], axis=-1)
            hessian = np.stack([y - e1 - e2, cross, cross, -(k**2) * e0], axis=-1)
            return totals * np.log(k) + y - e0, gradient, hessian.reshape(-1, 1, 2, 2)

        rough, tied = self._from_log_moments(statistics, step)
        held = step.held("shape")
        tied = tied if held is None else tied & ~held
        # From far away, Newton's steps on exp(y) are short; the moments get nearer at once.
        far = (
            tied
            | (np.abs(rough.shape * np.log(self.scale / rough.scale)) > 3)
            | (self.shape > 3 * rough.shape)
        )
        start = self._with(
            **{n: np.where(far, vars(rough)[n], vars(self)[n]) for n in self._parameters}
        )
        step.hold(tied)
        return maximize(start, derivatives, totals, step, exact=True)
