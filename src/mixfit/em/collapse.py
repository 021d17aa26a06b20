"""Recognising a fit that is not regular."""

from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from ..data import Block
from ..kernels import Array
from ..model.slot import Slot
from .engine import Pass


class Flaw(IntEnum):
    """What is wrong with a fit's worst component, from the least harm to the most."""

    NONE = 0
    TIES = 1  # its spread has collapsed on rows that are tied or coplanar
    SCANT = 2  # it holds too few rows to be estimated
    WASTED = 3  # it holds none, or only outliers that its likes have the tails for


def flaws(at: Pass, collapsed: Array) -> Array:
    """Each start's `Flaw`, given in how many directions its spreads have collapsed."""
    worst = np.where(collapsed > 0, Flaw.TIES, Flaw.NONE)
    for slot in at.stack.layout.components:
        rows = at.rows(slot)
        if rows.min() < max(slot.rows_needed, 2):
            # A weight of 0 can be the optimum, unless a like component has rows to share.
            empty = rows < 0.5
            lost = empty & slot.free[:, None] & ~empty.all(axis=0)
            scant = Flaw.WASTED if slot.traits.heavy_tailed else Flaw.SCANT
            worst = np.maximum(worst, scant * is_scant(slot, rows).any(axis=0))
            worst = np.maximum(worst, Flaw.WASTED * lost.any(axis=0))
    return worst


def is_scant(slot: Slot, rows: Array) -> Array:
    """Which of `(members, starts)` hold a single row, or too few for a spread of their own."""
    needed = np.where(slot.owns_spread, slot.rows_needed, min(slot.rows_needed, 2))
    return np.asarray((rows > 0.5) & (rows < needed[:, None] - 0.5) & slot.movable[:, None])


def has_empty_component(at: Pass) -> bool:
    """Whether a component that could have moved to some rows holds none."""
    return any((at.rows(slot)[slot.movable] < 0.5).any() for slot in at.stack.layout.components)


def has_near_twins(at: Pass) -> bool:
    """Whether two components take the same rows in a constant ratio: EM stalls at such a saddle."""
    layout, data = at.stack.layout, at.engine.data
    least = min(at.counts(node).min() for node in layout.mixtures)
    if len(layout.mixtures) == 1 and -at.log_certainty[0] < least / 2:
        return False  # twins would cause more doubt

    def products(block: Block) -> tuple[Array, ...]:
        visit = at.stack.evaluate(block)[1]
        shares = (node.responsibilities(visit).swapaxes(0, 1) for node in layout.mixtures)
        return tuple(tau @ tau.mT for tau in shares)

    for gram in data.glimpse.map(products, layout.n_members, threads=1):
        squares = gram.diagonal(axis1=1, axis2=2)
        parallel = gram**2 > 0.99 * squares[:, :, None] * squares[:, None]
        if np.count_nonzero(parallel) > np.count_nonzero(squares):  # more than each with itself
            return True
    return False


class Collapse(NamedTuple):
    slot: Slot
    member: int
    rows: float
    narrow: Array  # each column's part in the directions that have no spread


def collapses(at: Pass) -> Iterator[Collapse]:
    """The components of a single fit at which the likelihood has no bound."""
    for slot, held in zip(at.stack.layout.slots, at.update().narrow, strict=True):
        rows = at.rows(slot)
        narrow = np.zeros(rows.shape) if held is None else held
        scant = slot.constraints.mixed and is_scant(slot, rows)[:, 0] & slot.owns_spread
        for member in np.flatnonzero(scant | narrow.any(axis=1)).tolist():
            yield Collapse(slot, member, rows[member, 0], narrow[member])
