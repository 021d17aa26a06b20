"""The shape of a model. Log-densities flow up the tree, and row weights flow down it."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from .. import kernels
from ..data import Block
from ..kernels import Array
from .parameters import Simplex
from .part import Part, Statistics
from .readings import Rank, Reading
from .slot import Place, Slot
from .step import Step

# From a mixture's own `(M, rows)` weights to its components' `(K, M, rows)`.
Split = Callable[["MixtureNode", "Visit", Array], Array]

_IMPOSSIBLE = 2**24  # the rank of an impossible cell, when a row must be classified regardless
_NOWHERE = np.empty((0, 0))


class Visit:
    """One block on its way through the tree. The lists have an entry for each slot."""

    def __init__(
        self, parts: Sequence[Part], block: Block, root: object, lenient: bool = False
    ) -> None:
        self.parts, self.block, self.root = parts, block, root
        self.lenient = lenient  # impossible cells count against a component, but do not rule it out
        self.features: list[Any] = [None] * len(parts)
        self.memos: list[Any] = [None] * len(parts)
        self.weights: list[Any] = [None] * len(parts)


class Node(Protocol):
    def evaluate(self, visit: Visit, out: Array) -> Rank:
        """Write the `(M, rows)` log-densities to `out`."""

    def distribute(self, visit: Visit, weights: Array, split: Split | None) -> None:
        """Hand `(M, rows)` weights down to the slots: in proportion, or as `split` says."""

    def rebuild(self, parts: Sequence[Part], member: int, n_starts: int, start: int) -> list[Any]:
        """The distributions that one copy stands for, one for each that was stacked."""


class Leaf:
    def __init__(self, slot: Slot) -> None:
        self.slot, self.index = slot, slot.index

    def evaluate(self, visit: Visit, out: Array) -> Rank:
        reading = self.slot.reading
        if visit.lenient and len(self.slot.members[0]) > 1:
            return self._evaluate_possible_cells(visit, out)
        if visit.lenient and type(reading) is Reading:
            x = visit.block.columns(self.slot.columns)
            if (counts := visit.parts[self.index]._log_density_of_possible(x, out)) is not None:
                return np.asarray(_forgive(out, reading.rank, 1) + _IMPOSSIBLE * counts)
        features = visit.features[self.index] = reading.features(visit.block)
        visit.memos[self.index], rank = reading.log_density(visit.parts[self.index], features, out)
        return _forgive(out, rank, len(self.slot.columns)) if visit.lenient else rank

    def _evaluate_possible_cells(self, visit: Visit, out: Array) -> Rank:
        part, x = visit.parts[self.index], visit.block.columns(self.slot.columns)
        out[:], rank, cell = 0.0, np.zeros(out.shape, int), kernels.empty(*out.shape)
        for j in range(len(x)):
            column = part._with(
                **{n: part.__dict__[n][:, j : j + 1].copy() for n in part._parameters}
            )
            column._log_density(column._features(x[j : j + 1]), cell)
            rank += _forgive(cell, self.slot.rank // len(x), 1)
            out += cell
        return rank

    def distribute(self, visit: Visit, weights: Array, split: Split | None) -> None:
        visit.weights[self.index] = weights

    def rebuild(self, parts: Sequence[Part], member: int, n_starts: int, start: int) -> list[Any]:
        return self.slot.unstack(parts[self.index], member, member * n_starts + start)


def _forgive(log_density: Array, rank: Rank, n_cells: int) -> Array:
    """Move impossibility from the log-density into the rank."""
    impossible = ~(log_density > -np.inf)
    log_density[impossible] = 0.0
    return np.where(impossible, _IMPOSSIBLE * n_cells, rank)


class ProductNode:
    """Each child stands for the factors at some positions."""

    def __init__(self, members: Sequence[Any], children: list[tuple[list[int], Node]]) -> None:
        self.members, self.children = members, children

    def evaluate(self, visit: Visit, out: Array) -> Rank:
        rank = self.children[0][1].evaluate(visit, out)
        for _, child in self.children[1:]:
            term = kernels.empty_like(out, len(out))
            rank = rank + child.evaluate(visit, term)
            out += term
        return rank

    def distribute(self, visit: Visit, weights: Array, split: Split | None) -> None:
        for _, child in self.children:
            child.distribute(visit, weights, split)

    def rebuild(self, parts: Sequence[Part], member: int, n_starts: int, start: int) -> list[Any]:
        factors: dict[int, Any] = {}
        for positions, child in self.children:
            own = child.rebuild(parts, member, n_starts, start)
            factors.update(zip(positions, own, strict=True))
        return [self.members[member]._rebuilt([*map(factors.get, range(len(factors)))])]


class MixingWeights(Part):
    """A mixture's own parameter, as one more stack. Its "weights" are the components' totals."""

    weights = Simplex()
    _multivariate = _portable = True
    _n_components: int

    def __init__(self, weights: Array | None, n_components: int, fixed: tuple[str, ...]) -> None:
        self.__dict__.update(weights=weights, _n_components=n_components, fixed=fixed)

    @property
    def _size(self) -> int:
        return self._n_components if self.weights is None else int(self.weights.shape[-1])

    def _statistics(self, features: Any, weights: Array, memo: Any) -> Statistics:
        return np.add.reduce(weights, axis=1, keepdims=True), weights

    def _update(self, statistics: Statistics, step: Step) -> Self:
        totals, counts = statistics
        if step.rules.least_rows:
            counts = np.maximum(counts, step.rules.least_rows * step.unit)
            totals = counts.sum(axis=1, keepdims=True)
        return self._with(weights=step.ratio("weights", counts, totals))


class Mixed(NamedTuple):
    """A mixture's memo."""

    shares: Array  # the responsibilities times `weights`
    weights: Array
    totals: Array


