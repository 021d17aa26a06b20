"""A user's own component: any object with `logpdf`, and `m_step` or `statistics` and `update`."""

import copy
import inspect
from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np

from .. import kernels
from ..data.threads import one_at_a_time
from ..errors import FitError
from ..kernels import Array
from ..stacks.parameters import Parameter
from ..stacks.part import Statistics
from ..stacks.step import Step
from .family import Family


class UnsupportedError(NotImplementedError, TypeError):
    """A user's component lacks an optional member."""


def call(method: Any, x: Any, *rest: Array, one_per_row: bool = False) -> Any:
    """Call a user's method. If it raises, only the start that it was called for fails."""
    name = getattr(method, "__qualname__", "a component's method")
    try:
        with one_at_a_time():
            result = method(x, *rest)
    except Exception as error:
        raise FitError(f"{name} raised {error!r}") from error
    if one_per_row and np.size(result) != len(x):
        raise ValueError(
            f"{name} must return one number a row, but gave shape {np.shape(result)} for {x.shape}"
        )
    return np.ravel(result) if one_per_row else result


class Opaque(Parameter):
    smooth = False

    def check(self, value: Any) -> Any:
        return value

    def stack(self, values: list[Any], size: int, diagonal: bool) -> Array:
        return np.fromiter(values, object, len(values))

    def fill(self, values: Array) -> Array:
        return values


class Foreign(Family):
    """Its statistics are the weighted rows themselves, since `m_step` wants them all at once."""

    component = Opaque()
    _users_code = True
    _foreign, _needs_rows, _columnwise, _cost = True, True, False, 20.0

    def __repr__(self) -> str:
        return repr(self.component)

    def _released(self) -> Any:
        return self.component

    def _identity(self) -> tuple[Any, ...]:
        return Foreign, id(self.component)

    @property
    def _example(self) -> Any:
        stacked = isinstance(self.component, np.ndarray)
        return self.component[0, 0] if stacked else self.component

    @property
    def _name(self) -> str:
        return type(self._example).__name__

    @property
    def _kind(self) -> object:
        return type(self), type(self._example), self.discrete, self._width

    @property
    def _width(self) -> int | None:
        return getattr(self._example, "dim", None)

    @property
    def discrete(self) -> bool:
        return bool(getattr(self._example, "discrete", False))

    def _rows_needed(self, n_columns: int) -> int:
        return 0

    def _require_intervals(self) -> None:
        raise TypeError(
            f"{self._name}.m_step takes exact rows, not intervals or truncated data: "
            "subclass mixfit.Distribution with logpdf and cdf instead"
        )

    def _ask(self, component: Any, name: str, purpose: str) -> Any:
        if not hasattr(component, name):
            raise UnsupportedError(
                f"give {self._name} an attribute `{name}`, which {purpose} needs"
            )
        return getattr(component, name)

    def _count(self, name: str) -> float:
        purpose = "counting parameters for AIC, BIC and ICL"
        counts = [self._ask(c, "n_parameters", purpose) for c in self.component.flat]
        return float(np.mean([count() if callable(count) else count for count in counts]))

    def _moments(self) -> tuple[Any, Any]:
        mean, variance = (self._ask(self.component, n, "this call") for n in ("mean", "variance"))
        return mean(), variance()

    def _cdf(self, x: Array) -> Any:
        return self._ask(self.component, "cdf", "this call")(x)

    def _icdf(self, q: Array) -> Any:
        return self._ask(self.component, "icdf", "this call")(q)

    def _draw(self, n: int, rng: np.random.Generator) -> Array:
        return np.asarray(self._ask(self.component, "sample", "sampling")(n, rng))

    def _features(self, x: Array) -> Array:
        rows = x[0] if len(x) == 1 else np.ascontiguousarray(x.T)
        rows.flags.writeable = False
        return rows

    def _log_density(self, features: Any, out: Array) -> Array:
        for m, component in enumerate(self.component.flat):
            out[m] = call(component.logpdf, features, one_per_row=True)
            if not out[m].max() < np.inf:
                row = np.argmin(out[m] < np.inf)
                raise FitError(
                    f"{self._name}.logpdf is {out[m, row]} at x = {features[row]}; "
                    "it must be finite, or -inf outside the support"
                )
        return out

    def _supports(self, features: Any) -> Any:
        return (
            self._log_density(features, kernels.empty(len(self.component), len(features))) > -np.inf
        )

    def _statistics(self, features: Any, weights: Array, memo: Any) -> Statistics:
        return kernels.row_sums(weights), *([own] for own in _rows_of_each(features, weights))

    def _update(self, statistics: Statistics, step: Step) -> Self:
        held, components = step.held("component"), self.component.copy()
        collapsed = np.zeros(components.shape, bool)
        for m, component in enumerate(self.component.flat):
            if held is None or not held[m, 0]:
                better, rows = self._improved(component, statistics[1 + m], step)
                collapsed[m] = self._is_spike(better, rows, step)
                components[m, 0] = component if collapsed[m, 0] else better
        step.hold(collapsed)
        return self._with(component=components)

    def _improved(self, component: Any, blocks: Any, step: Step) -> tuple[Any, Array]:
        """The next component, and the rows by which to judge whether it has collapsed."""
        pieces, shares = zip(*blocks, strict=True)
        weights = np.concatenate(shares)
        has_all = len(weights) == step.n_rows
        rows = step.all_rows(self._features) if has_all else np.concatenate(pieces)
        return self._m_step(component, rows, weights, step), rows

    def _is_spike(self, component: Any, rows: Array, step: Step) -> bool:
        """Whether its rows are tied, with a density there that no real spread would give."""
        tied = (rows[0] == rows[-1]).all() and (rows == rows[0]).all()
        if self.discrete or not tied:
            return False
        peak = call(component.logpdf, rows[:1], one_per_row=True)[0]
        return not peak < -np.log(10 * step.floor).sum()

    def _m_step(self, component: Any, x: Array, weights: Array, step: Step) -> Any:
        twin = _twin(component)
        if len(inspect.signature(twin.m_step).parameters) != 1:
            better = call(twin.m_step, x, weights)
        elif (
            step.rules.whole_weights
        ):  # as many rows as there are, each in proportion to its weight
            counts = np.diff(np.round(weights.cumsum() * (len(x) / weights.sum())), prepend=0)
            better = call(twin.m_step, x.repeat(counts.astype(int), axis=0))
        elif np.array_equal(weights, np.round(weights)):
            better = call(twin.m_step, x.repeat(weights.astype(int), axis=0))
        else:
            raise TypeError(
                f"{self._name}.m_step takes no weights, which is enough only under StochasticEM or "
                "HardEM with whole sample weights: write m_step(x, weights)"
            )
        return _checked(better, f"{self._name}.m_step")


