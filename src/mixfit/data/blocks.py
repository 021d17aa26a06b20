"""Blocks: as many rows as stay in cache, laid out for the kernels."""

from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise
from typing import TypeVar, cast

import numpy as np

from ..kernels import LANES, Array, DeviceArray, empty, transpose
from ..numerics import cached
from .arrays import is_native
from .groups import GROUP, Groups
from .rows import Columns, Rows, indexer
from .summaries import Sum
from .threads import all_threads, map_and_add

Kept = TypeVar("Kept")

_BLOCK_DOUBLES = 2**19  # stays in cache, and is enough work to hide Python's share
_DEVICE_DOUBLES = 2**26  # enough work to hide the launches
MIN_BLOCK_ROWS = 1024
_SPARE_BYTES = 160 * 2**20  # of features kept between passes
_WORTH_TWO_THREADS = 1.5e6  # roughly counted operations, from which a pass is worth two blocks
_SCANNED_AT_ONCE = 2**21  # rows

# glibc hands NumPy's freed temporaries back to the system, to be faulted in again by the next
# block, until it has once seen an allocation this large.
np.empty(30 * 2**20, np.uint8)


def _length(n: int) -> int:
    # An odd number of lanes keeps a matrix's rows from competing for the same cache sets.
    return LANES * (-(-n // LANES) | 1)


def _padded(weights: Array | float, n: int) -> Array:
    padded = empty(1, _length(n))
    padded[0, :n], padded[0, n:] = weights, 0.0
    return padded


_ones = lru_cache(maxsize=16)(lambda n: _padded(1.0, n))


def _bytes(value: object) -> int:
    return sum(map(_bytes, value)) if isinstance(value, tuple) else getattr(value, "nbytes", 0)


class Allowance:
    """The bytes that one data set's blocks may still keep between passes."""

    def __init__(self, n_bytes: int) -> None:
        self._left = n_bytes

    def grants(self, value: object) -> bool:
        if self._left > 0:
            self._left -= _bytes(value)
        return self._left > 0


class Block:
    """A span of rows, padded to `length` with copies of the last that have weight 0.

    A *place* counts the rows of a block, from 0 to n.
    """

    def __init__(self, rows: Rows, span: slice, offset: int, allowance: Allowance) -> None:
        self.rows, self.span, self.index, self._allowance = rows, span, rows.span(span), allowance
        self.start = offset + span.start  # the position of its first row in all the data
        self.n, self.d = span.stop - span.start, rows.schema.d
        self.length = _length(self.n)
        self.sample_weights = None if rows.weights is None else rows.weights[span]
        self._kept: dict[object, object] = {}
        self.groups = (
            Groups(rows.extras[GROUP][self.index], self.length) if GROUP in rows.extras else None
        )

    @cached
    def ones(self) -> Array:
        return np.asarray(_ones(self.n), like=self.rows.x)

    @property
    def weights(self) -> Array:
        """`(1, length)`."""
        if (own := self.sample_weights) is None:
            return self.ones
        return self.kept("weights", lambda _: np.asarray(_padded(own, self.n), like=self.rows.x))

    def columns(self, columns: Columns) -> Array:
        """The `(columns, length)` matrix of doubles."""
        x = self.rows.x[self.index][:, indexer(columns)]
        matrix, finite = transpose(x if is_native(x.dtype) else x.astype(float), self.length)
        if not finite and np.isinf(matrix).any():
            self.rows.refuse_infinite(np.r_[self.index])
        return matrix

    def extra(self, name: str) -> Array:
        """An extra of k numbers a row, as `(k, length)` doubles."""
        if name not in self.rows.extras:
            raise TypeError(f"this model needs data that bring {name!r} with each row")
        return transpose(self.rows.extras[name][self.index].reshape(self.n, -1), self.length)[0]

    def kept(self, key: object, compute: Callable[["Block"], Kept]) -> Kept:
        """`compute(self)`, kept for the next pass while memory allows."""
        value = self._kept.get(key)
        if value is None:
            value = compute(self)
            if self._allowance.grants(value):
                self._kept[key] = value
        return cast(Kept, value)

    def places(self, positions: Array) -> Array:
        """Of those among some ascending positions that fall in this block."""
        first, last = positions.searchsorted([self.start, self.start + self.n])
        return np.asarray(positions[first:last] - self.start)

    def number(self, place: int) -> int:
        """What the caller knows a row as."""
        return int(self.rows.number(self.rows.indices(self.span.start + place)))

    def copy(self, places: Array) -> Rows:
        return self.rows.copy(self.span.start + places)


class Blocks:
    """Maps the rows of one array: in memory, mapped from a file, or on a device.

    `keep` says whether there will be more than one pass, so that features are worth keeping.
    `offset` is the position of the first row, where these are a partition of larger data.
    """

    def __init__(self, rows: Rows, keep: bool = True, offset: int = 0) -> None:
        self.rows, self._keep, self._offset = rows, keep, offset
        self.schema, self.extras, self.n, self.total = rows.schema, rows.extras, rows.n, rows.total
        self.unit = (
            1.0 if rows.weights is None else rows.schema.weighing.unit(rows.subject_weights())
        )
        self.observed = rows.observed if rows.extras else rows.total
        self.on_device = isinstance(rows.x, DeviceArray)
        self._blocks: list[Block] = []
        self._n_copies = -1

    def map(self, function: Callable[[Block], Sum], n_copies: int, threads: int) -> Sum:
        if n_copies != self._n_copies:
            self._n_copies, self._blocks = n_copies, self._split(n_copies)
        if len(self._blocks) == 1:
            return function(self._blocks[0])
        return map_and_add(function, self._blocks, 1 if self.on_device else threads)

    def scan(self, function: Callable[[Block], Sum]) -> Sum:
        if self.on_device:
            return self.map(function, 0, 1)
        return map_and_add(function, self._equal(-(-self.n // _SCANNED_AT_ONCE), 0), 1)

    def collect(
        self, function: Callable[[Block], Array], n_copies: int, shape: tuple[int, ...], dtype: type
    ) -> Array:
        """`function(block)` has a result for each row; this has them all, where the rows lie."""
        out: Array = np.empty((self.n, *shape), dtype, like=self.rows.x)

        def fill(block: Block) -> None:
            out[block.index] = function(block)[: block.n]

        self.map(fill, n_copies, 1 if self.n < MIN_BLOCK_ROWS else all_threads())
        return out

    @cached
    def whole(self) -> Block:
        """All the rows as one block."""
        return self._equal(1, 2**62)[0]

    def _split(self, n_copies: int) -> list[Block]:
        """Their ends do not depend on the number of threads, so no sum does."""
        doubles = _DEVICE_DOUBLES if self.on_device else _BLOCK_DOUBLES
        d = self.schema.d + len(self.schema.terms)
        size = max(doubles // (n_copies + d + 128 * self.on_device), MIN_BLOCK_ROWS)
        count = -(-self.n // size)
        shareable = not self.on_device and self.n * n_copies * (d + 2) > _WORTH_TWO_THREADS
        if count > 1 or (shareable and self.n >= MIN_BLOCK_ROWS):
            count += count % 2
        if count <= len(self._blocks) < 2 * count:  # near enough to be worth their kept features
            return self._blocks
        return self._equal(count, _SPARE_BYTES if self._keep else 0)

    def _equal(self, count: int, spare_bytes: int) -> list[Block]:
        allowance, edges = Allowance(spare_bytes), [self.n * i // count for i in range(count + 1)]
        if self.rows.extras and (firsts := self.rows.firsts) is not None:
            edges = np.unique(np.r_[firsts, self.n][firsts.searchsorted(edges)]).tolist()
        return [Block(self.rows, slice(*ends), self._offset, allowance) for ends in pairwise(edges)]
