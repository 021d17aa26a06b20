"""Exponential families of counts."""

from typing import Any, Self

import numpy as np
from scipy.special import betainc, betaincc, gammaln, pdtr, pdtrc

from ... import kernels
from ...kernels import Array
from ...stacks.parameters import NonNegative, Probability, Simplex, Whole
from ...stacks.step import Step
from ..family import ExponentialFamily, Family, Vector, scipy_stats
from ..quantiles import invert_cdf


class Count(Family):
    """A distribution on 0, 1, 2, ... up to `_largest`."""

    discrete = True
    _takes = "whole numbers from 0"

    @property
    def _largest(self) -> float:
        return np.inf

    @property
    def _n_outcomes(self) -> float:
        return self._largest + 1

    def _support(self, x: Array) -> Any:
        return (x >= 0) & (x <= self._largest) & (x == np.floor(x))

    def _cumulative(self, k: Array) -> Any:
        """The cdf at whole numbers below the largest."""
        raise NotImplementedError

    def _cdf(self, x: Array) -> Any:
        return np.where(x < 0, 0.0, np.where(x < self._largest, self._cumulative(np.floor(x)), 1.0))

    def _sf(self, x: Array) -> Any:
        return np.where(x < 0, 1.0, np.where(x < self._largest, self._beyond(np.floor(x)), 0.0))

    def _beyond(self, k: Array) -> Any:
        return 1 - self._cumulative(k)

    def _icdf(self, q: Array) -> Any:
        mean, variance = self._moments()
        cantelli = np.ceil(mean + np.sqrt(variance * q / (1 - q)))
        high = np.minimum(cantelli, self._largest)
        high = np.nan_to_num(high, nan=mean, posinf=np.inf)
        return np.where(q == 1, high, invert_cdf(self._cdf, q, 0.0, high, whole=True))


class CountVector(Vector):
    """Counts in several columns. Each row has its own total; `n` serves draws and moments."""

    n: Any
    discrete = True
    _takes = "whole numbers from 0"

    @property
    def _trials(self) -> int:
        if self.n is None:
            raise ValueError(f"give this {self._name} its total, n, for draws and moments")
        return int(self.n)

    def _centre(self, n_columns: int) -> Array:
        (weights,) = (self.__dict__[name] for name in self._parameters)
        return (
            np.full(n_columns, np.nan)
            if weights is None
            else weights / weights.sum() * (self.n or 1)
        )

    def _support(self, x: Array) -> Any:
        return (x >= 0) & (x == np.floor(x))


class Poisson(Count, ExponentialFamily):
    """P(x) = rate**x exp(-rate) / x!"""

    rate = NonNegative()

    def to_scipy(self) -> Any:
        return scipy_stats().poisson(self.rate)

    def _moments(self) -> tuple[Any, Any]:
        return self.rate, self.rate

    def _cumulative(self, k: Array) -> Any:
        return pdtr(k, self.rate)

    def _beyond(self, k: Array) -> Any:
        return pdtrc(k, self.rate)

    def _draw(self, n: int, rng: np.random.Generator) -> Any:
        return rng.poisson(self.rate, n)

    def _log_base(self, x: Array) -> Any:
        return -gammaln(x + 1)

    def _natural(self) -> tuple[list[Array], Array]:
        return [np.log(self.rate)], -self.rate

    def _estimate(self, step: Step, totals: Array, *sums: Array) -> Self:
        return self._with(rate=step.ratio("rate", sums[0], totals))


class Geometric(Count, ExponentialFamily):
    """P(x) = p (1 - p)**x: the failures before the first success, counted from 0."""

    p = Probability(zero=False)

    def to_scipy(self) -> Any:
        return scipy_stats().geom(self.p, loc=-1)

    def _moments(self) -> tuple[Any, Any]:
        return (1 - self.p) / self.p, (1 - self.p) / self.p**2

    def _cumulative(self, k: Array) -> Any:
        return -np.expm1((k + 1) * np.log1p(-self.p))

    def _beyond(self, k: Array) -> Any:
        return np.exp((k + 1) * np.log1p(-self.p))

    def _draw(self, n: int, rng: np.random.Generator) -> Any:
        return rng.geometric(self.p, n) - 1

    def _natural(self) -> tuple[list[Array], Array]:
        return [np.log1p(-self.p)], np.log(self.p)

    def _estimate(self, step: Step, totals: Array, *sums: Array) -> Self:
        return self._with(p=step.ratio("p", totals, totals + sums[0]))


