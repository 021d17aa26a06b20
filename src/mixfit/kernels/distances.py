"""Squared Mahalanobis distances. Each kernel writes `offset + factor * distance` to `out`."""

import numpy as np

from .jit import Array, kernel, scratch, unsigned
from .lanes import LANES, load, registers, splat, store

# A column of whose variance the others leave less than this share is, to rounding, their sum.
_COLLINEAR = 1e-13
LOG_PEAK = -np.log(2 * np.pi) / 2  # of a standard normal
_BAND = 6 if LANES > 8 else 4  # rows of a whitener whose sums stay in registers


@kernel
def whiten(covariances: Array) -> tuple[Array, Array, Array, Array]:
    """Factor `(M, d, d)` matrices as `upper.T @ upper`.

    Returns the whiteners `inv(upper.T)`, half the log-determinants, each column's standard
    deviation given all the others (0 where the matrix is singular), and `upper`.
    """
    n_copies, d, _ = covariances.shape
    uppers, inverses = np.zeros((n_copies, d, d)), np.zeros((n_copies, d, d))
    half_log_dets, residuals = np.zeros(n_copies), np.zeros((n_copies, d))
    for m in range(n_copies):
        upper, inverse, precision = uppers[m], inverses[m], residuals[m]
        for i in range(d):
            row, inverse_row = upper[i, i:], inverse[i]
            for j in range(d - i):
                row[j] = covariances[m, i, i + j]
            inverse_row[i] = 1.0
            for k in range(i):
                factor, earlier = upper[k, i], upper[k, i:]
                for j in range(d - i):
                    row[j] -= factor * earlier[j]
                for j in range(k + 1):
                    inverse_row[j] -= factor * inverse[k, j]
            scale = 1.0 / np.sqrt(row[0])
            half_log_dets[m] -= np.log(scale)
            for j in range(d - i):
                row[j] *= scale
            for j in range(i + 1):
                inverse_row[j] *= scale
                precision[j] += inverse_row[j] * inverse_row[j]
        for j in range(d):
            regular = precision[j] * covariances[m, j, j] * _COLLINEAR < 1.0
            residuals[m, j] = 1.0 / np.sqrt(precision[j]) if regular else 0.0
    return inverses, half_log_dets, residuals, uppers


@kernel
def whiten_diagonal(spreads: Array) -> tuple[Array, Array, Array]:
    """From `(M, d)` standard deviations: the first two results of `whiten`, and the log peaks."""
    inverses, half_log_dets = np.empty(spreads.shape), np.zeros(len(spreads))
    log_peaks = np.empty(len(spreads))
    for m in range(len(spreads)):
        for j in range(spreads.shape[1]):
            inverses[m, j] = 1.0 / spreads[m, j]
            half_log_dets[m] += np.log(spreads[m, j])
        log_peaks[m] = spreads.shape[1] * LOG_PEAK - half_log_dets[m]
    return inverses, half_log_dets, log_peaks


@kernel
def full_distances(
    x: Array, centres: Array, whiteners: Array, offsets: Array, factor: float, out: Array
) -> None:
    """Distances under lower-triangular `(M, d, d)` whiteners."""
    d, lead = len(x), len(x) % _BAND
    centred, y = scratch(d, LANES), registers(_BAND)
    for r in range(0, x.shape[1], LANES):
        for m in range(len(centres)):
            distance = splat(0.0)
            for i in range(_BAND):  # the tip of the triangle, in a loop of constant length
                if i == lead:
                    break
                y[i] = load(x, i, r) - centres[m, i]
                store(centred, i, 0, y[i])
                whitened = whiteners[m, i, 0] * y[0]
                for j in range(1, i + 1):
                    whitened += whiteners[m, i, j] * y[j]
                distance += whitened * whitened
            for top in range(lead, d, _BAND):
                for i in range(_BAND):
                    y[i] = splat(0.0)
                for j in range(top):
                    z = load(centred, j, 0)
                    for i in range(_BAND):
                        y[i] += whiteners[m, unsigned(top + i), unsigned(j)] * z
                for j in range(_BAND):
                    z = load(x, top + j, r) - centres[m, unsigned(top + j)]
                    store(centred, top + j, 0, z)
                    for i in range(j, _BAND):
                        y[i] += whiteners[m, unsigned(top + i), unsigned(top + j)] * z
                    distance += y[j] * y[j]
            store(out, m, r, offsets[m] + factor * distance)


@kernel
def diagonal_distances(
    x: Array, centres: Array, whiteners: Array, offsets: Array, factor: float, out: Array
) -> None:
    """Distances under `(M, d)` inverse standard deviations."""
    for r in range(0, x.shape[1], LANES):
        for m0 in range(0, len(centres), 2):
            m1 = min(m0 + 1, len(centres) - 1)
            distance0 = distance1 = splat(0.0)
            for j in range(len(x)):
                column = load(x, j, r)
                y0 = (column - centres[m0, j]) * whiteners[m0, j]
                y1 = (column - centres[m1, j]) * whiteners[m1, j]
                distance0 += y0 * y0
                distance1 += y1 * y1
            store(out, m0, r, offsets[m0] + factor * distance0)
            store(out, m1, r, offsets[m1] + factor * distance1)
