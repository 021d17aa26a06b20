"""Counts that vary more than a Poisson's, a binomial's or a multinomial's."""

from typing import NamedTuple

import numpy as np
from scipy.special import betainc, betaincc, digamma, gammaln

from ... import kernels
from ...data import Block
from ...drivers import AnyDriver, Batch, Binding, Driver, Parameters, Step, Traits
from ...drivers.domains import Positive, PositiveMean, Positives, Whole
from ...drivers.numerical import Tabulated
from ...drivers.statistics import Tally, levels_and_codes
from ...kernels import Array
from ..base import Model, Numbers
from ..family import scipy_stats
from .counts import Count, CountVector, NumberOfTrials, Trials
from .proportions import concentrate, trigamma


def log_rising(a: Array, count: Array) -> Array:
    """log(a (a + 1) ... (a + count - 1) / a**count), which stays accurate as a grows."""
    if np.shape(a)[-1:] == (1,) and np.ndim(count) == 1:
        distinct, which = np.unique(count, return_inverse=True)
        if len(distinct) < len(count):
            return log_rising(a, distinct).take(which, axis=-1)
    a, count = np.broadcast_arrays(a, count)
    return kernels.log_risings(a.flatten(), count.flatten()).reshape(a.shape)


class NegativeBinomial(Count):
    """P(x) = gamma(x + size) / (gamma(size) x!) q**size (1 - q)**x, with q = size / (size + mu)

    Its mean is mu and its variance mu + mu**2 / size.
    """

    mu = PositiveMean()
    size = Positive()

    def to_scipy(self) -> Model:
        return scipy_stats().nbinom(self.size, self.size / (self.size + self.mu))

    def _moments(self) -> tuple[Numbers, Numbers]:
        return self.mu, self.mu + self.mu**2 / self.size

    def _cumulative(self, p: Parameters, k: Array) -> Array:
        return betaincc(k + 1, p.size, p.mu / (p.size + p.mu))

    def _beyond(self, p: Parameters, k: Array) -> Array:
        return betainc(k + 1, p.size, p.mu / (p.size + p.mu))

    def _draw(self, n: int, rng: np.random.Generator) -> Array:
        return rng.poisson(rng.gamma(self.size, self.mu / self.size, n))

    def _driver(self, binding: Binding) -> AnyDriver:
        return Tabulated(binding, self._logpdf, self._guesses)

    def _logpdf(self, p: Parameters, x: Array) -> Array:
        poisson = x * np.log(p.mu) - gammaln(x + 1)
        excess = log_rising(p.size, x) - (x + p.size) * np.log1p(p.mu / p.size)
        return np.where(self._support.contains(x), poisson + excess, -np.inf)

    def _guesses(self, mean: Array, spread: Array) -> list[Parameters]:
        mu = np.maximum(mean, 1e-9)
        return [Parameters(mu=mu, size=mu**2 / np.maximum(spread**2 - mu, mu / 100))]


class BetaBinomial(Trials):
    """P(x) = choose(n, x) beta(x + a, n - x + b) / beta(a, b)"""

    n = NumberOfTrials()
    a = Positive()
    b = Positive()

    def to_scipy(self) -> Model:
        return scipy_stats().betabinom(self.n, self.a, self.b)

    def _moments(self) -> tuple[Numbers, Numbers]:
        p, total = self.a / (self.a + self.b), self.a + self.b
        return self.n * p, self.n * p * (1 - p) * (total + self.n) / (total + 1)

    def _cumulative(self, p: Parameters, k: Array) -> Array:
        return self._running(p, k, above=False)

    def _beyond(self, p: Parameters, k: Array) -> Array:
        return self._running(p, k, above=True)

    def _running(self, p: Parameters, k: Array, above: bool) -> Array:
        """The sum of the masses up to k, or above it."""
        own, top = self._replace(n=np.expand_dims(self.n, -1)), int(np.max(self.n))
        masses = np.exp(own._logpdf(p.map(lambda a: np.expand_dims(a, -1)), np.arange(top + 2.0)))
        sums = masses[..., :0:-1].cumsum(axis=-1)[..., ::-1] if above else masses.cumsum(axis=-1)
        shape = np.broadcast_shapes(sums.shape[:-1], np.shape(k))
        places = np.broadcast_to(np.nan_to_num(k).clip(0, top).astype(int), shape)[..., None]
        sums = np.broadcast_to(sums, (*shape, sums.shape[-1]))
        return np.take_along_axis(sums, places, -1)[..., 0]

    def _draw(self, n: int, rng: np.random.Generator) -> Array:
        return rng.binomial(self.n, rng.beta(self.a, self.b, n))

    def _driver(self, binding: Binding) -> AnyDriver:
        return Tabulated(binding, self._logpdf, self._guesses)

    def _logpdf(self, p: Parameters, x: Array) -> Array:
        a, b, misses = np.asarray(p.a), np.asarray(p.b), self.n - x
        binomial = self._log_base(x) - x * np.log1p(b / a) - misses * np.log1p(a / b)
        excess = log_rising(a, x) + log_rising(b, misses) - log_rising(a + b, x + misses)
        return np.where(self._support.contains(x), binomial + excess, -np.inf)

    def _guesses(self, mean: Array, spread: Array) -> list[Parameters]:
        p = np.clip(mean / self.n, 1e-6, 1 - 1e-6)
        return [Parameters(a=p * total, b=(1 - p) * total) for total in (1, 10, 100)]


