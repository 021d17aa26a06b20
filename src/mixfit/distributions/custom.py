"""The formulas of a user's subclass of `Distribution`, whose methods see one copy at a time."""

from collections.abc import Callable
from functools import wraps
from typing import TypeVar

import numpy as np

from ..drivers import Parameters
from ..drivers.foreign import call_by_row
from ..kernels import Array
from ..model.value import Value

Result = TypeVar("Result")

METHODS = ("logpdf", "cdf", "icdf", "mean", "variance", "sample")  # that a user may write


def for_each_copy(example: Value, method: str, p: Parameters, x: Array) -> Array:
    """`method(x)` at parameters `(..., 1)` or `(..., rows)`; NaN where they leave their domains."""
    shape = np.broadcast_shapes(*(own.shape[:-1] for own in p.values()))
    arrays = {name: np.broadcast_to(own, (*shape, own.shape[-1])) for name, own in p.items()}
    valid = np.all(
        [example._parameters[n].admits(a).all(axis=-1) for n, a in arrays.items()], axis=0
    )
    table, x = np.full((*shape, len(x)), np.nan), x.view()
    x.setflags(write=False)
    for index in zip(*np.nonzero(valid), strict=True):
        values = {
            name: own[index][0] if own.shape[-1] == 1 else own[index]
            for name, own in arrays.items()
        }
        table[index] = call_by_row(getattr(example._replace(**values), method), x)
    return table


def with_covariates(
    own: Callable[..., Result], ours: Callable[..., Result]
) -> Callable[..., Result]:
    """A user's method, which hands a call that brings covariates or groups to ours."""

    @wraps(own)
    def method(self: Value, *arguments: object, **options: object) -> Result:
        conditional = "covariates" in options or "groups" in options or self._linears
        return (ours if conditional else own)(self, *arguments, **options)

    return method


def log_tails(example: Value, p: Parameters, x: Array) -> tuple[Array, Array]:
    cdf = for_each_copy(example, "cdf", p, np.where(np.isfinite(x), x, 0.0))
    # Too near 1, its complement has no digits left, and the density must tell.
    return np.log(cdf), np.log(np.where(cdf < 1 - 1e-8, 1 - cdf, 0.0))


def stand_in_for(instance: Value) -> Value:
    """Pickles of version 0.1 call this on each such component."""
    return instance
