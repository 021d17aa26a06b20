"""Families of proportions, and the Newton's method for concentrations that they share."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from scipy.special import betainc, betaincc, betaincinv, betaln, digamma, gammaln, logsumexp

from ... import kernels
from ...kernels import Array
from ...stacks.newton import LONGEST_MOVE, Survey, ascend
from ...stacks.parameters import Positive, Positives, Whole
from ...stacks.step import Step
from ..family import ExponentialFamily, Vector, scipy_stats

# From concentrations `(..., d)` to a log-likelihood per unit of weight, its gradient, and its
# Hessian as a diagonal plus one number in every cell.
Curvature = Callable[[Array], tuple[Array, Array, Array, Array]]


def concentrate(alpha: Array, curvature: Curvature) -> Array:
    """Newton's method in log alpha. The Hessian's form makes each step linear in d."""

    def survey(point: Array) -> Survey:
        alpha = np.exp(point)
        value, gradient, diagonal, common = curvature(alpha)
        gradient = alpha * gradient
        bend = np.maximum(-diagonal * alpha**2 + np.maximum(-gradient, 0), 1e-300)
        lean = alpha / bend
        slack = np.abs(1 / common - (alpha * lean).sum(axis=-1, keepdims=True)) + 1e-300
        move = np.nan_to_num(
            gradient / bend + lean * (gradient * lean).sum(axis=-1, keepdims=True) / slack
        )
        size = np.abs(move).max(axis=-1)
        move /= np.maximum(size / LONGEST_MOVE, 1.0)[..., None]
        return Survey(value, move, (gradient * move).sum(axis=-1), size < 1e-2)

    return np.exp(ascend(np.log(alpha), survey))


def trigamma(a: Array) -> Any:
    return 1 / a - kernels.digamma_gap(a.ravel())[1].reshape(a.shape)


def _from_mean_logs(logs: Array, name: str, floor: Array, step: Step) -> Array:
    """The Dirichlet whose expected logs these are. The last axis runs over the parts."""
    logs = np.nan_to_num(logs, nan=-1.0)
    gap = -logsumexp(logs, axis=-1)  # about half the squared relative spread; 0 on ties
    logs = (
        logs + (gap - (gap := step.floored(name, gap, np.clip(floor**2, 1e-10, 1e-3))))[..., None]
    )

    def curvature(alpha: Array) -> tuple[Array, Array, Array, Array]:
        total = alpha.sum(axis=-1, keepdims=True)
        value = gammaln(total[..., 0]) + (alpha * logs - gammaln(alpha)).sum(axis=-1)
        return value, logs - digamma(alpha) + digamma(total), -trigamma(alpha), trigamma(total)

    return concentrate(
        (logs.shape[-1] - 1) / (2 * gap[..., None]) * np.exp(logs) - 0.5 / (logs - 1), curvature
    )


class Beta(ExponentialFamily):
    """p(x) = x**(a - 1) (1 - x)**(b - 1) / beta(a, b), for 0 < x < 1"""

    a = Positive()
    b = Positive()
    _inside, _edges, _overhead = 0.5, (0.0, 1.0), 4e5

    def to_scipy(self) -> Any:
        return scipy_stats().beta(self.a, self.b)

    def _moments(self) -> tuple[Any, Any]:
        mean = self.a / (self.a + self.b)
        return mean, mean * (1 - mean) / (self.a + self.b + 1)

    def _cdf(self, x: Array) -> Any:
        return betainc(self.a, self.b, np.clip(x, 0, 1))

    def _sf(self, x: Array) -> Any:
        return betaincc(self.a, self.b, np.clip(x, 0, 1))

    def _icdf(self, q: Array) -> Any:
        return betaincinv(self.a, self.b, q)

    def _draw(self, n: int, rng: np.random.Generator) -> Any:
        return rng.beta(self.a, self.b, n).clip(1e-300, 1 - 2**-53)  # not rounded onto an edge

    def _support(self, x: Array) -> Any:
        return (x > 0) & (x < 1)

    def _sufficient(self, x: Array) -> list[Array]:
        return [np.log(x), np.log1p(-x)]

    def _natural(self) -> tuple[list[Array], Array]:
        return [self.a - 1, self.b - 1], -betaln(self.a, self.b)

    def _estimate(self, step: Step, totals: Array, *sums: Array) -> Self:
        if not (step.is_free("a") and step.is_free("b")):
            return self._maximized(step, totals, *sums)
        alpha = _from_mean_logs(np.stack(sums, axis=-1) / totals[..., None], "a", step.floor, step)
        return self._with(a=step.settle("a", alpha[..., 0]), b=step.settle("b", alpha[..., 1]))


class Dirichlet(Vector, ExponentialFamily):
    """p(x) = gamma(sum(alpha)) prod(x**(alpha - 1) / gamma(alpha)), for x > 0 that adds up to 1"""

    alpha = Positives()
    dim = Whole(2)
    _overhead = 4e5
    _takes = "rows of shares that are above 0 and add up to 1"

    def to_scipy(self) -> Any:
        return scipy_stats().dirichlet(self.alpha)

    def _moments(self) -> tuple[Any, Any]:
        mean = self.alpha / self.alpha.sum()
        return mean, mean * (1 - mean) / (self.alpha.sum() + 1)

    def _draw(self, n: int, rng: np.random.Generator) -> Any:
        return np.maximum(rng.dirichlet(self.alpha, n), 1e-300)  # not rounded onto the edge

    def _rank(self, n_columns: int) -> int:
        return n_columns - 1

    def _support(self, x: Array) -> Any:
        return (x > 0) & (np.abs(x.sum(axis=0) - 1) < 1e-5)

    def _sufficient(self, x: Array) -> list[Array]:
        return [np.log(x / x.sum(axis=0))]

    def _natural(self) -> tuple[list[Array], Array]:
        total = self.alpha.sum(axis=1, keepdims=True)
        return [self.alpha - 1], gammaln(total) - gammaln(self.alpha).sum(axis=1, keepdims=True)

    def _estimate(self, step: Step, totals: Array, *sums: Array) -> Self:
        alpha = _from_mean_logs(
            step.mean("alpha", sums[0], totals)[:, None], "alpha", step.floor.min(), step
        )
        return self._with(alpha=step.settle("alpha", alpha[:, 0]))
