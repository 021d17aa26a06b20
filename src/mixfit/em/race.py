"""Many starts climb together, and are thinned as they go."""

import os
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..kernels import Array
from ..stacks.stack import Stack
from .collapse import count_flaws
from .engine import Engine, Pass
from .extrapolation import Extrapolation
from .result import Start
from .stopping import StopReason, Tolerance

# Iterations in each heat, and the share of the field that goes on. The last heats extrapolate.
_HEATS = eval(os.environ.get("HEATS", "((5, 1 / 2), (7, 1 / 4), (10, 1 / 12), (100, 1 / 12))"))
_PLAIN_HEATS = 2
_FINALISTS = 3


class Candidate(NamedTuple):
    origin: Stack
    stack: Stack
    loglik: float
    flaws: float
    start: int  # which start it came from

    def beats(self, other: "Candidate", margin: float) -> bool:
        return (-self.flaws, self.loglik - margin) > (-other.flaws, other.loglik)


def race(
    engine: Engine, origins: Stack, tolerance: Tolerance, tick: Callable[[float], None]
) -> tuple[list[Candidate], list[Start]]:
    """The finalists, best first, and how every start fared."""
    field, stack, n_iter = np.arange(origins.n_starts), origins, 0
    records: dict[int, Start] = {}
    for heat, (iterations, share) in enumerate(_HEATS):
        extrapolate = heat >= _PLAIN_HEATS and not stack.layout.foreign
        stack, converged, taken = _run_heat(engine, stack, iterations, extrapolate, tolerance)
        n_iter += taken
        judged = Pass(engine, stack)
        update = judged.update()
        logliks, flaws = judged.loglik, count_flaws(judged, update)
        failed = ~np.isfinite(logliks)
        collapsed = (update.collapsed > 0) & (not engine.rules.floored)
        order = np.lexsort((-logliks, flaws))
        order = order[~(failed | collapsed)[order]]
        repeats = np.abs(np.diff(logliks[order], prepend=np.inf)) < tolerance.atol / 10
        going_on = order[~repeats][: max(round(share * origins.n_starts), _FINALISTS)]
        reasons = np.select([failed, collapsed, converged], _REASONS, StopReason.DROPPED)
        for start, loglik, reason, flaw in zip(
            field.tolist(), logliks.tolist(), reasons, flaws, strict=True
        ):
            records[start] = Start(loglik, n_iter, StopReason(reason), bool(flaw))
        if not len(going_on):
            return [], list(records.values())
        tick(float(logliks[going_on[0]]))
        field, logliks, flaws = field[going_on], logliks[going_on], flaws[going_on]
        stack = stack.take(going_on)
        if converged[going_on].all():
            break
    finalists = [
        Candidate(
            origins.take(field[[i]]), stack.take(np.array([i])), logliks[i], flaws[i], field[i]
        )
        for i in range(min(len(field), 2 * _FINALISTS))
    ]
    return finalists, list(records.values())


_REASONS = [StopReason.FAILED, StopReason.COLLAPSED, StopReason.CONVERGED]


def _run_heat(
    engine: Engine, stack: Stack, iterations: int, extrapolate: bool, tolerance: Tolerance
) -> tuple[Stack, Array, int]:
    """Returns the new parameters, which starts have converged, and the iterations taken."""
    current, resting = Pass(engine, stack), np.zeros(stack.n_starts, bool)
    if extrapolate:
        climb = Extrapolation(current, tolerance)
        for taken in range(1, iterations + 1):  # noqa: B007
            climb.advance()
            resting |= climb.converged
            if (
                resting
                | ~np.isfinite(climb.loglik)
                | (climb.collapsed > 0) & (not engine.rules.floored)
            ).all():
                break
        return climb.stack, resting, taken
    rules = engine.rules._replace(bold=True)
    for taken in range(1, iterations):  # noqa: B007
        before, current = current.loglik, Pass(engine, current.update(rules).stack)
        resting = np.abs(current.loglik - before) < tolerance.atol / 1000
        if (resting | ~np.isfinite(current.loglik)).all():
            break
    return current.update(rules).stack, resting, taken + 1
