"""From one model to its best run: the given start, a search if need be, then floors."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ..data import Data
from ..distributions.base import Distribution
from ..em.collapse import LOST, count_flaws, has_empty_component, has_near_twins
from ..em.engine import Engine
from ..em.failure import explain_failure
from ..em.loop import Observer, Run, climb
from ..em.methods import AcceleratedEM, Method
from ..em.stopping import MAXITER, Start, StopReason, Tolerance
from ..errors import FitError
from ..search.lone import lone_start
from ..search.race import Candidate
from ..search.search import Search
from ..stacks.stack import Stack

_SAME_OPTIMUM = 0.005  # in log-likelihood


@dataclass(frozen=True)
class Settings:
    rng: np.random.Generator
    threads: int
    tolerance: Tolerance
    method: Method = field(default_factory=AcceleratedEM)
    maxiter: int = MAXITER
    n_starts: int | None = None
    observe: Observer = lambda iteration, current: False
    tick: Callable[[float], None] = lambda loglik: None
    replay: bool = False  # whether a search's winner climbs again from its origin, for the history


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
        return Start(self.run.loglik, len(self.run.history), self.run.stop_reason, self.flaws > 0)


class Solver:
    """Only if every run ends in a collapse are spreads held at a floor, in a second attempt."""

    def __init__(self, model: Distribution, data: Data, settings: Settings) -> None:
        self.model, self._data, self._settings = model, data, settings
        bound = model._bound(data, range(data.d), 0)._named(model.columns or data.form.names)
        self._layout = bound._layout_for(data)
        self.records: list[Start] = []
        self._error: FitError | None = None

    @property
    def failure(self) -> FitError:
        """Why there was no outcome."""
        return self._error or FitError("every start collapsed; fit fewer components")

    def solve(self) -> Outcome | None:
        """The best outcome; or None, with the reason in `failure`."""
        return self._with_floors_if_needed(self._attempt)

    def solve_near(self, neighbours: Sequence[Stack], thorough: bool) -> Outcome | None:
        """The same from the fits of like models, with the model's own free values ignored."""
        return self._with_floors_if_needed(
            lambda floored: self._search(lambda s: s.run_near(neighbours, thorough), floored, False)
        )

    def _with_floors_if_needed(self, attempt: Callable[[bool], list[Outcome]]) -> Outcome | None:
        outcomes = attempt(False)
        settled = any(
            o.interrupted or not o.flaws or o.run.best.engine.rules.floored for o in outcomes
        )
        if not settled and (outcomes or self._error is None):
            outcomes += attempt(True)
        return max(outcomes, key=lambda outcome: (outcome.interrupted, outcome.merit), default=None)

    def _attempt(self, floored: bool) -> list[Outcome]:
        layout, complete, n_starts = self._layout, self.model._complete, self._settings.n_starts
        given = self._run_and_record(layout.given, floored) if complete else None
        if given is None and not layout.mixtures:  # the data lead to its one optimum
            start = lone_start(layout, self._engine(floored), not complete, self._settings.rng)
            given = self._run_and_record(start, floored)
        outcomes = [] if given is None else [given]
        if not layout.mixtures or (given and given.interrupted):
            return outcomes
        if not complete:
            return self._search(lambda search: search.run(n_starts, None), floored, keep_given=True)
        further = n_starts - 1 if n_starts else 0
        broken = given.run.best.stack if given and self._needs_repair(given, floored) else None
        if broken or further:
            found = self._search(lambda search: search.run(further or None, broken), floored, False)
        elif given and layout.free_ends and self._settings.method._thorough:
            found = self._search(lambda search: search.refine(given.run.best.stack), floored, False)
        else:
            return outcomes
        return outcomes + [o for o in found if not (given and self._matches(given, *o.merit))]

    def _needs_repair(self, given: Outcome, floored: bool) -> bool:
        if given.flaws >= (LOST if floored else 1):
            return True
        if given.run.stop_reason is not StopReason.CONVERGED:
            return False
        suspect = self._settings.method._thorough or self.model._has_twins
        return has_empty_component(given.run.best) or (suspect and has_near_twins(given.run.best))

    def _matches(self, outcome: Outcome, soundness: float, loglik: float) -> bool:
        return outcome.merit >= (soundness, loglik - _SAME_OPTIMUM * self._data.unit_scale)

    def _engine(self, floored: bool) -> Engine:
        rules = self._settings.method._rules._replace(floored=floored)
        return Engine(self._data, self._settings.threads, rules)

    def _run(self, start: Stack, floored: bool) -> Outcome | None:
        settings, engine = self._settings, self._engine(floored)
        try:
            ascent = settings.method._begin(engine, start, settings.tolerance, settings.rng)
            run = climb(ascent, settings.maxiter, settings.observe)
        except FitError as error:
            self._error = error
            return None
        flaws = math.inf if run.stop_reason is StopReason.COLLAPSED else ascent.collapsed[0]
        if run.stop_reason is StopReason.CONVERGED:
            flaws = count_flaws(run.best, ascent.collapsed)[0]
        return Outcome(run, float(flaws), engine.n_passes)

    def _run_and_record(self, start: Stack, floored: bool) -> Outcome | None:
        outcome = self._run(start, floored)
        self.records.append(self._failed_start() if outcome is None else outcome.record)
        return outcome

    def _failed_start(self) -> Start:
        return Start(-math.inf, 0, StopReason.FAILED, error=str(self._error))

    def _search(
        self, action: Callable[[Search], None], floored: bool, keep_given: bool
    ) -> list[Outcome]:
        """Search, then run the winner by the user's method, or the next if it proves flawed."""
        settings, offset, engine = self._settings, len(self.records), self._engine(floored)
        search = Search(self._layout, engine, keep_given, settings.rng, settings.tick)
        try:
            action(search)
        except FitError as error:  # from a user's component
            self._error = error
            self.records.append(self._failed_start())
            return []
        if search.all_failed:
            self._error = explain_failure(engine, search.starter.fresh(1))
        reason = str(self._error or "the likelihood is not finite")
        self.records += [replace(r, error=reason) if r.failed else r for r in search.records]
        if search.isolating is not None:
            return list(filter(None, [self._run_and_record(search.isolating, floored=True)]))
        outcomes = []
        for candidate in search.candidates:
            if outcome := self._finish(candidate, search.sampled, floored):
                outcomes.append(outcome)
                self.records[offset + candidate.start] = outcome.record
                if outcome.interrupted or outcome.flaws <= candidate.flaws:
                    break
        return outcomes

    def _finish(self, candidate: Candidate, sampled: bool, floored: bool) -> Outcome | None:
        """If possible from the start's origin, so that the history shows its whole climb."""
        settings = self._settings
        if settings.replay and not (sampled or settings.method._overrides("assign")):
            outcome = self._run(candidate.origin, floored)
            if outcome and (outcome.interrupted or settings.maxiter == 0):
                return outcome
            if outcome and self._matches(outcome, -candidate.flaws, candidate.loglik):
                return outcome
        return self._run(candidate.stack, floored)
