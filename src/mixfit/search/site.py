"""What moves need to know about one mixture in a fit."""

import itertools
from collections.abc import Sequence
from functools import cache, cached_property
from typing import cast

import numpy as np

from .. import kernels
from ..drivers.gates import Gate
from ..kernels import Array
from ..model.stack import Stack
from ..model.tree import MixtureNode, Visit
from .arena import Arena
from .spaces import VIEWS, Cuts
from .starts import rows_in, space_of

_CROWDS = 20  # that are worth a try


def responsibilities(arena: Arena, fit: Stack) -> dict[MixtureNode, Array]:
    """`(K, members, rows)` for each of a fit's mixtures."""
    visit = fit.evaluate(rows_in(arena))[1]
    return {node: node.responsibilities(visit) for node in fit.layout.mixtures}


class Site:
    """The mixture that is `member` of a node. `donors` are other maxima of the same model.

    `tau` has its `(K, rows)` responsibilities, and `weights` each row's weight in it.
    """

    def __init__(
        self, arena: Arena, fit: Stack, donors: Sequence[Stack], node: MixtureNode, member: int
    ) -> None:
        self._arena, self._fit, self._donors = arena, fit, donors
        self._node, self._member, self._mixture = node, member, node.members[member]
        self.rng, self.space = arena.rng, space_of(arena, node)
        log_density, visit = fit.evaluate(block := rows_in(arena))
        self.log_density, self.tau = log_density[0], node.responsibilities(visit)[:, member]
        self.taus = {each: each.responsibilities(visit) for each in fit.layout.mixtures}
        shares: dict[MixtureNode, Array] = {}

        def split(each: MixtureNode, visit: Visit, weights: Array) -> Array:
            shares[each] = each.responsibilities(visit) * weights
            return shares[each]

        fit.distribute(visit, block.weights, split)
        self._shares = np.ascontiguousarray(shares[node][:, member])
        self._sizes, self.weights = self._shares.sum(axis=1), self._shares.sum(axis=0)
        self.rows_needed, self._crowds_taken = fit.layout.rows_needed, itertools.count()
        self.without, self._donor = cache(self._without), cache(self._aligned)

    # Chance

    def pick(self, ranked: Array) -> int:
        """One of some things, the earlier ones more often."""
        return int(ranked[self._draw(1 / (2.0 + np.arange(len(ranked))))])

    def _draw(self, odds: Array) -> int:
        cumulative = odds.cumsum()
        return int(cumulative[:-1].searchsorted(self.rng.random() * cumulative[-1], "right"))

    def any_row(self) -> int:
        return self._draw(self.weights)

    def any_view(self) -> int:
        return int(self.rng.integers(len(VIEWS)))

    def any_size(self) -> int:
        """For a neighbourhood: from a handful of rows up to a component's fair share."""
        fair = np.count_nonzero(self.weights > 1e-3 * self._arena.data.unit) / len(self.tau)
        handful = 2 * self.rows_needed
        return int(handful * max(fair / handful, 1) ** np.sqrt(self.rng.random()))

    # Components

    @cached_property
    def dispensable(self) -> Array:
        """Those that can move, first the ones that are small or that others could replace."""
        likeliest, top = kernels.top(np.ascontiguousarray(self.tau), np.zeros(len(self.tau)))
        losses = -np.log(np.maximum(1 - top[0], 1e-9)) * self.weights
        loss = np.bincount(likeliest, losses, len(self.tau)) - self._sizes / 2
        order = np.argsort(np.minimum(_places(loss), _places(self._sizes) + 0.5))
        movable = np.array([component._movable for component in self._mixture._children])
        return order[movable[order]] if movable.any() else order

    @cached_property
    def scant(self) -> frozenset[int]:
        """Those that can move, and hold too few rows to be estimated."""
        few = self._sizes < (self.rows_needed - 0.5) * self._arena.data.unit
        return frozenset(self.dispensable[few[self.dispensable]].tolist())

    def _without(self, gone: frozenset[int]) -> Array:
        """The responsibilities if some components were not there."""
        gate, block = self._node.slot, rows_in(self._arena)
        p = self._fit.parameters[gate.index]
        mask = np.zeros((len(gate.members), len(self.tau)), bool)
        mask[self._member, sorted(gone)] = True
        rest = self._fit.but(gate, **cast(Gate, gate.driver).without(p, mask))
        log_density, visit = rest.evaluate(block)
        if not np.isfinite(log_density).all():  # rows that only those components could hold
            visit = rest.evaluate(block, lenient=True)[1]
        return self._node.responsibilities(visit)[:, self._member]

    @cached_property
    def cuts(self) -> Cuts:
        return self.space.cuts(self._shares)

    def overlap(self, theirs: Array) -> Array:
        """`(K, K)`, from 0 to 1: how far each of ours has the rows of each of theirs."""
        common = kernels.weighted_sums(self._shares, np.ascontiguousarray(theirs))
        return np.asarray(common / np.sqrt(np.outer(self._sizes, common.sum(axis=0)) + 1e-300))

    def any_donor(self) -> Array | None:
        """Another maximum's responsibilities, with its components in the places of their likes."""
        return self._donor(int(self.rng.integers(len(self._donors)))) if self._donors else None

    def _aligned(self, donor: int) -> Array:
        theirs = responsibilities(self._arena, self._donors[donor])[self._node][:, self._member]
        overlap, order = self.overlap(theirs), np.arange(len(theirs))
        for _ in range(len(order) if self._fit.layout.interchangeable else 0):
            ours, like = divmod(int(overlap.argmax()), len(order))
            order[ours], overlap[ours], overlap[:, like] = like, -1.0, -1.0
        return theirs[order]

    # Rows

    @cached_property
    def unlikely(self) -> Array:
        """Its rows, the least likely first."""
        return np.argsort(np.where(self.weights > 0, self.log_density, np.inf), kind="stable")

    @cached_property
    def crowds(self) -> Array:
        """Pairs of a row and a number of its neighbours, first those that most exceed the fit."""
        probes, sizes, shown = self.space.crowding
        expected = self.log_density[probes, None]
        excess = np.maximum(shown - expected - np.median(shown - expected, axis=0), 0.0)
        gains = np.nan_to_num((sizes - 1) * (excess + np.expm1(-excess)), posinf=0.0)
        gains[expected[:, 0] < np.quantile(expected, 0.05)] = 0.0  # in tails, neighbours mislead
        order = np.argsort(-gains.max(axis=1), kind="stable")
        return np.column_stack([probes, sizes[gains.argmax(axis=1)]])[order]

    def next_crowd(self) -> Array:
        """The first time the very first, and then any of the first few."""
        first = next(self._crowds_taken) == 0
        return np.asarray(
            self.crowds[0 if first else self.pick(np.arange(len(self.crowds))[:_CROWDS])]
        )

    def nearest(self, seed: int, view: int, count: int) -> Array:
        """So many of its rows that are nearest to a seed row, and those that tie with them."""
        distances = self.space.distances(np.array([seed]), view)[0]
        own = distances[self.weights >= 1e-3 * self.weights[seed]]
        last = min(count, len(own)) - 1
        return np.asarray(1.0 * (distances <= np.partition(own, last)[last] * (1 + 1e-9)))


def _places(values: Array) -> Array:
    return values.argsort().argsort()
