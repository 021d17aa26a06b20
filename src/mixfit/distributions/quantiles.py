"""Quantiles of a distribution that has only a cdf."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..kernels import Array


def _ordinal(values: Array) -> Array:
    """Doubles to integers in the same order, or back."""
    bits = values.view(np.int64)
    return np.where(bits < 0, np.iinfo(np.int64).min - bits, bits)


def invert_cdf(
    cdf: Callable[[Array], Any], q: Array, low: Any, high: Any, whole: bool = False
) -> Array:
    """The smallest x from `low` to `high` with `cdf(x) >= q`, by bisection.

    Halving the doubles between the ends, not the distance, finds atoms exactly in 64 steps.
    With `whole`, only whole numbers are tried.
    """

    def to_double(values: Array) -> Array:
        return values.astype(float) if whole else _ordinal(values).view(float)

    ends = [np.broadcast_to(end, q.shape).astype(float) for end in (low, high)]
    below, above = (
        np.minimum(end, 2**62).astype(np.int64) if whole else _ordinal(end) for end in ends
    )
    while (below < above).any():
        middle = np.asarray((below >> 1) + (above >> 1) + (below & above & 1))
        reached = cdf(to_double(middle)) >= q
        above = np.where(reached, middle, above)
        below = np.where(reached, below, np.minimum(middle + 1, above))
    return to_double(above)
