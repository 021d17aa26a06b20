"""M-steps by Newton's method on many coefficients, whose derivatives are sums over the rows."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from ..kernels import Array
from .driver import Driver, F
from .newton import LONGEST_MOVE, Outlook, Ties, ascend
from .parameters import Parameters, pool
from .step import Step

# Gains for each row that a last Newton move makes unchecked. What it leaves is about the square.
_TRUSTED, _TRUSTED_IF_ACCELERATED = 1e-5, 0.01


class Slopes(NamedTuple):
    totals: Array
    value: Array  # (M,): the weighted log-likelihood
    gradient: Array  # (M, coordinates)
    hessian: Array
    sums: Array  # whatever else its driver needs


class Scoring(Driver[F, Slopes]):
    """`statistics` gives the derivatives at any parameters, in the coordinates of `pack`."""

    ties: Ties
    parts: dict[str, slice]  # each parameter's coordinates

    def pack(self, p: Parameters) -> Array:
        raise NotImplementedError

    def unpack(self, point: Array, like: Parameters) -> Parameters:
        raise NotImplementedError

    def update(self, p: Parameters, statistics: Slopes, step: Step[F]) -> Parameters:
        enough = _TRUSTED_IF_ACCELERATED if step.rules.accelerated else _TRUSTED
        group = self.ties.group
        weight = np.maximum(pool(statistics.totals[:, 0], group), 1e-300)
        free, walled = self._free(step), np.zeros(p.n_copies, bool)

        def outlook(slopes: Slopes) -> Outlook:
            walled[:] |= (spike := self._spikes(slopes, step))
            move = self.move(slopes, free, weight, LONGEST_MOVE)
            gains = np.nan_to_num(slopes.gradient * move).sum(axis=1) * ~walled
            promise = pool(gains, group) / weight
            value = pool(np.where(spike, -np.inf, slopes.value), group) / weight
            trusted = (promise <= enough) & (pool(walled, group) == 0)
            return Outlook(value, move, promise, trusted)

        def look(point: Array) -> Outlook:
            return outlook(step.revisit(partial(self.statistics, self.unpack(point, p))))

        start = self.ties.averaged(given := self.pack(p))
        here = outlook(statistics) if np.allclose(start, given, 1e-12, 0) else look(start)
        better = self.unpack(ascend(start, look, here, enough), p)
        if walled.any():
            step.note_collapse(walled[:, None])
        return Parameters({name: step.settle(name, values) for name, values in better.items()})

    def move(self, slopes: Slopes, free: Array, weight: Array, longest: float = math.inf) -> Array:
        """Newton's, by at most `longest` natural steps in any direction."""
        steps = self._natural_steps(slopes) * free
        gradient = np.nan_to_num(slopes.gradient * steps / weight[:, None], posinf=0, neginf=0)
        hessian = slopes.hessian * steps[:, :, None] * (steps / weight[:, None])[:, None]
        move = self.ties.move(gradient, np.nan_to_num(hessian, posinf=0, neginf=0), longest)
        return np.asarray(move * steps)

    def _free(self, step: Step[F]) -> Array:
        free = np.ones((len(step.totals), len(self.ties.counts)), bool)
        for name, part in self.parts.items():
            if (held := step.held(name)) is not None:
                free[:, part] = ~held
        return free

    def _natural_steps(self, slopes: Slopes) -> Array:
        return np.ones(slopes.gradient.shape)

    def _spikes(self, slopes: Slopes, step: Step[F]) -> Array:
        """The copies that have collapsed."""
        return np.zeros(len(slopes.value), bool)
