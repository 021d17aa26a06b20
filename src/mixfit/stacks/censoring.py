"""Reading intervals: a family's probabilities of them, and the M-step that maximises those."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import logsumexp

from .. import kernels
from ..data import Block, Columns
from ..data.form import midpoints
from ..kernels import Array
from .newton import NEWTON_NANOSECONDS, maximize
from .part import Part, Statistics
from .readings import Rank, Reading
from .step import Step

_UNDERFLOW, _FAR = -700.0, -18.0  # logs of a tail
_NARROW = 1e-6  # of a tail probability; a difference of two would lose too many digits


class Ends(NamedTuple):
    exact: Array  # (1, rows) mask
    points: Any  # the family's features of the exact values
    edges: Array  # the distinct ends of the other rows
    rows: Array  # which those are
    lows: Array  # and their ends, as positions among the edges
    highs: Array


class Censored(Reading):
    revisits, cost, overhead = True, 300.0, NEWTON_NANOSECONDS

    def __init__(self, family: Part, columns: Columns) -> None:
        super().__init__(family, columns)
        family._require_intervals()

    def _features(self, block: Block) -> Ends:
        low, high = block.ends()
        rows = np.flatnonzero(low < high)
        edges, positions = np.unique(np.r_[low[rows], high[rows]], return_inverse=True)
        exact = (low == high)[None]
        points = (
            self.family._features(np.where(exact, high, high[exact.argmax()]))
            if exact.any()
            else None
        )
        return Ends(exact, points, edges, rows, *positions.reshape(2, -1))

    def log_density(self, part: Part, features: Ends, out: Array) -> tuple[Any, Rank]:
        if features.points is not None:
            part._log_density(features.points, out)
        if len(features.rows):
            out[:, features.rows] = _log_probabilities(part, features)
        return out > -np.inf, self.rank and self.rank * features.exact

    def within_support(self, part: Part, features: Ends, weights: Array) -> Array:
        return weights  # the M-step leaves out the rows that are impossible now

    def statistics(self, part: Part, features: Ends, weights: Array, memo: Any) -> Statistics:
        return kernels.row_sums(weights * memo), kernels.row_sums(weights * memo * features.exact)

    def _table(self, trial: Part, features: Ends) -> Array:
        """`(trials, M, rows)` log-probabilities, for parameters `(trials, M, 1)` or `(M, 1)`."""
        arrays = {name: trial.__dict__[name] for name in trial._parameters}
        n_copies = next(iter(arrays.values())).shape[-2]
        flat = {name: values.reshape(-1, 1) for name, values in arrays.items()}
        table = kernels.empty(len(next(iter(flat.values()))), features.exact.shape[1])
        self.log_density(trial._with(**flat), features, table)
        return table.reshape(-1, n_copies, table.shape[1])

    def update(self, part: Part, statistics: Statistics, step: Step) -> Part:
        totals, exact = statistics

        def loglik(trial: Part, exact_only: bool = False) -> Any:
            def over_block(features: Ends, weights: Array, possible: Array) -> Any:
                weights = weights * possible * (features.exact if exact_only else 1)
                table = np.where(weights > 0, self._table(trial, features), 0.0)
                return (table * weights).sum(axis=-1, keepdims=True)

            return step.revisit(over_block)

        def objective(trial: Part) -> Any:
            if step.truncation is None:
                return loglik(trial)
            window, expected = self.features(step.truncation[0]), step.truncation[1]
            inside = self._table(trial, window)[..., :1]
            if expected is None:
                return np.where(inside > -np.inf, loglik(trial) - totals * inside, -np.inf)
            return loglik(trial) - expected * np.exp(inside - self._table(part, window)[..., :1])

        better = maximize(part, objective, totals, step, reach=step.extent, ends=True)
        if not (self.rank and exact.any()):
            return better
        # Intervals bound the likelihood, but on an exact value a component can still collapse.
        spike = loglik(better, exact_only=True)[0] > -exact * np.log(step.floor) + 1e-9 * totals
        step.hold(spike & (exact > 0.01 * totals))
        return better._with(**{n: step.settle(n, better.__dict__[n]) for n in part._parameters})

    def for_start(self, block: Block, part: Part, weights: Array) -> tuple[Any, Array]:
        ends = block.ends()
        values = np.ascontiguousarray(midpoints(ends.T).T)
        if self.rank == 0:  # the whole number that is nearest above the middle, or the lower end
            values = np.where(ends[0] < ends[1], np.minimum(np.floor(values) + 1, ends[1]), values)
        else:  # an open interval stands some way beyond its end, but not across 0
            beyond = np.ptp(values) / 4
            values += np.where(ends[1] == np.inf, beyond, 0.0)
            values -= np.where(
                ends[0] == -np.inf,
                np.where(values > 0, np.minimum(beyond, values / 2), beyond),
                0.0,
            )
        features = self.family._features(values)
        return features, Reading.within_support(self, part, features, weights)


def _log_probabilities(part: Part, ends: Ends) -> Array:
    """Each interval's, as a difference of the tails on the side where they are small."""
    lower, upper = _log_tails(part, ends.edges)
    on_left = lower[:, ends.highs] < upper[:, ends.lows]
    outer = np.where(on_left, lower[:, ends.highs], upper[:, ends.lows])
    inner = np.where(on_left, lower[:, ends.lows], upper[:, ends.highs])
    share = -np.expm1(inner - outer)
    values = np.where(share > 0, outer + np.log(share), -np.inf)
    widths = ends.edges[ends.highs] - ends.edges[ends.lows]
    if part._rank(1) and (narrow := (share < _NARROW) & (widths < np.inf)).any():
        middles = ends.edges[ends.lows] + widths / 2
        values = np.where(narrow, _log_densities(part, middles) + np.log(widths), values)
    return values


