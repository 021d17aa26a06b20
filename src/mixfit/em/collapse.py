"""Recognising a fit that is not regular, and saying what is wrong with it."""

from collections.abc import Iterator

import numpy as np

from ..kernels import Array
from ..stacks.slot import Slot
from ..stacks.stack import Stack
from ..stacks.tree import MixtureNode
from .engine import Engine, Pass

LOST = 1e6  # losing a component must never be a way to have fewer collapsed ones


def count_flaws(at: Pass, collapsed: Array) -> Array:
    """What ranks each start before its likelihood does; 0 if it is regular."""
    return np.asarray(collapsed + at.thinly_held() + LOST * _count_lost(at))


def _count_lost(at: Pass) -> Array:
    """Components that hold no rows although one of their kind does, and so could share its own.

    A weight of 0 for a kind that the data do not want is an optimum like any other.
    """
    count = np.zeros(at.stack.n_starts)
    for slot, statistics in zip(at.stack.layout.slots, at.statistics, strict=True):
        if slot.columns and len(slot.members) > 1:
            empty = statistics[0].reshape(len(slot.members), -1) < at.engine.data.unit / 2
            if empty.any():
                free = np.array(
                    [[cells[0]._movable and not cells[0].fixed] for cells in slot.members]
                )
                count += (empty & free & ~empty.all(axis=0)).any(axis=0)
    return count


def _collapses(at: Pass) -> Iterator[tuple[Slot, int, float | None, Array]]:
    """Each collapsed member of one fit: its rows if they are too few, and its narrow columns."""
    for slot, statistics, step in zip(
        at.stack.layout.slots, at.statistics, at.update().steps, strict=True
    ):
        rows = statistics[0][:, 0] / at.engine.data.unit
        thin = slot.is_thinly_held(rows)
        narrow = np.zeros((len(rows), 1)) if step.collapsed is None else step.collapsed
        for member in np.flatnonzero(thin | narrow.any(axis=1)).tolist():
            yield slot, member, rows[member] if thin[member] else None, narrow[member]


def isolates_points(engine: Engine, collapsed: Stack, regular: Stack) -> bool:
    """Whether a collapsed fit sets aside a few points, and then explains all the rest far better.

    If so, the other fit is regular only in form: it stretches a component over a gross outlier
    or a distant block of identical rows. The collapse itself earns nothing in this comparison.
    """
    root, data = collapsed.layout.root, engine.data
    if not isinstance(root, MixtureNode):
        return False
    components = list(
        {slot.paths[member][0] for slot, member, *_ in _collapses(Pass(engine, collapsed))}
    )
    log_density, visit = collapsed.evaluate(data.whole)
    aside = root.responsibilities(visit)[components, 0, : data.n].sum(axis=0) > 0.5
    most = len(components) * data.d
    if not aside.any() or data.subset(np.flatnonzero(aside)).count_distinct(most + 1) > most:
        return False
    gains, weights = (
        (log_density - regular.evaluate(data.whole)[0])[0, : data.n],
        data.row_weights(),
    )
    return bool(gains[~aside] @ weights[~aside] > 20 * data.unit + data.total / 4)


def diagnose(at: Pass) -> list[str]:
    """What has collapsed in a single fit, why, and what would help."""
    causes: dict[str, list[str]] = {}
    for slot, member, rows, narrow in _collapses(at):
        cause = _flat(slot, narrow, at) if rows is None else _too_few(slot, rows, at)
        causes.setdefault(cause, []).append(slot.describe(member))
    return [f"{_listed(names)}: {cause}" for cause, names in causes.items()]


def _too_few(slot: Slot, rows: float, at: Pass) -> str:
    held = f"on {rows:.0f} row(s), where {slot.rows_needed} are needed"
    if at.engine.data.total / at.engine.data.unit < slot.rows_needed * len(slot.members):
        return f"{held}. Use more rows, fewer columns or components, or covariance='diag'"
    return f"{held}. If they are outliers, drop them or use t components; else fit fewer components"


def _flat(slot: Slot, narrow: Array, at: Pass) -> str:
    columns = [column for column, share in zip(slot.columns, narrow, strict=False) if share > 1e-3]
    if constant := [c for c in columns if len(at.engine.data.levels(c)[0]) == 1]:
        return f"column {_listed(constant)} is constant. Drop it, or give it a Dirac factor"
    if len(columns) > round(float(narrow.sum())):
        return f"columns {_listed(columns)} are collinear. Drop one, or use covariance='diag'"
    return (
        f"its rows are tied, with identical values in column {_listed(columns)}. "
        "Give that value a Dirac component, or fit fewer components"
    )


def _listed(items: list[str] | list[int]) -> str:
    return ", ".join(map(str, items[:5])) + f" and {len(items) - 5} more" * (len(items) > 5)
