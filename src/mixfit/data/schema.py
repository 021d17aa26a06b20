"""Facts about all the rows. Those of partitions add up to those of the whole."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..kernels import Array
from .design import Design
from .formulas import Formula
from .tables import Level, Names, in_order
from .weights import FREQUENCIES, Weighing

Term = str | int | tuple[Formula, int]  # a covariate's name or number, or a formula's column


def triangle(parts: Sequence[Array]) -> Array:
    """The R of the QR decomposition of these rows."""
    rows = np.vstack(parts)
    # Short stacks stay in cache, and wake no BLAS threads to spin beside ours.
    while len(rows) > 2 * (height := max(256, 4 * rows.shape[1])):
        whole = len(rows) // height * height
        tops = np.linalg.qr(rows[:whole].reshape(-1, height, rows.shape[1]), mode="r")
        rows = np.vstack([*tops, rows[whole:]])
    return np.asarray(np.linalg.qr(rows, mode="r"))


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
    terms: tuple[Term, ...] = ()  # what each column of the covariates is
    basis: Array | None = None  # for a fit: see `covariates.basis_of`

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
        bases = [own.basis for own in (self, other) if own.basis is not None]
        return self._replace(
            levels={j: in_order({*a, *b}, a, b) for j, (a, b) in pairs.items()},
            basis=triangle(bases) if bases else None,
            gaps=self.gaps | other.gaps,
            censored=self.censored | other.censored,
            window=self.window and other.window and min(self.window, other.window),
            weighing=other.weighing if self.weighing.even else self.weighing,
        )
