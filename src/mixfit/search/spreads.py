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
from ..drivers.scales import Diagonal, Scale
from ..drivers.statistics import Moments
from ..em.engine import Pass
from ..kernels import Array
from ..model.slot import Slot
from . import policy

LOG_NORMAL = math.log(math.tau * math.e)  # twice a standard normal's entropy


class Spreads(NamedTuple):
    """The first axes are a slot's `(members, starts)`."""

    matrices: Array  # covariances, or their diagonals
    tied: Array  # whether it has collapsed
    excess: Array  # the log-likelihood that it owes to being narrower than `matrices`
    for_ties: Array  # the part of that which its ties do earn against a smaller model


class _Extent(NamedTuple):
    """Of each copy. Only a family that has no scale matrix of its own needs `logliks`."""

    totals: Array
    means: Array
    scale: Scale
    logliks: Array | None = None


def spreads(at: Pass, slot: Slot, collapsed: Array | None) -> Spreads:
    data, shape = at.engine.data, (len(slot.members), at.stack.n_starts)
    moments, resolution = _moments(at, slot), data.resolution(slot.columns)
    tied = np.zeros(moments.means.shape, bool) | (collapsed is not None and collapsed > 1e-3)
    if ridge := at.engine.rules.ridge:  # which hides a collapse from the M-step
        is_a_floor = resolution.has_ties & (math.sqrt(ridge) < resolution.spread / 10)
        tied |= is_a_floor & (moments.scale.diagonal() < 2 * ridge)
    matrices, excess = _widened(moments, resolution.finest_step)
    for_ties = np.zeros(len(excess))
    if tied.any():
        overall, others = _spreads_around(moments, tied, shape)
        gaps = np.minimum(resolution.step_at(moments.means), policy.TIE_WIDTH * overall)
        steps = np.where(tied, np.maximum(resolution.usual_step, gaps), resolution.finest_step)
        modest = np.maximum(steps, tied * policy.TIE_WIDTH * np.fmin(overall, others))
        matrices, excess = _widened(moments, modest)
        for_ties = excess - _widened(moments, steps)[1]
    elif not data.schema.censored.isdisjoint(slot.columns):  # probabilities owe nothing to rounding
        excess = for_ties
    if slot.support.open_ends == (0.0,):  # positive values spread in proportion to their means
        matrices = matrices * np.square(resolution.median / moments.means)
    fields = matrices, tied.any(axis=1), excess, for_ties
    return Spreads(*(field.reshape(*shape, *field.shape[1:]) for field in fields))


def _spreads_around(moments: _Extent, tied: Array, shape: tuple[int, int]) -> tuple[Array, Array]:
    """For each copy and column: the spread of all its start's rows, and that of the components
    that are not tied there."""
    totals = moments.totals.reshape(*shape, 1)
    means, variances, untied = (
        np.nan_to_num(each).reshape(*shape, -1)
        for each in (moments.means, moments.scale.diagonal(), ~tied)
    )

    def mean(values: Array, weights: Array) -> Array:
        return np.asarray((values * weights).sum(axis=0) / weights.sum(axis=0))

    overall = mean(variances + np.square(means - mean(means, totals)), totals)
    others = mean(variances, totals * untied)
    return np.tile(np.sqrt(overall), (shape[0], 1)), np.tile(np.sqrt(others), (shape[0], 1))


def _widened(moments: _Extent, steps: Array) -> tuple[Array, Array]:
    """Matrices whose peak density stands for a whole step, and the likelihood that they lose."""
    totals, _, scale, logliks = moments
    floor = steps / math.sqrt(math.tau)
    if logliks is None and (scale.whitening.residuals > floor).all():
        return scale.matrices, np.zeros(len(totals))
    wider, narrow = scale.widened(floor)
    if logliks is None:
        return wider.matrices, totals * (
            wider.whitening.half_log_det - scale.whitening.half_log_det
        )
    normal = -(np.log(wider.matrices) + LOG_NORMAL - narrow).sum(axis=1) / 2
    excess = np.maximum(logliks - totals * normal, 0.0)
    return wider.matrices, np.where(narrow.any(axis=1), excess, 0.0)


def _moments(at: Pass, slot: Slot) -> _Extent:
    """From the parameters if they include a scale, and otherwise from the rows."""
    p, statistics = at.stack.parameters[slot.index], at.statistics[slot.index]
    totals = statistics.totals[:, 0]
    if own := slot.driver.centre_and_scale(p, statistics):
        return _Extent(totals, *own)

    def sums(block: Block) -> tuple[Array, Moments]:
        (features, weights, _), x = at.batch(block, slot), block.columns(slot.columns)
        weights = weights * ~np.isnan(x).any(axis=0)
        slot.driver.log_density(
            p, features, log_density := kernels.empty_like(weights, len(totals))
        )
        logliks = kernels.row_sums(np.where(weights > 0, log_density, 0.0) * weights)
        return logliks[:, 0], Moments.by_column(np.where(np.isnan(x), 0.0, x), means, weights)

    means = np.tile(at.engine.data.resolution(slot.columns).median, (len(totals), 1))
    for _ in range(2):  # again from the means, if rounding spoilt the scatter
        logliks, moments = at.engine.map(sums, at.stack, kind="moments")
        means, scatter, spoilt = moments.centred()
        if not spoilt:
            break
    return _Extent(totals, means, Diagonal(scatter / moments.totals), logliks)
