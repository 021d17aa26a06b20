"""What every distribution can do."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, ClassVar, Self, cast

import numpy as np
from numpy.typing import ArrayLike

from ..arguments import Seed, as_count, as_names
from ..data import Block, Columns, Data, Schema, as_numbers, as_table
from ..data.covariates import COVARIATES, NO_CONTEXT, Context, as_groups
from ..data.rowwise import for_each_row, table_data
from ..data.tables import FIRST_CODE, Level, Names, Table, code_of, decoded
from ..data.writing import written_like
from ..drivers import AnyDriver, Binding, Parameters
from ..drivers.domains import Domain
from ..drivers.linear import Linear
from ..drivers.numerical import Continuous, Tabulated
from ..drivers.pointwise import Pointwise
from ..drivers.regression import Regression
from ..kernels import Array
from ..model.layout import Layout
from ..model.slot import Place
from ..model.stack import Stack
from ..model.tree import Node
from ..model.value import Value
from ..numerics import cached, numerics
from ..text import as_html, show
from . import conditional, custom, printing
from .batches import Draw, in_batches
from .quantiles import invert_cdf

Model = Any  # as users give and get it: a distribution of ours, of SciPy's, or of their own
Numbers = Array | float  # one for each column
Categories = tuple[Level, ...] | None  # none yet if they are left to the data; None if it has none


class Distribution(Value):
    """An immutable distribution whose parameters are attributes.

    Parameters may be left out, for `fit` to start them from the data. Those named in `fixed`
    are left alone by the fit. A parameter that is a `Linear` depends on the `covariates` that each
    call is then given. Rows with the same value in `groups` share a component.
    """

    __signature__: ClassVar[inspect.Signature | None] = None
    _children: tuple["Distribution", ...] = ()

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        argument = inspect.Parameter
        values = [
            argument(n, argument.POSITIONAL_OR_KEYWORD, default=None) for n in cls._attributes
        ]
        generic = inspect.Signature([*values, argument("fixed", argument.KEYWORD_ONLY, default=())])
        cls.__signature__ = generic if cls.__init__ is Distribution.__init__ else None
        for name in ("logpdf", "cdf", "icdf", "mean", "variance", "sample"):
            if name in vars(cls):
                setattr(
                    cls, name, custom.with_covariates(vars(cls)[name], getattr(Distribution, name))
                )

    def __init__(self, *values: object, fixed: Iterable[str] = (), **named: object) -> None:
        given = dict(zip(self._attributes, values, strict=False), **named)
        if len(given) != len(values) + len(named) or not given.keys() <= self._attributes.keys():
            raise TypeError(
                f"{self._name} takes {', '.join(self._attributes)} and fixed=, once each"
            )
        for name, attribute in self._attributes.items():
            try:
                if isinstance(value := given.get(name), Linear):
                    given[name] = value._for(self._domain_for_covariates(name))
                else:
                    given[name] = None if value is None else attribute.check(value)
            except (TypeError, ValueError) as error:
                reason = str(error).removeprefix("value ")
                raise type(error)(f"{self._name}'s {name} {reason}") from None
        self._set(**given, fixed=as_names(fixed))
        self._validate()
        for name in self.fixed:
            if name not in self._parameters:
                choices = ", ".join(self._parameters) or "none of its own"
                raise ValueError(f"{self._name} cannot fix {name!r}: its parameters are {choices}")
            if not self._has_value(name):
                raise ValueError(f"{self._name}'s {name} is fixed, so it needs a value")

    def __repr__(self) -> str:
        return f"{self._name}({printing.arguments(self)})"

    def _repr_html_(self) -> str:
        return as_html(self._name, self._table()) if self._complete else as_html(repr(self), [[]])

    @property
    def columns(self) -> Names:
        """The names of its columns, if it was given any or was fitted to a data frame."""
        return self._names

    @property
    def n_parameters(self) -> int:
        """How many numbers a fit estimates."""
        return self._layout.n_parameters

    def logpdf(self, x: object, *, covariates: object = None, groups: object = None) -> Array:
        """The log-density, or log mass, of each row of `x`; a number for a single observation.

        Under a mixture, the rows of a group each get an equal part of the group's.
        """
        model, context = self._in_context(covariates, groups)
        return model._for_each_row(x, model._logpdfs, context)

    def pdf(self, x: object, *, covariates: object = None, groups: object = None) -> Array:
        model, context = self._in_context(covariates, groups)
        return model._for_each_row(x, lambda data: np.exp(model._logpdfs(data)), context)

    @numerics()
    def cdf(self, x: object, *, covariates: object = None) -> Array:
        """P(X <= x), for a univariate distribution."""
        points = self._univariate_points(_exact(as_table(x, self._names), "cdf").values, "cdf")
        model, points = self._by_row(covariates, points)
        return np.where(np.isnan(points), np.nan, model._cdf(points))[()]

    @numerics()
    def icdf(self, q: ArrayLike, *, covariates: object = None) -> Array:
        """The smallest x with `cdf(x) >= q`, for a univariate distribution."""
        model, q = self._by_row(covariates, self._univariate_points(q, "icdf"))
        if not np.all((q >= 0) & (q <= 1)):
            raise ValueError("icdf takes probabilities from 0 to 1")
        if self._is_conditional:
            return invert_cdf(model._cdf, np.maximum(q, 1e-300), -np.inf, np.inf, by_row=True) + 0.0
        return np.asarray(self._icdf(q), float)[()]

    def mean(self, covariates: object = None) -> Numbers:
        """The mean of each column; with covariates, for each of their rows."""
        return self._checked_moments(covariates)[0]

    def variance(self, covariates: object = None) -> Numbers:
        """The variance of each column; with covariates, for each of their rows."""
        return self._checked_moments(covariates)[1]

    def sample(
        self,
        n: int | None = None,
        rng: Seed = None,
        *,
        covariates: object = None,
        groups: object = None,
    ) -> Array:
        """`n` rows: `(n,)` if univariate, otherwise `(n, d)`. `rng` is a seed or a `Generator`.

        With covariates or groups, there is one for each of their rows.
        """
        if self._is_conditional or groups is not None:
            model, first = self._to_draw(n, covariates, groups)
            return self._with_text(model._draw_by_row(first, np.random.default_rng(rng)))
        return self._with_text(*self._in_batches(lambda *both: (self._draw(*both),), n, rng))

    @numerics()
    def at(self, covariates: object) -> Model:
        """The ordinary distribution at one row of covariates, such as `{column: value}`."""
        model, context = self._in_context(covariates, None)
        if len(matrix := context.matrix()) > 1:
            raise ValueError(f"at takes one row of covariates, not {len(matrix)}")
        return conditional.at_row(model, matrix[0], context.terms)._released()

    def marginal(self, columns: int | str | Iterable[int | str]) -> Model:
        """The distribution of some columns, by number or name, in the order given."""
        one = isinstance(columns, int | np.integer | str)
        chosen = self._checked_columns(cast(list[int | str], [columns] if one else columns))
        return self._marginal(chosen)._named(self._names_of(chosen))._released()

    @numerics()
    def condition(self, values: Mapping[int | str, Level]) -> Model:
        """The distribution of the other columns, given `{column: value}`."""
        codes = map(code_of, values.values())
        known = dict(sorted(zip(self._checked_columns(values), codes, strict=True)))
        if len(known) == self._n_columns or not np.isfinite(list(known.values())).all():
            raise ValueError("condition needs a finite value for some columns, but not for all")
        if self._marginal(list(known)).logpdf([list(known.values())])[0] == -np.inf:
            raise ValueError(f"cannot condition on {dict(values)}, which is impossible")
        rest = [column for column in range(self._n_columns or 0) if column not in known]
        return self._condition(known)._named(self._names_of(rest))._released()

    @numerics()
    def impute(
        self,
        x: Model,
        *,
        draw: bool = False,
        rng: Seed = 0,
        covariates: object = None,
        groups: object = None,
    ) -> Model:
        """A copy of `x` with each NaN replaced by its conditional mean given the rest of its row.

        A `Categorical` column gets its most probable level. With `draw`, cells are drawn instead.
        """
        table = _exact(as_table(x, self._names, self._n_columns), "impute")
        self.logpdf(table, **({} if covariates is None else {"covariates": covariates}))  # a check
        rows = table_data(table, self._n_columns)[0].rows.x.astype(float)
        generator, (model, context) = (
            np.random.default_rng(rng) if draw else None,
            self._in_context(covariates, groups),
        )
        if context is NO_CONTEXT and not self._is_conditional:
            return written_like(x, table, self._with_text(self._filled(rows, generator)))
        some = np.flatnonzero(np.isnan(rows).any(axis=1))
        for row, own in zip(some, model._for_each_of(rows, some, context), strict=True):
            rows[row] = own._filled(rows[[row]], generator)[0]
        return written_like(x, table, self._with_text(rows))

    def to_scipy(self) -> Model:
        """The same distribution as a frozen one of `scipy.stats`."""
        raise TypeError(f"SciPy has no counterpart of {self._name}; convert its parts one by one")

    # What each kind of distribution supplies. These defaults serve a user's subclass.

    def _validate(self) -> None:
        """Check the attributes against each other, and derive those that follow from the others."""

    @property
    def _n_columns(self) -> int | None:
        """If that is known yet."""
        return getattr(self, "dim", 1)

    @property
    def _complete(self) -> bool:
        return all(map(self._has_value, self._parameters))

    @property
    def _users_code(self) -> bool:
        """Whether it runs any, which need not be thread-safe."""
        return True

    def _moments(self) -> tuple[Numbers, Numbers]:
        return self._users("mean")(), self._users("variance")()

    def _cdf(self, x: Array) -> Array:
        return self._users("cdf")(x)

    def _icdf(self, q: Array) -> Array:
        return self._users("icdf")(q)

    def _draw(self, n: int, rng: np.random.Generator) -> Array:
        return np.asarray(self._users("sample")(n, rng))

    def _draw_by_row(self, first: Array, rng: np.random.Generator) -> Array:
        """With parameters for each row. `first` is the first row of each one's group."""
        return self._draw(len(first), rng)

    def _for_each_of(self, x: Array, rows: Array, context: Context) -> list[Self]:
        """The ordinary distribution of some rows, given all else that is known."""
        return [
            conditional.at_row(self, own, context.terms) for own in context.matrix(len(x))[rows]
        ]

    def _centre(self, n_columns: int) -> Array:
        if self._is_conditional:
            return conditional.constant(self)._centre(n_columns)
        centre = self._given("mu") if "mu" in self._attributes else None
        if centre is None and self._complete:
            with suppress(NotImplementedError, TypeError):
                centre = self._moments()[0]
        return np.broadcast_to(np.nan if centre is None else centre, n_columns)

    def _levels(self, n_columns: int) -> list[Categories]:
        return [None] * n_columns

    def _candidates(self) -> list[float]:
        """If it has no mean, the values of which imputation takes the most probable."""
        return []

    def _imputed(self, x: Array, rng: np.random.Generator | None) -> Array:
        """Rows whose values, where `x` has NaN, are conditional means or draws."""
        if rng is not None:
            return self._draw(len(x), rng).reshape(x.shape)
        mean = self._moments()[0]
        centre = mean if self.discrete or np.isfinite(mean).all() else self._icdf(np.array(0.5))
        return np.broadcast_to(centre, x.shape)

    def _marginal(self, columns: list[int]) -> "Distribution":
        if columns != list(range(self._n_columns or 1)):
            raise TypeError(f"the columns of a {self._name} cannot be taken apart")
        return self

    def _condition(self, values: dict[int, float]) -> "Distribution":
        raise TypeError(f"the columns of a {self._name} cannot be taken apart")

    def _cells(self, columns: Sequence[str], prefix: str = "") -> printing.Cells:
        yield f"{prefix}family", self._name
        yield from printing.parameter_cells(self, columns, prefix)

    def _table(self) -> list[list[str]]:
        """Rows of text, the first of which is the header."""
        return [["", self._title], *printing.side_by_side([self._cells(self._labels)])]

    def _families(self) -> Iterator["Distribution"]:
        """One of each kind that it is made of."""
        yield self

    def _released(self) -> Model:
        """What the user knows it as."""
        return self

    def _named(self, names: Names) -> Self:
        return self if names == self._names else self._replace(_names=names)

    # And for fitting

    _columnwise: ClassVar[bool] = False  # whether like columns of a product can share a slot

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
        columns = {
            n: (block.extra(COVARIATES)[terms.index(key)], key) for n, key in self._settings.items()
        }
        return self._replace(**{name: conditional.as_trials(*own) for name, own in columns.items()})

    def _domain_for_covariates(self, name: str) -> Domain:
        if (
            name not in self._parameters
            or (self._multivariate and not self._children)
            or getattr(type(self), "dim", 1) != 1
        ):
            raise ValueError("cannot depend on covariates; a parameter of a univariate family can")
        return self._parameters[name]

    def _require_density(self) -> None:
        if type(self).logpdf is Distribution.logpdf or not self._parameters:
            raise TypeError(
                f"{self._name} must define logpdf(self, x), and declare its parameters as class "
                "attributes, such as scale = mixfit.Positive()"
            )

    def _require_intervals(self) -> None:
        if type(self).cdf is Distribution.cdf or self._n_columns != 1:
            raise TypeError(
                f"for intervals or truncation, {self._name} needs a method cdf(self, x)"
            )

    def _log_tails(self, p: Parameters, x: Array) -> tuple[Array, Array]:
        return custom.log_tails(self, p, x)

    # Plumbing

    def _users(self, name: str) -> Callable[..., Array]:
        if getattr(type(self), name) is getattr(Distribution, name):
            raise NotImplementedError(f"{self._name} has no {name}")
        return cast(Callable[..., Array], getattr(self, name))

    def _in_context(self, covariates: object, groups: object) -> tuple[Self, Context]:
        if groups is None and not self._is_conditional:
            return self, NO_CONTEXT
        self._require_values()
        (model,), context = conditional.in_context([self], covariates, groups)
        return model, context

    def _by_row(self, covariates: object, points: Array) -> tuple[Self, Array]:
        """With parameters for each of some points. One point, or one row, serves for all."""
        if not self._is_conditional:
            return self, points
        model, context = self._in_context(covariates, None)
        matrix = context.matrix()
        if points.ndim > 1 or len({points.size, len(matrix)} - {1}) > 1:
            raise ValueError(
                f"the covariates have {len(matrix)} rows, for values of shape {points.shape}"
            )
        points = np.broadcast_to(points, n := max(points.size, len(matrix)))
        return conditional.by_row(
            model, np.broadcast_to(matrix, (n, matrix.shape[1])), context.terms
        ), points

    def _to_draw(self, n: int | None, covariates: object, groups: object) -> tuple[Self, Array]:
        self._require_values()
        count = (
            (1 if groups is None else len(cast(Array, groups)))
            if n is None
            else as_count(n, "n", 1)
        )
        model, rows = self._by_row(covariates, np.zeros(count))
        if groups is None:
            return model, np.arange(len(rows))
        _, first, which = np.unique(as_groups(groups, len(rows), 0), True, True)
        return model, first[which]

    def _names_of(self, columns: Iterable[int]) -> Names:
        return self._names and tuple(self._names[column] for column in columns)

    @property
    def _labels(self) -> Sequence[str]:
        return self._names or [str(j) for j in range(self._n_columns or 1)]

    @property
    def _title(self) -> str:
        return self._names[0] if self._names and len(self._names) == 1 else ""

    def _filled(self, x: Array, rng: np.random.Generator | None) -> Array:
        filled, missing = x.copy(), np.isnan(x)
        if (some := np.flatnonzero(missing.any(axis=1))).size:
            filled[some] = np.where(missing[some], self._imputed(x[some], rng), x[some])
        if rng is None and any(family._candidates() for family in self._families()):
            for j in np.flatnonzero(missing.any(axis=0)).tolist():
                with suppress(TypeError):  # a column of a vector family has no marginal
                    filled[:, j] = self._likeliest(x, filled, j)
        return filled

    def _likeliest(self, x: Array, means: Array, column: int) -> Array:
        """Each row's most probable candidate; the commonest, if the row is impossible anyway."""
        marginal, own = self._marginal([column]), np.arange(x.shape[1]) == column
        best, rows = means[:, column].copy(), np.isnan(x[:, column])
        if levels := sorted({c for family in marginal._families() for c in family._candidates()}):
            joint = np.array([self.logpdf(np.where(own, level, x[rows])) for level in levels])
            chances = np.where(
                (joint > -np.inf).any(axis=0), joint, marginal.logpdf(levels)[:, None]
            )
            best[rows] = np.take(levels, chances.argmax(axis=0))
        return best

    def _with_text(self, rows: Array) -> Array:
        """With the codes of text levels turned back into text."""
        if rows.dtype.kind != "f" or not (rows >= FIRST_CODE).any():
            return rows
        cells = rows.reshape(len(rows), -1).astype(object)
        each = enumerate(self._levels(cells.shape[1]))
        texts = [(j, levels) for j, levels in each if levels and isinstance(levels[0], str)]
        for j, levels in texts:
            cells[:, j] = decoded(cells[:, j].astype(float), levels)
        return cells.reshape(rows.shape) if texts else rows

    def _in_batches(self, draw: Draw, n: int | None, rng: Seed) -> tuple[Array, ...]:
        self._require_values()
        size = max(2**17 // (self._n_columns or 1), 500 * max(len(self._children), 1))
        n = as_count(n, "n", 0)
        return in_batches(draw, n, n if self._users_code else size, np.random.default_rng(rng))

    def _require_values(self) -> None:
        if not self._complete:
            advice = "give them, or use fit(...).model"
            raise ValueError(f"this {self._name} has parameters left out: {advice}")

    @numerics()
    def _checked_moments(self, covariates: object) -> list[Numbers]:
        self._require_values()
        if not self._is_conditional:
            return [np.array(m) if np.ndim(m) else float(m) for m in self._moments()]
        model, context = self._in_context(covariates, None)
        matrix, d = context.matrix(), self._n_columns or 1
        moments = conditional.by_row(model, matrix, context.terms, (-1, 1))._moments()
        return [
            np.broadcast_to(m, (len(matrix), d))[:, 0 if d == 1 else slice(None)].copy()
            for m in moments
        ]

    def _checked_columns(self, columns: Iterable[int | str]) -> list[int]:
        self._require_values()
        known, d = {name: j for j, name in enumerate(self._names or ())}, self._n_columns or 1
        chosen = [
            known.get(c, -1) if isinstance(c, str) else as_count(c, "a column", 0) for c in columns
        ]
        if not 0 < len(chosen) == len(set(chosen)) or not 0 <= min(chosen) <= max(chosen) < d:
            named = f", or among {list(known)}" if known else ""
            raise ValueError(
                f"expected distinct columns from 0 to {d - 1}{named}, not {list(columns)}"
            )
        return chosen

    def _univariate_points(self, values: ArrayLike, method: str) -> Array:
        self._require_values()
        if (d := self._n_columns) not in (1, None):
            raise TypeError(f"{method} needs a univariate distribution, not {d} columns")
        points = as_numbers(values, "x").astype(float, copy=False)
        return points[:, 0] if points.shape[1:] == (1,) else points

    def _for_each_row(
        self,
        x: object,
        compute: Callable[[Data], Array],
        context: Context = NO_CONTEXT,
        shape: tuple[int, ...] = (),
        dtype: type = float,
    ) -> Array:
        self._require_values()
        return for_each_row(x, compute, self._names, self._n_columns, context, shape, dtype)

    def _logpdfs(self, data: Data) -> Array:
        stack = self._stack_for(data)
        return data.blocks.collect(
            lambda b: stack.evaluate(b)[0][0], stack.layout.n_members, (), float
        )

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


def model_of(stack: Stack, start: int = 0) -> Distribution:
    return cast(Distribution, stack.model(start))
