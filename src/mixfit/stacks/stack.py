"""A whole model, for one start or many, as a list of stacked parts."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .. import kernels
from ..data import Block, Data, Form
from ..kernels import Array
from .part import Part
from .slot import Place, Slot
from .step import Constraints, where
from .tree import MixtureNode, Node, Split, Visit

LEAP_NANOSECONDS = 2.5e5  # what extrapolation adds to an iteration, for any number of starts

End = tuple[Slot, str, int]  # of a support: its slot, parameter and member


class Layout:
    """Everything about a model but its parameters' values."""

    def __init__(self, model: Any, n_columns: int, form: Form) -> None:
        self.form = form
        self.slots: list[Slot] = []
        self.mixtures: list[MixtureNode] = []
        self.root: Node = model._node([model], Place(range(n_columns), Constraints(), [()]), self)
        self.width = sum(len(slot.members) for slot in self.slots)
        """About how many numbers a pass keeps for each row and start."""
        self.foreign = any(slot.family._foreign for slot in self.slots)
        self.revisits = any(slot.family._revisits or slot.reading.revisits for slot in self.slots)

    @cached_property
    def components(self) -> list[Slot]:
        """The slots whose members stand in a mixture."""
        return [slot for slot in self.slots if slot.columns and slot.constraints.mixed]

    @property
    def constrained(self) -> bool:
        return any(s.constraints.shared or s.constraints.covariance != "VVV" for s in self.slots)

    @property
    def curved(self) -> bool:
        """Whether a constraint can be broken by averaging two models that obey it."""
        return any(len(set(s.constraints.covariance) - {"I"}) > 1 for s in self.slots)

    @cached_property
    def bold(self) -> bool:
        return any(slot.family._bold for slot in self.slots)

    @cached_property
    def free_ends(self) -> list[End]:
        """The ends of supports that are estimated."""
        return [
            (slot, name, member)
            for slot in self.slots
            for name in slot.family._ends
            for member, cells in enumerate(slot.members)
            if name not in cells[0].fixed and not self.form.intervals
        ]

    @property
    def n_components(self) -> int:
        """Of its largest mixture."""
        return max(node.n_components for node in self.mixtures)

    @cached_property
    def rows_needed(self) -> int:
        """To estimate the most demanding component."""
        return max(1, *(slot.rows_needed for slot in self.slots))

    @cached_property
    def size(self) -> int:
        """About how many parameters it has."""
        return sum(slot.size for slot in self.slots)

    def nanoseconds(self, n_rows: int, floored: bool = False) -> float:
        """A rough cost of one iteration for one start. Floors take eigenvectors."""
        arrays = [s.given.__dict__[name] for s in self.slots for name in s.family._parameters]
        values = sum(array.size / 2 if array.ndim == 3 else array.size for array in arrays)
        per_row = sum(slot.cost * len(slot.members) for slot in self.slots) + 2
        updates = sum(slot.overhead * len(slot.members) for slot in self.slots) / 50
        return n_rows * (per_row + values / 35) + (300 if floored else 100) * values + updates

    @cached_property
    def overhead(self) -> float:
        """The nanoseconds that an iteration takes whatever its rows and starts."""
        return sum(slot.overhead for slot in self.slots)

    @cached_property
    def interchangeable(self) -> bool:
        """Whether it makes no difference which component of a mixture has which rows."""
        alike = all(len(node.children) == 1 for node in self.mixtures)
        return alike and not any(slot.constraints.fixed for slot in self.slots)

    def check_reach(self, data: Data) -> None:
        """Raise unless every family can work on the rows where they lie."""
        for slot in self.slots if data.on_device or not data.in_memory else ():
            name = slot.family._name
            if data.on_device and not slot.reading.portable:
                gaps = " with missing cells" * slot.family._portable
                raise TypeError(
                    f"a {name}{gaps} does not run on a device; pass x as a NumPy array instead"
                )
            if slot.family._needs_rows:
                raise TypeError(
                    f"{name}.m_step needs all the rows at once, and a Dask collection's stay on "
                    "the workers: give it statistics(x, weights) and update(statistics) instead"
                )

    def add(self, members: Sequence[Sequence[Part]], place: Place) -> Slot:
        self.slots.append(Slot(len(self.slots), members, place, self.form))
        return self.slots[-1]

    @cached_property
    def n_parameters(self) -> int:
        return sum(slot.n_parameters for slot in self.slots)

    @property
    def given(self) -> "Stack":
        """The model's own values as a single start."""
        return Stack(self, [slot.given for slot in self.slots], 1)


