"""The weighted rows that a pass runs over."""

from collections.abc import Callable
from functools import cached_property
from itertools import pairwise
from typing import Any, Self, TypeVar, cast

import numpy as np

from ..kernels import Array, merge_repeats
from .arrays import as_matrix, as_weights, refuse_non_finite
from .blocks import Allowance, Block, Columns, indexer
from .resolution import Resolution
from .threads import map_and_add

Derived = TypeVar("Derived")

_BLOCK_DOUBLES = 2**18  # about what a core's cache holds, and enough work to hide Python's share
_MIN_BLOCK_ROWS = 1024
_SPARE_BYTES = 100 * 2**20
_RESOLUTION_ROWS = 512
_WORTH_MERGING = 1024

# glibc hands freed memory back to the system, to be faulted in again by the next block,
# until it has once seen an allocation this large.
np.empty(30 * 2**20, np.uint8)


class Data:
    """Rows `index` of the caller's matrix `x`, or all of them, with positive weights.

    `unit` is the weight of one observation, against which a component's rows are counted.
    `keep` says whether there will be more than one pass, so that blocks are worth keeping.
    """

    def __init__(
        self,
        x: Array,
        index: Array | None = None,
        weights: Array | None = None,
        unit: float = 1.0,
        keep: bool = True,
    ) -> None:
        self.x, self.index, self.weights, self.unit, self.keep = x, index, weights, unit, keep
        self.n, self.d = len(x if index is None else index), x.shape[1]
        self.total = float(self.n if weights is None else weights.sum())
        self.unit_scale = min(self.total / self.n, 1.0)
        """Tolerances shrink by this, so that tiny weights do not end a fit early."""
        self._blocks: list[Block] = []
        self._derived: dict[object, Any] = {}

    @classmethod
    def of(cls, x: Any, sample_weight: Any = None, keep: bool = True) -> Self:
        """Validate what a user passed, and leave out the rows of weight 0."""
        matrix = as_matrix(x)
        if sample_weight is None:
            return cls(matrix, keep=keep)
        weights = as_weights(sample_weight, len(matrix))
        index = None if weights.all() else np.flatnonzero(weights)
        weights = weights if index is None else weights[index]
        return cls(matrix, index, weights, float(weights.min()), keep)

    def merged(self) -> "Data":
        """The same data with each repeated row once, if there are many."""
        if self.n < _WORTH_MERGING:
            return self
        weights = np.empty(0) if self.weights is None else self.weights
        if self.index is not None:
            weights = np.bincount(self.index, weights, len(self.x))
        index, totals = merge_repeats(self.x, weights)
        return Data(self.x, index, totals, self.unit) if len(index) else self

    def count_distinct(self, enough: int) -> int:
        """The number of distinct rows, or `enough` as soon as that many are seen."""
        seen = set()
        for row in range(self.n) if self.index is None else self.index:
            seen.add(tuple(self.x[row].tolist()))
            if len(seen) == enough:
                break
        return len(seen)

    def row_numbers(self, positions: Array) -> Array:
        return positions if self.index is None else self.index[positions]

    def row_weights(self) -> Array:
        return np.ones(self.n) if self.weights is None else self.weights

    def subset(self, positions: Array, weights: Array | None = None) -> "Data":
        unit = 1.0 if weights is None else float(weights.min())
        return Data(self.x, self.row_numbers(positions), weights, unit)

    def blocks(self, width: int) -> list[Block]:
        """Equal blocks for a model that keeps `width` numbers a row.

        Their boundaries do not depend on the number of threads, so neither does any sum.
        """
        rows = max(_BLOCK_DOUBLES // (width + self.d), _MIN_BLOCK_ROWS)
        count = -(-self.n // rows)
        count += count % 2 * (count > 1)
        if not count <= len(self._blocks) < 2 * count:
            keep = Allowance(
                self.keep * max(self.n * self.d * self.x.itemsize * 3 // 4, _SPARE_BYTES)
            )
            edges = [self.n * i // count for i in range(count + 1)]
            self._blocks = [self._block(slice(*ends), keep) for ends in pairwise(edges)]
        return self._blocks

    @cached_property
    def whole(self) -> Block:
        """All the rows as one block."""
        return self._block(slice(0, self.n), Allowance(2**62))

    def _block(self, span: slice, keep: Allowance) -> Block:
        rows = span if self.index is None else self.index[span]
        return Block(self.x, rows, span, None if self.weights is None else self.weights[span], keep)

    def map(self, function: Callable[[Block], Any], width: int, threads: int) -> Any:
        """The sum of `function(block)` over all blocks."""
        return map_and_add(function, self.blocks(width), threads)

    def values(self, columns: Columns, step: int = 1) -> Array:
        """Every `step`th row of some columns, as `(columns, rows)` doubles."""
        rows = slice(None, None, step) if self.index is None else self.index[::step]
        values = (
            self.x[:, indexer(columns)][rows] if step == 1 else self.x[rows][:, indexer(columns)]
        )
        if not np.isfinite(values).all():
            refuse_non_finite(self.x, self.row_numbers(np.arange(self.n)))
        return np.array(values.T, float, order="C")

    def derived(self, key: object, compute: Callable[[], Derived]) -> Derived:
        """Something computed from the rows, once for all the fits to them."""
        if key not in self._derived:
            self._derived[key] = compute()
        return cast(Derived, self._derived[key])

    def levels(self, column: int) -> tuple[Array, Array]:
        """A column's distinct values in order, and the weight of each."""

        def count() -> tuple[Array, Array]:
            values = self.values(range(column, column + 1))[0]
            levels, counts = np.unique(values, return_counts=True)
            return levels, counts if self.weights is None else np.bincount(
                levels.searchsorted(values), self.weights
            )

        return self.derived(("levels", column), count)

    def resolution(self, columns: Columns) -> Resolution:
        step = -(-self.n // _RESOLUTION_ROWS)
        return self.derived(("resolution", columns), lambda: Resolution(self.values(columns, step)))
