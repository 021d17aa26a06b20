"""Recognising a fit that is not regular."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..data import Block, Data, Rows
from ..kernels import Array
from ..stacks.part import Part
from ..stacks.slot import Slot
from ..stacks.stack import Stack
from ..stacks.tree import MixtureNode
from .engine import Engine, Pass

LOST = 1e6  # as a count of flaws: losing a component must never be a way to have fewer


def count_flaws(at: Pass, collapsed: Array) -> Array:
    """What ranks each start before its likelihood does; 0 if it is regular."""
    flaws = collapsed.astype(float)
    for slot, part, totals in _components(at):
        rows = totals / at.engine.data.unit
        if (tied := _on_ties_together(slot, part, at.engine.data)) is not None:
            flaws += tied.any(axis=1).reshape(-1, len(flaws)).any(axis=0)
        if rows.min() < 4 * slot.rows_needed + 0.5:
            flaws += (
                _thinly_held(slot, part, rows, at.engine.data).reshape(-1, len(flaws)).sum(axis=0)
            )
            # A weight of 0 can be the optimum, unless a like component has rows to share.
            empty = rows.reshape(-1, len(flaws)) < 0.5
            free = np.array([[cells[0]._movable and not cells[0].fixed] for cells in slot.members])
            flaws += LOST * (empty & free & ~empty.all(axis=0)).any(axis=0)
    return flaws


def _components(at: Pass) -> Iterator[tuple[Slot, Part, Array]]:
    for slot, part, statistics in zip(
        at.stack.layout.slots, at.stack.parts, at.statistics, strict=True
    ):
        if slot.columns and slot.constraints.mixed:
            yield slot, part, statistics[0][:, 0]


def _thinly_held(slot: Slot, part: Part, rows: Array, data: Data) -> Array:
    """Which copies hold some rows, but too few to estimate their spread from."""
    thin = rows < slot.rows_needed - 0.5
    if slot.pools_spread:  # then a large share is sound, on however few distinct rows
        thin &= rows * data.unit < 0.2 * data.total / len(slot.members)
    elif (narrowest := part._narrowest) is not None:
        # A few rounded rows can lie nearly in a plane by chance, far closer than rounding allows.
        flat = (narrowest < data.resolution(slot.columns).grid / 10).any(axis=1)
        thin |= flat & (rows < 4 * slot.rows_needed) & ~data.resolution(slot.columns).constant.any()
    return np.asarray(
        thin & (rows > 0.5) & slot.estimates_spread.repeat(len(rows) // len(slot.members))
    )


def _on_ties_together(slot: Slot, part: Part, data: Data) -> Array | None:
    """`(M, columns)`: where components that pool their spread sit on a rounded column's values.

    One of them that straddles two values keeps the spread above 0, but it is a collapse.
    """
    if not (slot.pools_spread and slot.estimates_spread.any()) or data.form.intervals:
        return None
    resolution, narrowest = data.resolution(slot.columns), part._narrowest
    return (
        None
        if narrowest is None
        else narrowest < np.minimum(0.4 * resolution.grid, resolution.spread / 2)
    )


def has_empty_component(at: Pass) -> bool:
    """Whether a component that could have moved to some rows holds none."""
    return any(
        slot.members[member][0]._movable
        for slot, _, totals in _components(at)
        for member in np.flatnonzero(totals < at.engine.data.unit / 2).tolist()
    )


def has_near_twins(at: Pass) -> bool:
    """Whether two components take the same rows in a constant ratio: EM stalls at such a saddle."""
    layout, data = at.stack.layout, at.engine.data
    least = min(at.statistics[node.index][1].min() for node in layout.mixtures)
    if len(layout.mixtures) == 1 and -at.log_certainty[0] < least / 2:
        return False  # twins would cause more doubt

    def products(block: Block) -> tuple[Array, ...]:
        visit = at.stack.evaluate(block)[1]
        shares = (node.responsibilities(visit).swapaxes(0, 1) for node in layout.mixtures)
        return tuple(tau @ tau.mT for tau in shares)

    for gram in data.glimpse.map(products, layout.width, threads=1):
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
    """The collapsed components of a single fit."""
    data, steps = at.engine.data, at.update().steps
    for slot, part, statistics, step in zip(
        at.stack.layout.slots, at.stack.parts, at.statistics, steps, strict=True
    ):
        rows = statistics[0][:, 0] / data.unit
        narrow = np.zeros((len(rows), 1)) if step.collapsed is None else step.collapsed
        if not narrow.any() and (tied := _on_ties_together(slot, part, data)) is not None:
            narrow = tied
        thin = slot.constraints.mixed and _thinly_held(slot, part, rows, data)
        for member in np.flatnonzero(thin | narrow.any(axis=1)).tolist():
            yield Collapse(slot, member, rows[member], narrow[member])


def isolates_points(data: Rows, collapsed: Stack, regular: Stack) -> bool:
    """Whether a collapsed fit sets aside a few points, and then explains all the rest far better.

    If so, the other fit is regular only in form: it stretches a component over a gross outlier
    or a distant block of identical rows. The collapse itself earns nothing in this comparison.
    """
    root, engine = collapsed.layout.root, Engine(data, threads=1)
    if not isinstance(root, MixtureNode) or data.form.window is not None:
        return False
    components = list({c.slot.paths[c.member][0] for c in collapses(Pass(engine, collapsed))})
    log_density, visit = collapsed.evaluate(data.whole)
    aside = root.responsibilities(visit)[components, 0, : data.n].sum(axis=0) > 0.5
    most = len(components) * data.d
    if not aside.any() or data.take(np.flatnonzero(aside)).count_distinct(most + 1) > most:
        return False
    gains = (log_density - regular.evaluate(data.whole)[0])[0, : data.n] * data.row_weights()
    return bool(gains[~aside].sum() > data.total * (0.02 + 20 / data.n))
