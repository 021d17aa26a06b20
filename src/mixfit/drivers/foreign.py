"""A user's own component: any object with `logpdf`, and `m_step` or `statistics` and `update`."""

import copy
import inspect
from collections.abc import Callable, Iterator
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from .. import kernels
from ..data import Block
from ..data.threads import one_at_a_time
from ..errors import FitError
from ..kernels import Array
from .domains import Domain
from .driver import Driver, Traits
from .parameters import Constraints, Parameters
from .step import Batch, Binding, Step

Component = Any  # a user's object, of which nothing is known until it is asked
Own = TypeVar("Own")


class UnsupportedError(NotImplementedError, TypeError):
    """A user's component lacks an optional member."""


def ask(component: Component, name: str, purpose: str = "this call") -> Component:
    if not hasattr(component, name):
        kind = type(component).__name__
        raise UnsupportedError(f"give {kind} an attribute `{name}`, which {purpose} needs")
    return getattr(component, name)


def call(method: Callable[..., Own], *arguments: object) -> Own:
    """Call a user's method. If it raises, only the start that it was called for fails."""
    try:
        with one_at_a_time():
            return method(*arguments)
    except Exception as error:
        raise FitError(f"{_name(method)} raised {error!r}") from error


def call_by_row(method: Callable[[Array], Array], x: Array) -> Array:
    if np.size(result := call(method, x)) != len(x):
        shapes = f"shape {np.shape(result)} for {x.shape}"
        raise ValueError(f"{_name(method)} must return one number a row, but gave {shapes}")
    return np.ravel(result)


def _name(method: object) -> str:
    return getattr(method, "__qualname__", "a component's method")


class Opaque(Domain):
    """The component itself is the one parameter."""

    smooth = False

    def check(self, value: Component) -> Component:
        return value

    def stack(self, values: list[Component], size: int, constraints: Constraints) -> Array:
        return np.fromiter(values, object, len(values))

    def fill(self, values: Array) -> Array:
        return values

    def count(self, values: Array, constraints: Constraints) -> float:
        purpose = "counting parameters for AIC, BIC and ICL"
        counts = [ask(component, "n_parameters", purpose) for component in values.flat]
        return float(np.mean([count() if callable(count) else count for count in counts]))


class ByCopy(NamedTuple, Generic[Own]):
    totals: Array
    each: tuple[Own, ...]


class ForeignDriver(Driver[Array, ByCopy[Own]]):
    def __init__(self, binding: Binding) -> None:
        super().__init__(binding)
        self.rows_needed = 0

    def features(self, x: Array, block: Block) -> Array:
        return _by_row(x)

    def log_density(self, p: Parameters, features: Array, out: Array) -> None:
        for m, component in enumerate(p.component.flat):
            out[m] = call_by_row(component.logpdf, features)
            if not out[m].max() < np.inf:
                row = np.argmin(out[m] < np.inf)
                raise FitError(
                    f"{self.binding.name}.logpdf is {out[m, row]} at x = {features[row]}; "
                    "it must be finite, or -inf outside the support"
                )

    def statistics(self, p: Parameters, batch: Batch[Array]) -> ByCopy[Own]:
        pairs = zip(p.component.flat, _rows_of_each(batch), strict=True)
        each = tuple(self._summary(component, *rows) for component, rows in pairs)
        return ByCopy(kernels.row_sums(batch.weights), each)

    def update(self, p: Parameters, statistics: ByCopy[Own], step: Step[Array]) -> Parameters:
        held, components = step.held("component"), p.component.copy()
        collapsed = np.zeros(components.shape, bool)
        for m, component in enumerate(p.component.flat):
            if held is None or not held[m, 0]:
                better, rows = self._improved(_twin(component), statistics.each[m], step)
                collapsed[m] = self._is_spike(better, rows, step)
                components[m, 0] = component if collapsed[m, 0] else better
        step.hold(collapsed)
        return Parameters(component=components)

    def possible(self, p: Parameters, features: Array) -> Array:
        self.log_density(p, features, out := kernels.empty(p.n_copies, len(features)))
        return out > -np.inf

    def _summary(self, component: Component, x: Array, weights: Array) -> Own:
        raise NotImplementedError

    def _improved(self, twin: Component, own: Own, step: Step[Array]) -> tuple[Component, Array]:
        """The next component, and the rows by which to judge whether it has collapsed."""
        raise NotImplementedError

    def _checked(self, better: Component, method: str) -> Component:
        if not hasattr(better, "logpdf"):
            name = f"{self.binding.name}.{method}"
            raise TypeError(f"{name} must return the new component, not {better!r}")
        return better

    def _is_spike(self, component: Component, rows: Array, step: Step[Array]) -> bool:
        """Whether its rows are tied, with a density there that no real spread would give."""
        tied = (rows[0] == rows[-1]).all() and (rows == rows[0]).all()
        if not (self.binding.dimension and tied):
            return False
        return not call_by_row(component.logpdf, rows[:1])[0] < -np.log(10 * step.floor).sum()


