"""Calls that give a result for each row, in the kind of container that the rows came in."""

from collections.abc import Callable
from functools import partial
from typing import cast

from ..kernels import Array
from ..numerics import numerics
from .base import Data
from .intake import as_table, data_of
from .libraries import in_kind, is_dask
from .tables import Bundle, Names, Table, is_one_row


def for_each_row(
    x: object,
    compute: Callable[[Data], Array],
    columns: Names,
    n_columns: int | None,
    shape: tuple[int, ...] = (),
    dtype: type = float,
) -> Array:
    """A result of this shape for each row: on the device of `x`, and lazy if `x` is."""
    if is_dask(x.parts if isinstance(x, Bundle) else x):
        from .partitions import lazily

        each = partial(for_each_row, compute=compute, columns=columns, n_columns=None)
        return cast(Array, lazily(each, x, shape, dtype))
    data, single = table_data(as_table(x, columns, n_columns, stay=True), n_columns)
    with numerics():
        out = compute(data)
    return cast(Array, in_kind(out[0] if single else out, x))


def table_data(table: Table, n_columns: int | None) -> tuple[Data, bool]:
    """The rows, and whether they are one observation given without an axis for rows."""
    single = is_one_row(table.values, n_columns)
    return data_of(table._replace(values=table.values.reshape(1, -1)) if single else table), single