class DirichletMultinomial(CountVector):
    """Multinomial counts whose probabilities are themselves drawn from a `Dirichlet(alpha)`.

    Each row has its own total. `n` is the total for draws and moments.
    """

    alpha = Positives()
    n = Whole()
    dim = Whole(2)

    def to_scipy(self) -> Model:
        return scipy_stats().dirichlet_multinomial(self.alpha, self._trials)

    def _moments(self) -> tuple[Numbers, Numbers]:
        n, total = self._trials, self.alpha.sum()
        p = self.alpha / total
        return n * p, n * p * (1 - p) * (total + n) / (total + 1)

    def _draw(self, n: int, rng: np.random.Generator) -> Array:
        return rng.multinomial(self._trials, rng.dirichlet(self.alpha, n))

    def _driver(self, binding: Binding) -> AnyDriver:
        return _ByCount(binding)


class _Counts(NamedTuple):
    cells: tuple[Array, Array]  # levels and codes
    rows: tuple[Array, Array]  # the same, of each row's total
    inside: Array


class _Tallies(NamedTuple):
    totals: Array
    cells: Tally
    rows: Tally


class _ByCount(Driver[_Counts, _Tallies]):
    """The mass is a sum of one term for each column, less the same term for the row's total."""

    traits = Traits(cost=5.0, overhead=4e5)

    def features(self, x: Array, block: Block) -> _Counts:
        x = np.where(inside := self.binding.support.contains(x), x, 0.0)
        totals = x.sum(axis=0, keepdims=True)
        return _Counts(levels_and_codes(x), levels_and_codes(totals), np.all(inside, axis=0))

    def log_density(self, p: Parameters, features: _Counts, out: Array) -> None:
        (levels, codes), (totals, total_codes), inside = features
        alpha, rest = p.alpha[:, :, None], kernels.empty(*out.shape)
        whole = alpha.sum(axis=1, keepdims=True)
        kernels.look_up(_term(alpha, whole, levels) - gammaln(levels + 1), codes, out)
        kernels.look_up(gammaln(totals + 1) - _term(whole, whole, totals), total_codes, rest)
        out += np.where(inside, rest, -np.inf)

    def statistics(self, p: Parameters, batch: Batch[_Counts]) -> _Tallies:
        cells, rows = (Tally.of(*coded, batch.weights) for coded in batch.features[:2])
        return _Tallies(cells.totals, cells, rows)

    def possible(self, p: Parameters, features: _Counts) -> Array:
        return features.inside

    def update(self, p: Parameters, statistics: _Tallies, step: Step[_Counts]) -> Parameters:
        weight = np.maximum(step.pool("alpha", statistics.totals), 1e-300)[:, :, None]
        cells, rows = (
            t._replace(weights=step.pool("alpha", t.weights) / weight) for t in statistics[1:]
        )

        def curvature(alpha: Array) -> tuple[Array, Array, Array, Array]:
            a, whole = alpha[:, :, None], alpha.sum(axis=1)[:, None, None]
            return (
                cells.sum(_term(a, whole, cells.levels)).sum(axis=1)
                - rows.sum(_term(whole, whole, rows.levels))[:, 0],
                cells.sum(digamma(a + cells.levels) - digamma(a))
                - rows.sum(digamma(whole + rows.levels) - digamma(whole)),
                cells.sum(trigamma(a + cells.levels) - trigamma(a)),
                rows.sum(trigamma(whole) - trigamma(whole + rows.levels)),
            )

        start = np.exp(step.mean("alpha", np.log(p.alpha), np.ones((len(weight), 1))))
        return p.but(alpha=step.settle("alpha", concentrate(start, curvature)))


def _term(a: Array, whole: Array, count: Array) -> Array:
    return np.asarray(log_rising(a, count) + count * np.log(a / whole))
