"""Families that have only a log-density. Newton's method does their M-step."""

from collections.abc import Callable
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from .. import kernels
from ..data import Block
from ..kernels import Array
from .driver import Driver, F, S, Traits
from .newton import NEWTON_NANOSECONDS, Objective, maximize
from .parameters import Parameters
from .statistics import Moments, Tally, levels_and_codes
from .step import Batch, Binding, Step

# With parameters of shape `(..., 1)`, which are broadcast against the rows.
LogDensity = Callable[[Parameters, Array], Array]
# From each copy's mean and spread, to values that it may start from.
Guesses = Callable[[Array, Array], list[Parameters]]

_IMPOSSIBLE = -1e12  # what a row outside the support costs a first guess
_MOST_GUESSES = 200


class Numerical(Driver[F, S]):
    def __init__(
        self, binding: Binding, logpdf: LogDensity, guesses: Guesses | None = None
    ) -> None:
        super().__init__(binding)
        self._logpdf, self._own_guesses = logpdf, guesses

    def _table(self, p: Parameters, x: Array) -> Array:
        """`(..., M, columns, rows)`, with -inf wherever the density is not defined."""
        values = self._logpdf(p.map(lambda values: values[..., None]), x)
        return values if values.max() < np.inf else np.where(values < np.inf, values, -np.inf)

    def _guesses(self, p: Parameters, mean: Array, spread: Array) -> list[Parameters]:
        """Each combination of the values that the rows' moments suggest."""
        choices = []
        for name, domain in self.binding.domains.items():
            columns = range(mean.shape[1])
            by_column = [domain.suggestions(mean[:, [j]], spread[:, [j]]) for j in columns]
            suggested = [value for values in zip(*by_column, strict=True) for value in values]
            choices.append([p[name], *(np.where(domain.admits(v), v, p[name]) for v in suggested)])
        while np.prod([len(choice) for choice in choices]) > _MOST_GUESSES:
            max(choices, key=len).pop()
        return [Parameters(zip(p, values, strict=True)) for values in product(*choices)]

    def _best_guess(
        self, p: Parameters, loglik: Objective, mean: Array, spread: Array, step: Step[F]
    ) -> Parameters:
        guesses = (self._own_guesses or partial(self._guesses, p))(mean, spread)
        trials = Parameters({n: np.array([step.settle(n, each[n]) for each in guesses]) for n in p})
        best = loglik(trials).argmax(axis=0)[None]
        return trials.map(lambda values: np.take_along_axis(values, best, axis=0)[0])


class Glance(NamedTuple):
    """Enough of the rows to tell whether the parameters are far from them."""

    totals: Array
    sums: Array
    loglik: Array


