"""Look-ups and tallies by level, for categories and for order statistics."""

import numpy as np

from .jit import Array, kernel
from .lanes import LANES, if_equal, load, splat, store, total

# Up to this many levels, comparing whole lanes with each level beats indexing row by row.
_FEW_LEVELS = 12


@kernel
def find_levels(x: Array, levels: Array, labels: Array, codes: Array) -> None:
    """`codes = labels[i]` where `x == levels[i]`, and `len(levels)` elsewhere. Levels are sorted."""
    for j in range(len(x)):
        for r in range(x.shape[1]):
            value, i, remaining = x[j, r], 0, len(levels)
            while remaining > 1:
                half = remaining // 2
                i += half * (levels[i + half] <= value)
                remaining -= half
            codes[j, r] = labels[i] if levels[i] == value else len(levels)


@kernel
def look_up(tables: Array, codes: Array, out: Array) -> None:
    """`out[m, r] = sum(tables[m, j, codes[j, r]] for j in columns)`."""
    n_copies, n_columns, n_levels = tables.shape
    for m in range(n_copies):
        if n_levels <= _FEW_LEVELS:
            for r in range(0, out.shape[1], LANES):
                running = splat(0.0)
                for j in range(n_columns):
                    code, entry = load(codes, j, r), splat(tables[m, j, 0])
                    for level in range(1, n_levels):
                        entry = if_equal(code, level, tables[m, j, level], entry)
                    running += entry
                store(out, m, r, running)
        else:
            for r in range(out.shape[1]):
                value = 0.0
                for j in range(n_columns):
                    value += tables[m, j, codes[j, r]]
                out[m, r] = value


@kernel
def tally(weights: Array, codes: Array, n_levels: int) -> Array:
    """The `(M, columns, levels)` total weight of each code."""
    counts = np.zeros((len(weights), len(codes), n_levels))
    for m in range(len(weights)):
        for j in range(len(codes)):
            if n_levels <= _FEW_LEVELS:
                for level in range(n_levels):
                    running = splat(0.0)
                    for r in range(0, weights.shape[1], LANES):
                        running += if_equal(load(codes, j, r), level, load(weights, m, r), 0.0)
                    counts[m, j, level] = total(running)
            else:
                for r in range(weights.shape[1]):
                    if codes[j, r] < n_levels:
                        counts[m, j, codes[j, r]] += weights[m, r]
    return counts


@kernel
def histogram(x: Array, weights: Array, lows: Array, widths: Array, n_bins: int) -> Array:
    """Each copy's weight in its own equal bins. The first and last bins also take what is beyond."""
    counts = np.zeros((len(weights), n_bins))
    for m in range(len(weights)):
        low, density = lows[m], 1.0 / widths[m]
        for r in range(len(x)):
            position = (x[r] - low) * density
            position = min(position, n_bins - 1.0) if position > 0.0 else 0.0
            counts[m, np.uint32(position)] += weights[m, r]
    return counts


@kernel
def extremes(x: Array, weights: Array) -> tuple[Array, Array]:
    """The least and the greatest x that each copy gives weight to."""
    lows, highs = np.empty(len(weights)), np.empty(len(weights))
    for m in range(len(weights)):
        low, high = np.inf, -np.inf
        for r in range(len(x)):
            low = min(low, x[r] if weights[m, r] > 0.0 else np.inf)
            high = max(high, x[r] if weights[m, r] > 0.0 else -np.inf)
        lows[m], highs[m] = low, high
    return lows, highs
