"""From one model to its best run: the given start, a search if need be, and the winner's climb."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, cast

import numpy as np

from ..data import Data
from ..distributions.base import Distribution
from ..drivers.step import Rules
from ..em.collapse import has_empty_component, has_near_twins
from ..em.engine import Engine, Pass
from ..em.failure import explain_failure
from ..em.loop import Observer, Run, climb
from ..em.methods import AcceleratedEM, Method
from ..em.stopping import MAXITER, Start, StopReason, Tolerance, default_atol
from ..errors import FitError
from ..model.layout import Layout
from ..model.stack import Stack
from ..priors import Prior, under
from ..search.arena import Arena, Meter
from ..search.evidence import verdict_on
from ..search.lone import lone_start
from ..search.maxima import Maximum, ranked
from ..search.search import Findings, Plan, carried, search
from ..search.starts import fresh
from .variational import Limits, VariationalEM, variational_run

_SEARCH_SHARE = 0.7  # of the time that is left; the rest is for the winner's climb
_PILOT_RTOL = 1e-5
_CHEAP = 1e6  # nanoseconds an iteration, up to which climbing twice is not felt


@dataclass(frozen=True)
class Settings:
    rng: np.random.Generator
    threads: int
    atol: float | None = None  # None for the default
    rtol: float = 0.0
    method: Method = field(default_factory=AcceleratedEM)
    maxiter: int = MAXITER
    n_starts: int | None = None
    deadline: float = math.inf  # by `time.monotonic`
    observe: Observer = lambda iteration, current: False
    tick: Callable[[float], None] = lambda loglik: None
    prior: Prior | None = None
    replay: bool = False  # whether a search's winner climbs again from its origin, for the history

    def tolerance(self, layout: Layout, data: Data) -> Tolerance:
        """The default method's is for observations of weight 1, whatever the weights' scale."""
        if self.atol is None:
            size = layout.complexity if self.method._thorough else 0
            return Tolerance(default_atol(size) * data.unit, self.rtol)
        return Tolerance(self.atol * (data.unit if self.method._thorough else 1.0), self.rtol)


class Solution(NamedTuple):
    model: Distribution  # as it was specified
    run: Run  # by the user's method, on all the rows
    starts: list[Start]
    findings: Findings | None = None  # if there was a search; the run's maximum is the first


def solve(
    model: Distribution,
    data: Data,
    settings: Settings,
    neighbours: Sequence[Stack] | None = None,
    thorough: bool = True,
) -> Solution:
    """Given `neighbours`, the fits of like models, the model's own free values are ignored."""
    bound = model._bound(data, range(data.d), 0)._named(model.columns or data.schema.names)
    layout, own, now = bound._stack_for(data).layout, settings.method._rules, time.monotonic()
    for slot in layout.slots:
        cast(Distribution, slot.family)._check_data(data, slot.columns)
    meter = Meter(now + _SEARCH_SHARE * (settings.deadline - now), settings.tick)
    rules, keep_given = Rules(ridge=own.ridge, whole_weights=own.hold_small), not model._complete
    keep_given &= neighbours is None
    arena = Arena(layout, data, data, rules, keep_given, settings.threads, settings.rng, meter)
    if isinstance(settings.method, VariationalEM):
        if settings.prior:
            raise TypeError("VariationalEM has priors of its own, so it takes no prior=")
        tolerance = settings.tolerance(layout, data)
        limits = Limits(tolerance, settings.maxiter, settings.observe, settings.deadline)
        run = variational_run(settings.method, arena, model._complete, settings.n_starts, limits)
        return Solution(model, run, [run.record])
    if settings.prior:
        return _with_prior(model, arena, settings, settings.prior, neighbours, thorough)
    if not layout.mixtures:
        return _without_search(model, arena, settings)
    if neighbours is not None or not model._complete:
        plan = Plan(settings.n_starts, neighbours or (), thorough)
        return _concluded(model, settings, search(arena, plan))
    return _from_given(model, arena, settings)


def _with_prior(
    model: Distribution,
    arena: Arena,
    settings: Settings,
    prior: Prior,
    neighbours: Sequence[Stack] | None,
    thorough: bool,
) -> Solution:
    """A fit without it shows what the components have in common, and then one with it does."""
    if arena.data.schema.window or settings.method._custom:
        raise TypeError("a prior cannot be combined with truncation, or with a method of your own")
    if prior.towards is not None:
        run = _finish(arena, settings, under(prior, arena, prior._start(arena)))
        return Solution(model, run, [run.record])
    thorough &= len(arena.layout.mixtures) > prior._by_class  # or else no row is in doubt
    pilot = solve(model, arena.data, _quiet(settings), neighbours, thorough)
    return shrunk(pilot, settings, thorough)


def shrunk(pilot: Solution, settings: Settings, thorough: bool) -> Solution:
    """Done thoroughly, the prior is settled twice: a first fit flatters its own rows."""
    at, prior, meter = pilot.run.best, settings.prior or Prior(), Meter(math.inf, settings.tick)
    stack, data = at.stack, at.engine.data
    arena = Arena(stack.layout, data, data, Rules(), False, settings.threads, settings.rng, meter)
    if thorough and stack.layout.mixtures:
        stack = _finish(arena, _quiet(settings), under(prior, arena, stack)).best.stack
    return Solution(pilot.model, _finish(arena, settings, under(prior, arena, stack)), pilot.starts)


def _quiet(settings: Settings) -> Settings:
    """For a fit that serves only to settle a prior."""
    own = Settings(settings.rng, settings.threads, rtol=_PILOT_RTOL, deadline=settings.deadline)
    return replace(own, n_starts=settings.n_starts, tick=settings.tick)


