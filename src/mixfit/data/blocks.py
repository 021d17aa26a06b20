"""A block: as many rows as stay in cache, laid out for the kernels."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from ..kernels import LANES, Array, empty, transpose
from .arrays import refuse_non_finite

Columns = range | tuple[int, ...]


def indexer(columns: Columns) -> slice | list[int]:
    return slice(columns.start, columns.stop) if isinstance(columns, range) else list(columns)


def _padded(weights: Array | float, n: int) -> Array:
    # An odd number of lanes keeps a matrix's rows from competing for the same cache sets.
    padded = empty(1, LANES * (-(-n // LANES) | 1))
    padded[0, :n], padded[0, n:] = weights, 0.0
    return padded


_unit_weights = lru_cache(maxsize=16)(lambda n: _padded(1.0, n))


class Allowance:
    """The bytes that one data set's blocks may still keep between passes."""

    def __init__(self, n_bytes: int) -> None:
        self.left = n_bytes

    def grants(self, value: Any) -> bool:
        if self.left > 0:
            arrays = value if isinstance(value, tuple) else (value,)
            self.left -= sum(getattr(array, "nbytes", 0) for array in arrays)
        return self.left > 0


class Block:
    """Rows `rows` of `x`, padded to whole lanes with copies of the last that have weight 0."""

    def __init__(
        self, x: Array, rows: slice | Array, span: slice, weights: Array | None, keep: Allowance
    ) -> None:
        self._x, self._allowance = x, keep
        self._kept: dict[object, Any] = {}
        self.rows = rows  # in the caller's array
        self.span = span  # among the rows in use
        self.n = span.stop - span.start
        self.weights: Array = _unit_weights(self.n) if weights is None else _padded(weights, self.n)
        self.length = self.weights.shape[1]
        self.ones = _unit_weights(self.n)

    def columns(self, columns: Columns) -> Array:
        """The `(columns, length)` matrix of doubles."""
        matrix, finite = transpose(self._x[self.rows][:, indexer(columns)], self.length)
        if not finite:
            refuse_non_finite(self._x, np.r_[self.rows])
        return matrix

    def features(self, kind: object, columns: Columns, compute: Callable[[Array], Any]) -> Any:
        """`compute(self.columns(columns))`, kept for the next pass while memory allows."""
        features = self._kept.get((kind, columns))
        if features is None:
            features = compute(self.columns(columns))
            if self._allowance.grants(features):
                self._kept[kind, columns] = features
        return features
