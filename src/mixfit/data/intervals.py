"""Values that are known only within intervals, and the window of truncated data.

The extras "low" and "high" have each cell's ends. Its value stands in for it where a start or a
scale is wanted: the middle, or the one finite end, or NaN if the interval rules nothing out.
"""

import math
from dataclasses import dataclass
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from ..errors import FitError
from ..kernels import Array
from .arrays import as_matrix, as_numbers
from .base import Data
from .blocks import Block, Blocks
from .libraries import is_dask
from .rows import Rows
from .schema import Schema
from .tables import Bundle, Names, Table, read_table

_MOST_EDGES = 2**16  # of bins that are worth counting


@dataclass(frozen=True, eq=False)
class Intervals(Bundle):
    """Censored or binned rows: each lies in `(low, high]`, or equals both if they are equal.

    An infinite end is left or right censoring. For a histogram, give the bins here and their
    counts as `sample_weight`. For a `Product`, give two like tables that differ only in the
    censored cells.
    """

    low: ArrayLike
    high: ArrayLike

    def __post_init__(self) -> None:
        if is_dask(self.low) or is_dask(self.high):
            return  # each partition is checked as it is read
        if not self._is_table:
            low, high = as_numbers(self.low, "low"), as_numbers(self.high, "high")
            low, high = (end[:, 0] if end.shape[1:] == (1,) else end for end in (low, high))
            if max(low.ndim, high.ndim) != 1 or (low.ndim == high.ndim and low.shape != high.shape):
                raise _unlike(low, high)
            for name, ends in zip(("low", "high"), np.broadcast_arrays(low, high), strict=True):
                object.__setattr__(self, name, ends.astype(float))
        self.table(None)

    @property
    def _is_table(self) -> bool:
        return math.prod(np.shape(self.low)[1:]) > 1

    def __getitem__(self, rows: int | slice | Array) -> "Intervals":
        chosen = [rows] if isinstance(rows, int | np.integer) else rows
        return Intervals(cast(Array, self.low)[chosen], cast(Array, self.high)[chosen])

    def table(self, columns: Names) -> Table:
        table = read_table(self.low, columns)
        both = table.values, read_table(self.high, table.names).values
        low, high = (as_matrix(ends).astype(float, copy=False) for ends in both)
        if low.shape != high.shape:
            raise _unlike(low, high)
        valid = (low <= high) & (low < np.inf) & (high > -np.inf)
        missing = np.isnan(low) & np.isnan(high) & self._is_table
        for row, j in np.argwhere(~(valid | missing))[:1]:
            cell = f"row {row}, column {(table.names or range(j + 1))[j]!r}"
            fault = "needs numbers, or -inf and inf for open ends"
            raise ValueError(
                f"the interval in {cell if self._is_table else f'row {row}'}, from {low[row, j]} "
                f"to {high[row, j]}, {'is reversed' if low[row, j] > high[row, j] else fault}"
            )
        censored = np.flatnonzero((low < high).any(axis=0)).tolist() if self._is_table else [0]
        return _within(table, low, high, (-np.inf, np.inf))._replace(censored=frozenset(censored))


def _unlike(low: Array, high: Array) -> ValueError:
    shapes = f"{low.shape} and {high.shape}"
    return ValueError(f"low and high must have one shape, (n,) or (n, d), not {shapes}")


def _within(table: Table, low: Array, high: Array, window: tuple[float, float]) -> Table:
    low, high = np.fmax(low, window[0]), np.fmin(high, window[1])  # which NaN spans whole
    values = np.where((low == window[0]) & (high == window[1]), np.nan, middles(low, high))
    return table._replace(values=values, extras={**table.extras, "low": low, "high": high})


def middles(low: Array, high: Array) -> Array:
    """Or the one finite end; 0 if neither is."""
    ends = np.array([low, high])
    finite = np.isfinite(ends)
    return np.asarray(np.where(finite, ends, 0.0).sum(axis=0) / np.maximum(finite.sum(axis=0), 1))


def bounds(block: Block, column: int) -> tuple[Array, Array]:
    """The ends of a censored column's intervals."""
    return block.extra("low")[column], block.extra("high")[column]


