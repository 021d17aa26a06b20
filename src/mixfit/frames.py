"""A model's view of a data frame, for code that works with the numbers itself."""

from typing import Any

from .data import rows_of
from .distributions.composite import adopt
from .kernels import Array


def as_table(model: Any, x: Any) -> tuple[Array, list[str]]:
    """The `(n, d)` floats in the model's order of columns, with text as codes; and their names."""
    model = adopt(model)
    data = rows_of(x, columns=model.columns)
    model._check_width(data)
    if data.form.intervals:
        raise TypeError("this needs exact values, not intervals")
    names = model.columns or data.form.names or [f"column {j}" for j in range(data.d)]
    return data.x.astype(float, copy=False), list(names)
