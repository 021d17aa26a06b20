"""Distances between rows, for starts. None of them depends on a column's units or origin."""

import math

import numpy as np

from .. import kernels
from ..kernels import Array

_CLUMPED = 1.15  # a smaller contrast between columns is not worth a view
_STRETCH = 32  # positions
_MOST_COLUMNS = 100  # for which a full matrix is taken


def draw(odds: Array, rng: np.random.Generator, count: int = 1) -> Array:
    """`count` positions from each row of `odds`, in proportion to them."""
    # First a stretch and then a place in it, because plain sums are far quicker than running ones.
    last, rows = odds.shape[1] - 1, np.arange(len(odds))[:, None]
    sums = np.add.reduceat(odds, np.arange(0, last + 1, _STRETCH), axis=1)
    ends = sums.cumsum(axis=1)
    targets = rng.random((len(odds), count)) * ends[:, -1:]
    stretch = (ends[:, None] < targets[..., None]).sum(axis=2)
    places = np.minimum(stretch[..., None] * _STRETCH + np.arange(_STRETCH), last)
    running = odds[rows[..., None], places].cumsum(axis=2) + (ends - sums)[rows, stretch, None]
    found: Array = places[..., 0] + (running < targets[..., None]).sum(axis=2)
    return np.minimum(found, places[..., -1])  # type: ignore[no-any-return]


