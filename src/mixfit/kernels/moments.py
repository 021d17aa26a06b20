"""Weighted moments of orders 0, 1 and 2 about each copy's own centre.

Raw moments would lose a tight cluster that lies far from the origin.
"""

from collections.abc import Callable

import numpy as np

from .jit import Array, kernel, scratch, unsigned
from .lanes import LANES, load, registers, splat, store, total
from .linear import row_sums

Moments = tuple[Array, Array, Array]

_SPAN = 1024  # rows at a time, so that their weights stay in the nearest cache
_NARROW = 16  # columns
_SLIGHT = 1e-18  # of a copy's mean weight


@kernel
def diagonal_moments(x: Array, centres: Array, weights: Array) -> Moments:
    """Shapes `(M, 1)`, `(M, d)` and `(M, d)`."""
    n_copies, d = centres.shape
    zeroth, first = np.zeros((n_copies, 1)), np.zeros((n_copies, d))
    second = np.zeros((n_copies, d))
    for start in range(0, x.shape[1], _SPAN):
        rows = range(start, min(start + _SPAN, x.shape[1]), LANES)
        for m0 in range(0, n_copies, 2):
            m1 = min(m0 + 1, n_copies - 1)
            for j in range(d):
                first0 = first1 = second0 = second1 = splat(0.0)
                for r in rows:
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
            for m in range(m0, m1 + 1):
                mass = splat(0.0)
                for r in rows:
                    mass += load(weights, m, r)
                zeroth[m, 0] += total(mass)
    return zeroth, first, second


def _tiled_moments(side: int) -> Callable[[Array, Array, Array], Moments]:
    """The kernel that sums square tiles of each matrix in registers, a band of them at a time."""
    area = side * side

    def moments(x: Array, centres: Array, weights: Array) -> Moments:
        n_copies, d = centres.shape
        zeroth, first = np.zeros((n_copies, 1)), np.zeros((n_copies, d))
        second = np.zeros((n_copies, d, d))
        span = LANES * (max(3072 // ((d + side) * LANES), 14) | 1)  # to stay in the nearest cache
        band = scratch(side, span)  # its columns, centred and weighted
        centre, z = registers(side), registers(side)
        for start in range(0, x.shape[1], span):
            rows = range(0, min(span, x.shape[1] - start), LANES)
            for m in range(n_copies):
                matrix = second[m]
                for top in range(0, d, side):
                    # The tile on the diagonal. The last column stands in for any beyond it.
                    mass, sums, tile = splat(0.0), registers(side), registers(area)
                    for i in range(side):
                        centre[i] = splat(centres[m, unsigned(min(top + i, d - 1))])
                    for r in rows:
                        weight = load(weights, m, start + r)
                        mass += weight
                        for i in range(side):
                            z[i] = load(x, min(top + i, d - 1), start + r) - centre[i]
                            weighted = weight * z[i]
                            store(band, i, r, weighted)
                            sums[i] += weighted
                            for j in range(i + 1):
                                tile[i * side + j] += weighted * z[j]
                    if top == 0:
                        zeroth[m, 0] += total(mass)
                    for i in range(side):
                        if top + i < d:
                            first[m, unsigned(top + i)] += total(sums[i])
                            for j in range(i + 1):
                                value = total(tile[i * side + j])
                                matrix[unsigned(top + i), unsigned(top + j)] += value
                    for left in range(0, top, side):
                        tile = registers(area)
                        for j in range(side):
                            centre[j] = splat(centres[m, unsigned(left + j)])
                        for r in rows:
                            for j in range(side):
                                centred = load(x, left + j, start + r) - centre[j]
                                for i in range(side):
                                    tile[i * side + j] += load(band, i, r) * centred
                        for i in range(side):
                            for j in range(side):
                                value = total(tile[i * side + j])
                                if top + i < d:
                                    matrix[unsigned(top + i), unsigned(left + j)] += value
        for m in range(n_copies):
            for i in range(d):
                for j in range(i):
                    second[m, j, i] = second[m, i, j]
        return zeroth, first, second

    return kernel(moments)


_narrow_moments = _tiled_moments(2)
_wide_moments = _tiled_moments(3) if LANES > 8 else _narrow_moments  # as the registers allow


def full_moments(x: Array, centres: Array, weights: Array) -> Moments:
    """Shapes `(M, 1)`, `(M, d)` and `(M, d, d)`."""
    if (d := len(x)) <= _NARROW:
        return (_narrow_moments if d % 3 else _wide_moments)(x, centres, weights)
    counted = ~(weights <= row_sums(weights) * (_SLIGHT / x.shape[1]))
    if np.count_nonzero(counted) < counted.size * d / (d + 40):  # then picking them out pays
        return _sparse_moments(x, centres, weights, counted, x.min(axis=1), x.max(axis=1))
    return _wide_moments(x, centres, weights)


def products(x: Array, weights: Array) -> Moments:
    """`full_moments` about 0, for weights of either sign."""
    kernel = _narrow_moments if len(x) % 3 and len(x) <= _NARROW else _wide_moments
    return kernel(x, np.zeros((len(weights), len(x))), weights)


@kernel
def _sparse_moments(
    x: Array, centres: Array, weights: Array, counted: Array, lows: Array, highs: Array
) -> Moments:
    """Of the `counted` rows; but of all, for a copy to which the rest might add over a rounding."""
    n_copies, d = centres.shape
    zeroth, first = np.empty((n_copies, 1)), np.empty((n_copies, d))
    second, places = np.empty((n_copies, d, d)), np.zeros(x.shape[1] + 2 * LANES, np.uintp)
    for m in range(n_copies):
        count, skipped = 0, 0.0
        for r in range(x.shape[1]):
            places[unsigned(count)] = r
            count += counted[m, r]
            skipped += weights[m, r] * (not counted[m, r])
        length = LANES * (-(-count // LANES) | 1)
        rows, shares = scratch(d, length), np.zeros((1, length))
        for j in range(d):
            for r in range(length):
                rows[j, r] = x[j, places[r]]
        for r in range(count):
            shares[0, r] = weights[m, places[r]]
        own = _wide_moments(rows, centres[m : m + 1], shares)
        for j in range(d):
            reach = max(centres[m, j] - lows[j], highs[j] - centres[m, j])
            if skipped * reach * reach > 2.0**-53 * own[2][0, j, j]:
                own = _wide_moments(x, centres[m : m + 1], weights[m : m + 1])
                break
        zeroth[m, 0] = own[0][0, 0]
        for i in range(d):
            first[m, i] = own[1][0, i]
            for j in range(d):
                second[m, i, j] = own[2][0, i, j]
    return zeroth, first, second


@kernel
def recentre(
    origins: Array, zeroth: Array, first: Array, second: Array
) -> tuple[Array, Array, bool]:
    """The means, the scatter about them, and whether the subtraction left it too few digits."""
    means, scatter, cancelled = np.empty(first.shape), np.empty(second.shape), False
    for m in range(len(first)):
        mass = max(zeroth[m, 0], 1e-300)
        for i in range(first.shape[1]):
            offset = first[m, i] / mass
            means[m, i] = origins[m, i] + offset
            if second.ndim == 2:
                scatter[m, i] = second[m, i] - offset * first[m, i]
                cancelled |= scatter[m, i] < 1e-3 * second[m, i]
            else:
                for j in range(i + 1):
                    scatter[m, i, j] = scatter[m, j, i] = second[m, i, j] - offset * first[m, j]
                cancelled |= scatter[m, i, i] < 1e-3 * second[m, i, i]
    return means, scatter, cancelled
