"""The ascents of a single start: the users' methods."""

import math
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from ..kernels import Array
from ..model.stack import Stack
from ..numerics import cached
from .collapse import flaws
from .engine import Assignment, Engine, Pass, Update
from .extrapolation import LEAP_NANOSECONDS, Extrapolation
from .failure import explain_failure
from .loop import Ascent, Run
from .stopping import StopReason, Tolerance, rounding

_REDRAWS = 10
_SLOWEST = 0.999  # rate of convergence
_PASS_NANOSECONDS = 5e4  # the least that one takes


class Plain(Ascent):
    """It stops when the objective does, and raises `FitError` if that is not finite."""

    def __init__(
        self,
        engine: Engine,
        stack: Stack,
        tolerance: Tolerance,
        assignment: Callable[[], Assignment | None] = lambda: None,
        update: Callable[[Pass], Update] = Pass.update,
    ) -> None:
        first = assignment()
        super().__init__(Pass(engine, stack, first), tolerance)
        self._assignment, self._update = assignment, update
        self._heights: list[float] = []  # the objective, from the start on
        # A user's M-step may lower the likelihood, so its highest point is kept.
        self._keeps_highest = stack.layout.foreign and first is None
        self._highest: Pass | None = None
        self._move_to(self.current)

    def m_step(self) -> Stack:
        stack, _, self.collapsed = self._update(self.current)
        return stack

    def e_step(self, proposal: Stack, last: bool) -> None:
        self._move_to(Pass(self.engine, proposal, self._assignment(), last))

    def stop_reason(self) -> StopReason | None:
        before, after = self._heights[-2:]
        if not abs(after - before) < self.tolerance.at(before, after):
            return None
        return self._at_rest() if self._keeps_highest else StopReason.CONVERGED

    @property
    def has_collapsed(self) -> bool:
        return bool(self.collapsed[0]) and not self.rules.floored

    @property
    def best(self) -> Pass:
        return self._highest if self._highest and self._has_fallen() else self.current

    def run(self, history: list[Array], reason: StopReason) -> Run:
        fell = reason is StopReason.MAXITER and self.best is self._highest is not self.current
        return super().run(history, StopReason.DECREASED if fell else reason)

    def _move_to(self, there: Pass) -> None:
        if (
            self._keeps_highest
            and self._comparable()
            and self._heights[-1] >= max(self._comparable())
        ):
            self._highest = self.current
        self.current = there
        self._heights.append(float(there.objective[0]))
        if not (math.isfinite(self._heights[-1]) or self.has_collapsed):
            raise explain_failure(self.engine, there.stack)

    def _comparable(self) -> list[float]:
        """A start need not obey the constraints, so the first step may rightly fall from it."""
        return self._heights[1:] if self.current.stack.layout.constrained else self._heights

    def _noise(self) -> float:
        return rounding(self._heights[-1], self.engine.data.total)

    def _has_fallen(self) -> bool:
        slack = max(self._noise(), self.tolerance.at(last := self._heights[-1], last))
        return last < max(self._comparable()) - slack and not self.rules.floored

    def _at_rest(self) -> StopReason:
        """The objective of textbook EM falls only if an M-step is at fault."""
        return StopReason.DECREASED if self._has_fallen() else StopReason.CONVERGED


class Monotone(Plain):
    """Textbook EM, for which a fall is never convergence."""

    def stop_reason(self) -> StopReason | None:
        fell = self._heights[-1] < self._heights[-2] - self._noise()
        return None if fell or super().stop_reason() is None else self._at_rest()


