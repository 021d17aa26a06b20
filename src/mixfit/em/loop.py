"""The EM loop, for any method and any number of starts."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..kernels import Array
from ..model.stack import Stack
from ..numerics import cached
from .collapse import Flaw, flaws
from .engine import Pass, Update
from .stopping import Start, StopReason, Tolerance

# Told of each iteration; returns True to stop the run.
Observer = Callable[[int, Pass], bool]


def climb(
    ascent: "Ascent", maxiter: int, observe: Observer | None = None, deadline: float = math.inf
) -> "Run":
    history: list[Array] = []
    for iteration in range(1, maxiter + 1):
        proposal = ascent.m_step()
        ascent.e_step(proposal, last=iteration == maxiter)
        if ascent.has_collapsed:
            return ascent.run(history, StopReason.COLLAPSED)
        history.append(ascent.current.loglik)
        if observe and observe(iteration, ascent.current):
            return ascent.run(history, StopReason.CALLBACK)
        if reason := ascent.stop_reason():
            return ascent.run(history, reason)
        if time.monotonic() > deadline:
            return ascent.run(history, StopReason.MAX_TIME)
    return ascent.run(history, StopReason.MAXITER)


class Ascent:
    """The state of a run. Its subclasses differ in their two steps, and in when they stop."""

    def __init__(self, first: Pass, tolerance: Tolerance) -> None:
        self.engine, self.tolerance, self.current = first.engine, tolerance, first
        self.rules = first.engine.rules
        # For each start: its collapsed directions, its last gain, and whether it has converged.
        self.collapsed = np.zeros(first.stack.n_starts)
        self.gain, self.converged = self.collapsed + np.inf, self.collapsed > 0

    def m_step(self) -> Stack:
        """The parameters to try next."""
        stack, _, self.collapsed = self.current.update(self.rules)
        return stack

    def e_step(self, proposal: Stack, last: bool) -> None:
        """Take a pass at the proposal, and move there."""
        self.current = Pass(self.engine, proposal, last=last)

    def stop_reason(self) -> StopReason | None:
        raise NotImplementedError

    @property
    def has_collapsed(self) -> bool:
        """Whether a collapse ends the run."""
        return False

    @property
    def best(self) -> Pass:
        """What the run would return now."""
        return self.current

    def run(self, history: list[Array], reason: StopReason) -> "Run":
        by_start = self.collapsed, self.gain, self.converged
        return Run(self.best, history, reason, *by_start, len(history), self.engine.n_passes)


@dataclass(frozen=True)
class Run:
    """How a climb ended. The arrays have an entry for each start."""

    best: Pass
    history: list[Array]  # of the log-likelihood
    stop_reason: StopReason
    collapsed: Array
    gain: Array
    converged: Array
    n_iter: int
    n_passes: int
    bound: float | None = None  # of a variational fit, whose `best` is at the posterior mean

    @property
    def update(self) -> Update:
        """The accelerated M-step from where it ended."""
        return self.best.update(self.best.engine.rules._replace(accelerated=True))

    # Of a single start

    @property
    def loglik(self) -> float:
        return float(self.best.loglik[0])

    @property
    def objective(self) -> float:
        return float(self.best.objective[0]) if self.bound is None else self.bound

    @property
    def interrupted(self) -> bool:
        return self.stop_reason is StopReason.CALLBACK

    @cached
    def flaw(self) -> Flaw:
        if self.stop_reason is StopReason.CONVERGED:
            return Flaw(flaws(self.best.in_proportion, self.collapsed)[0])
        return Flaw.TIES if self.collapsed[0] else Flaw.NONE

    @property
    def record(self) -> Start:
        return Start(self.loglik, self.n_iter, self.stop_reason, self.flaw > 0)
