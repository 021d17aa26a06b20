"""Calls that give a result for each row, in the kind of container that the rows came in."""

from collections.abc import Callable, Mapping
from typing import cast

from ..kernels import Array
from ..numerics import numerics
from .base import Data
from .covariates import NO_CONTEXT, Context
from .intake import as_table, beside_x, check_context, context_in, data_of
from .libraries import in_kind, is_dask
from .tables import Bundle, Names, Table, is_one_row


def for_each_row(
    x: object,
    compute: Callable[[Data], Array],
    columns: Names,
    n_columns: int | None,
    context: Context,
    shape: tuple[int, ...] = (),
    dtype: type = float,
) -> Array:
    """A result of this shape for each row: on the device of `x`, and lazy if `x` is."""
    if is_dask(x.parts if isinstance(x, Bundle) else x):
        from .partitions import lazily

        if context.groups is not None:
            raise TypeError("predictions for groups need x in memory: compute it first")
        terms = context.terms

        def each(own: object, piece: Mapping[str, object]) -> Array:
            return for_each_row(own, compute, columns, None, context_in(piece, terms))

        return cast(Array, lazily(each, x, beside_x(context), shape, dtype))
    if context is not NO_CONTEXT:
        check_context(x, context)
    data, single = table_data(as_table(x, columns, n_columns, stay=True), n_columns, context)
    with numerics():
        out = compute(data)
    return cast(Array, in_kind(out[0] if single else out, x))


def table_data(
    table: Table, n_columns: int | None, context: Context = NO_CONTEXT
) -> tuple[Data, bool]:
    """The rows, and whether they are one observation given without an axis for rows."""
    single = is_one_row(table.values, n_columns)
    table = table._replace(values=table.values.reshape(1, -1)) if single else table
    return data_of(table, None, None, context), single
