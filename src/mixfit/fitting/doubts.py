"""Fits that answer another question than the one that was probably asked."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..data import Block, Blocks, Data, Rows
from ..data.groups import GROUP
from ..data.intervals import count_bins
from ..em.engine import Pass
from ..kernels import Array, to_host
from ..model.slot import Slot
from .optima import model_at
from .separation import separations
from .solver import Solution

_REAL_SHARE = 0.1  # of some rows; with less, it matters little where they went


def doubts(solution: Solution) -> list[str]:
    """Each names its cause and the way out."""
    if not _found(at := solution.run.best):
        return []
    in_order = model_at(at.stack, solution.model)  # in which the user will see the components
    return _found(Pass(at.engine, in_order._stack_for(at.engine.data)))


def _found(at: Pass) -> list[str]:
    found = [*_too_many_parameters(at), *separations(at)]
    if len(at.stack.layout.components) > 1:  # the others need unlike components
        found += [*_densities_without_rows(at), *_rows_on_edges(at)]
    return found


def _too_many_parameters(at: Pass) -> Iterator[str]:
    layout, data = at.stack.layout, at.engine.data
    varied = layout.schema.terms or GROUP in layout.schema.extras  # a row is no cell of a table
    if not layout.components or layout.foreign or varied or layout.complexity < 2:
        return
    outcomes: defaultdict[int, float] = defaultdict(float)
    for slot in layout.slots:
        for column in slot.columns:
            outcomes[column] = max(outcomes[column], slot.support.n_values)
    for column in data.schema.censored & outcomes.keys():
        outcomes[column] = min(outcomes[column], count_bins(data, column))
    cells = math.prod(outcomes.values())
    if (size := layout.complexity) >= cells and any(
        slot.movable.sum() > 1 for slot in layout.components
    ):
        yield (
            f"the model has {size} parameters, but the data are a table of {cells:.0f} "
            f"cells, which can determine {cells - 1:.0f}. Many other values fit as well, so the "
            "components mean nothing. Fit fewer components, add columns, or fix or share parameters"
        )


def _densities_without_rows(at: Pass) -> Iterator[str]:
    components = at.stack.layout.components
    masses = [slot for slot in components if not slot.dimension and at.rows(slot).any()]
    for slot in components:
        rivals = [mass for mass in masses if set(mass.columns) & set(slot.columns)]
        if slot.dimension and rivals and not at.rows(slot).any():
            yield (
                f"{slot.describe(0)} has no rows, because a value that a {rivals[0].name} "
                "gives a probability never comes from a density. Use families of one kind, or say "
                "that whole numbers were rounded, with mf.Intervals(x - 0.5, x + 0.5)"
            )


def _rows_on_edges(at: Pass) -> Iterator[str]:
    components, data = at.stack.layout.components, at.engine.data
    for slot in (own for own in components if data.schema.censored.isdisjoint(own.columns)):
        for edge in slot.support.open_ends:
            rivals = [s for s in components if s.dimension and edge not in s.support.open_ends]
            for rival in rivals:
                columns = tuple(sorted(set(slot.columns) & set(rival.columns)))
                rows = _rows_with(data, columns, edge)
                if rows is not None and _misplaced(at, slot, rival, rows, columns, edge):
                    yield (
                        f"{rows.total / data.unit:.0f} row(s) are exactly {edge:g}, just outside "
                        f"the support of {slot.describe(0)}, so they went to {rival.describe(0)}. "
                        f"If they were rounded, move them inside; if not, add mf.Dirac({edge:g})"
                    )


def _rows_with(data: Data, columns: tuple[int, ...], value: float) -> Rows | None:
    """Those that have a value in one of some columns."""

    def places(block: Block) -> Array:
        return np.flatnonzero(to_host((block.columns(columns) == value).any(axis=0))[: block.n])

    found = data.scan(lambda block: len(places(block))) if columns else 0
    return data.pick(places)[0] if found else None


def _misplaced(
    at: Pass, slot: Slot, rival: Slot, rows: Rows, columns: tuple[int, ...], edge: float
) -> bool:
    """Whether a density takes rows on an edge, of which a slot would have a share just inside."""

    def share(x: Array, of: Slot) -> float:
        block = Blocks(replace(rows, x=x)).whole
        return float(at.stack.expect(block, block.weights)[2][of.index].weights.sum())

    inside, step = rows.x.astype(float), at.engine.data.resolution(columns).finest_step / 2
    cells = inside[:, columns]
    inside[:, columns] = np.where(cells == edge, edge + (-step if edge else step), cells)
    return min(share(rows.x, rival), share(inside, slot)) > _REAL_SHARE * rows.total
