"""Order statistics and absolute deviations of one column."""

import numpy as np

from .jit import Array, inline, kernel, unsigned
from .lanes import LANES, Lanes, if_less, load, splat, store, total


@inline
def _absolute(value: Lanes) -> Lanes:
    return if_less(value, 0.0, 0.0 - value, value)


@kernel
def absolute_distances(
    x: Array, centres: Array, offsets: Array, factors: Array, out: Array
) -> None:
    """`out = offsets + factors * abs(x - centres)`."""
    for m in range(len(out)):
        for r in range(0, x.shape[1], LANES):
            store(out, m, r, offsets[m] + factors[m] * _absolute(load(x, 0, r) - centres[m, 0]))


@kernel
def absolute_deviations(x: Array, centres: Array, weights: Array) -> Array:
    """The `(M, 1)` weighted sums of `abs(x - centres)`."""
    sums = np.empty((len(weights), 1))
    for m in range(len(weights)):
        running = splat(0.0)
        for r in range(0, x.shape[1], LANES):
            running += load(weights, m, r) * _absolute(load(x, 0, r) - centres[m, 0])
        sums[m, 0] = total(running)
    return sums


@kernel
def histogram(x: Array, weights: Array, lows: Array, sizes: Array, n_bins: int) -> Array:
    """Each copy's weight in its own equal bins. The outer two also take what lies beyond."""
    counts, positions = np.zeros((len(weights), n_bins)), np.empty((1, LANES))
    for m in range(len(weights)):
        bins = np.zeros((n_bins, 4))  # in turn, or additions to one bin would wait for each other
        for start in range(0, x.shape[1], LANES):
            position = (load(x, 0, start) - lows[m]) * (1.0 / sizes[m])
            position = if_less(position, n_bins - 1.0, position, n_bins - 1.0)
            store(positions, 0, 0, if_less(0.0, position, position, 0.0))
            for r in range(LANES):
                bins[np.uint32(positions[0, r]), r % 4] += weights[m, unsigned(start + r)]
        for i in range(n_bins):
            counts[m, i] = bins[i, 0] + bins[i, 1] + bins[i, 2] + bins[i, 3]
    return counts


@kernel
def rows_between(x: Array, weights: Array, lows: Array, highs: Array) -> tuple[Array, Array]:
    """Each copy's weight below its low; and the flat positions of the weights from low to high."""
    below, found, count = np.empty(len(weights)), np.empty(weights.size, np.int64), 0
    for m in range(len(weights)):
        running = splat(0.0)
        for start in range(0, x.shape[1], LANES):
            value, weight = load(x, 0, start), load(weights, m, start)
            running += if_less(value, lows[m], weight, 0.0)
            if total(if_less(value, lows[m], 0.0, if_less(highs[m], value, 0.0, weight))) > 0.0:
                for r in range(start, start + LANES):
                    found[count] = m * x.shape[1] + r
                    count += (lows[m] <= x[0, r]) & (x[0, r] <= highs[m]) & (weights[m, r] > 0.0)
        below[m] = total(running)
    return below, found[:count]


@kernel
def extremes(x: Array, weights: Array) -> tuple[Array, Array]:
    """The least and the greatest x that each copy gives weight to."""
    lows, highs, ends = np.empty(len(weights)), np.empty(len(weights)), np.empty((2, LANES))
    for m in range(len(weights)):
        low, high = splat(np.inf), splat(-np.inf)
        for r in range(0, x.shape[1], LANES):
            value, weight = load(x, 0, r), load(weights, m, r)
            low = if_less(0.0, weight, if_less(value, low, value, low), low)
            high = if_less(0.0, weight, if_less(high, value, value, high), high)
        store(ends, 0, 0, low)
        store(ends, 1, 0, high)
        lows[m], highs[m] = ends[0].min(), ends[1].max()
    return lows, highs


def lowest(values: Array, count: int) -> tuple[Array, Array]:
    """Up to `count` of the lowest values of a vector, in no order, and their places."""
    places = np.argpartition(values, min(count, len(values)) - 1)[:count]
    return values[places], places
