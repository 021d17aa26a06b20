"""The numerical M-step: Newton's method on every copy and column at once, under constraints."""

from collections.abc import Callable
from itertools import combinations
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ..kernels import Array
from .part import Part
from .step import Step, pool, where

Family = TypeVar("Family", bound=Part)
Derivatives = tuple[Array, Array, Array]  # a value, its gradient and its Hessian

NEWTON_NANOSECONDS = 2e6  # about what `maximize` takes by finite differences
LONGEST_MOVE = 2.0  # in each parameter's natural unit
_SPACING = 1e-4  # of finite differences, likewise
_MAX_STEPS = 100


class Survey(NamedTuple):
    """Newton's view from a point, for each independent problem. Values are per unit of weight."""

    value: Array
    move: Array
    promise: Array  # the gradient times the move
    short: Array  # whether the move is small enough to take on trust


def ascend(point: Array, survey: Callable[[Array], Survey]) -> Array:
    """Newton's moves, shortened until they gain, until they promise next to nothing."""
    here = survey(point)
    length = np.ones(here.value.shape)
    for _ in range(_MAX_STEPS):
        if not (live := length * here.promise > 1e-10).any():
            break
        trial = point + where(live, (length.T * here.move.T).T, np.zeros(()))
        there = survey(trial)
        better = live & (there.value > here.value)
        point = where(better, trial, point)
        length = np.where(better, 1.0, length / np.where(live, 4, 1))
        here = Survey(*(where(better, new, old) for new, old in zip(there, here, strict=True)))
    return where(here.short & (length == 1), point + here.move, point)


def maximize(
    part: Family,
    objective: Callable[[Family], Any],
    totals: Array,
    step: Step,
    *,
    exact: bool = False,
    reach: Array | float = 1.0,
    ends: bool = False,
) -> Family:
    """Maximise a weighted log-likelihood over the smooth scalar parameters that are free.

    `objective` gets parameters of shape `(trials, M, columns)` and returns values of that shape;
    or, if `exact`, gets `(M, columns)` and returns `Derivatives` in the parameters' coordinates.
    `reach` is the data's spread, which bounds the unit of a parameter that declares none.
    With `ends`, the ends of the support move too.
    """
    domains = {
        name: p for name, p in part._parameters.items() if p.smooth or (ends and name in part._ends)
    }
    if not domains:
        return part
    shape = part.__dict__[next(iter(domains))].shape
    counts = [step.constraints.shared.get(name, 1) for name in domains]
    held = [np.broadcast_to(False if (h := step.held(n)) is None else h, shape) for n in domains]
    free, group = ~np.stack(held, axis=-1), max(counts)
    own, common = np.maximum(totals, 1e-300), np.maximum(pool(totals, group), 1e-300)

    def decoded(points: Array) -> Family:
        columns = zip(domains.items(), np.moveaxis(points, -1, 0), held, strict=True)
        return part._with(
            **{n: np.where(h, part.__dict__[n], p.decode(c)) for (n, p), c, h in columns}
        )

    def tied(arrays: list[Any]) -> Array:
        pairs = zip(arrays, counts, strict=True)
        return np.stack([pool(np.broadcast_to(a, shape), c) / c for a, c in pairs], axis=-1)

    stretch = tied([np.minimum(reach, 1.0) if p.elastic else 1.0 for p in domains.values()])
    most_stretch = tied(
        [np.maximum(10 * reach, 1.0) if p.elastic else 1.0 for p in domains.values()]
    )
    walled = np.zeros(shape, bool)

    def values(points: Array) -> Any:
        found = objective(decoded(points)) / own
        walled[:] |= ~np.isfinite(found).all(axis=0) & (len(found) > 1)
        return found

    def differences(point: Array, units: Array) -> Derivatives:
        """Each difference's spacing adapts until the curvature that it sees is of order 1."""
        for attempt in range(8):
            found = _differences(values, point, units * stretch, free)
            bend = tied(list(np.moveaxis(np.abs(found[2].diagonal(axis1=-2, axis2=-1)), -1, 0)))
            wanted = np.minimum(stretch / np.sqrt(bend.clip(1e-6, 1e8)), most_stretch)
            unsettled = free & (np.abs(np.log(wanted / stretch)) > 4)
            if attempt == 7 or not unsettled.any():
                break
            stretch[unsettled] = wanted[unsettled]
        return found

    def survey(point: Array) -> Survey:
        if exact:
            units, scale = np.ones(point.shape), 1 / common
            value, gradient, hessian = objective(decoded(point))
        else:
            units, scale = tied([p.unit(decoded(point)) for p in domains.values()]), totals / common
            value, gradient, hessian = differences(point, units)
        gradient = np.where(free & np.isfinite(gradient), gradient * scale[..., None], 0.0)
        both = free[..., None] & free[..., None, :] & np.isfinite(hessian)
        hessian = np.where(both, hessian * scale[..., None, None], 0.0)
        move = np.where(free, _newton_move(gradient, hessian, counts), 0.0)
        return Survey(
            pool(np.where(totals > 0, value * scale, 0.0), group),
            move * units * stretch,
            pool((gradient * move).sum(axis=-1), group),
            pool(np.abs(move).max(axis=-1), group) < _SPACING,
        )

    start = tied([p.encode(p.interior(part.__dict__[name])) for name, p in domains.items()])
    point = ascend(start, survey)
    if group == 1 and (stuck := walled & (totals > 0)).any():
        units = tied([p.unit(decoded(point)) for p in domains.values()]) * stretch
        point = _grope(values, point, units * (free & stuck[..., None]))
    return decoded(point)