class Chain(Plain):
    """Stochastic EM: a Markov chain that wanders about the optimum, and remembers its best."""

    _best: Pass | None = None
    _best_flaw = 0

    def m_step(self) -> Stack:
        stack = super().m_step()
        for _ in range(_REDRAWS):  # an unlucky draw of tied rows is no reason to end the chain
            if not self.has_collapsed:
                break
            self.current = Pass(self.engine, self.current.stack, self._assignment())
            stack = super().m_step()
        return stack

    def e_step(self, proposal: Stack, last: bool) -> None:
        super().e_step(proposal, last)
        if self._best is None or self._best_flaw or self.current.objective > self._best.objective:
            flaw = flaws(self.current.in_proportion, np.zeros(1))[0]
            if self._best is None or flaw < self._best_flaw or not flaw:
                self._best, self._best_flaw = self.current, flaw

    def stop_reason(self) -> StopReason | None:
        """Settled: from the middle third to the last, it rose by less than it jitters."""
        third = max(len(self._heights) // 3, 25)
        if len(self._heights) <= 2 * third:
            return None
        earlier, recent = np.reshape(self._heights[-2 * third :], (2, third))
        tolerance = self.tolerance.at(earlier[-1], recent[-1])
        settled = tolerance and recent.mean() - earlier.mean() < max(tolerance, recent.std() / 2)
        return StopReason.CONVERGED if settled else None

    @property
    def best(self) -> Pass:
        return self._best or self.current


class Accelerated(Plain):
    """Plain EM while that is quick, then extrapolation. It stops on the gain that remains."""

    _leaps: Extrapolation | None = None
    _stumbled = False  # whether an accelerated update has lowered the objective

    def m_step(self) -> Stack:
        if self._leaps is None and self._is_slow():
            self._leaps = Extrapolation(self.current, self.tolerance)
        if self._leaps is not None:
            self.collapsed = self._leaps.collapsed
            return self.current.stack if self.has_collapsed else self._leaps.m_step()
        accelerated = self.current.stack.layout.accelerates
        stack, _, self.collapsed = self.current.update(self.rules._replace(accelerated=accelerated))
        return stack

    def e_step(self, proposal: Stack, last: bool) -> None:
        if self._leaps is not None:
            if not self.has_collapsed:
                self._leaps.e_step(proposal, last)
            return self._move_to(self._leaps.current)
        trial = Pass(self.engine, proposal)
        if (
            proposal.layout.accelerates
            and not trial.objective[0] >= self._heights[-1] - self._noise()
        ):
            self._stumbled = len(self._heights) > 1  # the first step imposes the constraints
            trial = Pass(self.engine, super().m_step())
        return self._move_to(trial)

    def stop_reason(self) -> StopReason | None:
        if self._leaps is not None:
            return self._leaps.stop_reason()
        before, after = self._heights[-2:]
        tolerance, noise = self.tolerance.at(before, after), self._noise()
        if not tolerance or after < before - noise:
            return None
        at_rest = self._forecast()[0] < tolerance or after - before < noise / 100
        return self._at_rest() if at_rest and not self._stumbled else None

    def _forecast(self) -> tuple[float, float]:
        """What is left to gain if gains go on as a geometric series, and that series' ratio."""
        gains = [after - before for before, after in pairwise(self._heights[1:][-3:])]
        rate = min(gains[1] / gains[0], _SLOWEST) if len(gains) > 1 and gains[0] > 0 else _SLOWEST
        # The more the components overlap, the likelier it is that a slower series lies hidden.
        overlap = float(self.current.log_certainty[0]) / self.engine.data.total
        caution, gain = 2 + 500 * overlap**2, self._heights[-1] - self._heights[-2]
        return caution * gain / (1 - rate), max(rate, 0.0)

    def _is_slow(self) -> bool:
        """Leaps have a fixed overhead, so over small data plain steps get a longer trial."""
        if self._stumbled or len(self._heights) <= self._patience:
            return self._stumbled
        (remaining, rate), height = self._forecast(), self._heights[-1]
        return bool(remaining * rate ** (2 * self._patience) > self.tolerance.at(height, height))

    @cached
    def _patience(self) -> float:
        layout = self.current.stack.layout
        one_pass = layout.nanoseconds(self.engine.data.n) + _PASS_NANOSECONDS
        return math.inf if layout.foreign else 3 * (1 + LEAP_NANOSECONDS / one_pass)
