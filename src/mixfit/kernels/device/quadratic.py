"""Distances and moments for a device, which is quickest at a few large matrix products.

The products of each pair of columns serve all copies at once. They are taken about one origin,
though, and that loses the digits of a tight or distant cluster. Such copies get their own centre.
"""

from collections.abc import Iterator

import numpy as np

from ..distances import whiten
from ..jit import Array
from .array import to_host

_CANCELLATION = 1e6  # the most by which rounding errors may grow
_PRODUCTS = 512  # about how many to hold at once for each row


def _worth_sharing(centres: Array, full: bool) -> bool:
    return len(centres) > (centres.shape[1] / 6 if full else 0) + 2


def _about_origin(x: Array, centres: Array) -> tuple[Array, Array]:
    """The rows about a common origin, under a row of ones; and the centres about it."""
    origin = np.median(np.nan_to_num(centres), axis=0)
    ones = np.full((1, x.shape[1]), 1.0, like=x)
    return np.concatenate([ones, x - origin[:, None]]), centres - origin


def _products(z: Array, full: bool) -> Iterator[tuple[Array, Array, Array]]:
    """Some `i`, `j` and `z[i] * z[j]` at a time, until the lower triangle is covered."""
    every = np.arange(len(z))
    if not full:
        yield every, 0 * every, z
        yield every[1:], every[1:], z[1:] * z[1:]
        return
    band = max(min(_PRODUCTS // len(z), -(-len(z) // 3)), 1)
    for start in range(0, len(z), band):
        stop = min(start + band, len(z))
        i, j = np.mgrid[start:stop, :stop].reshape(2, -1)
        yield i, j, (z[start:stop, None] * z[None, :stop]).reshape(len(i), -1)


def distances(
    x: Array, centres: Array, whiteners: Array, offsets: Array, factor: float, out: Array
) -> None:
    full, apart = whiteners.ndim == 3, np.ones(len(centres), bool)
    if _worth_sharing(centres, full):
        z, shifts = _about_origin(x, centres)
        matrices = whiteners if full else whiteners[:, None] * np.eye(len(x))
        reach = np.sqrt(to_host((z * z).sum(axis=1))[1:] / x.shape[1]) + np.abs(shifts)
        apart = ~(np.square(np.abs(matrices) @ reach[..., None]).sum(axis=(1, 2)) < _CANCELLATION)
        affine = np.concatenate([-matrices @ shifts[..., None], matrices], axis=2)
        forms = factor * affine.mT @ affine
        forms[:, 0, 0] += offsets
        forms = np.tril(forms) + np.tril(forms, -1)
        terms = (forms[:, i, j] @ products for i, j, products in _products(z, full))
        out[...] = next(terms)
        for term in terms:
            out += term
    for m in np.flatnonzero(apart).tolist():
        centred = x - centres[m, :, None]
        y = whiteners[m] @ centred if full else whiteners[m, :, None] * centred
        y *= y
        out[m] = offsets[m] + factor * y.sum(axis=0)


def moments(x: Array, centres: Array, weights: Array, full: bool) -> tuple[Array, Array, Array]:
    zeroth, first = to_host(weights.sum(axis=1, keepdims=True)), np.zeros(centres.shape)
    second, apart = np.zeros((*centres.shape, len(x))), zeroth[:, 0] != 0
    if _worth_sharing(centres, full):
        z, shifts = _about_origin(x, centres)
        raw = np.zeros((len(centres), len(z), len(z)))
        for i, j, sums in [(i, j, weights @ p.T) for i, j, p in _products(z, full)]:
            raw[:, i, j] = raw[:, j, i] = to_host(sums)
        first = raw[:, 0, 1:] - zeroth * shifts
        cross = shifts[:, None] * (first + zeroth * shifts / 2)[..., None]
        second = raw[:, 1:, 1:] - (cross + cross.mT)
        kept = whiten(second)[2] ** 2 if full else second.diagonal(axis1=1, axis2=2)
        apart &= ~(kept * _CANCELLATION > raw.diagonal(axis1=1, axis2=2)[:, 1:]).all(axis=1)
    for m in np.flatnonzero(apart).tolist():
        centred = x - centres[m, :, None]
        weighted = centred * weights[m]
        first[m] = to_host(weighted.sum(axis=1))
        own = to_host(weighted @ centred.T if full else (weighted * centred).sum(axis=1))
        second[m] = (own + own.T) / 2 if full else np.diag(own)
    return zeroth, first, second if full else second.diagonal(axis1=1, axis2=2).copy()
