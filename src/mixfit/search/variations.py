"""Changes to a fit that EM cannot make by itself."""

from collections.abc import Callable, Iterator

import numpy as np

from ..data import Data
from ..stacks.stack import Layout, Stack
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
    """For each free end of a support: the leading fit with that end at other rows, near and far."""
    for slot, name, member in layout.free_ends:
        fit, levels = leader(), data.levels(slot.columns[0])[0]
        here = levels.searchsorted(fit.parts[slot.index].__dict__[name][member, 0])
        steps = np.unique(np.geomspace(1, len(levels), 16).astype(int))
        values = levels[np.unique(np.clip(np.r_[here - steps, here + steps], 0, len(levels) - 1))]
        trials = fit.take(np.zeros(len(values), int))
        ends = trials.parts[slot.index].__dict__[name].reshape(len(slot.members), -1)
        tied = len(ends) // slot.constraints.shared.get(name, 1)
        ends[member % tied :: tied] = values
        yield trials
