"""A block: as many rows as stay in cache, laid out for the kernels."""

from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from ..kernels import LANES, Array, empty, transpose
from .arrays import refuse_infinite
from .form import Form, midpoints

Columns = range | tuple[int, ...]


def indexer(columns: Columns) -> slice | list[int]:
    return slice(columns.start, columns.stop) if isinstance(columns, range) else list(columns)


def _padded(weights: Array | float, n: int) -> Array:
    # An odd number of lanes keeps a matrix's rows from competing for the same cache sets.
    padded = empty(1, LANES * (-(-n // LANES) | 1))
    padded[0, :n], padded[0, n:] = weights, 0.0
    return padded


_unit_weights = lru_cache(maxsize=16)(lambda n: _padded(1.0, n))


def _size(value: Any) -> int:
    return sum(map(_size, value)) if isinstance(value, tuple) else getattr(value, "nbytes", 0)


class Allowance:
    """The bytes that one data set's blocks may still keep between passes."""

    def __init__(self, n_bytes: int) -> None:
        self.left = n_bytes

    def grants(self, value: Any) -> bool:
        if self.left > 0:
            self.left -= _size(value)
        return self.left > 0


class Block:
    """Rows `rows` of `x`, padded to whole lanes with copies of the last that have weight 0."""

    def __init__(
        self,
        x: Array,
        form: Form,
        rows: slice | Array,
        span: slice,
        weights: Array | None,
        keep: Allowance,
    ) -> None:
        self._x, self._form, self._allowance = x, form, keep
        self._kept: dict[object, Any] = {}
        self.rows = rows  # in the caller's array
        self.span = span  # among the rows in use
        self.n = span.stop - span.start
        self.weights: Array = _unit_weights(self.n) if weights is None else _padded(weights, self.n)
        self.length = self.weights.shape[1]
        self.ones = _unit_weights(self.n)

    def columns(self, columns: Columns) -> Array:
        """The `(columns, length)` matrix of doubles. Intervals appear as their midpoints."""
        rows = self._x[self.rows]
        rows = midpoints(rows) if self._form.intervals else rows[:, indexer(columns)]
        matrix, finite = transpose(rows, self.length)
        if not finite:
            refuse_infinite(self._x, np.r_[self.rows], self._form.name)
        return matrix

    def ends(self) -> Array:
        """The `(2, length)` ends of intervals."""
        return transpose(self._x[self.rows], self.length)[0]

    @cached_property
    def labels(self) -> Array | None:
        labels = self._form.labels
        return (
            None if labels is None else np.pad(labels[self.rows], (0, self.length - self.n), "edge")
        )

    def features(self, kind: object, columns: Columns, compute: Callable[["Block"], Any]) -> Any:
        """`compute(self)`, kept for the next pass while memory allows."""
        features = self._kept.get((kind, columns))
        if features is None:
            features = compute(self)
            if self._allowance.grants(features):
                self._kept[kind, columns] = features
        return features
