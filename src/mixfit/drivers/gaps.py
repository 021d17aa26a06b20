"""Rows with missing cells under normal and t components.

Filled with its conditional means, a row has the Mahalanobis distance of its observed cells, and the
expected scatter but for the conditional covariance. So the complete-data kernels do most of it.
"""

import math
from collections.abc import Iterator

import numpy as np

from .. import kernels
from ..kernels import Array
from .scales import Full, Scale, scale_of
from .statistics import Moments

_NO_WEIGHTS = np.empty(0)


class Gaps:
    """A `(d, rows)` block in which NaN marks a missing cell."""

    def __init__(self, x: Array) -> None:
        self.x, self.missing = x, np.isnan(x)
        self.cells = np.ascontiguousarray(np.argwhere(self.missing.T))
        self.n_observed = len(x) - self.missing.sum(axis=0, keepdims=True)
        self.groups = [(d, self.n_observed == d) for d in np.unique(self.n_observed).tolist()]
        self.nbytes = x.nbytes + self.missing.nbytes + self.cells.nbytes

    def completions(
        self, centres: Array, scale: Scale, weights: Array | None = None
    ) -> Iterator[tuple[Array, Array, Array]]:
        """For each copy: the filled block, and of the conditional covariances, half of each
        row's log-determinant and their weighted sum."""
        filled = kernels.empty(*self.x.shape)
        filled[:] = self.x
        rows, columns = self.cells.T
        for m, (centre, whitener) in enumerate(
            zip(centres, scale.whitening.whiteners, strict=True)
        ):
            own, extra = _NO_WEIGHTS if weights is None else weights[m], np.zeros(whitener.shape)
            if isinstance(scale, Full):
                precision = whitener.T @ whitener
                halves = kernels.fill_gaps(
                    self.x, self.cells, centre, precision, own, filled, extra
                )
                yield filled, halves, extra
                continue
            filled[columns, rows] = centre[columns]
            if weights is not None:
                extra = np.bincount(columns, own[rows], len(centre)) / whitener**2
            yield filled, np.bincount(rows, -np.log(whitener)[columns], filled.shape[1]), extra

    def distances(self, centres: Array, scale: Scale) -> tuple[Array, Array]:
        """Distances over the observed cells, and what the gaps add to the peak log-density."""
        distances, additions = (kernels.empty(len(centres), self.x.shape[1]) for _ in range(2))
        whiteners = scale.whitening.whiteners
        for m, (filled, additions[m], _) in enumerate(self.completions(centres, scale)):
            one = slice(m, m + 1)
            scale.kernel(filled, centres[one], whiteners[one], np.zeros(1), 1.0, distances[one])
        return distances, additions + (len(self.x) - self.n_observed) * (math.log(math.tau) / 2)

    def moments(
        self,
        centres: Array,
        scale: Scale,
        form: type[Scale],
        origins: Array,
        pull: Array,
        weights: Array,
    ) -> Moments:
        """The expected value of `form.moments(x, origins, pull)`."""
        sums = []
        for m, (filled, _, extra) in enumerate(self.completions(centres, scale, weights)):
            own = form.moments(filled, origins[m : m + 1], pull[m : m + 1])
            sums.append(own._replace(second=own.second + form.of(scale_of(extra[None])).matrices))
        return Moments(*map(np.concatenate, zip(*sums, strict=True)))

    def column_moments(self, weights: Array) -> tuple[Array, Array]:
        """Each copy's mean and variance of the observed cells in each column."""
        seen = ~self.missing
        weights = weights + 1e-9 * weights.mean()  # in case a copy has no cell in some column
        counts, x = kernels.weighted_sums(weights, seen), np.where(seen, self.x, 0.0)
        means = kernels.weighted_sums(weights, x) / counts
        squares = [
            np.square((x - mean[:, None]) * seen) @ w
            for mean, w in zip(means, weights, strict=True)
        ]
        return means, squares / counts
