"""Quantiles of a distribution that has only a cdf."""

from collections.abc import Callable

import numpy as np

from ..kernels import Array

Cdf = Callable[[Array], Array]

_KNOTS = 4096


def _ordinal(values: Array) -> Array:
    """Doubles to integers in the same order, or back."""
    bits = values.view(np.int64)
    return np.where(bits < 0, np.iinfo(np.int64).min - bits, bits)


def invert_cdf(
    cdf: Cdf,
    q: Array,
    low: Array | float,
    high: Array | float,
    whole: bool = False,
    by_row: bool = False,
) -> Array:
    """The smallest x from `low` to `high` with `cdf(x) >= q`, by bisection.

    Halving the doubles between the ends, not the distance, finds atoms exactly in 64 steps.
    With `whole`, only whole numbers are tried. With `by_row`, the cdf must get all the points.
    """

    def to_double(values: Array) -> Array:
        return values.astype(float) if whole else _ordinal(values).view(float)

    shape, q = q.shape, q.ravel()
    low, high = (np.broadcast_to(end, shape).astype(float).ravel() for end in (low, high))
    if len(q) > _KNOTS and not (whole or by_row):
        low, high = _narrowed(cdf, q, low, high)
    below, above = (
        np.minimum(end, 2**62).astype(np.int64) if whole else _ordinal(end) for end in (low, high)
    )
    found, unsolved = above.copy(), np.arange(len(q))
    while count := np.count_nonzero(apart := below < above):
        if count < len(q) / 2 and not by_row:
            found[unsolved] = above
            unsolved, q, below, above = (a[apart] for a in (unsolved, q, below, above))
        middle = (below >> 1) + (above >> 1) + (below & above & 1)
        reached = cdf(to_double(middle)) >= q
        above = np.where(reached, middle, above)
        below = np.where(reached, below, np.minimum(middle + 1, above))
    found[unsolved] = above
    return to_double(found).reshape(shape)


def _narrowed(cdf: Cdf, q: Array, low: Array, high: Array) -> tuple[Array, Array]:
    """Ends a few doubles apart, wherever a table and Newton's steps get that near."""
    finite = np.r_[0.0, low[np.isfinite(low)], high[np.isfinite(high)]]
    knots = np.unique(np.r_[finite[:: len(finite) // _KNOTS + 1], finite.min(), finite.max()])
    levels = cdf(knots)
    cell = np.minimum(np.maximum(levels.searchsorted(q), 1), len(knots) - 1)
    run = (np.diff(knots, prepend=0) / np.diff(levels, prepend=0))[cell]  # of x, for a unit of q
    x, miss = knots[cell], levels[cell] - q
    for step in range(4):
        last_x, last_miss = x, miss
        x = np.fmin(np.fmax(x - miss * run, low), high)
        if step < 3:
            miss = cdf(x) - q
            change = miss - last_miss
            run = np.where(np.abs(change) > 1e-13 * q, (x - last_x) / change, run)
    reach = 4 * np.finfo(float).eps * (np.abs(x) + q * np.abs(run))
    below, above = np.fmax(x - reach, low), np.fmin(x + reach, high)
    return np.where(cdf(below) < q, below, low), np.where(cdf(above) >= q, above, high)
