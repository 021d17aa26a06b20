"""SciPy's two styles of distribution behind one face, through some private attributes."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..kernels import Array
from .family import scipy_stats

_MANY_ROWS = 2000


@dataclass(frozen=True)
class Classic:
    """One of `scipy.stats`' generators, such as `gumbel_r`."""

    key: object
    name: str
    discrete: bool
    generator: Any = field(compare=False)

    @property
    def _is_stock(self) -> bool:
        return type(getattr(scipy_stats(), self.name, None)) is self.key

    def __reduce__(self) -> tuple[object, ...]:
        key = self.key if self._is_stock else id(self)
        return type(self), (key, self.name, self.discrete, picklable(self.generator))

    def build(self, values: dict[str, Any]) -> Any:
        return self.generator(**values)

    def ask(self, method: str, values: dict[str, Any], *arguments: Any, **options: Any) -> Array:
        return np.asarray(getattr(self.generator, method)(*arguments, **values, **options))

    def log_density(self, values: dict[str, Any], x: Array) -> Array:
        """Values of shape `(..., 1)` broadcast against the rows."""
        method, kind = "logpmf" if self.discrete else "logpdf", type(self.generator)
        usual = self._is_stock and getattr(kind, method) is scipy_stats().rv_continuous.logpdf
        if len(x) < _MANY_ROWS or not usual:
            return self.ask(method, values, x)
        arrays = dict(zip(values, np.broadcast_arrays(*values.values()), strict=True))
        table = np.empty((*arrays["loc"].shape[:-1], len(x)))
        for index in np.ndindex(table.shape[:-1]):
            table[index] = self._bare_logpdf({n: a[index] for n, a in arrays.items()}, x)
        return table

    def _bare_logpdf(self, values: dict[str, Any], x: Array) -> Any:
        """Where all rows are in the support, SciPy's masking only triples its formula's time."""
        generator, (*shapes, loc, scale) = self.generator, values.values()
        z = (x - loc) / scale
        inside = np.all(generator._argcheck(*shapes)) and np.all(scale > 0)
        if not (inside and np.all(generator._support_mask(z, *shapes))):
            return self.ask("logpdf", values, x)
        return generator._logpdf(z, *(np.broadcast_to(s, z.shape) for s in shapes)) - np.log(scale)

    def draw(self, values: dict[str, Any], n: int, rng: np.random.Generator) -> Any:
        return self.ask("rvs", values, size=n, random_state=rng)


@dataclass(frozen=True)
class Modern(Classic):
    """A new-style random variable, which is copied to give it other values."""

    def build(self, values: dict[str, Any]) -> Any:
        return _updated(self.generator, values)

    def ask(self, method: str, values: dict[str, Any], *arguments: Any, **options: Any) -> Any:
        return getattr(
            self.build(values),
            {"ppf": "icdf", "var": "variance", "logsf": "logccdf"}.get(method, method),
        )(*arguments)

    def draw(self, values: dict[str, Any], n: int, rng: np.random.Generator) -> Any:
        return self.build(values).sample(n, rng=rng)


def _updated(variable: Any, values: dict[str, Any]) -> Any:
    """A copy with other values, and likewise the variable that it transforms."""
    twin = object.__new__(type(variable))
    vars(twin).update(vars(variable))
    if hasattr(variable, "_dist"):
        twin._dist = _updated(variable._dist, values)
    own = getattr(variable._parameterization, "parameters", {})
    twin._update_parameters(**{name: value for name, value in values.items() if name in own})
    return twin


class _Variable(NamedTuple):
    """Unpickles as the new-style variable. SciPy's own way turns any `Normal` standard."""

    variable: Any

    def __reduce__(self) -> tuple[Any, ...]:
        state = {name: picklable(value) for name, value in vars(self.variable).items()}
        return _revived_variable, (type(self.variable), state)


def picklable(value: Any) -> Any:
    return _Variable(value) if hasattr(value, "_parameterization") else value


def _revived_variable(kind: type, state: dict[str, Any]) -> Any:
    variable: Any = object.__new__(kind)
    vars(variable).update(state)
    return variable