def _log_tails(part: Part, edges: Array) -> list[Array]:
    """Log cdf and log survival. Where one underflows, the density is integrated."""
    shape = len(part.__dict__[next(iter(part._parameters))]), len(edges)
    tails = [np.array(np.broadcast_to(tail, shape)) for tail in part._log_tails(edges)]
    for tail, outward in zip(tails, (-1.0, 1.0), strict=True):
        tail[:, edges == outward * np.inf], tail[:, edges == -outward * np.inf] = -np.inf, 0.0
        lost = ~(tail > _UNDERFLOW) & np.isfinite(edges)
        if not len(some := np.flatnonzero(lost.any(axis=0))):
            continue
        x = edges[some] if part._rank(1) else np.floor(edges[some]) + (outward > 0)
        if (dense := (_log_densities(part, x) > -np.inf).any(axis=0)).any():
            some, estimate = some[dense], _integrate_outward(part, x[dense], outward)
            tail[:, some] = np.where(lost[:, some] & (estimate < _FAR), estimate, tail[:, some])
    return tails


def _integrate_outward(part: Part, x: Array, outward: float) -> Any:
    """The log of the mass from each x on. Steps grow geometrically, to suit any tail."""
    if part._rank(1):
        offsets = np.maximum(np.abs(x), 1e-100)[:, None] * np.exp(np.arange(-30, 30, 0.5))
        log_widths = np.log(offsets / 2)
    else:
        offsets, log_widths = np.arange(200.0), np.zeros(1)
    points = x[:, None] + outward * offsets
    return logsumexp(
        _log_densities(part, points.ravel()).reshape(-1, *points.shape) + log_widths, axis=-1
    )


def _log_densities(part: Part, x: Array) -> Array:
    padded = np.resize(np.nan_to_num(x), (1, -(-len(x) // kernels.LANES) * kernels.LANES))
    out = kernels.empty(len(part.__dict__[next(iter(part._parameters))]), padded.shape[1])
    part._log_density(part._features(padded), out)
    return out[:, : len(x)]
