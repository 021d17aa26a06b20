"""A row is a record: a vector of values, a weight, and any named extras.

They are sliced, merged and joined here alone, so an extra goes wherever its row does.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from ..kernels import Array, merge_repeats, to_host
from ..numerics import cached, every
from .arrays import is_native, refuse_infinite
from .design import Design
from .groups import GROUP, firsts_of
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

    @cached
    def observed(self) -> float:
        """The weight of the subjects."""
        return self.total if self.firsts is None else float(self.subject_weights().sum())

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
        if self.n < _WORTH_MERGING or GROUP in self.extras:
            return self
        if not (self.schema.weighing.even and is_native(self.x.dtype)):
            return self
        weights = np.empty(0) if self.weights is None else self.weights
        if self.index is not None:
            weights = np.bincount(self.index, self.row_weights(), len(self.x))
        extras = np.column_stack([np.empty((len(self.x), 0)), *self.extras.values()])
        index, totals = merge_repeats(self.x, extras, weights)
        return replace(self, index=index, weights=totals) if len(index) else self

    def count_distinct(self, enough: int) -> int:
        seen, terms = set(), [self.extras["covariates"]] if self.schema.terms else []
        for row in range(self.n) if self.index is None else self.index:
            seen.add(tuple(cell for values in (self.x, *terms) for cell in values[row].tolist()))
            if len(seen) == enough:
                break
        return len(seen)

    # A *subject* is what is observed independently: a group if there are any, or else a row.

    def grouped(self) -> Self:
        """With the rows of each group together."""
        if GROUP not in self.extras:
            return self
        numbers = self.extras[GROUP][self.span()]
        rows = (
            self
            if every(numbers[1:] >= numbers[:-1])
            else self.take(numbers.argsort(kind="stable"))
        )
        differs = rows.weights is not None and rows.weights != rows.by_row(rows.subject_weights())
        for row in rows.number(rows.indices(np.flatnonzero(differs)[:1])):
            raise ValueError(
                f"sample_weight varies within the group of row {row}; give each group one weight"
            )
        return rows

    @cached
    def firsts(self) -> Array | None:
        """The position at which each group begins."""
        return firsts_of(self.extras[GROUP][self.span()]) if GROUP in self.extras else None

    def subject_weights(self) -> Array:
        return self.row_weights() if self.firsts is None else self.row_weights()[self.firsts]

    def by_row(self, values: Array) -> Array:
        """Each subject's value, along the last axis, for each of its rows."""
        if self.firsts is None:
            return values
        return values.repeat(np.diff(self.firsts, append=self.n), axis=-1)

    def resampled(self, count: int, rng: np.random.Generator) -> Array:
        """The `(count, rows)` weights of so many bootstrap samples."""
        weights = self.subject_weights()
        if self.schema.weighing.even:
            return self.by_row(
                1.0 * rng.multinomial(self.resample_size(), weights / weights.sum(), count)
            )
        if (design := self.schema.design) is None:  # the subjects were drawn one by one
            design = Design(np.arange(len(weights)), np.zeros(len(weights), int))
            return np.ascontiguousarray(self.by_row(design.resampled(count, rng) * weights))
        return np.ascontiguousarray(design.resampled(count, rng)[:, self.span()] * self.weights)

    def resample_size(self) -> int:
        """How many subjects a bootstrap of frequencies draws."""
        if (total := float(self.subject_weights().sum())) < 2:
            raise ValueError(f"a bootstrap needs observations, but the counts add up to {total:g}")
        return round(total)
