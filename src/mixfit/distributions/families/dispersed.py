"""Counts that vary more than a Poisson's, a binomial's or a multinomial's."""

from typing import Any, Self

import numpy as np
from scipy.special import betainc, betaincc, digamma, gammaln

from ... import kernels
from ...kernels import Array
from ...stacks.parameters import Positive, Positives, Whole
from ...stacks.part import Statistics
from ...stacks.step import Step
from ..family import scipy_stats
from ..numerical import Tabulated, Tally, levels_and_codes
from .counts import Count, CountVector, Trials
from .proportions import concentrate, trigamma


def _log_rising(a: Array, count: Array) -> Any:
    """log(a (a + 1) ... (a + count - 1) / a**count), which stays accurate as a grows."""
    a, count = np.broadcast_arrays(a, count)
    return kernels.log_risings(a.flatten(), count.flatten()).reshape(a.shape)


class NegativeBinomial(Count, Tabulated):
    """P(x) = gamma(x + size) / (gamma(size) x!) q**size (1 - q)**x, with q = size / (size + mu)

    Its mean is mu and its variance mu + mu**2 / size.
    """

    mu = Positive()
    size = Positive()
    _columnwise = True

    def to_scipy(self) -> Any:
        return scipy_stats().nbinom(self.size, self.size / (self.size + self.mu))

    def _moments(self) -> tuple[Any, Any]:
        return self.mu, self.mu + self.mu**2 / self.size

    def _cumulative(self, k: Array) -> Any:
        return betaincc(k + 1, self.size, self.mu / (self.size + self.mu))

    def _beyond(self, k: Array) -> Any:
        return betainc(k + 1, self.size, self.mu / (self.size + self.mu))

    def _draw(self, n: int, rng: np.random.Generator) -> Any:
        return rng.poisson(rng.gamma(self.size, self.mu / self.size, n))

    def _logpdf(self, x: Array) -> Any:
        poisson = x * np.log(self.mu) - gammaln(x + 1)
        excess = _log_rising(self.size, x) - (x + self.size) * np.log1p(self.mu / self.size)
        return np.where(self._support(x), poisson + excess, -np.inf)

    def _guesses(self, mean: Array, spread: Array) -> list[dict[str, Array]]:
        mu = np.maximum(mean, 1e-9)
        return [{"mu": mu, "size": mu**2 / np.maximum(spread**2 - mu, mu / 100)}]


class BetaBinomial(Trials, Tabulated):
    """P(x) = choose(n, x) beta(x + a, n - x + b) / beta(a, b)"""

    n = Whole()
    a = Positive()
    b = Positive()
    _columnwise = True

    def to_scipy(self) -> Any:
        return scipy_stats().betabinom(self.n, self.a, self.b)

    def _moments(self) -> tuple[Any, Any]:
        p, total = self.a / (self.a + self.b), self.a + self.b
        return self.n * p, self.n * p * (1 - p) * (total + self.n) / (total + 1)

    def _cumulative(self, k: Array) -> Any:
        return self._running(k, 1)

    def _beyond(self, k: Array) -> Any:
        return self._running(self.n - k - 1, -1)

    def _running(self, k: Array, direction: int) -> Any:
        """The sum of the k + 1 masses at one end."""
        masses = np.exp(self._logpdf(np.arange(self.n + 1.0)[::direction]))
        return masses.cumsum(axis=-1).take(np.nan_to_num(k).clip(0, self.n).astype(int), axis=-1)

    def _draw(self, n: int, rng: np.random.Generator) -> Any:
        return rng.binomial(self.n, rng.beta(self.a, self.b, n))

    def _logpdf(self, x: Array) -> Any:
        a, b, misses = np.asarray(self.a), np.asarray(self.b), self.n - x
        binomial = self._log_base(x) - x * np.log1p(b / a) - misses * np.log1p(a / b)
        excess = _log_rising(a, x) + _log_rising(b, misses) - _log_rising(a + b, x + misses)
        return np.where(self._support(x), binomial + excess, -np.inf)

    def _guesses(self, mean: Array, spread: Array) -> list[dict[str, Array]]:
        p = np.clip(mean / self.n, 1e-6, 1 - 1e-6)
        return [{"a": p * total, "b": (1 - p) * total} for total in (1, 10, 100)]


class DirichletMultinomial(CountVector):
    """Multinomial counts whose probabilities are themselves drawn from a `Dirichlet(alpha)`.

    Each row has its own total. `n` is the total for draws and moments.
    """

    alpha = Positives()
    n = Whole()
    dim = Whole(2)
    _cost, _overhead = 5.0, 4e5

    def to_scipy(self) -> Any:
        return scipy_stats().dirichlet_multinomial(self.alpha, self._trials)

    def _moments(self) -> tuple[Any, Any]:
        n, total = self._trials, self.alpha.sum()
        p = self.alpha / total
        return n * p, n * p * (1 - p) * (total + n) / (total + 1)

    def _draw(self, n: int, rng: np.random.Generator) -> Any:
        return rng.multinomial(self._trials, rng.dirichlet(self.alpha, n))

    # The mass is a sum of one term for each column, less the same term for the row's total.

    def _features(self, x: Array) -> Any:
        inside = self._support(x)
        x = np.where(inside, x, 0.0)
        return (
            *levels_and_codes(x),
            *levels_and_codes(x.sum(axis=0, keepdims=True)),
            np.where(inside.all(axis=0), 0, -np.inf),
        )

    def _supports(self, features: Any) -> Any:
        return features[-1] == 0

    def _log_density(self, features: Any, out: Array) -> None:
        levels, codes, totals, total_codes, base = features
        alpha, rest = self.alpha[:, :, None], kernels.empty(*out.shape)
        whole = alpha.sum(axis=1, keepdims=True)
        kernels.look_up(_term(alpha, whole, levels) - gammaln(levels + 1), codes, out)
        kernels.look_up(gammaln(totals + 1) - _term(whole, whole, totals), total_codes, rest)
        out += rest + base

    def _statistics(self, features: Any, weights: Array, memo: Any) -> Statistics:
        pairs = (features[:2], features[2:4])
        tallies = (
            Tally(levels, kernels.tally(weights, codes, len(levels))) for levels, codes in pairs
        )
        return kernels.row_sums(weights), *tallies

    def _update(self, statistics: Statistics, step: Step) -> Self:
        weight = np.maximum(step.pool("alpha", statistics[0]), 1e-300)[:, :, None]
        cells, rows = (
            Tally(t.levels, step.pool("alpha", t.weights) / weight) for t in statistics[1:]
        )

        def curvature(alpha: Array) -> tuple[Array, Array, Array, Array]:
            a, whole = alpha[:, :, None], alpha.sum(axis=1)[:, None, None]
            return (
                cells.total(_term(a, whole, cells.levels)).sum(axis=1)
                - rows.total(_term(whole, whole, rows.levels))[:, 0],
                cells.total(digamma(a + cells.levels) - digamma(a))
                - rows.total(digamma(whole + rows.levels) - digamma(whole)),
                cells.total(trigamma(a + cells.levels) - trigamma(a)),
                rows.total(trigamma(whole) - trigamma(whole + rows.levels)),
            )

        start = np.exp(step.mean("alpha", np.log(self.alpha), np.ones((len(weight), 1))))
        return self._with(alpha=step.settle("alpha", concentrate(start, curvature)))


def _term(a: Array, whole: Array, count: Array) -> Any:
    return _log_rising(a, count) + count * np.log(a / whole)
