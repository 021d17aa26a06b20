"""What every distribution can do."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, ClassVar, Self, cast

import numpy as np
from numpy.typing import ArrayLike

from ..arguments import Seed, as_count, as_names
from ..data import Data, as_numbers, as_table
from ..data.covariates import NO_CONTEXT, Context
from ..data.rowwise import for_each_row, table_data
from ..data.tables import FIRST_CODE, Level, Names, Table, code_of, decoded
from ..data.writing import written_like
from ..drivers.linear import Linear
from ..kernels import Array
from ..model.stack import Stack
from ..numerics import numerics
from ..text import as_html
from . import conditional, custom, printing
from .batches import Draw, in_batches
from .fittable import Fittable
from .quantiles import invert_cdf

Model = Any  # as users give and get it: a distribution of ours, of SciPy's, or of their own
Numbers = Array | float  # one for each column


class Distribution(Fittable):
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
        ours = {n: getattr(Distribution, n) for n in custom.METHODS}
        cls._written = frozenset(name for name in ours if getattr(cls, name) is not ours[name])
        for name in cls._written & vars(cls).keys():
            setattr(cls, name, custom.with_covariates(vars(cls)[name], ours[name]))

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
        model, points = conditional.at_points(self, covariates, points)
        return np.where(np.isnan(points), np.nan, model._cdf(points))[()]

    @numerics()
    def icdf(self, q: ArrayLike, *, covariates: object = None) -> Array:
        """The smallest x with `cdf(x) >= q`, for a univariate distribution."""
        model, q = conditional.at_points(self, covariates, self._univariate_points(q, "icdf"))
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
        generator = np.random.default_rng(rng) if draw else None
        model, context = self._in_context(covariates, groups)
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
        matrix = context.matrix(len(x))
        return [conditional.at_row(self, own, context.terms) for own in matrix[rows]]

    def _centre(self, n_columns: int) -> Array:
        if self._is_conditional:
            return conditional.constant(self)._centre(n_columns)
        centre = self._given("mu") if "mu" in self._attributes else None
        if centre is None and self._complete:
            with suppress(NotImplementedError, TypeError):
                centre = self._moments()[0]
        return np.broadcast_to(np.nan if centre is None else centre, n_columns)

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

    # Plumbing

    def _users(self, name: str) -> Callable[..., Array]:
        if name not in self._written:
            raise NotImplementedError(f"{self._name} has no {name}")
        return cast(Callable[..., Array], getattr(self, name))

    def _in_context(self, covariates: object, groups: object) -> tuple[Self, Context]:
        if groups is None and not self._is_conditional:
            return self, NO_CONTEXT
        self._require_values()
        (model,), context = conditional.in_context([self], covariates, groups)
        return model, context

    def _to_draw(self, n: int | None, covariates: object, groups: object) -> tuple[Self, Array]:
        self._require_values()
        return conditional.to_draw(self, n, covariates, groups)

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
        tables = (np.broadcast_to(own, (len(matrix), d)) for own in moments)
        return [np.array(own[:, 0] if d == 1 else own) for own in tables]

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


def _exact(table: Table, method: str) -> Table:
    if table.extras:
        raise TypeError(f"{method} needs plain values, not intervals or other bundles")
    return table


def model_of(stack: Stack, start: int = 0) -> Distribution:
    return cast(Distribution, stack.model(start))
