"""Each row's log-likelihood at parameters of its own, and its derivatives in their predictors."""

from collections.abc import Mapping
from itertools import combinations
from typing import NamedTuple, Protocol

import numpy as np

from ..kernels import Array
from .censored import log_probabilities
from .domains import Domain
from .parameters import Parameters

_SPACING = 1e-4  # of finite differences, in natural steps


class RowFormulas(Protocol):
    """A family's, with parameters `(M, rows)` or `(M, 1)` against the rows."""

    def _logpdf(self, p: Parameters, x: Array) -> Array: ...

    def _log_tails(self, p: Parameters, x: Array) -> tuple[Array, Array]: ...


class RowSlopes(NamedTuple):
    value: Array
    gradients: list[Array]
    hessian: Mapping[tuple[int, int], Array]  # on and above the diagonal; the others are 0


class Pointwise:
    """Of one block, by finite differences. A family that knows its derivatives has a subclass."""

    cost = 15.0  # nanoseconds for each row, copy and evaluation
    takes_predictors = False  # and so has no use for each row's parameters

    def __init__(self, family: RowFormulas, x: Array, bounds: tuple[Array, Array] | None) -> None:
        self.family, self.x, self._bounds = family, x, bounds
        self.exact = None if bounds is None else bounds[0] == bounds[1]
        self._censored = np.flatnonzero([] if bounds is None else bounds[0] < bounds[1])

    def values(self, p: Parameters, predictors: Mapping[str, Array]) -> Array:
        table = self.family._logpdf(p, self.x)
        if self._bounds is not None and len(rows := self._censored):
            own = p.map(lambda values: values[:, rows] if values.shape[1] > 1 else values)
            low, high = (ends[rows] for ends in self._bounds)
            table[:, rows] = log_probabilities(self.family._log_tails, own, low, high)
        return table if table.max() < np.inf else np.where(table < np.inf, table, -np.inf)

    def slopes(
        self,
        p: Parameters,
        predictors: Mapping[str, Array],
        links: Mapping[str, Domain],
        weights: Array,
    ) -> RowSlopes:
        def moved(**steps: Array | float) -> Array:
            changes = {name: links[name].unlink(predictors[name] + steps[name]) for name in steps}
            return self.values(p.but(**changes), {}) - centre

        centre, spacings, bends = self.values(p, {}), {}, []
        gradients, hessian = [], {}
        for j, name in enumerate(predictors):
            link = links[name]
            spacing = _SPACING * (1.0 if link.closed[0] else link.natural_step(p))
            for attempt in range(6):  # an unknown step adapts until it sees a curvature of order 1
                ahead, behind = moved(**{name: spacing}), moved(**{name: -spacing})
                if attempt == 5 or (factor := _resized(ahead + behind, weights, link)) is None:
                    break
                spacing = spacing * factor
            spacings[name] = spacing
            bends.append(ahead + behind)
            gradients.append((ahead - behind) / (2 * spacing))
            hessian[j, j] = bends[j] / spacing**2
        for (j, first), (k, second) in combinations(enumerate(predictors), 2):
            a, b = spacings[first], spacings[second]
            both = moved(**{first: a, second: b}) + moved(**{first: -a, second: -b})
            hessian[j, k] = (both - bends[j] - bends[k]) / (2 * a * b)
        counts = weights > 0
        hessian = {pair: _finite(own, counts) for pair, own in hessian.items()}
        gradients = [_finite(own, counts) for own in gradients]
        return RowSlopes(np.where(counts, centre, 0.0), gradients, hessian)


def _finite(values: Array, counts: Array) -> Array:
    return np.where(counts & np.isfinite(values), values, 0.0)


def _resized(bends: Array, weights: Array, link: Domain) -> Array | None:
    if not link.elastic:
        return None
    sizes = np.where(weights > 0, np.nan_to_num(np.abs(bends), nan=1.0, posinf=1.0), 0.0)
    mean = (sizes * weights).sum(axis=1, keepdims=True) / weights.sum(axis=1, keepdims=True)
    factor = (_SPACING / np.sqrt(np.nan_to_num(mean, nan=_SPACING**2))).clip(1e-3, 1e3)
    return factor if (np.abs(np.log(factor)) > 3).any() else None


class Canonical(Pointwise):
    """A count whose log mass is x eta - n cumulant(eta) + log_base(x), for its predictor eta."""

    cost, takes_predictors = 3.0, True

    def __init__(self, x: Array, trials: Array | float | None, log_base: Array) -> None:
        """Without `trials` it is a Poisson, and with them a binomial."""
        self.x, self.exact, self._trials, self._log_base = x, None, trials, log_base

    def values(self, p: Parameters, predictors: Mapping[str, Array]) -> Array:
        (eta,) = predictors.values()
        return np.asarray(self.x * eta - self._cumulant(eta)[0] + self._log_base)

    def slopes(
        self,
        p: Parameters,
        predictors: Mapping[str, Array],
        links: Mapping[str, Domain],
        weights: Array,
    ) -> RowSlopes:
        (eta,) = predictors.values()
        cumulant, mean = self._cumulant(eta)
        value = self.x * eta - cumulant
        if self._trials is None:
            return RowSlopes(value, [self.x - mean], {(0, 0): -mean})
        # The chance of the rarer outcome keeps its digits, where 1 - p would lose them.
        rarer = mean / (1 + mean)
        gradient = self.x - self._trials * np.where(eta > 0, 1 - rarer, rarer)
        return RowSlopes(value, [gradient], {(0, 0): self._trials * rarer * (rarer - 1)})

    def _cumulant(self, eta: Array) -> tuple[Array, Array]:
        """Also the exponential that it is made of."""
        if self._trials is None:
            return (rate := np.exp(np.minimum(eta, 300.0))), rate
        odds = np.exp(-np.abs(eta))
        return self._trials * (np.maximum(eta, 0.0) + np.log1p(odds)), odds


class Absolute(Pointwise):
    """A Laplace's corner has no curvature, so a parabola that lies below it stands in."""

    def slopes(
        self,
        p: Parameters,
        predictors: Mapping[str, Array],
        links: Mapping[str, Domain],
        weights: Array,
    ) -> RowSlopes:
        z = (self.x - p.mu) / p.scale
        size = np.maximum(np.abs(z), 1e-7)
        each = {"mu": (z / size / p.scale, -1 / (size * p.scale**2)), "scale": (size - 1, -size)}
        hessian = {(j, j): each[name][1] for j, name in enumerate(predictors)}
        return RowSlopes(self.values(p, {}), [each[name][0] for name in predictors], hessian)
