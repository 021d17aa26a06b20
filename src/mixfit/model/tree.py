"""The shape of a model. Log-densities flow up the tree, and row weights flow down it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol, cast

import numpy as np

from .. import kernels
from ..data import Block, Columns
from ..data.labels import ruled_out
from ..drivers import Batch, Parameters
from ..drivers.gates import Gate
from ..drivers.logits import LogitGate
from ..kernels import Array
from .slot import Slot
from .value import Value

# The number of continuous coordinates, by row or by copy and row where it varies. Masses and
# densities are never added: only the lowest dimension among a row's possible components competes.
Dimension = int | Array
# From a mixture's own `(M, rows)` weights to its components' `(K, M, rows)`.
Split = Callable[["MixtureNode", "Visit", Array], Array]
Unstack = Callable[[Slot, int], list[Value]]  # a member's distributions, a column each

_IMPOSSIBLE = 2**24  # the dimension of an impossible cell, when a row must be classified regardless
_NOWHERE = np.empty((0, 0))


class Shares(NamedTuple):
    values: Array  # a mixture's responsibilities, times `weights`
    weights: Array
    totals: Array


class Visit:
    """One block on its way through the tree. It ends with a batch for each slot."""

    def __init__(
        self, parameters: Sequence[Parameters], block: Block, root: object, lenient: bool = False
    ) -> None:
        self.parameters, self.block, self.root = parameters, block, root
        self._lenient = lenient  # impossible cells count against a component, but are no bar
        self._evaluated: dict[int, tuple[object, Array | None]] = {}
        self.shares: dict[int, Shares] = {}
        self.batches: dict[int, Batch[object]] = {}

    def evaluate(self, slot: Slot, out: Array) -> Dimension:
        if self._lenient:
            return self._forgive(slot, out)
        features = slot.features(self.block)
        memo = slot.driver.log_density(self.parameters[slot.index], features, out)
        self._evaluated[slot.index] = features, memo
        return slot.driver.dimension(features)

    def _forgive(self, slot: Slot, out: Array) -> Array:
        """Impossibility goes into the dimension, column by column where a slot has several."""
        p, x, count = (
            self.parameters[slot.index],
            self.block.columns(slot.columns),
            len(slot.members[0]),
        )
        out[:], total, term = 0.0, np.zeros(out.shape, int), kernels.empty(*out.shape)
        for j, cells in enumerate(np.split(x, count)):
            own = p if count == 1 else Parameters({n: a[:, j : j + 1].copy() for n, a in p.items()})
            impossible, dimension = slot.driver.forgive(own, cells, self.block, term)
            total += _IMPOSSIBLE * impossible + dimension // count
            out += term
        return total

    def log_chances(self, gate: Slot) -> Array:
        """`(K, M, rows)`, of a gate that depends on covariates."""
        self._evaluated[gate.index] = (design := cast(Array, gate.features(self.block))), None
        return cast(LogitGate, gate.driver).log_chances(self.parameters[gate.index], design)

    def share(self, gate: Slot, shares: Shares) -> None:
        self.shares[gate.index] = shares

    def give(self, slot: Slot, weights: Array, memo: Array | None = None) -> None:
        features, own = self._evaluated.get(slot.index, (None, None))
        self.batches[slot.index] = Batch(features, weights, own if memo is None else memo)


class Node(Protocol):
    def evaluate(self, visit: Visit, out: Array) -> Dimension:
        """Write the `(M, rows)` log-densities to `out`."""

    def distribute(self, visit: Visit, weights: Array, split: Split | None) -> None:
        """Hand `(M, rows)` weights down to the slots: in proportion, or as `split` says."""

    def rebuild(self, unstack: Unstack, member: int) -> list[Value]:
        """The distributions that one copy stands for, one for each column that was stacked."""


class Leaf(NamedTuple):
    slot: Slot

    def evaluate(self, visit: Visit, out: Array) -> Dimension:
        return visit.evaluate(self.slot, out)

    def distribute(self, visit: Visit, weights: Array, split: Split | None) -> None:
        visit.give(self.slot, weights)

    def rebuild(self, unstack: Unstack, member: int) -> list[Value]:
        return unstack(self.slot, member)


Children = list[tuple[list[int], Node]]  # each stands for the like parts at some positions


class ProductNode(NamedTuple):
    members: Sequence[Value]
    children: Children

    def evaluate(self, visit: Visit, out: Array) -> Dimension:
        dimension = self.children[0][1].evaluate(visit, out)
        for _, child in self.children[1:]:
            term = kernels.empty_like(out, len(out))
            dimension = dimension + child.evaluate(visit, term)
            out += term
        return dimension

    def distribute(self, visit: Visit, weights: Array, split: Split | None) -> None:
        for _, child in self.children:
            child.distribute(visit, weights, split)

    def rebuild(self, unstack: Unstack, member: int) -> list[Value]:
        factors: dict[int, Value] = {}
        for positions, child in self.children:
            factors.update(zip(positions, child.rebuild(unstack, member), strict=True))
        return [self.members[member]._replace(_children=tuple(map(factors.get, sorted(factors))))]


class MixtureNode:
    """Its components' densities lie in one matrix, child after child. `slot` has its gate."""

    def __init__(self, slot: Slot, columns: Columns, children: Children) -> None:
        self.slot, self.columns, self.children = slot, columns, children
        self.index, self.members = slot.index, [member for (member,) in slot.members]
        self.order = [k for positions, _ in children for k in positions]
        self.n_components = len(self.order)
        self._spans, end = [], 0
        for positions, child in children:
            self._spans.append((end, end := end + len(positions), child))
        self._in_order = in_order = self.order == sorted(self.order)
        self._inward = slice(None) if in_order else self.order
        self._outward = slice(None) if in_order else np.argsort(self.order)

    def evaluate(self, visit: Visit, out: Array) -> Dimension:
        return self.mix(visit, visit.block.ones, out)[0]

    def mix(
        self, visit: Visit, weights: Array, out: Array = _NOWHERE
    ) -> tuple[Dimension, Array, Array]:
        """`evaluate`, if its own weights are known: also the log-likelihood and log-certainty."""
        densities, mixing, dimension = self._contenders(visit)
        # Each row of a group holds the group's density, and so takes its part of the weight.
        groups = visit.block.groups if visit.root is self else None
        weights = weights / groups.sizes if groups else weights
        totals, loglik, certainty = kernels.normalize(densities, mixing, weights, out)
        if groups and len(out):
            out /= groups.sizes
        visit.share(self.slot, Shares(densities, weights, totals))
        return dimension, loglik, certainty

    def likeliest(self, visit: Visit) -> tuple[Array, Array]:
        """For a single copy: each row's likeliest component, and their joint log-density."""
        densities, mixing, _ = self._contenders(visit)
        return kernels.top(densities[self._outward], np.log(mixing[0, self._outward]))

    def _contenders(self, visit: Visit) -> tuple[Array, Array, Dimension]:
        """The components' log-densities, -inf where ruled out; their weights; the dimension."""
        mixing = cast(Gate, self.slot.driver).mixing(visit.parameters[self.index])
        mixing = mixing if self._in_order else mixing.take(self.order, axis=1)
        n_copies, each = len(mixing), []
        densities = kernels.empty_like(visit.block.ones, self.n_components * n_copies)
        for first, last, child in self._spans:
            each.append(child.evaluate(visit, densities[first * n_copies : last * n_copies]))
        if visit.root is self and (barred := ruled_out(visit.block, self.order)) is not None:
            np.copyto(self._by_component(densities), -np.inf, where=barred)
        if visit.root is self and (groups := visit.block.groups):
            densities = groups.sums(densities)
            each = [
                own * groups.sizes if isinstance(own, int) else groups.sums(own) for own in each
            ]
        if self.slot.is_conditional:
            densities += visit.log_chances(self.slot)[self._inward].reshape(densities.shape)
        if len(each) == 1 and (isinstance(each[0], int) or len(each[0]) == 1):
            return densities, mixing, each[0]
        return densities, mixing, self._keep_lowest(self._by_component(densities), mixing, each)

    def _by_component(self, stacked: Array) -> Array:
        return stacked.reshape(self.n_components, -1, stacked.shape[1])

    def _keep_lowest(self, densities: Array, mixing: Array, each: list[Dimension]) -> Dimension:
        if all(isinstance(dimension, int) for dimension in each) and len(set(each)) == 1:
            return each[0]
        table = np.full(densities.shape, 2**62, like=densities)
        possible = (densities > -np.inf) & (mixing.T[:, :, None] > 0)
        for (first, last, _), own in zip(self._spans, each, strict=True):
            part = table[first:last]
            values = own if isinstance(own, int) or len(own) == 1 else own.reshape(*part.shape)
            np.copyto(part, values, where=possible[first:last])
        lowest: Array = table.min(axis=0)
        np.copyto(densities, -np.inf, where=table > lowest)
        return lowest

    def responsibilities(self, visit: Visit) -> Array:
        """`(K, M, rows)` in the user's order of components. `distribute` overwrites them."""
        shares, weights, _ = visit.shares[self.index]
        tau = self._by_component(shares)[self._outward]
        return tau if weights is visit.block.ones else tau / np.where(weights > 0, weights, 1.0)

    def distribute(self, visit: Visit, weights: Array, split: Split | None) -> None:
        groups = visit.block.groups if visit.root is self else None
        if split is None:
            shares, _, totals = visit.shares[self.index]
            if visit.root is not self:  # which knew its weights from the first
                totals = kernels.weigh(shares, weights)
        else:
            chosen = np.ascontiguousarray(split(self, visit, weights)[self._inward], like=weights)
            shares = chosen.reshape(-1, weights.shape[1])
            if groups:  # which go where their first row does
                shares = shares.take(groups.first, axis=1) * (visit.block.ones / groups.sizes)
            totals = kernels.row_sums(shares).reshape(self.n_components, -1).T.copy()
        if self.slot.is_conditional:
            memo = self._by_component(shares)[self._outward].reshape(shares.shape)
        else:
            memo = totals if self._in_order else totals[:, self._outward]
        visit.give(self.slot, weights / groups.sizes if groups else weights, memo)
        shares = shares * groups.sizes if groups else shares
        n_copies = len(weights)
        for first, last, child in self._spans:
            child.distribute(visit, shares[first * n_copies : last * n_copies], split)

    def rebuild(self, unstack: Unstack, member: int) -> list[Value]:
        components = {
            k: child.rebuild(unstack, i * len(self.members) + member)[0]
            for positions, child in self.children
            for i, k in enumerate(positions)
        }
        (own,) = unstack(self.slot, member)
        return [own._replace(_children=tuple(map(components.get, sorted(components))))]
