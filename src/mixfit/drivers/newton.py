"""The numerical M-step: Newton's method on every copy and column at once, under constraints."""

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ..kernels import Array
from .parameters import Parameters, pool, where
from .step import AnyStep

# From parameters of shape `(trials, M, columns)`, to weighted log-likelihoods of that shape.
Objective = Callable[[Parameters], Array]
Derivatives = tuple[Array, Array, Array]  # a value, its gradient and its Hessian

NEWTON_NANOSECONDS = 2e6  # about what `maximize` takes by finite differences
LONGEST_MOVE = 2.0  # in each parameter's natural step
_SPACING = 1e-4  # of finite differences, likewise
_MAX_STEPS = 100


class Outlook(NamedTuple):
    """Newton's view from a point, for each independent problem. Values are per unit of weight."""

    value: Array
    move: Array
    promise: Array  # the gradient times the move
    short: Array  # whether the move is small enough to take on trust


def ascend(
    point: Array,
    look: Callable[[Array], Outlook],
    here: Outlook | None = None,
    enough: float = 1e-10,
) -> Array:
    """Newton's moves, shortened until they gain, until they promise next to nothing."""
    here = here or look(point)
    length = np.ones(here.value.shape)
    for _ in range(_MAX_STEPS):
        if not (live := length * here.promise > enough).any():
            break
        trial = point + where(live, (length.T * here.move.T).T, np.zeros(()))
        there = look(trial)
        better = live & (there.value > here.value)
        point = where(better, trial, point)
        length = np.where(better, 1.0, length / np.where(live, 4, 1))
        here = Outlook(*(where(better, new, old) for new, old in zip(there, here, strict=True)))
    return where(here.short & (length == 1), point + here.move, point)


def maximize(
    p: Parameters,
    objective: Objective,
    step: AnyStep,
    *,
    totals: Array | None = None,
    reach: Array | float = 1.0,
    ends: bool = False,
) -> Parameters:
    """Maximise over the free scalar parameters that are smooth, by finite differences.

    `reach` is the data's spread, which bounds the natural step of a parameter that declares none.
    With `ends`, the ends of the support move too.
    """
    names = [n for n, d in step.binding.domains.items() if d.smooth or (ends and d.bounds_support)]
    if not names:
        return p
    problem = _Differenced(
        p, names, step, step.totals if totals is None else totals, objective, reach
    )
    return problem.decoded(problem.unstuck(ascend(problem.start(), problem.look)))


def maximize_exactly(
    p: Parameters, derivatives: Callable[[Parameters], Derivatives], step: AnyStep
) -> Parameters:
    """The same, given `(M, columns)` values and their derivatives in the domains' coordinates."""
    problem = _Problem(p, list(p), step, step.totals)

    def look(point: Array) -> Outlook:
        return problem.outlook(derivatives(problem.decoded(point)), 1 / problem.pooled, 1.0)

    return problem.decoded(ascend(problem.start(), look))


class _Problem:
    """Some parameters as points of shape `(..., M, columns, parameters)`, under constraints."""

    def __init__(self, p: Parameters, names: list[str], step: AnyStep, totals: Array) -> None:
        self.p, self.totals, self.shape = p, totals, p[names[0]].shape
        self.domains = {name: step.binding.domains[name] for name in names}
        self.counts = [step.constraints.shared.get(name, 1) for name in names]
        self.held = [
            np.broadcast_to(False if h is None else h, self.shape) for h in map(step.held, names)
        ]
        self.free, self.group = ~np.stack(self.held, axis=-1), max(self.counts)
        self.ties = Ties(self.counts)
        self.pooled = np.maximum(pool(totals, self.group), 1e-300)

    def start(self) -> Array:
        return self.tied([d.encode(d.interior(self.p[name])) for name, d in self.domains.items()])

    def decoded(self, points: Array) -> Parameters:
        columns = zip(self.domains.items(), np.moveaxis(points, -1, 0), self.held, strict=True)
        return self.p.but(**{n: np.where(h, self.p[n], d.decode(c)) for (n, d), c, h in columns})

    def tied(self, arrays: Sequence[Array | float]) -> Array:
        """One array for each parameter, averaged over the copies that share it."""
        pairs = zip(arrays, self.counts, strict=True)
        return np.stack([pool(np.broadcast_to(a, self.shape), c) / c for a, c in pairs], axis=-1)

    def outlook(self, derivatives: Derivatives, factor: Array, spacing: Array | float) -> Outlook:
        """`factor` puts them per unit of the tied copies' weight."""
        (value, gradient, hessian), free = derivatives, self.free
        gradient = np.where(free & np.isfinite(gradient), gradient * factor[..., None], 0.0)
        both = free[..., None] & free[..., None, :] & np.isfinite(hessian)
        hessian = np.where(both, hessian * factor[..., None, None], 0.0)
        move = np.where(free, self.ties.move(gradient, hessian, LONGEST_MOVE), 0.0)
        return Outlook(
            pool(np.where(self.totals > 0, value * factor, 0.0), self.group),
            move * spacing,
            pool((gradient * move).sum(axis=-1), self.group),
            pool(np.abs(move).max(axis=-1), self.group) < _SPACING,
        )