Parcels = list[tuple[Array, Array]]  # of rows and their weights


class RowsDriver(ForeignDriver[Parcels]):
    """Its statistics are the weighted rows themselves, since `m_step` wants them all at once."""

    traits = Traits(cost=20.0, foreign=True, needs_rows=True)

    def _summary(self, component: Component, x: Array, weights: Array) -> Parcels:
        return [(x, weights)]

    def _improved(
        self, twin: Component, own: Parcels, step: Step[Array]
    ) -> tuple[Component, Array]:
        weights, data, columns = np.concatenate([w for _, w in own]), step.data, step.columns
        if len(weights) == data.n:
            x = data.derived(("rows", columns), lambda: _by_row(data.rows.values(columns)))
        else:
            x = np.concatenate([rows for rows, _ in own])
        if len(inspect.signature(twin.m_step).parameters) != 1:
            return self._checked(call(twin.m_step, x, weights), "m_step"), x
        if step.rules.whole_weights:  # as many rows as there are, in proportion to their weights
            weights = np.diff(np.round(weights.cumsum() * (len(x) / weights.sum())), prepend=0)
        if not np.array_equal(weights, np.round(weights)):
            raise TypeError(
                f"{self.binding.name}.m_step takes no weights, which is enough only under "
                "StochasticEM or HardEM with whole sample weights: write m_step(x, weights)"
            )
        return self._checked(call(twin.m_step, x.repeat(weights.astype(int), axis=0)), "m_step"), x


class Summary(NamedTuple):
    value: object  # from the user's `statistics`
    row: Array  # the heaviest, on which a collapse would show
    weight: float  # its weight; 0 where the component has no rows

    def __add__(self, other: "Summary") -> "Summary":  # type: ignore[override]
        heavier, lighter = (self, other) if self.weight >= other.weight else (other, self)
        return heavier._replace(value=added(self.value, other.value)) if lighter.weight else heavier


class SummaryDriver(ForeignDriver[Summary]):
    """The component reduces each block of rows to statistics that add."""

    traits = Traits(cost=20.0, foreign=True)

    def _summary(self, component: Component, x: Array, weights: Array) -> Summary:
        if not len(x):
            return Summary(None, x, 0.0)
        return Summary(call(component.statistics, x, weights), x[[weights.argmax()]], weights.max())

    def _improved(
        self, twin: Component, own: Summary, step: Step[Array]
    ) -> tuple[Component, Array]:
        return self._checked(call(twin.update, own.value), "update"), own.row


def added(left: Component, right: Component) -> object:
    """A user's statistics: numbers and arrays, in any tuples, lists or dicts."""
    if isinstance(left, dict):
        return {key: added(left[key], right[key]) for key in left}
    if isinstance(left, tuple | list):
        return getattr(left, "_make", type(left))(map(added, left, right))
    return left + right


def _by_row(x: Array) -> Array:
    rows = x[0] if len(x) == 1 else np.ascontiguousarray(x.T)
    rows.setflags(write=False)
    return rows


def _rows_of_each(batch: Batch[Array]) -> Iterator[tuple[Array, Array]]:
    """For each copy, the rows that it gives weight to, and those weights."""
    x, weights, _ = batch
    tail = weights[:, -2 * kernels.LANES :].any(axis=0)  # a block ends in rows of padding
    end = len(x) - int(np.argmax(np.flip(tail)))
    for own in weights[:, :end]:
        kept = slice(end) if own.min() > 0 else np.flatnonzero(own)
        yield x[kept], own[kept]


def _twin(component: Component) -> Component:
    """A copy to be updated, with arrays of its own, in case it changes itself."""
    twin = copy.copy(component)
    state = getattr(twin, "__dict__", {})
    state.update({name: v.copy() for name, v in state.items() if isinstance(v, np.ndarray)})
    return twin