class Trials(Count):
    """The successes among `n` trials. `n` is never estimated."""

    n: Any

    def _validate(self) -> None:
        if self.n is None:
            raise ValueError(
                f"{self._name} needs its number of trials, n, which is never estimated"
            )

    @property
    def _largest(self) -> float:
        return float(self.n)

    def _log_base(self, x: Array) -> Any:
        return gammaln(self.n + 1) - gammaln(x + 1) - gammaln(self.n - x + 1)


class Binomial(Trials, ExponentialFamily):
    """P(x) = choose(n, x) p**x (1 - p)**(n - x)"""

    n = Whole()
    p = Probability()

    def to_scipy(self) -> Any:
        return scipy_stats().binom(self.n, self.p)

    def _moments(self) -> tuple[Any, Any]:
        return self.n * self.p, self.n * self.p * (1 - self.p)

    def _cumulative(self, k: Array) -> Any:
        return betaincc(k + 1, self.n - k, self.p)

    def _beyond(self, k: Array) -> Any:
        return betainc(k + 1, self.n - k, self.p)

    def _draw(self, n: int, rng: np.random.Generator) -> Any:
        return rng.binomial(self.n, self.p, n)

    def _sufficient(self, x: Array) -> list[Array]:
        return [x, self.n - x]

    def _natural(self) -> tuple[list[Array], Array]:
        return [np.log(self.p), np.log1p(-self.p)], np.zeros_like(self.p)

    def _estimate(self, step: Step, totals: Array, *sums: Array) -> Self:
        return self._with(p=step.ratio("p", sums[0], sums[0] + sums[1]))


class Bernoulli(Count, ExponentialFamily):
    """P(1) = p and P(0) = 1 - p"""

    p = Probability()
    _largest = 1.0

    def to_scipy(self) -> Any:
        return scipy_stats().bernoulli(self.p)

    def _moments(self) -> tuple[Any, Any]:
        return self.p, self.p * (1 - self.p)

    def _cumulative(self, k: Array) -> Any:
        return 1 - self.p

    def _draw(self, n: int, rng: np.random.Generator) -> Any:
        return rng.binomial(1, self.p, n)

    def _support(self, x: Array) -> Array:
        return (x == 0) | (x == 1)  # type: ignore[no-any-return]

    def _sufficient(self, x: Array) -> list[Array]:
        return [x == 1]  # a byte a cell

    def _natural(self) -> tuple[list[Array], Array]:
        log_miss = np.log1p(-np.where(self.p < 1, self.p, 0.0))
        return [np.log(self.p) - log_miss], log_miss

    def _log_density(self, features: Any, out: Array) -> None:
        super()._log_density(features, out)
        # Zeros have no feature of their own, which halves the work; p = 1 forbids them here.
        kernels.require(self.p == 1, features[0], out)

    def _estimate(self, step: Step, totals: Array, *sums: Array) -> Self:
        return self._with(p=np.minimum(step.ratio("p", sums[0], totals), 1.0))


class Multinomial(CountVector, ExponentialFamily):
    """P(x) = sum(x)! prod(p**x / x!)

    Each row has its own total. `n` is the total for draws and moments.
    """

    p = Simplex()
    n = Whole()
    dim = Whole(2)

    def to_scipy(self) -> Any:
        return scipy_stats().multinomial(self._trials, self.p)

    def _moments(self) -> tuple[Any, Any]:
        return self._trials * self.p, self._trials * self.p * (1 - self.p)

    def _draw(self, n: int, rng: np.random.Generator) -> Any:
        return rng.multinomial(self._trials, self.p, n)

    def _log_base(self, x: Array) -> Any:
        return gammaln(x.sum(axis=0, keepdims=True) + 1) - gammaln(x + 1).sum(axis=0)

    def _natural(self) -> tuple[list[Array], Array]:
        return [np.log(self.p)], np.zeros_like(self.p)

    def _log_density_of_possible(self, x: Array, out: Array) -> Array:
        self._with(p=np.where(self.p > 0, self.p, 1.0))._log_density(self._features(x), out)
        return np.asarray((self.p == 0) @ np.nan_to_num(x), int)

    def _estimate(self, step: Step, totals: Array, *sums: Array) -> Self:
        p = step.ratio("p", sums[0], sums[0].sum(axis=1, keepdims=True))
        return self._with(p=np.where(np.isnan(p), self.p, p))  # rows of zeros say nothing
