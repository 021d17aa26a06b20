"""The search for the best maximum. Each stage takes the maxima so far, and returns better ones.

An *attempt* explores from fresh starts and improves its leader by moves. On large data it does so
on a sample, which it enlarges while that leaves doubt. Attempts repeat until they agree.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..data.labels import examples
from ..em.collapse import Flaw
from ..em.engine import Pass
from ..em.stopping import Start, StopReason
from ..model.stack import Stack
from . import policy
from .arena import Arena
from .maxima import Maximum, contenders, ranked
from .moves import borrowed, moved
from .race import race
from .sampling import outliers, sample
from .starts import fresh


class Plan(NamedTuple):
    n_starts: int | None = None  # at least; None to stop when the answer keeps being found
    neighbours: Sequence[Stack] = ()  # fits of like models, to start from
    thorough: bool = True  # or else only well enough to be ranked


class Findings(NamedTuple):
    arena: Arena  # on whose rows the maxima lie
    maxima: list[Maximum]  # best first
    starts: list[Start]  # what became of each independent start


def search(arena: Arena, plan: Plan) -> Findings:
    """More starts add attempts after the default's own, so they never give a worse answer."""
    found = _attempt(arena, plan, Findings(arena, [], []), since=0.0)
    if not found.maxima or not plan.thorough or plan.n_starts == 1:
        return found
    attempts, cost = 1, arena.meter.spent
    while _in_doubt(found, attempts) and arena.meter.spent + cost / 2 < arena.allowance:
        found, attempts = _with_another_attempt(arena, found, since=0.0), attempts + 1
    while len(found.starts) < (plan.n_starts or 0) and not arena.meter.out_of_time():
        found = _with_another_attempt(arena, found, since=arena.meter.spent)
    return found


def _in_doubt(found: Findings, attempts: int) -> bool:
    arena, (leader, *_), _ = found
    if arena.is_sample or arena.meter.out_of_time():
        return False
    # That starts agree on such a collapse does not show that there is no regular maximum.
    times_found = 0 if _all_flawed(arena, found.maxima, Flaw.SCANT) else len(leader.starts)
    return policy.in_doubt(times_found, len(found.maxima), attempts, float(leader.verdict.trust))


def _with_another_attempt(arena: Arena, found: Findings, since: float) -> Findings:
    more = _attempt(arena, Plan(), found, since)
    maxima = ranked(arena, [*_on_all_rows(found), *_on_all_rows(more)])
    return Findings(arena, maxima, found.starts + more.starts)


def _attempt(whole: Arena, plan: Plan, earlier: Findings, since: float) -> Findings:
    """Its allowance counts from when the meter read `since`."""
    layout, data = whole.layout, whole.data
    size, seed = policy.first_sample(layout), int(whole.rng.integers(2**63))
    certain = np.sort(np.concatenate([np.zeros(0, int), *examples(data).values()]))
    arena, maxima, starts = _explore(whole.on(sample(data, size, seed, certain)), plan, earlier)
    climb = max(start.n_iter for start in starts) * arena.nanoseconds
    limit = since + max(whole.allowance, policy.ALLOWED_CLIMBS * climb) - climb  # for the finish
    while maxima:
        if plan.thorough and (plan.n_starts != 1 or maxima[0].verdict.flaw):
            maxima = _improve(arena, maxima, earlier.maxima, limit)
        if not arena.is_sample or size > policy.LARGEST_SAMPLE or arena.meter.out_of_time():
            break
        missed = np.setdiff1d(outliers(whole.engine, maxima[0].stack.loosened()), certain)
        certain, size = np.union1d(certain, missed), size * policy.GROWTH
        if not len(missed) and (size > policy.LARGEST_SAMPLE or _is_settled(arena, maxima)):
            break
        leaders = contenders(arena, maxima)
        arena = arena.on(sample(data, min(size, policy.LARGEST_SAMPLE), seed, certain))
        # None arrives if it finds the new rows impossible.
        maxima = carried(arena, leaders) or _explore(arena, plan, earlier).maxima
    if arena.is_sample and layout.free_ends and maxima:
        arena, maxima = whole, carried(whole, maxima[:1])
    return Findings(arena, maxima, starts)


