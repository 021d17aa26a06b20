"""One pass over the data: map the blocks to statistics, add them, update the parameters."""

from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache, partial
from typing import NamedTuple, cast

import numpy as np

from ..data import Block, Data
from ..data.blocks import MIN_BLOCK_ROWS
from ..data.summaries import Lowest, Sum
from ..data.threads import Crew
from ..drivers import Batch
from ..drivers.statistics import Statistics, Sums
from ..drivers.step import Rules
from ..kernels import Array, lowest, row_sums, weighted_sums
from ..model.slot import Slot
from ..model.stack import Batches, Stack
from ..model.tree import MixtureNode, Split
from ..numerics import cached
from . import truncation

_TEXTBOOK = Rules()
_zeros = lru_cache(np.zeros)
_KEPT_WEIGHTS = 2**23  # up to this many, further passes reuse the first one's row weights


class Assignment(NamedTuple):
    """A way to split rows among components other than in proportion to their responsibilities."""

    split: Split
    trusted: bool  # never gives a component a row that is impossible under it


class Update(NamedTuple):
    stack: Stack
    narrow: list[Array | None]  # for each slot, the `(M, columns)` spreads that had to be held up
    collapsed: Array  # for each start, in how many directions that was


class Engine:
    """Runs passes over one data set, and counts them."""

    def __init__(
        self, data: Data, threads: int, rules: Rules = _TEXTBOOK, resamples: Array | None = None
    ) -> None:
        self.data, self.threads, self.rules = data, threads, rules
        self._resamples = resamples  # (starts, rows): weights of each start's own
        self._crews: dict[object, Crew] = defaultdict(partial(Crew, threads))
        self.n_passes = 0

    def map(self, function: Callable[[Block], Sum], stack: Stack, kind: object = None) -> Sum:
        """Passes of one `kind` take about as long as each other."""
        self.n_passes += 1
        n_copies = stack.layout.n_members * stack.n_starts
        if self.data.n < MIN_BLOCK_ROWS:  # which leaves nothing for a second thread
            return self.data.map(function, n_copies, 1)
        work = partial(self.data.map, function, n_copies)
        return self._crews[kind, stack.n_starts].run(work)

    def weights(self, block: Block) -> Array:
        if self._resamples is None:
            return block.weights
        return np.pad(self._resamples[:, block.span], ((0, 0), (0, block.length - block.n)))

    def loglik(self, stack: Stack) -> Array:
        """Each start's log-likelihood, without the statistics for an update."""
        total = self.map(lambda b: weighted_sums(b.weights, stack.evaluate(b)[0])[0], stack)
        return truncation.conditional(total, stack, self.data.total)

    def least_likely(self, stack: Stack, count: int) -> Lowest:
        """The rows that a single start explains worst."""

        def find(block: Block) -> Lowest:
            values, places = lowest(stack.evaluate(block)[0][0, : block.n], count)
            return Lowest(values, block.start + places, count)

        return self.map(find, stack)


