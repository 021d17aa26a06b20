"""A model and its data, in the form that the figures draw from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from ..arguments import as_count
from ..data.arrays import as_weights
from ..data.weights import SampleWeight
from ..distributions.base import Model
from ..distributions.fittable import Categories
from ..distributions.mixture import Mixture, as_mixture
from ..distributions.product import Product
from ..fitting.result import FitResult
from ..frames import column_levels, observations
from ..kernels import Array

Column = int | str
Fitted = FitResult | Model

_FEW_STEPS = 50


@dataclass(frozen=True)
class Scene:
    """The rows that have weight, each with its most probable component."""

    mixture: Mixture
    values: Array
    weights: Array
    labels: Array
    names: list[str]
    _views: dict[int, tuple[float, float]] = field(default_factory=dict)  # by column, once known

    @classmethod
    def of(
        cls, fitted: Fitted, x: object, sample_weight: SampleWeight, groups: object = None
    ) -> Self:
        model = fitted.model if isinstance(fitted, FitResult) else fitted
        if (mixture := as_mixture(model))._is_conditional:
            raise TypeError("this model depends on covariates: draw it with plot.regressions")
        values, names = observations(model, x)
        n, labels = len(values), mixture.predict(values, groups=groups)
        weights = np.ones(n) if sample_weight is None else as_weights(sample_weight, n)
        if not weights.all():
            values, labels, weights = (own[weights > 0] for own in (values, labels, weights))
        return cls(mixture, values, weights, labels, list(names))

    def position(self, column: Column) -> int:
        return position(self.names, column)

    def is_text(self, column: int) -> bool:
        return any(isinstance(level, str) for level in self._levels[column] or ())

    @cached_property
    def _levels(self) -> list[Categories]:
        return column_levels(self.mixture, len(self.names))

    def marginal(self, columns: Sequence[int]) -> Mixture | None:
        """None if the columns cannot be taken apart, as those of a `Dirichlet` cannot."""
        if list(columns) == list(range(len(self.names))):
            return self.mixture
        try:
            marginal: Mixture = self.mixture.marginal(columns)
        except TypeError:
            return None
        return marginal

    def observed(self, column: int) -> Array:
        rows: Array = ~np.isnan(self.values[:, column])
        if not rows.any():
            raise ValueError(f"nothing is observed in {self.names[column]!r}")
        return rows

    def view(self, column: int) -> tuple[float, float]:
        """The range to show: the bulk of every component's rows, without their far tails."""
        if self.is_text(column):
            raise TypeError(f"{self.names[column]!r} holds text, which has no axis; use profiles")
        if column not in self._views:
            observed, cells = self.observed(column), self.values[:, column]
            groups = (observed & (self.labels == k) for k in np.unique(self.labels[observed]))
            ends = np.array([_bulk(cells[rows], self.weights[rows]) for rows in groups])
            self._views[column] = ends.min(), ends.max()
        return self._views[column]

    def limits(self, column: int) -> tuple[float, float]:
        """The view with a margin."""
        low, high = self.view(column)
        margin = 0.07 * (high - low or abs(high) or 1)
        return low - margin, high + margin

    def title(self, column: int) -> str:
        """The column's name, which owns up to the rows that its axis leaves out."""
        (low, high), cells = self.limits(column), self.values[:, column]
        hidden = self.weights[(cells < low) | (cells > high)].sum()
        share = 100 * hidden / self.weights[self.observed(column)].sum()
        return self.names[column] + (f" ({share:.2g}% out of view)" if hidden else "")

    def grid(self, column: int, size: int) -> Array:
        """Points across the axis, closer where the rows are, so that no narrow peak is missed."""
        (low, high), cells = self.limits(column), self.values[:, column]
        inside = cells[(cells >= low) & (cells <= high)]
        quantiles = np.quantile(inside, np.linspace(0, 1, size))
        return np.union1d(np.linspace(low, high, size), quantiles)


def position(names: list[str], column: Column) -> int:
    if isinstance(column, str):
        if column not in names:
            raise ValueError(f"there is no column {column!r} among {names}")
        return names.index(column)
    if as_count(column, "a column", 0) >= len(names):
        raise ValueError(f"there is no column {column}: x has {len(names)}")
    return column


def _bulk(cells: Array, weights: Array) -> tuple[float, float]:
    """The ends of the cells that are no further from their central 90% than it is wide."""
    if np.ptp(cells) <= _FEW_STEPS and (cells == cells.round()).all():
        return cells.min(), cells.max()  # a rare level or count is no tail
    low, high = np.quantile(cells, [0.05, 0.95], weights=weights, method="inverted_cdf")
    reach = high - low or np.inf
    near = cells[(cells >= low - reach) & (cells <= high + reach)]
    return near.min(), near.max()


def terms(model: Model, weight: float = 1.0) -> Iterator[tuple[float, Model]]:
    """The model as a flat weighted sum, with nested mixtures opened."""
    if isinstance(model, Mixture):
        for share, component in zip(model.weights, model.components, strict=True):
            yield from terms(component, weight * share)
    elif isinstance(model, Product) and len(model.factors) == 1:
        yield from terms(model.factors[0], weight)
    else:
        yield weight, model


def has_masses(model: Model) -> bool:
    """Whether it gives any value of any column a probability of its own."""
    if isinstance(model, Mixture):
        return any(map(has_masses, model.components))
    if isinstance(model, Product):
        return any(map(has_masses, model.factors))
    return bool(getattr(model, "discrete", False))


def heights(mixture: Mixture, points: Array, *, masses: bool = False) -> Array:
    """Each component's weighted density at the points, or its masses: `(K, len(points))`.

    The two are kept apart, because they are in different units.
    """
    out = np.zeros((len(mixture.weights), len(points)))
    for row, share, component in zip(out, mixture.weights, mixture.components, strict=True):
        for weight, term in terms(component, share):
            if weight and has_masses(term) == masses:
                row += weight * Mixture([term]).pdf(points)  # a user's term may have no `pdf`
    return out
