"""Every start is a partition of the rows, which each family turns into parameters."""

from collections.abc import Sequence

import numpy as np

from .. import kernels
from ..data import Columns, Rows
from ..kernels import Array
from ..stacks.part import Part
from ..stacks.slot import Slot
from ..stacks.stack import Layout, Stack
from ..stacks.step import Rules
from ..stacks.tree import MixtureNode, Split, Visit
from .spaces import Spaces, draw

_RANDOM_SHARE = 0.15  # of starts, whose partition ignores where the rows lie
_SHAKEN_SHARE = 0.25  # of the starts near a fit
_SHAKE_RATES = np.geomspace(0.02, 0.4, 9)  # shares of the rows that are dealt anew
_GROWN = 4  # starts from a fit with a component less
_SOFTENING = 0.05  # of a discrete component's weight, spread over all rows so that no p starts at 0


class Starter:
    """Makes starts for one model on data that fit in one block."""

    def __init__(
        self, layout: Layout, data: Rows, keep_given: bool, rng: np.random.Generator, rules: Rules
    ) -> None:
        self.layout, self.data, self.rng = layout, data, rng
        self._block, self._keep_given = data.whole, keep_given
        # No weight starts at 0, where a mass would leave its rows to a density.
        self._rules = Rules(bold=True, least_rows=0.5, whole_weights=rules.sparing)

    def fresh(self, count: int) -> Stack:
        """Independent starts."""
        return self._from_partition(count, self._partition)

    def near(self, neighbours: Sequence[Stack], n_fresh: int) -> Stack:
        """Starts from other models' fits, which may have a component less; then fresh ones."""
        root, weights, shares = self.layout.mixtures[-1], self._block.weights, []
        for neighbour in neighbours:
            log_density, visit = neighbour.evaluate(self._block)
            own = neighbour.layout.mixtures[-1].responsibilities(visit) * weights
            if len(own) < root.n_components:
                taken = self._clearings(root, weights.repeat(_GROWN, axis=0), log_density[0], own)
                own = np.concatenate([own * ~taken, [weights * taken]])
            shares.append(own)
        known = sum(own.shape[1] for own in shares)

        def split(node: MixtureNode, visit: Visit, weights: Array) -> Array:
            if node is not root:
                return self._partition(node, visit, weights)
            return np.concatenate([*shares, self._partition(node, visit, weights[known:])], axis=1)

        return self._from_partition(known + n_fresh, split)

    def relocated(self, fit: Stack, count: int) -> Stack:
        """Starts near `fit`: with one component put somewhere else, or some rows dealt anew."""
        log_density, visit = fit.evaluate(self._block)
        nodes = [node for node in self.layout.mixtures if node.n_components > 1]
        chosen = self.rng.integers(len(nodes), size=count)
        shaken = np.arange(count) < _SHAKEN_SHARE * count
        copies, moves = fit.take(np.zeros(count, int)), {}
        for position, node in enumerate(nodes):
            starts = np.flatnonzero((chosen == position) & ~shaken)
            members = self.rng.integers(len(node.members), size=len(starts))
            moves[node] = members * count + starts, self._dispensable(node, visit, members)
            mixing = copies.parts[node.index].__dict__["weights"]
            mixing += 1e-100  # so that a lost component can take over the rows
            mixing[moves[node]] = 0.0
        without, others = copies.evaluate(self._block)
        if not np.isfinite(without).all():  # rows that only the moved component could hold
            others = copies.evaluate(self._block, lenient=True)[1]

        def split(node: MixtureNode, _: Visit, weights: Array) -> Array:
            shares = node.responsibilities(others) * weights
            some = np.flatnonzero(np.tile(shaken, len(node.members)))
            rates = _SHAKE_RATES[self.rng.integers(len(_SHAKE_RATES), size=(len(some), 1))]
            copy, row = np.nonzero(self.rng.random((len(some), weights.shape[1])) < rates)
            shares[:, some[copy], row] = 0.0
            dealt = self.rng.integers(node.n_components, size=len(row))
            shares[dealt, some[copy], row] = weights[some[copy], row]
            if node in moves and len(moves[node][0]):
                rows, moved = moves[node]
                before = node.responsibilities(visit) * self._block.weights
                taken = self._clearings(node, weights[rows], log_density[0], before)
                shares[:, rows] *= ~taken
                shares[moved, rows] = weights[rows] * taken
            return shares

        return self._from_partition(count, split)

    # From a partition to parameters

    def _from_partition(self, count: int, split: Split) -> Stack:
        blank = self.layout.given.take(np.zeros(count, int))
        visit, labels = Visit(blank.parts, self._block, self.layout.root), self._block.labels

        def labelled(node: MixtureNode, visit: Visit, weights: Array) -> Array:
            shares = split(node, visit, weights)
            if labels is None or node is not self.layout.root:
                return shares
            return np.where(
                labels < 0, shares, weights * (labels == np.arange(len(shares))[:, None, None])
            )

        blank.distribute(visit, self._block.weights, labelled)
        return Stack(
            self.layout,
            list(map(self._estimate, self.layout.slots, blank.parts, visit.weights)),
            count,
        )

    def _estimate(self, slot: Slot, blank: Part, weights: Array) -> Part:
        part = blank._filled()
        if slot.columns and slot.rank == 0:
            even = self._block.weights / self.data.total
            weights = (1 - _SOFTENING) * weights + _SOFTENING * kernels.row_sums(weights) * even
        if slot.columns and (empty := ~weights.any(axis=1, keepdims=True)).any():
            weights = np.where(empty, self._block.weights, weights)
        features, weights = slot.reading.for_start(self._block, part, weights)
        totals = weights.sum(axis=1, keepdims=True)
        step = slot.step(part, totals, self.data, lambda f: f(features, weights, None), self._rules)
        if self._keep_given:
            step.constraints = step.constraints._replace(fixed=slot.given_masks)
        return part._start(features, weights, step)

    # Partitions

    def _space(self, columns: Columns) -> Spaces:
        block = self._block
        return self.data.derived(
            ("spaces", columns), lambda: Spaces(block.columns(columns), block.weights)
        )

    def _partition(self, node: MixtureNode, _: Visit, weights: Array) -> Array:
        """Each row goes to the nearest of K seed rows, or now and then to a component at random."""
        spaces, n_starts = self._space(node.columns), len(weights) // len(node.members)
        components = [member._children for member in node.members]
        seeded = [k for k, component in enumerate(components[0]) if component._movable] or [0]
        known = np.full((len(seeded), len(node.members)), -1)
        for i, like in enumerate(components if self._keep_given else ()):
            known[:, i] = [spaces.nearest_row(like[k]._centre(len(node.columns))) for k in seeded]
        if node is self.layout.root and (given := self._block.labels) is not None:
            for i, k in enumerate(seeded):
                known[i] = spaces.central_row(given == k) if k in given else known[i]
        labels = spaces.cluster(weights, known.repeat(n_starts, axis=1), self.rng)
        if n_starts > 4:
            shuffled = self.rng.random(len(weights)) < _RANDOM_SHARE
            labels[shuffled] = self.rng.integers(len(seeded), size=labels[shuffled].shape)
        shares = np.repeat((weights / node.n_components / 2)[None], node.n_components, axis=0)
        shares[seeded] = weights * (labels == np.arange(len(seeded))[:, None, None])
        return shares

    def _dispensable(self, node: MixtureNode, visit: Visit, members: Array) -> Array:
        """For each move a component, more often one that is small or that others could replace."""
        tau, weights = node.responsibilities(visit), self._block.weights
        size = (tau * weights).sum(axis=2)
        loss = -(np.log1p(-np.minimum(tau, 1 - 1e-9)) * weights).sum(axis=2) - size
        places = np.minimum(
            loss.argsort(axis=0).argsort(axis=0), 1 + size.argsort(axis=0).argsort(axis=0)
        )
        movable = np.array([component._movable for component in node.members[0]._children])
        odds = (movable[:, None] + 1e-9) / (2.0 + places) ** 1.5
        moved = draw(odds.T[members], self.rng)[:, 0]
        moved[:2] = np.where(movable[:, None], size, np.inf).argmin(axis=0)[members[:2]]
        return moved

    def _clearings(
        self, node: MixtureNode, weights: Array, log_density: Array, shares: Array
    ) -> Array:
        """Rows for a component to move to: half of another's, or some neighbourhood."""
        taken = self._neighbourhoods(node, weights, log_density)
        if shares.shape[1] == 1:
            halves = self._space(node.columns).halves(np.ascontiguousarray(shares[:, 0]))
            count = min(-(-len(taken) // 3), len(halves))
            luck = np.arange(len(halves)) * self.rng.random(len(halves))
            taken[:count] = halves[luck.argsort()[:count]]
        return taken

    def _neighbourhoods(self, node: MixtureNode, weights: Array, log_density: Array) -> Array:
        """The rows near a seed row: from a handful up to a component's fair share."""
        place = log_density.argsort().argsort() + 1.0  # the worse a row is explained, the lower
        powers = self.rng.choice([0.0, 0.0, 0.6, 1.2], size=(len(weights), 1))
        seeds = draw(np.where(powers > 1, weights > 0, weights) * place**-powers, self.rng)[:, 0]
        distances = self._space(node.columns).distances(seeds)
        distances[weights <= 1e-3 * self.data.unit] = np.inf
        fewest = max(2 * max(slot.rows_needed for slot in self.layout.slots), 1)
        most = np.maximum(np.isfinite(distances).sum(axis=1) / node.n_components, fewest)
        sizes = (fewest * (most / fewest) ** self.rng.random(len(weights)) ** 0.5).astype(int)
        radii = np.sort(distances)[np.arange(len(sizes)), np.minimum(sizes, self._block.n) - 1]
        return distances <= radii[:, None] * (1 + 1e-9)  # type: ignore[no-any-return]
