"""A model's view of a table, for the figures, the estimators and the command line."""

from collections.abc import Iterable
from typing import Any

from .data import rows_of
from .distributions.composite import adopt, release
from .kernels import Array


def observations(model: Any, x: Any) -> tuple[Array, list[str]]:
    """The `(n, d)` floats in the model's order of columns, with text as codes; and their names."""
    model = adopt(model)
    data = rows_of(x, columns=model.columns)
    model._check_width(data)
    if data.form.intervals:
        raise TypeError("this needs exact values, not intervals")
    names = model.columns or data.form.names or [f"column {j}" for j in range(data.d)]
    return data.x.astype(float, copy=False), list(names)


def column_levels(model: Any, n_columns: int | None = None) -> list[tuple[Any, ...] | None]:
    """The categories of each column that has any. `n_columns` serves if the model does not say."""
    model = adopt(model)
    levels: list[tuple[Any, ...] | None] = model._levels(n_columns or model._width or 1)
    return levels


def with_names(model: Any, names: Iterable[str]) -> Any:
    """The same model, for columns of these names."""
    return release(adopt(model)._named(tuple(names)))