class MixtureNode:
    """Each child stands for the like components at some positions, one after another."""

    def __init__(
        self,
        members: Sequence[Any],
        place: Place,
        slot: Slot,
        children: list[tuple[list[int], Node]],
    ) -> None:
        self.members, self.columns = members, place.columns
        self.slot, self.index, self.children = slot, slot.index, children
        self.order = [k for positions, _ in children for k in positions]
        self.n_components = len(self.order)
        self._spans, end = [], 0
        for positions, child in children:
            self._spans.append((end, end := end + len(positions), child))
        self._in_order = in_order = self.order == sorted(self.order)
        self._inward = slice(None) if in_order else self.order
        self._outward = slice(None) if in_order else np.argsort(self.order)

    def evaluate(self, visit: Visit, out: Array) -> Rank:
        return self.mix(visit, visit.block.ones, out)[0]

    def mix(self, visit: Visit, weights: Array, out: Array = _NOWHERE) -> tuple[Rank, Array, Array]:
        """`evaluate`, if its own weights are known: also the log-likelihood and log-certainty."""
        densities, mixing, rank = self._contenders(visit)
        totals, loglik, certainty = kernels.normalize(densities, mixing, weights, out)
        visit.memos[self.index] = Mixed(densities, weights, totals)
        return rank, loglik, certainty

    def likeliest(self, visit: Visit) -> tuple[Array, Array]:
        """For a single copy: each row's likeliest component, and their joint log-density."""
        densities, mixing, _ = self._contenders(visit)
        return kernels.top(densities[self._outward], np.log(mixing[0, self._outward]))

    def _contenders(self, visit: Visit) -> tuple[Array, Array, Rank]:
        """The components' log-densities, -inf where ruled out; their weights; the rank."""
        mixing = visit.parts[self.index].__dict__["weights"]
        mixing = mixing if self._in_order else mixing.take(self.order, axis=1)
        n_copies, ranks = len(mixing), []
        densities = kernels.empty_like(visit.block.ones, self.n_components * n_copies)
        for first, last, child in self._spans:
            ranks.append(child.evaluate(visit, densities[first * n_copies : last * n_copies]))
        if visit.root is self and (labels := visit.block.labels) is not None:
            ruled_out = (labels >= 0) & (labels != np.array(self.order)[:, None, None])
            np.copyto(self._by_component(densities), -np.inf, where=ruled_out)
        rank = ranks[0]
        if len(ranks) > 1 or not (isinstance(rank, int) or len(rank) == 1):
            rank = self._keep_lowest_rank(densities, mixing, ranks)
        return densities, mixing, rank

    def _by_component(self, stacked: Array) -> Array:
        return stacked.reshape(self.n_components, -1, stacked.shape[1])

    def _keep_lowest_rank(self, densities: Array, mixing: Array, ranks: list[Rank]) -> Rank:
        if all(isinstance(rank, int) for rank in ranks) and len(set(ranks)) == 1:
            return ranks[0]
        densities = self._by_component(densities)
        table = np.full(densities.shape, 2**62, like=densities)
        possible = (densities > -np.inf) & (mixing.T[:, :, None] > 0)
        for (first, last, _), rank in zip(self._spans, ranks, strict=True):
            own = table[first:last]
            values = rank if isinstance(rank, int) or len(rank) == 1 else rank.reshape(*own.shape)
            np.copyto(own, values, where=possible[first:last])
        lowest: Array = table.min(axis=0)
        np.copyto(densities, -np.inf, where=table > lowest)
        return lowest

    def responsibilities(self, visit: Visit) -> Array:
        """`(K, M, rows)` in the user's order of components. `distribute` overwrites them."""
        shares, weights, _ = visit.memos[self.index]
        tau = self._by_component(shares)[self._outward]
        return tau if weights is visit.block.ones else tau / np.where(weights > 0, weights, 1.0)

    def distribute(self, visit: Visit, weights: Array, split: Split | None) -> None:
        if split is None:
            shares, _, totals = visit.memos[self.index]
            if visit.root is not self:  # which knew its weights from the first
                totals = kernels.weigh(shares, weights)
        else:
            chosen = np.ascontiguousarray(split(self, visit, weights)[self._inward], like=weights)
            shares = chosen.reshape(-1, weights.shape[1])
            totals = kernels.row_sums(shares).reshape(self.n_components, -1).T.copy()
        visit.weights[self.index] = totals if self._in_order else totals[:, self._outward]
        n_copies = len(weights)
        for first, last, child in self._spans:
            child.distribute(visit, shares[first * n_copies : last * n_copies], split)

    def rebuild(self, parts: Sequence[Part], member: int, n_starts: int, start: int) -> list[Any]:
        components = {}
        for positions, child in self.children:
            for i, k in enumerate(positions):
                (components[k],) = child.rebuild(
                    parts, i * len(self.members) + member, n_starts, start
                )
        (own,) = self.slot.unstack(parts[self.index], member, member * n_starts + start)
        return [
            self.members[member]._rebuilt([components[k] for k in sorted(components)], own.weights)
        ]
