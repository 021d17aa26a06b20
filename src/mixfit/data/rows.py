"""A row is a record: a vector of values, a weight, and any named extras.

They are sliced, merged and joined here alone, so an extra goes wherever its row does.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from ..kernels import Array, merge_repeats, to_host
from ..numerics import every
from .arrays import is_native, refuse_infinite
from .design import Design
from .schema import Schema

Columns = range | tuple[int, ...]

_WORTH_MERGING = 1024  # rows


def indexer(columns: Columns) -> slice | list[int]:
    return slice(columns.start, columns.stop) if isinstance(columns, range) else list(columns)


@dataclass(eq=False)
class Rows:
    """Some rows of the caller's matrix `x`, which is never copied.

    An *index* counts the rows of `x`, and a *position* those that are in use.
    """

    x: Array
    schema: Schema
    extras: Mapping[str, Array] = field(default_factory=dict)  # by index
    index: Array | None = None  # of each row in use; None for all
    weights: Array | None = None  # by position, and above 0
    numbers: int | Array = 0  # what the caller knows the rows of `x` as: the first, or each

    def __post_init__(self) -> None:
        self.n = len(self.x if self.index is None else self.index)
        self.total = float(self.n if self.weights is None else self.weights.sum())

    @classmethod
    def of(cls, x: Array) -> Self:
        return cls(x, Schema(x.shape[1]))

    @classmethod
    def joined(cls, pieces: Sequence["Rows"]) -> Self:
        """Of pieces that `copy` has made."""
        fields = zip(*((p.x, p.row_weights(), p.numbers) for p in pieces), strict=True)
        (x, weights, numbers), first = map(np.concatenate, fields), pieces[0]
        extras = {name: np.concatenate([p.extras[name] for p in pieces]) for name in first.extras}
        return cls(x, first.schema._replace(design=None), extras, None, weights, numbers)

    def __sizeof__(self) -> int:
        """Which tells Dask that this is costly to move."""
        return sum(int(array.nbytes) for array in (self.x, *self.extras.values()))

    def indices(self, positions: Array) -> Array:
        return positions if self.index is None else self.index[positions]

    def span(self, positions: slice = slice(None)) -> slice | Array:
        """The indices of consecutive rows, as a slice where that is possible."""
        return positions if self.index is None else self.index[positions]

    def row_weights(self) -> Array:
        return np.ones(self.n) if self.weights is None else self.weights

    def number(self, index: Array) -> Array:
        """How messages refer to some rows."""
        return self.numbers + index if isinstance(self.numbers, int) else self.numbers[index]

    def values(self, columns: Columns) -> Array:
        """Some columns, as `(columns, rows)` doubles."""
        values = self.x[self.span()][:, indexer(columns)]
        if not every(np.isfinite(values)):
            self.refuse_infinite(self.index)
        return np.array(values.T, float, order="C")

    def refuse_infinite(self, index: Array | None) -> None:
        refuse_infinite(
            self.x, index, lambda i, j: f"row {self.number(i)}, column {self.schema.name(j)}"
        )

    def take(self, positions: Array) -> Self:
        weights = None if self.weights is None else self.weights[positions]
        return replace(self, index=self.indices(positions), weights=weights)

    def copy(self, positions: Array) -> Self:
        """Some rows in main memory, with nothing of the others."""
        some, index = self.take(positions), self.indices(positions)
        extras = {name: values[index] for name, values in self.extras.items()}
        x = to_host(self.x[index])
        return replace(some, x=x, extras=extras, index=None, numbers=self.number(index))

    def merged(self) -> Self:
        """With each repeated record once, if that pays."""
        # A sum of sampling weights would no longer tell how many observations it has.
        if self.n < _WORTH_MERGING or not (self.schema.weighing.even and is_native(self.x.dtype)):
            return self
        weights = np.empty(0) if self.weights is None else self.weights
        if self.index is not None:
            weights = np.bincount(self.index, self.row_weights(), len(self.x))
        extras = np.column_stack([np.empty((len(self.x), 0)), *self.extras.values()])
        index, totals = merge_repeats(self.x, extras, weights)
        return replace(self, index=index, weights=totals) if len(index) else self

    def count_distinct(self, enough: int) -> int:
        seen = set()
        for row in range(self.n) if self.index is None else self.index:
            seen.add(tuple(self.x[row].tolist()))
            if len(seen) == enough:
                break
        return len(seen)

    def resampled(self, count: int, rng: np.random.Generator) -> Array:
        """The `(count, rows)` weights of so many bootstrap samples."""
        if self.schema.weighing.even:
            chances = self.row_weights() / self.total
            return 1.0 * rng.multinomial(self.resample_size(), chances, count)
        if (design := self.schema.design) is None:  # the rows in use were drawn one by one
            factors = Design(np.arange(self.n), np.zeros(self.n, int)).resampled(count, rng)
        else:
            factors = design.resampled(count, rng)[:, self.span()]
        return np.ascontiguousarray(factors * self.weights)

    def resample_size(self) -> int:
        """How many observations a bootstrap of frequencies draws."""
        if self.total < 2:
            raise ValueError(
                f"a bootstrap needs observations, but the counts add up to {self.total:g}"
            )
        return round(self.total)
