"""From what a user passed to validated data. Each partition of a Dask collection comes here too."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from ..kernels import Array, DeviceArray
from .arrays import (
    as_extra,
    as_matrix,
    as_numbers,
    as_weights,
    chunks,
    column_maxima,
    gaps_in,
    refuse_dask,
)
from .base import Data
from .covariates import (
    COVARIATES,
    NO_CONTEXT,
    Context,
    as_groups,
    basis_of,
    column_of,
    require_same_index,
)
from .design import Design
from .groups import GROUP
from .intervals import as_window, truncated
from .labels import LABEL, are_labelled, as_labels
from .libraries import is_dask, unwrapped
from .rows import Rows
from .schema import Schema, Term
from .tables import Bundle, Names, Table, read_table
from .weights import SampleWeight, Survey, bare, by_value, declared

Window = tuple[float, float] | None


def as_table(x: object, columns: Names, n_columns: int | None = None, stay: bool = False) -> Table:
    """A tensor comes to main memory, unless it may `stay` on its device."""
    if isinstance(x, Table):
        return x
    refuse_dask(x.parts if isinstance(x, Bundle) else x, "x")
    if isinstance(x, Bundle):
        return x.table(columns)
    if isinstance(x := unwrapped(x), DeviceArray):
        return Table(x if stay else as_numbers(x, "x"))  # type: ignore[arg-type]
    if type(x) in (np.ndarray, np.memmap) and x.dtype.kind == "f":
        return Table(x)  # blocks convert what the kernels cannot read, so that nothing is copied
    return read_table(x, columns, n_columns)


def data_of(
    x: object,
    sample_weight: SampleWeight = None,
    columns: Names = None,
    context: Context = NO_CONTEXT,
) -> Data:
    """All the rows whose weight is above 0, for a pass or two."""
    return _with_weight(
        Data.of(_rows(as_table(x, columns), sample_weight, context).grouped(), keep=False)
    )


def data_to_fit(
    x: object,
    sample_weight: SampleWeight,
    labels: ArrayLike | None,
    truncation: ArrayLike | None,
    columns: Names,
    stay: bool = True,
    context: Context = NO_CONTEXT,
) -> Data:
    """Without the rows that say nothing. Those in Dask or on a device may `stay` there."""
    window = None if truncation is None else as_window(truncation)
    partitioned = stay and is_dask(x.parts if isinstance(x, Bundle) else x)
    on_device = stay and isinstance(unwrapped(x), DeviceArray)
    if context is not NO_CONTEXT:
        check_context(x, context, bare(sample_weight), labels)
        if window:
            raise TypeError("truncation cannot be combined with covariates or groups")
    if window and on_device:
        raise TypeError("truncation needs x in main memory or in Dask, not on a device")
    if (
        isinstance(sample_weight, Survey)
        and sample_weight.has_design
        and (partitioned or on_device)
    ):
        raise TypeError("clusters and strata need x in main memory, such as a NumPy array")
    if partitioned:
        data = _partitioned(x, sample_weight, labels, window, columns, context)
    else:
        rows = _rows(as_table(x, columns, stay=stay), sample_weight, context, labels, window)
        data = Data.of(_to_fit(rows))
    if (fillers := data.schema.fillers) is not None and np.isnan(fillers).any():
        if data.schema.censored and not data.n:
            raise ValueError("no row of x has anything observed")
        column = data.schema.name(int(np.isnan(fillers).argmax()))
        raise ValueError(f"column {column} has no observed value; drop it")
    return _with_weight(data)


def _with_weight(data: Data) -> Data:
    if not data.total:
        raise ValueError("every sample_weight is 0, so there is nothing to fit")
    return data


def _partitioned(
    x: object,
    sample_weight: SampleWeight,
    labels: ArrayLike | None,
    window: Window,
    columns: Names,
    context: Context,
) -> Data:
    from .partitions import Partitions

    given = {"sample_weight": bare(sample_weight), "labels": labels, **beside_x(context)}
    beside = {name: values for name, values in given.items() if values is not None}
    source = Partitions(
        x, beside, declared(sample_weight), partial(_partition, columns, window, context.terms)
    )
    if source.schema.window != window:  # one partition has moved its end, and so must all
        return _partitioned(x, sample_weight, labels, source.schema.window, columns, context)
    return Data(source)


def _partition(
    columns: Names,
    window: Window,
    terms: tuple[Term, ...],
    x: object,
    beside: Mapping[str, object],
    first_row: int,
) -> Rows:
    table = x.table(columns) if isinstance(x, Bundle) else read_table(x, columns)
    weights, labels = (cast(Array | None, beside.get(name)) for name in ("sample_weight", "labels"))
    return _to_fit(_rows(table, weights, context_in(beside, terms), labels, window, first_row))


def _rows(
    table: Table,
    sample_weight: SampleWeight,
    context: Context,
    labels: ArrayLike | None = None,
    window: Window = None,
    first_row: int = 0,
) -> Rows:
    n_rows, index, weights = len(as_matrix(table.values)), None, None
    if sample_weight is not None:
        weights = as_weights(sample_weight, n_rows, first_row)
        index = None if weights.all() else np.flatnonzero(weights)
        weights = weights if index is None else weights[index]
    if window:
        table, window = truncated(table, window, index, first_row)
    x = as_matrix(table.values)
    extras = {name: as_extra(own, name, n_rows, first_row) for name, own in table.extras.items()}
    if labels is not None:
        extras[LABEL] = as_labels(labels, n_rows, first_row)
    if context.terms:
        extras[COVARIATES] = context.matrix(n_rows, first_row)
    if context.groups is not None:
        extras[GROUP] = as_groups(context.groups, n_rows, first_row)
    shapes, gaps = {name: values.shape[1:] for name, values in extras.items()}, gaps_in(x, index)
    fillers = column_maxima(x, index) if gaps else None
    schema = Schema(
        x.shape[1],
        table.names,
        table.levels,
        shapes,
        gaps,
        fillers,
        table.censored,
        window,
        terms=context.terms,
    )
    if weights is not None:
        weighing = declared(sample_weight) or by_value(weights)
        schema = schema._replace(weighing=weighing, weighted=True)
    if isinstance(sample_weight, Survey) and sample_weight.has_design:
        design = Design.of(
            extras.get(GROUP) if sample_weight.cluster is None else sample_weight.cluster,
            sample_weight.strata,
            n_rows,
        )
        schema = schema._replace(design=design)
    return Rows(x, schema, extras, index, weights, first_row)


def _to_fit(rows: Rows) -> Rows:
    if not (rows := _informative(rows)).extras:
        return rows
    basis = basis_of(rows) if rows.schema.terms else None
    return replace(rows, schema=rows.schema._replace(basis=basis)).grouped()


def check_context(
    x: object, context: Context, weights: object = None, labels: object = None
) -> None:
    if isinstance(unwrapped(x), DeviceArray):
        raise TypeError("covariates and groups do not run on a device; pass x as a NumPy array")
    require_same_index(context, x=x, sample_weight=weights, labels=labels)


def beside_x(context: Context) -> dict[str, object]:
    """What must be partitioned with x."""
    given = {
        COVARIATES: {key: column_of(context.covariates, key) for key in context.keys},
        "groups": context.groups,
    }
    return {
        name: own
        for name, own in given.items()
        if own is not None and (name == "groups" or context.terms)
    }


def context_in(piece: Mapping[str, object], terms: tuple[Term, ...]) -> Context:
    columns = cast(Mapping[object, object], piece.get(COVARIATES, {}))
    cells = {key: getattr(own, "array", own) for key, own in columns.items()}  # with no index
    return Context(cells, piece.get("groups"), terms)


def _informative(rows: Rows) -> Rows:
    """Without the rows that have no label, and no cell that rules anything out."""
    silent: list[Array] = [np.zeros(0, int)]
    for index, chunk in chunks(rows.x, rows.index) if rows.schema.gaps else ():
        blank = index[np.flatnonzero(np.isnan(chunk).all(axis=1))]
        silent.append(blank[~are_labelled(rows, blank)])
    if not len(dropped := np.concatenate(silent)):
        return rows
    dropped = dropped if rows.index is None else rows.index.searchsorted(dropped)
    return rows.take(np.delete(np.arange(rows.n), dropped))
