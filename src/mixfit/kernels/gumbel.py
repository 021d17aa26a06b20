"""The log of a Weibull variable. Throughout, y = slope * (x - centre)."""

import numpy as np

from .elementary import exp
from .jit import Array, kernel
from .lanes import LANES, if_less, load, splat, store, total

_LARGEST = 600.0  # of y, so that sums of exp(y) stay finite


@kernel
def gumbel_log_density(x: Array, centres: Array, slopes: Array, base: Array, out: Array) -> None:
    """`log(slope) + y - exp(y) + base`."""
    for m in range(len(out)):
        offset = np.log(slopes[m, 0])
        for r in range(0, x.shape[1], LANES):
            y = (load(x, 0, r) - centres[m, 0]) * slopes[m, 0]
            store(out, m, r, if_less(y, 709.0, offset + y - exp(y) + load(base, 0, r), -np.inf))


@kernel
def gumbel_sums(x: Array, centres: Array, slopes: Array, weights: Array) -> Array:
    """The `(3, M, 1)` weighted sums of exp(y), y exp(y) and y**2 exp(y)."""
    sums = np.empty((3, len(weights), 1))
    for m in range(len(weights)):
        s0 = s1 = s2 = splat(0.0)
        for r in range(0, x.shape[1], LANES):
            y = (load(x, 0, r) - centres[m, 0]) * slopes[m, 0]
            term = load(weights, m, r) * exp(if_less(y, _LARGEST, y, _LARGEST))
            s0 += term
            s1 += term * y
            s2 += term * y * y
        sums[0, m, 0], sums[1, m, 0], sums[2, m, 0] = total(s0), total(s1), total(s2)
    return sums
