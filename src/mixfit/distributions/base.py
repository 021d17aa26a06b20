"""What every distribution can do."""

import inspect
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from ..data import COMPLETE, Block, Columns, Data, Form, Intervals, all_threads, as_numbers
from ..kernels import Array
from ..numerics import numerics
from ..stacks.slot import Place
from ..stacks.stack import Layout
from ..stacks.tree import Node
from ..stacks.value import Value

Seed = int | np.random.Generator | None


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
        shown = {n: v for n, v in self.__getstate__().items() if v is not None and n != "fixed"}
        arguments = [f"{name}={show(value)}" for name, value in shown.items()]
        arguments += [f"fixed={list(self.fixed)}"] * bool(self.fixed)
        return f"{self._name}({', '.join(arguments)})"

    # Densities

    def logpdf(self, x: Any) -> Any:
        """The log-density, or log mass, of each row of `x`; a number for a single observation."""
        data, single = self._rows(x)
        stack, out = self._layout_for(data).given, np.empty(data.n)

        def fill(block: Block) -> None:
            out[block.span] = stack.evaluate(block)[0][0, : block.n]

        map_once(fill, data, stack.layout)
        return out[0] if single else out

    def pdf(self, x: Any) -> Any:
        return np.exp(self.logpdf(x))

    @numerics()
    def cdf(self, x: Any) -> Any:
        """P(X <= x), for a univariate distribution."""
        x = self._univariate_points(x, "cdf")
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
        return self._draw(as_count(n, "n", 0), np.random.default_rng(rng))

    def marginal(self, columns: int | Iterable[int]) -> Any:
        """The distribution of some columns, in the order given."""
        chosen = self._checked_columns(
            [columns] if isinstance(columns, int | np.integer) else columns
        )
        return self._marginal(chosen)._released()

    @numerics()
    def condition(self, values: Mapping[int, float]) -> Any:
        """The distribution of the other columns, given `{column: value}`."""
        columns = self._checked_columns(values)
        known = as_numbers(list(values.values()), "values").astype(float)
        if len(columns) == self._width or known.ndim > 1 or not np.isfinite(known).all():
            raise ValueError("condition needs a finite number for some columns, but not for all")
        if self._marginal(sorted(columns)).logpdf([known[np.argsort(columns)]])[0] == -np.inf:
            raise ValueError(f"cannot condition on {dict(values)}, which is impossible")
        return self._condition(dict(sorted(zip(columns, known.tolist(), strict=True))))._released()

    @numerics()
    def impute(self, x: Any, *, draw: bool = False, rng: Seed = 0) -> Array:
        """A copy of `x` with each NaN replaced by its conditional mean given the rest of its row.

        A `Categorical` column gets its most probable level. With `draw`, cells are drawn instead.
        """
        from .composite import adopt
        from .imputation import impute

        self.logpdf(x := as_numbers(x, "x"))  # which checks it
        rows = self._rows(x)[0].x.astype(float)
        return impute(adopt(self), rows, np.random.default_rng(rng) if draw else None).reshape(
            x.shape
        )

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

    def _released(self) -> Any:
        """What the user knows it as."""
        return self

    def _require_values(self) -> None:
        if not self._complete:
            raise ValueError(
                f"this {self._name} has parameters left out: give them, or use fit(...).model"
            )

    @numerics()
    def _checked_moments(self) -> tuple[Any, ...]:
        self._require_values()
        return tuple(np.array(m) if np.ndim(m) else float(m) for m in self._moments())

    def _checked_columns(self, columns: Iterable[int]) -> list[int]:
        self._require_values()
        chosen, width = [as_count(column, "a column", 0) for column in columns], self._width or 1
        if not 0 < len(chosen) == len(set(chosen)) or max(chosen) >= width:
            raise ValueError(f"expected distinct columns from 0 to {width - 1}, not {chosen}")
        return chosen

    def _univariate_points(self, values: Any, method: str) -> Array:
        self._require_values()
        if self._width not in (1, None):
            raise TypeError(f"{method} needs a univariate distribution, not {self._width} columns")
        points = as_numbers(values, "x").astype(float, copy=False)
        return points[:, 0] if points.shape[1:] == (1,) else points

    def _rows(self, x: Any) -> tuple[Data, bool]:
        """The data, and whether they are one observation given without an axis for rows."""
        self._require_values()
        if isinstance(x, Intervals):
            return Data.of(x, keep=False), False
        x = as_numbers(x, "x")
        single = x.ndim == 0 or (x.ndim == 1 and len(x) == self._width != 1)
        return Data.of(x.reshape(1, -1) if single else x, keep=False), single

    def _check_width(self, data: Data) -> None:
        if self._width not in (None, data.d):
            hint = "; rows are observations, so transpose it" * (data.n == self._width)
            raise ValueError(
                f"this {self._name} is for {self._width} column(s), but x has {data.d}{hint}"
            )

    @cached_property
    def _layout(self) -> Layout:
        return self._layout_of(self._width or 1, COMPLETE)

    def _layout_for(self, data: Data) -> Layout:
        self._check_width(data)
        usual = self._width and data.form is COMPLETE
        return self._layout if usual else self._layout_of(data.d, data.form)

    def _layout_of(self, n_columns: int, form: Form) -> Layout:
        from .composite import adopt  # a user's subclass is stacked through a stand-in

        return Layout(adopt(self), n_columns, form)


@numerics()
def map_once(function: Any, data: Data, layout: Layout) -> None:
    data.map(function, layout.width, all_threads())


def as_names(names: Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(sorted(set(names)))


def as_count(value: Any, name: str, minimum: int) -> int:
    if not isinstance(value, int | np.integer) or isinstance(value, bool):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    if value < minimum:
        raise ValueError(f"{name} must be at least {minimum}, not {value}")
    return int(value)


def show(value: Any) -> str:
    """Six significant digits, and the ends of a long array."""
    if isinstance(value, np.ndarray | tuple):
        shown = [*value[:3], ..., *value[-3:]] if len(value) > 12 else value
        return "[" + ", ".join("..." if item is ... else show(item) for item in shown) + "]"
    return f"{value:.6g}" if isinstance(value, float) else repr(value)
