"""The two matrix products of an exponential family."""

import numpy as np

from .jit import Array, inline, kernel
from .lanes import LANES, Lanes, if_less, load, prefetch, splat, store, total

# Stands in for log 0 among the coefficients, so that a feature of 0 cancels it: 0 log 0 = 0.
LOG_ZERO = -1e300
_PANEL = 64  # features at a time, so that they and their slopes stay in the nearest cache


@kernel
def affine(slopes: Array, intercepts: Array, features: Array, base: Array, out: Array) -> None:
    """`out = slopes @ features + intercepts[:, None] + base`, with `LOG_ZERO` turned to -inf."""
    last = len(slopes) - 1
    for start in range(0, len(features), _PANEL):
        for m0 in range(0, len(slopes), 4):
            m1, m2, m3 = min(m0 + 1, last), min(m0 + 2, last), min(m0 + 3, last)
            for r in range(0, out.shape[1], LANES):
                if m0 == 0 and start + _PANEL < len(
                    features
                ):  # too many rows for the hardware to follow
                    for ahead in range(r * _PANEL, (r + LANES) * _PANEL, 64 // features.itemsize):
                        prefetch(features, start + _PANEL, ahead)
                if start:
                    y0, y1 = load(out, m0, r), load(out, m1, r)
                    y2, y3 = load(out, m2, r), load(out, m3, r)
                else:
                    offset = load(base, 0, r)
                    y0, y1 = offset + intercepts[m0], offset + intercepts[m1]
                    y2, y3 = offset + intercepts[m2], offset + intercepts[m3]
                for j in range(start, min(start + _PANEL, len(features))):
                    x, i = load(features, j, r), np.uintp(j)
                    y0 += slopes[m0, i] * x
                    y1 += slopes[m1, i] * x
                    y2 += slopes[m2, i] * x
                    y3 += slopes[m3, i] * x
                store(out, m0, r, _restore_zero(y0))
                store(out, m1, r, _restore_zero(y1))
                store(out, m2, r, _restore_zero(y2))
                store(out, m3, r, _restore_zero(y3))


@inline
def _restore_zero(value: Lanes) -> Lanes:
    return if_less(0.5 * LOG_ZERO, value, value, -np.inf)


@inline
def dot_tile(a: Array, i0: int, i1: int, b: Array, j0: int, j1: int, n: int) -> tuple[float, ...]:
    """The four dot products of two rows of `a` with two rows of `b`, over their first n entries."""
    s00 = s01 = s10 = s11 = splat(0.0)
    for r in range(0, n, LANES):
        a0, a1, b0, b1 = load(a, i0, r), load(a, i1, r), load(b, j0, r), load(b, j1, r)
        s00 += a0 * b0
        s01 += a0 * b1
        s10 += a1 * b0
        s11 += a1 * b1
    return total(s00), total(s01), total(s10), total(s11)


@kernel
def weighted_sums(weights: Array, features: Array) -> Array:
    """`weights @ features.T`."""
    sums = np.empty((len(weights), len(features)))
    for m0 in range(0, len(weights), 2):
        m1 = min(m0 + 1, len(weights) - 1)
        for j0 in range(0, len(features), 2):
            j1 = min(j0 + 1, len(features) - 1)
            tile = dot_tile(weights, m0, m1, features, j0, j1, weights.shape[1])
            sums[m0, j0], sums[m0, j1], sums[m1, j0], sums[m1, j1] = tile
    return sums


@kernel
def row_sums(weights: Array) -> Array:
    """`weights.sum(axis=1, keepdims=True)`, added in the same order as `weighted_sums`."""
    sums = np.empty((len(weights), 1))
    for m in range(len(weights)):
        running = splat(0.0)
        for r in range(0, weights.shape[1], LANES):
            running += load(weights, m, r)
        sums[m, 0] = total(running)
    return sums
