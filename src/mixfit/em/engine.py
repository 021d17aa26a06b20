"""One pass over the data: map the blocks to statistics, add them, update the parameters."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..data import Block, Data
from ..data.rows import window_of
from ..data.summaries import Lowest
from ..data.threads import Crew
from ..kernels import Array, lowest, row_sums, weighted_sums
from ..numerics import cached
from ..stacks.slot import Slot
from ..stacks.stack import Stack
from ..stacks.step import Rules, Step
from ..stacks.tree import Split, Visit
from .truncation import expected_rows, to_population

_TEXTBOOK = Rules()
_KEPT_WEIGHTS = 2**23  # up to this many, further passes reuse the first one's row weights


class Assignment(NamedTuple):
    """A way to split rows among components other than in proportion to their responsibilities."""

    split: Split
    trusted: bool  # never gives a component a row that is impossible under it


class Engine:
    """Runs passes over one data set, and counts them."""

    def __init__(
        self, data: Data, threads: int, rules: Rules = _TEXTBOOK, resamples: Array | None = None
    ) -> None:
        self.data, self.threads, self.rules = data, threads, rules
        self._resamples = resamples  # (starts, rows): weights of each start's own
        self._crews: dict[object, Crew] = defaultdict(partial(Crew, threads))
        self.n_passes = 0

    def map(self, function: Callable[[Block], Any], stack: Stack, kind: object = None) -> Any:
        """Passes of one `kind` take about as long as each other."""
        self.n_passes += 1
        work = partial(self.data.map, function, stack.layout.width * stack.n_starts)
        return self._crews[kind, stack.n_starts].run(work)

    def weights(self, block: Block) -> Any:
        if self._resamples is None:
            return block.weights
        return np.pad(self._resamples[:, block.span], ((0, 0), (0, block.length - block.n)))

    def log_recorded(self, stack: Stack) -> Array:
        """Each start's log-probability of the truncation window."""
        if self.data.form.window is None:
            return np.zeros(stack.n_starts)
        return stack.evaluate(window_of(self.data.form))[0][:, 0]

    def loglik(self, stack: Stack) -> Any:
        """Each start's log-likelihood, without the statistics for an update."""
        total = self.map(lambda b: weighted_sums(b.weights, stack.evaluate(b)[0])[0], stack)
        return total - self.data.total * self.log_recorded(stack)

    def ends_run(self, collapsed: Any) -> Any:
        """Whether these counts of collapsed directions end a run: they do unless floors hold."""
        return (collapsed > 0) & (not self.rules.floored)

    def least_likely(self, stack: Stack, count: int) -> Lowest:
        """The rows that a single start explains worst."""

        def find(block: Block) -> Lowest:
            values, places = lowest(stack.evaluate(block)[0][0, : block.n], count)
            return Lowest(values, block.start + places, count)

        worst: Lowest = self.map(find, stack)
        return worst