class Summarizing(Foreign):
    """A user's component that reduces each block of rows to statistics that add."""

    _needs_rows = False

    def _statistics(self, features: Any, weights: Array, memo: Any) -> Statistics:
        pairs = zip(self.component.flat, _rows_of_each(features, weights), strict=True)
        return kernels.row_sums(weights), *(_Sums.of(c, *rows) for c, rows in pairs)

    def _improved(self, component: Any, sums: Any, step: Step) -> tuple[Any, Array]:
        return _checked(call(_twin(component).update, sums.value), f"{self._name}.update"), sums.row


class _Sums(NamedTuple):
    value: Any
    row: Array  # the heaviest, on which a collapse would show
    weight: float  # its weight; 0 where the component has no rows

    @classmethod
    def of(cls, component: Any, x: Array, weights: Array) -> "_Sums":
        if not len(x):
            return cls(None, x, 0.0)
        return cls(call(component.statistics, x, weights), x[[weights.argmax()]], weights.max())

    def __add__(self, other: Any) -> "_Sums":
        heavier, lighter = (self, other) if self.weight >= other.weight else (other, self)
        return heavier._replace(value=added(self.value, other.value)) if lighter.weight else heavier


def added(left: Any, right: Any) -> Any:
    """A user's statistics: numbers and arrays, in any tuples, lists or dicts."""
    if isinstance(left, dict):
        return {key: added(left[key], right[key]) for key in left}
    if isinstance(left, tuple | list):
        return getattr(left, "_make", type(left))(map(added, left, right))
    return left + right


def _rows_of_each(features: Array, weights: Array) -> Iterator[tuple[Array, Array]]:
    """For each copy, the rows that it gives weight to, and those weights."""
    tail = weights[:, -2 * kernels.LANES :].any(axis=0)  # a block ends in rows of padding
    end = len(features) - int(np.argmax(np.flip(tail)))
    for own in weights[:, :end]:
        kept = slice(end) if own.min() > 0 else np.flatnonzero(own)
        yield features[kept], own[kept]


def _twin(component: Any) -> Any:
    """A copy to be updated, in case it changes itself."""
    twin = copy.copy(component)
    state = getattr(twin, "__dict__", {})
    state.update({name: v.copy() for name, v in state.items() if isinstance(v, np.ndarray)})
    return twin


def _checked(better: Any, method: str) -> Any:
    if not hasattr(better, "logpdf"):
        raise TypeError(f"{method} must return the new component, not {better!r}")
    return better
