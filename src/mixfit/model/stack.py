"""A stack: the values of all a model's parameters, for one start or many."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .. import kernels
from ..data import Block
from ..drivers import Batch, Parameters
from ..drivers.parameters import where
from ..kernels import Array
from .layout import Layout
from .slot import Slot
from .tree import MixtureNode, Split, Visit
from .value import Value

Batches = dict[int, Batch[object]]  # by the slots' index


class Stack(NamedTuple):
    layout: Layout
    parameters: list[Parameters]  # of each slot
    n_starts: int

    @classmethod
    def given(cls, layout: Layout) -> "Stack":
        """The model's own values, as a single start."""
        return cls(layout, [slot.given for slot in layout.slots], 1)

    def model(self, start: int = 0) -> Value:
        def unstack(slot: Slot, member: int) -> list[Value]:
            return slot.unstack(self.parameters[slot.index], member, member * self.n_starts + start)

        return self.layout.root.rebuild(unstack, 0)[0]

    # The model at some rows

    def evaluate(self, block: Block, lenient: bool = False) -> tuple[Array, Visit]:
        """The `(starts, rows)` log-densities, and what was learnt on the way."""
        root, out = self.layout.root, kernels.empty_like(block.ones, self.n_starts)
        root.evaluate(visit := Visit(self.parameters, block, root, lenient), out)
        return out, visit

    def expect(
        self, block: Block, weights: Array, split: Split | None = None
    ) -> tuple[Array, Array, Batches]:
        """The E-step: each start's log-likelihood and log-certainty, and each slot's batch.

        `weights` is `(1 or starts, rows)`. The log-certainty sums the log of each row's largest
        responsibility.
        """
        root = self.layout.root
        if isinstance(root, MixtureNode):
            _, loglik, certainty = root.mix(visit := Visit(self.parameters, block, root), weights)
        else:
            out, visit = self.evaluate(block)
            loglik = kernels.row_sums(np.where(weights > 0, out, 0.0) * weights)[:, 0]
            certainty = np.zeros(len(out))
        return loglik, certainty, self.distribute(visit, weights, split)

    def distribute(self, visit: Visit, weights: Array, split: Split | None) -> Batches:
        each = weights if len(weights) == self.n_starts else weights.repeat(self.n_starts, axis=0)
        self.layout.root.distribute(visit, each, split)
        return visit.batches

    def penalized(self, loglik: Array) -> Array:
        """Each start's objective: its log-likelihood, plus each driver's penalty."""
        for slot in self.layout.penalized:
            loglik = loglik + self.by_start(np.asarray(slot.penalty(self.parameters[slot.index])))
        return loglik

    def by_start(self, values: Array) -> Array:
        """The sums of a slot's `(M, columns)` values."""
        return np.asarray(values.sum(axis=1).reshape(-1, self.n_starts).sum(axis=0))

    # Other values

    def but(self, slot: Slot, **changes: Array) -> "Stack":
        parameters = list(self.parameters)
        parameters[slot.index] = parameters[slot.index].but(**changes)
        return Stack(self.layout, parameters, self.n_starts)

    def unless_fixed(self, slot: Slot, name: str, values: Array) -> Array:
        """The values, but its own for the copies in which that parameter is fixed."""
        if (fixed := slot.constraints.fixed.get(name)) is None:
            return values
        return where(fixed.repeat(self.n_starts, axis=0), self.parameters[slot.index][name], values)

    def loosened(self) -> "Stack":
        """With probabilities moved just off 0 and 1, from where EM could never bring them back."""
        loose = [
            Parameters({n: self.unless_fixed(s, n, s.domains[n].interior(a)) for n, a in p.items()})
            for s, p in zip(self.layout.slots, self.parameters, strict=True)
        ]
        return Stack(self.layout, loose, self.n_starts)

    # Other starts

    def take(self, starts: Array) -> "Stack":
        def taken(values: Array) -> Array:
            by_start = values.reshape(-1, self.n_starts, *values.shape[1:])
            return by_start.take(starts, axis=1).reshape(-1, *values.shape[1:])

        return self._mapped(taken, len(starts))

    def joined(self, *others: "Stack") -> "Stack":
        """These starts, and then the others'."""
        counts = [stack.n_starts for stack in (self, *others)]

        def join(*arrays: Array) -> Array:
            by_start = (a.reshape(-1, n, *a.shape[1:]) for a, n in zip(arrays, counts, strict=True))
            return np.concatenate([*by_start], axis=1).reshape(-1, *arrays[0].shape[1:])

        return self._mapped(join, sum(counts), *others)

    def choose(self, mask: Array, other: "Stack") -> "Stack":
        """These starts where `mask` holds, and the other's elsewhere."""

        def chosen(own: Array, others: Array) -> Array:
            return where(mask[None].repeat(len(own) // len(mask), axis=0).ravel(), own, others)

        if mask.all() or not mask.any():
            return self if mask[0] else other
        return self._mapped(chosen, self.n_starts, other)

    def _mapped(self, function: Callable[..., Array], n_starts: int, *others: "Stack") -> "Stack":
        like = zip(self.parameters, *(other.parameters for other in others), strict=True)
        return Stack(self.layout, [p.map(function, *rest) for p, *rest in like], n_starts)
