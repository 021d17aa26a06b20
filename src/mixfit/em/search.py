"""The search for the best start: race many, improve the winner, and carry it to all the rows."""

import os
from collections.abc import Callable
from functools import cached_property

import numpy as np

from ..data import Data
from ..stacks.stack import Layout, Stack
from .engine import Engine
from .race import Candidate, race
from .result import Start
from .sampling import Sampler
from .starts import Starter
from .stopping import Tolerance
from .variations import loosened, varied_ends

_MOST_STARTS, _FEWEST_STARTS = int(os.environ.get("MOST", 64)), 8
_NANOSECONDS = 4e6  # what one iteration of all the starts may cost
_MARGIN = 0.01  # a smaller gain in log-likelihood is the same optimum
_GROWTH = 8  # from one sample to the next


class Search:
    def __init__(
        self,
        layout: Layout,
        engine: Engine,
        keep_given: bool,
        rng: np.random.Generator,
        tick: Callable[[float], None],
    ) -> None:
        self._layout, self._full, self._keep_given = layout, engine, keep_given
        self._rng, self._tick = rng, tick
        self._sampler = Sampler(engine.data, rng)
        rows_needed = sum(
            slot.rows_needed * len(slot.members) for slot in layout.slots if slot.columns
        )
        self._size = max(3000, 20 * rows_needed, 50 * layout.width)
        self._use(self._sampler.sample(self._size))
        self.records: list[Start] = []
        self.candidates: list[Candidate] = []

    def _use(self, data: Data) -> None:
        self._engine = Engine(data, self._full.threads, self._full.rules._replace(sparing=False))
        self._starter = Starter(self._layout, data, self._keep_given, self._rng)
        self._scale = data.total / data.n if self.sampled else data.unit_scale
        self._tolerance = Tolerance(_MARGIN * self._scale, 0.0)

    @property
    def sampled(self) -> bool:
        return self._engine.data is not self._full.data

    @cached_property
    def _field(self) -> int:
        """How many starts to run together."""
        cost = self._engine.data.n * self._layout.nanoseconds_per_row
        return int(np.clip(_NANOSECONDS / cost, _FEWEST_STARTS, _MOST_STARTS))

    def run(self, n_starts: int | None, incumbent: Stack | None) -> None:
        """Fill `candidates`, best first. `incumbent` is a flawed fit to be repaired."""
        if incumbent is not None:
            self._enter(self._starter.relocated(incumbent, self._field), start=-1)
        self._explore(self._field if n_starts is None else n_starts)
        if not self._found_regular() and n_starts is None and not self._hopeless():
            self._explore(self._field)
        if n_starts != 1 or incumbent is not None or not self._found_regular():
            self._improve()
        if self.sampled:
            self._carry_over()

    def refine(self, fit: Stack) -> None:
        """Search only the ends of a fit's supports."""
        self._use(self._full.data)
        self._enter(fit, start=-1)
        if self.candidates:
            given = self.candidates[0]
            self._search_ends()
            self.candidates = self.candidates[:1] if self.candidates[0] is not given else []

    def _found_regular(self) -> bool:
        return bool(self.candidates) and (self._full.rules.floored or not self.candidates[0].flaws)

    def _hopeless(self) -> bool:
        return all(record.failed for record in self.records)

    def _explore(self, count: int) -> None:
        for done in range(0, count, self._field):
            self._enter(self._starter.fresh(min(self._field, count - done)))

    def _enter(self, origins: Stack, start: int | None = None) -> bool:
        """Race some starts, new or descended from `start`. Returns whether one takes the lead."""
        finalists, records = race(self._engine, origins, self._tolerance, self._tick)
        if start is None:
            self.first_origin = origins.take(np.zeros(1, int))
        first, leader = len(self.records), self.candidates[:1]
        self.records += records if start is None else []
        for finalist in finalists:
            finalist = finalist._replace(start=first + finalist.start if start is None else start)
            margin = self._tolerance.atol
            place = sum(not finalist.beats(other, margin) for other in self.candidates)
            if not place or self.candidates[place - 1].beats(finalist, margin):
                self.candidates.insert(place, finalist)
        del self.candidates[4:]
        return bool(self.candidates) and (not leader or self.candidates[0] is not leader[0])

    def _improve(self) -> None:
        """Move the leader's components and ends, one at a time, for as long as that helps."""
        movable = any(node.n_components > 1 for node in self._layout.mixtures)
        for _ in range(self._layout.width if self.candidates else 0):
            self._search_ends()
            best = self.candidates[0]
            count = max(self._field // int(os.environ.get("MOV", 2)), _FEWEST_STARTS)
            if not (
                movable and self._enter(self._starter.relocated(best.stack, count), best.start)
            ):
                break

    def _search_ends(self) -> None:
        """EM cannot move the end of a support past a row, so ends are tried one by one."""
        for _ in range(20):
            trials = varied_ends(self._layout, self._engine.data, lambda: self.candidates[0].stack)
            if not sum(self._enter(stack, self.candidates[0].start) for stack in trials):
                break

    def _carry_over(self) -> None:
        """Add the rows that the sample's fit explains worst, then move to ever larger samples."""
        for _ in range(4):
            if not self.candidates:
                return
            leader = self.candidates[0]
            log_density = self._full.log_densities(loosened(leader.stack))[0]
            self._sampler.insist_on_worst(log_density, self._size // 20)
            self._rerace(self._sampler.sample(self._size))
            if not self.candidates:
                self._explore(self._field)
            self._improve()
            if np.isfinite(log_density).all():
                break
        size = self._size
        while len(self.candidates) > 1 and (size := size * _GROWTH) < self._full.data.n / 2:
            self._rerace(self._sampler.sample(size))
            del self.candidates[2:]
        self.candidates = [c._replace(stack=loosened(c.stack)) for c in self.candidates]

    def _rerace(self, data: Data) -> None:
        self._use(data)
        earlier, self.candidates = self.candidates, []
        for candidate in earlier:
            self._enter(loosened(candidate.stack), candidate.start)
