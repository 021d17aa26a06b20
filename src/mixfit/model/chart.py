"""A model's free parameters as one vector a start, in coordinates that have no boundaries."""

from collections.abc import Sequence

import numpy as np

from ..drivers.statistics import Statistics
from ..kernels import Array
from .layout import Layout
from .stack import Stack


class Chart:
    def __init__(self, layout: Layout) -> None:
        self.axes = [
            (slot, name, domain)
            for slot in layout.slots
            for name, domain in slot.domains.items()
            if domain.smooth and not np.all(slot.constraints.fixed.get(name, False))
        ]

    def encode(self, stack: Stack) -> Array:
        """`(starts, coordinates)`."""
        arrays = [d.encode(stack.parameters[slot.index][name]) for slot, name, d in self.axes]
        return _joined(arrays, stack.n_starts)

    def scales(self, stack: Stack, statistics: Sequence[Statistics]) -> Array:
        """Factors under which a squared change of coordinates is about a change of log-likelihood.

        They remove the units of the data, so whatever is measured with them has none either.
        """
        arrays = []
        for slot, name, domain in self.axes:
            p = stack.parameters[slot.index]
            scale = np.empty(p[name].shape)
            scale.T[:] = np.sqrt(statistics[slot.index].totals[:, 0])
            arrays.append(scale / domain.natural_step(p))
        return _joined(arrays, stack.n_starts)

    def decode(self, vectors: Array, like: Stack) -> Stack:
        """`like`, with the free parameters taken from the vectors."""
        stack, end, n_starts = like, 0, len(vectors)
        for slot, name, domain in self.axes:
            old = like.parameters[slot.index][name]
            coordinates = vectors[:, end : (end := end + old.size // n_starts)]
            by_copy = coordinates.reshape(n_starts, len(slot.members), -1).swapaxes(0, 1)
            values = domain.decode(np.ascontiguousarray(by_copy).reshape(old.shape))
            stack = stack.but(slot, **{name: like.unless_fixed(slot, name, values)})
        return stack


def _joined(arrays: list[Array], n_starts: int) -> Array:
    by_start = (a.reshape(len(a) // n_starts, n_starts, -1).swapaxes(0, 1) for a in arrays)
    return np.hstack([np.empty((n_starts, 0)), *(a.reshape(n_starts, -1) for a in by_start)])
