"""Rows that sum up the others, as spreadsheets have at the top or bottom of a table."""

import re

import numpy as np

from ..kernels import Array
from .reading import Sheet

_FOOT = 6  # rows of numbers at the end, among which a labelled summary may stand
_LABELS = {
    "total": re.compile(r"(grand )?(total|sum)s?:?", re.IGNORECASE),
    "mean": re.compile(r"(mean|average|avg\.?)s?:?", re.IGNORECASE),
}


def refuse_totals(sheet: Sheet, columns: list[Array]) -> None:
    """A summary must agree with the other rows. Only a total at the very end needs no label."""
    if not columns:
        return
    rows = np.flatnonzero(np.any([np.isfinite(values) for values in columns], axis=0))
    if len(rows) < 2:
        return
    places = [(row, slice(row)) for row in rows[1:][-_FOOT:]] + [(rows[0], slice(rows[1], None))]
    for row, others in places:
        filled = [(v[row], v[others]) for v in columns if np.isfinite(v[row]) and v[row]]
        kind = _labelled_kind(sheet, row, filled)
        if kind or (row == rows[-1] and _is_plainly_a_total(filled)):
            raise sheet.fault(row, f"this row is the {kind or 'total'} of the others; remove it")


def _labelled_kind(sheet: Sheet, row: int, filled: list[tuple[float, Array]]) -> str | None:
    for kind, agrees in (("total", _is_sum), ("mean", _is_mean)):
        if sheet.has_label(row, _LABELS[kind]) and any(agrees(*pair) for pair in filled):
            return kind
    return None


def _is_plainly_a_total(filled: list[tuple[float, Array]]) -> bool:
    # The sum of a few terms, as in a column of 0 and 1, may equal the last by chance.
    sums = [others for cell, others in filled if _is_sum(cell, others)]
    telling = sum(np.count_nonzero(np.nan_to_num(others)) >= 5 for others in sums)
    return bool(telling > 0 and 2 * telling >= len(filled))


def _is_sum(cell: float, others: Array) -> bool:
    return bool(abs(np.nansum(others) - cell) <= 1e-3 * abs(cell))


def _is_mean(cell: float, others: Array) -> bool:
    seen = others[np.isfinite(others)]
    return bool(len(seen) > 1 and abs(seen.mean() - cell) <= 1e-2 * abs(cell))  # often rounded
