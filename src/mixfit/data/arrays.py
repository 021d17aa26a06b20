"""Checks on the arrays that users pass. None copies a numeric array."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..kernels import Array


def as_numbers(values: Any, name: str) -> Array:
    """An array of real numbers, in the type it came in if the kernels can read that."""
    if np.ma.is_masked(values):
        values = values.astype(float).filled(np.nan)
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{name} must be a rectangular array: {error}") from None
    dtype = array.dtype
    if dtype.isnative and (dtype.kind in "biu" or dtype.char in "fd"):
        return array
    if dtype.kind in "iufO":
        try:
            return array.astype(float)
        except (TypeError, ValueError) as error:
            raise TypeError(f"{name} must hold real numbers: {error}") from None
    raise TypeError(f"{name} must hold real numbers, not {dtype.name} values")


def as_matrix(x: Any) -> Array:
    """The data as `(n, d)`. Whether its cells are finite is checked block by block."""
    array = as_numbers(x, "x")
    if array.ndim not in (1, 2):
        raise ValueError(
            f"x must have shape (n,) or (n, d), a row an observation, not {array.shape}"
        )
    if array.size == 0:
        raise ValueError(f"x is empty: its shape is {array.shape}")
    return array[:, None] if array.ndim == 1 else array


def as_weights(sample_weight: Any, n_rows: int) -> Array:
    weights = np.ascontiguousarray(as_numbers(sample_weight, "sample_weight"), float)
    if weights.shape != (n_rows,):
        raise ValueError(
            f"sample_weight must have shape ({n_rows},), one a row, not {weights.shape}"
        )
    if not (weights.min() >= 0 and weights.max() < np.inf):
        row = np.argmin((weights >= 0) & (weights < np.inf))
        raise ValueError(
            f"sample_weight must be finite and at least 0: row {row} has {weights[row]}"
        )
    if not weights.any():
        raise ValueError("every sample_weight is 0, so there is nothing to fit")
    return weights


def chunks(x: Array, rows: Array | None) -> Iterator[tuple[Array, Array]]:
    """Some row numbers and those rows at a time, so that no copy is large."""
    rows = np.arange(len(x)) if rows is None else rows
    for some in np.array_split(rows, 1 + len(rows) * x.shape[1] // 2**20):
        yield some, x[some]


def refuse_infinite(x: Array, rows: Array | None, name: Callable[[int], str]) -> None:
    """Name the first cell among `rows` that is infinite."""
    for numbers, chunk in chunks(x, rows):
        for position, column in np.argwhere(np.isinf(chunk))[:1]:
            row = numbers[position]
            place = f"row {row}, column {name(column)}"
            raise ValueError(f"x is {x[row, column]} in {place}; drop or correct that row")
