"""Recognising a fit that is not regular, and saying what is wrong with it."""

import numpy as np

from ..kernels import Array
from ..stacks.slot import Slot
from .engine import Pass, Update


def count_flaws(at: Pass, update: Update) -> Array:
    """For each start: collapsed directions, components on too few rows, and components lost."""
    return update.collapsed + at.thinly_held() + count_lost(at)


def count_lost(at: Pass) -> Array:
    """Components that hold no rows although one of their kind does, and so could share its own.

    A weight of 0 for a kind that the data do not want is an optimum like any other.
    """
    count = np.zeros(at.stack.n_starts)
    for slot, statistics in zip(at.stack.layout.slots, at.statistics, strict=True):
        if slot.columns and len(slot.members) > 1:
            empty = statistics[0].reshape(len(slot.members), -1) < at.engine.data.unit / 2
            count += (empty & slot.estimated[:, None] & ~empty.all(axis=0)).any(axis=0)
    return count


def diagnose(at: Pass) -> list[str]:
    """What has collapsed in a single fit, why, and what would help."""
    causes: dict[str, list[str]] = {}
    steps, data = at.update().steps, at.engine.data
    for slot, statistics, step in zip(at.stack.layout.slots, at.statistics, steps, strict=True):
        rows = statistics[0][:, 0] / data.unit
        thin = slot.is_thinly_held(rows)
        narrow = np.zeros((len(rows), 1)) if step.collapsed is None else step.collapsed
        for member in np.flatnonzero(thin | narrow.any(axis=1)):
            cause = (
                _too_few(slot, rows[member], at)
                if thin[member]
                else _flat(slot, narrow[member], at)
            )
            causes.setdefault(cause, []).append(slot.describe(int(member)))
    return [f"{_listed(names)}: {cause}" for cause, names in causes.items()]


def _too_few(slot: Slot, rows: float, at: Pass) -> str:
    held = f"on {rows:.0f} row(s), where {slot.rows_needed} are needed"
    if at.engine.data.total / at.engine.data.unit < slot.rows_needed * len(slot.members):
        return f"{held}. Use more rows, fewer columns or components, or covariance='diag'"
    return f"{held}. If they are outliers, drop them or use t components; otherwise fit fewer components"


def _flat(slot: Slot, narrow: Array, at: Pass) -> str:
    columns = [column for column, share in zip(slot.columns, narrow, strict=False) if share > 1e-3]
    if constant := [c for c in columns if len(at.engine.data.levels(c)[0]) == 1]:
        return f"column {_listed(constant)} is constant. Drop it, or give it a Dirac factor"
    if len(columns) > round(float(narrow.sum())):
        return f"columns {_listed(columns)} are collinear in its rows. Drop one, or use covariance='diag'"
    return (
        f"its rows are tied, with identical values in column {_listed(columns)}. "
        "Give that value a Dirac component, or fit fewer components"
    )


def _listed(items: list[str] | list[int]) -> str:
    return ", ".join(map(str, items[:5])) + f" and {len(items) - 5} more" * (len(items) > 5)
