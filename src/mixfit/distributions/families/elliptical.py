"""What normal and t distributions share: a centre, a scale matrix and distances under it."""

import math
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from ... import kernels
from ...data import Block, Rows
from ...kernels import Array
from ...numerics import cached
from ...stacks.part import Statistics
from ...stacks.step import Constraints, Step
from ..family import Family
from .covariance import by_copy, diagonal, outer
from .gaps import Gaps

_LOG_PEAK = -math.log(math.tau) / 2


class Whitening(NamedTuple):
    whiteners: Array
    log_peak: Array  # the normal log-density at the centre
    residuals: Array  # each column's spread given the others


class Elliptical(Family):
    """A normal distribution, unless a subclass gives it heavier tails."""

    mu: Any
    _matrix_name: ClassVar[str]
    _portable = True

    @property
    def _matrix(self) -> Any:
        """The scale matrices, or their diagonals."""
        raise NotImplementedError

    def _rescaled(self, mu: Array, scatter: Array, totals: Array, step: Step) -> Self:
        """With the new centre, and the scale estimated from the scatter about it."""
        raise NotImplementedError

    def scale_weights(self, x: Any) -> Any:
        """u = (df + d) / (df + squared Mahalanobis distance), which is near 0 for outliers."""
        return self._for_each_row(x, self._scale_weights)

    def _scale_weights(self, rows: Rows) -> Array:
        if rows.form.intervals:
            raise TypeError("scale_weights needs exact values, not intervals")
        layout, tail = self._layout_for(rows), 1 / getattr(self, "df", math.inf)
        part: Any = layout.given.parts[0]

        def each(block: Block) -> Any:
            x = block.columns(range(rows.d))
            seen: int | Array
            if rows.form.complete:
                seen, distances = rows.d, part._distances(x)
            else:
                gaps = Gaps(x)
                seen, distances = gaps.n_observed, gaps.distances(part.mu, part._whitening[0])[0]
            return ((1 + tail * seen) / (1 + tail * distances) if tail else block.ones)[0]

        return rows.collect(each, layout.width, (), float)

    @property
    def _spread(self) -> Array:
        return np.sqrt(diagonal(self._matrix))

    @cached
    def _whitening(self) -> Whitening:
        if self._multivariate and self._matrix.ndim == 3:
            whiteners, half_log_det, residuals, _ = kernels.whiten(self._matrix)
        else:
            whiteners, half_log_det = kernels.whiten_diagonal(residuals := self._spread)
        return Whitening(whiteners, whiteners.shape[1] * _LOG_PEAK - half_log_det, residuals)

    @property
    def _centre_and_scale(self) -> tuple[Array, Array]:
        return self.mu, self._matrix

    def _distances(self, x: Array, out: Array | None = None) -> Array:
        """Squared Mahalanobis distances; or, into `out`, the normal log-density that they give."""
        whiteners, log_peak, _ = self._whitening
        kernel = kernels.full_distances if whiteners.ndim == 3 else kernels.diagonal_distances
        if out is None:
            out = kernels.empty_like(x, len(whiteners))
            kernel(x, self.mu, whiteners, np.zeros(len(out)), 1.0, out)
        else:
            kernel(x, self.mu, whiteners, log_peak, -0.5, out)
        return out

    def _features_with_gaps(self, x: Array) -> Gaps:
        return Gaps(x)

    def _log_density(self, features: Any, out: Array) -> Any:
        if not isinstance(features, Gaps):
            self._distances(features, out)
            return
        distances, additions = features.distances(self.mu, self._whitening.whiteners)
        np.subtract(additions + self._whitening.log_peak[:, None], distances / 2, out=out)

    def _sums(self, x: Any, centre: Array, weights: Array, pull: Array) -> tuple[Array, ...]:
        """Moments about `centre`, of rows that count as much as `pull` says."""
        full = self._multivariate and self._constraints.covariance[2] != "I"
        kernel = kernels.full_moments if full else kernels.diagonal_moments
        if isinstance(x, Gaps):
            return x.moments(kernel, self.mu, self._whitening.whiteners, centre, pull, weights)
        return kernel(x, centre, pull)

    def _pull(self, weights: Array, memo: Any) -> Array:
        """How much each row counts towards the centre and the scale."""
        return weights

    def _statistics(self, features: Array, weights: Array, memo: Any) -> Statistics:
        return self._sums(features, self.mu, weights, weights)

    def _start(self, features: Any, weights: Array, step: Step) -> Self:
        part = self
        if isinstance(features, Gaps):  # its first guess at the missing cells is the column's mean
            means, variances = features.column_moments(weights)
            matrix = np.maximum(variances, step.floor**2)
            matrix = (
                matrix if self._matrix.ndim == 2 else matrix[:, :, None] * np.eye(step.n_columns)
            )
            part = self._with(mu=means, **{self._matrix_name: matrix})
        sums = part._sums(features, part.mu, weights, weights)
        return part._moved(sums, sums[0], step)

    def _update(self, statistics: Statistics, step: Step) -> Self:
        return self._moved(statistics, statistics[0], step)

    def _moved(self, sums: Statistics, totals: Array, step: Step) -> Self:
        mean, scatter, cancelled = kernels.recentre(self.mu, *sums)
        if cancelled:  # the mean moved far, so take the moments again from there
            moved = mean
            sums = step.revisit(lambda x, w, memo: self._sums(x, moved, w, self._pull(w, memo)))
            mean, scatter, _ = kernels.recentre(moved, *sums)
        mass = sums[0]
        mu = step.settle("mu", self._common_mean(mean, mass, step))
        if mu is not mean:
            scatter += outer(mean - mu, mean - mu, scatter) * by_copy(mass, scatter)
        return self._rescaled(mu, scatter, totals, step)

    def _common_mean(self, means: Array, mass: Array, step: Step) -> Any:
        """Copies that share their centre average it, by their present precisions."""
        if "mu" not in step.constraints.shared:
            return means
        whiteners = self._whitening.whiteners
        anchor = step.mean("mu", mass * means, mass)
        if whiteners.ndim == 2:
            precision = mass * whiteners**2
            return anchor + step.mean("mu", precision * (means - anchor), precision)
        precision = mass[:, :, None] * (whiteners.mT @ whiteners)
        pull = step.pool("mu", precision @ (means - anchor)[:, :, None])
        precision = step.pool("mu", precision)
        inverse_root = kernels.whiten(precision)[0]
        return anchor + (inverse_root.mT @ (inverse_root @ pull))[:, :, 0]


class Univariate(Elliptical):
    sigma: Any

    @property
    def _matrix(self) -> Any:
        return self.sigma**2

    @property
    def _spread(self) -> Any:
        return self.sigma

    def _constrain(self, constraints: Constraints, n_columns: int) -> Constraints:
        code = constraints.covariance
        if n_columns > 1 and code[0] != code[1]:
            raise ValueError(
                "a covariance that ties columns together needs multivariate components"
            )
        shared = {"sigma": constraints.tied} if code[0] == "E" else {}
        return (
            constraints._replace(shared=shared | dict(constraints.shared))
            if shared
            else constraints
        )

    def _rescaled(self, mu: Array, scatter: Array, totals: Array, step: Step) -> Self:
        return self._with(
            mu=mu, sigma=step.spread("sigma", np.sqrt(step.mean("sigma", scatter, totals)))
        )
