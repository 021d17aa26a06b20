"""Families that have only a log-density. Newton's method does their M-step."""

from functools import partial
from itertools import product
from typing import Any, NamedTuple, Self

import numpy as np

from .. import kernels
from ..kernels import Array
from ..stacks.newton import NEWTON_NANOSECONDS, maximize
from ..stacks.part import Statistics
from ..stacks.step import Step
from .family import Family

_IMPOSSIBLE = -1e12  # what a row outside the support costs a first guess


class Pointwise(Family):
    _columnwise, _overhead = False, NEWTON_NANOSECONDS

    def _logpdf(self, x: Array) -> Any:
        """The log-density, with parameters of shape `(..., 1)` broadcast against the rows."""
        raise NotImplementedError

    def _table(self, x: Array) -> Array:
        """`(..., M, columns, rows)`, with -inf wherever the density is not defined."""
        arrays = {name: self.__dict__[name][..., None] for name in self._parameters}
        values = self._with(**arrays)._logpdf(x)
        return values if values.max() < np.inf else np.where(values < np.inf, values, -np.inf)

    def _guesses(self, mean: Array, spread: Array) -> list[dict[str, Array]]:
        """Values to start from: each combination of those that the rows' moments suggest."""
        choices = []
        for name, parameter in self._parameters.items():
            current = self.__dict__[name]
            by_column = [
                parameter.suggestions(mean[:, [j]], spread[:, [j]]) for j in range(mean.shape[1])
            ]
            suggested = [value for values in zip(*by_column, strict=True) for value in values]
            choices.append(
                [current, *(np.where(parameter.admits(v), v, current) for v in suggested)]
            )
        while np.prod([len(choice) for choice in choices]) > 200:
            max(choices, key=len).pop()
        return [dict(zip(self._parameters, values, strict=True)) for values in product(*choices)]

    def _best_guess(self, loglik: Any, mean: Array, spread: Array, step: Step) -> Self:
        guesses = self._guesses(mean, spread)
        trials = {
            n: np.array([step.settle(n, guess[n]) for guess in guesses]) for n in self._parameters
        }
        best = loglik(self._with(**trials)).argmax(axis=0)[None]
        return self._with(**{n: np.take_along_axis(a, best, axis=0)[0] for n, a in trials.items()})


class Continuous(Pointwise):
    """Each Newton step is a further pass over the rows."""

    _revisits, _cost = True, 300.0

    def _rows_of(self, features: Array) -> Array:
        return features[0] if len(features) == 1 else features.T

    def _log_density(self, features: Array, out: Array) -> Array:
        table = self._table(self._rows_of(features))[:, 0]
        out[:] = table
        return table

    def _statistics(self, features: Array, weights: Array, memo: Any) -> Statistics:
        weights, origin = _where_possible(weights, memo), np.zeros((len(weights), len(features)))
        loglik = kernels.row_sums(
            weights * np.where(weights > 0, 0.0 if memo is None else memo, 0.0)
        )
        return *kernels.diagonal_moments(features, origin, weights)[:2], loglik

    def _loglik(self, step: Step, trial: Self, lowest: float = -np.inf) -> Any:
        def weighted(features: Array, weights: Array, memo: Any) -> Any:
            weights = _where_possible(weights, memo)
            table = trial._table(self._rows_of(features))[..., 0, :]
            if table.min() <= lowest:
                table = np.where(weights > 0, np.maximum(table, lowest), 0.0)
            return np.einsum("...mr,mr->...m", table, weights)[..., None]

        return step.revisit(weighted)

    def _update(self, statistics: Statistics, step: Step) -> Self:
        totals, (mean, spread) = statistics[0], _mean_and_spread(statistics, step)
        step.hold(~(spread > step.floor).any(axis=1, keepdims=True) & (totals > 0))
        # Far from the rows, Newton's steps are short and its differences overflow.
        width = np.log(np.maximum(spread, step.floor)).sum(axis=1, keepdims=True)
        far = (statistics[2] < -totals * (width + 20 * step.n_columns)) & (totals > 0)
        start = self._guessed(mean, spread, step) if far.any() else self
        reach = np.maximum(spread, step.floor).max(axis=1, keepdims=True)
        return maximize(start, lambda trial: self._loglik(step, trial), totals, step, reach=reach)

    def _guessed(self, mean: Array, spread: Array, step: Step) -> Self:
        loglik = partial(self._loglik, step, lowest=_IMPOSSIBLE)
        return self._best_guess(loglik, mean, np.maximum(spread, step.floor), step)

    def _start(self, features: Array, weights: Array, step: Step) -> Self:
        guess = self._guessed(
            *_mean_and_spread(self._statistics(features, weights, None), step), step
        )
        table = guess._log_density(features, kernels.empty(*weights.shape))
        step.revisit = lambda function: function(features, weights, table)
        return guess._update(guess._statistics(features, weights, table), step)


