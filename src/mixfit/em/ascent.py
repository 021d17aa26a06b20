"""The state of one run. An ascent knows how to take one iteration, and when to stop."""

import math
from collections.abc import Callable
from typing import Protocol

import numpy as np

from ..kernels import Array
from ..stacks.stack import Stack
from .engine import Assignment, Engine, Pass
from .extrapolation import Extrapolation
from .stopping import StopReason, Tolerance, rounding

_REDRAWS = 10
_SLOW = 0.3  # the ratio of successive gains above which extrapolation pays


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

    def _at_rest(self) -> StopReason:
        """The likelihood of textbook EM falls only if an M-step is at fault."""
        # A start need not obey the constraints, so the first step may rightly fall from it.
        ours = self._logliks[self.current.stack.layout.constrained :]
        slack = max(
            rounding(ours[-1], self._engine.data.total), self._tolerance.at(ours[-1], ours[-1])
        )
        fallen = ours[-1] < max(ours) - slack and not self._engine.rules.floored
        return StopReason.DECREASED if fallen else StopReason.CONVERGED


class Monotone(Plain):
    """Textbook EM, for which a fall in the likelihood is never convergence."""

    def stop_reason(self) -> StopReason | None:
        before, after = self._logliks[-2:]
        fell = after < before - rounding(after, self._engine.data.total)
        return None if fell or super().stop_reason() is None else self._at_rest()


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


class Accelerated(Plain):
    """Plain EM while that is quick, then extrapolation. It stops on the gain that remains."""

    _extrapolation: Extrapolation | None = None

    def advance(self) -> None:
        if self._extrapolation is None and self._is_slow():
            self._extrapolation = Extrapolation(self.current, self._tolerance)
        if self._extrapolation is None:
            return super().advance()
        self.collapsed = self._extrapolation.collapsed
        if self._engine.rules.floored or not self.collapsed[0]:
            self._extrapolation.advance()
        self.current = self._extrapolation.latest

    def _gains(self) -> tuple[float, float]:
        """What the last two iterations gained."""
        first, second, third = [-math.inf, -math.inf, *self._logliks][-3:]
        return second - first, third - second

    def _is_slow(self) -> bool:
        layout = self.current.stack.layout
        if layout.foreign or len(self._logliks) < 2:  # the first step imposes the constraints
            return False
        earlier, last = self._gains()
        return layout.bold or (len(self._logliks) > 3 and last > _SLOW * earlier)

    def stop_reason(self) -> StopReason | None:
        if self._extrapolation is not None:
            return StopReason.CONVERGED if self._extrapolation.converged[0] else None
        (earlier, last), after = self._gains(), self._logliks[-1]
        tolerance, noise = (
            self._tolerance.at(after, after),
            rounding(after, self._engine.data.total),
        )
        if self.current.stack.layout.bold or not tolerance or last < -noise:
            return None
        # A geometric series, with room for a slower one that it may be hiding.
        rate = min(last / earlier, 1 - 1e-3) if earlier > 0 and len(self._logliks) > 2 else 1 - 1e-3
        hidden = 30 if rate < _SLOW else 1
        return (
            self._at_rest()
            if hidden * last / (1 - rate) < tolerance or last < noise / 100
            else None
        )
