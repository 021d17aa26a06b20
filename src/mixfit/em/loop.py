"""The EM loop."""

import math
import time
from collections.abc import Callable
from typing import NamedTuple

from .ascent import Ascent
from .engine import Pass
from .failure import explain_failure
from .stopping import StopReason

# Told of each iteration; returns True to stop the run.
Observer = Callable[[int, Pass], bool]


class Run(NamedTuple):
    best: Pass
    history: list[float]
    stop_reason: StopReason

    @property
    def loglik(self) -> float:
        return float(self.best.loglik[0])


def climb(ascent: Ascent, maxiter: int, observe: Observer, deadline: float) -> Run:
    """Iterate from one start. Raises `FitError` if its likelihood is not finite."""
    history: list[float] = []
    _checked_loglik(ascent.current)
    for iteration in range(1, maxiter + 1):
        ascent.advance(last=iteration == maxiter)
        if ascent.current.engine.ends_run(ascent.collapsed[0]):
            return Run(ascent.best, history, StopReason.COLLAPSED)
        history.append(_checked_loglik(ascent.current))
        if observe(iteration, ascent.current):
            return Run(ascent.best, history, StopReason.CALLBACK)
        if reason := ascent.stop_reason():
            return Run(ascent.best, history, reason)
        if time.monotonic() > deadline:
            return Run(ascent.best, history, StopReason.MAX_TIME)
    reason = StopReason.DECREASED if ascent.went_astray else StopReason.MAXITER
    return Run(ascent.best, history, reason)


def _checked_loglik(current: Pass) -> float:
    loglik = float(current.loglik[0])
    if not math.isfinite(loglik):
        raise explain_failure(current.engine, current.stack)
    return loglik
