"""The exact weighted median of rows that are only seen block by block."""

from functools import partial

import numpy as np

from .. import kernels
from ..kernels import Array
from .step import Batch, Revisit

_BINS = 256
_ROWS_TO_SORT = 2048
_HALF = (0.5 - 1e-11, 0.5 + 1e-11)  # half the weight, give or take rounding


def weighted_median(revisit: Revisit[Array], centre: Array, reach: Array, n: int) -> Array:
    """Each copy's median, `(M, 1)`; the midpoint of a gap that has half the weight on each side.

    Histograms close in on it from about `centre +- reach`, until few enough rows are left to sort.
    """
    low, bin_size = (centre - reach)[:, 0], reach[:, 0] * 2 / _BINS
    for _ in range(4):
        bin_size = np.maximum(bin_size, 1e-15 * np.abs(low) + 1e-300)
        counts = revisit(partial(_histogram, low, bin_size))
        totals = np.maximum(counts.sum(axis=1), 1e-300)
        shares = counts.cumsum(axis=1) / totals[:, None]
        first, last = ((shares < half).sum(axis=1) for half in _HALF)
        # Half a bin to spare on each side covers rounding; the outer bins have no outer edge.
        start = np.where(first > 0, low + (first - 0.5) * bin_size, -np.inf)
        stop = np.where(last < _BINS - 1, low + (last + 1.5) * bin_size, np.inf)
        middle = np.take_along_axis(counts, np.minimum(first, _BINS - 1)[:, None], axis=1)[:, 0]
        if (middle / totals).max() * n < _ROWS_TO_SORT:
            break
        low, bin_size = low + (first - 0.5) * bin_size, (last - first + 2) * bin_size / _BINS
    below, pieces = revisit(partial(_rows_between, start, stop))
    copies, values, weights = map(np.concatenate, zip(*pieces, strict=True))
    if not len(values):
        return centre
    order = np.lexsort((values, copies))
    copies, values, shares = copies[order], values[order], (weights / totals[copies])[order]
    within = np.bincount(copies, shares, len(totals))
    offsets = np.arange(len(totals)) + below / totals - (within.cumsum() - within)
    positions = offsets[copies] + shares.cumsum()  # the copy's number, plus its share so far
    lower, upper = (
        values.take(positions.searchsorted(np.arange(len(totals)) + half), mode="clip")
        for half in _HALF
    )
    median: Array = (lower + (upper - lower) / 2)[:, None]
    return median


def _histogram(low: Array, bin_size: Array, batch: Batch[Array]) -> Array:
    return kernels.histogram(batch.features, batch.weights, low, bin_size, _BINS)


def _rows_between(
    start: Array, stop: Array, batch: Batch[Array]
) -> tuple[Array, list[tuple[Array, ...]]]:
    x, weights, _ = batch
    below, found = kernels.rows_between(x, weights, start, stop)
    copies, rows = np.divmod(found, x.shape[1])
    values, shares = x[0, rows], weights[copies, rows]
    if len(found) > _ROWS_TO_SORT:  # then many are tied, and one row can stand for them
        pairs, places = np.unique(copies + 1j * values, return_inverse=True)
        copies, values, shares = pairs.real.astype(int), pairs.imag, np.bincount(places, shares)
    return below, [(copies, values, shares)]