def _explore(arena: Arena, plan: Plan, earlier: Findings) -> Findings:
    """Race new starts."""
    count = arena.field if plan.thorough else min(arena.field, policy.QUICK_STARTS)
    if plan.n_starts == 1 or arena.layout.n_components == 1:
        count = 1
    origins = borrowed(arena, plan.neighbours, count) if plan.neighbours else fresh(arena, count)
    if not arena.rules.floored and _all_collapse(Pass(arena.engine, origins)):
        # Collapse is then the rule, and floors keep it from outweighing all else.
        return _explore(replace(arena, rules=arena.rules._replace(floored=True)), plan, earlier)
    starts = [frozenset({len(earlier.starts) + start}) for start in range(origins.n_starts)]
    heats = policy.HEATS if plan.thorough else policy.QUICK_HEATS
    maxima, records = race(arena, origins, starts, heats)
    dropped = any(record.stop_reason is StopReason.DROPPED for record in records)
    if plan.thorough and dropped and _all_flawed(arena, maxima, Flaw.TIES):
        maxima, records = race(arena, origins, starts, policy.PATIENT_HEATS)
    return Findings(arena, maxima, records)


def _all_flawed(arena: Arena, maxima: list[Maximum], least: Flaw) -> bool:
    """Then starts on their way to a collapse may have looked best, and crowded out the others."""
    return not arena.rules.floored and all(maximum.verdict.flaw >= least for maximum in maxima)


def _all_collapse(at: Pass) -> bool:
    return bool(((at.update().collapsed > 0) | ~np.isfinite(at.objective)).all())


def _improve(
    arena: Arena, maxima: list[Maximum], earlier: Sequence[Maximum], limit: float
) -> list[Maximum]:
    """Race moves of the leader, for as long as that helps and the meter is below `limit`."""
    tried = needed = 0  # moves in all, and up to the last gain
    while tried < policy.patience(arena.layout, needed, arena.is_sample):
        if arena.meter.spent + arena.race_nanoseconds > limit or arena.meter.out_of_time():
            break
        leader, turns = maxima[0], range(tried - needed, tried - needed + arena.field)
        tried += len(turns)
        origins = moved(arena, leader.stack, [m.stack for m in (*maxima[1:], *earlier)], turns)
        starts = [frozenset({min(leader.starts)})] * len(turns)
        heats = policy.PATIENT_HEATS if _all_flawed(arena, maxima, Flaw.SCANT) else policy.HEATS
        maxima = race(arena, origins, starts, heats, maxima)[0]
        by_luck = arena.is_sample and len(contenders(arena, [maxima[0], leader])) > 1
        if maxima[0].stack is not leader.stack and not by_luck:
            needed = tried
    return maxima


def _is_settled(arena: Arena, maxima: list[Maximum]) -> bool:
    """Whether more rows would surely choose the same maximum as a sample did."""
    return len(contenders(arena, maxima)) == 1 and bool(maxima[0].verdict.trust > 0.5)


def carried(arena: Arena, maxima: list[Maximum]) -> list[Maximum]:
    """The maxima that the best of these climb to on other rows."""
    maxima = maxima[: max(arena.field // 4, 1)]
    first, *others = (maximum.stack.loosened() for maximum in maxima)
    starts = [maximum.starts for maximum in maxima]
    arrived = race(arena, first.joined(*others), starts, policy.FINAL_HEATS)[0]
    return [maximum._replace(origin=None) for maximum in arrived]


def _on_all_rows(found: Findings) -> list[Maximum]:
    if not (found.arena.is_sample and found.maxima):
        return found.maxima
    return carried(found.arena.on(found.arena.all_rows), contenders(found.arena, found.maxima))
