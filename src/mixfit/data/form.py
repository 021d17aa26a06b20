"""In what way rows are incomplete: missing cells, intervals, truncation, partly known labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..kernels import Array, to_host
from .arrays import as_matrix, as_numbers, chunks
from .design import Design
from .tables import Table
from .threads import all_threads, map_and_add
from .weights import FREQUENCIES, Weighing


@dataclass(frozen=True, eq=False)
class Intervals:
    """Censored or binned rows: each lies in `(low, high]`, or equals both if they are equal.

    An infinite end is left or right censoring. For a histogram, give the bins here and their
    counts as `sample_weight`.
    """

    low: Any
    high: Any

    def __post_init__(self) -> None:
        low, high = as_numbers(self.low, "low"), as_numbers(self.high, "high")
        low, high = (end[:, 0] if end.shape[1:] == (1,) else end for end in (low, high))
        if max(low.ndim, high.ndim) != 1 or (low.ndim == high.ndim and low.shape != high.shape):
            raise ValueError(
                f"low and high must have one shape (n,), not {low.shape} and {high.shape}"
            )
        low, high = np.array(np.broadcast_arrays(low, high), float)
        for row in np.flatnonzero(~((low <= high) & (low < np.inf) & (high > -np.inf)))[:1]:
            fault = (
                "is reversed"
                if low[row] > high[row]
                else "needs numbers, or -inf and inf for open ends"
            )
            raise ValueError(f"the interval in row {row}, from {low[row]} to {high[row]}, {fault}")
        self.__dict__.update(low=low, high=high)

    def __len__(self) -> int:
        return len(self.low)

    def __getitem__(self, rows: Any) -> "Intervals":
        return Intervals(np.atleast_1d(self.low[rows]), np.atleast_1d(self.high[rows]))


class Form(NamedTuple):
    gaps: frozenset[int] = frozenset()  # the columns that have missing cells
    fillers: Array | None = None  # if there are any: an observed value of each column, or NaN
    intervals: bool = False  # whether the matrix holds one variable's lower and upper ends
    window: tuple[float, float] | None = None  # (low, high], outside which nothing was recorded
    labels: Array | None = None  # each row's component, or -1
    names: tuple[str, ...] | None = None
    levels: Mapping[int, Sequence[Any]] = {}  # of the columns that are text or categorical
    numbers: int | Array = 0  # what the caller knows the matrix's rows as: the first, or each
    weighted: bool = False  # whether the caller gave weights
    weighing: Weighing = FREQUENCIES
    design: Design | None = None  # by the rows of the matrix

    @property
    def complete(self) -> bool:
        return self.fillers is None and not self.intervals and self.labels is None

    def name(self, column: int) -> str:
        """How messages refer to a column."""
        return repr(self.names[column]) if self.names else str(column)

    def number(self, index: Any) -> Any:
        """How messages refer to a row of the matrix."""
        return self.numbers + index if isinstance(self.numbers, int) else self.numbers[index]

    def cell(self, index: int, column: int) -> str:
        return f"row {self.number(index)}, column {self.name(column)}"


COMPLETE = Form()


def read(x: Table | Intervals, rows: Array | None) -> tuple[Array, Form]:
    """The matrix and its form. Only `rows` count, if they are given."""
    if isinstance(x, Intervals):
        return as_matrix(np.column_stack([x.low, x.high])), Form(intervals=True)
    matrix, form = as_matrix(x.values), Form(names=x.names, levels=x.levels)
    if matrix.dtype.kind != "f" or not _has_nan(matrix):
        return matrix, form
    gaps = np.zeros(matrix.shape[1], bool)
    for _, chunk in chunks(matrix, rows):
        gaps |= to_host(np.isnan(chunk).any(axis=0))
    gapped = frozenset(np.flatnonzero(gaps).tolist())
    return matrix, form._replace(gaps=gapped, fillers=column_maxima(matrix, rows))


def _has_nan(matrix: Array) -> bool:
    if matrix.size < 2**20 or not isinstance(matrix, np.ndarray):
        return bool(np.isnan(matrix.min()))
    parts = np.array_split(matrix, threads := all_threads())
    return bool(np.isnan(map_and_add(lambda part: [part.min(initial=0)], parts, threads)).any())


def column_maxima(matrix: Array, rows: Array | None) -> Array:
    """NaN for a column that has no value."""
    maxima = np.full(matrix.shape[1], -np.inf)
    for _, chunk in chunks(matrix, rows):
        maxima = np.maximum(maxima, to_host(np.where(np.isnan(chunk), -np.inf, chunk).max(axis=0)))
    return np.where(maxima > -np.inf, maxima, np.nan)


def as_labels(labels: Any, n_rows: int) -> Array:
    values = as_numbers(labels, "labels")
    if values.shape != (n_rows,):
        raise ValueError(f"labels must have shape ({n_rows},), one a row, not {values.shape}")
    valid = (values >= -1) & (values < 2**31) & (values == np.floor(values))
    for row in np.flatnonzero(~valid)[:1]:
        raise ValueError(
            f"labels count from 0, with -1 for unknown, but row {row} has {values[row]}"
        )
    return values.astype(np.int64)


def truncated(matrix: Array, form: Form, truncation: Any, rows: Array | None) -> tuple[Array, Form]:
    """The rows as intervals within the window."""
    window = as_numbers(truncation, "truncation").astype(float)
    if window.shape != (2,) or not window[0] < window[1]:
        raise ValueError(f"truncation must be (low, high) with low < high, not {truncation}")
    if not form.intervals and matrix.shape[1] > 1:
        raise ValueError(f"truncation needs univariate data, but x has {matrix.shape[1]} columns")
    (low, high), used = window.tolist(), np.arange(len(matrix)) if rows is None else rows
    ends = np.where(np.isnan(matrix), [-np.inf, np.inf], matrix[:, [0, -1]])
    lows, highs = ends[used].T
    outside = np.where(
        lows == highs,
        (lows < low) | (lows > high) | np.isinf(lows),
        (highs <= low) | (lows >= high),
    )
    for row in used[outside][:1]:
        raise ValueError(
            f"row {row} ({matrix[row].squeeze()}) lies outside the truncation window {truncation}"
        )
    if (highs == low).any():  # a mass at the lower end was evidently recorded
        low = float(np.nextafter(low, -np.inf))
    as_intervals = form._replace(gaps=frozenset(), fillers=None, levels={}, intervals=True)
    return ends.clip(low, high), as_intervals._replace(window=(low, high))


def midpoints(ends: Array) -> Array:
    """`(n, 1)` values that stand for `(n, 2)` intervals, where a start or a scale is wanted."""
    finite = np.isfinite(ends)
    sums: Array = np.where(finite, ends, 0.0).sum(axis=1, keepdims=True)
    sums /= np.maximum(finite.sum(axis=1, keepdims=True), 1)
    return sums
