"""Extrapolation of the EM map, for many starts at once.

Near an optimum, EM closes the gap along each of some directions at that direction's own rate.
The last few steps reveal the slow directions and their rates, as in Anderson acceleration, and a
leap covers what remains of them. A negative rate marks a saddle, so the leap goes away from it.
"""

from collections.abc import Callable

import numpy as np

from ..kernels import Array
from ..model.chart import Chart
from ..model.stack import Stack
from .engine import Pass, Update
from .loop import Ascent
from .stopping import StopReason, Tolerance, rounding

# From objectives and their last gains, to the starts that are not worth going on with.
GiveUp = Callable[[Array, Array], Array]

LEAP_NANOSECONDS = 2.5e5  # what extrapolation adds to an iteration, for any number of starts
_DEPTH = 5  # steps remembered
_REACH = (2.0, 10.0, 1e8)  # the least, first and greatest number of EM steps that a leap replaces
_HORIZON = 1000  # convergence asks that this many more steps like the last would not matter


class Abreast(Ascent):
    """Many starts take plain steps, until each has converged or is given up."""

    def __init__(self, first: Pass, tolerance: Tolerance, give_up: GiveUp | None = None) -> None:
        super().__init__(first, tolerance)
        self.rules, self._give_up = self.rules._replace(accelerated=True), give_up
        self.objective = first.objective

    def e_step(self, proposal: Stack, last: bool) -> None:
        self.current = Pass(self.engine, proposal)
        self.gain, self.objective = (
            np.abs(self.current.objective - self.objective),
            self.current.objective,
        )
        self.converged = self.gain < self.tolerance.atol / _HORIZON

    def stop_reason(self) -> StopReason | None:
        done = self.converged | (
            self._give_up is not None and self._give_up(self.objective, self.gain)
        )
        return StopReason.CONVERGED if done.all() else None


class Extrapolation(Abreast):
    """No iteration lowers a start's objective. `current` is the last pass that raised them all."""

    def __init__(self, first: Pass, tolerance: Tolerance, give_up: GiveUp | None = None) -> None:
        super().__init__(first, tolerance, give_up)
        self._chart, update = Chart(first.stack.layout), first.update(self.rules)
        self._stack, self._image, self.collapsed = first.stack, update.stack, update.collapsed
        self._here = self._measure(first, update)  # (starts, [point, step, scales], coordinates)
        self._past = self._here[:, None, :2].repeat(_DEPTH, axis=1)
        self._reach = np.full(first.stack.n_starts, _REACH[1])
        self._leaping, self._age = np.zeros(first.stack.n_starts, bool), 0

    def m_step(self) -> Stack:
        if not self._leaping.any():
            return self._image
        leap = self._chart.decode(self._here[:, 0] + self._leap(), self._image)
        # A leap may break a floor or a curved constraint; an EM step from there restores it.
        if leap.layout.curved or self.collapsed.any():
            leap = Pass(self.engine, leap).update(self.rules).stack
        return leap.choose(self._leaping, self._image)

    def e_step(self, proposal: Stack, last: bool) -> None:
        leaping = self._leaping
        trial, accepted = self._try(proposal)
        if not (accepted | leaping).all():  # an accelerated step failed, and a textbook one cannot
            textbook = Pass(self.engine, self._stack).update().stack
            trial, accepted = self._try(proposal.choose(accepted | leaping, textbook))
            accepted |= ~leaping
        gain = trial.objective - self.objective
        tolerance = self.tolerance.at(self.objective, self.objective)
        self._record(trial, trial.update(self.rules), accepted)

        noise = rounding(self.objective, self.engine.data.total) / 100
        negligible, calm = tolerance / _HORIZON + noise, self.gain < tolerance + noise
        arrived = ~leaping & calm & (gain < negligible) & (tolerance > 0)
        self.converged, self.gain = (
            self.converged | arrived,
            np.where(accepted, gain, self.gain / 2),
        )
        scaled = self._reach * np.where(accepted, 2.0, 1 / 6)
        self._reach = np.where(leaping, scaled.clip(_REACH[0], _REACH[2]), self._reach)
        # A plain step follows when leaps keep failing, and when it may prove convergence.
        promise = np.square(self._here[:, 1] * self._here[:, 2]).sum(axis=1)
        nearly = (promise < negligible) & (self.gain < tolerance + noise)
        self._leaping = ~(leaping & (nearly | (scaled < _REACH[0])) | arrived)

    @property
    def best(self) -> Pass:
        return self.current if self.current.stack is self._stack else Pass(self.engine, self._stack)

    def _try(self, proposal: Stack) -> tuple[Pass, Array]:
        """Also which starts may move there."""
        trial = Pass(self.engine, proposal)
        collapsed, gain = trial.update(self.rules).collapsed, trial.objective - self.objective
        sound = (gain >= 0) & (gain < np.inf) & (collapsed <= self.collapsed)
        fell = gain < -rounding(self.objective, self.engine.data.total)
        return trial, np.where(self._leaping, sound, ~(fell & proposal.layout.accelerates))

    def _measure(self, at: Pass, update: Update) -> Array:
        point = self._chart.encode(at.stack)
        step = self._chart.encode(update.stack) - point
        return np.stack([point, step, self._chart.scales(at.stack, at.statistics)], axis=1)

    def _record(self, trial: Pass, update: Update, accepted: Array) -> None:
        """Move to the accepted points. A rejected one still tells how the EM map bends."""
        there = self._measure(trial, update)
        informative = ~accepted & np.isfinite(there).all(axis=(1, 2))
        remembered = np.where(informative[:, None, None], there, self._here)
        self._past[:, self._age % _DEPTH] = remembered[:, :2]
        self._age += 1
        self._here = np.where(accepted[:, None, None], there, self._here)
        self._stack = trial.stack.choose(accepted, self._stack)
        self._image = update.stack.choose(accepted, self._image)
        self.objective = np.where(accepted, trial.objective, self.objective)
        self.collapsed = np.where(accepted, update.collapsed, self.collapsed)
        if accepted.all():
            self.current = trial

    def _leap(self) -> Array:
        step, scales = self._here[:, 1], self._here[:, None, 2]
        differences = self._past - self._here[:, None, :2]
        moves, changes = differences[:, :, 0] * scales, differences[:, :, 1] * scales
        # An orthonormal basis of the recent moves, as combinations of them.
        gram = moves @ moves.mT
        inverse_lengths = 1 / np.sqrt(gram.diagonal(axis1=1, axis2=2) + 1e-300)[:, :, None]
        try:
            sizes, axes = np.linalg.eigh(_finite(gram * inverse_lengths * inverse_lengths.mT))
            basis = inverse_lengths * axes * np.where(sizes > 1e-4, sizes**-0.5, 0.0)[:, None]
            rates, directions = np.linalg.eig(_finite(-basis.mT @ (moves @ changes.mT) @ basis))
            pull = np.linalg.solve(directions, basis.mT @ (moves @ (step[:, None] * scales).mT))
        except np.linalg.LinAlgError:
            return step
        rates = np.abs(rates.real) + 1j * rates.imag + 1 / self._reach[:, None]
        mix = basis @ (directions @ (pull / rates[:, :, None])).real
        leap: Array = step + (mix.mT @ (differences[:, :, 0] + differences[:, :, 1]))[:, 0]
        return leap


def _finite(values: Array) -> Array:
    return np.where(np.isfinite(values), values, 0.0)
