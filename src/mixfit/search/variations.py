"""Changes to a fit that EM cannot make by itself."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..data import Data
from ..kernels import Array
from ..stacks.stack import End, Layout, Stack
from ..stacks.step import where


def loosened(stack: Stack) -> Stack:
    """With probabilities moved just off 0 and 1, from where EM could never bring them back."""
    parts = [part._with() for part in stack.parts]
    for slot, part in zip(stack.layout.slots, parts, strict=True):
        for name, parameter in part._parameters.items():
            value, fixed = part.__dict__[name], slot.constraints.fixed.get(name)
            loose = parameter.interior(value)
            part.__dict__[name] = loose if fixed is None else where(fixed, value, loose)
    return Stack(stack.layout, parts, 1)


def varied_ends(layout: Layout, data: Data, leader: Callable[[], Stack]) -> Iterator[Stack]:
    """For each free end of a support: the leading fit with that end at other rows, near and far.

    Where another support begins at the next row, the two ends also move together.
    """
    for end in layout.free_ends:
        fit = leader()
        levels = data.values_near(end[0].columns[0], _value(fit, end))
        here = levels.searchsorted(_value(fit, end))
        steps = np.r_[1:12, np.geomspace(12, len(levels), 12).astype(int)]
        places = np.unique(np.clip(np.r_[here - steps, here + steps], 0, len(levels) - 1))
        copies = fit.take(np.zeros(len(places), int))
        yield (trials := _moved(copies, end, levels[places]))
        for other in layout.free_ends:
            if other[0].columns == end[0].columns and here + 1 == levels.searchsorted(
                _value(fit, other)
            ):
                yield _moved(trials, other, levels.take(places + 1, mode="clip"))


def _value(fit: Stack, end: End) -> Any:
    slot, name, member = end
    return fit.parts[slot.index].__dict__[name][member, 0]


def _moved(stack: Stack, end: End, values: Array) -> Stack:
    (slot, name, member), moved = end, stack.take(np.arange(stack.n_starts))
    ends = moved.parts[slot.index].__dict__[name].reshape(len(slot.members), -1)
    tied = len(ends) // slot.constraints.shared.get(name, 1)
    ends[member % tied :: tied] = values
    return moved
