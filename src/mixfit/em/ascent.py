"""The state of one run. An ascent knows how to take one iteration, and when to stop."""

import math
from collections.abc import Callable
from functools import cached_property
from itertools import pairwise

import numpy as np

from ..kernels import Array
from ..stacks.stack import LEAP_NANOSECONDS, Stack
from .collapse import flaws
from .engine import Assignment, Engine, Pass
from .extrapolation import Extrapolation
from .stopping import StopReason, Tolerance, rounding

_REDRAWS = 10
_SLOWEST = 0.999
_PASS_NANOSECONDS = 5e4  # the least that one takes


# From a pass to the next parameters, and in how many directions those have collapsed.
MStep = Callable[[Pass], tuple[Stack, Array]]


def _textbook(current: Pass) -> tuple[Stack, Array]:
    update = current.update()
    return update.stack, update.collapsed


class Ascent:
    """One E-step and one M-step an iteration, until the likelihood stops changing."""

    def __init__(
        self,
        engine: Engine,
        stack: Stack,
        tolerance: Tolerance,
        assignment: Callable[[], Assignment | None] = lambda: None,
        m_step: MStep = _textbook,
    ) -> None:
        self._engine, self._tolerance = engine, tolerance
        self._assignment, self._m_step = assignment, m_step
        self.current, self.collapsed = Pass(engine, stack, assignment()), np.zeros(1)
        self._logliks = [float(self.current.loglik[0])]
        # A user's M-step may lower the likelihood, so its highest point is kept.
        self._keeps_highest = stack.layout.foreign and self.current.is_proportional
        self._highest: Pass | None = None

    @property
    def best(self) -> Pass:
        """What the run would return now."""
        return self._highest if self._highest and self.went_astray else self.current

    @property
    def went_astray(self) -> bool:
        """Whether a user's M-step has left it below its highest point."""
        return self._highest is not None and self._has_fallen()

    def advance(self, last: bool) -> None:
        if self._keeps_highest and self._logliks[-1] >= max(self._comparable(), default=np.inf):
            self._highest = self.current
        self.current = Pass(self._engine, self._next(), self._assignment(), last)
        self._logliks.append(float(self.current.loglik[0]))

    def _next(self) -> Stack:
        stack, self.collapsed = self._m_step(self.current)
        return stack

    def stop_reason(self) -> StopReason | None:
        before, after = self._logliks[-2:]
        if not abs(after - before) < self._tolerance.at(before, after):
            return None
        return self._at_rest() if self._keeps_highest else StopReason.CONVERGED

    def _comparable(self) -> list[float]:
        """A start need not obey the constraints, so the first step may rightly fall from it."""
        return self._logliks[1:] if self.current.stack.layout.constrained else self._logliks

    def _has_fallen(self) -> bool:
        last, total = self._logliks[-1], self._engine.data.total
        slack = max(rounding(last, total), self._tolerance.at(last, last))
        return last < max(self._comparable()) - slack and not self._engine.rules.floored

    def _at_rest(self) -> StopReason:
        """The likelihood of textbook EM falls only if an M-step is at fault."""
        return StopReason.DECREASED if self._has_fallen() else StopReason.CONVERGED


class Monotone(Ascent):
    """Textbook EM, for which a fall in the likelihood is never convergence."""

    def stop_reason(self) -> StopReason | None:
        before, after = self._logliks[-2:]
        fell = after < before - rounding(after, self._engine.data.total)
        return None if fell or super().stop_reason() is None else self._at_rest()


