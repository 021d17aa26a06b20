"""How a slot reads its columns: in full, with cells missing, or as intervals.

A reading stands between the tree and a family, which need not know what kind of data it has.
"""

from typing import Any

import numpy as np

from ..data import Block, Columns
from ..kernels import Array
from .part import Part, Statistics
from .step import Step

# The number of continuous coordinates, by row or by copy and row where it varies. Masses and
# densities are never added: only the lowest rank among a row's possible components competes.
Rank = int | Array


class Reading:
    """Every cell is observed, or the family itself knows what to do with those that are not."""

    revisits, cost, overhead = False, 1.0, 0.0

    def __init__(self, family: Part, columns: Columns) -> None:
        self.family, self.columns = family, columns
        self.kind, self.rank = (type(self), family._kind), family._rank(len(columns))

    @property
    def portable(self) -> bool:
        return self.family._portable

    def features(self, block: Block) -> Any:
        return block.features(self.kind, self.columns, self._features) if self.columns else None

    def _features(self, block: Block) -> Any:
        return self.family._features(block.columns(self.columns))

    def log_density(self, part: Part, features: Any, out: Array) -> tuple[Any, Rank]:
        """Fill `out`. Returns the memo for `statistics`, and the rank."""
        return part._log_density(features, out), self.rank

    def within_support(self, part: Part, features: Any, weights: Array) -> Array:
        """Weights that did not come from the part's own density, less the rows it cannot have."""
        supported = part._supports(features)
        return weights if supported is None else weights * supported

    def statistics(self, part: Part, features: Any, weights: Array, memo: Any) -> Statistics:
        return part._statistics(features, weights, memo)

    def update(self, part: Part, statistics: Statistics, step: Step) -> Part:
        return part._update(statistics, step)

    def for_start(self, block: Block, part: Part, weights: Array) -> tuple[Any, Array]:
        """The family's own features, and the weights with which to start it from them."""
        features = self.features(block)
        return features, self.within_support(part, features, weights)


class Marginal(Reading):
    """Some cells of a row are missing, and the family integrates them out."""

    cost, portable = 20.0, False

    def _features(self, block: Block) -> Any:
        return self.family._features_with_gaps(block.columns(self.columns))

    def log_density(self, part: Part, features: Any, out: Array) -> tuple[Any, Rank]:
        return part._log_density(features, out), features.n_observed


class Masked(Reading):
    """A row has all of the slot's columns or none; with none, it has no part in the slot."""

    cost = 2.0

    def _features(self, block: Block) -> Any:
        x = block.columns(self.columns)
        missing = np.isnan(x)
        seen = ~missing.any(axis=0, keepdims=True)
        for position in np.flatnonzero(~seen & ~missing.all(axis=0))[:1]:
            raise ValueError(
                f"row {block.numbers(position)} has some of a {self.family._name}'s columns "
                "missing; only products, normal and t components can take such rows"
            )
        filled = np.where(seen, x, x[:, [seen.argmax()]] if seen.any() else 1.0)
        return self.family._features(np.ascontiguousarray(filled, like=x)), seen

    def log_density(self, part: Part, features: Any, out: Array) -> tuple[Any, Rank]:
        own, seen = features
        memo = part._log_density(own, out)
        np.copyto(out, 0.0, where=~seen)
        return memo, self.rank and self.rank * seen

    def within_support(self, part: Part, features: Any, weights: Array) -> Array:
        return super().within_support(part, features[0], weights * features[1])

    def statistics(self, part: Part, features: Any, weights: Array, memo: Any) -> Statistics:
        return part._statistics(features[0], weights * features[1], memo)

    def update(self, part: Part, statistics: Statistics, step: Step) -> Part:
        revisit = step.revisit
        step.revisit = lambda f: revisit(lambda both, w, memo: f(both[0], w * both[1], memo))
        return part._update(statistics, step)

    def for_start(self, block: Block, part: Part, weights: Array) -> tuple[Any, Array]:
        features, weights = super().for_start(block, part, weights)
        return features[0], weights
