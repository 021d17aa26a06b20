"""Families of proportions, and the Newton's method for concentrations that they share."""

from collections.abc import Callable

import numpy as np
from scipy.special import betainc, betaincc, betaincinv, betaln, digamma, gammaln, logsumexp

from ... import kernels
from ...drivers import AnyStep, Parameters
from ...drivers.domains import Positive, Positives, Whole
from ...drivers.newton import LONGEST_MOVE, Outlook, ascend
from ...drivers.support import Support
from ...kernels import Array
from ..base import Model, Numbers
from ..family import ExponentialFamily, Vector, scipy_stats

# From concentrations `(..., d)` to a log-likelihood per unit of weight, its gradient, and its
# Hessian as a diagonal plus one number in every cell.
Curvature = Callable[[Array], tuple[Array, Array, Array, Array]]


def concentrate(alpha: Array, curvature: Curvature) -> Array:
    """Newton's method in log alpha. The Hessian's form makes each step linear in d."""

    def look(point: Array) -> Outlook:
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
        return Outlook(value, move, (gradient * move).sum(axis=-1), size < 1e-2)

    return np.exp(ascend(np.log(alpha), look))


def trigamma(a: Array) -> Array:
    return 1 / a - kernels.digamma_gap(a.ravel())[1].reshape(a.shape)


def _from_mean_logs(logs: Array, name: str, floor: Array, step: AnyStep) -> Array:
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
    _support = Support(lambda x: (x > 0) & (x < 1), inside=0.5, open_ends=(0.0, 1.0))
    _overhead = 4e5

    def to_scipy(self) -> Model:
        return scipy_stats().beta(self.a, self.b)

    def _moments(self) -> tuple[Numbers, Numbers]:
        mean = self.a / (self.a + self.b)
        return mean, mean * (1 - mean) / (self.a + self.b + 1)

    def _below(self, p: Parameters, x: Array) -> Array:
        return betainc(p.a, p.b, np.clip(x, 0, 1))

    def _above(self, p: Parameters, x: Array) -> Array:
        return betaincc(p.a, p.b, np.clip(x, 0, 1))

    def _icdf(self, q: Array) -> Array:
        return betaincinv(self.a, self.b, q)

    def _draw(self, n: int, rng: np.random.Generator) -> Array:
        return rng.beta(self.a, self.b, n).clip(1e-300, 1 - 2**-53)  # not rounded onto an edge

    def _sufficient(self, x: Array) -> list[Array]:
        return [np.log(x), np.log1p(-x)]

    def _natural(self, p: Parameters) -> tuple[list[Array], Array]:
        return [p.a - 1, p.b - 1], -betaln(p.a, p.b)

    def _estimate(self, p: Parameters, step: AnyStep, totals: Array, *sums: Array) -> Parameters:
        if not (step.is_free("a") and step.is_free("b")):
            return super()._estimate(p, step, totals, *sums)
        alpha = _from_mean_logs(np.stack(sums, axis=-1) / totals[..., None], "a", step.floor, step)
        return p.but(a=step.settle("a", alpha[..., 0]), b=step.settle("b", alpha[..., 1]))


class Dirichlet(Vector, ExponentialFamily):
    """p(x) = gamma(sum(alpha)) prod(x**(alpha - 1) / gamma(alpha)), for x > 0 that adds up to 1"""

    alpha = Positives()
    dim = Whole(2)
    _overhead = 4e5
    _support = Support(
        lambda x: (x > 0) & (np.abs(x.sum(axis=0) - 1) < 1e-5),
        n_equations=1,
        description="rows of shares that are above 0 and add up to 1",
    )

    def to_scipy(self) -> Model:
        return scipy_stats().dirichlet(self.alpha)

    def _moments(self) -> tuple[Numbers, Numbers]:
        mean = self.alpha / self.alpha.sum()
        return mean, mean * (1 - mean) / (self.alpha.sum() + 1)

    def _draw(self, n: int, rng: np.random.Generator) -> Array:
        return np.maximum(rng.dirichlet(self.alpha, n), 1e-300)  # not rounded onto the edge

    def _sufficient(self, x: Array) -> list[Array]:
        return [np.log(x / x.sum(axis=0))]

    def _natural(self, p: Parameters) -> tuple[list[Array], Array]:
        total = p.alpha.sum(axis=1, keepdims=True)
        return [p.alpha - 1], gammaln(total) - gammaln(p.alpha).sum(axis=1, keepdims=True)

    def _estimate(self, p: Parameters, step: AnyStep, totals: Array, *sums: Array) -> Parameters:
        alpha = _from_mean_logs(
            step.mean("alpha", sums[0], totals)[:, None], "alpha", step.floor.min(), step
        )
        return p.but(alpha=step.settle("alpha", alpha[:, 0]))