def _without_search(model: Distribution, arena: Arena, settings: Settings) -> Solution:
    """The data lead to its one optimum, even if the given values cannot."""
    starts: list[Start] = []
    if model._complete:
        try:
            run = _finish(arena, settings, Stack.given(arena.layout))
            return Solution(model, run, [run.record])
        except FitError as error:
            starts.append(Start.failure(error))
    run = _finish(arena, settings, lone_start(arena))
    return Solution(model, run, [*starts, run.record])


def _from_given(model: Distribution, arena: Arena, settings: Settings) -> Solution:
    """A search runs only if more starts are asked for, or this one breaks."""
    further = settings.n_starts - 1 if settings.n_starts else 0
    try:
        given = _run(arena, settings, Stack.given(arena.layout), floored=False)
    except FitError as error:
        if not further:
            raise
        found = _concluded(model, settings, search(arena, Plan(further)))
        return found._replace(starts=[Start.failure(error), *found.starts])
    alone = Solution(model, given, [given.record])
    if given.interrupted:
        return alone
    if further or _needs_repair(model, given, settings.method):
        plan = Plan(settings.n_starts if further else None, [given.best.stack])
        found = _concluded(model, settings, search(arena, plan))
    elif moved := _with_ends_moved(arena, given, settings.method):
        found = _concluded(model, settings, Findings(arena, moved, list(alone.starts)))
    else:
        return alone
    if given.stop_reason is StopReason.COLLAPSED:
        given = _run(arena, settings, Stack.given(arena.layout), floored=True)
    starts = [given.record, *found.starts[1:]]  # the search's first start is this one's end
    pair = [_as_maximum(run, frozenset()) for run in (given, found.run)]
    if found.run.interrupted or ranked(arena, pair)[0].stack is pair[1].stack:
        return found._replace(starts=starts)
    return Solution(model, given, starts)


def _as_maximum(run: Run, starts: frozenset[int]) -> Maximum:
    return Maximum(run.best.stack, None, verdict_on(run), starts)


def _with_ends_moved(arena: Arena, given: Run, method: Method) -> list[Maximum]:
    """The maximum that it reaches if its ends may move, unless that is the same."""
    if not (arena.layout.free_ends and method._thorough):
        return []
    moved = carried(arena, [_as_maximum(given, frozenset({0}))])
    return [each for each in moved if each.verdict.objective > given.objective + arena.margin]


def _needs_repair(model: Distribution, given: Run, method: Method) -> bool:
    if given.flaw or given.stop_reason is not StopReason.CONVERGED:
        return bool(given.flaw)
    suspect = method._thorough or model._has_twins
    return has_empty_component(given.best) or (suspect and has_near_twins(given.best))


def _concluded(model: Distribution, settings: Settings, found: Findings) -> Solution:
    """Climb the best maximum by the user's method, or the next if that proves flawed."""
    arena, starts = found.arena, list(found.starts)
    whole = arena.on(arena.all_rows)
    runs: dict[int, Run] = {}
    errors: list[FitError] = []
    for place, maximum in enumerate(found.maxima):
        if any(earlier.flaw <= maximum.verdict.flaw for earlier in runs.values()):
            continue
        try:
            run = runs[place] = _climbed(arena, settings, maximum)
        except FitError as error:
            errors.append(error)
            continue
        starts[min(maximum.starts)] = run.record
        costly = whole.nanoseconds > _CHEAP or time.monotonic() > settings.deadline
        if run.interrupted or run.flaw <= maximum.verdict.flaw or costly:
            break
    if not runs:
        raise errors[0] if errors else explain_failure(whole.engine, fresh(arena, 1))
    best = min(runs, key=lambda place: (not runs[place].interrupted, runs[place].flaw))
    return Solution(model, runs[best], starts, found._replace(maxima=found.maxima[best:]))


def _climbed(arena: Arena, settings: Settings, maximum: Maximum) -> Run:
    """From the start's origin if that is cheap, so that the history shows its whole climb."""
    whole, floored = arena.on(arena.all_rows), bool(maximum.verdict.flaw)
    replay = settings.replay and not (arena.is_sample or settings.method._overrides("assign"))
    if replay and maximum.origin and (arena.nanoseconds < _CHEAP or not settings.maxiter):
        run = _run(whole, settings, maximum.origin, floored)
        gap = (run.objective - maximum.verdict.objective) / arena.margin
        arrived = -0.1 < gap < 1  # the search stops a little short, so it may end a little higher
        if arrived or run.interrupted or not settings.maxiter:
            return run
    start = maximum.stack.loosened() if arena.is_sample else maximum.stack
    return _floored(whole, settings, start) if floored else _finish(whole, settings, start)


def _finish(arena: Arena, settings: Settings, start: Stack) -> Run:
    """Only if the run ends in a collapse are spreads held at a floor, in a second one."""
    run = _run(arena, settings, start, floored=False)
    collapsed = run.stop_reason is StopReason.COLLAPSED
    return _floored(arena, settings, run.best.stack) if collapsed else run


def _floored(arena: Arena, settings: Settings, start: Stack) -> Run:
    widened = Pass(arena.engine, start).update(arena.rules._replace(floored=True)).stack
    return _run(arena, settings, widened, floored=True)


def _run(arena: Arena, settings: Settings, start: Stack, floored: bool) -> Run:
    engine = Engine(arena.data, arena.threads, settings.method._rules._replace(floored=floored))
    tolerance = settings.tolerance(arena.layout, arena.data)
    ascent = settings.method._begin(engine, start, tolerance, arena.rng)
    return climb(ascent, settings.maxiter, settings.observe, settings.deadline)
