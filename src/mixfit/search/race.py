"""Many starts climb together, and are thinned as they go."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..em.engine import Engine, Pass, Update
from ..em.extrapolation import Extrapolation
from ..em.stopping import Start, StopReason, Tolerance
from ..kernels import Array
from ..stacks.stack import LEAP_NANOSECONDS, Stack
from . import policy
from .arena import Arena
from .ends import with_better_ends
from .evidence import Verdict, judge, merits
from .maxima import Maximum, heads_for, ranked
from .policy import Heat

# From log-likelihoods and their last gains, to the starts that are not worth going on with.
GiveUp = Callable[[Array, Array], Array]


class Lap(NamedTuple):
    """Where some starts stand after a heat."""

    at: Pass
    update: Update
    converged: Array
    gain: Array  # in the last iteration
    iterations: int


def run_heat(
    engine: Engine,
    stack: Stack,
    heat: Heat,
    tolerance: Tolerance,
    give_up: GiveUp,
) -> Lap:
    """It ends early once each start has converged, or `give_up(loglik, gain)` says so of it."""
    rules, at, taken = engine.rules._replace(bold=True), Pass(engine, stack), 1
    converged, gain = np.zeros(stack.n_starts, bool), np.full(stack.n_starts, np.inf)
    if heat.extrapolate and not stack.layout.foreign:
        climb = Extrapolation(at, tolerance)
        while taken < heat.iterations and not (converged | give_up(climb.loglik, gain)).all():
            climb.advance()
            converged, gain, taken = converged | climb.converged, climb.gain, taken + 1
        at = climb.latest if climb.latest.stack is climb.stack else Pass(engine, climb.stack)
    else:
        while taken < heat.iterations and not (converged | give_up(at.loglik, gain)).all():
            before, at = at.loglik, Pass(engine, at.update(rules).stack)
            gain, taken = np.abs(at.loglik - before), taken + 1
            converged = gain < tolerance.atol / 1000
    return Lap(at, at.update(rules), converged, gain, taken)


def race(
    arena: Arena,
    origins: Stack,
    starts: Sequence[frozenset[int]],
    heats: Sequence[Heat],
    known: Sequence[Maximum] = (),
) -> tuple[list[Maximum], list[Start]]:
    """The `known` maxima with those that the origins reach; and what became of each origin.

    `starts` has, for each origin, the independent starts that it comes from.
    """
    field, stack, n_iter = np.arange(origins.n_starts), origins, 0
    starts, maxima, records = list(starts), list(known), {}
    # Runners-up matter when exploring, and on a sample, whose verdict may not last.
    slack = policy.DECISIVE * arena.data.unit if arena.is_sample or not known else 0.0
    bars = np.full(origins.n_starts, -np.inf)  # the log-likelihood that each has to reach

    for heat in heats:
        lap = _lap(arena, stack, heat, bars)
        judged, n_iter = judge(lap.at, lap.update), n_iter + lap.iterations
        verdicts = [judged.of(place) for place in range(len(field))]
        merit = merits([*verdicts, *(m.verdict for m in maxima)], arena.data.unit)
        arena.meter.tick(float(judged.loglik[merit[: len(field)].argmax()]))
        bars = judged.loglik + merit.max() - merit[: len(field)] - slack
        hopeful = judged.loglik + heat.horizon * lap.gain >= bars
        last = heat is heats[-1] or arena.meter.out_of_time()
        room, going_on = max(round(heat.share * origins.n_starts), 1), list[int]()
        for place in np.argsort(-merit[: len(field)], kind="stable").tolist():
            verdict, origin, gain = verdicts[place], int(field[place]), lap.gain[place]
            records[origin] = _record(verdict, n_iter, lap.converged[place])
            if not np.isfinite(verdict.evidence):
                continue
            goals = [*(m.verdict for m in maxima), *(verdicts[ahead] for ahead in going_on)]
            i = next((i for i, g in enumerate(goals) if heads_for(arena, verdict, gain, g)), None)
            if i is not None and i < len(maxima):
                maxima[i] = maxima[i]._replace(starts=maxima[i].starts | starts[origin])
            elif i is not None:
                starts[field[going_on[i - len(maxima)]]] |= starts[origin]
            elif lap.converged[place] or (last and hopeful[place]):
                own = np.array([place])
                ends = lap.at.stack.take(own), origins.take(field[own])
                maxima.append(Maximum(*ends, verdict, starts[origin]))
            elif len(going_on) < room and hopeful[place]:
                going_on.append(place)
        if last or not going_on:
            break
        field, bars, stack = (
            field[going_on],
            bars[going_on],
            lap.update.stack.take(np.array(going_on)),
        )
    return ranked(arena, maxima), [records[origin] for origin in range(origins.n_starts)]


def _lap(arena: Arena, stack: Stack, heat: Heat, bars: Array) -> Lap:
    """A heat. It takes turns with moves of any free ends, more of them the longer it is."""

    def give_up(loglik: Array, gain: Array) -> Array:
        hopeful: Array = loglik + heat.horizon * gain > bars
        return ~hopeful | arena.meter.out_of_time()

    overhead, taken = arena.layout.overhead + LEAP_NANOSECONDS * heat.extrapolate, 0
    changed = np.zeros(stack.n_starts, bool)
    for _ in range(max(heat.iterations // 5, 1)):
        if arena.layout.free_ends:
            stack, changed = with_better_ends(arena, stack)
        lap = run_heat(arena.engine, stack, heat, arena.tolerance, give_up)
        arena.meter.spend((lap.iterations + 1) * (stack.n_starts * arena.nanoseconds + overhead))
        stack, taken = lap.update.stack, taken + lap.iterations
        if not changed.any() or arena.meter.out_of_time():
            break
    gain = np.where(changed, np.maximum(lap.gain, arena.data.unit), lap.gain)
    return lap._replace(converged=lap.converged & ~changed, gain=gain, iterations=taken)


def _record(verdict: Verdict, n_iter: int, converged: bool) -> Start:
    if not np.isfinite(verdict.loglik):
        return Start.failure("the likelihood is not finite")
    if verdict.flaw:
        return Start(float(verdict.loglik), n_iter, StopReason.COLLAPSED, degenerate=True)
    reason = StopReason.CONVERGED if converged else StopReason.DROPPED
    return Start(float(verdict.loglik), n_iter, reason)
