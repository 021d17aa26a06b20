"""Weighted rows, wherever they lie. Each kind says who maps its blocks, and the rest follows."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar, cast

import numpy as np

from ..kernels import Array, to_host
from .blocks import Block, Columns
from .form import Form
from .resolution import Resolution
from .summaries import Levels

if TYPE_CHECKING:
    from .rows import Rows

Derived = TypeVar("Derived")

_GLIMPSE = 512  # rows


class Data:
    """`n` rows of `d` columns, with positive weights that add up to `total`.

    `unit` is the mean weight of one observation: see `Weighing`.
    A *position* counts the rows in use, from 0 to n.
    """

    in_memory: ClassVar[bool] = False  # whether all rows are in this process' main memory
    on_device = False
    _LEVELS_AT_ONCE: ClassVar[int] = 16  # columns, so that a wide table takes few passes
    _MOST_LEVELS: ClassVar[int] = 2**12

    def __init__(self, n: int, d: int, form: Form, total: float, unit: float) -> None:
        self.n, self.d, self.form, self.total, self.unit = n, d, form, total, unit
        self._derived: dict[object, Any] = {}

    def map(self, function: Callable[[Block], Any], width: int, threads: int) -> Any:
        """The sum of `function(block)` over blocks with room for `width` more numbers a row."""
        raise NotImplementedError

    def scan(self, function: Callable[[Block], Any]) -> Any:
        """`map`, for light work that involves no model."""
        return self.map(function, 0, 1)

    def merged(self) -> Self:
        """The same data, with each repeated row once if that pays."""
        return self

    @property
    def n_obs(self) -> float:
        """The number of observations; with sampling weights, the effective number."""
        return self.total / self.unit

    def derived(self, key: object, compute: Callable[[], Derived]) -> Derived:
        """Something computed from the rows, once for all the fits to them."""
        if key not in self._derived:
            self._derived[key] = compute()
        return cast(Derived, self._derived[key])

    # A few rows, brought into memory

    def pick(self, choose: Callable[[Block], Array]) -> tuple["Rows", Array]:
        """The rows at the places that `choose` gives in each block, and their positions."""
        from .rows import Rows

        pieces = self.scan(lambda block: [block.copy_out(choose(block))])
        x, weights, numbers, positions, *labels = map(np.concatenate, zip(*pieces, strict=True))
        form = self.form._replace(
            numbers=numbers, labels=labels[0] if labels else None, design=None
        )
        return Rows(x, form, weights=weights), positions

    def take(self, positions: Array) -> "Rows":
        """The rows at some ascending positions."""
        return self.pick(lambda block: block.places(positions))[0]

    @property
    def glimpse(self) -> "Rows":
        """Evenly spaced rows."""
        if self.in_memory and self.n <= _GLIMPSE:
            return cast("Rows", self)
        step = -(-self.n // _GLIMPSE)
        return self.derived("glimpse", lambda: self.take(np.arange(0, self.n, step)))

    # Summaries

    def count_distinct(self, enough: int) -> int:
        """The number of distinct rows, or `enough` as soon as that many are seen."""
        if (found := self.glimpse.count_distinct(enough)) == enough:
            return found

        def distinct(block: Block) -> Any:
            x = np.nan_to_num(to_host(block.columns(range(block.d))), nan=np.inf)
            return np.sort(np.unique(x[:, : block.n], axis=1, return_index=True)[1][:enough])

        return self.pick(distinct)[0].count_distinct(enough)

    def levels(self, column: int) -> Levels:
        """Thinned, if there are many."""
        first = column - column % self._LEVELS_AT_ONCE
        group = range(first, min(first + self._LEVELS_AT_ONCE, self.d))
        return self.derived(("levels", first), lambda: self._count(group))[column - first]

    def all_levels(self, column: int) -> Levels:
        if not (levels := self.levels(column)).thinned:
            return levels
        return self.derived(("all levels", column), lambda: self._count((column,), np.inf))[0]

    def values_near(self, column: int, value: float) -> Array:
        """A column's distinct values. If they are thinned, it is much less so around this one."""
        if not (levels := self.levels(column)).thinned:
            return levels.values
        window = levels.values.take(levels.values.searchsorted(value) + np.r_[-3, 3], mode="clip")
        return np.union1d(levels.values, self._count((column,), window=window)[0].values)

    def _count(
        self, columns: Columns, limit: float | None = None, window: Array | None = None
    ) -> tuple[Levels, ...]:
        most = limit or self._MOST_LEVELS

        def count(block: Block) -> tuple[Levels, ...]:
            x = to_host(block.columns(columns))[:, : block.n]
            x = x if window is None else np.where((window[0] <= x) & (x <= window[1]), x, np.nan)
            return tuple(Levels.of(cells, block.sample_weights, most) for cells in x)

        return tuple(self.scan(count))

    def resolution(self, columns: Columns) -> Resolution:
        def measure() -> Resolution:
            sample = self.glimpse.values(columns)
            if self.form.fillers is not None:
                sample = np.where(np.isnan(sample), self.form.fillers[list(columns), None], sample)
            rare = np.flatnonzero(np.ptp(sample, axis=1) == 0) if self.glimpse.n < self.n else ()
            for place in rare:  # a column may have other values than the glimpse shows
                values = self.levels(columns[place]).values[: sample.shape[1] // 2]
                sample[place, : len(values)] = values
            return Resolution(sample)

        return self.derived(("resolution", columns), measure)
