"""SciPy's two styles of distribution behind one face, through some private attributes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..kernels import Array
from .base import Numbers
from .family import scipy_stats

# A generator, a frozen distribution, a new-style variable or a part of one: all read privately.
SciPyObject = Any
Keywords = Mapping[str, Numbers]  # a value for each parameter, by SciPy's name

_MANY_ROWS = 2000
_RENAMED = {"ppf": "icdf", "var": "variance", "logsf": "logccdf"}  # in the new style


@dataclass(frozen=True)
class Classic:
    """One of `scipy.stats`' generators, such as `gumbel_r`."""

    key: object
    name: str
    discrete: bool
    generator: SciPyObject = field(compare=False)

    @property
    def _is_stock(self) -> bool:
        return type(getattr(scipy_stats(), self.name, None)) is self.key

    def __reduce__(self) -> tuple[object, ...]:
        key = self.key if self._is_stock else id(self)
        return type(self), (key, self.name, self.discrete, picklable(self.generator))

    def build(self, values: Keywords) -> SciPyObject:
        return self.generator(**values)

    def ask(self, method: str, values: Keywords, *arguments: Array, **options: object) -> Array:
        return np.asarray(getattr(self.generator, method)(*arguments, **values, **options))

    def log_density(self, values: Keywords, x: Array) -> Array:
        """Values of shape `(..., 1)` broadcast against the rows."""
        method, kind = "logpmf" if self.discrete else "logpdf", type(self.generator)
        usual = self._is_stock and getattr(kind, method) is scipy_stats().rv_continuous.logpdf
        if (
            len(x) < _MANY_ROWS
            or not usual
            or any(np.shape(v)[-1:] > (1,) for v in values.values())
        ):
            return self.ask(method, values, x)
        arrays = dict(zip(values, np.broadcast_arrays(*values.values()), strict=True))
        table = np.empty((*arrays["loc"].shape[:-1], len(x)))
        for index in np.ndindex(table.shape[:-1]):
            table[index] = self._bare_logpdf({n: a[index] for n, a in arrays.items()}, x)
        return table

    def _bare_logpdf(self, values: Mapping[str, Array], x: Array) -> Array:
        """Where all rows are in the support, SciPy's masking only triples its formula's time."""
        generator, (*shapes, loc, scale) = self.generator, values.values()
        z = (x - loc) / scale
        inside = np.all(generator._argcheck(*shapes)) and np.all(scale > 0)
        if not (inside and np.all(generator._support_mask(z, *shapes))):
            return self.ask("logpdf", values, x)
        standard = generator._logpdf(z, *(np.broadcast_to(s, z.shape) for s in shapes))
        return np.asarray(standard - np.log(scale))

    def draw(self, values: Keywords, n: int, rng: np.random.Generator) -> Array:
        return self.ask("rvs", values, size=n, random_state=rng)


@dataclass(frozen=True)
class Modern(Classic):
    """A new-style random variable, which is copied to give it other values."""

    def build(self, values: Keywords) -> SciPyObject:
        return _updated(self.generator, values)

    def ask(self, method: str, values: Keywords, *arguments: Array, **options: object) -> Array:
        answer: Array = getattr(self.build(values), _RENAMED.get(method, method))(*arguments)
        return answer

    def draw(self, values: Keywords, n: int, rng: np.random.Generator) -> Array:
        return np.asarray(self.build(values).sample(n, rng=rng))


def own_parameters(variable: SciPyObject) -> Mapping[str, SciPyObject]:
    """Those of a new-style variable, without those of any that it transforms."""
    return getattr(variable._parameterization, "parameters", {})


def _updated(variable: SciPyObject, values: Keywords) -> SciPyObject:
    """A copy with other values, and likewise the variable that it transforms."""
    twin = object.__new__(type(variable))
    vars(twin).update(vars(variable))
    if hasattr(variable, "_dist"):
        twin._dist = _updated(variable._dist, values)
    own = own_parameters(variable)
    twin._update_parameters(**{name: value for name, value in values.items() if name in own})
    return twin


class _Variable(NamedTuple):
    """Unpickles as the new-style variable. SciPy's own way turns any `Normal` standard."""

    variable: SciPyObject

    def __reduce__(self) -> tuple[object, ...]:
        state = {name: picklable(value) for name, value in vars(self.variable).items()}
        return _revived_variable, (type(self.variable), state)


def picklable(value: object) -> object:
    return _Variable(value) if hasattr(value, "_parameterization") else value


def _revived_variable(kind: type, state: dict[str, object]) -> SciPyObject:
    variable: object = object.__new__(kind)
    variable.__dict__.update(state)
    return variable
