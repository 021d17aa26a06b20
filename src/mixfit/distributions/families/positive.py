"""Families on the positive numbers."""

from typing import Any, Self

import numpy as np
from scipy.special import gammainc, gammaincinv, gammaln

from ... import kernels
from ...kernels import Array
from ...stacks.parameters import Positive
from ...stacks.step import Step
from ..family import ExponentialFamily


class Exponential(ExponentialFamily):
    """p(x) = exp(-x / scale) / scale, for x >= 0"""

    scale = Positive()

    def _moments(self) -> tuple[Any, Any]:
        return self.scale, self.scale**2

    def _cdf(self, x: Array) -> Any:
        return -np.expm1(-np.maximum(x, 0) / self.scale)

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

    def _moments(self) -> tuple[Any, Any]:
        return self.shape * self.scale, self.shape * self.scale**2

    def _cdf(self, x: Array) -> Any:
        return gammainc(self.shape, np.maximum(x, 0) / self.scale)

    def _icdf(self, q: Array) -> Any:
        return gammaincinv(self.shape, q) * self.scale

    def _draw(self, n: int, rng: np.random.Generator) -> Any:
        return rng.gamma(self.shape, self.scale, n)

    def _support(self, x: Array) -> Array:
        return x > 0

    def _sufficient(self, x: Array) -> list[Array]:
        return [x, np.log(x)]

    def _natural(self) -> tuple[list[Array], Array]:
        return [-1 / self.scale, self.shape - 1], -gammaln(self.shape) - self.shape * np.log(
            self.scale
        )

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
