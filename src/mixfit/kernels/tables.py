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
            value = x[j, r]
            # A first guess, which is right if the levels are consecutive.
            i = np.uintp(min(max(value - levels[0], 0.0), len(levels) - 1.0))
            if levels[i] != value:
                i = np.uintp(min(np.searchsorted(levels, value), len(levels) - 1))
            codes[j, r] = labels[i] if levels[i] == value else unknown


@kernel
def look_up(tables: Array, codes: Array, out: Array) -> None:
    """`out[m, r] = sum(tables[m, j, codes[j, r]] for j in columns)`."""
    n_copies, n_columns, n_levels = tables.shape
    if n_levels > _FEW_LEVELS:
        for m in range(n_copies):
            for r in range(out.shape[1]):
                value = 0.0
                for j in range(n_columns):
                    value += tables[m, j, codes[j, r]]
                out[m, r] = value
        return
    for m0 in range(0, n_copies, 2):
        m1 = min(m0 + 1, n_copies - 1)
        for r in range(0, out.shape[1], LANES):
            sum0 = sum1 = splat(0.0)
            for j in range(n_columns):
                code, entry0, entry1 = (
                    load(codes, j, r),
                    splat(tables[m0, j, 0]),
                    splat(tables[m1, j, 0]),
                )
                for level in range(np.uintp(1), np.uintp(n_levels)):
                    entry0 = if_equal(code, level, tables[m0, j, level], entry0)
                    entry1 = if_equal(code, level, tables[m1, j, level], entry1)
                sum0 += entry0
                sum1 += entry1
            store(out, m0, r, sum0)
            store(out, m1, r, sum1)


@kernel
def tally(weights: Array, codes: Array, n_levels: int) -> Array:
    """The `(M, columns, levels)` total weight of each code."""
    counts = np.zeros((len(weights), len(codes), n_levels))
    for m in range(len(weights)):
        for j in range(len(codes)):
            if n_levels <= _FEW_LEVELS:
                for level in range(0, n_levels, 4):
                    s0 = s1 = s2 = s3 = splat(0.0)
                    for r in range(0, weights.shape[1], LANES):
                        code, weight = load(codes, j, r), load(weights, m, r)
                        s0 += if_equal(code, level, weight, 0.0)
                        s1 += if_equal(code, level + 1, weight, 0.0)
                        s2 += if_equal(code, level + 2, weight, 0.0)
                        s3 += if_equal(code, level + 3, weight, 0.0)
                    sums = total(s0), total(s1), total(s2), total(s3)
                    for i in range(min(4, n_levels - level)):
                        counts[m, j, level + i] = sums[i]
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
