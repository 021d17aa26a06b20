"""A model's free parameters as one vector a start, in coordinates that have no boundaries."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..kernels import Array
from .stack import Layout, Stack
from .step import where


class Chart:
    def __init__(self, layout: Layout) -> None:
        self.entries = [
            (slot, name, parameter)
            for slot in layout.slots
            for name, parameter in slot.family._parameters.items()
            if parameter.smooth and not np.all(slot.constraints.fixed.get(name, False))
        ]

    def encode(self, stack: Stack) -> Array:
        """`(starts, coordinates)`."""
        arrays = [
            p.encode(stack.parts[slot.index].__dict__[name]) for slot, name, p in self.entries
        ]
        return _joined(arrays, stack.n_starts)

    def scales(self, stack: Stack, statistics: Sequence[Any]) -> Array:
        """Factors under which a squared change of coordinates is about a change of log-likelihood.

        They remove the units of the data, so whatever is measured with them has none either.
        """
        arrays = []
        for slot, name, parameter in self.entries:
            part = stack.parts[slot.index]
            scale = np.empty(part.__dict__[name].shape)
            scale.T[:] = np.sqrt(statistics[slot.index][0][:, 0])
            arrays.append(scale / parameter.unit(part))
        return _joined(arrays, stack.n_starts)

    def decode(self, vectors: Array, like: Stack) -> Stack:
        """`like`, with the free parameters taken from the vectors."""
        parts, end, n_starts = [part._with() for part in like.parts], 0, len(vectors)
        for slot, name, parameter in self.entries:
            state = parts[slot.index].__dict__
            old = state[name]
            coordinates = vectors[:, end : (end := end + old.size // n_starts)]
            by_copy = coordinates.reshape(n_starts, len(slot.members), -1).swapaxes(0, 1)
            state[name] = parameter.decode(np.ascontiguousarray(by_copy).reshape(old.shape))
            if name in slot.constraints.fixed:
                state[name] = where(
                    slot.constraints.fixed[name].repeat(n_starts, 0), old, state[name]
                )
        return Stack(like.layout, parts, n_starts)


def _joined(arrays: list[Array], n_starts: int) -> Array:
    by_start = (a.reshape(len(a) // n_starts, n_starts, -1).swapaxes(0, 1) for a in arrays)
    return np.hstack([np.empty((n_starts, 0)), *(a.reshape(n_starts, -1) for a in by_start)])
