"""Coordinates about a fit: one for each free parameter, with every constraint kept exactly."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..drivers import Parameters
from ..drivers.domains import Covariance, DegreesOfFreedom, Domain, NonNegative, Simplex
from ..drivers.parameters import where
from ..drivers.scales import Full
from ..em.engine import Pass
from ..kernels import Array
from ..model.slot import Slot
from ..model.stack import Stack

_EMPTY = 1e-3  # rows: a probability or rate that accounts for fewer is at its boundary


class Piece(NamedTuple):
    """The coordinates of one parameter of one slot."""

    slot: Slot
    name: str
    move: Callable[[Array], Array]  # from (starts, coordinates) to (starts, members, ...)
    limits: Array  # the longest sensible step in each coordinate
    origins: Array  # the number that each coordinate is added to
    kinked: bool = False


class Tangent:
    def __init__(self, at: Pass) -> None:
        self._stack, self._pieces = at.stack, []
        for slot, p, statistics in zip(
            at.stack.layout.slots, at.stack.parameters, at.statistics, strict=True
        ):
            for name, domain in slot.domains.items():
                if isinstance(domain, Covariance):
                    self._pieces.append(_covariance(slot, name, p[name]))
                elif domain.smooth:
                    rows = statistics.totals / at.engine.data.unit
                    self._pieces.append(_elementwise(slot, name, domain, p, rows))
        self.limits = np.concatenate([[], *(piece.limits for piece in self._pieces)])
        self._origins = np.concatenate([[], *(piece.origins for piece in self._pieces)])
        self.resolution = np.spacing(np.abs(self._origins))
        """The shortest step that is not rounded away."""
        self.kinked = self._marked(lambda piece: piece.kinked)
        self.tails = self._marked(
            lambda piece: isinstance(piece.slot.domains[piece.name], DegreesOfFreedom)
        )

    def _marked(self, test: Callable[[Piece], bool]) -> Array:
        return np.repeat(
            np.array([*map(test, self._pieces)], bool), [len(p.limits) for p in self._pieces] or 0
        )

    def exact(self, offsets: Array) -> Array:
        """The nearest offsets that can be taken without rounding."""
        return np.asarray((self._origins + offsets) - self._origins)

    def at(self, offsets: Array) -> Stack:
        """A start for each row of coordinates."""
        stack, end = self._stack.take(np.zeros(len(offsets), int)), 0
        for slot, name, move, limits, *_ in self._pieces:
            if len(limits):
                moved = move(offsets[:, end : (end := end + len(limits))]).swapaxes(0, 1)
                by_copy = np.ascontiguousarray(moved).reshape(-1, *moved.shape[2:])
                stack = stack.but(slot, **{name: by_copy})
        return stack


def _numbering(slot: Slot, name: str, count: int | Array, free: Array) -> Array:
    """Which coordinate each free element is, tied ones alike; -1 for the others."""
    if name in slot.constraints.fixed:
        free = where(slot.constraints.fixed[name], np.zeros_like(free), free)
    numbers = np.full(free.shape, -1)
    labels = np.arange(free.size).reshape(free.shape) % np.maximum(free.size // count, 1)
    numbers[free] = np.unique(labels[free], return_inverse=True)[1]
    return numbers


def _spread_out(offsets: Array, numbers: Array) -> Array:
    return np.asarray(np.c_[offsets, np.zeros(len(offsets))][:, numbers])


def _elementwise(slot: Slot, name: str, domain: Domain, p: Parameters, rows: Array) -> Piece:
    value, count = p[name], domain.sharers(slot.constraints)
    origin, limit = domain.encode(value), np.broadcast_to(domain.natural_step(p), value.shape) / 2
    free = domain.free(value).copy()
    if domain.closed[0]:
        free &= (np.minimum(value, domain.high - value).T * rows[:, 0] * count).T > _EMPTY
    if isinstance(domain, Simplex):  # the largest follows from the others
        np.put_along_axis(free, value.argmax(axis=-1, keepdims=True), False, axis=-1)
    if isinstance(domain, DegreesOfFreedom):
        limit = origin / 2
    if isinstance(domain, NonNegative) and domain.high == np.inf:
        limit = np.maximum(limit, origin / 4)  # a large one's range grows with it, like a scale's
    if domain.elastic:
        limit = np.full(value.shape, np.inf)
    numbers = _numbering(slot, name, count, free)
    limits, origins = np.zeros((2, numbers.max() + 1))
    limits[numbers[numbers >= 0]] = limit[numbers >= 0]
    origins[numbers[numbers >= 0]] = origin[numbers >= 0]
    moving = (numbers >= 0) | (
        isinstance(domain, Simplex) & (numbers >= 0).any(axis=-1, keepdims=True)
    )

    def move(offsets: Array) -> Array:
        return np.where(moving, domain.decode(origin + _spread_out(offsets, numbers)), value)

    return Piece(slot, name, move, limits, origins, domain.kinked)


def _covariance(slot: Slot, name: str, matrices: Array) -> Piece:
    """Log volume, log shape, and a small rotation or shear for the orientation."""
    code, (m, d) = slot.constraints.covariance, matrices.shape[:2]
    sizes, numbers, total = (1, d - 1, d * (d - 1) // 2), [], 0
    for letter, size in zip(code, sizes, strict=True):
        count = slot.constraints.tied if letter == "E" else 1
        own = _numbering(slot, name, count, np.full((m, size * (letter != "I")), True))
        numbers.append(np.where(own < 0, -1, own + total))
        total += own.max(initial=-1) + 1
    rotates = code[2] not in ("I", code[1])
    if rotates:
        blend = np.tensordot(np.sqrt(1.0 + np.arange(m)), matrices, 1)
        axes = np.linalg.eigh(
            np.broadcast_to(blend, matrices.shape) if code[2] == "E" else matrices
        )[1]
        spectra = (axes.mT @ matrices @ axes).diagonal(axis1=1, axis2=2)
    elif matrices.ndim == 3:
        axes, spectra = Full(matrices).root, np.ones((m, d))

    def move(offsets: Array) -> Array:
        volume, shape, turn = (_spread_out(offsets, own) for own in numbers)
        shape = np.concatenate([shape, -shape.sum(axis=-1, keepdims=True)], axis=-1)
        if matrices.ndim == 2:
            return np.asarray(matrices * np.exp(volume + shape))
        lower, eye = np.zeros((len(offsets), m, d, d)), np.eye(d)
        if turn.size:
            lower[..., *np.tril_indices(d, -1)] = turn
        skew = lower - lower.mT
        frame = axes @ (np.linalg.solve(eye - skew / 2, eye + skew / 2) if rotates else eye + lower)
        return np.asarray((frame * (spectra * np.exp(volume + shape))[..., None, :]) @ frame.mT)

    return Piece(slot, name, move, np.full(total, 0.5), np.ones(total))
