"""Distances between rows, for starts. None of them depends on a column's units or origin."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .. import kernels
from ..data.threads import map_and_add
from ..kernels import Array

_MOST_COLUMNS = 100  # for which a full matrix is taken
_LLOYD_ITERATIONS = 30
_PROBING = 2e8  # operations
_SEEDING_ROWS, _SEEDING_ROWS_EACH = 3000, 30  # enough to draw seeds from: in all, and for each
VIEWS = ["_by_range", "_ranks", "_standard", "_contrasted", "_whitened"]
KINDS = ["lloyd", "seeds", "lloyd", "seeds", "lloyd", "random"]


class Cuts(NamedTuple):
    """A plane through the middle of each group."""

    directions: Array
    offsets: Array
    order: Array  # of the groups, first those that look most like two


class Space:
    """`(d, rows)` data, in several views that each bring out another kind of group."""

    def __init__(self, x: Array, weights: Array) -> None:
        self._share = share = weights / weights.sum()
        if (missing := np.isnan(x)).any():
            means = np.nansum(x * share, axis=1) / (~missing @ share + 1e-300)
            x = np.where(missing, means[:, None], x)
        self._mean = x[:, :1] + kernels.weighted_sums(x - x[:, :1], share[None])
        centred = x - self._mean
        spread = np.sqrt(kernels.weighted_sums(np.square(centred), share[None]))
        self._spread = np.where(spread > 0, spread, np.inf)
        self._standard: Array = centred / self._spread

    # Views

    def view(self, number: int) -> Array:
        found: Array = getattr(self, VIEWS[number % len(VIEWS)])
        return found

    @cached_property
    def _by_range(self) -> Array:
        """Unlike standardising, this does not blow up a column that is nearly always the same."""
        return np.asarray(self._standard / np.maximum(np.ptp(self._standard, axis=1), 1.0)[:, None])

    @cached_property
    def _ranks(self) -> Array:
        """These tame skew and outliers."""
        ranks = np.empty(self._standard.shape)
        for column, rank in zip(self._standard, ranks, strict=True):
            _, levels = np.unique(column, return_inverse=True)
            masses = np.bincount(levels, self._share)
            rank[:] = (masses.cumsum() - masses / 2)[levels]
        return ranks

    @cached_property
    def _whitened(self) -> Array:
        """For groups that lie side by side along a ridge."""
        x = self._standard
        if len(x) > min(_MOST_COLUMNS, x.shape[1] // 5):
            return self._by_range
        _, _, correlation = kernels.full_moments(x, np.zeros((1, len(x))), self._share[None])
        whitener = kernels.whiten(correlation + 1e-6 * np.eye(len(x)))[0][0]
        return np.asarray(np.einsum("ij,jr->ir", whitener, x, order="C"))

    @cached_property
    def _contrasted(self) -> Array:
        """For groups that show in a few columns among many of noise: those of least entropy."""
        x = self._standard
        bins = int(np.clip(x.shape[1] // 25, 2, 128))
        edges = np.sort(x)[:, np.linspace(0, x.shape[1] - 1, bins + 3, dtype=int)[1:-1]]
        room = np.maximum(np.diff(edges) * (bins + 2), 0.2)  # of which ties would leave none
        entropy = np.log(room).mean(axis=1, keepdims=True)
        return np.asarray(x * np.exp(6 * (entropy.min() - entropy)))

    # Rows

    def nearest_row(self, point: Array) -> int:
        """The row closest to a point, in the columns that are not NaN; -1 if all are."""
        if np.isnan(point).all():
            return -1
        offsets = self._standard - (point[:, None] - self._mean) / self._spread
        return int(np.nansum(offsets**2, axis=0).argmin())

    def central_row(self, rows: Array) -> int:
        """The row closest to the mean of some."""
        mean = self._standard[:, rows].mean(axis=1, keepdims=True)
        return int(np.square(self._standard - mean).sum(axis=0).argmin())

    def distances(self, seeds: Array, view: int) -> Array:
        """Squared distances from each seed row to all rows."""
        return _distances(self.view(view), seeds)

    @cached_property
    def crowding(self) -> tuple[Array, Array]:
        """Evenly spaced rows, and up to a constant the log-density that their neighbours show."""
        x, n = self.view(0), int(np.count_nonzero(self._share))
        count = min(int(math.sqrt(n)), n - 1)
        # A few in every neighbourhood, as far as that is affordable.
        probes = np.arange(0, n, max(count // 4, math.ceil(n * n * (len(x) + 3) / _PROBING)))
        radii = [
            np.partition(_distances(x, some), count)[:, count]
            for some in np.array_split(probes, 1 + len(probes) * n // 2**19)
        ]
        return probes, -len(x) / 2 * np.log(np.concatenate(radii))

    # Partitions

    def cuts(self, shares: Array) -> Cuts:
        """Across the direction in which each of `(K, rows)` groups most exceeds the rest."""
        x, sizes = self._standard, kernels.row_sums(shares) + 1e-300
        means = kernels.weighted_sums(shares, x) / sizes
        if len(shares) * len(x) ** 2 <= _MOST_COLUMNS**2 * 10:
            scatter = kernels.full_moments(x, means, shares)[2]
            common = scatter.sum(axis=0) / sizes.sum() + 1e-12 * np.eye(len(x))
            whitener = np.nan_to_num(kernels.whiten(common[None])[0][0])
            excess, axes = np.linalg.eigh(whitener @ scatter @ whitener.T / sizes[..., None])
            directions = axes[:, :, -1] @ whitener
        else:
            scatter = kernels.diagonal_moments(x, means, shares)[2]
            excess = scatter / sizes / (scatter.sum(axis=0) / sizes.sum() + 1e-12)
            directions = 1.0 * (excess == excess.max(axis=1, keepdims=True))
        offsets = (directions * means).sum(axis=1)
        # An axis has no sign, so the heaviest row settles it.
        signs = np.where((directions * x[:, shares.argmax(axis=1)].T).sum(axis=1) > offsets, -1, 1)
        order = np.argsort(-sizes[:, 0] * np.log(excess.max(axis=1)))
        return Cuts(directions * signs[:, None], offsets * signs, order)

    def beyond(self, cuts: Cuts, k: int) -> Array:
        """Which rows lie on the far side of a group's cut."""
        return np.asarray(
            np.einsum("j,jr->r", cuts.directions[k], self._standard) > cuts.offsets[k]
        )

    def cluster(
        self, weights: Array, known: Array, fewest: int, rng: np.random.Generator, threads: int
    ) -> Array:
        """`(M, rows)` labels of K groups. `known` has `(M, K)` seed rows, or -1.

        The copies take turns in the views, and then in how far they take k-means.
        """
        labels, copies = np.zeros(weights.shape, int), range(len(weights))
        views, seed = [self.view(copy) for copy in copies], int(rng.integers(2**63))

        def label(copy: int) -> None:
            kind, own = KINDS[copy // len(VIEWS) % len(KINDS)], np.random.default_rng([seed, copy])
            if kind == "random":
                labels[copy] = own.integers(known.shape[1], size=weights.shape[1])
                return
            x, weight = views[copy], weights[[copy]]
            centres = _seeded(x, weight, known[copy], kind == "lloyd", own)
            if kind == "seeds" or known[copy].max() >= 0:  # given centres stay where they are
                kernels.lloyd(x, weight, centres, 0, labels[copy])
            else:
                labels[copy] = _converged(x, weight, centres, fewest)

        map_and_add(label, copies, threads if known.shape[1] * weights.shape[1] > 5000 else 1)
        return labels


def _seeded(
    x: Array, weights: Array, known: Array, greedy: bool, rng: np.random.Generator
) -> Array:
    """Centres as in k-means++. If `greedy`, each is the best of several."""
    k, order = len(known), np.argsort(known < 0, kind="stable")
    seeds, luck = known[order], rng.random((k, 2 + int(2 * math.log(k)) if greedy else 1))
    stride = max(x.shape[1] // max(_SEEDING_ROWS, _SEEDING_ROWS_EACH * k), 1)
    kernels.draw_seeds(x, weights, seeds, luck, stride)
    return np.ascontiguousarray(x[:, seeds[order.argsort()]].T)


def _converged(x: Array, weights: Array, centres: Array, fewest: int) -> Array:
    """The labels of k-means. A group of too few rows gets a second chance in a large one."""
    labels = np.zeros(x.shape[1], int)
    kernels.lloyd(x, weights, centres, _LLOYD_ITERATIONS, labels)
    sizes = np.bincount(labels, minlength=len(centres))
    if 0 < len(tiny := np.flatnonzero(sizes < fewest)) < len(sizes) / 4:
        for small, large in zip(tiny, np.argsort(-sizes), strict=False):
            centres[small] = 0.99 * centres[large] + 0.01 * x[:, np.argmax(labels == large)]
        kernels.lloyd(x, weights, centres, _LLOYD_ITERATIONS, labels)
    return labels


def _distances(view: Array, seeds: Array) -> Array:
    centres, out = np.ascontiguousarray(view[:, seeds].T), kernels.empty(len(seeds), view.shape[1])
    kernels.diagonal_distances(view, centres, np.ones_like(centres), np.zeros(len(seeds)), 1.0, out)
    return out
