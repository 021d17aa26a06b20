"""A slot: some like distributions of a model, and the driver that is bound to them for a fit."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..data import Block, Columns, Data, Schema
from ..drivers import AnyDriver, AnyStep, Batch, Binding, Parameters, Step
from ..drivers.censored import Censored
from ..drivers.coefficients import Coefficients
from ..drivers.parameters import Constraints
from ..drivers.pulls import Pull
from ..drivers.step import Revisit, Rules
from ..drivers.wrappers import Masked
from ..kernels import Array
from ..numerics import cached
from .value import Value


class Place(NamedTuple):
    """Where some like distributions stand in a model."""

    columns: Columns
    constraints: Constraints
    paths: list[tuple[int, ...]]  # each one's component numbers, outermost mixture first


class Slot:
    """`members[i][j]` is the ith distribution for the jth column, as the user gave it.

    With S starts, copy `i * S + s` is member i in start s.
    """

    def __init__(
        self,
        index: int,
        members: Sequence[Sequence[Value]],
        place: Place,
        schema: Schema,
        pull: Pull | None,
    ) -> None:
        self.index, self.members, self.columns, self._paths = index, members, place[0], place.paths
        self.family = family = members[0][0]
        cells = [cell for row in members for cell in row]
        fixed = self._masks(lambda cell, n: n in cell.fixed) if any(c.fixed for c in cells) else {}
        self.driver = _driver(
            members, place._replace(constraints=place.constraints._replace(fixed=fixed)), schema
        )
        self.name, self.domains, self.support, _, self.dimension, self.constraints, _ = (
            self.driver.binding
        )
        self.traits, self.pull = self.driver.traits, pull
        self.rows_needed = 0 if pull else self.driver.rows_needed
        self.is_conditional = bool(family._linears or family._settings)
        self._key = (
            type(self.driver),
            family._kind,
            place.columns,
            *(np.all(fixed.get(n)) for n in family._linears),
        )
        self.given = Parameters({name: self._stacked(name, cells) for name in self.domains})
        """The members' own values, with NaN where they have none."""
        for name in fixed.keys() & self.constraints.shared.keys():
            self._check_tie(name, self.constraints.shared[name])

    def _stacked(self, name: str, cells: list[Value]) -> Array:
        domain = self.domains[name]
        values = domain.stack([c._given(name) for c in cells], self.family._size, self.constraints)
        by_column = not (
            isinstance(domain, Coefficients) or (self.family._multivariate and domain.ndim)
        )
        return values.reshape(len(self.members), -1, *values.shape[1:]) if by_column else values

    def _masks(self, test: Callable[[Value, str], bool]) -> dict[str, Array]:
        """`(members, columns)`, for each parameter that passes a test in some of them."""
        names = self.members[0][0]._parameters
        masks = {
            n: np.array([[test(cell, n) for cell in row] for row in self.members]) for n in names
        }
        return {name: mask for name, mask in masks.items() if mask.any()}

    def _check_tie(self, name: str, count: int) -> None:
        mask = self.constraints.fixed[name].reshape(count, -1)
        values = self.given[name].reshape(*mask.shape, -1)
        if (mask != mask[0]).any() or (values != values[0]).any(axis=2)[mask].any():
            raise ValueError(
                f"{name} is both tied across components and fixed, so it must be fixed "
                "in all of them, at one value"
            )

    def describe(self, member: int) -> str:
        path = ".".join(map(str, self._paths[member]))
        return f"component {path} ({self.name})" if path else f"the {self.name}"

    # Passes

    def features(self, block: Block) -> object:
        return (
            block.kept(self._key, self._features) if self.columns or self.is_conditional else None
        )

    def _features(self, block: Block) -> object:
        return self.driver.features(
            block.columns(self.columns) if self.columns else block.ones, block
        )

    def possible(self, p: Parameters, batch: Batch[object]) -> Batch[object]:
        """Weights that did not come from its own density, less the rows that it cannot have."""
        mask = self.driver.possible(p, batch.features)
        return batch if mask is None else batch._replace(weights=batch.weights * mask)

    def step(
        self,
        p: Parameters,
        totals: Array,
        data: Data,
        rules: Rules,
        revisit: Revisit[object],
        penalty: Callable[[Parameters], Array] | None = None,
    ) -> AnyStep:
        return Step(p, totals, self.driver.binding, self.rows_needed, data, rules, revisit, penalty)

    def penalty(self, p: Parameters) -> Array | None:
        return self.pull.penalty(self.driver, p) if self.pull else self.driver.penalty(p)

    def unstack(self, p: Parameters, member: int, copy: int) -> list[Value]:
        """The distributions of one copy, a column each."""
        columns: list[Sequence[object]] = []
        for name, domain in self.domains.items():
            if isinstance(domain, Coefficients):
                (cell,) = self.members[member]
                given = cell._linears[name]
                columns.append(
                    [given if name in cell.fixed else domain.unstack(p[name][copy], given)]
                )
            elif domain.ndim:
                (values := p[name][copy].copy()).setflags(write=False)
                columns.append([values] if self.family._multivariate else list(values))
            else:
                columns.append(p[name][copy].tolist())
        changes: list[dict[str, object]] = [{} for _ in self.members[member]]
        for name, column in zip(self.domains, columns, strict=True):
            for own, value in zip(changes, column, strict=True):
                own[name] = value
        return [
            cell._replace(**own) for cell, own in zip(self.members[member], changes, strict=True)
        ]

    # What there is to estimate

    @cached
    def n_parameters(self) -> int:
        cells, fixed = len(self.members) * len(self.members[0]), self.constraints.fixed
        free = {n: cells - (fixed[n].sum() if n in fixed else 0) for n in self.domains}
        return round(sum(self._count(n, self.constraints) * k for n, k in free.items() if k))

    def _count(self, name: str, constraints: Constraints) -> float:
        return self.domains[name].count(self.given[name], constraints)

    @cached
    def _spreads(self) -> list[str]:
        return [name for name, domain in self.domains.items() if domain.is_spread]

    @cached
    def n_spread_parameters(self) -> float:
        """That each member has to itself."""
        if not self.dimension or self.traits.foreign:
            return self.dimension
        never = 10**9  # shared among so many, a parameter counts for nothing
        shared = dict.fromkeys(self.constraints.shared, never)
        apart = self.constraints._replace(tied=never, shared=shared)
        return round(sum(self._count(name, apart) for name in self._spreads) * len(self.members[0]))

    @cached
    def estimates_spread(self) -> Array:
        """Which members have more than their centre to estimate."""
        spreads = set(self._spreads)
        return np.array([any(spreads - set(cell.fixed) for cell in row) for row in self.members])

    @cached
    def owns_spread(self) -> Array:
        """Which members estimate it from their own rows alone."""
        return self.estimates_spread & self.constraints.shared.keys().isdisjoint(self._spreads)

    @cached
    def movable(self) -> Array:
        """Which members have anything to estimate."""
        return np.array([bool(cells[0]._estimated) for cells in self.members])

    @cached
    def free(self) -> Array:
        """Which members have everything to estimate."""
        return np.asarray(self.movable & np.array([not cells[0].fixed for cells in self.members]))

    @cached
    def given_masks(self) -> dict[str, Array]:
        """Like `constraints.fixed`, for all the values that the user gave."""
        return self._masks(lambda cell, name: cell._has_value(name))


def _driver(members: Sequence[Sequence[Value]], place: Place, schema: Schema) -> AnyDriver:
    """The family's own, or its regression, inside any that its columns call for."""
    family, (columns, constraints, _) = members[0][0], place
    support, censored = family._support, not schema.censored.isdisjoint(columns)
    dimension = 0 if not columns or family.discrete else len(columns) - support.n_equations
    binding = Binding(
        family._name, family._parameters, support, columns, dimension, constraints, schema
    )
    driver = family._driver(binding)
    if censored:
        family._require_intervals()
        driver = Censored(driver, family._log_tails)
    if (linears := family._linears) or family._settings:
        fixed = {name: bool(np.all(constraints.fixed.get(name, False))) for name in linears}
        own = {
            n: Coefficients(linears[n], schema, len(members), fixed[n], linears) for n in linears
        }
        others = {name: domain.beside(linears) for name, domain in binding.domains.items()}
        binding = driver.binding._replace(domains={**others, **own})
        driver = family._regression(binding, None if family._settings else driver)
    return (
        Masked(driver)
        if binding.has_gaps and not (censored or driver.traits.takes_gaps)
        else driver
    )
