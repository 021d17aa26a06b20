"""Extrapolation of the EM map, for many starts at once.

Near an optimum, EM closes the gap along each of some directions at that direction's own rate.
The last few steps reveal the slow directions and their rates, as in Anderson acceleration, and a
leap covers what remains of them. A negative rate marks a saddle, so the leap goes away from it.
"""

import numpy as np

from ..kernels import Array
from ..stacks.chart import Chart
from ..stacks.stack import Stack
from .engine import Pass, Update
from .stopping import Tolerance, rounding

_DEPTH = 5  # steps remembered
_REACH = (2.0, 10.0, 1e8)  # the least, first and greatest number of EM steps that a leap replaces
_HORIZON = 1000  # convergence asks that this many more steps like the last would not matter


class Extrapolation:
    """Each start's best point so far. No iteration lowers its likelihood."""

    def __init__(self, first: Pass, tolerance: Tolerance) -> None:
        self._engine, self._tolerance = first.engine, tolerance
        layout, n_starts = first.stack.layout, first.stack.n_starts
        self._chart, self._rules = Chart(layout), self._engine.rules._replace(bold=True)
        update = first.update(self._rules)
        self.latest = first  # the last pass in which every start improved
        self.stack, self.loglik = first.stack, first.loglik
        self._image, self.collapsed = update.stack, update.collapsed
        self._here = self._measure(first, update)  # (starts, [point, step, scales], coordinates)
        self._past = self._here[:, None, :2].repeat(_DEPTH, axis=1)
        self._reach, self.gain = np.full(n_starts, _REACH[1]), np.full(n_starts, np.inf)
        self._leaping, self.converged = np.zeros((2, n_starts), bool)
        self._age = 0

    def advance(self) -> None:
        leaping = self._leaping
        trial, update, accepted = self._try(self._proposal(), leaping)
        if not (accepted | leaping).all():  # a bold step failed, and a textbook one cannot
            textbook = Pass(self._engine, self.stack).update().stack
            trial, update, accepted = self._try(
                trial.stack.choose(accepted | leaping, textbook), leaping
            )
            accepted |= ~leaping
        gain, tolerance = trial.loglik - self.loglik, self._tolerance.at(self.loglik, self.loglik)
        self._record(trial, update, accepted)

        noise = rounding(self.loglik, self._engine.data.total) / 100
        negligible, calm = tolerance / _HORIZON + noise, self.gain < tolerance + noise
        self.converged = ~leaping & calm & (gain < negligible) & (tolerance > 0)
        self.gain = np.where(accepted, gain, self.gain / 2)
        scaled = self._reach * np.where(accepted, 2.0, 1 / 6)
        self._reach = np.where(leaping, scaled.clip(_REACH[0], _REACH[2]), self._reach)
        # A plain step follows when leaps keep failing, and when it may prove convergence.
        promise = np.square(self._here[:, 1] * self._here[:, 2]).sum(axis=1)
        nearly = (promise < negligible) & (self.gain < tolerance + noise)
        self._leaping = ~(leaping & (nearly | (scaled < _REACH[0])) | self.converged)

    def _proposal(self) -> Stack:
        if not self._leaping.any():
            return self._image
        leap = self._chart.decode(self._here[:, 0] + self._leap(), self._image)
        # A leap may break a floor or a curved constraint; an EM step from there restores it.
        if self.stack.layout.curved or self.collapsed.any():
            leap = Pass(self._engine, leap).update(self._rules).stack
        return leap.choose(self._leaping, self._image)

    def _try(self, proposal: Stack, leaping: Array) -> tuple[Pass, Update, Array]:
        trial = Pass(self._engine, proposal)
        update, gain = trial.update(self._rules), trial.loglik - self.loglik
        sound = (gain >= 0) & (gain < np.inf) & (update.collapsed <= self.collapsed)
        fell = gain < -rounding(self.loglik, self._engine.data.total)
        return trial, update, np.where(leaping, sound, ~(fell & self.stack.layout.bold))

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
        self.stack = trial.stack.choose(accepted, self.stack)
        self._image = update.stack.choose(accepted, self._image)
        self.loglik = np.where(accepted, trial.loglik, self.loglik)
        self.collapsed = np.where(accepted, update.collapsed, self.collapsed)
        if accepted.all():
            self.latest = trial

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
