"""A variational fit: its priors, its starts, and the removal of components that are not needed."""

import math
import time
from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from typing import NamedTuple, cast

import numpy as np

from ..data.labels import LABEL
from ..distributions.families.categorical import Categorical
from ..distributions.families.counts import Bernoulli, Multinomial, Poisson
from ..distributions.families.normal import MultivariateNormal, Normal
from ..drivers.conjugates import (
    Chances,
    Conjugate,
    Flags,
    NormalWishart,
    Posterior,
    Rates,
    Weights,
    Words,
)
from ..drivers.statistics import Moments, Statistics, Sums
from ..em.engine import Pass
from ..em.loop import Observer, Run, climb
from ..em.methods import Method
from ..em.stopping import Tolerance
from ..em.variational import Variational, posteriors_from
from ..model.layout import Layout
from ..model.slot import Slot
from ..model.stack import Stack
from ..search.arena import Arena
from ..search.sampling import sample
from ..search.starts import fresh

_COUNTS: dict[type, Conjugate] = {Bernoulli: Flags(), Categorical: Chances(), Multinomial: Words()}
_FAMILIES = (Normal, MultivariateNormal, Poisson, *_COUNTS)
_COVARIANCES = ("VVV", "EEE", "VVI", "VII")
_SAMPLE = 20_000  # rows on which components are removed, if there are many more
_STARTS = 3
_TRIAL = 15  # iterations between tunings, for a start or a removal


class VariationalEM(Method):
    """Variational Bayes, which empties the components that the data do not need.

    Parameters
    ----------
    concentration
        Of the prior on the weights; the lower, the fewer components are kept. By default 1 / K.
    process
        Whether that prior is a Dirichlet process, cut off at K components, or a finite Dirichlet.
    """

    def __init__(self, concentration: float | None = None, process: bool = True) -> None:
        valid = isinstance(concentration, Real) and 0 < concentration < math.inf
        if not (valid or concentration is None):
            raise ValueError(f"concentration must be a number above 0, not {concentration!r}")
        self.concentration, self.process = concentration, process

    def __repr__(self) -> str:
        return f"VariationalEM(concentration={self.concentration}, process={self.process})"


class Limits(NamedTuple):
    tolerance: Tolerance
    maxiter: int
    observe: Observer | None = None
    deadline: float = math.inf


def variational_run(
    method: VariationalEM, arena: Arena, given: bool, n_starts: int | None, limits: Limits
) -> Run:
    """Its best pass is at the posterior mean, and its history is of the lower bound."""
    layout, seed = arena.layout, int(arena.rng.integers(2**63))
    _require_conjugate(layout)
    some = arena.on(sample(arena.data, _SAMPLE, seed, np.zeros(0, int)))
    some = replace(some, rules=some.rules._replace(floored=True))
    stacks = Stack.given(layout) if given else fresh(some, n_starts or _STARTS)
    starts = [Pass(some.engine, stacks.take(np.array([i]))) for i in range(stacks.n_starts)]
    concentration = method.concentration or 1 / layout.n_components
    conjugates = [_conjugate(slot, starts[0]) for slot in layout.slots[:-1]]
    conjugates.append(Weights(concentration, method.process))

    def tried(at: Pass) -> _Trial:
        """The prior is tuned to the start, and again to where that leads."""
        for _ in range(2):
            trial = _climbed(at, conjugates, _by_size(at), short)
            at = trial.run.best
        return trial

    at, short = starts[0], Limits(some.tolerance, _TRIAL, None, limits.deadline)
    if not given:
        best = max(map(tried, starts), key=lambda trial: trial.run.objective)
        while time.monotonic() < limits.deadline:
            fewer = (tried(Pass(some.engine, stack)) for stack in _without_each(best.run.best))
            bar = best.run.objective
            if not (better := next((own for own in fewer if own.run.objective > bar), None)):
                break
            best = better
        at = best.run.best
    at = Pass(arena.engine, at.stack)
    run, posteriors = _climbed(at, conjugates, at.statistics if given else _by_size(at), limits)
    mean = Stack(layout, [own.mean for own in posteriors], 1)
    return replace(run, best=Pass(arena.engine, mean), bound=run.objective)


