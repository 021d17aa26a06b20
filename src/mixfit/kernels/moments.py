"""Weighted moments of orders 0, 1 and 2 about each copy's own centre.

Raw moments would lose a tight cluster that lies far from the origin.
"""

import numpy as np

from .jit import Array, empty, kernel
from .lanes import LANES, load, splat, store, total
from .linear import dot_tile, row_sums

_SPAN = 1024  # rows at a time, so that their weights stay in the nearest cache


@kernel
def diagonal_moments(x: Array, centres: Array, weights: Array) -> tuple[Array, Array, Array]:
    """Shapes `(M, 1)`, `(M, d)` and `(M, d)`."""
    n_copies, d = centres.shape
    first, second = np.zeros((n_copies, d)), np.zeros((n_copies, d))
    for start in range(0, x.shape[1], _SPAN):
        for m0 in range(0, n_copies, 2):
            m1 = min(m0 + 1, n_copies - 1)
            for j in range(d):
                first0 = first1 = second0 = second1 = splat(0.0)
                for r in range(start, min(start + _SPAN, x.shape[1]), LANES):
                    column = load(x, j, r)
                    z0, z1 = column - centres[m0, j], column - centres[m1, j]
                    weighted0, weighted1 = load(weights, m0, r) * z0, load(weights, m1, r) * z1
                    first0 += weighted0
                    first1 += weighted1
                    second0 += weighted0 * z0
                    second1 += weighted1 * z1
                first[m0, j] += total(first0)
                second[m0, j] += total(second0)
                if m1 > m0:
                    first[m1, j] += total(first1)
                    second[m1, j] += total(second1)
    return row_sums(weights), first, second


@kernel
def full_moments(x: Array, centres: Array, weights: Array) -> tuple[Array, Array, Array]:
    """Shapes `(M, 1)`, `(M, d)` and `(M, d, d)`."""
    n_copies, d = centres.shape
    zeroth, first = np.zeros((n_copies, 1)), np.zeros((n_copies, d))
    second = np.zeros((n_copies, d, d))
    span = LANES * (max(2048 // (d * LANES), 14) | 1)  # rows whose two copies stay in cache
    centred, weighted = empty(d, span), empty(d, span)
    for start in range(0, x.shape[1], span):
        n = min(span, x.shape[1] - start)
        for m in range(n_copies):
            for j in range(d):
                s0 = s1 = splat(0.0)
                for r in range(0, n, LANES):
                    w, z = load(weights, m, start + r), load(x, j, start + r) - centres[m, j]
                    store(centred, j, r, z)
                    store(weighted, j, r, w * z)
                    s0 += w
                    s1 += w * z
                first[m, j] += total(s1)
            zeroth[m, 0] += total(s0)
            for i0 in range(0, d, 2):
                i1 = min(i0 + 1, d - 1)
                for j0 in range(0, i0 + 1, 2):
                    j1 = min(j0 + 1, d - 1)
                    s00, s01, s10, s11 = dot_tile(weighted, i0, i1, centred, j0, j1, n)
                    second[m, i0, j0] += s00
                    if j1 > j0:
                        second[m, i0, j1] += s01
                    if i1 > i0:
                        second[m, i1, j0] += s10
                        second[m, i1, j1] += s11
    for m in range(n_copies):
        for i in range(d):
            for j in range(i):
                second[m, j, i] = second[m, i, j]
    return zeroth, first, second
