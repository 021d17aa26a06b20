"""Finding repeated rows."""

import numpy as np

from .jit import Array, inline, kernel

_MIX = np.uint64(0x9E3779B97F4A7C15)
_SLOT_BITS = 18


@inline
def _hashed(key: np.uint64, cell: float) -> np.uint64:
    return (key ^ (key >> np.uint64(29)) ^ np.float64(cell).view(np.uint64)) * _MIX


@inline
def _same(x: Array, first: int, second: int) -> bool:
    for j in range(x.shape[1]):
        one, other = x[first, j] * 1.0, x[second, j] * 1.0
        if one != other and not (np.isnan(one) and np.isnan(other)):
            return False
    return True


@kernel
def merge_repeats(x: Array, extras: Array, weights: Array) -> tuple[Array, Array]:
    """The index of each distinct row and its total weight; nothing, if that would not pay.

    Rows are the same only if their `extras` are too. Empty `weights` mean 1 each.
    Rows of weight 0 are left out.
    """
    n, d = x.shape
    bits = min(_SLOT_BITS, int(np.log2(n)) + 2)
    slots = np.zeros(1 << bits, np.int32)  # an open hash table of distinct rows, counted from 1
    first, totals = np.empty(len(slots) // 2, np.int64), np.empty(len(slots) // 2)
    n_distinct = n_seen = 0
    for r in range(n):
        weight = weights[r] if len(weights) else 1.0
        if weight == 0.0:
            continue
        n_seen += 1
        key = np.uint64(0)
        for j in range(d):
            key = _hashed(key, x[r, j])
        for j in range(extras.shape[1]):
            key = _hashed(key, extras[r, j])
        slot = np.int64(key >> np.uint64(64 - bits))
        while slots[slot]:
            earlier = first[slots[slot] - 1]
            if _same(x, earlier, r) and _same(extras, earlier, r):
                break
            slot = (slot + 1) & (len(slots) - 1)
        if slots[slot]:
            totals[slots[slot] - 1] += weight
            continue
        # By the birthday problem, this few repeats so far foretell more distinct values than rows.
        if n_distinct == len(first) or n_seen**2 > 2 * n * (n_seen - n_distinct + 4):
            return first[:0], totals[:0]
        first[n_distinct], totals[n_distinct] = r, weight
        n_distinct += 1
        slots[slot] = n_distinct
    return first[:n_distinct], totals[:n_distinct]
