"""Weighted moments of orders 0, 1 and 2 about each copy's own centre.

Raw moments would lose a tight cluster that lies far from the origin.
"""

import numpy as np

from .jit import Array, inline, kernel, scratch
from .lanes import LANES, load, splat, sqrt, store, total
from .linear import add_2_by_2, dot_tile, row_sums

_SPAN = 1024  # rows at a time, so that their weights stay in the nearest cache
_WIDE, _HEIGHT = 20, LANES // 4  # columns from which larger tiles pay, and their height
_add_tile = dot_tile(_HEIGHT, 3)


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


@inline
def _add_narrow(
    x: Array, centre: Array, weights: Array, rows: range, z: Array, first: Array, second: Array
) -> None:
    """`z` has room for the centred rows, and below them, for those times their weights."""
    d = len(x)
    for j in range(d):
        running = splat(0.0)
        for r in rows:
            centred = load(x, j, r) - centre[j]
            weighted = load(weights, 0, r) * centred
            store(z, j, r - rows.start, centred)
            store(z, d + j, r - rows.start, weighted)
            running += weighted
        first[j] += total(running)
    for i in range(0, d, 2):
        for j in range(0, i + 1, 2):
            add_2_by_2(z[d:], i, z[:d], j, rows.stop - rows.start, second)


@inline
def _add_wide(
    x: Array, centre: Array, weights: Array, rows: range, z: Array, first: Array, second: Array
) -> None:
    """Scaled by their weights' roots, the rows are both factors, which halves the traffic."""
    d = len(x)
    for r in rows:
        store(z, d, r - rows.start, sqrt(load(weights, 0, r)))
    for j in range(d):
        running = splat(0.0)
        for r in rows:
            root = load(z, d, r - rows.start)
            scaled = (load(x, j, r) - centre[j]) * root
            store(z, j, r - rows.start, scaled)
            running += scaled * root
        first[j] += total(running)
    for i in range(0, d, _HEIGHT):
        for j in range(0, min(i + _HEIGHT, d), 3):
            _add_tile(z[:d], i, z[:d], j, rows.stop - rows.start, second)


def full_moments(x: Array, centres: Array, weights: Array) -> tuple[Array, Array, Array]:
    """Shapes `(M, 1)`, `(M, d)` and `(M, d, d)`."""
    return _full_moments(x, centres, weights, len(x) >= _WIDE or None)


@kernel
def _full_moments(
    x: Array, centres: Array, weights: Array, wide: bool | None
) -> tuple[Array, Array, Array]:
    """None is a type of its own, so that only the branch in use is compiled."""
    n_copies, d = centres.shape
    zeroth, first = np.zeros((n_copies, 1)), np.zeros((n_copies, d))
    second = np.zeros((n_copies, d, d))
    span = LANES * (max(2048 // (d * LANES), 14 if d < _WIDE else 30) | 1)  # to stay in cache
    z = scratch(2 * d, span)
    for start in range(0, x.shape[1], span):
        rows = range(start, min(start + span, x.shape[1]), LANES)
        for m in range(n_copies):
            mass = splat(0.0)
            for r in rows:
                mass += load(weights, m, r)
            zeroth[m, 0] += total(mass)
            if wide is None:
                _add_narrow(x, centres[m], weights[m:], rows, z, first[m], second[m])
            else:
                _add_wide(x, centres[m], weights[m:], rows, z, first[m], second[m])
    for m in range(n_copies):
        for i in range(d):
            for j in range(i):
                second[m, j, i] = second[m, i, j]
    return zeroth, first, second
