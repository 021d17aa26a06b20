"""Many starts climb together, and are thinned as they go."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..em.engine import Engine, Pass
from ..em.extrapolation import LEAP_NANOSECONDS, Abreast, Extrapolation, GiveUp
from ..em.loop import Run, climb
from ..em.stopping import Start, StopReason, Tolerance
from ..kernels import Array
from ..model.stack import Stack
from . import policy
from .arena import Arena
from .ends import with_better_ends
from .evidence import Verdict, judge, merits
from .maxima import Maximum, heads_for, ranked
from .policy import Heat


def run_heat(
    engine: Engine, stack: Stack, heat: Heat, tolerance: Tolerance, give_up: GiveUp
) -> Run:
    """The first of its iterations is the pass at the start."""
    ascent = Extrapolation if heat.extrapolate and not stack.layout.foreign else Abreast
    return climb(ascent(Pass(engine, stack), tolerance, give_up), heat.iterations - 1)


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
    bars = np.full(origins.n_starts, -np.inf)  # the objective that each has to reach

    for heat in heats:
        lap = _lap(arena, stack, heat, bars)
        judged, n_iter = judge(lap.best, lap.update), n_iter + lap.n_iter
        verdicts = [judged.of(place) for place in range(len(field))]
        merit = merits([*verdicts, *(m.verdict for m in maxima)], arena.data.unit)
        arena.meter.tick(float(judged.loglik[merit[: len(field)].argmax()]))
        bars = judged.objective + merit.max() - merit[: len(field)] - slack
        hopeful = judged.objective + heat.horizon * lap.gain >= bars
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
                ends = lap.best.stack.take(own), origins.take(field[own])
                maxima.append(Maximum(*ends, verdict, starts[origin]))
            elif len(going_on) < room and hopeful[place]:
                going_on.append(place)
        if last or not going_on:
            break
        field, bars = field[going_on], bars[going_on]
        stack = lap.update.stack.take(np.array(going_on))
    return ranked(arena, maxima), [records[origin] for origin in range(origins.n_starts)]


def _lap(arena: Arena, stack: Stack, heat: Heat, bars: Array) -> Run:
    """A heat. It takes turns with moves of any free ends, more of them the longer it is."""

    def give_up(objective: Array, gain: Array) -> Array:
        hopeful: Array = objective + heat.horizon * gain > bars
        return ~hopeful | arena.meter.out_of_time()

    overhead, taken = arena.layout.overhead + LEAP_NANOSECONDS * heat.extrapolate, 0
    changed = np.zeros(stack.n_starts, bool)
    for _ in range(max(heat.iterations // 5, 1)):
        if arena.layout.free_ends:
            stack, changed = with_better_ends(arena, stack)
        lap = run_heat(arena.engine, stack, heat, arena.tolerance, give_up)
        arena.meter.spend((lap.n_iter + 2) * (stack.n_starts * arena.nanoseconds + overhead))
        stack, taken = lap.update.stack, taken + lap.n_iter + 1
        if not changed.any() or arena.meter.out_of_time():
            break
    gain = np.where(changed, np.maximum(lap.gain, arena.data.unit), lap.gain)
    return replace(lap, converged=lap.converged & ~changed, gain=gain, n_iter=taken)


def _record(verdict: Verdict, n_iter: int, converged: bool) -> Start:
    if not np.isfinite(verdict.loglik):
        return Start.failure("the likelihood is not finite")
    if verdict.flaw:
        return Start(float(verdict.loglik), n_iter, StopReason.COLLAPSED, degenerate=True)
    reason = StopReason.CONVERGED if converged else StopReason.DROPPED
    return Start(float(verdict.loglik), n_iter, reason)