class Pass:
    """The E-step at some parameters. `update` is the M-step that follows from it."""

    def __init__(
        self, engine: Engine, stack: Stack, assignment: Assignment | None = None, last: bool = False
    ) -> None:
        """No update is to follow the `last` pass, so it takes statistics only if asked later."""
        self.engine, self.stack, self._assignment = engine, stack, assignment
        size = engine.data.n * stack.layout.width * stack.n_starts
        self._keep = stack.layout.revisits and engine.data.in_memory and size <= _KEPT_WEIGHTS
        self._kept: dict[Block, Visit] = {}
        self.loglik: Array
        self.log_certainty: Array  # the weighted sum of the log of each row's top responsibility
        if last:
            self.loglik, self.log_certainty = engine.map(self._likelihood, stack)
        else:
            self.loglik, self.log_certainty, self.statistics = engine.map(self._summarize, stack)
        if engine.data.form.window is not None:
            self.loglik = self.loglik - engine.data.total * engine.log_recorded(stack)

    @cached
    def statistics(self) -> Any:
        return self.engine.map(self._summarize, self.stack)[2]

    def _likelihood(self, block: Block) -> tuple[Array, Array]:
        return self.stack.expect(block, self.engine.weights(block), None)[:2]

    def _expect(self, block: Block) -> tuple[Array, Array, Visit]:
        assignment, slots = self._assignment, self.stack.layout.slots
        loglik, certainty, visit = self.stack.expect(
            block, self.engine.weights(block), assignment and assignment.split
        )
        if assignment and not assignment.trusted:
            inputs = zip(slots, visit.parts, visit.features, visit.weights, strict=True)
            visit.weights = [slot.reading.within_support(p, f, w) for slot, p, f, w in inputs]
        return loglik, certainty, visit

    def _statistics(self, visit: Visit) -> tuple[Any, ...]:
        inputs = zip(
            self.stack.layout.slots,
            visit.parts,
            visit.features,
            visit.weights,
            visit.memos,
            strict=True,
        )
        return tuple([slot.reading.statistics(p, f, w, m) for slot, p, f, w, m in inputs])

    def _summarize(self, block: Block) -> tuple[Any, ...]:
        loglik, certainty, visit = self._expect(block)
        if self._keep:
            self._kept[block] = visit
        return loglik, certainty, self._statistics(visit)

    @property
    def is_proportional(self) -> bool:
        """Whether rows are split by their responsibilities."""
        return self._assignment is None

    @property
    def in_proportion(self) -> "Pass":
        return self if self.is_proportional else Pass(self.engine, self.stack)

    def visit(self, block: Block) -> Visit:
        """A block with this pass's row weights, for a further pass."""
        return self._kept.get(block) or self._expect(block)[2]

    def rows(self, slot: Slot) -> Array:
        """How many observations each of a slot's `(members, starts)` rests on, in effect."""
        totals: Array = self.statistics[slot.index][0].reshape(-1, self.stack.n_starts)
        return totals / self.units(slot)

    def units(self, slot: Slot) -> Array:
        """The mean weight of those observations."""
        data, shape = self.engine.data, (len(slot.members), self.stack.n_starts)
        if data.form.weighing.even or not slot.columns:
            return np.full(shape, data.unit)
        totals, weighted = self._weighted_units[slot.index]
        return np.where(weighted > 0, weighted / totals, data.unit).reshape(shape)

    @cached
    def _weighted_units(self) -> tuple[tuple[Array, Array], ...]:
        weighing, slots = self.engine.data.form.weighing, self.stack.layout.slots

        def sums(block: Block) -> tuple[tuple[Array, ...], ...]:
            units, weights = weighing.units(block.weights), self.visit(block).weights
            return tuple(
                (row_sums(own), weighted_sums(own, units)) if slot.columns else ()
                for slot, own in zip(slots, weights, strict=True)
            )

        found: tuple[tuple[Array, Array], ...] = self.engine.map(sums, self.stack, "units")
        return found

    def revisit(self, index: int, function: Callable[[Any, Array, Any], Any]) -> Any:
        """A further pass for one slot, with the same row weights."""

        def apply(block: Block) -> Any:
            visit = self.visit(block)
            return function(visit.features[index], visit.weights[index], visit.memos[index])

        return self.engine.map(apply, self.stack, kind=index)

    def update(self, rules: Rules | None = None) -> "Update":
        layout, data, rules = self.stack.layout, self.engine.data, rules or self.engine.rules
        parts, steps, truncated = [], [], data.form.window is not None
        expected = expected_rows(self.stack, data) if truncated else None
        for slot, part, sums in zip(layout.slots, self.stack.parts, self.statistics, strict=True):
            step = slot.step(part, sums[0], data, partial(self.revisit, slot.index), rules)
            if expected:
                step.truncation = window_of(data.form), expected[slot.index]
            parts.append(slot.reading.update(part, sums, step))
            steps.append(step)
        stack = Stack(layout, parts, self.stack.n_starts)
        if truncated:
            to_population(stack, data)
        return Update(stack, steps)


class Update(NamedTuple):
    stack: Stack
    steps: list[Step]

    @property
    def collapsed(self) -> Array:
        """For each start, in how many directions a component's spread had to be held up."""
        count = np.zeros(self.stack.n_starts)
        for step in self.steps:
            if step.collapsed is not None:
                count += step.collapsed.sum(axis=1).reshape(-1, len(count)).sum(axis=0).round()
        return count
