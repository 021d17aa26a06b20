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
from .tables import Bundle, Names, Table, as_frame, read_table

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
        if is_dask(self.parts) or (self._is_table and as_frame(self.low) is not None):
            return  # each partition, and the columns that a model takes, are checked when read
        if self._is_table:
            ends = [np.asarray(self.low), np.asarray(self.high)]
        else:
            low, high = as_numbers(self.low, "low"), as_numbers(self.high, "high")
            low, high = (end[:, 0] if end.shape[1:] == (1,) else end for end in (low, high))
            if max(low.ndim, high.ndim) != 1 or (low.ndim == high.ndim and low.shape != high.shape):
                raise _unlike(low, high)
            ends = [end.astype(float) for end in np.broadcast_arrays(low, high)]
        for name, end in zip(("low", "high"), ends, strict=True):
            object.__setattr__(self, name, end)
        if len(self):
            self._checked(None)

    @property
    def _is_table(self) -> bool:
        return math.prod(np.shape(self.low)[1:]) > 1

    def __getitem__(self, rows: int | slice | Array) -> "Intervals":
        chosen = [rows] if isinstance(rows, int | np.integer) else rows
        return Intervals(
            *(cast(Array, getattr(e, "iloc", e))[chosen] for e in (self.low, self.high))
        )

    def table(self, columns: Names) -> Table:
        table, low, high = self._checked(columns)
        censored = np.flatnonzero((low < high).any(axis=0)).tolist() if self._is_table else [0]
        return _within(table, low, high, (-np.inf, np.inf))._replace(censored=frozenset(censored))

    def _checked(self, columns: Names) -> tuple[Table, Array, Array]:
        table, frame = read_table(self.low, columns), as_frame(self.high)
        if frame is not None and (lacking := set(table.names or ()) - {*map(str, frame.columns)}):
            raise ValueError(f"low and high need the same names, but high has no {min(lacking)!r}")
        both = table.values, read_table(self.high, table.names).values
        low, high = (as_matrix(ends).astype(float, copy=False) for ends in both)
        if low.shape != high.shape:
            raise _unlike(low, high)
        valid = (low <= high) & (low < np.inf) & (high > -np.inf)
        texts = [j for j, levels in table.levels.items() if levels and isinstance(levels[0], str)]
        valid[:, texts] = low[:, texts] == high[:, texts]
        if self._is_table:
            valid |= np.isnan(low) & np.isnan(high)
        if not valid.all():
            row, j = np.argwhere(~valid)[0].tolist()
            name = table.names[j] if table.names else j
            cell = f"row {row}, column {name!r}" if self._is_table else f"row {row}"
            if j in texts:
                raise ValueError(f"text cannot be censored, but low and high differ in {cell}")
            a, b = low[row, j], high[row, j]
            fault = "is reversed" if a > b else "needs numbers, or -inf and inf for open ends"
            raise ValueError(f"the interval in {cell}, from {a} to {b}, {fault}")
        return table, low, high


def _unlike(low: Array, high: Array) -> ValueError:
    shapes = f"{low.shape} and {high.shape}"
    return ValueError(f"low and high must have one shape, (n,) or (n, d), not {shapes}")


def _within(table: Table, low: Array, high: Array, window: tuple[float, float]) -> Table:
    low, high = np.fmax(low, window[0]), np.fmin(high, window[1])  # which NaN spans whole
    values = middles(low, high)
    values[(low == window[0]) & (high == window[1])] = np.nan
    return table._replace(values=values, extras={**table.extras, "low": low, "high": high})


@np.errstate(invalid="ignore")
def middles(low: Array, high: Array) -> Array:
    """Or the one finite end; 0 if neither is."""
    values = np.where(np.isinf(low), high, low)
    values += np.where(np.isinf(high), low, high)
    values /= 2
    return np.nan_to_num(values, copy=False)


def bounds(block: Block, column: int) -> tuple[Array, Array]:
    """The ends of a censored column's intervals."""
    return block.extra("low")[column], block.extra("high")[column]


def as_given(rows: Rows) -> Array | Intervals:
    """The rows in use as a user would pass them: `(n,)` if they have one column."""
    index = rows.indices(np.arange(rows.n))
    if not rows.schema.censored:
        return rows.x[index, 0] if rows.schema.d == 1 else rows.x[index]
    missing = np.isnan(rows.x[index]) & (rows.schema.d > 1)
    return Intervals(
        *(np.where(missing, np.nan, rows.extras[end][index]) for end in ("low", "high"))
    )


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
    texts = {j: own for j, own in table.levels.items() if own and isinstance(own[0], str)}
    table = table._replace(levels=texts, censored=frozenset({0}))
    return _within(table, ends[0], ends[1], window), window


def window_block(window: tuple[float, float]) -> Block:
    """The window as a block of one interval."""
    low, high = np.reshape(window, (2, 1, 1))
    return Blocks(Rows(middles(low, high), Schema(1), {"low": low, "high": high})).whole
