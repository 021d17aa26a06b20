"""The formulas of a user's subclass of `Distribution`, whose methods see only plain numbers."""

import numpy as np

from ..drivers import Parameters
from ..drivers.foreign import call_by_row
from ..kernels import Array
from ..model.value import Value


def for_each_copy(example: Value, method: str, p: Parameters, x: Array) -> Array:
    """`method(x)` at parameters of shape `(..., 1)`; NaN where those are outside their domains."""
    arrays = dict(zip(p, np.broadcast_arrays(*(own[..., 0] for own in p.values())), strict=True))
    valid = np.all([example._parameters[n].admits(own) for n, own in arrays.items()], axis=0)
    table, x = np.full((*valid.shape, len(x)), np.nan), x.view()
    x.setflags(write=False)
    for index in zip(*np.nonzero(valid), strict=True):
        instance = example._replace(**{name: own[index] for name, own in arrays.items()})
        table[index] = call_by_row(getattr(instance, method), x)
    return table


def log_tails(example: Value, p: Parameters, x: Array) -> tuple[Array, Array]:
    cdf = for_each_copy(example, "cdf", p, np.where(np.isfinite(x), x, 0.0))
    # Too near 1, its complement has no digits left, and the density must tell.
    return np.log(cdf), np.log(np.where(cdf < 1 - 1e-8, 1 - cdf, 0.0))


def stand_in_for(instance: Value) -> Value:
    """Pickles of version 0.1 call this on each such component."""
    return instance
