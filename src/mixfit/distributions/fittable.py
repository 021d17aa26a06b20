"""What a fit asks of a distribution. These defaults serve a user's subclass."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import ClassVar, Self

from ..data import Block, Columns, Data, Schema
from ..data.covariates import COVARIATES
from ..data.tables import Level, Table
from ..drivers import AnyDriver, Binding, Parameters
from ..drivers.domains import Domain
from ..drivers.numerical import Continuous, Tabulated
from ..drivers.pointwise import Pointwise
from ..drivers.regression import Regression
from ..kernels import Array
from ..model.layout import Layout
from ..model.slot import Place
from ..model.stack import Stack
from ..model.tree import Node
from ..model.value import Value
from ..numerics import cached
from ..text import show
from . import conditional, custom

Categories = Sequence[Level] | None  # of one column


class Fittable(Value):
    _written: ClassVar[frozenset[str]] = frozenset()  # the public methods that its user wrote
    _columnwise: ClassVar[bool] = False  # whether like columns of a product can share a slot

    @property
    def _n_columns(self) -> int | None:
        """If that is known yet."""
        return getattr(self, "dim", 1)

    def _levels(self, n_columns: int) -> list[Categories]:
        return [None] * n_columns

    @property
    def _has_twins(self) -> bool:
        """Whether some mixture in it has two equal components, which EM could never part."""
        return False

    def _bound(self, data: Data, columns: Columns, twins: int) -> Self:
        """With what the data say of its structure: the dimension, the categories.

        `twins` counts the equal components that come before it in its mixture.
        """
        return self

    def _check_data(self, data: Data, columns: Columns) -> None:
        """Raise if a fit to these columns can only be a mistake."""

    def _ordered(self, fitted: Self) -> Self:
        """Its fit, with the components that it specifies alike in order of their centres."""
        return fitted

    def _node(self, members: Sequence[Self], place: Place, layout: Layout) -> Node:
        """Stack distributions of this one's kind."""
        return layout.leaf([[member] for member in members], place)

    def _numerical(self, binding: Binding) -> AnyDriver:
        self._require_density()
        driver = Tabulated if self.discrete and self._n_columns == 1 else Continuous
        return driver(binding, self._logpdf)

    _driver: Callable[..., AnyDriver] = _numerical

    def _logpdf(self, p: Parameters, x: Array) -> Array:
        """With parameters that are broadcast against the rows."""
        return custom.for_each_copy(self, "logpdf", p, x)

    def _regression(self, binding: Binding, plain: AnyDriver | None) -> AnyDriver:
        return Regression(binding, self._pointwise, plain, Pointwise.cost)

    def _pointwise(self, x: Array, bounds: tuple[Array, Array] | None, block: Block) -> Pointwise:
        return Pointwise(self._with_settings(block), x, bounds)

    def _with_settings(self, block: Block) -> Self:
        terms = block.rows.schema.terms
        trials = {
            name: conditional.as_trials(block.extra(COVARIATES)[terms.index(key)], key)
            for name, key in self._settings.items()
        }
        return self._replace(**trials)

    def _domain_for_covariates(self, name: str) -> Domain:
        vector = self._multivariate or getattr(type(self), "dim", 1) != 1
        if name not in self._parameters or (vector and not self._children):
            raise ValueError("cannot depend on covariates; a parameter of a univariate family can")
        return self._parameters[name]

    def _require_density(self) -> None:
        if "logpdf" not in self._written or not self._parameters:
            raise TypeError(
                f"{self._name} must define logpdf(self, x), and declare its parameters as class "
                "attributes, such as scale = mixfit.Positive()"
            )

    def _require_intervals(self) -> None:
        if "cdf" not in self._written or self._n_columns != 1:
            raise TypeError(
                f"for intervals or truncation, {self._name} needs a method cdf(self, x)"
            )

    def _log_tails(self, p: Parameters, x: Array) -> tuple[Array, Array]:
        return custom.log_tails(self, p, x)

    def _check_columns(self, data: Data) -> None:
        if (d := self._n_columns) not in (None, data.d):
            hint = "; rows are observations, so transpose it" if data.n == d else ""
            raise ValueError(f"this {self._name} is for {d} column(s), but x has {data.d}{hint}")
        known = self._levels(data.d) if data.schema.levels else []
        for column, levels in data.schema.levels.items():
            name, own = data.schema.name(column), known[column]
            if own is None and levels and isinstance(levels[0], str):
                raise TypeError(
                    f"column {name} holds text, such as {levels[0]!r}, where this model takes real "
                    "numbers; drop it, or give it a Categorical"
                )
            if own and (unseen := sorted(set(levels) - set(own))):
                raise ValueError(
                    f"column {name} has the level {unseen[0]!r}; the model knows only {show(own)}"
                )

    @cached
    def _layout(self) -> Layout:
        return Layout(Schema(self._n_columns or 1), partial(self._node, [self]))

    def _stack_for(self, data: Data) -> Stack:
        """Its own values, with drivers that suit the data."""
        self._check_columns(data)
        usual = self._n_columns and data.schema.plain
        layout = self._layout if usual else Layout(data.schema, partial(self._node, [self]))
        layout.check_reach(data)
        return Stack.given(layout)


def _exact(table: Table, method: str) -> Table:
    if table.extras:
        raise TypeError(f"{method} needs plain values, not intervals or other bundles")
    return table
