"""Reading intervals: a family's probabilities of them, and the M-step that maximises those."""

from typing import Any, NamedTuple

import numpy as np

from .. import kernels
from ..data import Block, Columns
from ..data.form import midpoints
from ..kernels import Array
from .newton import maximize
from .part import Part, Statistics
from .readings import Rank, Reading
from .step import Step

_UNDERFLOW, _FAR = -700.0, -20.0  # logs of a tail
_NARROW = 1e-6  # of a tail probability; a difference of two would lose too many digits


class Ends(NamedTuple):
    exact: Array  # (1, rows) mask
    points: Any  # the family's features of the exact values
    edges: Array  # the distinct ends of the other rows
    rows: Array  # which those are
    lows: Array  # and their ends, as positions among the edges
    highs: Array


class Censored(Reading):
    revisits, cost = True, 300.0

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

    def update(self, part: Part, statistics: Statistics, step: Step) -> Part:
        def loglik(trial: Part, exact_only: bool = False) -> Any:
            arrays = {name: trial.__dict__[name].reshape(-1, 1) for name in part._parameters}

            def over_block(features: Ends, weights: Array, possible: Array) -> Any:
                table = kernels.empty(len(next(iter(arrays.values()))), weights.shape[1])
                self.log_density(part._with(**arrays), features, table)
                weights = weights * possible * (features.exact if exact_only else 1)
                table = np.where(weights > 0, table.reshape(-1, *weights.shape), 0.0)
                return (table * weights).sum(axis=-1, keepdims=True)

            return step.revisit(over_block)

        totals, exact = statistics
        better = maximize(part, loglik, totals, step, reach=step.extent, ends=True)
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
    """Log cdf and log survival. Where one underflows, the density's decay there gives it."""
    shape = len(part.__dict__[next(iter(part._parameters))]), len(edges)
    tails = [np.array(np.broadcast_to(tail, shape)) for tail in part._log_tails(edges)]
    for tail, outward in zip(tails, (-1.0, 1.0), strict=True):
        tail[:, edges == outward * np.inf], tail[:, edges == -outward * np.inf] = -np.inf, 0.0
        lost = ~(tail > _UNDERFLOW) & np.isfinite(edges)
        if not len(some := np.flatnonzero(lost.any(axis=0))):
            continue
        x = edges[some] if part._rank(1) else np.floor(edges[some]) + (outward > 0)
        step = 1e-4 * np.abs(x) if part._rank(1) else 1.0
        before, here, after = (_log_densities(part, x + i * outward * step) for i in (-1, 0, 1))
        if part._rank(1):
            slope, bend = (before - after) / 2, 2 * here - before - after
            estimate = here + np.log(step / slope) - bend / slope**2
        else:
            estimate = here - np.log1p(-np.exp(after - here))
        tail[:, some] = np.where(
            lost[:, some] & ((estimate < _FAR) & (estimate > -np.inf)), estimate, tail[:, some]
        )
    return tails


def _log_densities(part: Part, x: Array) -> Array:
    padded = np.resize(np.nan_to_num(x), (1, -(-len(x) // kernels.LANES) * kernels.LANES))
    out = kernels.empty(len(part.__dict__[next(iter(part._parameters))]), padded.shape[1])
    part._log_density(part._features(padded), out)
    return out[:, : len(x)]