class Stack(NamedTuple):
    layout: Layout
    parts: list[Part]
    n_starts: int

    def evaluate(self, block: Block, lenient: bool = False) -> tuple[Array, Visit]:
        """The `(starts, rows)` log-densities, and what was learnt on the way."""
        root, out = self.layout.root, kernels.empty_like(block.ones, self.n_starts)
        visit = Visit(self.parts, block, root, lenient)
        root.evaluate(visit, out)
        return out, visit

    def expect(
        self, block: Block, weights: Array, split: Split | None
    ) -> tuple[Array, Array, Visit]:
        """The E-step: each start's log-likelihood and log-certainty, and the slots' weights.

        `weights` is `(1 or starts, rows)`. The log-certainty sums the log of each row's largest
        responsibility.
        """
        root = self.layout.root
        if isinstance(root, MixtureNode):
            visit = Visit(self.parts, block, root)
            _, loglik, certainty = root.mix(visit, weights)
        else:
            out, visit = self.evaluate(block)
            loglik = kernels.row_sums(np.where(weights > 0, out, 0.0) * weights)[:, 0]
            certainty = np.zeros(len(out))
        self.distribute(visit, weights, split)
        return loglik, certainty, visit

    def distribute(self, visit: Visit, weights: Array, split: Split | None) -> None:
        each = weights if len(weights) == self.n_starts else weights.repeat(self.n_starts, axis=0)
        self.layout.root.distribute(visit, each, split)

    def model(self, start: int = 0) -> Any:
        return self.layout.root.rebuild(self.parts, 0, self.n_starts, start)[0]

    def take(self, starts: Array) -> "Stack":
        return self._mapped(lambda a: take(a, self.n_starts, starts), len(starts))

    def loosened(self) -> "Stack":
        """With probabilities moved just off 0 and 1, from where EM could never bring them back."""
        parts = []
        for slot, part in zip(self.layout.slots, self.parts, strict=True):
            values = {name: part.__dict__[name] for name in part._parameters}
            loose = {name: part._parameters[name].interior(values[name]) for name in values}
            for name, fixed in slot.constraints.fixed.items():
                loose[name] = where(fixed.repeat(self.n_starts, axis=0), values[name], loose[name])
            parts.append(part._with(**loose))
        return Stack(self.layout, parts, self.n_starts)

    def joined(self, *others: "Stack") -> "Stack":
        """These starts, and then the others'."""
        counts = [stack.n_starts for stack in (self, *others)]

        def join(*arrays: Array) -> Array:
            by_start = (a.reshape(-1, n, *a.shape[1:]) for a, n in zip(arrays, counts, strict=True))
            return np.concatenate([*by_start], axis=1).reshape(-1, *arrays[0].shape[1:])

        return self._mapped(join, sum(counts), *others)

    def choose(self, mask: Array, other: "Stack") -> "Stack":
        """These starts where `mask` holds, and the other's elsewhere."""
        if mask.all() or not mask.any():
            return self if mask[0] else other
        return self._mapped(lambda a, b: choose(mask, a, b), self.n_starts, other)

    def _mapped(self, function: Callable[..., Array], n_starts: int, *others: "Stack") -> "Stack":
        parts = [
            like[0]._with(
                **{n: function(*(p.__dict__[n] for p in like)) for n in like[0]._parameters}
            )
            for like in zip(self.parts, *(other.parts for other in others), strict=True)
        ]
        return Stack(self.layout, parts, n_starts)


def take(values: Array, n_starts: int, starts: Array) -> Array:
    """Some starts of an array whose first axis runs over copies."""
    by_start = values.reshape(-1, n_starts, *values.shape[1:])
    return by_start.take(starts, axis=1).reshape(-1, *values.shape[1:])


def choose(mask: Array, then: Array, otherwise: Array) -> Array:
    """Choose by start between two arrays whose first axis runs over copies."""
    return where(mask[None].repeat(len(then) // len(mask), axis=0).ravel(), then, otherwise)
