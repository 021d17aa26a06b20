"""Components' spreads, as far as the data can tell them.

A recorded value stands for all that round to it, so its density counts for no more than 1 over the
step between values. And when maxima of one model are compared, tied rows count as no narrower than
the other components. Otherwise a detector's limit in one column would outweigh any real groups.
"""

import math
from typing import NamedTuple

import numpy as np

from .. import kernels
from ..data import Block
from ..distributions.families.covariance import diagonal, widen
from ..em.engine import Pass
from ..kernels import Array
from ..stacks.slot import Slot
from . import policy

LOG_NORMAL = math.log(math.tau * math.e)  # twice a standard normal's entropy


class Spreads(NamedTuple):
    """The first axes are a slot's `(members, starts)`."""

    matrices: Array  # covariances, or their diagonals
    tied: Array  # whether it has collapsed
    excess: Array  # the log-likelihood that it owes to being narrower than `matrices`
    for_ties: Array  # the part of that which its ties do earn against a smaller model


class _Moments(NamedTuple):
    """Of each copy. Only a family that has no scale matrix of its own needs `logliks`."""

    totals: Array
    means: Array
    matrices: Array
    logliks: Array | None = None


def spreads(at: Pass, slot: Slot, collapsed: Array | None) -> Spreads:
    data, shape = at.engine.data, (len(slot.members), at.stack.n_starts)
    moments, resolution = _moments(at, slot), data.resolution(slot.columns)
    tied = np.zeros(moments.means.shape, bool) | (collapsed is not None and collapsed > 1e-3)
    if ridge := at.engine.rules.ridge:  # which hides a collapse from the M-step
        is_a_floor = resolution.has_ties & (math.sqrt(ridge) < resolution.spread / 10)
        tied |= is_a_floor & (diagonal(moments.matrices) < 2 * ridge)
    matrices, excess = _widened(moments, resolution.finest_step)
    for_ties = np.zeros(len(excess))
    if tied.any():
        overall, others = _spreads_around(moments, tied, shape)
        gaps = np.minimum(resolution.step_at(moments.means), policy.TIE_WIDTH * overall)
        steps = np.where(tied, np.maximum(resolution.usual_step, gaps), resolution.finest_step)
        modest = np.maximum(steps, tied * policy.TIE_WIDTH * np.fmin(overall, others))
        matrices, excess = _widened(moments, modest)
        for_ties = excess - _widened(moments, steps)[1]
    elif data.form.intervals:  # probabilities owe nothing to rounding
        excess = for_ties
    if slot.family._edges == (0.0,):  # positive values spread in proportion to their means
        matrices = matrices * np.square(resolution.median / moments.means)
    fields = matrices, tied.any(axis=1), excess, for_ties
    return Spreads(*(field.reshape(*shape, *field.shape[1:]) for field in fields))


def _spreads_around(moments: _Moments, tied: Array, shape: tuple[int, int]) -> tuple[Array, Array]:
    """For each copy and column: the spread of all its start's rows, and that of the components
    that are not tied there."""
    totals = moments.totals.reshape(*shape, 1)
    means, variances, untied = (
        np.nan_to_num(each).reshape(*shape, -1)
        for each in (moments.means, diagonal(moments.matrices), ~tied)
    )

    def mean(values: Array, weights: Array) -> Array:
        return np.asarray((values * weights).sum(axis=0) / weights.sum(axis=0))

    overall = mean(variances + np.square(means - mean(means, totals)), totals)
    others = mean(variances, totals * untied)
    return np.tile(np.sqrt(overall), (shape[0], 1)), np.tile(np.sqrt(others), (shape[0], 1))


def _widened(moments: _Moments, steps: Array) -> tuple[Array, Array]:
    """Matrices whose peak density stands for a whole step, and the likelihood that they lose."""
    totals, _, matrices, logliks = moments
    floor = steps / math.sqrt(math.tau)
    if logliks is not None:
        wider, narrow = widen(matrices, floor)
        normal = -(np.log(wider) + LOG_NORMAL - narrow).sum(axis=1) / 2
        return wider, np.where(narrow.any(axis=1), np.maximum(logliks - totals * normal, 0.0), 0.0)
    before, residuals = _log_determinants(matrices)
    if (residuals > floor).all():
        return matrices, np.zeros(len(totals))
    wider = widen(matrices, floor)[0]
    return wider, totals * (_log_determinants(wider)[0] - before) / 2


def _log_determinants(matrices: Array) -> tuple[Array, Array]:
    """Also each column's spread given the others."""
    if matrices.ndim == 2:
        return np.log(matrices).sum(axis=1), np.sqrt(matrices)
    _, halves, residuals, _ = kernels.whiten(np.ascontiguousarray(matrices))
    return 2 * halves, residuals


def _moments(at: Pass, slot: Slot) -> _Moments:
    """From the parameters if they include a scale matrix, and otherwise from the rows."""
    part, totals = at.stack.parts[slot.index], at.statistics[slot.index][0][:, 0]
    if part._centre_and_scale is not None:
        return _Moments(totals, *part._centre_and_scale)

    def sums_about(centres: Array) -> tuple[Array, ...]:
        def sums(block: Block) -> tuple[Array, ...]:
            visit, x = at.visit(block), block.columns(slot.columns)
            weights = visit.weights[slot.index] * ~np.isnan(x).any(axis=0)
            log_density = kernels.empty_like(weights, len(totals))
            slot.reading.log_density(part, visit.features[slot.index], log_density)
            logliks = kernels.row_sums(np.where(weights > 0, log_density, 0.0) * weights)
            x = np.where(np.isnan(x), 0.0, x)
            return logliks[:, 0], *kernels.diagonal_moments(x, centres, weights)

        found: tuple[Array, ...] = at.engine.map(sums, at.stack, kind="moments")
        return found

    means = np.tile(at.engine.data.resolution(slot.columns).median, (len(totals), 1))
    for _ in range(2):  # again from the means, if rounding spoilt the scatter
        logliks, mass, *sums = sums_about(means)
        means, scatter, spoilt = kernels.recentre(means, mass, *sums)
        if not spoilt:
            break
    return _Moments(totals, means, scatter / mass, logliks)
