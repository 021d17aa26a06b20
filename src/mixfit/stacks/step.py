"""Constraints, and the view of them that a family gets while it updates its parameters."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, cast

import numpy as np

from ..data import Block, Columns, Data, Rows
from ..kernels import Array
from ..numerics import cached, every

# Maps `function(features, weights, memo)` over all blocks, with this pass's weights, and adds.
Revisit = Callable[[Callable[[Any, Array, Any], Any]], Any]


class Constraints(NamedTuple):
    """What ties the copies in a stack. Tied ones are the first axis of `reshape(count, -1)`."""

    shared: Mapping[str, int] = {}  # parameter -> how many copies have one value
    covariance: str = "VVV"  # volume, shape, orientation: Equal, Variable or Identity
    tied: int = 1  # how many copies "Equal" spans
    mixed: bool = False  # whether the copies stand inside a mixture
    fixed: Mapping[str, Array] = {}  # parameter -> (members, columns) mask


class Rules(NamedTuple):
    """How the fitting method wants updates made."""

    bold: bool = False  # take faster steps that are not sure to raise the likelihood
    floored: bool = False  # hold collapsed spreads at a usable size, not merely above 0
    sparing: bool = False  # leave alone a copy that has too few rows to be estimated
    least_rows: float = 0.0  # what a component is credited with, so that it can get rows again
    whole_weights: bool = False  # a search may round row weights, for an M-step that takes none
    ridge: float = 0.0  # added to the diagonal of every estimated matrix


def pool(values: Array, count: int) -> Array:
    """Give each copy the sum over the copies that it is tied to."""
    if count == 1:
        return values
    sums: Array = values.reshape(count, -1).sum(axis=0, keepdims=True)
    return sums.repeat(count, axis=0).reshape(values.shape)


def where(mask: Array, then: Array, otherwise: Array) -> Array:
    """`np.where`, with the mask aligned to the leading axes."""
    return np.where(mask.reshape(mask.shape + (1,) * (then.ndim - mask.ndim)), then, otherwise)


class Step:
    """One update of one stack. Estimates pass through it to obey `fixed` and `shared`."""

    truncation: tuple[Block, Array | None] | None = None  # the window, and `expected_rows`

    def __init__(
        self,
        current: Mapping[str, Any],
        constraints: Constraints,
        starved: Array | None,
        data: Data,
        columns: Columns,
        revisit: Revisit,
        rules: Rules,
    ) -> None:
        self.current, self.constraints, self.starved = current, constraints, starved
        self._data, self._columns = data, columns
        self.unit, self.n_rows, self.n_columns = data.unit, data.n, len(columns)
        self.revisit, self.rules = revisit, rules
        self.collapsed: Array | None = None
        """`(M, columns)`: where a spread had to be held up."""

    def fixed(self, name: str) -> Array | None:
        mask = self.constraints.fixed.get(name)
        return None if mask is None else mask.repeat(len(self.current[name]) // len(mask), axis=0)

    def held(self, name: str) -> Array | None:
        """Where a parameter keeps its value: it is fixed, or no rows speak for it."""
        fixed = self.fixed(name)
        if self.starved is None:
            return fixed
        starved: Array = self.pool(name, ~self.starved) == 0
        return starved if fixed is None else starved | fixed

    def is_free(self, name: str) -> bool:
        return name not in self.constraints.fixed and name not in self.constraints.shared

    def pool(self, name: str, values: Array) -> Array:
        return pool(values, self.constraints.shared.get(name, 1))

    def settle(self, name: str, estimate: Array) -> Array:
        if self.starved is None and name not in self.constraints.fixed:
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

    @cached
    def floor(self) -> Array:
        """The smallest spread allowed in each column."""
        resolution = self._data.resolution(self._columns)
        return resolution.fine if self.rules.floored else resolution.tie

    @property
    def least(self) -> Array:
        """About the least value in each column."""
        return self._data.resolution(self._columns).least

    @property
    def extent(self) -> Array:
        """About the range of each column."""
        return np.asarray(self._data.resolution(self._columns).greatest - self.least)

    def all_rows(self, prepare: Callable[[Array], Array]) -> Array:
        """The whole of this stack's columns, prepared once."""
        data, columns = cast(Rows, self._data), self._columns
        return data.derived(("rows", columns), lambda: prepare(data.values(columns)))

    def floored(self, name: str, estimate: Array, floor: Array) -> Array:
        """Hold up a measure of the spread that `name` decides. At the floor, it has collapsed."""
        wide = estimate > floor
        if every(wide):
            return estimate
        held = self.held(name)
        self.collapsed = ~wide if held is None else ~wide & ~held
        return np.where(wide, estimate, floor)

    def hold(self, collapsed: Array) -> None:
        """Leave these copies as they are: on their tied rows, the likelihood has no maximum."""
        if collapsed.any():
            self.collapsed = collapsed
            self.starved = collapsed if self.starved is None else collapsed | self.starved

    def spread(self, name: str, estimate: Array) -> Array:
        """The new value of a parameter that is a spread, in the units of the data."""
        return self.settle(name, self.floored(name, estimate, self.floor))
