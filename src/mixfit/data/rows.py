"""Rows in one array: in memory, mapped from a file, or on a device."""

from collections.abc import Callable
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np

from ..kernels import Array, DeviceArray, merge_repeats
from ..numerics import every
from .arrays import is_native, refuse_infinite
from .base import Data
from .blocks import Allowance, Block, Columns, indexer
from .design import Design
from .form import COMPLETE, Form, midpoints
from .threads import all_threads, map_and_add

_BLOCK_DOUBLES = 2**19  # stays in cache, and is enough work to hide Python's share
_DEVICE_DOUBLES = 2**26  # enough work to hide the launches
_MIN_BLOCK_ROWS = 1024
_SPARE_BYTES = 160 * 2**20  # of features kept between passes
_WORTH_TWO_THREADS = 1.5e6  # roughly counted operations, from which a pass is worth two blocks
_WORTH_MERGING = 1024
_SCANNED_AT_ONCE = 2**21  # rows

# glibc hands NumPy's freed temporaries back to the system, to be faulted in again by the next
# block, until it has once seen an allocation this large.
np.empty(30 * 2**20, np.uint8)


class Rows(Data):
    """Rows `index` of the caller's matrix `x`, or all of them.

    `keep` says whether there will be more than one pass, so that blocks are worth keeping.
    `offset` is the position of the first row, where these are a partition of larger data.
    """

    in_memory, _LEVELS_AT_ONCE, _MOST_LEVELS = True, 1, 2**18

    def __init__(
        self,
        x: Array,
        form: Form = COMPLETE,
        index: Array | None = None,
        weights: Array | None = None,
        unit: float | None = None,
        keep: bool = True,
        offset: int = 0,
    ) -> None:
        n, d = len(x if index is None else index), 1 if form.intervals else x.shape[1]
        if weights is None:
            super().__init__(n, d, form, float(n), 1.0)
        else:
            unit = unit or form.weighing.unit(weights)
            super().__init__(n, d, form, float(weights.sum()), unit)
        self.x, self.index, self.weights, self.keep, self.offset = x, index, weights, keep, offset
        self.on_device = isinstance(x, DeviceArray)
        self._blocks: list[Block] = []
        self._width = -1

    def __sizeof__(self) -> int:
        """Which tells Dask that this is costly to move."""
        return int(self.x.nbytes)

    # Blocks

    def map(self, function: Callable[[Block], Any], width: int, threads: int) -> Any:
        if width != self._width:
            self._width, self._blocks = width, self._split(width)
        return map_and_add(function, self._blocks, 1 if self.on_device else threads)

    def scan(self, function: Callable[[Block], Any]) -> Any:
        return map_and_add(function, self._blocks_of(-(-self.n // _SCANNED_AT_ONCE), 0), 1)

    def collect(
        self, function: Callable[[Block], Array], width: int, shape: tuple[int, ...], dtype: type
    ) -> Array:
        """`function(block)` has a result for each row; this has them all, where the rows lie."""
        out: Array = np.empty((self.n, *shape), dtype, like=self.x)

        def fill(block: Block) -> None:
            out[block.span] = function(block)[: block.n]

        self.map(fill, width, all_threads())
        return out

    def _split(self, width: int) -> list[Block]:
        """Equal blocks. Their ends do not depend on the number of threads, so no sum does."""
        doubles = _DEVICE_DOUBLES if self.on_device else _BLOCK_DOUBLES
        count = -(
            -self.n // max(doubles // (width + self.d + 128 * self.on_device), _MIN_BLOCK_ROWS)
        )
        shareable = not self.on_device and self.n * width * (self.d + 2) > _WORTH_TWO_THREADS
        count += count % 2 * (count > 1 or (shareable and self.n >= _MIN_BLOCK_ROWS))
        if count <= len(self._blocks) < 2 * count:  # near enough to be worth their kept features
            return self._blocks
        return self._blocks_of(count, self.keep * _SPARE_BYTES)

    def _blocks_of(self, count: int, spare_bytes: int) -> list[Block]:
        keep, edges = Allowance(spare_bytes), [self.n * i // count for i in range(count + 1)]
        return [Block(self, slice(*ends), keep) for ends in pairwise(edges)]

    @cached_property
    def whole(self) -> Block:
        """All the rows as one block."""
        return self._blocks_of(1, 2**62)[0]

    # Shortcuts for rows at hand

    def merged(self) -> Self:
        if self.n < _WORTH_MERGING or self.form.labels is not None or not is_native(self.x.dtype):
            return self
        if not self.form.weighing.even:  # a sum would no longer tell how many observations it has
            return self
        weights = np.empty(0) if self.weights is None else self.weights
        if self.index is not None:
            weights = np.bincount(self.index, self.row_weights(), len(self.x))
        index, totals = merge_repeats(self.x, weights)
        return type(self)(self.x, self.form, index, totals, self.unit) if len(index) else self

    def take(self, positions: Array) -> "Rows":
        weights = None if self.weights is None else self.weights[positions]
        return Rows(self.x, self.form, self.indices(positions), weights)

    def count_distinct(self, enough: int) -> int:
        seen = set()
        for row in range(self.n) if self.index is None else self.index:
            seen.add(tuple(self.x[row].tolist()))
            if len(seen) == enough:
                break
        return len(seen)

    # All the rows at once

    def indices(self, positions: Any = slice(None)) -> Any:
        """Where in `x` the rows at some positions are."""
        return positions if self.index is None else self.index[positions]

    def row_weights(self) -> Array:
        return np.ones(self.n) if self.weights is None else self.weights

    def values(self, columns: Columns) -> Array:
        """Some columns, as `(columns, rows)` doubles."""
        if self.form.intervals:
            return midpoints(self.x[self.indices()]).T
        values = self.x[self.indices()][:, indexer(columns)]
        if not every(np.isfinite(values)):
            refuse_infinite(self.x, self.index, self.form.cell)
        return np.array(values.T, float, order="C")

    @cached_property
    def design(self) -> Design:
        """Of sampling weights. Unless one was given, the rows in use were drawn one by one."""
        if self.form.design is not None:
            return self.form.design
        draws = np.zeros(len(self.x), int)
        draws[self.indices()] = np.arange(self.n)
        return Design(draws, np.zeros(self.n, int))

    def resampled(self, count: int, rng: np.random.Generator) -> Array:
        """The `(count, rows)` weights of so many bootstrap samples."""
        if self.form.weighing.even:
            return 1.0 * rng.multinomial(
                self.resample_size(), self.row_weights() / self.total, count
            )
        factors = self.design.resampled(count, rng)[:, self.indices()]
        return np.ascontiguousarray(factors * self.weights)

    def resample_size(self) -> int:
        """How many observations a bootstrap of frequencies draws."""
        if self.total < 2:
            raise ValueError(
                f"a bootstrap needs observations, but the counts add up to {self.total:g}"
            )
        return round(self.total)


class OnDevice(Data):
    """Rows on a device, as a fit sees them: only through their blocks."""

    on_device = True

    def __init__(self, rows: Rows) -> None:
        super().__init__(rows.n, rows.d, rows.form, rows.total, rows.unit)
        self._rows = rows

    def map(self, function: Callable[[Block], Any], width: int, threads: int) -> Any:
        return self._rows.map(function, width, threads)


def window_of(form: Form) -> Block:
    """The truncation window, as a block of one interval."""
    return Rows(np.array([form.window]), Form(intervals=True)).whole
