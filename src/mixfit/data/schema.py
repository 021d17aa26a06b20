"""Facts about all the rows. Those of partitions add up to those of the whole."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..kernels import Array
from .design import Design
from .tables import Level, Names, in_order
from .weights import FREQUENCIES, Weighing


class Schema(NamedTuple):
    d: int  # columns
    names: Names = None
    levels: Mapping[int, Sequence[Level]] = {}  # of text or categories
    extras: Mapping[str, tuple[int, ...]] = {}  # the shape of one row's
    gaps: frozenset[int] = frozenset()  # the columns that have missing cells
    fillers: Array | None = None  # if there are any: an observed value of each column, or NaN
    censored: frozenset[int] = frozenset()  # the columns that are known only within intervals
    window: tuple[float, float] | None = None  # (low, high], outside which nothing was recorded
    weighted: bool = False  # whether the caller gave weights
    weighing: Weighing = FREQUENCIES
    design: Design | None = None

    @property
    def plain(self) -> bool:
        """Whether each row is a vector of exact values, and nothing else."""
        return not (self.gaps or self.extras)

    def name(self, column: int) -> str:
        """How messages refer to a column."""
        return repr(self.names[column]) if self.names else str(column)

    def __add__(self, other: "Schema") -> "Schema":  # type: ignore[override]
        columns = {*self.levels, *other.levels}
        pairs = {j: (self.levels.get(j, ()), other.levels.get(j, ())) for j in columns}
        return self._replace(
            levels={j: in_order({*a, *b}, a, b) for j, (a, b) in pairs.items()},
            gaps=self.gaps | other.gaps,
            censored=self.censored | other.censored,
            window=self.window and other.window and min(self.window, other.window),
            weighing=other.weighing if self.weighing.even else self.weighing,
        )
