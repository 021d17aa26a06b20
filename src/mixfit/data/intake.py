"""From what a user passed to validated data."""

from functools import partial
from typing import Any

import numpy as np

from ..kernels import DeviceArray
from .arrays import as_matrix, as_numbers, as_weights, chunks, refuse_dask, require_weight
from .base import Data
from .design import Design
from .form import Intervals, as_labels, read, truncated
from .libraries import is_dask, unwrapped
from .rows import OnDevice, Rows
from .tables import Table, read_table
from .weights import Survey, bare, by_value, declared

Names = tuple[str, ...] | None


def as_table(x: Any, columns: Names, width: int | None = None, stay: bool = False) -> Table:
    """A tensor comes to main memory, unless it may `stay` on its device."""
    refuse_dask(x, "x")
    if isinstance(x := unwrapped(x), DeviceArray):
        return Table(x if stay else as_numbers(x, "x"))  # type: ignore[arg-type]
    if type(x) in (np.ndarray, np.memmap) and x.dtype.kind == "f":
        return Table(x)  # blocks convert what the kernels cannot read, so that nothing is copied
    return read_table(x, columns, width)


def rows_of(x: Any, sample_weight: Any = None, columns: Names = None, keep: bool = True) -> Rows:
    """The rows whose weight is above 0."""
    rows = _weighted(
        x if isinstance(x, Intervals) else as_table(x, columns), sample_weight, 0, keep
    )
    require_weight(rows.total)
    return rows


def rows_to_fit(x: Any, sample_weight: Any, labels: Any, truncation: Any, columns: Names) -> Rows:
    """With labels and truncation, and without the rows that say nothing."""
    rows = rows_of(x, sample_weight, columns)
    matrix, form = rows.x, rows.form
    if form.complete and labels is None and truncation is None:
        return rows
    _require_observations(rows)
    if truncation is not None:
        matrix, form = truncated(matrix, form, truncation, rows.index)
    if labels is not None:
        form = form._replace(labels=as_labels(labels, len(matrix)))
    rows = _informative(Rows(matrix, form, rows.index, rows.weights))
    if not rows.n:
        raise ValueError("no row of x has anything observed")
    return rows


def data_to_fit(x: Any, sample_weight: Any, labels: Any, truncation: Any, columns: Names) -> Data:
    """The same, but rows in a Dask collection or on a device stay there."""
    if not is_dask(x) and not isinstance(unwrapped(x), DeviceArray):
        return rows_to_fit(x, sample_weight, labels, truncation, columns)
    if labels is not None or truncation is not None:
        raise TypeError("labels and truncation need x in main memory, such as a NumPy array")
    if isinstance(sample_weight, Survey) and sample_weight.has_design:
        raise TypeError("clusters and strata need x in main memory, such as a NumPy array")
    if not is_dask(x):
        return OnDevice(rows_to_fit(as_table(x, None, stay=True), sample_weight, None, None, None))
    from .partitions import Partitions

    data = Partitions(x, bare(sample_weight), declared(sample_weight), partial(_partition, columns))
    _require_observations(data)
    require_weight(data.total)
    return data


def _partition(columns: Names, x: Any, sample_weight: Any, first_row: int) -> Rows:
    rows = _weighted(read_table(x, columns), sample_weight, first_row, keep=False)
    return rows if rows.form.complete else _informative(rows)


def _weighted(x: Table | Intervals, sample_weight: Any, first_row: int, keep: bool) -> Rows:
    index = weights = None
    if sample_weight is not None:
        n_rows = len(x if isinstance(x, Intervals) else as_matrix(x.values))
        weights = as_weights(sample_weight, n_rows, first_row)
        index = None if weights.all() else np.flatnonzero(weights)
        weights = weights if index is None else weights[index]
    matrix, form = read(x, index)
    if weights is not None:
        form = form._replace(weighing=declared(sample_weight) or by_value(weights), weighted=True)
    if isinstance(sample_weight, Survey) and sample_weight.has_design:
        design = Design.of(sample_weight.cluster, sample_weight.strata, len(matrix))
        form = form._replace(design=design)
    return Rows(
        matrix, form._replace(numbers=first_row) if first_row else form, index, weights, keep=keep
    )


def _informative(rows: Rows) -> Rows:
    """Without the rows that have no label, and no cell or interval that rules anything out."""
    form, silent = rows.form, []
    for indices, chunk in chunks(rows.x, rows.index):
        blank = chunk == (form.window or (-np.inf, np.inf)) if form.intervals else np.isnan(chunk)
        found = indices[np.flatnonzero(blank.all(axis=1))]
        silent.append(found if form.labels is None else found[form.labels[found] < 0])
    if not len(dropped := np.concatenate([np.zeros(0, int), *silent])):
        return rows
    dropped = dropped if rows.index is None else rows.index.searchsorted(dropped)
    return rows.take(np.delete(np.arange(rows.n), dropped))


def _require_observations(data: Data) -> None:
    if (fillers := data.form.fillers) is not None and np.isnan(fillers).any():
        column = data.form.name(int(np.isnan(fillers).argmax()))
        raise ValueError(f"column {column} has no observed value; drop it")