def _where_possible(weights: Array, log_density: Array | None) -> Array:
    return weights if log_density is None else weights * (log_density > -np.inf)


def _mean_and_spread(statistics: Statistics, step: Step) -> tuple[Array, Array]:
    mean = np.nan_to_num(statistics[1] / statistics[0])
    totals, first, second = step.revisit(
        lambda x, weights, memo: kernels.diagonal_moments(x, mean, _where_possible(weights, memo))
    )
    return mean, np.sqrt(np.nan_to_num(np.maximum(second / totals - (first / totals) ** 2, 0.0)))


class Tally(NamedTuple):
    """The `(M, columns, levels)` weight of each distinct value. Tallies of any levels add."""

    levels: Array
    weights: Array

    def __add__(self, other: Any) -> "Tally":
        levels = np.union1d(self.levels, other.levels)
        weights = np.zeros((*self.weights.shape[:2], len(levels)))
        for tally in (self, other):
            weights[:, :, levels.searchsorted(tally.levels)] += tally.weights
        return Tally(levels, weights)

    def total(self, table: Array) -> Any:
        """The weighted sum over levels, with 0 log 0 = 0."""
        return (np.where(self.weights > 0, table, 0.0) * self.weights).sum(axis=-1)


def levels_and_codes(x: Array) -> tuple[Array, Array]:
    """The distinct values of a block, and each cell's position among them."""
    levels, codes = np.unique(x), np.empty(x.shape, np.int32)
    kernels.find_levels(x, levels, np.arange(len(levels)), codes)
    return levels, codes


class Tabulated(Pointwise):
    """A discrete family. Its mass is computed, and its rows are summed, once for each value."""

    discrete = True
    _cost = 5.0

    def _features(self, x: Array) -> tuple[Array, Array]:
        return levels_and_codes(x)

    def _log_density(self, features: Any, out: Array) -> Array:
        table = self._table(features[0])
        kernels.look_up(table, features[1], out)
        return table > -np.inf

    def _statistics(self, features: Any, weights: Array, memo: Any) -> Statistics:
        levels, codes = features
        return kernels.row_sums(weights), Tally(
            levels, kernels.tally(weights, codes, len(levels)) * memo
        )

    def _update(self, statistics: Statistics, step: Step) -> Self:
        totals, tally = statistics
        return maximize(self, lambda trial: tally.total(trial._table(tally.levels)), totals, step)

    def _start(self, features: Any, weights: Array, step: Step) -> Self:
        totals, tally = self._statistics(features, weights, True)
        mean = np.nan_to_num(tally.total(tally.levels) / totals)
        spread = np.sqrt(np.nan_to_num(tally.total((tally.levels - mean[..., None]) ** 2) / totals))
        guess = self._best_guess(
            lambda trial: tally.total(np.maximum(trial._table(tally.levels), _IMPOSSIBLE)),
            mean,
            spread,
            step,
        )
        return guess._update(
            guess._statistics(features, weights, guess._table(tally.levels) > -np.inf), step
        )
