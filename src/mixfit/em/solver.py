"""From one model to its best run: the given start, a search where that is not enough, then floors."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..data import Data
from ..distributions.base import Distribution
from ..errors import FitError
from ..stacks.stack import Layout, Stack
from .collapse import count_lost
from .engine import Engine
from .loop import Observer, Run, climb
from .methods import Method
from .result import Start
from .search import Search
from .starts import Starter
from .stopping import StopReason, Tolerance


@dataclass(frozen=True)
class Settings:
    method: Method
    maxiter: int
    tolerance: Tolerance
    n_starts: int | None
    rng: np.random.Generator
    threads: int
    observe: Observer
    tick: Callable[[float], None]


class Outcome(NamedTuple):
    run: Run
    collapsed: float  # directions and components; infinite if the run broke off
    lost: float
    n_passes: int

    @property
    def merit(self) -> tuple[bool, float, float]:
        """A collapsed fit never beats a regular one, whatever its likelihood."""
        return (
            self.run.stop_reason is StopReason.CALLBACK,
            -self.collapsed - self.lost,
            self.run.loglik,
        )

    @property
    def final(self) -> bool:
        return self.run.stop_reason is StopReason.CALLBACK or not (self.collapsed or self.lost)

    @property
    def record(self) -> Start:
        run = self.run
        return Start(run.loglik, len(run.history), run.stop_reason, bool(self.collapsed))


class Solver:
    def __init__(self, model: Distribution, data: Data, settings: Settings) -> None:
        self._model, self._data, self._settings = model, data, settings
        self._layout = Layout(model._bound(data, range(data.d), 0), data.d)
        self.records: list[Start] = []
        self.error: FitError | None = None

    def solve(self) -> Outcome | None:
        """The best outcome; or None, with the reason in `error`."""
        outcomes = self._attempt(floored=False)
        hopeless = all(record.failed for record in self.records)
        if not (hopeless or any(outcome.final for outcome in outcomes)):
            outcomes += self._attempt(floored=True)
        return max(outcomes, key=lambda outcome: outcome.merit, default=None)

    def _attempt(self, floored: bool) -> list[Outcome]:
        settings, layout = self._settings, self._layout
        self._rules, n_starts = settings.method._rules._replace(floored=floored), settings.n_starts
        complete = self._model._complete
        given = self._run(layout.given) if complete else None
        outcomes = [] if given is None else [given]
        if not layout.mixtures:  # one optimum, which the data lead to if the given values cannot
            outcomes = outcomes or self._run_from_data()
            self.records += [outcome.record for outcome in outcomes]
            return outcomes
        if given is not None:
            self.records.append(given.record)
            if given.run.stop_reason is StopReason.CALLBACK:
                return outcomes
        broken = given is not None and self._needs_repair(given, floored)
        if broken or not complete or (n_starts or 1) > 1:
            more = n_starts and (n_starts - complete or None)
            incumbent = given.run.best.stack if given and broken else None
            outcomes += self._search(
                lambda search: search.run(more, incumbent), keep_given=not complete
            )
        elif given is not None and layout.free_ends and settings.method._thorough:
            outcomes += self._search(
                lambda search: search.refine(given.run.best.stack), keep_given=False
            )
        return outcomes

    def _needs_repair(self, given: Outcome, floored: bool) -> bool:
        if self._layout.foreign and self._settings.method._overrides("assign"):
            return False  # its m_step may take only the whole rows that the method deals it
        twins = self._model._has_twins and given.run.stop_reason is StopReason.CONVERGED
        return bool(given.lost or twins or (given.collapsed and not floored))

    def _run(self, start: Stack, record: bool = True) -> Outcome | None:
        settings = self._settings
        engine = Engine(self._data, settings.threads, self._rules)
        try:
            ascent = settings.method._begin(engine, start, settings.tolerance, settings.rng)
            run = climb(ascent, settings.maxiter, settings.observe)
        except FitError as error:
            self._fail(error, record)
            return None
        collapsed, lost = float(ascent.collapsed[0]), 0.0
        if run.stop_reason is StopReason.COLLAPSED:
            collapsed = math.inf
        elif run.stop_reason is StopReason.CONVERGED:
            collapsed, lost = collapsed + run.best.thinly_held()[0], count_lost(run.best)[0]
        return Outcome(run, collapsed, lost, engine.n_passes)

    def _fail(self, error: FitError, record: bool) -> None:
        self.error = self.error or error
        if record:
            self.records.append(Start(-math.inf, 0, StopReason.FAILED, error=str(error)))

    def _run_from_data(self) -> list[Outcome]:
        self.records, self.error = [], None
        starter = Starter(self._layout, self._data, not self._model._complete, self._settings.rng)
        outcome = self._run(starter.fresh(1))
        return [] if outcome is None else [outcome]

    def _search(self, action: Callable[[Search], None], keep_given: bool) -> list[Outcome]:
        """Search, then run the winner by the user's method, or the next if it proves flawed."""
        settings = self._settings
        engine = Engine(self._data, settings.threads, self._rules)
        search, outcomes = Search(self._layout, engine, keep_given, settings.rng, settings.tick), []
        try:
            action(search)
        except FitError as error:  # from a user's component
            self._fail(error, record=True)
            return []
        offset = len(self.records)
        self.records += search.records
        if search.records and all(record.failed for record in search.records):
            self._fail(engine.explain_failure(search.first_origin), record=False)
            self.records[offset:] = [replace(r, error=str(self.error)) for r in search.records]
        for candidate in search.candidates:
            # From its origin, so that the history and the callback see the whole climb.
            replay = not (search.sampled or settings.method._overrides("assign"))
            outcome = self._run(candidate.origin, record=False) if replay else None
            if outcome is None or self._fell_short(outcome, candidate.loglik, candidate.flaws):
                outcome = self._run(candidate.stack, record=False)
            if outcome is not None:
                outcomes.append(outcome)
                self.records[offset + candidate.start] = outcome.record
                if outcome.final or outcome.collapsed <= candidate.flaws:
                    break
        return outcomes

    def _fell_short(self, outcome: Outcome, loglik: float, flaws: float) -> bool:
        if outcome.run.stop_reason in (StopReason.CALLBACK, StopReason.MAXITER):
            return False
        return outcome.merit[1:] < (-flaws, loglik - 0.005 * self._data.unit_scale)
