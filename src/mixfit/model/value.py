"""Immutable values whose attributes are declared on the class, and what a layout asks of them."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Self

import numpy as np

from ..drivers import AnyDriver, Binding, Parameters
from ..drivers.domains import Attribute, Domain
from ..drivers.linear import Linear
from ..drivers.support import Support
from ..kernels import Array


class Value:
    """Compared, copied and pickled by its `_fields`; anything else it holds is a cache."""

    _attributes: ClassVar[dict[str, Attribute]] = {}
    _parameters: ClassVar[dict[str, Domain]] = {}
    _fields: ClassVar[tuple[str, ...]]
    fixed: tuple[str, ...]
    _names: tuple[str, ...] | None = None  # of its columns; a field only where it is set
    _children: tuple["Value", ...] = ()
    _linears: Mapping[str, Linear] = {}  # its own parameters that depend on covariates

    def __init_subclass__(cls) -> None:
        declared = {n: a for n, a in vars(cls).items() if isinstance(a, Attribute)}
        cls._attributes = cls._attributes | declared
        cls._parameters = {n: a for n, a in cls._attributes.items() if isinstance(a, Domain)}
        cls._fields = (*cls._attributes, "fixed")

    def _given(self, name: str) -> Any:
        """An attribute as it is stored: None if it was left out, a diagonal as a vector."""
        return self.__dict__[name]

    def _set(self, **values: object) -> None:
        """Only while it is being built."""
        self.__dict__.update(values)
        if self._linears or Linear in map(type, values.values()):
            own = {name: self.__dict__.get(name) for name in self._parameters}
            self.__dict__["_linears"] = {n: v for n, v in own.items() if isinstance(v, Linear)}

    def _replace(self, **changes: object) -> Self:
        """A copy with other values, which are not checked."""
        new, own = object.__new__(type(self)), self.__dict__
        for name in self._fields if self._names is None else (*self._fields, "_names"):
            if name not in changes:
                changes[name] = own[name]
        object.__setattr__(new, "__dict__", changes)
        if self._linears:
            new._set(**changes)
        return new

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"{self._name} is immutable: build a new one to change {name}")

    def __delattr__(self, name: str) -> None:
        self.__setattr__(name, None)

    def __getstate__(self) -> dict[str, object]:
        own = self.__dict__
        state = {name: own[name] for name in self._fields}
        return state if self._names is None else state | {"_names": self._names}

    def __setstate__(self, state: Mapping[str, object]) -> None:
        for value in state.values():
            if isinstance(value, np.ndarray):
                value.setflags(write=False)
        self._set(**state)

    def _identity(self) -> tuple[object, ...]:
        values = self.__getstate__().values()
        return type(self), *(
            (v + 0.0).tobytes() if isinstance(v, np.ndarray) else v for v in values
        )

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Value) and self._identity() == other._identity())

    def __hash__(self) -> int:
        return hash(self._identity())

    # What a layout asks

    _driver: Callable[[Binding], AnyDriver]  # a class, or a method that builds one
    _multivariate: ClassVar[bool] = False  # whether a vector parameter runs over its columns

    @property
    def discrete(self) -> bool:
        """Whether `logpdf` is a log mass everywhere."""
        return False

    @property
    def _name(self) -> str:
        return type(self).__name__

    @property
    def _kind(self) -> object:
        """Equal for distributions that can be stacked."""
        if not (linears := self._linears) and len(self._attributes) == len(self._parameters):
            return type(self)
        settings = (self._given(n) for n in self._attributes if n not in self._parameters)
        return type(self), *settings, *((name, own._kind) for name, own in linears.items())

    @property
    def _settings(self) -> dict[str, str]:
        """Its own attributes that are read from a covariate, and from which."""
        return {}

    @property
    def _is_conditional(self) -> bool:
        return bool(self._linears or self._settings)

    def _has_value(self, name: str) -> bool:
        own = self._given(name)
        return (own.coef if isinstance(own, Linear) else own) is not None

    @property
    def _size(self) -> int:
        """The length of a vector parameter."""
        return 1

    @property
    def _support(self) -> Support:
        return Support()

    @property
    def _estimated(self) -> list[str]:
        """Its own parameters that a fit may change."""
        return [name for name in self._parameters if name not in self.fixed]

    @property
    def _movable(self) -> bool:
        return bool(self._estimated) or any(child._movable for child in self._children)

    def _centre(self, n_columns: int) -> Array:
        """Where it lies in each column, as far as its values say; NaN where they do not."""
        raise NotImplementedError

    def _regression(self, binding: Binding, plain: AnyDriver | None) -> AnyDriver:
        """Its driver if it is conditional. `plain` is the one that it would have otherwise."""
        raise NotImplementedError

    def _require_intervals(self) -> None:
        """Raise, saying why, unless it can take intervals."""
        raise NotImplementedError

    def _log_tails(self, p: Parameters, x: Array) -> tuple[Array, Array]:
        """log P(X <= x) and log P(X > x), with parameters `(M, 1)` broadcast against the points."""
        raise NotImplementedError
