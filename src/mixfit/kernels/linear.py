"""The two matrix products of an exponential family."""

from collections.abc import Callable

import numpy as np

from .jit import Array, inline, kernel, unsigned
from .lanes import LANES, Lanes, if_less, load, prefetch, registers, splat, store, total

# Stands in for log 0 among the coefficients, so that a feature of 0 cancels it: 0 log 0 = 0.
LOG_ZERO = -1e300
_PANEL = 64  # features at a time, so that they and their slopes stay in the nearest cache
_TALL = 5 if LANES > 8 else 3  # copies in a tile whose sums fill the registers


def _affine_tile(height: int) -> Callable[..., int]:
    @inline
    def add_panel(
        slopes: Array, intercepts: Array, x: Array, base: Array, out: Array, start: int, top: int
    ) -> int:
        """One panel's terms for some copies. The last copy stands in for any beyond it."""
        last, sums = len(slopes) - 1, registers(height)
        for r in range(0, out.shape[1], LANES):
            if top == 0 and start + _PANEL < len(x):  # more rows than the hardware follows
                for ahead in range(r * _PANEL, (r + LANES) * _PANEL, 64 // x.itemsize):
                    prefetch(x, start + _PANEL, ahead)
            for i in range(height):
                m = unsigned(min(top + i, last))
                sums[i] = load(out, m, r) if start else load(base, 0, r) + intercepts[m]
            for j in range(start, min(start + _PANEL, len(x))):
                feature = load(x, j, r)
                for i in range(height):
                    sums[i] += slopes[unsigned(min(top + i, last)), unsigned(j)] * feature
            for i in range(height):
                value = if_less(0.5 * LOG_ZERO, sums[i], sums[i], -np.inf)
                store(out, min(top + i, last), r, value)
        return height

    return add_panel


_tall_panel, _short_panel = _affine_tile(_TALL), _affine_tile(2)


@kernel
def affine(slopes: Array, intercepts: Array, features: Array, base: Array, out: Array) -> None:
    """`out = slopes @ features + intercepts[:, None] + base`, with `LOG_ZERO` turned to -inf."""
    for start in range(0, len(features), _PANEL):
        m = 0
        while m < len(slopes):
            if len(slopes) - m > 2:
                m += _tall_panel(slopes, intercepts, features, base, out, start, m)
            else:
                m += _short_panel(slopes, intercepts, features, base, out, start, m)


def emptier(height: int, width: int) -> Callable[[Array, int, int, list[Lanes]], None]:
    """Tiles stay in registers only if their sizes are constants to the compiler."""

    @inline
    def empty_into(out: Array, top: int, left: int, tile: list[Lanes]) -> None:
        """Move the totals of a tile of registers to a matrix, less what lies beyond its edges."""
        for i in range(height):
            for j in range(width):
                value, tile[i * width + j] = total(tile[i * width + j]), splat(0.0)
                if top + i < len(out) and left + j < out.shape[1]:
                    out[unsigned(top + i), unsigned(left + j)] += value

    return empty_into


def _dot_tile(height: int, width: int) -> Callable[..., None]:
    count, empty_into = height * width, emptier(height, width)

    @inline
    def add_dots(a: Array, top: int, b: Array, left: int, n: int, out: Array) -> None:
        """Add a tile of `a[:, :n] @ b[:, :n].T` to `out`, less what lies beyond its edges."""
        sums = registers(count)
        for r in range(0, n, LANES):
            for j in range(width):
                x = load(b, min(left + j, len(b) - 1), r)
                for i in range(height):
                    sums[i * width + j] += load(a, min(top + i, len(a) - 1), r) * x
        empty_into(out, top, left, sums)

    return add_dots


_add_short, _add_tall = _dot_tile(2, 2), _dot_tile(_TALL, 2)


@kernel
def weighted_sums(weights: Array, features: Array) -> Array:
    """`weights @ features.T`."""
    sums, n, m = np.zeros((len(weights), len(features))), weights.shape[1], 0
    while m < len(weights):
        tall = len(weights) - m > 2
        for j in range(0, len(features), 2):
            if tall:
                _add_tall(weights, m, features, j, n, sums)
            else:
                _add_short(weights, m, features, j, n, sums)
        m += _TALL if tall else 2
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
