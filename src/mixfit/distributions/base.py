"""What every distribution can do."""

import inspect
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from ..arguments import Seed, as_count, as_names
from ..data import COMPLETE, Columns, Data, Form, Rows, as_numbers, as_table
from ..data.rowwise import for_each_row, table_rows
from ..data.tables import FIRST_CODE, code_of, decoded
from ..data.writing import written_like
from ..kernels import Array
from ..numerics import numerics
from ..stacks.parameters import Endpoint, Real
from ..stacks.slot import Place
from ..stacks.stack import Layout
from ..stacks.tree import Node
from ..stacks.value import Value
from .batches import Draw, in_batches


class Distribution(Value):
    """An immutable distribution whose parameters are attributes.

    Parameters may be left out, for `fit` to start them from the data. Those named in `fixed`
    are left alone by the fit.
    """

    fixed: tuple[str, ...]
    __signature__: ClassVar[inspect.Signature | None] = None

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        argument = inspect.Parameter
        values = [
            argument(n, argument.POSITIONAL_OR_KEYWORD, default=None) for n in cls._attributes
        ]
        generic = inspect.Signature([*values, argument("fixed", argument.KEYWORD_ONLY, default=())])
        cls.__signature__ = generic if cls.__init__ is Distribution.__init__ else None

    def __init__(self, *values: Any, fixed: Iterable[str] = (), **named: Any) -> None:
        given = dict(zip(self._attributes, values, strict=False), **named)
        if len(given) != len(values) + len(named) or not given.keys() <= self._attributes.keys():
            raise TypeError(
                f"{self._name} takes {', '.join(self._attributes)} and fixed=, once each"
            )
        state = self.__dict__
        for name, attribute in self._attributes.items():
            try:
                state[name] = None if given.get(name) is None else attribute.check(given[name])
            except (TypeError, ValueError) as error:
                reason = str(error).removeprefix("value ")
                raise type(error)(f"{self._name}'s {name} {reason}") from None
        state["fixed"] = as_names(fixed)
        self._validate()
        for name in self.fixed:
            if name not in self._parameters:
                choices = ", ".join(self._parameters) or "none of its own"
                raise ValueError(f"{self._name} cannot fix {name!r}: its parameters are {choices}")
            if state[name] is None:
                raise ValueError(f"{self._name}'s {name} is fixed, so it needs a value")

    def _validate(self) -> None:
        """Check the attributes against each other, and derive those that follow from the others."""

    def __repr__(self) -> str:
        arguments = [
            f"{name}={show(self.__dict__[name], self._spread_about(name))}"
            for name in self._attributes
            if self.__dict__[name] is not None
        ]
        if self.fixed:
            arguments.append(f"fixed={list(self.fixed)}")
        return f"{self._name}({', '.join(arguments)})"

    def _spread_about(self, name: str) -> Array | float:
        """The spread that a location is printed against: 1 if unknown, infinite for no location."""
        attribute, values = self._attributes[name], self.__dict__
        if isinstance(attribute, Real):
            scale = values.get(attribute.scale or "")
            return 1.0 if scale is None else np.asarray(scale)
        if not isinstance(attribute, Endpoint):
            return math.inf
        ends = [values[n] for n, p in self._parameters.items() if isinstance(p, Endpoint)]
        return 0.0 if self.discrete else float(np.ptp([e for e in ends if e is not None])) or 1.0

    def _repr_html_(self) -> str:
        from .tabulation import as_html, tabulate

        return (
            as_html(self._name, tabulate(self._adopted()))
            if self._complete
            else as_html(repr(self), [[]])
        )

    @property
    def columns(self) -> tuple[str, ...] | None:
        """The names of its columns, if it was given any or was fitted to a data frame."""
        return self._names

    # Densities

    def logpdf(self, x: Any) -> Any:
        """The log-density, or log mass, of each row of `x`; a number for a single observation."""
        return self._for_each_row(x, self._logpdfs)

    def _logpdfs(self, rows: Rows) -> Array:
        stack = self._layout_for(rows).given
        return rows.collect(
            lambda block: stack.evaluate(block)[0][0], stack.layout.width, (), float
        )

    def pdf(self, x: Any) -> Any:
        return self._for_each_row(x, lambda rows: np.exp(self._logpdfs(rows)))

    @numerics()
    def cdf(self, x: Any) -> Any:
        """P(X <= x), for a univariate distribution."""
        x = self._univariate_points(as_table(x, self._names).values, "cdf")
        return np.where(np.isnan(x), np.nan, self._cdf(x))[()]

    @numerics()
    def icdf(self, q: Any) -> Any:
        """The smallest x with `cdf(x) >= q`, for a univariate distribution."""
        q = self._univariate_points(q, "icdf")
        if not np.all((q >= 0) & (q <= 1)):
            raise ValueError("icdf takes probabilities from 0 to 1")
        return np.asarray(self._icdf(q), float)[()]

    # Moments and draws

    def mean(self) -> Any:
        """The mean of each column."""
        return self._checked_moments()[0]

    def variance(self) -> Any:
        """The variance of each column."""
        return self._checked_moments()[1]

    def sample(self, n: int, rng: Seed = None) -> Array:
        """`n` rows: `(n,)` if univariate, otherwise `(n, d)`. `rng` is a seed or a `Generator`."""
        self._require_values()
        return self._with_text(*self._in_batches(lambda *both: (self._draw(*both),), n, rng))

    def marginal(self, columns: int | str | Iterable[int | str]) -> Any:
        """The distribution of some columns, by number or name, in the order given."""
        chosen = self._checked_columns(
            [columns] if isinstance(columns, int | np.integer | str) else columns
        )
        return self._marginal(chosen)._named(self._names_of(chosen))._released()

    @numerics()
    def condition(self, values: Mapping[Any, Any]) -> Any:
        """The distribution of the other columns, given `{column: value}`."""
        known = dict(
            sorted(zip(self._checked_columns(values), map(code_of, values.values()), strict=True))
        )
        if len(known) == self._width or not np.isfinite(list(known.values())).all():
            raise ValueError("condition needs a finite value for some columns, but not for all")
        if self._marginal(list(known)).logpdf([list(known.values())])[0] == -np.inf:
            raise ValueError(f"cannot condition on {dict(values)}, which is impossible")
        rest = [column for column in range(self._width or 0) if column not in known]
        return self._condition(known)._named(self._names_of(rest))._released()

    @numerics()
    def impute(self, x: Any, *, draw: bool = False, rng: Seed = 0) -> Any:
        """A copy of `x` with each NaN replaced by its conditional mean given the rest of its row.

        A `Categorical` column gets its most probable level. With `draw`, cells are drawn instead.
        """
        from .imputation import impute

        table = as_table(x, self._names, self._width)
        self.logpdf(table)  # which checks it
        rows = table_rows(table, self._width)[0].x.astype(float)
        generator = np.random.default_rng(rng) if draw else None
        return written_like(x, table, self._with_text(impute(self._adopted(), rows, generator)))

    def to_scipy(self) -> Any:
        """The same distribution as a frozen one of `scipy.stats`."""
        raise TypeError(f"SciPy has no counterpart of {self._name}; convert its parts one by one")

    @property
    def n_parameters(self) -> int:
        """How many numbers a fit estimates."""
        return self._layout.n_parameters

    # What each kind of distribution supplies

    @property
    def discrete(self) -> bool:
        """Whether `logpdf` is a log mass everywhere."""
        return False

    @property
    def _width(self) -> int | None:
        """The number of columns, if it is known yet."""
        return int(getattr(self, "dim", 1))

    @property
    def _complete(self) -> bool:
        return all(self.__dict__[name] is not None for name in self._parameters)

    @property
    def _users_code(self) -> bool:
        """Whether it runs any, which need not be thread-safe."""
        return False

    @property
    def _has_twins(self) -> bool:
        """Whether some mixture in it has two equal components, which EM could never part."""
        return False

    def _centre(self, n_columns: int) -> Array:
        """Where it lies in each column, as far as its values say; NaN where they do not."""
        centre = self.__dict__.get("mu")
        if centre is None and self._complete:
            with suppress(NotImplementedError, TypeError):
                centre = self._moments()[0]
        return np.broadcast_to(np.nan if centre is None else centre, n_columns)

    def _ordered(self, fitted: Self) -> Self:
        """Its fit, with the components that it specifies alike in order of their centres."""
        return fitted

    def _moments(self) -> tuple[Any, Any]:
        raise NotImplementedError(f"{self._name} has no mean or variance")

    def _cdf(self, x: Array) -> Any:
        raise NotImplementedError(f"{self._name} has no cdf")

    def _icdf(self, q: Array) -> Any:
        raise NotImplementedError(f"{self._name} has no icdf")

    def _draw(self, n: int, rng: np.random.Generator) -> Array:
        raise NotImplementedError(f"{self._name} cannot be sampled")

    def _marginal(self, columns: list[int]) -> "Distribution":
        if columns != list(range(self._width or 1)):
            raise TypeError(f"the columns of a {self._name} cannot be taken apart")
        return self

    def _condition(self, values: dict[int, float]) -> "Distribution":
        raise TypeError(f"the columns of a {self._name} cannot be taken apart")

    def _imputed(self, x: Array, rng: np.random.Generator | None) -> Array:
        """Rows whose values, where `x` has NaN, are conditional means or draws."""
        raise NotImplementedError

    def _bound(self, data: Data, columns: Columns, twins: int) -> Self:
        """With what the data say of its structure: the dimension, the categories.

        `twins` counts the equal components that come before it in its mixture.
        """
        return self

    def _node(self, members: Sequence[Self], place: Place, layout: Layout) -> Node:
        """Stack distributions of this one's kind."""
        raise NotImplementedError

    @property
    def _kind(self) -> object:
        raise NotImplementedError

    # Plumbing

    def _adopted(self) -> "Distribution":
        """Itself, or for a user's subclass, the family that stands in for it."""
        from .composite import adopt  # whose families derive from this class

        return adopt(self)

    def _released(self) -> Any:
        """What the user knows it as."""
        return self

    def _named(self, names: tuple[str, ...] | None) -> Self:
        return self if names == self._names else self._replace(_names=names)

    def _names_of(self, columns: list[int]) -> tuple[str, ...] | None:
        return self._names and tuple(self._names[column] for column in columns)

    def _levels(self, n_columns: int) -> list[tuple[Any, ...] | None]:
        """Each column's categories; none yet if they are left to the data; None if it has none."""
        return [None] * n_columns

    def _with_text(self, rows: Array) -> Array:
        """With the codes of text levels turned back into text."""
        if rows.dtype.kind != "f" or not (rows >= FIRST_CODE).any():
            return rows
        cells = rows.reshape(len(rows), -1).astype(object)
        texts = [
            (j, levels)
            for j, levels in enumerate(self._levels(cells.shape[1]))
            if levels and isinstance(levels[0], str)
        ]
        for j, levels in texts:
            cells[:, j] = decoded(cells[:, j].astype(float), levels)
        return cells.reshape(rows.shape) if texts else rows

    def _in_batches(self, draw: Draw, n: int, rng: Seed) -> tuple[Array, ...]:
        size = max(2**17 // (self._width or 1), 500 * len(getattr(self, "_children", "-")))
        n = as_count(n, "n", 0)
        return in_batches(draw, n, n if self._users_code else size, np.random.default_rng(rng))

    def _require_values(self) -> None:
        if not self._complete:
            raise ValueError(
                f"this {self._name} has parameters left out: give them, or use fit(...).model"
            )

    @numerics()
    def _checked_moments(self) -> tuple[Any, ...]:
        self._require_values()
        return tuple(np.array(m) if np.ndim(m) else float(m) for m in self._moments())

    def _checked_columns(self, columns: Iterable[int | str]) -> list[int]:
        self._require_values()
        by_name, width = {name: j for j, name in enumerate(self._names or ())}, self._width or 1
        chosen = [
            by_name.get(c, -1) if isinstance(c, str) else as_count(c, "a column", 0)
            for c in columns
        ]
        if not 0 < len(chosen) == len(set(chosen)) or not 0 <= min(chosen) <= max(chosen) < width:
            named = f", or among {list(by_name)}" * bool(by_name)
            raise ValueError(
                f"expected distinct columns from 0 to {width - 1}{named}, not {list(columns)}"
            )
        return chosen

    def _univariate_points(self, values: Any, method: str) -> Array:
        self._require_values()
        if self._width not in (1, None):
            raise TypeError(f"{method} needs a univariate distribution, not {self._width} columns")
        points = as_numbers(values, "x").astype(float, copy=False)
        return points[:, 0] if points.shape[1:] == (1,) else points

    def _for_each_row(
        self,
        x: Any,
        compute: Callable[[Rows], Array],
        shape: tuple[int, ...] = (),
        dtype: type = float,
    ) -> Any:
        self._require_values()
        return for_each_row(x, compute, self._names, self._width, shape, dtype)

    def _check_width(self, data: Data) -> None:
        if self._width not in (None, data.d):
            hint = "; rows are observations, so transpose it" * (data.n == self._width)
            raise ValueError(
                f"this {self._name} is for {self._width} column(s), but x has {data.d}{hint}"
            )
        known = self._levels(data.d) if data.form.levels else []
        for column, levels in data.form.levels.items():
            name, own = data.form.name(column), known[column]
            if own is None and levels and isinstance(levels[0], str):
                raise TypeError(
                    f"column {name} holds text, such as {levels[0]!r}, where this model takes real "
                    "numbers; drop it, or give it a Categorical"
                )
            if own and (unseen := sorted(set(levels) - set(own))):
                raise ValueError(
                    f"column {name} has the level {unseen[0]!r}; the model knows only {show(own)}"
                )

    @cached_property
    def _layout(self) -> Layout:
        return self._layout_of(self._width or 1, COMPLETE)

    def _layout_for(self, data: Data) -> Layout:
        self._check_width(data)
        usual = self._width and data.form.complete
        layout = self._layout if usual else self._layout_of(data.d, data.form)
        layout.check_reach(data)
        return layout

    def _layout_of(self, n_columns: int, form: Form) -> Layout:
        return Layout(self._adopted(), n_columns, form)


def show(value: object, spread: Array | float = math.inf, digits: int = 6) -> str:
    """A number to `digits`, or to a hundredth of the spread if that is finer; an array's ends."""
    if isinstance(value, np.ndarray | tuple):
        spreads = spread if np.shape(spread) == (len(value),) else np.min(spread)
        spreads = np.broadcast_to(spreads, len(value))
        places = range(len(value)) if len(value) <= 12 else (0, 1, 2, None, -3, -2, -1)
        items = ("..." if i is None else show(value[i], spreads[i], digits) for i in places)
        return f"[{', '.join(items)}]"
    if not isinstance(value, float):
        return repr(value)
    number, spread = float(value), float(np.min(spread))
    if math.inf > abs(number) > spread:
        if spread < 100 * math.ulp(number):
            return repr(number).removesuffix(".0")  # every digit
        digits = max(digits, math.ceil(math.log10(abs(number) / spread)) + 3)
    return f"{number:.{digits}g}"