class Spaces:
    """The `(d, rows)` data seen in up to four ways: standardised, as ranks, whitened, contrasted.

    Ranks tame skew and outliers. Whitening finds groups that lie side by side along a ridge, and
    contrast finds those that show in a few columns among many of noise.
    """

    def __init__(self, x: Array, weights: Array) -> None:
        share = weights[0] / weights.sum()
        if (missing := np.isnan(x)).any():
            means = np.nansum(x * share, axis=1) / (~missing @ share + 1e-300)
            x = np.where(missing, means[:, None], x)
        self._mean = x[:, :1] + ((x - x[:, :1]) * share).sum(axis=1, keepdims=True)
        spread = np.sqrt((np.square(x - self._mean) * share).sum(axis=1, keepdims=True))
        self._spread = np.where(spread > 0, spread, np.inf)
        standard = (x - self._mean) / self._spread
        self._views = [standard, _ranks(x, share)]
        if 1 < len(x) <= min(_MOST_COLUMNS, x.shape[1] // 5):
            _, _, correlation = kernels.full_moments(standard, np.zeros((1, len(x))), share[None])
            whitener = kernels.whiten(correlation + 1e-6 * np.eye(len(x)))[0][0]
            self._views.append(np.einsum("ij,jr->ir", whitener, standard, order="C"))
        if (clumping := _clumping(standard)).max() > _CLUMPED * clumping.min():
            self._views.append(standard * (clumping / clumping.max()) ** 6)

    def nearest_row(self, point: Array) -> int:
        """The row closest to a point, in the columns that are not NaN; -1 if all are."""
        if np.isnan(point).all():
            return -1
        offsets = self._views[0] - (point[:, None] - self._mean) / self._spread
        return int(np.nansum(offsets**2, axis=0).argmin())

    def central_row(self, rows: Array) -> int:
        """The row closest to the mean of some."""
        mean = self._views[0][:, rows].mean(axis=1, keepdims=True)
        return int(np.square(self._views[0] - mean).sum(axis=0).argmin())

    def distances(self, seeds: Array) -> Array:
        """Squared distances from each seed row to all rows, in a view of its own."""
        out = np.empty((len(seeds), self._views[0].shape[1]))
        for position, view in enumerate(self._views):
            some = slice(position, None, len(self._views))
            out[some] = _distances(view, seeds[some])
        return out

    def halves(self, shares: Array) -> Array:
        """For `(K, rows)` groups, a mask of half of each; the likeliest to be two groups first.

        The cut is across the direction in which a group most exceeds the groups' common spread.
        """
        x, sizes = self._views[0], shares.sum(axis=1, keepdims=True) + 1e-300
        means = kernels.weighted_sums(shares, x) / sizes
        if len(x) <= _MOST_COLUMNS:
            scatter = kernels.full_moments(x, means, shares)[2]
            common = scatter.sum(axis=0) / sizes.sum() + 1e-12 * np.eye(len(x))
            whitener = np.nan_to_num(kernels.whiten(common[None])[0][0])
            excess, axes = np.linalg.eigh(whitener @ scatter @ whitener.T / sizes[..., None])
            directions = axes[:, :, -1] @ whitener
        else:
            scatter = kernels.diagonal_moments(x, means, shares)[2]
            excess = scatter / sizes / (scatter.sum(axis=0) / sizes.sum() + 1e-12)
            directions = 1.0 * (excess == excess.max(axis=1, keepdims=True))
        sides = np.einsum("kj,jr->kr", directions, x) > (directions * means).sum(axis=1)[:, None]
        sides ^= sides[np.arange(len(sides)), shares.argmax(axis=1), None]  # an axis has no sign
        own = shares.argmax(axis=0) == np.arange(len(shares))[:, None]
        return np.asarray(sides & own)[np.argsort(-sizes[:, 0] * np.log(excess.max(axis=1)))]

    def cluster(self, weights: Array, known: Array, rng: np.random.Generator) -> Array:
        """`(M, rows)` labels by the nearest of K seed rows. `known` has `(K, M)` of them, or -1."""
        labels = np.empty(weights.shape, int)
        for position, view in enumerate(self._views[: len(weights)]):
            some = slice(position, None, len(self._views))
            labels[some] = _cluster(view, weights[some], known[:, some], rng)
        return labels


def _clumping(standard: Array) -> Array:
    """How many times less room each column takes than a normal one would, by its entropy."""
    bins = int(np.clip(standard.shape[1] // 25, 2, 128))
    edges = np.sort(standard)[:, np.linspace(0, standard.shape[1] - 1, bins + 3, dtype=int)[1:-1]]
    room = np.maximum(np.diff(edges) * (bins + 2), 0.2)  # of which ties would leave none
    return np.exp(-np.log(room).mean(axis=1, keepdims=True))  # type: ignore[no-any-return]


def _ranks(x: Array, share: Array) -> Array:
    ranks = np.empty(x.shape)
    for column, rank in zip(x, ranks, strict=True):
        _, levels = np.unique(column, return_inverse=True)
        masses = np.bincount(levels, share)
        rank[:] = (masses.cumsum() - masses / 2)[levels]
    return ranks


def _distances(view: Array, seeds: Array) -> Array:
    centres, out = np.ascontiguousarray(view[:, seeds].T), kernels.empty(len(seeds), view.shape[1])
    kernels.diagonal_distances(view, centres, np.ones_like(centres), np.zeros(len(seeds)), 1.0, out)
    return out


def _cluster(view: Array, weights: Array, known: Array, rng: np.random.Generator) -> Array:
    """Seeds as in k-means++. Copies take turns: the best of some far rows, a far row, any row."""
    copies, trials = np.arange(len(weights)), 2 + int(math.log(len(known)))
    greedy, spaced = copies % 3 == 0, (copies % 3 < 2)[:, None] | (len(known) > 6)
    labels, nearest = np.zeros(weights.shape, int), np.full(weights.shape, np.inf)
    for step, k in enumerate(np.argsort(known.max(axis=1) < 0, kind="stable")):
        odds = weights * np.where(spaced, nearest, nearest > 0) if step else weights
        candidates = draw(odds, rng, trials)
        seeds = candidates[:, 0].copy()
        if step:
            tried = _distances(view, candidates[greedy].ravel()).reshape(-1, trials, view.shape[1])
            left = (np.minimum(tried, nearest[greedy, None]) * weights[greedy, None]).sum(axis=2)
            seeds[greedy] = candidates[greedy, left.argmin(axis=1)]
        distances = _distances(view, np.where(known[k] < 0, seeds, known[k]))
        nearer = distances < nearest * (1 - 1e-9)  # ties on a grid must not hang on rounding
        labels += nearer * (k - labels)  # far quicker than a mask that follows no pattern
        np.minimum(nearest, distances, out=nearest)
    return labels