class Continuous(Numerical[Array, Glance]):
    """Each Newton step is a further pass over the rows. Its memo is their log-densities."""

    traits = Traits(cost=300.0, overhead=NEWTON_NANOSECONDS, revisits=True)

    def log_density(self, p: Parameters, features: Array, out: Array) -> Array:
        out[:] = table = self._table(p, _by_row(features))[:, 0]
        return table

    def statistics(self, p: Parameters, batch: Batch[Array]) -> Glance:
        weights, origin = _where_possible(batch), np.zeros((p.n_copies, len(batch.features)))
        densities = np.where(weights > 0, 0.0 if batch.memo is None else batch.memo, 0.0)
        totals, sums, _ = kernels.diagonal_moments(batch.features, origin, weights)
        return Glance(totals, sums, kernels.row_sums(weights * densities))

    def update(self, p: Parameters, statistics: Glance, step: Step[Array]) -> Parameters:
        totals, (mean, spread) = statistics.totals, _mean_and_spread(statistics, step)
        step.hold(~(spread > step.floor).any(axis=1, keepdims=True) & (totals > 0))
        # Far from the rows, Newton's steps are short and its differences overflow.
        log_volume = np.log(np.maximum(spread, step.floor)).sum(axis=1, keepdims=True)
        far = (statistics.loglik < -totals * (log_volume + 20 * len(step.columns))) & (totals > 0)
        start = self._guessed(p, mean, spread, step) if far.any() else p
        reach = np.maximum(spread, step.floor).max(axis=1, keepdims=True)
        return maximize(start, partial(self._loglik, step), step, totals=totals, reach=reach)

    def start(self, p: Parameters, batch: Batch[Array], step: Step[Array]) -> Parameters:
        guess = self._guessed(p, *_mean_and_spread(self.statistics(p, batch), step), step)
        table = self.log_density(guess, batch.features, kernels.empty(*batch.weights.shape))
        seen = batch._replace(memo=table)
        return self.update(guess, self.statistics(guess, seen), step.on(seen))

    def _loglik(self, step: Step[Array], trials: Parameters, lowest: float = -np.inf) -> Array:
        def weighted(batch: Batch[Array]) -> Array:
            weights = _where_possible(batch)
            table = self._table(trials, _by_row(batch.features))[..., 0, :]
            if table.min() <= lowest:
                table = np.where(weights > 0, np.maximum(table, lowest), 0.0)
            return np.asarray(np.einsum("...mr,mr->...m", table, weights)[..., None])

        return step.revisit(weighted)

    def _guessed(self, p: Parameters, mean: Array, spread: Array, step: Step[Array]) -> Parameters:
        loglik = partial(self._loglik, step, lowest=_IMPOSSIBLE)
        return self._best_guess(p, loglik, mean, np.maximum(spread, step.floor), step)


def _by_row(x: Array) -> Array:
    return x[0] if len(x) == 1 else x.T


def _where_possible(batch: Batch[Array]) -> Array:
    return batch.weights if batch.memo is None else batch.weights * (batch.memo > -np.inf)


def _mean_and_spread(glance: Glance, step: Step[Array]) -> tuple[Array, Array]:
    mean = np.nan_to_num(glance.sums / glance.totals)
    totals, first, second, _ = step.revisit(
        lambda batch: Moments.by_column(batch.features, mean, _where_possible(batch))
    )
    return mean, np.sqrt(np.nan_to_num(np.maximum(second / totals - (first / totals) ** 2, 0.0)))


Coded = tuple[Array, Array]  # the distinct values, and each cell's position among them


class Tabulated(Numerical[Coded, Tally]):
    """A mass is computed, and rows are summed, once for each value. Its memo marks the possible."""

    traits = Traits(cost=5.0, overhead=NEWTON_NANOSECONDS)

    def features(self, x: Array, block: Block) -> Coded:
        return levels_and_codes(x)

    def log_density(self, p: Parameters, features: Coded, out: Array) -> Array:
        table = self._table(p, features[0])
        kernels.look_up(table, features[1], out)
        return table > -np.inf

    def statistics(self, p: Parameters, batch: Batch[Coded]) -> Tally:
        tally = Tally.of(*batch.features, batch.weights)
        return tally if batch.memo is None else tally._replace(weights=tally.weights * batch.memo)

    def update(self, p: Parameters, statistics: Tally, step: Step[Coded]) -> Parameters:
        return maximize(
            p, lambda trials: statistics.sum(self._table(trials, statistics.levels)), step
        )

    def start(self, p: Parameters, batch: Batch[Coded], step: Step[Coded]) -> Parameters:
        totals, levels, _ = tally = self.statistics(p, batch)
        mean = np.nan_to_num(tally.sum(levels) / totals)
        spread = np.sqrt(np.nan_to_num(tally.sum((levels - mean[..., None]) ** 2) / totals))

        def loglik(trials: Parameters) -> Array:
            return tally.sum(np.maximum(self._table(trials, levels), _IMPOSSIBLE))

        guess = self._best_guess(p, loglik, mean, spread, step)
        possible = batch._replace(memo=self._table(guess, levels) > -np.inf)
        return self.update(guess, self.statistics(guess, possible), step)
