"""Immutable values whose attributes are declared on the class."""

from typing import Any, ClassVar, Self

import numpy as np

from .parameters import Attribute, Parameter


class Value:
    """Compared, copied and pickled by its `_fields`; anything else it holds is a cache."""

    _attributes: ClassVar[dict[str, Attribute]] = {}
    _parameters: ClassVar[dict[str, Parameter]] = {}
    _fields: ClassVar[tuple[str, ...]]
    _names: tuple[str, ...] | None = None  # of its columns; a field only where it is set

    def __init_subclass__(cls) -> None:
        declared = {n: a for n, a in vars(cls).items() if isinstance(a, Attribute)}
        cls._attributes = cls._attributes | declared
        cls._parameters = {n: a for n, a in cls._attributes.items() if isinstance(a, Parameter)}
        cls._fields = (*cls._attributes, "fixed")

    @property
    def _name(self) -> str:
        return type(self).__name__

    @property
    def _movable(self) -> bool:
        """Whether a fit has anything to change."""
        return len(self.__dict__["fixed"]) < len(self._parameters)

    def _replace(self, **changes: Any) -> Self:
        """A copy with other values, which are not checked."""
        new, old = object.__new__(type(self)), self.__dict__
        state = new.__dict__
        for name in self._fields:
            state[name] = old[name]
        if "_names" in old:
            state["_names"] = old["_names"]
        if changes:
            state.update(changes)
        return new

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(
            f"{type(self).__name__} is immutable: build a new one to change {name}"
        )

    def __delattr__(self, name: str) -> None:
        self.__setattr__(name, None)

    def __getstate__(self) -> dict[str, Any]:
        state = self.__dict__
        optional = {n: state[n] for n in ("_names", "_constraints") if state.get(n) is not None}
        return {name: state[name] for name in self._fields} | optional

    def __setstate__(self, state: dict[str, Any]) -> None:
        for value in state.values():
            if isinstance(value, np.ndarray) and "_constraints" not in state:  # unless a stack
                value.flags.writeable = False
        self.__dict__.update(state)

    def _identity(self) -> tuple[Any, ...]:
        values = self.__getstate__().values()
        return type(self), *(
            (v + 0.0).tobytes() if isinstance(v, np.ndarray) else v for v in values
        )

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Value) and self._identity() == other._identity())

    def __hash__(self) -> int:
        return hash(self._identity())
