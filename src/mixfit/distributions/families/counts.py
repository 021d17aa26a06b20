"""Exponential families of counts."""

from typing import cast

import numpy as np
from scipy.special import betainc, betaincc, gammaln, pdtr, pdtrc

from ... import kernels
from ...data import Block
from ...drivers import AnyDriver, AnyStep, Binding, Parameters
from ...drivers.domains import NonNegative, Probability, Simplex, Whole
from ...drivers.exponential import ExponentialDriver, Sufficient
from ...drivers.pointwise import Canonical, Pointwise
from ...drivers.regression import Regression
from ...drivers.support import Support, counts
from ...kernels import Array
from ..base import Model, Numbers
from ..family import ExponentialFamily, Family, Vector, scipy_stats
from ..quantiles import invert_cdf


class Count(Family):
    """A distribution on 0, 1, 2, ... up to `_largest`."""

    discrete = True

    @property
    def _largest(self) -> float:
        return np.inf

    @property
    def _support(self) -> Support:
        return counts(self._largest)

    def _cumulative(self, p: Parameters, k: Array) -> Array:
        """The cdf at whole numbers below the largest."""
        raise NotImplementedError

    def _below(self, p: Parameters, x: Array) -> Array:
        return np.where(
            x < 0, 0.0, np.where(x < self._largest, self._cumulative(p, np.floor(x)), 1.0)
        )

    def _above(self, p: Parameters, x: Array) -> Array:
        return np.where(x < 0, 1.0, np.where(x < self._largest, self._beyond(p, np.floor(x)), 0.0))

    def _beyond(self, p: Parameters, k: Array) -> Array:
        return 1 - self._cumulative(p, k)

    def _icdf(self, q: Array) -> Array:
        mean, variance = self._moments()
        cantelli = np.ceil(mean + np.sqrt(variance * q / (1 - q)))
        high = np.minimum(cantelli, self._largest)
        high = np.nan_to_num(high, nan=float(mean), posinf=np.inf)
        return np.where(q == 1, high, invert_cdf(self._cdf, q, 0.0, high, whole=True))


class CountVector(Vector):
    """Counts in several columns. Each row has its own total; `n` serves draws and moments."""

    n: Whole
    discrete = True
    _support = counts()

    @property
    def _trials(self) -> int:
        if self.n is None:
            raise ValueError(f"give this {self._name} its total, n, for draws and moments")
        return int(self.n)

    def _centre(self, n_columns: int) -> Array:
        (shares,) = self._own.values()
        return np.asarray(
            np.full(n_columns, np.nan) if shares is None else shares / shares.sum() * (self.n or 1)
        )


class CanonicalCount(Count, ExponentialFamily):
    """Its one parameter's link is its natural parameter, which makes its regression quick."""

    def _regression(self, binding: Binding, plain: AnyDriver | None) -> AnyDriver:
        return Regression(binding, self._pointwise, plain, Canonical.cost)

    def _pointwise(self, x: Array, bounds: tuple[Array, Array] | None, block: Block) -> Pointwise:
        if bounds is not None:
            return super()._pointwise(x, bounds, block)
        own = self._with_settings(block)
        base = 0.0 if (log_base := own._log_base(x)) is None else log_base
        trials = own._largest if np.isfinite(own._largest).all() else None
        return Canonical(x, trials, np.where(own._support.contains(x), base, -np.inf))


class Poisson(CanonicalCount):
    """P(x) = rate**x exp(-rate) / x!"""

    rate = NonNegative()

    def to_scipy(self) -> Model:
        return scipy_stats().poisson(self.rate)

    def _moments(self) -> tuple[Numbers, Numbers]:
        return self.rate, self.rate

    def _cumulative(self, p: Parameters, k: Array) -> Array:
        return pdtr(k, p.rate)

    def _beyond(self, p: Parameters, k: Array) -> Array:
        return pdtrc(k, p.rate)

    def _draw(self, n: int, rng: np.random.Generator) -> Array:
        return rng.poisson(self.rate, n)

    def _log_base(self, x: Array) -> Array:
        return -gammaln(x + 1)

    def _natural(self, p: Parameters) -> tuple[list[Array], Array]:
        return [np.log(p.rate)], -p.rate

    def _estimate(self, p: Parameters, step: AnyStep, totals: Array, *sums: Array) -> Parameters:
        return p.but(rate=step.ratio("rate", sums[0], totals))


class Geometric(Count, ExponentialFamily):
    """P(x) = p (1 - p)**x: the failures before the first success, counted from 0."""

    p = Probability(zero=False)

    def to_scipy(self) -> Model:
        return scipy_stats().geom(self.p, loc=-1)

    def _moments(self) -> tuple[Numbers, Numbers]:
        return (1 - self.p) / self.p, (1 - self.p) / self.p**2

    def _cumulative(self, p: Parameters, k: Array) -> Array:
        return np.asarray(-np.expm1((k + 1) * np.log1p(-p.p)))

    def _beyond(self, p: Parameters, k: Array) -> Array:
        return np.asarray(np.exp((k + 1) * np.log1p(-p.p)))

    def _draw(self, n: int, rng: np.random.Generator) -> Array:
        return rng.geometric(self.p, n) - 1

    def _natural(self, p: Parameters) -> tuple[list[Array], Array]:
        return [np.log1p(-p.p)], np.log(p.p)

    def _estimate(self, p: Parameters, step: AnyStep, totals: Array, *sums: Array) -> Parameters:
        return p.but(p=step.ratio("p", totals, totals + sums[0]))


