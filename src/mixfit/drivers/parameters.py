"""The parameters of M copies of a family, and the constraints that tie those copies."""

from collections.abc import Callable, Mapping
from operator import itemgetter
from typing import NamedTuple, TypeVar, cast

import numpy as np

from ..kernels import Array

Derived = TypeVar("Derived")


class Parameters(dict[str, Array]):
    """Arrays by name, which are never changed: `p.mu` is `p["mu"]`.

    Each is `(M, columns)` for a univariate family, which may serve several like columns of a
    product, and `(M, ...)` for a multivariate one.
    """

    _derived: tuple[object, object] | None = None

    def __getattr__(self, name: str) -> Array:
        if name not in self:
            raise AttributeError(name)
        setattr(Parameters, name, property(itemgetter(name)))  # which is quicker the next time
        return self[name]

    def __reduce__(self) -> tuple[object, ...]:
        return Parameters, (dict(self),)

    @property
    def n_copies(self) -> int:
        return len(next(iter(self.values())))

    def but(self, **changes: Array) -> "Parameters":
        return Parameters(self, **changes)

    def map(self, function: Callable[..., Array], *others: "Parameters") -> "Parameters":
        """The function of each array, and of its namesakes in the others."""
        return Parameters({n: function(a, *[p[n] for p in others]) for n, a in self.items()})

    def derived(self, compute: Callable[["Parameters"], Derived]) -> Derived:
        """`compute(self)`, which is kept for the other blocks of a pass."""
        if (last := self._derived) is None or last[0] != compute:
            last = self._derived = compute, compute(self)
        return cast(Derived, last[1])


class Constraints(NamedTuple):
    """Tied copies are the first axis of `reshape(count, -1)`."""

    shared: Mapping[str, int] = {}  # parameter -> how many copies have one value
    covariance: str = "VVV"  # volume, shape, orientation: Equal, Variable or Identity
    tied: int = 1  # how many copies "Equal" spans
    mixed: bool = False  # whether the copies stand inside a mixture
    fixed: Mapping[str, Array] = {}  # parameter -> (members, columns) mask


def pool(values: Array, count: int) -> Array:
    """Give each copy the sum over the copies that it is tied to."""
    if count == 1:
        return values
    sums: Array = values.reshape(count, -1).sum(axis=0, keepdims=True)
    return sums.repeat(count, axis=0).reshape(values.shape)


def where(mask: Array, then: Array, otherwise: Array) -> Array:
    """`np.where`, with the mask aligned to the leading axes."""
    return np.where(mask.reshape(mask.shape + (1,) * (then.ndim - mask.ndim)), then, otherwise)


def by_copy(values: Array, matrices: Array) -> Array:
    """One number a copy, shaped to broadcast against the matrices."""
    return values.reshape(-1, *(1,) * (matrices.ndim - 1))