class _Differenced(_Problem):
    def __init__(
        self,
        p: Parameters,
        names: list[str],
        step: AnyStep,
        totals: Array,
        objective: Objective,
        reach: Array | float,
    ) -> None:
        super().__init__(p, names, step, totals)
        self._objective, self._penalty = objective, step.penalty
        elastic = [domain.elastic for domain in self.domains.values()]
        self._stretch = self.tied([np.minimum(reach, 1.0) if own else 1.0 for own in elastic])
        self._most = self.tied([np.maximum(10 * reach, 1.0) if own else 1.0 for own in elastic])
        self._walled = np.zeros(self.shape, bool)  # where some trial has left the support

    def look(self, point: Array) -> Outlook:
        """Each difference's spacing adapts until the curvature that it sees is of order 1."""
        steps = self._natural_steps(point)
        for attempt in range(8):
            found = _differences(self._values, point, steps * self._stretch, self.free)
            bends = self.tied([*np.moveaxis(np.abs(found[2].diagonal(axis1=-2, axis2=-1)), -1, 0)])
            wanted = np.minimum(self._stretch / np.sqrt(bends.clip(1e-6, 1e8)), self._most)
            unsettled = self.free & (np.abs(np.log(wanted / self._stretch)) > 4)
            if attempt == 7 or not unsettled.any():
                break
            self._stretch[unsettled] = wanted[unsettled]
        return self.outlook(found, self.totals / self.pooled, steps * self._stretch)

    def unstuck(self, point: Array) -> Array:
        if self.group > 1 or not (stuck := self._walled & (self.totals > 0)).any():
            return point
        steps = self._natural_steps(point) * self._stretch
        return _grope(self._values, point, steps * (self.free & stuck[..., None]))

    def _natural_steps(self, point: Array) -> Array:
        return self.tied([d.natural_step(self.decoded(point)) for d in self.domains.values()])

    def _values(self, points: Array) -> Array:
        found = self._objective(trials := self.decoded(points))
        found = found if self._penalty is None else found + self._penalty(trials)
        self._walled |= ~np.isfinite(found).all(axis=0) & (len(found) > 1)
        return np.asarray(found / np.maximum(self.totals, 1e-300))


def _grope(values: Callable[[Array], Array], point: Array, steps: Array) -> Array:
    """An evolution strategy, for a maximum on the wall of a support, where Newton cannot slide.

    The cloud of trials takes the shape of its best few, and so lines up with the wall.
    """
    rng, n, best = np.random.default_rng(0), point.shape[-1], values(point[None])[0]
    shape = np.broadcast_to(0.1 * np.eye(n), (*point.shape, n))
    for _ in range(_MAX_STEPS):
        offsets = np.einsum("...ij,tj->t...i", shape, rng.standard_normal((24, n)))
        found = np.nan_to_num(values(point + offsets * steps), nan=-np.inf)
        elite = np.take_along_axis(offsets, np.argsort(-found, axis=0)[:5, ..., None], axis=0)
        gained = found.max(axis=0) > best
        point = where(gained, point + elite[0] * steps, point)
        best = np.maximum(best, found.max(axis=0))
        spread = 0.6 * shape @ shape.mT + 0.08 * np.einsum("t...i,t...j->...ij", elite, elite)
        sizes, axes = np.linalg.eigh(spread * np.where(gained, 1.5, 0.7)[..., None, None])
        shape = axes * np.sqrt(np.abs(sizes))[..., None, :]
        if np.abs(shape * (steps != 0)[..., None]).max() < 1e-7:
            break
    return point


