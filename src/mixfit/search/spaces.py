"""Distances between rows, for starts. None of them depends on a column's units or origin."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .. import kernels
from ..kernels import Array

_MOST_COLUMNS = 100  # for which a full matrix is taken
_CONTRAST = 6  # the power by which a column that takes less room is stretched
_LEAST_CROWD, _FEWEST_PROBES = 4, 400  # rows
_PROBING = 2e8  # operations

# Each view turns standardised `(d, rows)` data, whose rows have these shares of the weight.

View = Callable[[Array, Array], Array]


def _by_range(x: Array, share: Array) -> Array:
    """Unlike standardising, this does not blow up a column that is nearly always the same."""
    return np.asarray(x / np.maximum(np.ptp(x, axis=1), 1.0)[:, None])


def _ranks(x: Array, share: Array) -> Array:
    """These tame skew and outliers."""
    ranks = np.empty(x.shape)
    for column, rank in zip(x, ranks, strict=True):
        _, levels = np.unique(column, return_inverse=True)
        masses = np.bincount(levels, share)
        rank[:] = (masses.cumsum() - masses / 2)[levels]
    return ranks


def _standard(x: Array, share: Array) -> Array:
    return x


def _contrasted(x: Array, share: Array) -> Array:
    """For groups that show in a few columns among many of noise: those of least entropy."""
    bins = int(np.clip(x.shape[1] // 25, 2, 128))
    edges = np.sort(x)[:, np.linspace(0, x.shape[1] - 1, bins + 3, dtype=int)[1:-1]]
    room = np.maximum(np.diff(edges) * (bins + 2), 0.2)  # of which ties would leave none
    entropy = np.log(room).mean(axis=1, keepdims=True)
    return np.asarray(x * np.exp(_CONTRAST * (entropy.min() - entropy)))


def _whitened(x: Array, share: Array) -> Array:
    """For groups that lie side by side along a ridge."""
    if len(x) > min(_MOST_COLUMNS, x.shape[1] // 5):
        return x
    _, _, correlation = kernels.full_moments(x, np.zeros((1, len(x))), share[None])
    whitener = kernels.whiten(correlation + 1e-6 * np.eye(len(x)))[0][0]
    return np.asarray(np.einsum("ij,jr->ir", whitener, x, order="C"))


VIEWS: list[View] = [_by_range, _ranks, _standard, _contrasted, _whitened]


class Cuts(NamedTuple):
    """A plane through the middle of each group."""

    directions: Array
    offsets: Array
    order: Array  # of the groups, first those that look most like two


class Space:
    """`(d, rows)` data, in several views that each bring out another kind of group."""

    def __init__(self, x: Array, weights: Array, subsets: Sequence[slice] = (slice(None),)) -> None:
        self._subsets = subsets  # of its columns, which take turns as the views do
        self._share = share = weights / weights.sum()
        if (missing := np.isnan(x)).any():
            means = np.nansum(x * share, axis=1) / (~missing @ share + 1e-300)
            x = np.where(missing, means[:, None], x)
        self._mean = x[:, :1] + kernels.weighted_sums(x - x[:, :1], share[None])
        centred = x - self._mean
        spread = np.sqrt(kernels.weighted_sums(np.square(centred), share[None]))
        self._spread = np.where(spread > 0, spread, np.inf)
        self._standard: Array = centred / self._spread
        self._views: dict[tuple[View, int], Array] = {}

    def view(self, number: int) -> Array:
        """The views take turns."""
        key = make, subset = VIEWS[number % len(VIEWS)], number % len(self._subsets)
        if key not in self._views:
            self._views[key] = make(self._standard[self._subsets[subset]], self._share)
        return self._views[key]

    # Rows

    def nearest_row(self, point: Array) -> int:
        """The row closest to a point, in the columns that are not NaN; -1 if all are."""
        if np.isnan(point).all():
            return -1
        point = np.r_[np.full(len(self._standard) - len(point), np.nan), point]  # its last columns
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
    def crowding(self) -> tuple[Array, Array, Array]:
        """Evenly spaced rows; some sizes of neighbourhood; and for each row and size, the
        log-density that it shows, up to a constant."""
        x, n = self.view(0), int(np.count_nonzero(self._share))
        largest = min(max(int(math.sqrt(n)), _LEAST_CROWD), n)
        sizes = largest >> np.arange(max(largest // _LEAST_CROWD, 1).bit_length())
        # A few in each of the largest, as far as that is affordable.
        count = min(max(4 * largest, _FEWEST_PROBES), _PROBING / n / (len(x) + 3))
        probes = np.arange(0, n, math.ceil(n / count))
        radii = np.concatenate(
            [
                np.sort(np.partition(_distances(x, some), largest - 1)[:, :largest])[:, sizes - 1]
                for some in np.array_split(probes, 1 + len(probes) * n // 2**19)
            ]
        )
        return probes, sizes, -len(x) / 2 * np.log(np.where(radii > 0, radii, np.inf))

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


def _distances(view: Array, seeds: Array) -> Array:
    centres, out = np.ascontiguousarray(view[:, seeds].T), kernels.empty(len(seeds), view.shape[1])
    kernels.diagonal_distances(view, centres, np.ones_like(centres), np.zeros(len(seeds)), 1.0, out)
    return out
