"""The weighted rows that a pass runs over."""

from collections.abc import Callable
from functools import cached_property
from itertools import pairwise
from typing import Any, Self, TypeVar, cast

import numpy as np

from ..kernels import Array, merge_repeats
from .arrays import as_matrix, as_weights, chunks, refuse_infinite
from .blocks import Allowance, Block, Columns, indexer
from .form import COMPLETE, Form, Intervals, as_labels, midpoints, read, truncated
from .resolution import Resolution
from .tables import read_table
from .threads import map_and_add

Derived = TypeVar("Derived")

_BLOCK_DOUBLES = 2**19  # stays in cache, and is enough work to hide Python's share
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
        form: Form = COMPLETE,
        index: Array | None = None,
        weights: Array | None = None,
        unit: float = 1.0,
        keep: bool = True,
    ) -> None:
        self.x, self.index, self.weights, self.unit, self.keep = x, index, weights, unit, keep
        self.n, self.d = len(x if index is None else index), 1 if form.intervals else x.shape[1]
        self.form = form
        self.total = float(self.n if weights is None else weights.sum())
        self.unit_scale = min(self.total / self.n, 1.0)
        """Tolerances shrink by this, so that tiny weights do not end a fit early."""
        self._blocks: list[Block] = []
        self._width = 0
        self._derived: dict[object, Any] = {}

    @classmethod
    def of(
        cls,
        x: Any,
        sample_weight: Any = None,
        keep: bool = True,
        columns: tuple[str, ...] | None = None,
    ) -> Self:
        """Validate what a user passed, and leave out the rows of weight 0."""
        x = x if isinstance(x, Intervals) else read_table(x, columns)
        if sample_weight is None:
            return cls(*read(x, None), keep=keep)
        weights = as_weights(
            sample_weight, len(x if isinstance(x, Intervals) else as_matrix(x.values))
        )
        index = None if weights.all() else np.flatnonzero(weights)
        weights = weights if index is None else weights[index]
        return cls(*read(x, index), index, weights, float(weights.min()), keep)

    @classmethod
    def for_fit(
        cls,
        x: Any,
        sample_weight: Any,
        labels: Any,
        truncation: Any,
        columns: tuple[str, ...] | None = None,
    ) -> "Data":
        """With labels and truncation, and without the rows that say nothing."""
        data = cls.of(x, sample_weight, columns=columns)
        if data.form.complete and labels is None and truncation is None:
            return data
        matrix, form = data.x, data.form
        for column in () if form.fillers is None else np.flatnonzero(np.isnan(form.fillers))[:1]:
            raise ValueError(f"column {form.name(column)} has no observed value; drop it")
        if truncation is not None:
            matrix, form = truncated(matrix, form, truncation, data.index)
        if labels is not None:
            form = form._replace(labels=as_labels(labels, len(matrix)))
        everything = (form.window or (-np.inf, np.inf)) if form.intervals else np.nan
        silent = np.concatenate(
            [
                np.isclose(c, everything, 0, 0, equal_nan=True).all(axis=1)
                for _, c in chunks(matrix, data.index)
            ]
        )
        if form.labels is not None:
            silent &= form.labels[data.row_numbers(np.arange(data.n))] < 0
        data = cls(matrix, form, data.index, data.weights, data.unit)
        if silent.all():
            raise ValueError("no row of x has anything observed")
        kept = np.flatnonzero(~silent)
        return (
            data.subset(kept, data.weights if data.weights is None else data.weights[kept])
            if silent.any()
            else data
        )

    def merged(self) -> "Data":
        """The same data with each repeated row once, if there are many."""
        if self.n < _WORTH_MERGING or self.form.labels is not None:
            return self
        weights = np.empty(0) if self.weights is None else self.weights
        if self.index is not None:
            weights = np.bincount(self.index, self.row_weights(), len(self.x))
        index, totals = merge_repeats(self.x, weights)
        return Data(self.x, self.form, index, totals, self.unit) if len(index) else self

    def resample_size(self) -> int:
        """How many rows a bootstrap draws."""
        if self.total < self.n - 0.5:
            raise ValueError(
                "a bootstrap reads sample_weight as counts of rows, but these average below 1"
            )
        return round(self.total)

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
        return Data(self.x, self.form, self.row_numbers(positions), weights, unit)

    def _split(self, width: int) -> list[Block]:
        """Equal blocks for a model that keeps `width` numbers a row.

        Their boundaries do not depend on the number of threads, so neither does any sum.
        """
        rows = max(_BLOCK_DOUBLES // (width + self.d), _MIN_BLOCK_ROWS)
        count = -(-self.n // rows)
        count += count % 2 * (count > 1)
        if count <= len(self._blocks) < 2 * count:  # near enough to be worth their kept features
            return self._blocks
        keep = Allowance(self.keep * max(self.n * self.d * self.x.itemsize * 3 // 4, _SPARE_BYTES))
        edges = [self.n * i // count for i in range(count + 1)]
        return [self._block(slice(*ends), keep) for ends in pairwise(edges)]

    @cached_property
    def whole(self) -> Block:
        """All the rows as one block."""
        return self._block(slice(0, self.n), Allowance(2**62))

    @cached_property
    def window(self) -> Block:
        """The truncation window, as a block of one interval."""
        return Data(np.array([self.form.window]), Form(intervals=True)).whole

    def _block(self, span: slice, keep: Allowance) -> Block:
        rows = span if self.index is None else self.index[span]
        return Block(
            self.x,
            self.form,
            rows,
            span,
            None if self.weights is None else self.weights[span],
            keep,
        )

    def map(self, function: Callable[[Block], Any], width: int, threads: int) -> Any:
        """The sum of `function(block)` over all blocks."""
        if width != self._width:
            self._width, self._blocks = width, self._split(width)
        return map_and_add(function, self._blocks, threads)

    def values(self, columns: Columns, step: int = 1) -> Array:
        """Every `step`th row of some columns, as `(columns, rows)` doubles."""
        rows = slice(None, None, step) if self.index is None else self.index[::step]
        if self.form.intervals:
            return midpoints(self.x[rows]).T
        chosen = indexer(columns)
        values = self.x[:, chosen][rows] if step == 1 else self.x[rows][:, chosen]
        if not np.isfinite(values).all():
            refuse_infinite(self.x, self.index, self.form.name)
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
            seen = ~np.isnan(values) if column in self.form.gaps else slice(None)
            levels, counts = np.unique(values[seen], return_counts=True)
            if self.weights is None:
                return levels, counts
            return levels, np.bincount(levels.searchsorted(values[seen]), self.weights[seen])

        return self.derived(("levels", column), count)

    def resolution(self, columns: Columns) -> Resolution:
        def measure() -> Resolution:
            sample = self.values(columns, -(-self.n // _RESOLUTION_ROWS))
            if self.form.fillers is not None:
                sample = np.where(np.isnan(sample), self.form.fillers[list(columns), None], sample)
            return Resolution(sample)

        return self.derived(("resolution", columns), measure)