def _grope(values: Callable[[Array], Array], point: Array, units: Array) -> Array:
    """An evolution strategy, for a maximum on the wall of a support, where Newton cannot slide.

    The cloud of trials takes the shape of its best few, and so lines up with the wall.
    """
    rng, n, best = np.random.default_rng(0), point.shape[-1], values(point[None])[0]
    shape = np.broadcast_to(0.1 * np.eye(n), (*point.shape, n))
    for _ in range(_MAX_STEPS):
        offsets = np.einsum("...ij,tj->t...i", shape, rng.standard_normal((24, n)))
        found = np.nan_to_num(values(point + offsets * units), nan=-np.inf)
        elite = np.take_along_axis(offsets, np.argsort(-found, axis=0)[:5, ..., None], axis=0)
        gained = found.max(axis=0) > best
        point = where(gained, point + elite[0] * units, point)
        best = np.maximum(best, found.max(axis=0))
        spread = 0.6 * shape @ shape.mT + 0.08 * np.einsum("t...i,t...j->...ij", elite, elite)
        sizes, axes = np.linalg.eigh(spread * np.where(gained, 1.5, 0.7)[..., None, None])
        shape = axes * np.sqrt(np.abs(sizes))[..., None, :]
        if np.abs(shape * (units != 0)[..., None]).max() < 1e-7:
            break
    return point


def _differences(
    values: Callable[[Array], Array], point: Array, units: Array, free: Array
) -> Derivatives:
    """Central differences, along the axes on which some copy is free."""
    n = point.shape[-1]
    active = np.flatnonzero(free.reshape(-1, n).any(axis=0))
    axes, pairs = np.eye(n)[active], list(combinations(range(len(active)), 2))
    offsets = np.concatenate([axes, np.array([axes[i] + axes[j] for i, j in pairs]).reshape(-1, n)])
    offsets = np.concatenate([np.zeros((1, n)), offsets, -offsets])
    found = np.moveaxis(values(point + _SPACING * offsets[:, None, None] * units), 0, -1)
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


def _newton_move(gradient: Array, hessian: Array, counts: list[int]) -> Array:
    """An uphill move that is the same for the copies that share a parameter."""
    group, n = max(counts), len(counts)
    # Which unknown each parameter of each copy in a group of tied copies is.
    labels = [
        p * group + k % (group // count) for k in range(group) for p, count in enumerate(counts)
    ]
    spread = (np.array(labels)[:, None] == sorted(set(labels))).reshape(group, n, -1) * 1.0
    slope = np.einsum("kcp,kpu->cu", gradient.reshape(group, -1, n), spread)
    bend = np.einsum("kcpq,kqv->ckpv", hessian.reshape(group, -1, n, n), spread)
    bend = spread.reshape(group * n, -1).T @ bend.reshape(len(bend), group * n, -1)
    curvatures, directions = np.linalg.eigh(bend)
    along = np.einsum("cuv,cu->cv", directions, slope)
    along /= np.maximum(np.abs(curvatures), np.abs(along) / LONGEST_MOVE + 1e-12)
    move: Array = np.einsum("cu,kpu->kcp", np.einsum("cuv,cv->cu", directions, along), spread)
    return move.reshape(gradient.shape)
