"""A block: as many rows as stay in cache, laid out for the kernels."""

from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from ..kernels import LANES, Array, empty, to_host, transpose
from ..numerics import cached
from .arrays import is_native, refuse_infinite
from .form import midpoints

if TYPE_CHECKING:
    from .rows import Rows

Columns = range | tuple[int, ...]


def indexer(columns: Columns) -> slice | list[int]:
    return slice(columns.start, columns.stop) if isinstance(columns, range) else list(columns)


def _length(n: int) -> int:
    # An odd number of lanes keeps a matrix's rows from competing for the same cache sets.
    return LANES * (-(-n // LANES) | 1)


def _padded(weights: Array | float, n: int) -> Array:
    padded = empty(1, _length(n))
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
    """A span of some rows, padded to whole lanes with copies of the last that have weight 0.

    A *place* counts the rows of a block, from 0 to n.
    """

    def __init__(self, source: "Rows", span: slice, keep: Allowance) -> None:
        self._x, self._form, self._allowance = source.x, source.form, keep
        self._kept: dict[object, Any] = {}
        self.span, self.rows = span, source.indices(span)  # the latter in the caller's array
        self.start = source.offset + span.start  # the position of its first row in all the data
        self.n, self.d = span.stop - span.start, source.d
        self.length = _length(self.n)
        self.sample_weights = None if source.weights is None else source.weights[span]

    @cached
    def ones(self) -> Array:
        return np.asarray(_unit_weights(self.n), like=self._x)

    @property
    def weights(self) -> Any:
        """`(1, length)`."""
        if (own := self.sample_weights) is None:
            return self.ones
        return self.features(
            "weights", (), lambda _: np.asarray(_padded(own, self.n), like=self._x)
        )

    def columns(self, columns: Columns) -> Array:
        """The `(columns, length)` matrix of doubles. Intervals appear as their midpoints."""
        rows = self._x[self.rows]
        rows = midpoints(rows) if self._form.intervals else rows[:, indexer(columns)]
        matrix, finite = transpose(
            rows if is_native(rows.dtype) else rows.astype(float), self.length
        )
        if not finite and np.isinf(matrix).any():
            refuse_infinite(self._x, np.r_[self.rows], self._form.cell)
        return matrix

    def ends(self) -> Array:
        """The `(2, length)` ends of intervals."""
        return transpose(self._x[self.rows], self.length)[0]

    @cached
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

    # Single rows

    def places(self, positions: Array) -> Array:
        """Of those among some ascending positions that fall in this block."""
        first, last = positions.searchsorted([self.start, self.start + self.n])
        return np.asarray(positions[first:last] - self.start)

    def numbers(self, places: Any) -> Any:
        """What the caller knows these rows as."""
        return self._form.number(self._indices(places))

    def _indices(self, places: Any) -> Any:
        return self.rows.start + places if isinstance(self.rows, slice) else self.rows[places]

    def copy_out(self, places: Array) -> list[Array]:
        """Some rows in main memory, with their weights, numbers, positions and any labels."""
        x = to_host(self._x[self._indices(places)])
        weights = np.ones(len(x)) if self.sample_weights is None else self.sample_weights[places]
        labels = [] if self.labels is None else [self.labels[places]]
        return [x, weights, self.numbers(places), self.start + places, *labels]
