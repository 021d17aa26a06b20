"""Rows that sum up the others, as spreadsheets have at the top or bottom of a table."""

import re

import numpy as np

from ..kernels import Array
from .reading import Sheet

_FOOT = 6  # rows of numbers at the end, among which a labelled summary may stand
_TERMS = 5  # the sum of fewer, as in a column of 0 and 1, may equal the last row by chance
_TOTAL = re.compile(r"(grand )?(total|sum)s?:?", re.IGNORECASE)
_MEAN = re.compile(r"(mean|average|avg\.?)s?:?", re.IGNORECASE)


def refuse_totals(sheet: Sheet, columns: list[Array]) -> None:
    """A summary must agree with the other rows. Only a total at the very end needs no label."""
    if not columns:
        return
    table = np.column_stack(columns)
    rows = np.flatnonzero(np.isfinite(table).any(axis=1))
    if len(rows) < 2:
        return
    places = [(row, slice(row)) for row in rows[1:][-_FOOT:]] + [(rows[0], slice(rows[1], None))]
    for row, rest in places:
        if row != rows[-1] and not (sheet.has_label(row, _TOTAL) or sheet.has_label(row, _MEAN)):
            continue
        filled = np.isfinite(table[row]) & (table[row] != 0)
        cells, others = table[row, filled], np.ma.masked_invalid(table[rest, filled])
        is_sum = np.isclose(others.sum(axis=0).filled(0), cells, rtol=1e-3, atol=0)
        is_mean = np.isclose(others.mean(axis=0).filled(0), cells, rtol=1e-2, atol=0)  # if rounded
        telling = np.sum(is_sum & (np.count_nonzero(others.filled(0), axis=0) >= _TERMS))
        is_plain_total = row == rows[-1] and 2 * telling >= max(len(cells), 1)
        if is_plain_total or (is_sum.any() and sheet.has_label(row, _TOTAL)):
            raise sheet.fault(row, "this row is the total of the others; remove it")
        if is_mean.any() and sheet.has_label(row, _MEAN):
            raise sheet.fault(row, "this row is the mean of the others; remove it")
