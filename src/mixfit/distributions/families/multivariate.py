"""Normal and t distributions of several columns: their matrices, marginals and conditionals."""

import math
from typing import Any, Self

import numpy as np

from ... import kernels
from ...data import Rows
from ...kernels import Array
from ...numerics import cached, every
from ...stacks.step import Constraints, Step, where
from ..base import Distribution
from ..family import Vector
from . import covariance
from .covariance import by_copy, diagonal
from .elliptical import Elliptical
from .gaps import Gaps


class Multivariate(Vector, Elliptical):
    _integrates_gaps = True

    @property
    def _matrix(self) -> Any:
        return self.__dict__[self._matrix_name]

    def _spread_about(self, name: str) -> Array | float:
        if name == "mu" and self._matrix is not None:
            return np.sqrt(self._variances)
        return super()._spread_about(name)

    def _constrain(self, constraints: Constraints, n_columns: int) -> Constraints:
        name, shared = self._matrix_name, dict(constraints.shared)
        if name in shared:
            code = constraints.covariance.replace("V", "E")
            constraints = constraints._replace(covariance=code, tied=shared[name])
        if "V" not in constraints.covariance or (
            name in constraints.fixed and "E" in constraints.covariance
        ):
            shared[name] = constraints.tied
        return constraints._replace(shared=shared)

    def _count(self, name: str) -> float:
        if name != self._matrix_name:
            return super()._count(name)
        return covariance.count_parameters(
            self._constraints.covariance, self.dim, self._constraints.tied
        )

    def _rows_needed(self, n_columns: int) -> int:
        own_axes = self._constraints.covariance[2] == "V"
        return n_columns + 1 if own_axes else super()._rows_needed(n_columns)

    def _rescaled(self, mu: Array, scatter: Array, totals: Array, step: Step) -> Self:
        name, code, tied = self._matrix_name, step.constraints.covariance, step.constraints.tied
        current, held, fixed = self._matrix, step.held(name), step.fixed(name)
        if current.ndim != scatter.ndim:
            current = self._in_other_form(fixed)
        if held is not None:  # these vote for what they have, with next to no weight
            totals = np.where(held, 1e-100 * totals.max(), totals)
            scatter = where(held, current * by_copy(totals, current), scatter)

        rounds = 2 if step.rules.bold else 500  # a few already raise the likelihood

        def estimated(scatter: Array) -> Any:
            matrix = covariance.Model(code, tied, rounds).estimate(scatter, totals, current)
            if ridge := step.rules.ridge:
                matrix = matrix + ridge * (np.eye(self.dim) if matrix.ndim == 3 else 1)
            return self._with(
                mu=mu, **{name: matrix if fixed is None else where(fixed, current, matrix)}
            )

        floor = step.floor.min(keepdims=True) if code[1] == "I" else step.floor
        part: Self = estimated(scatter)
        # A ridge is the user's own floor. Ours steps in, unannounced, only where that one fails.
        wide = part._whitening.residuals > (0.0 if step.rules.ridge else floor)
        if every(wide):
            return part
        thin = np.asarray(~wide.all(axis=1, keepdims=True) & (True if held is None else ~held))
        totals_by_copy = by_copy(np.maximum(totals, 1e-300), scatter)
        widened, narrow = covariance.widen(scatter / totals_by_copy, floor)
        step.collapsed = None if step.rules.ridge else thin * narrow
        part = estimated(where(thin, widened * totals_by_copy, scatter))
        return part

    def _in_other_form(self, fixed: Array | None) -> Array:
        """Diagonals as matrices, or the reverse, where a start is not in its model's form."""
        if (matrix := self._matrix).ndim == 2:
            return np.asarray(matrix[:, :, None] * np.eye(self.dim))
        if fixed is not None and np.tril(matrix[fixed[:, 0]], -1).any():
            raise ValueError(
                f"a fixed {self._matrix_name} must itself be diagonal "
                f"under covariance {self._constraints.covariance}"
            )
        return diagonal(matrix)

    def _like(self, mu: Array, matrix: Array, df: float) -> Distribution:
        """One of the same tails; univariate if it has one column."""
        raise NotImplementedError

    def _marginal(self, columns: list[int]) -> Distribution:
        matrix = self._matrix[np.ix_(*[columns] * self._matrix.ndim)]
        return self._like(self.mu[columns], matrix, getattr(self, "df", math.inf))

    def _condition(self, values: dict[int, float]) -> Distribution:
        known, rest = list(values), [j for j in range(self.dim) if j not in values]
        offset, matrix, mu = list(values.values()) - self.mu[known], self._matrix, self.mu[rest]
        if matrix.ndim == 1:
            z, matrix = offset / np.sqrt(matrix[known]), matrix[rest]
        else:
            whitener = kernels.whiten(matrix[np.ix_(known, known)][None])[0][0]
            z, link = whitener @ offset, whitener @ matrix[np.ix_(known, rest)]
            mu, matrix = mu + z @ link, matrix[np.ix_(rest, rest)] - link.T @ link
        df = getattr(self, "df", math.inf)
        return self._like(mu, matrix * (1 + z @ z / df) / (1 + len(z) / df), df + len(z))

    def _cdf(self, x: Array) -> Any:
        return self._marginal([0])._cdf(x)

    def _icdf(self, q: Array) -> Any:
        return self._marginal([0])._icdf(q)

    def _stretches(
        self, n: int, rng: np.random.Generator, seen: Any = 0, distances: Any = 0.0
    ) -> Any:
        """How much wider than normal each draw is, given some cells seen at these distances."""
        return np.ones(n)

    def _imputed(self, x: Array, rng: np.random.Generator | None) -> Array:
        part: Any = self._layout.given.parts[0]
        centres, whiteners = part.mu, part._whitening.whiteners

        def completed(rows: Array) -> tuple[Gaps, Array]:
            gaps = Gaps(Rows(rows).whole.columns(range(self.dim)))
            return gaps, next(gaps.completions(centres, whiteners))[0].T[: len(rows)]

        gaps, means = completed(x)
        if rng is None:
            return means
        # What a fresh draw's cells add to their own conditional mean is a conditional draw's noise.
        fresh = self.mu + self._centred_draws(len(x), rng)
        noise = fresh - completed(np.where(np.isnan(x), np.nan, fresh))[1]
        seen = gaps.n_observed[0, : len(x)]
        distances = gaps.distances(centres, whiteners)[0][0, : len(x)]
        return np.asarray(means + noise * self._stretches(len(x), rng, seen, distances)[:, None])

    def _centred_draws(self, n: int, rng: np.random.Generator) -> Any:
        noise, root = rng.standard_normal((n, self.dim)), self._root
        return noise * root if root.ndim == 1 else noise @ root

    @cached
    def _root(self) -> Any:
        matrix = self._matrix
        return np.sqrt(matrix) if matrix.ndim == 1 else kernels.whiten(matrix[None])[3][0]

    @property
    def _variances(self) -> Array:
        return np.asarray(diagonal(self._matrix[None])[0])
