"""Look-ups and tallies by level, for categories."""

import numpy as np

from .jit import Array, kernel, unsigned
from .lanes import LANES, if_equal, load, registers, splat, store
from .linear import emptier

# Up to this many levels, comparing whole lanes with each level beats indexing row by row.
_FEW_LEVELS = 12
_COPIES = LANES // 4  # that share each comparison, as many as the registers allow
_TALLIED, _SPAN = 2 * _COPIES, 1024
_empty_into = emptier(_COPIES, 2)


@kernel
def find_levels(x: Array, levels: Array, labels: Array, codes: Array) -> None:
    """`codes = labels[i]` where x equals the sorted `levels[i]`, and the next label elsewhere."""
    unknown = labels.max() + 1
    for j in range(len(x)):
        for r in range(x.shape[1]):
            value = x[j, r]
            # A first guess, which is right if the levels are consecutive.
            i = unsigned(min(max(value - levels[0], 0.0), len(levels) - 1.0))
            if levels[i] != value:
                i = unsigned(min(np.searchsorted(levels, value), len(levels) - 1))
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
    sums, entries = registers(_COPIES), registers(_COPIES)
    for top in range(0, n_copies, _COPIES):
        for r in range(0, out.shape[1], LANES):
            for j in range(n_columns):
                code = load(codes, j, r)
                for i in range(_COPIES):
                    entries[i] = splat(tables[unsigned(min(top + i, n_copies - 1)), j, 0])
                for level in range(unsigned(1), unsigned(n_levels)):
                    for i in range(_COPIES):
                        entry = tables[unsigned(min(top + i, n_copies - 1)), j, level]
                        entries[i] = if_equal(code, level, entry, entries[i])
                for i in range(_COPIES):
                    sums[i] += entries[i]
            for i in range(_COPIES):
                store(out, min(top + i, n_copies - 1), r, sums[i])
                sums[i] = splat(0.0)


@kernel
def tally(weights: Array, codes: Array, n_levels: int) -> Array:
    """The `(M, columns, levels)` total weight of each code."""
    counts = np.zeros((len(weights), len(codes), n_levels))
    if n_levels > _FEW_LEVELS:
        for m in range(len(weights)):
            for j in range(len(codes)):
                for r in range(weights.shape[1]):
                    if codes[j, r] < n_levels:
                        counts[m, j, codes[j, r]] += weights[m, r]
        return counts
    sums = registers(_TALLIED)
    for start in range(0, weights.shape[1], _SPAN):
        for j in range(len(codes)):
            for top in range(0, len(weights), _COPIES):
                for first in range(0, n_levels, 2):
                    for r in range(start, min(start + _SPAN, weights.shape[1]), LANES):
                        code = load(codes, j, r)
                        for i in range(_COPIES):
                            weight = load(weights, min(top + i, len(weights) - 1), r)
                            for level in range(2):
                                old = sums[2 * i + level]
                                new = if_equal(code, first + level, old + weight, old)
                                sums[2 * i + level] = new
                    _empty_into(counts[:, j], top, first, sums)
    return counts


@kernel
def require(required: Array, flags: Array, out: Array) -> None:
    """Set `out[m, r]` to -inf wherever `required[m, j]` holds and `flags[j, r]` does not."""
    for m in range(len(out)):
        for j in range(len(flags)):
            if required[m, j]:
                for r in range(0, out.shape[1], LANES):
                    store(out, m, r, if_equal(load(flags, j, r), 0.0, -np.inf, load(out, m, r)))