def as_given(rows: Rows) -> Array | Intervals:
    """The rows in use as a user would pass them: `(n,)` if they have one column."""
    index = rows.indices(np.arange(rows.n))
    if rows.schema.censored:
        return Intervals(rows.extras["low"][index], rows.extras["high"][index])
    return rows.x[index, 0] if rows.schema.d == 1 else rows.x[index]


def describe(row: Rows) -> str:
    """For a message about a single row."""
    cells = np.array([row.extras["low"], row.extras["high"]]) if row.schema.censored else row.x
    return np.array2string(cells.squeeze(), threshold=12, separator=", ")


def require_a_bound(data: Data) -> None:
    """If some value lies in every interval, then all the mass there explains them all."""
    if not data.schema.censored:
        return
    ends = np.array(
        data.scan(lambda b: [(b.extra("low").max(axis=1), b.extra("high").min(axis=1))])
    )
    for column in sorted(data.schema.censored):
        if (low := ends[:, 0, column].max()) < (high := ends[:, 1, column].min()):
            where = f" in column {data.schema.name(column)}" if data.d > 1 else ""
            raise FitError(
                f"every row is censored{where}, and any value from {low:g} to {high:g} agrees with "
                "them all, so the likelihood has no maximum. Add rows in which the event was seen"
            )


def count_bins(data: Data, column: int) -> float:
    """Into how many stretches intervals cut a column; infinite if some value is exact."""

    def edges(block: Block) -> tuple[int, list[Array]]:
        low, high = bounds(block, column)
        return int((low == high).any()), [np.union1d(low, high)[:_MOST_EDGES]]

    if column not in data.schema.censored:
        return math.inf
    exact, found = data.scan(edges)
    ends = data.schema.window or (-np.inf, np.inf)
    return math.inf if exact else len(np.union1d(np.concatenate(found), ends)) - 1


def bin_edges(rows: Rows) -> Array | None:
    """Of the bins in which new data would be recorded; None if every value is exact."""
    if not rows.schema.censored:
        return None
    ends = np.hstack([rows.extras[name][rows.span()] for name in ("low", "high")])
    if rows.schema.d == 1 and not np.diff(ends).any():
        return None
    edges = np.union1d(ends, (-np.inf, np.inf))
    if rows.schema.d > 1 or (np.diff(edges.searchsorted(ends)) != 1).any():
        raise ValueError(
            "new data cannot be drawn for censored rows; only bins that do not overlap can be"
        )
    return edges


# Truncation


def as_window(truncation: ArrayLike) -> tuple[float, float]:
    window = as_numbers(truncation, "truncation").astype(float)
    if window.shape != (2,) or not window[0] < window[1]:
        raise ValueError(f"truncation must be (low, high) with low < high, not {truncation!s}")
    return float(window[0]), float(window[1])


def truncated(
    table: Table, window: tuple[float, float], used: Array | None, first_row: int
) -> tuple[Table, tuple[float, float]]:
    """The rows as intervals within the window; and the window, with its lower end if a row is."""
    x, (low, high) = as_matrix(table.values), window
    if x.shape[1] > 1:
        raise ValueError(f"truncation needs univariate data, but x has {x.shape[1]} columns")
    used = np.arange(len(x)) if used is None else used
    ends = [table.extras.get(name, x).astype(float, copy=False) for name in ("low", "high")]
    lows, highs = (end[used, 0] for end in ends)
    beyond = (lows < low) | (lows > high) | np.isinf(lows)
    for row in used[np.where(lows == highs, beyond, (highs <= low) | (lows >= high))][:1]:
        value = np.unique([end[row] for end in ends]).squeeze()
        raise ValueError(
            f"row {first_row + row} ({value}) lies outside the truncation window "
            f"({low:.15g}, {high:.15g})"
        )
    if (highs == low).any():  # a mass at the lower end was evidently recorded
        window = float(np.nextafter(low, -np.inf)), high
    table = table._replace(levels={}, censored=frozenset({0}))
    return _within(table, ends[0], ends[1], window), window


def window_block(window: tuple[float, float]) -> Block:
    """The window as a block of one interval."""
    low, high = np.reshape(window, (2, 1, 1))
    return Blocks(Rows(middles(low, high), Schema(1), {"low": low, "high": high})).whole
