"""Look-ups and tallies by level, for categories."""

import numpy as np

from .jit import Array, kernel
from .lanes import LANES, if_equal, load, splat, store, total

# Up to this many levels, comparing whole lanes with each level beats indexing row by row.
_FEW_LEVELS = 12


@kernel
def find_levels(x: Array, levels: Array, labels: Array, codes: Array) -> None:
    """`codes = labels[i]` where x equals the sorted `levels[i]`, and the next label elsewhere."""
    unknown = labels.max() + 1
    for j in range(len(x)):
        for r in range(x.shape[1]):
            value, i, remaining = x[j, r], 0, len(levels)
            while remaining > 1:
                half = remaining // 2
                i += half * (levels[i + half] <= value)
                remaining -= half
            codes[j, r] = labels[i] if levels[i] == value else unknown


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
def require(required: Array, flags: Array, out: Array) -> None:
    """Set `out[m, r]` to -inf wherever `required[m, j]` holds and `flags[j, r]` does not."""
    for m in range(len(out)):
        for j in range(len(flags)):
            if required[m, j]:
                for r in range(0, out.shape[1], LANES):
                    store(out, m, r, if_equal(load(flags, j, r), 0.0, -np.inf, load(out, m, r)))