def _differences(
    values: Callable[[Array], Array], point: Array, steps: Array, free: Array
) -> Derivatives:
    """Central differences, along the axes on which some copy is free."""
    n = point.shape[-1]
    active = np.flatnonzero(free.reshape(-1, n).any(axis=0))
    axes, pairs = np.eye(n)[active], list(combinations(range(len(active)), 2))
    offsets = np.concatenate([axes, np.array([axes[i] + axes[j] for i, j in pairs]).reshape(-1, n)])
    offsets = np.concatenate([np.zeros((1, n)), offsets, -offsets])
    found = np.moveaxis(values(point + _SPACING * offsets[:, None, None] * steps), 0, -1)
    centre, (ahead, behind) = found[..., :1], np.split(found[..., 1:] - found[..., :1], 2, axis=-1)
    bends = (ahead + behind) / _SPACING**2
    # Next to the wall of a support, the only slope that counts is one that leads away from it.
    slopes = np.where(
        np.isfinite(bends), (ahead - behind) / 2, np.fmax(ahead, 0) - np.fmax(behind, 0)
    )
    bends = np.where(np.isfinite(bends), bends, -1.0 * (np.arange(bends.shape[-1]) < len(active)))
    gradient, hessian = np.zeros(point.shape), np.zeros((*point.shape, n))
    gradient[..., active] = slopes[..., : len(active)] / _SPACING
    hessian[..., active, active] = bends[..., : len(active)]
    for position, (i, j) in enumerate(pairs, len(active)):
        cross = (
            (bends[..., position] - bends[..., i] - bends[..., j]) / 2 * (bends[..., position] != 0)
        )
        hessian[..., active[i], active[j]] = hessian[..., active[j], active[i]] = cross
    return centre[..., 0], gradient, hessian


class Ties:
    """Coordinates of which each has one value in so many copies."""

    def __init__(self, counts: list[int]) -> None:
        self.counts, self.group = counts, max(counts)
        group = self.group
        # Which unknown each coordinate of each copy in a group of tied copies is.
        labels = [
            j * group + k % (group // count) for k in range(group) for j, count in enumerate(counts)
        ]
        self._unknowns = (np.array(labels)[:, None] == sorted(set(labels))).reshape(
            group, len(counts), -1
        ) * 1.0

    def averaged(self, point: Array) -> Array:
        for count in set(self.counts) - {1}:
            point = np.where(np.equal(self.counts, count), pool(point, count) / count, point)
        return point

    def move(self, gradient: Array, hessian: Array, longest: float) -> Array:
        """An uphill move that is the same for the copies that share a coordinate."""
        slope = np.einsum(
            "kcp,kpu->cu", gradient.reshape(self.group, -1, len(self.counts)), self._unknowns
        )
        curvatures, directions = np.linalg.eigh(self._of_unknowns(hessian))
        along = np.einsum("cuv,cu->cv", directions, slope)
        along /= np.maximum(np.abs(curvatures), np.abs(along) / longest + 1e-12)
        return self._by_copy(np.einsum("cuv,cv->cu", directions, along)).reshape(gradient.shape)

    def flattest(self, hessian: Array) -> Array:
        """For each copy, its part in the direction along which its group curves the least."""
        return self._by_copy(np.linalg.eigh(-self._of_unknowns(hessian))[1][:, :, 0]).reshape(
            hessian.shape[:-1]
        )

    def _of_unknowns(self, hessian: Array) -> Array:
        (group, n, _), unknowns = self._unknowns.shape, self._unknowns
        if group == 1:
            return hessian.reshape(-1, n, n)
        bend = (hessian.reshape(group, -1, n, n) @ unknowns[:, None]).swapaxes(0, 1)
        return np.asarray(
            unknowns.reshape(group * n, -1).T @ bend.reshape(len(bend), group * n, -1)
        )

    def _by_copy(self, values: Array) -> Array:
        return np.asarray(np.einsum("cu,kpu->kcp", values, self._unknowns))
