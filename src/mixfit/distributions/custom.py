"""A user's subclass of `Distribution`, which declares its parameters and defines `logpdf`."""

from functools import cache
from typing import Any, ClassVar

import numpy as np

from ..kernels import Array
from .base import Distribution
from .foreign import call
from .numerical import Continuous, Pointwise, Tabulated


class Custom(Pointwise):
    """Stands in for the user's class in stacks. Their `logpdf` only ever sees plain numbers."""

    _source: ClassVar[Any]
    _users_code = True

    def _released(self) -> Any:
        instance = object.__new__(self._source)
        instance.__dict__.update(self.__getstate__())
        return instance

    def __reduce__(self) -> tuple[Any, ...]:
        return stand_in_for, (self._released(),)

    def _logpdf(self, x: Array) -> Array:
        return self._each("logpdf", x)

    def _each(self, method: str, x: Array) -> Array:
        values = np.broadcast_arrays(*(self.__dict__[name][..., 0] for name in self._parameters))
        table, x = np.full((*values[0].shape, len(x)), np.nan), x.view()
        x.flags.writeable = False
        valid = np.all(
            [p.admits(v) for p, v in zip(self._parameters.values(), values, strict=True)], axis=0
        )
        for index in zip(*np.nonzero(valid), strict=True):
            instance = self._released()
            instance.__dict__.update(zip(self._parameters, [v[index] for v in values], strict=True))
            table[index] = call(getattr(instance, method), x, one_per_row=True)
        return table

    def _moments(self) -> tuple[Any, Any]:
        return self._released().mean(), self._released().variance()

    def _cdf(self, x: Array) -> Any:
        return self._released().cdf(x)

    def _require_intervals(self) -> None:
        if self._source.cdf is Distribution.cdf or self._width != 1:
            raise TypeError(
                f"for intervals or truncation, {self._name} needs a method cdf(self, x)"
            )

    def _log_tails(self, x: Array) -> tuple[Any, Any]:
        finite = np.where(np.isfinite(x), x, 0.0)
        cdf = self._with(**{n: self.__dict__[n][..., None] for n in self._parameters})._each(
            "cdf", finite
        )[:, 0]
        # Too near 1, its complement has no digits left, and the density must tell.
        return np.log(cdf), np.log(np.where(cdf < 1 - 1e-8, 1 - cdf, 0.0))

    def _icdf(self, q: Array) -> Any:
        return self._released().icdf(q)

    def _draw(self, n: int, rng: np.random.Generator) -> Array:
        return np.asarray(self._released().sample(n, rng))


@cache
def _family_for(source: type[Distribution]) -> type[Custom]:
    if source.logpdf is Distribution.logpdf or not source._parameters:
        raise TypeError(
            f"{source.__name__} must define logpdf(self, x), and declare its parameters as class "
            "attributes, such as scale = mixfit.Positive()"
        )
    discrete = bool(object.__new__(source).discrete)
    base = Tabulated if discrete and getattr(source, "dim", 1) == 1 else Continuous
    return type(
        source.__name__,
        (Custom, base),
        {
            **source._attributes,
            "_source": source,
            "discrete": discrete,
            "dim": getattr(source, "dim", 1),
        },
    )


def stand_in_for(instance: Distribution) -> Custom:
    stand_in = object.__new__(_family_for(type(instance)))  # type: ignore[arg-type]
    stand_in.__dict__.update(instance.__getstate__())
    return stand_in
