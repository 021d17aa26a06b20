"""Families with corners, whose estimates are order statistics and not sums."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from ... import kernels
from ...data import Columns, Data
from ...kernels import Array
from ...stacks.parameters import Endpoint, Positive, Real, WholeEndpoint
from ...stacks.part import Statistics
from ...stacks.step import Step
from ..family import Family, scipy_stats
from ..quantiles import invert_cdf
from .median import weighted_median
from .positive import logs_and_base


class Laplace(Family):
    """p(x) = exp(-|x - mu| / scale) / (2 scale)"""

    mu = Real(scale="scale")
    scale = Positive()
    _columnwise, _revisits, _cost, _kinks = False, True, 15.0, ("mu",)

    def to_scipy(self) -> Any:
        return scipy_stats().laplace(self.mu, self.scale)

    def _moments(self) -> tuple[Any, Any]:
        return self.mu, 2 * self.scale**2

    def _cdf(self, x: Array) -> Any:
        tail = np.exp(-np.abs(x - self.mu) / self.scale) / 2
        return np.where(x < self.mu, tail, 1 - tail)

    def _log_tails(self, x: Array) -> tuple[Any, Any]:
        z = (x - self.mu) / self.scale
        near, far = np.log1p(-np.exp(-np.abs(z)) / 2), -np.abs(z) - np.log(2)
        return np.where(z < 0, far, near), np.where(z < 0, near, far)

    def _icdf(self, q: Array) -> Any:
        return self.mu + self.scale * np.where(q < 0.5, np.log(2 * q), -np.log(2 - 2 * q))

    def _draw(self, n: int, rng: np.random.Generator) -> Any:
        return rng.laplace(self.mu, self.scale, n)

    def _log_density(self, features: Array, out: Array) -> None:
        scale = self.scale[:, 0]
        kernels.absolute_distances(features, self.mu, -np.log(2 * scale), -1 / scale, out)

    def _statistics(self, features: Array, weights: Array, memo: Any) -> Statistics:
        return kernels.diagonal_moments(features, self.mu, weights)

    def _update(self, statistics: Statistics, step: Step) -> Self:
        totals, first, second = statistics
        mu = self.mu
        if (held := step.held("mu")) is None or not held.all():
            shift, ones = first / np.maximum(totals, 1e-300), np.ones_like(totals)
            # A median lies within one standard deviation of the mean.
            reach = np.sqrt(
                np.maximum(second / np.maximum(totals, 1e-300) - shift**2, 1e-14 * shift**2)
            )
            centre, reach = step.mean("mu", mu + shift, ones), step.mean("mu", reach, ones)
            mu = step.settle(
                "mu", weighted_median(partial(self._revisit, step), centre, reach, step.n_rows)
            )
        deviations = step.revisit(lambda x, w, _: kernels.absolute_deviations(x, mu, w))
        return self._with(mu=mu, scale=step.spread("scale", step.mean("scale", deviations, totals)))

    def _revisit(self, step: Step, function: Callable[[Array, Array], Any]) -> Any:
        """Copies that share their centre pool their weights, the narrower counting for more."""
        if "mu" in step.constraints.shared:
            return step.revisit(lambda x, w, _: function(x, step.pool("mu", w / self.scale)))
        return step.revisit(lambda x, w, _: function(x, w))


class Extremes(NamedTuple):
    least: Array
    greatest: Array

    def __add__(self, other: Any) -> "Extremes":
        return Extremes(np.minimum(self[0], other[0]), np.maximum(self[1], other[1]))


class Bounded(Family):
    """A family estimated from the least and the greatest row that has weight."""

    _columnwise, _portable = False, True

    def _statistics(self, features: Array, weights: Array, memo: Any) -> Statistics:
        return kernels.row_sums(weights), Extremes(*kernels.extremes(features, weights))

    def _extremes(
        self, statistics: Statistics, step: Step, low: str, high: str
    ) -> tuple[Array, Array]:
        ends = []
        for name, extreme, own in zip((low, high), (np.min, np.max), statistics[1], strict=True):
            count = step.constraints.shared.get(name, 1)
            tied = extreme(own.reshape(count, -1), axis=0)
            ends.append(step.settle(name, np.tile(tied, count)[:, None]))
        return ends[0], ends[1]


class Uniform(Bounded):
    """p(x) = 1 / (high - low), for low <= x <= high"""

    low = Endpoint()
    high = Endpoint()
    _ends = ("low", "high")

    def _validate(self) -> None:
        if self._complete and not self.low < self.high:
            raise ValueError(f"Uniform needs low < high, not {self.low} and {self.high}")

    def to_scipy(self) -> Any:
        return scipy_stats().uniform(self.low, self.high - self.low)

    def _moments(self) -> tuple[Any, Any]:
        return (self.low + self.high) / 2, (self.high - self.low) ** 2 / 12

    def _cdf(self, x: Array) -> Any:
        return np.clip((x - self.low) / (self.high - self.low), 0, 1)

    def _sf(self, x: Array) -> Any:
        return np.clip((self.high - x) / (self.high - self.low), 0, 1)

    def _icdf(self, q: Array) -> Any:
        return (1 - q) * self.low + q * self.high

    def _draw(self, n: int, rng: np.random.Generator) -> Any:
        return rng.uniform(self.low, self.high, n)

    def _log_density(self, features: Array, out: Array) -> None:
        inside = (features >= self.low) & (features <= self.high)
        out[:] = np.where(inside, -np.log(self.high - self.low), -np.inf)

    def _update(self, statistics: Statistics, step: Step) -> Self:
        low, high = self._extremes(statistics, step, "low", "high")
        narrow = ~(high - low > step.floor)
        if narrow.any():
            low = np.where(narrow, step.settle("low", high - step.floor), low)
            high = np.where(narrow, step.settle("high", np.fmax(low + step.floor, high)), high)
            high = np.maximum(high, np.nextafter(low, np.inf))
            step.collapsed = narrow & (statistics[0] > 0)
        return self._with(low=low, high=high)


class DiscreteUniform(Bounded):
    """P(x) = 1 / (high - low + 1), for whole x from low to high"""

    low = WholeEndpoint()
    high = WholeEndpoint()
    discrete = True
    _ends = ("low", "high")

    def _validate(self) -> None:
        if self._complete and self.low > self.high:
            raise ValueError(f"DiscreteUniform needs low <= high, not {self.low} and {self.high}")

    def to_scipy(self) -> Any:
        return scipy_stats().randint(self.low, self.high + 1)

    def _moments(self) -> tuple[Any, Any]:
        return (self.low + self.high) / 2, ((self.high - self.low + 1) ** 2 - 1) / 12

    def _cdf(self, x: Array) -> Any:
        return np.clip((np.floor(x) - self.low + 1) / (self.high - self.low + 1), 0, 1)

    def _icdf(self, q: Array) -> Any:
        return self.low + invert_cdf(
            lambda k: self._cdf(self.low + k), q, 0, self.high - self.low, whole=True
        )

    def _draw(self, n: int, rng: np.random.Generator) -> Any:
        return rng.integers(int(self.low), int(self.high), n, endpoint=True)

    def _supports(self, features: Array) -> Any:
        return features == np.floor(features)

    def _require_intervals(self) -> None:
        if self._movable:
            raise TypeError("with intervals or truncation, a DiscreteUniform's ends must be fixed")

    def _log_density(self, features: Array, out: Array) -> None:
        inside = (features >= self.low) & (features <= self.high) & self._supports(features)
        out[:] = np.where(
            inside & (self.low % 1 + self.high % 1 == 0), -np.log(self.high - self.low + 1), -np.inf
        )

    def _update(self, statistics: Statistics, step: Step) -> Self:
        low, high = self._extremes(statistics, step, "low", "high")
        return self._with(low=low, high=high)


class Pareto(Bounded):
    """p(x) = shape scale**shape / x**(shape + 1), for x >= scale"""

    shape = Positive()
    scale = Endpoint(low=0.0)
    _ends, _edges = ("scale",), (0.0,)

    def to_scipy(self) -> Any:
        return scipy_stats().pareto(self.shape, scale=self.scale)

    def _moments(self) -> tuple[Any, Any]:
        mean = self.shape * self.scale / (self.shape - 1) if self.shape > 1 else np.inf
        return mean, mean**2 / (self.shape * (self.shape - 2)) if self.shape > 2 else np.inf

    def _cdf(self, x: Array) -> Any:
        return -np.expm1(self.shape * np.log(self.scale / np.maximum(x, self.scale)))

    def _sf(self, x: Array) -> Any:
        return (self.scale / np.maximum(x, self.scale)) ** self.shape

    def _icdf(self, q: Array) -> Any:
        return self.scale * np.exp(-np.log1p(-q) / self.shape)

    def _draw(self, n: int, rng: np.random.Generator) -> Any:
        return self.scale * (1 + rng.pareto(self.shape, n))

    def _features(self, x: Array) -> Any:
        return x, logs_and_base(x)[0]

    def _supports(self, features: Any) -> Any:
        return features[0] > 0

    def _log_density(self, features: Any, out: Array) -> None:
        x, logs = features
        np.multiply(logs, -1 - self.shape, out=out)
        out += np.log(self.shape) + self.shape * np.log(self.scale)
        np.copyto(out, -np.inf, where=x < self.scale)

    def _statistics(self, features: Any, weights: Array, memo: Any) -> Statistics:
        x, logs = features
        return *super()._statistics(x, weights, memo), kernels.weighted_sums(weights, logs)

    def _update(self, statistics: Statistics, step: Step) -> Self:
        totals, _, logs = statistics
        scale = self._extremes(statistics, step, "scale", "scale")[0]
        excess = step.mean("shape", logs - totals * np.log(scale), totals)
        floor = step.mean("shape", totals * np.clip(step.floor / scale, 1e-12, 0.1), totals)
        return self._with(
            shape=step.settle("shape", 1 / step.floored("shape", excess, floor)), scale=scale
        )


class Dirac(Bounded):
    """All the mass at `value`. In a mixture it stays there; left out, it is the commonest value."""

    value = Endpoint()
    discrete = True

    def to_scipy(self) -> Any:
        return scipy_stats().rv_discrete(values=([self.value], [1.0]))()

    def _moments(self) -> tuple[Any, Any]:
        return self.value, 0.0

    def _cdf(self, x: Array) -> Any:
        return (x >= self.value) * 1.0

    def _icdf(self, q: Array) -> Any:
        return np.full(q.shape, self.value)

    def _draw(self, n: int, rng: np.random.Generator) -> Any:
        return np.full(n, self.value)

    def _bound(self, data: Data, columns: Columns, twins: int) -> Self:
        if self._complete:
            return self
        values, weights, _, _ = data.levels(columns[0])
        return self._replace(
            value=float(values[np.argsort(-weights, kind="stable")[twins % len(values)]])
        )

    @property
    def _movable(self) -> bool:
        return False

    def _count(self, name: str) -> float:
        return 0

    def _supports(self, features: Array) -> Any:
        return self._matches(features) if self._constraints.mixed else None

    def _matches(self, x: Array) -> Any:
        return (x == self.value) | (x == self.value.astype(np.float32))  # as float32 data hold it

    def _log_density(self, features: Array, out: Array) -> None:
        out[:] = np.where(self._matches(features), 0.0, -np.inf)

    def _update(self, statistics: Statistics, step: Step) -> Self:
        if self._constraints.mixed:
            return self
        return self._with(value=self._extremes(statistics, step, "value", "value")[0])