class NumberOfTrials(Whole):
    """Or the name of a covariate that has it for each row."""

    def check(self, value: object) -> int | str:  # type: ignore[override]
        return value if isinstance(value, str) else super().check(value)


class Trials(Count):
    """The successes among `n` trials. `n` is never estimated."""

    n: Whole

    def _validate(self) -> None:
        if self.n is None:
            raise ValueError(
                f"{self._name} needs its number of trials, n, which is never estimated"
            )

    @property
    def _largest(self) -> float:
        return np.inf if self._settings else self.n * 1.0

    @property
    def _settings(self) -> dict[str, str]:
        return {"n": n} if isinstance(n := self._given("n"), str) else {}

    def _log_base(self, x: Array) -> Array:
        return cast(Array, gammaln(self.n + 1) - gammaln(x + 1) - gammaln(self.n - x + 1))


class Binomial(Trials, CanonicalCount):
    """P(x) = choose(n, x) p**x (1 - p)**(n - x)"""

    n = NumberOfTrials()
    p = Probability()

    def to_scipy(self) -> Model:
        return scipy_stats().binom(self.n, self.p)

    def _moments(self) -> tuple[Numbers, Numbers]:
        return self.n * self.p, self.n * self.p * (1 - self.p)

    def _cumulative(self, p: Parameters, k: Array) -> Array:
        return betaincc(k + 1, self.n - k, p.p)

    def _beyond(self, p: Parameters, k: Array) -> Array:
        return betainc(k + 1, self.n - k, p.p)

    def _draw(self, n: int, rng: np.random.Generator) -> Array:
        return rng.binomial(self.n, self.p, n)

    def _sufficient(self, x: Array) -> list[Array]:
        return [x, self.n - x]

    def _natural(self, p: Parameters) -> tuple[list[Array], Array]:
        return [np.log(p.p), np.log1p(-p.p)], np.zeros_like(p.p)

    def _estimate(self, p: Parameters, step: AnyStep, totals: Array, *sums: Array) -> Parameters:
        return p.but(p=step.ratio("p", sums[0], sums[0] + sums[1]))


class Bernoulli(CanonicalCount):
    """P(1) = p and P(0) = 1 - p"""

    p = Probability()
    _largest, _support = 1.0, counts(1)._replace(contains=lambda x: (x == 0) | (x == 1))

    def to_scipy(self) -> Model:
        return scipy_stats().bernoulli(self.p)

    def _moments(self) -> tuple[Numbers, Numbers]:
        return self.p, self.p * (1 - self.p)

    def _cumulative(self, p: Parameters, k: Array) -> Array:
        return 1 - p.p

    def _draw(self, n: int, rng: np.random.Generator) -> Array:
        return rng.binomial(1, self.p, n)

    def _driver(self, binding: Binding) -> AnyDriver:
        return _OnesOnly(binding, self)

    def _sufficient(self, x: Array) -> list[Array]:
        return [x == 1]  # a byte a cell

    def _expected(self, mean: Array) -> list[Array]:
        return [mean]

    def _natural(self, p: Parameters) -> tuple[list[Array], Array]:
        log_miss = np.log1p(-np.where(p.p < 1, p.p, 0.0))
        return [np.log(p.p) - log_miss], log_miss

    def _estimate(self, p: Parameters, step: AnyStep, totals: Array, *sums: Array) -> Parameters:
        return p.but(p=np.minimum(step.ratio("p", sums[0], totals), 1.0))


class Multinomial(CountVector, ExponentialFamily):
    """P(x) = sum(x)! prod(p**x / x!)

    Each row has its own total. `n` is the total for draws and moments.
    """

    p = Simplex()
    n = Whole()
    dim = Whole(2)

    def to_scipy(self) -> Model:
        return scipy_stats().multinomial(self._trials, self.p)

    def _moments(self) -> tuple[Numbers, Numbers]:
        return self._trials * self.p, self._trials * self.p * (1 - self.p)

    def _draw(self, n: int, rng: np.random.Generator) -> Array:
        return rng.multinomial(self._trials, self.p, n)

    def _log_base(self, x: Array) -> Array:
        return cast(Array, gammaln(x.sum(axis=0, keepdims=True) + 1) - gammaln(x + 1).sum(axis=0))

    def _natural(self, p: Parameters) -> tuple[list[Array], Array]:
        return [np.log(p.p)], np.zeros_like(p.p)

    def _driver(self, binding: Binding) -> AnyDriver:
        return _WordByWord(binding, self)

    def _estimate(self, p: Parameters, step: AnyStep, totals: Array, *sums: Array) -> Parameters:
        shares = step.ratio("p", sums[0], sums[0].sum(axis=1, keepdims=True))
        return p.but(p=np.where(np.isnan(shares), p.p, shares))  # rows of zeros say nothing


class _OnesOnly(ExponentialDriver):
    def log_density(self, p: Parameters, features: Sufficient, out: Array) -> None:
        super().log_density(p, features, out)
        # Zeros have no feature of their own, which halves the work; p = 1 forbids them here.
        kernels.require(p.p == 1, features.values, out)


class _WordByWord(ExponentialDriver):
    def forgive(self, p: Parameters, x: Array, block: Block, out: Array) -> tuple[Array, Array]:
        rows, dimension = super().forgive(p.but(p=np.where(p.p > 0, p.p, 1.0)), x, block, out)
        return rows // len(x) + np.asarray((p.p == 0) @ np.nan_to_num(x), int), dimension
