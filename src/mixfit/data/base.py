"""Weighted rows, wherever they lie. A source maps their blocks, and the rest follows from that."""

from collections.abc import Callable, Mapping
from typing import Protocol, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike

from ..kernels import Array, to_host
from .blocks import Block, Blocks
from .resolution import Resolution
from .rows import Columns, Rows
from .schema import Schema
from .summaries import Levels, Sum

Derived = TypeVar("Derived")

_GLIMPSE = 512  # rows
_COLUMNS_A_PASS = 16  # whose levels are counted together, where passes are slow


class Source(Protocol):
    schema: Schema
    n: int
    total: float  # of the weights
    observed: float  # the weight of the subjects: that of each group counts once
    unit: float  # the mean weight of one observation: see `Weighing`

    @property
    def extras(self) -> Mapping[str, ArrayLike]: ...

    def map(self, function: Callable[[Block], Sum], n_copies: int, threads: int) -> Sum:
        """The sum of `function(block)`, over blocks with room for so many more numbers a row."""

    def scan(self, function: Callable[[Block], Sum]) -> Sum:
        """`map`, for light work that involves no model."""


class Data:
    def __init__(self, source: Source) -> None:
        self.source, self.schema, self.map, self.scan = (
            source,
            source.schema,
            source.map,
            source.scan,
        )
        self.n, self.d, self.total, self.unit = source.n, source.schema.d, source.total, source.unit
        self.on_device = isinstance(source, Blocks) and source.on_device
        self.in_memory = isinstance(source, Blocks) and not source.on_device
        self._derived: dict[object, object] = {}

    @staticmethod
    def of(rows: Rows, keep: bool = True) -> "Data":
        return Data(Blocks(rows, keep))

    def __reduce__(self) -> tuple[type[None], tuple[()]]:
        """A pass's function can reach the data, but has no use for them on a Dask worker."""
        return type(None), ()

    @property
    def n_obs(self) -> float:
        """The number of subjects; with sampling weights, the effective number."""
        return self.source.observed / self.unit

    def derived(self, key: object, compute: Callable[[], Derived]) -> Derived:
        """Something computed from the rows, once for all the fits to them."""
        if key not in self._derived:
            self._derived[key] = compute()
        return cast(Derived, self._derived[key])

    # Rows in this process

    @property
    def blocks(self) -> Blocks:
        return cast(Blocks, self.source)

    @property
    def rows(self) -> Rows:
        return self.blocks.rows

    def merged(self) -> "Data":
        """The same data, with each repeated row once if that pays."""
        return Data.of(self.rows.merged()) if self.in_memory else self

    # A few rows, brought into memory

    def pick(self, choose: Callable[[Block], Array]) -> tuple[Rows, Array]:
        """The rows at the places that `choose` gives in each block, and their positions."""

        def chosen(block: Block) -> tuple[list[Rows], list[Array]]:
            places = choose(block)
            return [block.copy(places)], [block.start + places]

        pieces, positions = self.scan(chosen)
        return Rows.joined(pieces), np.concatenate(positions)

    def take(self, positions: Array) -> Rows:
        """The rows at some ascending positions."""
        if self.in_memory:
            return self.rows.take(positions)
        return self.pick(lambda block: block.places(positions))[0]

    @property
    def glimpse(self) -> "Data":
        """Evenly spaced rows."""
        if self.in_memory and self.n <= _GLIMPSE:
            return self
        step = -(-self.n // _GLIMPSE)
        return self.derived("glimpse", lambda: Data.of(self.take(np.arange(0, self.n, step))))

    # Summaries

    def count_distinct(self, enough: int) -> int:
        """The number of distinct rows, or `enough` as soon as that many are seen."""
        found = (self if self.in_memory else self.glimpse).rows.count_distinct(enough)
        if self.in_memory or found == enough:
            return found

        def distinct(block: Block) -> Array:
            x = np.nan_to_num(to_host(block.columns(range(block.d))), nan=np.inf)
            return np.sort(np.unique(x[:, : block.n], axis=1, return_index=True)[1][:enough])

        return self.pick(distinct)[0].count_distinct(enough)

    def levels(self, column: int) -> Levels:
        """Thinned, if there are many."""
        together = 1 if self.in_memory else _COLUMNS_A_PASS
        first = column - column % together
        group = range(first, min(first + together, self.d))
        return self.derived(("levels", first), lambda: self._count(group))[column - first]

    def all_levels(self, column: int) -> Levels:
        if not (levels := self.levels(column)).thinned:
            return levels
        return self.derived(("all levels", column), lambda: self._count((column,), np.inf))[0]

    def values_near(self, column: int, value: float) -> Array:
        """A column's distinct values. If they are thinned, it is much less so around this one."""
        if not (levels := self.levels(column)).thinned:
            return levels.values
        ends = levels.values.take(levels.values.searchsorted(value) + np.r_[-3, 3], mode="clip")
        return np.union1d(levels.values, self._count((column,), ends=ends)[0].values)

    def _count(
        self, columns: Columns, limit: float | None = None, ends: Array | None = None
    ) -> tuple[Levels, ...]:
        most = limit or (2**18 if self.in_memory else 2**12)

        def count(block: Block) -> tuple[Levels, ...]:
            x = to_host(block.columns(columns))[:, : block.n]
            x = x if ends is None else np.where((ends[0] <= x) & (x <= ends[1]), x, np.nan)
            return tuple(Levels.of(cells, block.sample_weights, most) for cells in x)

        return self.scan(count)

    def resolution(self, columns: Columns) -> Resolution:
        def measure() -> Resolution:
            sample, fillers = self.glimpse.rows.values(columns), self.schema.fillers
            if fillers is not None:
                sample = np.where(np.isnan(sample), fillers[list(columns), None], sample)
            rare = np.flatnonzero(np.ptp(sample, axis=1) == 0) if self.glimpse.n < self.n else ()
            for place in rare:  # a column may have other values than the glimpse shows
                values = self.levels(columns[place]).values[: sample.shape[1] // 2]
                sample[place, : len(values)] = values
            return Resolution(sample)

        return self.derived(("resolution", columns), measure)