class _Trial(NamedTuple):
    run: Run
    posteriors: Sequence[Posterior]


def _climbed(
    at: Pass, conjugates: list[Conjugate], statistics: Sequence[Statistics], limits: Limits
) -> _Trial:
    layout, data, tuned = at.stack.layout, at.engine.data, list(conjugates)
    for slot, own in zip(layout.slots, conjugates, strict=True):
        if isinstance(own, NormalWishart):
            moments, floor = statistics[slot.index], data.resolution(slot.columns).fine ** 2
            tuned[slot.index] = own.tuned(cast(Moments, moments), data.unit, floor)
    posteriors = posteriors_from(tuned, statistics, data.unit)
    ascent = Variational(at.engine, layout, tuned, posteriors, limits.tolerance)
    return _Trial(climb(ascent, *limits[1:]), ascent.posteriors)


def _by_size(at: Pass) -> list[Statistics]:
    """Its statistics with the largest component first, as a process expects."""
    *components, gate = at.statistics
    totals, counts = cast(Sums, gate)
    if LABEL in at.stack.layout.schema.extras:  # which name the components
        return list(at.statistics)
    order = np.argsort(-counts[0], kind="stable")
    own = [type(each)(*(field[order] for field in cast(Sums, each))) for each in components]
    return [*own, Sums(totals, counts[:, order])]


def _without_each(at: Pass) -> list[Stack]:
    """Each component that has rows is left out in turn, from the smallest on."""
    gate, weights = at.stack.layout.slots[-1], at.stack.parameters[-1].weights
    counts = cast(Sums, at.statistics[-1]).sums[0]
    held = [k for k in counts.argsort() if counts[k] > 0.5 * at.engine.data.unit]
    if len(held) < 2 or LABEL in at.stack.layout.schema.extras:
        return []
    return [at.stack.but(gate, weights=weights * (np.arange(len(counts)) != k)) for k in held]


def _conjugate(slot: Slot, at: Pass) -> Conjugate:
    """A weak prior about the mean of all the data. A normal's is yet to be tuned."""
    kind, data, statistics = type(slot.family), at.engine.data, at.statistics[slot.index]
    if kind in _COUNTS:
        return _COUNTS[kind]
    total = statistics.totals.sum()
    if kind is Poisson:
        return Rates((cast(Sums, statistics).sums.sum(axis=0) + data.unit / 2) / total)
    centres, scatter, _ = cast(Moments, statistics).centred()
    mean, code = (
        statistics.totals[:, 0] @ np.nan_to_num(centres) / total,
        slot.constraints.covariance,
    )
    if kind is Normal:
        code = "EEI" if "sigma" in slot.constraints.shared else "VVI"
    return NormalWishart(code, mean, 1.0, scatter[0], len(mean), kind is Normal)


def _require_conjugate(layout: Layout) -> None:
    for slot in layout.slots[: len(layout.slots) - bool(layout.mixtures)]:
        if type(slot.family) not in _FAMILIES:
            names = ", ".join(family.__name__ for family in _FAMILIES)
            raise TypeError(f"VariationalEM takes {names} and their products, not a {slot.name}")
        if slot.constraints.covariance not in _COVARIANCES:
            raise TypeError("VariationalEM takes full, tied, diag or spherical covariances")
    if layout.mixtures != [layout.root] or len(layout.mixtures[0].children) > 1:
        raise TypeError("VariationalEM needs a Mixture whose components are all of one kind")
    schema = layout.schema
    limits = {
        "missing cells": schema.gaps,
        "intervals or truncation": schema.censored,
        "covariates": any(slot.is_conditional for slot in layout.slots),
        "fixed parameters": any(slot.constraints.fixed for slot in layout.slots),
        "shared parameters but for a spread": any(
            slot.constraints.shared.keys() - {"cov", "sigma"} for slot in layout.slots
        ),
    }
    for name in (name for name, present in limits.items() if present):
        raise TypeError(f"VariationalEM does not take {name}; use prior=mf.Prior() instead")
