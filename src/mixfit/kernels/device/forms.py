"""The portable form of each kernel that has one. Its compiled namesake says what it computes.

Whatever has an entry for each row stays on the device, and sums over rows come to the host.
As in the drivers, a `DeviceArray` goes by the type of the `Array` that it stands in for.
"""

from functools import partial

import numpy as np

from ..jit import Array
from ..linear import LOG_ZERO
from ..special import log_risings
from ..student import THIN_TAIL, df_sums
from . import quadratic
from .array import to_host

full_distances = diagonal_distances = quadratic.distances
full_moments = partial(quadratic.moments, full=True)
diagonal_moments = partial(quadratic.moments, full=False)


def transpose(rows: Array, length: int) -> tuple[Array, np.bool_]:
    out = np.empty((rows.shape[1], length), like=rows)
    out[:, : len(rows)], out[:, len(rows) :] = rows.T, rows[-1:].T
    return out, np.isfinite(out).all()


def row_sums(weights: Array) -> Array:
    sums: Array = weights.sum(axis=1, keepdims=True)
    return to_host(sums)


def weighted_sums(weights: Array, features: Array) -> Array:
    sums: Array = weights @ features.T
    return to_host(sums)


def affine(slopes: Array, intercepts: Array, features: Array, base: Array, out: Array) -> None:
    values = slopes @ features + intercepts[:, None] + base
    out[...] = np.where(values > LOG_ZERO / 2, values, -np.inf)


def normalize(densities: Array, mixing: Array, weights: Array, out: Array) -> tuple[Array, ...]:
    joint = densities.reshape(-1, len(mixing), weights.shape[1])
    joint += np.log(mixing).T[:, :, None]
    peak = joint.max(axis=0)
    joint -= np.where(peak > -np.inf, peak, 0.0)
    np.exp(joint, out=joint)
    mass = np.maximum(joint.sum(axis=0), 1.0)
    joint *= weights / mass
    own = peak + (log_mass := np.log(mass))
    if len(out):
        out[...] = own
    sums = joint.sum(axis=2).T, np.where(weights > 0, weights * own, 0.0), -weights * log_mass
    return to_host(sums[0]), *(to_host(terms.sum(axis=1)) for terms in sums[1:])


def weigh(responsibilities: Array, weights: Array) -> Array:
    shares = responsibilities.reshape(-1, *weights.shape)
    shares *= weights
    totals: Array = shares.sum(axis=2)
    return to_host(totals.T)


def t_log_density(distances: Array, tails: Array, d: int, offsets: Array, out: Array) -> None:
    tails = np.maximum(tails, 1e-100)
    offsets = offsets + log_risings(0.5 / tails, np.full(len(tails), d / 2))
    powers = (1 / tails + d) / 2
    out[...] = offsets[:, None] - powers[:, None] * np.log1p(tails[:, None] * distances)


def t_weights(distances: Array, tails: Array, d: int, weights: Array, scaled: Array) -> Array:
    tail, probe = tails[:, None], np.maximum(tails, THIN_TAIL)[:, None]
    distances = np.minimum(distances, 1e300)
    excess = probe * (d - distances) / (1 + probe * distances)
    terms = 1.0, excess + np.log1p(probe * distances) - np.log1p(probe * d), excess * excess
    sums = np.hstack([row_sums(weights * term) for term in terms])
    scaled[...] = weights * (1 + tail * d) / (1 + tail * distances)
    return df_sums(sums, tails, d)


def extremes(x: Array, weights: Array) -> tuple[Array, Array]:
    lows, highs = (np.where(weights > 0, x, end) for end in (np.inf, -np.inf))
    return to_host(lows.min(axis=1)), to_host(highs.max(axis=1))


def lowest(values: Array, count: int) -> tuple[Array, Array]:
    positions = np.argsort(values)[: min(count, len(values))]
    return to_host(values[positions]), to_host(positions)


def find_levels(x: Array, levels: Array, labels: Array, codes: Array) -> None:
    places = np.minimum(np.searchsorted(levels, x.reshape(-1)), len(levels) - 1)
    nearest, found = (np.asarray(a, like=x)[places].reshape(*x.shape) for a in (levels, labels))
    codes[...] = np.where(nearest == x, found, labels.max() + 1)


def look_up(tables: Array, codes: Array, out: Array) -> None:
    by_column = zip(np.asarray(tables.swapaxes(0, 1), like=codes), codes, strict=True)
    out[...] = sum(table[:, own] for table, own in by_column)


def tally(weights: Array, codes: Array, n_levels: int) -> Array:
    return np.dstack([weighted_sums(weights, codes == level) for level in range(n_levels)])


def require(required: Array, flags: Array, out: Array) -> None:
    if required.any():
        np.copyto(out, -np.inf, where=(required * 1.0) @ ~flags > 0)


def top(densities: Array, log_mixing: Array) -> tuple[Array, Array]:
    densities += log_mixing[:, None]
    return densities.argmax(axis=0), densities.max(axis=0, keepdims=True)
