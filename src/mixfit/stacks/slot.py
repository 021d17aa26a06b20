"""A slot: one stack of like distributions, and what stays the same about it during a fit."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..data import Columns, Data, Form
from ..kernels import Array
from ..numerics import every
from .censoring import Censored
from .part import Part
from .readings import Marginal, Masked, Reading
from .step import Constraints, Revisit, Rules, Step


class Place(NamedTuple):
    """Where some like distributions stand in a model."""

    columns: Columns
    constraints: Constraints
    paths: list[tuple[int, ...]]  # each one's component numbers, outermost mixture first


class Slot:
    """`members[i][j]` is the distribution of the ith copy in the jth column, as the user gave it.

    With S starts, copy `i * S + s` is member i in start s.
    """

    def __init__(
        self, index: int, members: Sequence[Sequence[Part]], place: Place, form: Form
    ) -> None:
        self.index, self.members = index, members
        self.columns, self.paths = place.columns, place.paths
        self.family = family = members[0][0]
        self.reading = _reading(family, place.columns, form)
        self.rank, self.cost = self.reading.rank, max(family._cost, self.reading.cost)
        self.overhead = max(family._overhead, self.reading.overhead)
        cells = [cell for row in members for cell in row]
        self.constraints = family._constrain(
            place.constraints._replace(fixed=self._fixed_masks(cells)), len(place.columns)
        )
        diagonal, arrays = self.constraints.covariance[2] == "I", {}
        for name, parameter in family._parameters.items():
            array = parameter.stack([cell.__dict__[name] for cell in cells], family._size, diagonal)
            per_column = not (family._multivariate and parameter.rank)
            arrays[name] = (
                array.reshape(len(members), -1, *array.shape[1:]) if per_column else array
            )
        self.given = family._replace(_constraints=self.constraints, **arrays)
        """The members' own values, with NaN where they have none."""
        self.rows_needed = self.given._rows_needed(len(place.columns))
        for name in self.constraints.fixed.keys() & self.constraints.shared.keys():
            self._check_tie(name, self.constraints.shared[name])

    def _fixed_masks(self, cells: list[Part]) -> dict[str, Array]:
        names = {name for cell in cells for name in cell.fixed}
        masks = {name: np.array([name in cell.fixed for cell in cells]) for name in names}
        return {name: mask.reshape(len(self.members), -1) for name, mask in masks.items()}

    def _check_tie(self, name: str, count: int) -> None:
        mask, values = self.constraints.fixed[name], self.given.__dict__[name]
        mask, values = mask.reshape(count, -1), values.reshape(count, mask.size // count, -1)
        if (mask != mask[0]).any() or (values != values[0]).any(axis=2)[mask].any():
            raise ValueError(
                f"{name} is both tied across components and fixed, so it must be fixed "
                "in all of them, at one value"
            )

    @cached_property
    def n_parameters(self) -> int:
        cells, fixed = len(self.members) * len(self.members[0]), self.constraints.fixed
        free = {n: cells - (fixed[n].sum() if n in fixed else 0) for n in self.family._parameters}
        return round(sum(self.given._count(name) * count for name, count in free.items() if count))

    @property
    def size(self) -> int:
        """`n_parameters`; for a user's component, which need not count its own, a guess."""
        guess = 2 * len(self.members) * len(self.columns)
        return guess if self.family._foreign else self.n_parameters

    @cached_property
    def spread_size(self) -> float:
        """How many parameters of its spread each member has to itself."""
        if not self.rank or self.family._foreign:
            return self.rank
        never = 10**9  # shared among so many, a parameter counts for nothing
        apart = self.constraints._replace(
            tied=never, shared=dict.fromkeys(self.constraints.shared, never)
        )
        counts = map(self.given._replace(_constraints=apart)._count, self._spreads)
        return round(sum(counts) * len(self.members[0]))

    def step(self, part: Part, totals: Array, data: Data, revisit: Revisit, rules: Rules) -> Step:
        least = max(self.rows_needed - 0.5, 0) * data.unit if rules.sparing else 0.0
        starved = None if every(fed := totals > least) else ~fed
        return Step(part.__dict__, self.constraints, starved, data, self.columns, revisit, rules)

    @property
    def _spreads(self) -> list[str]:
        return [name for name in self.family._parameters if name not in ("mu", "df")]

    @cached_property
    def estimates_spread(self) -> Array:
        """Which members have more than their centre to estimate."""
        spreads = set(self._spreads)
        return np.array([any(spreads - set(cell.fixed) for cell in row) for row in self.members])

    @cached_property
    def owns_spread(self) -> Array:
        """Which members estimate it from their own rows alone."""
        pooled = any(name in self.constraints.shared for name in self._spreads)
        return self.estimates_spread & (not pooled)

    @cached_property
    def movable(self) -> Array:
        """Which members have anything to estimate."""
        return np.array([cells[0]._movable for cells in self.members])

    @cached_property
    def free(self) -> Array:
        """Which members have everything to estimate."""
        return np.array([cells[0]._movable and not cells[0].fixed for cells in self.members])

    @cached_property
    def given_masks(self) -> dict[str, Array]:
        """Like `constraints.fixed`, for all the values that the user gave."""
        masks = {
            name: np.array(
                [[cell.__dict__[name] is not None for cell in row] for row in self.members]
            )
            for name in self.family._parameters
        }
        return {name: mask for name, mask in masks.items() if mask.any()}

    def unstack(self, part: Part, member: int, copy: int) -> list[Any]:
        """The distributions of one copy, a column each."""
        columns = []
        for name, parameter in part._parameters.items():
            values = part.__dict__[name][copy]
            if parameter.rank:
                values = values.copy()
                values.flags.writeable = False
                columns.append([values] if part._multivariate else list(values))
            else:
                columns.append(values.tolist())
        cells = [cell._replace() for cell in self.members[member]]
        for name, values in zip(part._parameters, columns, strict=True):
            for cell, value in zip(cells, values, strict=True):
                cell.__dict__[name] = value
        return cells

    def describe(self, member: int) -> str:
        name = self.members[member][0]._name
        path = ".".join(map(str, self.paths[member]))
        return f"component {path} ({name})" if path else f"the {name}"


def _reading(family: Part, columns: Columns, form: Form) -> Reading:
    if columns and form.intervals:
        return Censored(family, columns)
    if form.gaps and not form.gaps.isdisjoint(columns):
        return (Marginal if family._integrates_gaps else Masked)(family, columns)
    return Reading(family, columns)
