"""What a t component makes of its Mahalanobis distances. Here `tail` is 1 / df."""

import numpy as np

from .elementary import log1p
from .jit import Array, empty, kernel
from .lanes import LANES, if_less, load, splat, store, total
from .special import log_rising

# Derivatives in the tail are taken no closer to 0 than this, where they would cancel.
THIN_TAIL = 1e-4


@kernel
def t_log_density(distances: Array, tails: Array, d: int, offsets: Array, out: Array) -> None:
    """The log-density, given as `offsets` that of the normal limit at its centre."""
    for m in range(len(out)):
        tail = max(tails[m], 1e-100)
        power, offset = 0.5 * (1.0 / tail + d), offsets[m] + log_rising(0.5 / tail, 0.5 * d)
        for r in range(0, out.shape[1], LANES):
            store(out, m, r, offset - power * log1p(tail * load(distances, m, r)))


@kernel
def t_weights(distances: Array, tails: Array, d: int, weights: Array) -> tuple[Array, Array]:
    """The weights times u = (df + d) / (df + distance), and three sums for the df.

    These are the weighted sums of 1, of (u - 1 - log u) / tail**2 and of ((u - 1) / tail)**2.
    """
    scaled, sums = empty(len(weights), weights.shape[1]), np.empty((3, len(weights)))
    for m in range(len(weights)):
        tail, probe = tails[m], max(tails[m], THIN_TAIL)
        log_top = np.log1p(probe * d)
        s0 = s1 = s2 = splat(0.0)
        for r in range(0, weights.shape[1], LANES):
            w, distance = load(weights, m, r), load(distances, m, r)
            distance = if_less(distance, 1e300, distance, 1e300)
            store(scaled, m, r, w * (1.0 + tail * d) / (1.0 + tail * distance))
            excess = probe * (d - distance) / (1.0 + probe * distance)
            s0 += w
            s1 += w * (excess + log1p(probe * distance) - log_top)
            s2 += w * excess * excess
        sums[0, m], sums[1, m], sums[2, m] = total(s0), total(s1) / probe**2, total(s2) / probe**2
    return scaled, sums
