"""Moves of the ends of supports, which EM can only draw inward, and never past a row."""

import numpy as np

from ..em.collapse import flaws
from ..em.engine import Pass
from ..em.stopping import ATOL
from ..kernels import Array
from ..model.layout import End
from ..model.stack import Stack
from .arena import Arena

_TRIALS = 200  # for one end of all the starts together
_FEWEST, _MOST = 3, 12  # places on each side: so many near, and so many at growing distances


def with_better_ends(arena: Arena, stack: Stack) -> tuple[Stack, Array]:
    """Each end in turn goes to the best of some rows. Also returns which starts that changed."""
    changed, starts = np.zeros(stack.n_starts, bool), np.arange(stack.n_starts)
    for end in arena.layout.free_ends:
        trials = _trials(arena, stack, end)
        # One step lets the weights follow, and draws the end in to a row that it can hold.
        update = Pass(arena.engine, trials).update()
        at, trials = Pass(arena.engine, update.stack), update.stack
        heights = np.nan_to_num(at.objective, nan=-np.inf).reshape(-1, len(starts))
        harm = flaws(at, update.collapsed).reshape(heights.shape)
        heights[harm > harm[0]] = -np.inf
        heights[0] += ATOL * arena.data.unit  # staying wins a tie
        best = heights.argmax(axis=0)
        stack, changed = trials.take(best * len(starts) + starts), changed | (best > 0)
        arena.meter.spend(2 * (trials.n_starts * arena.nanoseconds + arena.layout.overhead))
    return stack, changed


def _trials(arena: Arena, stack: Stack, end: End) -> Stack:
    """Copies of the starts: as they are, and with an end at other rows.

    Where another support begins at the next row, the two ends also move together.
    """
    values, count = _values(stack, end), np.clip(_TRIALS // stack.n_starts // 4, _FEWEST, _MOST)
    levels = arena.data.values_near(end[0].columns[0], values[0])
    here = levels.searchsorted(values)
    far = count * (len(levels) / count) ** ((np.arange(count) + arena.rng.random()) / count)
    steps = np.r_[1 : count + 1, far.astype(int)][:, None]
    places = np.r_[here - steps, here + steps].ravel()
    copies = stack.take(np.tile(np.arange(stack.n_starts), 2 * len(steps)))
    trials = [_moved(copies, end, levels.take(places, mode="clip"))]
    for other in arena.layout.free_ends:
        adjoins = here + 1 == levels.searchsorted(_values(stack, other))
        if other[0].columns == end[0].columns and adjoins.any():
            trials.append(_moved(trials[0], other, levels.take(places + 1, mode="clip")))
    return stack.joined(*trials)


def _values(stack: Stack, end: End) -> Array:
    slot, name, member = end
    return stack.parameters[slot.index][name].reshape(len(slot.members), -1)[member, :]


def _moved(stack: Stack, end: End, values: Array) -> Stack:
    slot, name, member = end
    ends = stack.parameters[slot.index][name].reshape(len(slot.members), -1).copy()
    apart = len(ends) // slot.constraints.shared.get(name, 1)
    ends[member % apart :: apart] = values
    return stack.but(slot, **{name: ends.reshape(-1, 1)})
