"""What normal and t distributions share: scale weights, marginals and conditionals."""

import math
from typing import ClassVar, cast

import numpy as np

from ...data import Block, Blocks, Data, Rows
from ...drivers.domains import Centre
from ...drivers.gaps import Gaps
from ...drivers.scales import Scale, scale_of
from ...kernels import Array
from ...numerics import cached
from ..base import Distribution, Numbers
from ..conditional import at_points
from ..family import Family, Vector


class Elliptical(Family):
    @property
    def _df(self) -> float:
        return getattr(self, "df", math.inf)

    def scale_weights(self, x: object, *, covariates: object = None) -> Array:
        """u = (df + d) / (df + squared Mahalanobis distance), which is near 0 for outliers."""
        if not self._is_conditional:
            return self._for_each_row(x, self._scale_weights)
        points = self._univariate_points(cast(Array, x), "scale_weights")
        model, points = at_points(self, covariates, points)
        z = (points - model._given("mu")) / model._given("sigma")
        return np.asarray(np.nan_to_num((1 + 1 / model._df) / (1 + z**2 / model._df), nan=1.0))

    def _scale_weights(self, data: Data) -> Array:
        if data.schema.censored:
            raise TypeError("scale_weights needs exact values, not intervals")
        (slot,), tail = self._stack_for(data).layout.slots, 1 / self._df
        centre, scale = cast(tuple[Array, Scale], slot.driver.centre_and_scale(slot.given, None))

        def each(block: Block) -> Array:
            x = block.columns(slot.columns)
            seen = Gaps(x).n_observed if data.schema.gaps else data.d
            far = (
                Gaps(x).distances(centre, scale)[0]
                if data.schema.gaps
                else scale.distances(x, centre)
            )
            return ((1 + tail * seen) / (1 + tail * far) if tail else block.ones)[0, :]

        return data.blocks.collect(each, 1, (), float)

    def _stretches(
        self, n: int, rng: np.random.Generator, seen: Numbers = 0, distances: Numbers = 0.0
    ) -> Array:
        """How much wider than normal each draw is, given some cells seen at these distances."""
        if np.all(self._df == math.inf):
            return np.ones(n)
        return np.sqrt((self._df + distances) / rng.chisquare(self._df + seen, n))


class Multivariate(Vector, Elliptical):
    mu: Centre
    _matrix_name: ClassVar[str]

    @cached
    def _scale(self) -> Scale:
        return scale_of(np.array([self._given(self._matrix_name)]))

    def _like(self, mu: Array, matrix: Array, df: float) -> Distribution:
        """One of the same tails; univariate if it has one column."""
        raise NotImplementedError

    def _marginal(self, columns: list[int]) -> Distribution:
        return self._like(self.mu[columns], self._scale.marginal(columns).matrices[0], self._df)

    def _condition(self, values: dict[int, float]) -> Distribution:
        known, rest = list(values), [j for j in range(self.dim) if j not in values]
        z, shift, matrix = self._scale.conditional(known, rest, [*values.values()] - self.mu[known])
        stretched = matrix * (1 + z @ z / self._df) / (1 + len(z) / self._df)
        return self._like(self.mu[rest] + shift, stretched, self._df + len(z))

    def _cdf(self, x: Array) -> Array:
        return self._marginal([0])._cdf(x)

    def _icdf(self, q: Array) -> Array:
        return self._marginal([0])._icdf(q)

    def _centred_draws(self, n: int, rng: np.random.Generator) -> Array:
        return self._scale.coloured(rng.standard_normal((n, self.dim)))

    def _imputed(self, x: Array, rng: np.random.Generator | None) -> Array:
        def completed(rows: Array) -> tuple[Gaps, Array]:
            gaps = Gaps(Blocks(Rows.of(rows)).whole.columns(range(self.dim)))
            return gaps, next(gaps.completions(centre, self._scale))[0].T[: len(rows)]

        centre = np.array([self.mu])
        gaps, means = completed(x)
        if rng is None:
            return means
        # What a fresh draw's cells add to their own conditional mean is a conditional draw's noise.
        fresh = self.mu + self._centred_draws(len(x), rng)
        noise = fresh - completed(np.where(np.isnan(x), np.nan, fresh))[1]
        seen, distances = gaps.n_observed, gaps.distances(centre, self._scale)[0]
        stretches = self._stretches(len(x), rng, seen[0, : len(x)], distances[0, : len(x)])
        return np.asarray(means + noise * stretches[:, None])