class Pass:
    """The E-step at some parameters. `update` is the M-step that follows from it.

    `log_certainty` is the weighted sum of the log of each row's top responsibility.
    """

    def __init__(
        self, engine: Engine, stack: Stack, assignment: Assignment | None = None, last: bool = False
    ) -> None:
        """No update is to follow the `last` pass, so it takes statistics only if asked later."""
        self.engine, self.stack, self._assignment = engine, stack, assignment or (None, True)
        size = engine.data.n * stack.layout.n_members * stack.n_starts
        self._keep = stack.layout.revisits and engine.data.in_memory and size <= _KEPT_WEIGHTS
        self._kept: dict[Block, Batches] = {}
        self._updated: tuple[Rules, Update] | None = None
        if last:
            loglik, self.log_certainty = engine.map(self._likelihood, stack)
        else:
            loglik, self.log_certainty, self.statistics = engine.map(self._summarize, stack)
        self.loglik = truncation.conditional(loglik, stack, engine.data.total)
        self.objective = stack.penalized(self.loglik)

    # The E-step

    @cached
    def statistics(self) -> tuple[Statistics, ...]:
        return self.engine.map(self._summarize, self.stack)[2]

    def _likelihood(self, block: Block) -> tuple[Array, Array]:
        return self.stack.expect(block, self.engine.weights(block))[:2]

    def _expect(self, block: Block) -> tuple[Array, Array, Batches]:
        (layout, parameters, _), (split, trusted) = self.stack, self._assignment
        loglik, certainty, batches = self.stack.expect(block, self.engine.weights(block), split)
        if not trusted:
            batches = {
                i: layout.slots[i].possible(parameters[i], own) for i, own in batches.items()
            }
        return loglik, certainty, batches

    def _summarize(self, block: Block) -> tuple[Array, Array, tuple[Statistics, ...]]:
        loglik, certainty, batches = self._expect(block)
        if self._keep:
            self._kept[block] = batches
        slots = zip(self.stack.layout.slots, self.stack.parameters, strict=True)
        return (
            loglik,
            certainty,
            tuple([s.driver.statistics(p, batches[s.index]) for s, p in slots]),
        )

    # The M-step

    def update(self, rules: Rules | None = None) -> Update:
        stack, data, rules = self.stack, self.engine.data, rules or self.engine.rules
        if self._updated and self._updated[0] == rules:
            return self._updated[1]
        better, narrow, collapsed = [], [], _zeros(stack.n_starts)
        for slot in stack.layout.slots:
            p, sums = stack.parameters[slot.index], self.statistics[slot.index]
            penalty = data.schema.window and truncation.penalty(
                stack, slot, sums.totals, data.total
            )
            step = slot.step(p, sums.totals, data, rules, partial(self._revisit, slot), penalty)
            if slot.pull:
                better.append(slot.pull.update(slot.driver, p, sums, step))
            else:
                better.append(slot.driver.update(p, sums, step))
            narrow.append(held := step.collapsed)
            if held is not None:
                collapsed = collapsed + stack.by_start(held).round()
        stack = truncation.to_population(Stack(stack.layout, better, stack.n_starts))
        self._updated = rules, Update(stack, narrow, collapsed)
        return self._updated[1]

    def _revisit(self, slot: Slot, function: Callable[[Batch[object]], Sum]) -> Sum:
        return self.engine.map(lambda b: function(self.batch(b, slot)), self.stack, slot.index)

    # What else it knows

    def batch(self, block: Block, slot: Slot) -> Batch[object]:
        """A block with this pass's row weights, for a further pass."""
        return (self._kept.get(block) or self._expect(block)[2])[slot.index]

    @property
    def in_proportion(self) -> "Pass":
        """With rows split by their responsibilities."""
        return self if self._assignment[0] is None else Pass(self.engine, self.stack)

    def counts(self, node: MixtureNode) -> Array:
        """The `(M, K)` weight of each of a mixture's components."""
        return cast(Sums, self.statistics[node.index]).sums

    def rows(self, slot: Slot) -> Array:
        """How many observations each of a slot's `(members, starts)` rests on, in effect."""
        return self.statistics[slot.index].totals.reshape(-1, self.stack.n_starts) / self.units(
            slot
        )

    def units(self, slot: Slot) -> Array:
        """The mean weight of those observations."""
        data, shape = self.engine.data, (len(slot.members), self.stack.n_starts)
        if data.schema.weighing.even or not slot.columns:
            return np.full(shape, data.unit)
        totals, weighted = self._weighted_units[slot.index]
        return np.where(weighted > 0, weighted / totals, data.unit).reshape(shape)

    @cached
    def _weighted_units(self) -> tuple[Sums, ...]:
        weighing = self.engine.data.schema.weighing

        def sums(block: Block) -> tuple[Sums, ...]:
            batches, units = (
                self._kept.get(block) or self._expect(block)[2],
                weighing.units(block.weights),
            )
            weights = (batches[index].weights for index in sorted(batches))
            return tuple(Sums(row_sums(own), weighted_sums(own, units)) for own in weights)

        return self.engine.map(sums, self.stack, "units")
