"""Calls that give a result for each row, in the kind of container that the rows came in."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ..kernels import Array
from ..numerics import numerics
from .form import Intervals
from .intake import Names, as_table, rows_of
from .libraries import in_kind, is_dask
from .rows import Rows
from .tables import Table, is_one_row


def for_each_row(
    x: Any,
    compute: Callable[[Rows], Array],
    columns: Names,
    width: int | None,
    shape: tuple[int, ...] = (),
    dtype: type = float,
) -> Any:
    """A result of this shape for each row: on the device of `x`, and lazy if `x` is."""
    if is_dask(x):
        from .partitions import lazily

        return lazily(
            partial(for_each_row, compute=compute, columns=columns, width=None), x, shape, dtype
        )
    if isinstance(x, Intervals):
        rows, single = rows_of(x, keep=False), False
    else:
        rows, single = table_rows(as_table(x, columns, width, stay=True), width)
    with numerics():
        out = compute(rows)
    return in_kind(out[0] if single else out, x)


def table_rows(table: Table, width: int | None) -> tuple[Rows, bool]:
    """The rows, and whether they are one observation given without an axis for rows."""
    single = is_one_row(table.values, width)
    table = table._replace(values=table.values.reshape(1, -1)) if single else table
    return rows_of(table, keep=False), single