class Chain(Ascent):
    """Stochastic EM: a Markov chain that wanders about the optimum, and remembers its best."""

    _best: Pass | None = None
    _best_flaw = 0

    @property
    def best(self) -> Pass:
        return self._best or self.current

    def _next(self) -> Stack:
        stack = super()._next()
        for _ in range(_REDRAWS):  # an unlucky draw of tied rows is no reason to end the chain
            if not self._engine.ends_run(self.collapsed[0]):
                break
            self.current = Pass(self._engine, self.current.stack, self._assignment())
            stack = super()._next()
        return stack

    def advance(self, last: bool) -> None:
        super().advance(last)
        if self._best is None or self._best_flaw or self.current.loglik > self._best.loglik:
            flaw = flaws(self.current.in_proportion, np.zeros(1))[0]
            if self._best is None or flaw < self._best_flaw or not flaw:
                self._best, self._best_flaw = self.current, flaw

    def stop_reason(self) -> StopReason | None:
        """Settled: from the middle third to the last, it rose by less than it jitters."""
        window = max(len(self._logliks) // 3, 25)
        if len(self._logliks) <= 2 * window:
            return None
        earlier, recent = np.reshape(self._logliks[-2 * window :], (2, window))
        tolerance = self._tolerance.at(earlier[-1], recent[-1])
        settled = tolerance and recent.mean() - earlier.mean() < max(tolerance, recent.std() / 2)
        return StopReason.CONVERGED if settled else None


class Accelerated(Ascent):
    """Plain EM while that is quick, then extrapolation. It stops on the gain that remains."""

    _extrapolation: Extrapolation | None = None
    _stumbled = False

    def advance(self, last: bool) -> None:
        if self._extrapolation is None and self._is_slow():
            self._extrapolation = Extrapolation(self.current, self._tolerance)
        if self._extrapolation is None:
            return self._step()
        self.collapsed = self._extrapolation.collapsed
        if not self._engine.ends_run(self.collapsed[0]):
            self._extrapolation.advance()
        self.current = self._extrapolation.latest

    def _step(self) -> None:
        if self.current.stack.layout.bold:
            update = self.current.update(self._engine.rules._replace(bold=True))
            trial, before = Pass(self._engine, update.stack), self._logliks[-1]
            if trial.loglik[0] >= before - rounding(before, self._engine.data.total):
                self.current, self.collapsed = trial, update.collapsed
                return self._logliks.append(float(trial.loglik[0]))
            self._stumbled = len(self._logliks) > 1  # the first step imposes the constraints
        return super().advance(last=False)

    def _forecast(self) -> tuple[float, float]:
        """What is left to gain if gains go on as a geometric series, and that series' ratio."""
        gains = [after - before for before, after in pairwise(self._logliks[1:][-3:])]
        rate = min(gains[1] / gains[0], _SLOWEST) if len(gains) > 1 and gains[0] > 0 else _SLOWEST
        # The more the components overlap, the likelier it is that a slower series lies hidden.
        overlap = float(self.current.log_certainty[0]) / self._engine.data.total
        caution, gain = 2 + 500 * overlap**2, self._logliks[-1] - self._logliks[-2]
        return caution * gain / (1 - rate), max(rate, 0.0)

    def _is_slow(self) -> bool:
        """Leaps have a fixed overhead, so over small data plain steps get a longer trial."""
        if self._stumbled or len(self._logliks) <= self._patience:
            return self._stumbled
        (remaining, rate), loglik = self._forecast(), self._logliks[-1]
        return bool(remaining * rate ** (2 * self._patience) > self._tolerance.at(loglik, loglik))

    @cached_property
    def _patience(self) -> float:
        layout = self.current.stack.layout
        one_pass = layout.nanoseconds(self._engine.data.n) + _PASS_NANOSECONDS
        return math.inf if layout.foreign else 3 * (1 + LEAP_NANOSECONDS / one_pass)

    def stop_reason(self) -> StopReason | None:
        if self._extrapolation is not None:
            return StopReason.CONVERGED if self._extrapolation.converged[0] else None
        before, after = self._logliks[-2:]
        tolerance = self._tolerance.at(before, after)
        noise = rounding(after, self._engine.data.total)
        if not tolerance or after < before - noise:
            return None
        at_rest = self._forecast()[0] < tolerance or after - before < noise / 100
        return self._at_rest() if at_rest and not self._stumbled else None
