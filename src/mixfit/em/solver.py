"""From one model to its best run: the given start, a search if need be, then floors."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..data import Data
from ..distributions.base import Distribution
from ..errors import FitError
from ..stacks.stack import Layout, Stack
from .collapse import LOST, count_flaws
from .engine import Engine
from .loop import Observer, Run, climb
from .methods import Method
from .race import Candidate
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
    flaws: float  # as `count_flaws`; infinite if a collapse broke the run off
    n_passes: int

    @property
    def interrupted(self) -> bool:
        return self.run.stop_reason is StopReason.CALLBACK

    @property
    def merit(self) -> tuple[float, float]:
        """A collapsed fit never beats a regular one, whatever its likelihood."""
        return -self.flaws, self.run.loglik

    @property
    def record(self) -> Start:
        run = self.run
        return Start(run.loglik, len(run.history), run.stop_reason, self.flaws > 0)


class Solver:
    """Only if every run ends in a collapse are spreads held at a floor, in a second attempt."""

    def __init__(self, model: Distribution, data: Data, settings: Settings) -> None:
        self._model, self._data, self._settings = model, data, settings
        self._layout = Layout(model._bound(data, range(data.d), 0), data.d)
        self._rules = settings.method._rules
        self.records: list[Start] = []
        self.error: FitError | None = None

    def solve(self) -> Outcome | None:
        """The best outcome; or None, with the reason in `error`."""
        outcomes = self._attempt()
        settled = any(not outcome.flaws or outcome.interrupted for outcome in outcomes)
        if not (settled or self._rules.floored or all(record.failed for record in self.records)):
            self._rules = self._rules._replace(floored=True)
            outcomes += self._attempt()
        return max(outcomes, key=lambda outcome: (outcome.interrupted, outcome.merit), default=None)

    def _attempt(self) -> list[Outcome]:
        layout, complete, n_starts = self._layout, self._model._complete, self._settings.n_starts
        given = self._run_and_record(layout.given) if complete else None
        if given is None and not layout.mixtures:  # the data lead to its one optimum
            self.error = None
            given = self._run_and_record(
                Starter(layout, self._data, not complete, self._settings.rng).fresh(1)
            )
        outcomes = [] if given is None else [given]
        if not layout.mixtures or (given and given.interrupted):
            return outcomes
        broken = given.run.best.stack if given and self._needs_repair(given) else None
        if broken or not complete or (n_starts or 1) > 1:
            more = n_starts and (n_starts - complete or None)
            outcomes += self._search(lambda search: search.run(more, broken))
        elif given and layout.free_ends and self._settings.method._thorough:
            outcomes += self._search(lambda search: search.refine(given.run.best.stack))
        return outcomes

    def _needs_repair(self, given: Outcome) -> bool:
        if self._layout.foreign and self._settings.method._overrides("assign"):
            return False  # its m_step may take only the whole rows that the method deals it
        twins = self._model._has_twins and given.run.stop_reason is StopReason.CONVERGED
        return twins or given.flaws >= (LOST if self._rules.floored else 1)

    def _run(self, start: Stack) -> Outcome | None:
        settings = self._settings
        engine = Engine(self._data, settings.threads, self._rules)
        try:
            ascent = settings.method._begin(engine, start, settings.tolerance, settings.rng)
            run = climb(ascent, settings.maxiter, settings.observe)
        except FitError as error:
            self.error = error
            return None
        flaws = math.inf if run.stop_reason is StopReason.COLLAPSED else ascent.collapsed[0]
        if run.stop_reason is StopReason.CONVERGED:
            flaws = count_flaws(run.best, ascent.collapsed)[0]
        return Outcome(run, float(flaws), engine.n_passes)

    def _run_and_record(self, start: Stack) -> Outcome | None:
        outcome = self._run(start)
        self.records.append(self._failure() if outcome is None else outcome.record)
        return outcome

    def _failure(self) -> Start:
        return Start(-math.inf, 0, StopReason.FAILED, error=str(self.error))

    def _search(self, action: Callable[[Search], None]) -> list[Outcome]:
        """Search, then run the winner by the user's method, or the next if it proves flawed."""
        settings, offset = self._settings, len(self.records)
        engine = Engine(self._data, settings.threads, self._rules)
        search = Search(
            self._layout, engine, not self._model._complete, settings.rng, settings.tick
        )
        try:
            action(search)
        except FitError as error:  # from a user's component
            self.error = error
            self.records.append(self._failure())
            return []
        if search.records and all(record.failed for record in search.records):
            self.error = engine.explain_failure(search.starter.fresh(1))
        reason = str(self.error or "the likelihood is not finite")
        self.records += [replace(r, error=reason) if r.failed else r for r in search.records]
        if search.isolating is not None:
            self._rules = self._rules._replace(floored=True)
            return list(filter(None, [self._run_and_record(search.isolating)]))
        outcomes = []
        for candidate in search.candidates:
            if outcome := self._finish(candidate, search.sampled):
                outcomes.append(outcome)
                self.records[offset + candidate.start] = outcome.record
                if outcome.interrupted or outcome.flaws <= candidate.flaws:
                    break
        return outcomes

    def _finish(self, candidate: Candidate, sampled: bool) -> Outcome | None:
        """If possible from the start's origin, so that the history shows its whole climb."""
        if not (sampled or self._settings.method._overrides("assign")):
            outcome = self._run(candidate.origin)
            goal = -candidate.flaws, candidate.loglik - 0.005 * self._data.unit_scale
            cut_short = (StopReason.CALLBACK, StopReason.MAXITER)
            if outcome and (outcome.merit >= goal or outcome.run.stop_reason in cut_short):
                return outcome
        return self._run(candidate.stack)
