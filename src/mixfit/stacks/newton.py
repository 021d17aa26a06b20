"""The numerical M-step: Newton's method on every copy and column at once, under constraints."""

from collections.abc import Callable
from itertools import combinations
from typing import TypeVar

import numpy as np

from ..kernels import Array
from .part import Part
from .step import Step, pool

Family = TypeVar("Family", bound=Part)

_SPACING = 1e-4  # of the finite differences, in each parameter's natural unit
_LONGEST_MOVE = 2.0
_MAX_STEPS = 100


def maximize(
    part: Family, objective: Callable[[Family], Array], totals: Array, step: Step
) -> Family:
    """Maximise a weighted log-likelihood over the smooth scalar parameters that are free.

    `objective` gets parameters of shape `(trials, M, columns)` and returns values of that shape.
    """
    domains = {name: p for name, p in part._parameters.items() if p.smooth}
    shape = part.__dict__[next(iter(domains))].shape
    counts = [step.constraints.shared.get(name, 1) for name in domains]
    held = [np.broadcast_to(False if (h := step.held(n)) is None else h, shape) for n in domains]
    free, group = ~np.stack(held, axis=-1), max(counts)
    scale = np.maximum(pool(totals, group), 1e-300)

    def decoded(points: Array) -> Family:
        pairs = zip(domains.items(), np.moveaxis(points, -1, 0), held, strict=True)
        return part._with(
            **{n: np.where(h, part.__dict__[n], p.decode(c)) for (n, p), c, h in pairs}
        )

    def values(points: Array) -> Array:
        return np.where(totals > 0, objective(decoded(points)), 0.0) / scale

    def tied(arrays: list[Array | float]) -> Array:
        means = [
            pool(np.broadcast_to(a, shape), c) / c for a, c in zip(arrays, counts, strict=True)
        ]
        return np.stack(means, axis=-1)

    point = tied([p.encode(part.__dict__[name]) for name, p in domains.items()])
    for _ in range(_MAX_STEPS):
        units = tied([p.unit(decoded(point)) for p in domains.values()])
        value, gradient, hessian = _derivatives(values, point, units)
        gradient = np.where(free, gradient, 0.0)
        hessian = np.where(free[..., None] & free[..., None, :], hessian, 0.0)
        move = np.where(free, _newton_move(gradient, hessian, counts), 0.0)
        promise, value = pool((gradient * move).sum(axis=-1), group), pool(value, group)
        length = np.ones(shape)
        while (unsure := length * promise > 1e-11).any():
            trial = values((point + length[..., None] * move * units)[None])[0]
            worse = unsure & ~(pool(trial, group) > value)
            if not worse.any():
                break
            length[worse] /= 4
        point = point + length[..., None] * move * units
        if not (length * promise > 1e-9).any():
            break
    return decoded(point)


def _derivatives(values: Callable[[Array], Array], point: Array, units: Array) -> tuple[Array, ...]:
    n = point.shape[-1]
    axes, pairs = np.eye(n), list(combinations(range(n), 2))
    diagonals = np.array([axes[i] + axes[j] for i, j in pairs]).reshape(-1, n)
    offsets = np.concatenate([np.zeros((1, n)), axes, diagonals, -axes, -diagonals])
    found = np.moveaxis(values(point + _SPACING * offsets[:, None, None] * units), 0, -1)
    centre, (ahead, behind) = found[..., :1], np.split(found[..., 1:], 2, axis=-1)
    gradient = (ahead - behind)[..., :n] / (2 * _SPACING)
    bends = (ahead + behind - 2 * centre) / _SPACING**2
    hessian = bends[..., :n, None] * axes
    for position, (i, j) in enumerate(pairs, n):
        cross = (bends[..., position] - bends[..., i] - bends[..., j]) / 2
        hessian[..., i, j] = hessian[..., j, i] = cross
    finite = {"nan": 0.0, "posinf": 0.0, "neginf": 0.0}
    return centre[..., 0], np.nan_to_num(gradient, **finite), np.nan_to_num(hessian, **finite)  # type: ignore[call-overload]


def _newton_move(gradient: Array, hessian: Array, counts: list[int]) -> Array:
    """An uphill move that is the same for the copies that share a parameter."""
    group, n = max(counts), len(counts)
    # Which unknown each parameter of each copy in a group of tied copies is.
    labels = [
        [p * group + k % (group // count) for p, count in enumerate(counts)] for k in range(group)
    ]
    unknowns, inverse = np.unique(labels, return_inverse=True)
    spread = np.eye(len(unknowns))[inverse.reshape(group, n)]
    slope = np.einsum("kcp,kpu->cu", gradient.reshape(group, -1, n), spread)
    bend = np.einsum("kcpq,kqv->ckpv", hessian.reshape(group, -1, n, n), spread)
    bend = spread.reshape(group * n, -1).T @ bend.reshape(len(bend), group * n, -1)
    curvatures, directions = np.linalg.eigh(bend)
    along = np.einsum("cuv,cu->cv", directions, slope)
    along /= np.maximum(np.abs(curvatures), np.abs(along) / _LONGEST_MOVE + 1e-12)
    move = np.einsum("cuv,cv->cu", directions, along)
    return np.einsum("cu,kpu->kcp", move, spread).reshape(gradient.shape)  # type: ignore[no-any-return]
