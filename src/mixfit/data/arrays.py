"""Checks on the arrays that users pass. None copies a numeric array."""

from collections.abc import Callable, Iterator
from typing import cast

import numpy as np

from ..kernels import Array, DeviceArray, to_host
from .libraries import is_dask, unwrapped
from .threads import all_threads, map_and_add
from .weights import SampleWeight, bare

_CHUNK = 2**20  # cells


def is_native(dtype: np.dtype[np.generic]) -> bool:
    """Whether the kernels can read it."""
    return dtype.isnative and (dtype.kind in "biu" or dtype.char in "fd")


def refuse_dask(values: object, name: str) -> None:
    if is_dask(values):
        raise TypeError(f"this call needs {name} in memory: compute it first, or a sample of it")


def as_numbers(values: object, name: str) -> Array:
    """An array of real numbers in main memory, in a type that the kernels can read."""
    array = _as_reals(values, name)
    return array if is_native(array.dtype) else array.astype(float)


def _as_reals(values: object, name: str) -> Array:
    if type(values) is not np.ndarray:
        refuse_dask(values, name)
        values = to_host(unwrapped(values))
        if np.ma.is_masked(values):
            values = values.astype(float).filled(np.nan)
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{name} must be a rectangular array: {error}") from None
    if (dtype := array.dtype).kind in "biuf":
        return array
    if dtype.kind == "O":
        try:
            return array.astype(float)
        except (TypeError, ValueError) as error:
            raise TypeError(f"{name} must hold real numbers: {error}") from None
    if dtype.names:
        raise TypeError(
            f"{name} has named fields; view them as columns with "
            "numpy.lib.recfunctions.structured_to_unstructured"
        )
    raise TypeError(f"{name} must hold real numbers, not {dtype.name} values")


def as_matrix(x: object) -> Array:
    """The data as `(n, d)`. Whether its cells are finite is checked block by block."""
    on_device = isinstance(x, DeviceArray) and x.dtype.kind != "c"
    array = cast(Array, x) if on_device else _as_reals(x, "x")
    if array.ndim not in (1, 2):
        raise ValueError(
            f"x must have shape (n,) or (n, d), a row an observation, not {array.shape}"
        )
    if array.size == 0:
        raise ValueError(f"x is empty: its shape is {array.shape}")
    return array[:, None] if array.ndim == 1 else array


def as_weights(sample_weight: SampleWeight, n_rows: int, first_row: int = 0) -> Array:
    weights = np.ascontiguousarray(as_numbers(bare(sample_weight), "sample_weight"), float)
    if weights.shape != (n_rows,):
        raise ValueError(
            f"sample_weight must have shape ({n_rows},), one a row, not {weights.shape}"
        )
    if not (weights.min() >= 0 and weights.max() < np.inf):
        row = np.argmin((weights >= 0) & (weights < np.inf))
        raise ValueError(
            f"sample_weight must be finite and at least 0: row {first_row + row} has {weights[row]}"
        )
    return weights


def as_extra(values: Array, name: str, n_rows: int, first_row: int) -> Array:
    if values.shape[:1] != (n_rows,):
        raise ValueError(f"{name} must have an entry for each of {n_rows} rows, not {values.shape}")
    if np.isnan(values.min()):
        raise ValueError(
            f"{name} is missing in row {first_row + np.argwhere(np.isnan(values))[0, 0]}"
        )
    return values.astype(float, copy=False)


def chunks(x: Array, rows: Array | None) -> Iterator[tuple[Array, Array]]:
    """Some indices and those rows at a time, so that no copy is large."""
    n, size = len(x if rows is None else rows), 1 + _CHUNK // x.shape[1]
    for start in range(0, n, size):
        some = slice(start, min(start + size, n))
        yield (np.r_[some], x[some]) if rows is None else (rows[some], x[rows[some]])


def gaps_in(x: Array, rows: Array | None) -> frozenset[int]:
    """The columns in which some of `rows` have NaN."""
    if x.dtype.kind != "f" or not _has_nan(x):
        return frozenset()
    gaps = np.zeros(x.shape[1], bool)
    for _, chunk in chunks(x, rows):
        gaps |= to_host(np.isnan(chunk).any(axis=0))
    return frozenset(np.flatnonzero(gaps).tolist())


def _has_nan(x: Array) -> bool:
    if x.size < _CHUNK or not isinstance(x, np.ndarray):
        return bool(np.isnan(x.min()))
    parts = np.array_split(x, threads := all_threads())
    return bool(np.isnan(map_and_add(lambda part: [part.min(initial=0)], parts, threads)).any())


def column_maxima(x: Array, rows: Array | None) -> Array:
    """NaN for a column that has no value."""
    maxima = np.full(x.shape[1], -np.inf)
    for _, chunk in chunks(x, rows):
        maxima = np.maximum(maxima, to_host(np.where(np.isnan(chunk), -np.inf, chunk).max(axis=0)))
    return np.where(maxima > -np.inf, maxima, np.nan)


def refuse_infinite(x: Array, rows: Array | None, describe: Callable[[Array, int], str]) -> None:
    """Name the first cell among `rows` that is infinite."""
    for indices, chunk in chunks(x, rows):
        for place, column in np.argwhere(np.isinf(chunk := to_host(chunk)))[:1]:
            cell = describe(indices[place], column)
            raise ValueError(f"x is {chunk[place, column]} in {cell}; drop or correct that row")
