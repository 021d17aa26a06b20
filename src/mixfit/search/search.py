"""The search for the best start: race many, improve the winner, and carry it to all the rows."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from ..data import Data, Rows
from ..em.collapse import isolates_points
from ..em.engine import Engine
from ..em.stopping import Start, Tolerance
from ..stacks.stack import Layout, Stack
from ..stacks.step import Rules
from .race import FINAL, PATIENT, QUICK, THINNED, Candidate, Heat, race
from .sampling import MOST_OUTLIERS, Sampler
from .starts import Starter
from .variations import loosened, varied_ends

_FEWEST_STARTS, _MOST_STARTS = 8, 64
_NANOSECONDS = 4e6  # what one iteration of all the starts may cost
_MARGIN = 0.01  # a smaller gain in log-likelihood is the same optimum
_GROWTH = 8  # from one sample to the next
_ON_A_SAMPLE = 25  # iterations of a heat
_LARGEST_SAMPLE = 200_000  # rows


class Search:
    """Fills `candidates`, best first, and a record of each fresh start."""

    def __init__(
        self,
        layout: Layout,
        engine: Engine,
        keep_given: bool,
        rng: np.random.Generator,
        tick: Callable[[float], None],
    ) -> None:
        self._layout, self._full, self._keep_given = layout, engine, keep_given
        self._rng, self._tick, self._sampler = rng, tick, Sampler(engine.data, rng)
        rows_needed = sum(slot.rows_needed * len(slot.members) for slot in layout.slots)
        self._complexity = layout.width + 2  # which scales the sample, and the rounds of moves
        self._size = self._first_size = max(3000, 20 * rows_needed, 50 * self._complexity)
        self._use(self._sample(self._size))
        self.sampled = self._engine.data.n < engine.data.n
        self.candidates: list[Candidate] = []
        self.records: list[Start] = []
        self.all_failed = False
        self.isolating: Stack | None = None
        """A collapsed fit that shows the best regular one to be a sham."""

    def _sample(self, size: int) -> Rows:
        """New starts come from the latest sample."""
        rows, rules = self._sampler.sample(size), self._full.rules
        self.starter = Starter(self._layout, rows, self._keep_given, self._rng, rules)
        return rows

    def _use(self, data: Data) -> None:
        rules = Rules(floored=self._full.rules.floored, whole_weights=self._full.rules.sparing)
        self._engine = Engine(data, self._full.threads, rules)
        scale = data.unit_scale if data.n == self._full.data.n else data.total / data.n
        self._tolerance = Tolerance(_MARGIN * scale, 0.0)
        affordable = _NANOSECONDS / self._layout.nanoseconds(data.n)
        self._field = int(np.clip(affordable, _FEWEST_STARTS, _MOST_STARTS))
        self._casualties: list[Stack] = []

    def run(self, n_starts: int | None, incumbent: Stack | None) -> None:
        """`incumbent` is a flawed fit to be repaired."""
        if incumbent is not None:
            self._enter(self.starter.relocated(incumbent, self._field), start=-1)
        self._explore(n_starts or self._field, THINNED)
        if not (self._is_sound() or self.all_failed):
            # Starts on their way to collapse look best for a while, and crowd out the others.
            self._explore(self._field, PATIENT)
        if n_starts != 1 or incumbent is not None or not self._is_sound():
            self._improve()
            self._outgrow_accidents()
        self._conclude()

    def _outgrow_accidents(self) -> None:
        """A sample's accidents can attract components. A larger one shows their better places."""
        if self.candidates and self._overfits():
            self._size *= _GROWTH
            del self.candidates[1:]
            self._move_to(self._sample(self._size))
            self._improve()

    def run_near(self, neighbours: Sequence[Stack], thorough: bool) -> None:
        """From the fits of like models and a few fresh starts; if `thorough`, then as `run`."""
        several = self._layout.n_components > 1
        self._enter(self.starter.near(neighbours, _FEWEST_STARTS if several else 1), None, QUICK)
        if several and thorough:
            self.run(None, None)
        else:
            del self.candidates[1:]
            self._conclude()

    def _conclude(self) -> None:
        self._look_for_isolation()
        if self.sampled and self.isolating is None:
            self._add_the_worst_rows()
        if self.sampled and self.isolating is None:
            self._grow()

    def refine(self, fit: Stack) -> None:
        """Search only the ends of a fit's supports; no candidate means that they are right."""
        self._use(self._full.data)
        self._enter(fit, start=-1, heats=FINAL)
        if not self._search_ends():
            self.candidates = []

    def _is_sound(self) -> bool:
        return bool(self.candidates) and (self._full.rules.floored or not self.candidates[0].flaws)

    def _explore(self, count: int, heats: tuple[Heat, ...]) -> None:
        for done in range(0, count, self._field):
            self._enter(self.starter.fresh(min(self._field, count - done)), None, heats)

    def _enter(self, origins: Stack, start: int | None, heats: tuple[Heat, ...] = THINNED) -> bool:
        """Race some starts, new or descended from `start`. Returns whether one takes the lead."""
        if self._engine.data.n < self._full.data.n:  # the last digits would be a sample's own
            heats = tuple(h._replace(iterations=min(h.iterations, _ON_A_SAMPLE)) for h in heats)
        standings = race(self._engine, origins, heats, self._tolerance, self._tick)
        first, margin, leads = len(self.records), self._tolerance.atol, False
        self.records += standings.records if start is None else []
        self.all_failed = not self.candidates and all(r.failed for r in standings.records)
        self._casualties += standings.casualties
        for finalist in standings.finalists:
            place = sum(not finalist.beats(other, margin) for other in self.candidates)
            if place == 0 or self.candidates[place - 1].beats(finalist, margin):
                ancestor = first + finalist.start if start is None else start
                self.candidates.insert(place, finalist._replace(start=ancestor))
                leads |= place == 0
        del self.candidates[4:]
        return leads

    def _improve(self) -> None:
        """Move the leader's components and ends, one at a time, for as long as that helps."""
        idle, hard = 0, False
        for _ in range(3 * self._complexity if self.candidates else 0):
            self._search_ends()
            best, count = self.candidates[0], max(self._field // 2, _FEWEST_STARTS)
            if self._layout.n_components > 1:
                self._enter(self.starter.relocated(best.stack, count), best.start)
            idle = 0 if self.candidates[0].beats(best, self._chance()) else idle + 1
            if self._size > self._first_size:  # rounds are dear: only a thin component earns more
                hard = self._overfits()
            elif not idle:  # a gain shows that the fresh starts were not enough
                hard = True
            if idle >= (3 if hard else 1):
                break

    def _chance(self) -> float:
        """What moving a component can gain by fitting a sample's accidents."""
        data = self._engine.data
        if data.n == self._full.data.n:
            return self._tolerance.atol
        return self._layout.component_size / 2 * data.total / data.n

    def _overfits(self) -> bool:
        """Whether the leader has a component that rests on too few of a sample's rows."""
        parts, rows = self.candidates[0].stack.parts, self._engine.data.n
        least = min(parts[node.index].__dict__["weights"].min() for node in self._layout.mixtures)
        return bool(
            rows < self._full.data.n and least * rows < 10 + 4 * self._layout.component_size
        )

    def _search_ends(self) -> bool:
        """EM cannot move the end of a support past a row, so each is tried at other rows."""
        for rounds in range(30 if self.candidates else 0):
            trials = varied_ends(self._layout, self._engine.data, lambda: self.candidates[0].stack)
            if not sum(self._enter(stack, self.candidates[0].start) for stack in trials):
                return rounds > 0
        return bool(self.candidates)

    def _look_for_isolation(self) -> None:
        if self.candidates and not self._full.rules.floored:
            regular = self.candidates[0].stack
            suspects = (
                c for c in self._casualties if isolates_points(self.starter.data, c, regular)
            )
            self.isolating = next(suspects, None)

    def _add_the_worst_rows(self) -> None:
        """The sample may have missed a small group, or rows that its fit finds impossible."""
        for _ in range(4 if self.candidates else 0):
            worst = self._full.least_likely(loosened(self.candidates[0].stack), MOST_OUTLIERS)
            if not self._sampler.insist_on_outliers(worst):
                return
            # In a small sample, chance would gain more than a small group does.
            self._keep_contenders()
            self._size = self._first_size * _GROWTH
            self._move_to(self._sample(self._size))
            if not self.candidates:
                self._explore(self._field, THINNED)
            self._improve()
            self._look_for_isolation()
            if np.isfinite(worst.values).all() or not self.candidates:
                return

    def _grow(self) -> None:
        """Let ever larger samples choose among the candidates."""
        size, limit = self._size, min(self._full.data.n / 2, _LARGEST_SAMPLE)
        while self._keep_contenders() > 1 and (size := size * _GROWTH) < limit:
            self._move_to(self._sample(size))
            del self.candidates[2:]
        if self._layout.free_ends:
            self._move_to(self._full.data)
            self._search_ends()
        self.candidates = [c._replace(stack=loosened(c.stack)) for c in self.candidates]

    def _keep_contenders(self) -> int:
        """Drop the candidates that trail by more than the sample's luck could explain."""
        luck = 2 * self._engine.data.total / math.sqrt(self._engine.data.n)
        self.candidates = [c for c in self.candidates if not self.candidates[0].beats(c, luck)]
        return len(self.candidates)

    def _move_to(self, data: Data) -> None:
        self._use(data)
        earlier, self.candidates = self.candidates, []
        for candidate in earlier:
            self._enter(loosened(candidate.stack), candidate.start, FINAL)
