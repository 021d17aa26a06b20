"""The state of one run. An ascent knows how to take one iteration, and when to stop."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from ..kernels import Array
from ..stacks.stack import Stack
from .engine import Assignment, Engine, Pass
from .stopping import StopReason, Tolerance, rounding

_REDRAWS = 10


class Ascent(Protocol):
    @property
    def current(self) -> Pass:
        """Where the last iteration ended."""

    @property
    def best(self) -> Pass:
        """What the run would return now."""

    @property
    def collapsed(self) -> Array: ...

    def advance(self) -> None: ...

    def stop_reason(self) -> StopReason | None: ...


class Plain:
    """One E-step and one M-step an iteration, until the likelihood stops changing."""

    def __init__(
        self,
        engine: Engine,
        stack: Stack,
        tolerance: Tolerance,
        assignment: Callable[[], Assignment | None] = lambda: None,
        m_step: Callable[[Pass], Stack] | None = None,
    ) -> None:
        self._engine, self._tolerance = engine, tolerance
        self._assignment, self._m_step = assignment, m_step
        self.current, self.collapsed = Pass(engine, stack, assignment()), np.zeros(1)
        self._logliks = [float(self.current.loglik[0])]

    @property
    def best(self) -> Pass:
        return self.current

    def advance(self) -> None:
        self.current = Pass(self._engine, self._next(), self._assignment())
        self._logliks.append(float(self.current.loglik[0]))

    def _next(self) -> Stack:
        if self._m_step is not None:
            return self._m_step(self.current)
        update = self.current.update()
        self.collapsed = update.collapsed
        return update.stack

    def stop_reason(self) -> StopReason | None:
        before, after = self._logliks[-2:]
        return (
            StopReason.CONVERGED
            if abs(after - before) < self._tolerance.at(before, after)
            else None
        )


class Monotone(Plain):
    """Textbook EM, whose likelihood can fall only if an M-step is at fault."""

    def stop_reason(self) -> StopReason | None:
        if super().stop_reason() is None:
            return None
        # A start need not obey the constraints, so the first step may rightly fall from it.
        ours = self._logliks[self.current.stack.layout.constrained or self._engine.rules.floored :]
        before, after = self._logliks[-2:]
        slack = rounding(after, self._engine.data.total)
        if after < before - slack:
            return None
        fallen = after < max(ours) - max(slack, self._tolerance.at(before, after))
        return StopReason.DECREASED if fallen else StopReason.CONVERGED


class Chain(Plain):
    """Stochastic EM: a Markov chain that wanders about the optimum, and remembers its best."""

    _best: Pass | None = None

    @property
    def best(self) -> Pass:
        return self._best or self.current

    def _next(self) -> Stack:
        stack = super()._next()
        for _ in range(_REDRAWS):  # an unlucky draw of tied rows is no reason to end the chain
            if not self.collapsed.any() or self._engine.rules.floored:
                break
            self.current = Pass(self._engine, self.current.stack, self._assignment())
            stack = super()._next()
        return stack

    def advance(self) -> None:
        super().advance()
        if self._best is None or (
            self.current.loglik > self._best.loglik and not self.current.thinly_held().any()
        ):
            self._best = self.current

    def stop_reason(self) -> StopReason | None:
        """Settled: the last third of the chain neither beats the rest nor trends upward."""
        window = max(len(self._logliks) // 3, 25)
        earlier, recent = self._logliks[1:-window], self._logliks[-window:]
        if len(earlier) < window:
            return None
        rise = max(max(recent) - max(earlier), (sum(recent) - sum(earlier[-window:])) / window, 0.0)
        return StopReason.CONVERGED if rise < self._tolerance.at(earlier[-1], recent[-1]) else None
