"""One M-step of one driver: the rows that it may revisit, and the constraints that it must obey."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Generic, NamedTuple, Protocol, TypeVar, cast

import numpy as np

from ..data import Columns, Data, Schema
from ..data.resolution import Resolution
from ..data.summaries import Sum
from ..kernels import Array, row_sums
from ..numerics import every
from .domains import Domain
from .parameters import Constraints, Parameters, pool, where
from .support import Support

Features = TypeVar("Features", covariant=True)
Inner = TypeVar("Inner")


class Binding(NamedTuple):
    """A family's place in one fit."""

    name: str
    domains: Mapping[str, Domain]
    support: Support
    columns: Columns
    dimension: int  # how many of its coordinates are continuous; 0 for a mass
    constraints: Constraints
    schema: Schema

    @property
    def has_gaps(self) -> bool:
        return bool(self.schema.gaps) and not self.schema.gaps.isdisjoint(self.columns)


class Batch(NamedTuple, Generic[Features]):
    """One block as the E-step leaves it to a driver."""

    features: Features
    weights: Array  # (M, rows)
    memo: Array | None = None  # from `log_density`; None at a start


class Revisit(Protocol[Features]):
    def __call__(self, function: Callable[[Batch[Features]], Sum], /) -> Sum:
        """The sum of the function over all blocks, with the same weights as before."""


class Rules(NamedTuple):
    """How the fitting method wants updates made."""

    accelerated: bool = False  # take faster steps that are not sure to raise the likelihood
    floored: bool = False  # hold collapsed spreads at a usable size, not merely above 0
    hold_small: bool = False  # leave alone a copy that has too few rows to be estimated
    least_rows: float = 0.0  # what a component is credited with, so that it can get rows again
    whole_weights: bool = False  # a search may round row weights, for an M-step that takes none
    ridge: float = 0.0  # added to the diagonal of every estimated matrix


@dataclass
class Step(Generic[Features]):
    """Estimates pass through it to obey `fixed` and `shared`, and it notes those that collapse."""

    current: Parameters
    totals: Array  # (M, 1): each copy's weight
    binding: Binding
    rows_needed: int
    data: Data
    rules: Rules
    revisit: Revisit[Features]
    penalty: Callable[[Parameters], Array] | None = None  # that a numerical M-step must add
    own_floor: Array | None = None  # where spreads are not in the data's units
    further_scatter: tuple[float, Array] | None = None  # a prior's: its rows, and their scatter
    _collapses: list[Array] = field(default_factory=list)  # shared with the steps made from it

    def __post_init__(self) -> None:
        self.constraints, self.columns = self.binding.constraints, self.binding.columns
        least = max(self.rows_needed - 0.5, 0) * self.data.unit if self.rules.hold_small else 0.0
        self._idle = None if every(enough := self.totals > least) else ~enough

    # Other views of the rows

    def through(self, unwrap: Callable[[Batch[Features]], Batch[Inner]]) -> "Step[Inner]":
        def revisit(function: Callable[[Batch[Inner]], Sum]) -> Sum:
            return self.revisit(lambda batch: function(unwrap(batch)))

        return replace(cast(Step[Inner], self), revisit=revisit)

    def on(self, batch: Batch[Inner]) -> "Step[Inner]":
        """With these as its only rows."""
        totals = row_sums(batch.weights)
        return replace(cast(Step[Inner], self), totals=totals, revisit=lambda f: f(batch))

    # Constraints

    def fixed(self, name: str) -> Array | None:
        mask = self.constraints.fixed.get(name)
        return None if mask is None else mask.repeat(len(self.totals) // len(mask), axis=0)

    def held(self, name: str) -> Array | None:
        """Where a parameter keeps its value: it is fixed, or no rows speak for it."""
        fixed = self.fixed(name)
        if self._idle is None:
            return fixed
        idle: Array = self.pool(name, ~self._idle) == 0
        return idle if fixed is None else idle | fixed

    def is_free(self, name: str) -> bool:
        return name not in self.constraints.fixed and name not in self.constraints.shared

    def pool(self, name: str, values: Array) -> Array:
        return pool(values, self.constraints.shared.get(name, 1))

    def settle(self, name: str, estimate: Array) -> Array:
        """The new value of a parameter: the estimate, but for the copies that keep theirs."""
        if self._idle is None and name not in self.constraints.fixed:
            return estimate
        return where(cast(Array, self.held(name)), self.current[name], estimate)

    def mean(self, name: str, sums: Array, totals: Array) -> Array:
        """Sums over totals, each added up over the copies that share the parameter."""
        if count := self.constraints.shared.get(name):
            sums, totals = pool(sums, count), pool(totals, count)
        return sums / totals

    def ratio(self, name: str, sums: Array, totals: Array) -> Array:
        """The new value of a parameter whose estimate is a mean."""
        return self.settle(name, self.mean(name, sums, totals))

    # Collapse

    @property
    def resolution(self) -> Resolution:
        return self.data.resolution(self.columns)

    @property
    def floor(self) -> Array:
        """The smallest spread allowed in each column."""
        if self.own_floor is not None:
            return self.own_floor
        return self.resolution.fine if self.rules.floored else self.resolution.tie

    @property
    def collapsed(self) -> Array | None:
        """`(M, columns)`: where a spread had to be held up."""
        return self._collapses[-1] if self._collapses else None

    def note_collapse(self, collapsed: Array) -> None:
        self._collapses.append(collapsed)

    def floored(self, name: str, estimate: Array, floor: Array) -> Array:
        """Hold up a measure of the spread that `name` decides. At the floor, it has collapsed."""
        wide = estimate > floor
        if every(wide):
            return estimate
        held = self.held(name)
        self.note_collapse(~wide if held is None else ~wide & ~held)
        return np.where(wide, estimate, floor)

    def spread(self, name: str, estimate: Array) -> Array:
        """The new value of a parameter that is a spread, in the units of the data."""
        return self.settle(name, self.floored(name, estimate, self.floor))

    def hold(self, collapsed: Array) -> None:
        """Leave these copies as they are: on their tied rows, the likelihood has no maximum."""
        if collapsed.any():
            self.note_collapse(collapsed)
            self._idle = collapsed if self._idle is None else collapsed | self._idle


AnyStep = Step[object]
