"""Choosing a slot's prior by how well its M-step then predicts rows that were held out."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import softmax

from .. import kernels
from ..data.folds import N_FOLDS, held_out
from ..drivers import Batch
from ..drivers.pulls import Pull
from ..drivers.statistics import Statistics
from ..em.engine import Pass
from ..kernels import Array
from ..model.slot import Slot

_REACH = 1e4  # the factor by which a number may move from where it starts
_ODD = 0.01  # the share of rows whose label may be beyond any model
_NOTICED = 0.01  # the least gain in log-likelihood that is worth a move


class Choice(NamedTuple):
    rows: float
    blend: float = 1.0  # how much of something plainer is mixed into the target
    variant: int = 0


class Options(Protocol):
    """The priors that a slot may have."""

    @property
    def first(self) -> Sequence[Choice]:
        """One choice of each variant."""

    @property
    def tuned(self) -> tuple[str, ...]:
        """The fields of a choice that the data decide."""

    def pull(self, choice: Choice, statistics: Statistics, unit: float) -> Pull:
        """For the copies that have these statistics, where an observation has this weight."""


class Folds:
    """The rows of a pass, split in several ways. Each split takes the place of a start."""

    def __init__(self, at: Pass, rng: np.random.Generator, by_class: bool) -> None:
        self._by_class = by_class
        self._at, self._block = at, at.engine.data.blocks.whole
        shares = held_out(at.engine.data.rows, rng)
        self._shares = np.pad(shares, ((0, 0), (0, self._block.length - self._block.n)))
        self._copies = at.stack.take(np.zeros(N_FOLDS, int))
        self._batches = self._copies.expect(self._block, self._block.weights)[2]

    @property
    def _classes(self) -> list[Slot]:
        """The slots whose members are the outermost mixture's components, one each."""
        layout = self._at.stack.layout
        return layout.components if len(layout.mixtures) == 1 else []

    def scorer(self, slot: Slot, options: Options) -> Callable[[Choice], float]:
        """The held-out log-likelihood, with the rows' responsibilities as they are."""
        data, driver = self._at.engine.data, slot.driver
        p = self._copies.parameters[slot.index]
        features, weights, memo = self._batches[slot.index]

        def part(values: Array, shares: Array) -> Array:
            return (values.reshape(-1, *shares.shape) * shares).reshape(values.shape)

        def batch(shares: Array) -> Batch[object]:
            own = memo if slot.columns or memo is None else part(memo, shares)
            return Batch(features, part(weights, shares), own)

        kept, left = batch(1 - self._shares), batch(self._shares)
        statistics, rules = driver.statistics(p, kept), self._at.engine.rules

        @cache
        def score(choice: Choice) -> float:
            step = slot.step(p, statistics.totals, data, rules, lambda function: function(kept))
            fitted = options.pull(choice, statistics, data.unit).update(driver, p, statistics, step)
            if slot.columns:
                driver.log_density(fitted, features, out := kernels.empty(*weights.shape))
                if self._by_class and slot in self._classes:
                    out = _log_chances(out, statistics.totals)
                total = (np.where(left.weights > 0, out, 0.0) * left.weights).sum()
            else:
                total = driver.statistics(fitted, left).value.sum()
            return float(total / data.unit) if total < math.inf else -math.inf

        return score


def _log_chances(log_densities: Array, totals: Array) -> Array:
    """Of each member, for each fold and row. A floor keeps one odd row from deciding all."""
    joint = (log_densities + np.log(totals)).reshape(-1, N_FOLDS, log_densities.shape[1])
    return np.asarray(np.log(softmax(joint, axis=0) + _ODD)).reshape(log_densities.shape)


def best_choice(options: Options, rows: float | None, slot: Slot, folds: Folds) -> Choice:
    """By steps in one field at a time, first long and then short."""
    first = [choice._replace(rows=rows or choice.rows) for choice in options.first]
    if not (tuned := [name for name in options.tuned if name != "rows" or rows is None]):
        return first[0]
    score, best = folds.scorer(slot, options), first[0]

    def neighbours(choice: Choice, factor: float) -> list[Choice]:
        near = [choice._replace(variant=other.variant) for other in first]
        for name in tuned:
            value, origin = getattr(choice, name), getattr(first[0], name)
            values = (value * factor, value / factor)
            near += [
                choice._replace(**{name: v}) for v in values if 1 / _REACH < v / origin < _REACH
            ]
        return near

    for factor in (8, 2):
        while score(better := max(neighbours(best, factor), key=score)) > score(best) + _NOTICED:
            best = better
    return best
