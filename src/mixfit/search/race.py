"""Many starts climb together, and are thinned as they go."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..em.collapse import count_flaws
from ..em.engine import Engine, Pass
from ..em.extrapolation import Extrapolation
from ..em.stopping import Start, StopReason, Tolerance
from ..kernels import Array
from ..stacks.stack import Stack


class Heat(NamedTuple):
    iterations: int
    extrapolate: bool
    share: float  # of the whole field that goes on


THINNED = (Heat(5, False, 1 / 2), Heat(7, False, 1 / 4), Heat(10, True, 1 / 12), Heat(100, True, 0))
PATIENT = (Heat(5, False, 1), Heat(15, True, 1), Heat(30, True, 1), Heat(100, True, 0))
FINAL = (Heat(2, False, 1), Heat(100, True, 0))
QUICK = (Heat(6, False, 0), Heat(100, True, 0))
_FINALISTS = 3
_REASONS = [StopReason.FAILED, StopReason.COLLAPSED, StopReason.CONVERGED]


class Candidate(NamedTuple):
    origin: Stack
    stack: Stack
    loglik: float
    flaws: float
    start: int  # which start it came from

    def beats(self, other: "Candidate", margin: float) -> bool:
        return (-self.flaws, self.loglik - margin) > (-other.flaws, other.loglik)


class Standings(NamedTuple):
    finalists: list[Candidate]  # best first
    records: list[Start]
    casualties: list[Stack]  # from each heat, the most likely start that collapsed


def race(
    engine: Engine,
    origins: Stack,
    heats: tuple[Heat, ...],
    tolerance: Tolerance,
    tick: Callable[[float], None],
) -> Standings:
    field, stack, n_iter = np.arange(origins.n_starts), origins, 0
    records: dict[int, Start] = {}
    casualties = []
    for heat in heats:
        stack, converged, _, taken = run_heat(engine, stack, heat, tolerance)
        judged, n_iter = Pass(engine, stack), n_iter + taken
        logliks, narrow = judged.loglik, judged.update().collapsed
        flaws = count_flaws(judged, narrow)
        failed, collapsed = ~np.isfinite(logliks), engine.ends_run(narrow)
        reasons = np.select([failed, collapsed, converged], _REASONS, StopReason.DROPPED)
        for start, *outcome in zip(field.tolist(), logliks.tolist(), reasons, flaws, strict=True):
            records[start] = Start(outcome[0], n_iter, StopReason(outcome[1]), bool(outcome[2]))
        if (fallen := np.flatnonzero((flaws > 0) & ~failed)).size:
            casualties.append(stack.take(fallen[[logliks[fallen].argmax()]]))

        order = np.lexsort((-logliks, flaws))
        order = order[~(failed | collapsed)[order]]
        repeats = np.abs(np.diff(logliks[order], prepend=np.inf)) < tolerance.atol / 10
        going_on = order[~repeats][: max(round(heat.share * origins.n_starts), _FINALISTS)]
        field, logliks, flaws = field[going_on], logliks[going_on], flaws[going_on]
        if len(field):
            stack = stack.take(going_on)
            tick(float(logliks[0]))
        if converged[going_on].all():
            break
    finalists = [
        Candidate(origins.take(field[[i]]), stack.take(np.array([i])), logliks[i], flaws[i], start)
        for i, start in enumerate(field[:_FINALISTS].tolist())
    ]
    return Standings(finalists, list(records.values()), casualties)


def run_heat(
    engine: Engine, stack: Stack, heat: Heat, tolerance: Tolerance
) -> tuple[Stack, Array, Array, int]:
    """Returns the new parameters, which starts converged, which broke, and the iterations."""
    current, converged, taken = Pass(engine, stack), np.zeros(stack.n_starts, bool), 1
    if heat.extrapolate and not stack.layout.foreign:
        climb = Extrapolation(current, tolerance)
        while taken < heat.iterations:
            climb.advance()
            converged, taken = converged | climb.converged, taken + 1
            broken = ~np.isfinite(climb.loglik) | engine.ends_run(climb.collapsed)
            behind = climb.loglik[~broken].max(initial=-np.inf) - climb.loglik
            # Out of reach: behind by more than a few units, and a hundred more of its last gain.
            hopeless = (behind > 300 * tolerance.atol + 100 * climb.gain) & (taken > 5)
            if (converged | broken | (hopeless & (heat.share < 1))).all():
                break
        return climb.stack, converged, broken, taken
    rules = engine.rules._replace(bold=True)
    while taken < heat.iterations and not (converged | ~np.isfinite(current.loglik)).all():
        before, current = current.loglik, Pass(engine, current.update(rules).stack)
        converged, taken = np.abs(current.loglik - before) < tolerance.atol / 1000, taken + 1
    update = current.update(rules)
    return (
        update.stack,
        converged,
        ~np.isfinite(current.loglik) | engine.ends_run(update.collapsed),
        taken,
    )
