"""What a t component makes of its Mahalanobis distances. Here `tail` is 1 / df."""

import numpy as np

from .elementary import log1p
from .jit import Array, kernel
from .lanes import LANES, if_less, load, splat, store, total
from .special import gap_and_slope, log_rising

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
def t_weights(distances: Array, tails: Array, d: int, weights: Array, scaled: Array) -> Array:
    """Fill `scaled` with the weights times u = (df + d) / (df + distance). Returns `df_sums`."""
    sums = np.empty((len(weights), 3))
    for m in range(len(weights)):
        tail, probe = tails[m], max(tails[m], THIN_TAIL)
        log_top = np.log1p(probe * d)
        s0 = s1 = s2 = splat(0.0)
        for r in range(0, weights.shape[1], LANES):
            w, distance = load(weights, m, r), load(distances, m, r)
            distance = if_less(distance, 1e300, distance, 1e300)
            inverse = 1.0 / (1.0 + probe * distance)
            own = inverse if tail == probe else 1.0 / (1.0 + tail * distance)
            store(scaled, m, r, w * (1.0 + tail * d) * own)
            excess = probe * (d - distance) * inverse
            s0 += w
            s1 += w * (excess + log1p(probe * distance) - log_top)
            s2 += w * excess * excess
        sums[m, 0], sums[m, 1], sums[m, 2] = total(s0), total(s1), total(s2)
    return df_sums(sums, tails, d)


@kernel
def df_sums(raw: Array, tails: Array, d: int) -> Array:
    """Five weighted sums for the df, from the three that `t_weights` takes over the rows.

    They are of 1; of the value that the textbook equation gives log(v / 2) - digamma(v / 2); and,
    for a Newton step on the observed likelihood, of the tail, the score in it and minus its slope.
    """
    sums = np.empty((5, len(raw), 1))
    for m in range(len(raw)):
        tail, probe = tails[m], max(tails[m], THIN_TAIL)
        count, excesses, squares = raw[m, 0], raw[m, 1] / probe**2, raw[m, 2] / probe**2
        df = 1.0 / probe
        (gap, slope), (far_gap, far_slope) = gap_and_slope(df / 2), gap_and_slope((df + d) / 2)
        score = excesses - count * df**2 * (gap - far_gap)
        sums[0, m, 0], sums[2, m, 0], sums[3, m, 0] = count, count * probe, score
        sums[1, m, 0] = excesses * tail**2 + count * gap_and_slope((1.0 / tail + d) / 2)[0]
        gamma_terms = count * df**4 * (slope - far_slope) / 2
        sums[4, m, 0] = df * (2 * score - squares / (1.0 + probe * d)) - gamma_terms
    return sums
