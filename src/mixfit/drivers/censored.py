"""A family's probabilities of intervals, and the M-step that maximises those."""

from collections.abc import Callable
from typing import Any, Generic, NamedTuple

import numpy as np
from scipy.special import logsumexp

from .. import kernels
from ..data import Block, Blocks, Rows
from ..data.intervals import bounds, middles
from ..kernels import Array
from .driver import Driver, F
from .newton import NEWTON_NANOSECONDS, maximize
from .parameters import Parameters
from .scales import Scale
from .statistics import Sums
from .step import Batch, Step
from .wrappers import Wrapper

# log P(X <= x) and log P(X > x), with parameters `(M, 1)` broadcast against the points.
LogTails = Callable[[Parameters, Array], tuple[Array, Array]]

_UNDERFLOW, _FAR = -700.0, -18.0  # logs of a tail
_NARROW = 1e-6  # of a tail probability; a difference of two would lose too many digits


class Ends(NamedTuple, Generic[F]):
    exact: Array  # (1, rows) mask
    points: F | None  # the inner driver's features of the exact values
    edges: Array  # the distinct ends of the other rows
    rows: Array  # which those are
    lows: Array  # and their ends, as positions among the edges
    highs: Array


class Censored(Wrapper[Ends[F], F, Sums]):
    """Its statistics are the weight of the possible rows, and of the exact ones among them."""

    def __init__(self, inner: Driver[F, Any], log_tails: LogTails) -> None:
        super().__init__(inner)
        self.traits = inner.traits._replace(revisits=True, cost=300.0, overhead=NEWTON_NANOSECONDS)
        self._family_tails, self._continuous = log_tails, bool(inner.binding.dimension)

    def features(self, x: Array, block: Block) -> Ends[F]:
        low, high = bounds(block, self.binding.columns[0])
        rows, exact = np.flatnonzero(low < high), (low == high)[None]
        edges, positions = np.unique(np.r_[low[rows], high[rows]], return_inverse=True)
        values = np.where(exact, high, high[exact.argmax()])
        points = self.inner.features(values, block) if exact.any() else None
        return Ends(exact, points, edges, rows, positions[: len(rows)], positions[len(rows) :])

    def log_density(self, p: Parameters, features: Ends[F], out: Array) -> Array:
        if features.points is not None:
            self.inner.log_density(p, features.points, out)
        if len(features.rows):
            out[:, features.rows] = self._log_probabilities(p, features)
        return out > -np.inf

    def statistics(self, p: Parameters, batch: Batch[Ends[F]]) -> Sums:
        weights = batch.weights * batch.memo
        return Sums(kernels.row_sums(weights), kernels.row_sums(weights * batch.features.exact))

    def update(self, p: Parameters, statistics: Sums, step: Step[Ends[F]]) -> Parameters:
        totals, exact = statistics

        def loglik(trials: Parameters, exact_only: bool = False) -> Array:
            def over_block(batch: Batch[Ends[F]]) -> Array:
                weights = batch.weights * batch.memo * (batch.features.exact if exact_only else 1)
                table = np.where(weights > 0, self.table(trials, batch.features), 0.0)
                return np.asarray((table * weights).sum(axis=-1, keepdims=True))

            return step.revisit(over_block)

        def objective(trials: Parameters) -> Array:
            return loglik(trials) if (own := self.penalty(trials)) is None else loglik(trials) + own

        extent = step.resolution.greatest - step.resolution.least
        better = maximize(p, objective, step, reach=extent, ends=True)
        if not (self._continuous and exact.any()):
            return better
        # Intervals bound the likelihood, but on an exact value a component can still collapse.
        spike = loglik(better, exact_only=True)[0] > -exact * np.log(step.floor) + 1e-9 * totals
        step.hold(spike & (exact > 0.01 * totals))
        return Parameters({name: step.settle(name, values) for name, values in better.items()})

    def start(self, p: Parameters, batch: Batch[Ends[F]], step: Step[Ends[F]]) -> Parameters:
        """The inner driver's, from a value that stands for each interval."""
        block = step.data.blocks.whole
        low, high = bounds(block, self.binding.columns[0])
        values = middles(low, high)[None]
        if self._continuous:  # an open interval stands some way beyond its end, but not across 0
            beyond = np.ptp(values) / 4
            values += np.where(high == np.inf, beyond, 0.0)
            below = np.where(values > 0, np.minimum(beyond, values / 2), beyond)
            values -= np.where(low == -np.inf, below, 0.0)
        else:  # the whole number that is nearest above the middle, or the lower end
            values = np.where(low < high, np.minimum(np.floor(values) + 1, high), values)
        features = self.inner.features(values, block)
        weights = batch.weights * (np.isfinite(low) | np.isfinite(high))
        possible = self.inner.possible(p, features)
        own = Batch(features, weights if possible is None else weights * possible)
        return self.inner.start(p, own, step.on(own))

    def centre_and_scale(self, p: Parameters, statistics: Sums) -> tuple[Array, Scale] | None:
        return self.inner.centre_and_scale(p, statistics)

    def dimension(self, features: Ends[F]) -> int | Array:
        return self.binding.dimension and self.binding.dimension * features.exact

    def table(self, trials: Parameters, features: Ends[F]) -> Array:
        """`(trials, M, rows)` log-probabilities, for parameters `(trials, M, 1)` or `(M, 1)`."""
        flat = trials.map(lambda values: values.reshape(-1, 1))
        table = kernels.empty(flat.n_copies, features.exact.shape[1])
        self.log_density(flat, features, table)
        return table.reshape(-1, next(iter(trials.values())).shape[-2], table.shape[1])

    def _log_probabilities(self, p: Parameters, ends: Ends[F]) -> Array:
        lower, upper = self._log_tails(p, ends.edges)
        values, share = _between(
            lower[:, ends.lows], upper[:, ends.lows], lower[:, ends.highs], upper[:, ends.highs]
        )
        widths = ends.edges[ends.highs] - ends.edges[ends.lows]
        if self._continuous and (narrow := (share < _NARROW) & (widths < np.inf)).any():
            densities = self._log_densities(p, ends.edges[ends.lows] + widths / 2)
            values = np.where(narrow, densities + np.log(widths), values)
        return values

    def _log_tails(self, p: Parameters, edges: Array) -> list[Array]:
        """Where the family's own underflow, its density is integrated."""
        shape = p.n_copies, len(edges)
        tails = [np.array(np.broadcast_to(tail, shape)) for tail in self._family_tails(p, edges)]
        for tail, outward in zip(tails, (-1.0, 1.0), strict=True):
            tail[:, edges == outward * np.inf], tail[:, edges == -outward * np.inf] = -np.inf, 0.0
            lost = ~(tail > _UNDERFLOW) & np.isfinite(edges)
            if not len(some := np.flatnonzero(lost.any(axis=0))):
                continue
            x = edges[some] if self._continuous else np.floor(edges[some]) + (outward > 0)
            if (dense := (self._log_densities(p, x) > -np.inf).any(axis=0)).any():
                some, estimate = some[dense], self._integrate_outward(p, x[dense], outward)
                tail[:, some] = np.where(lost[:, some] & (estimate < _FAR), estimate, tail[:, some])
        return tails

    def _integrate_outward(self, p: Parameters, x: Array, outward: float) -> Array:
        """The log of the mass from each x on. Steps grow geometrically, to suit any tail."""
        if self._continuous:
            offsets = np.maximum(np.abs(x), 1e-100)[:, None] * np.exp(np.arange(-30, 30, 0.5))
            log_widths = np.log(offsets / 2)
        else:
            offsets, log_widths = np.arange(200.0), np.zeros(1)
        points = x[:, None] + outward * offsets
        densities = self._log_densities(p, points.ravel()).reshape(-1, *points.shape)
        return np.asarray(logsumexp(densities + log_widths, axis=-1))

    def _log_densities(self, p: Parameters, x: Array) -> Array:
        block = Blocks(Rows.of(np.nan_to_num(x)[:, None])).whole
        out = kernels.empty(p.n_copies, block.length)
        self.inner.log_density(p, self.inner.features(block.columns((0,)), block), out)
        return out[:, : len(x)]


def log_probabilities(log_tails: LogTails, p: Parameters, low: Array, high: Array) -> Array:
    """Of intervals that each have parameters of their own."""

    def tails(ends: Array, infinite: float, beyond: tuple[float, float]) -> list[Array]:
        if (open_ended := ends == infinite).all():
            return [np.array(tail) for tail in beyond]
        own = log_tails(p, np.where(open_ended, 1.0, ends))
        return [np.where(open_ended, far, tail) for far, tail in zip(beyond, own, strict=True)]

    below_low, above_low = tails(low, -np.inf, (-np.inf, 0.0))
    return _between(below_low, above_low, *tails(high, np.inf, (0.0, -np.inf)))[0]


def _between(
    below_low: Array, above_low: Array, below_high: Array, above_high: Array
) -> tuple[Array, Array]:
    """A difference of log tails, on the side where they are small; and its share of the larger."""
    on_left = below_high < above_low
    outer = np.where(on_left, below_high, above_low)
    inner = np.where(on_left, below_low, above_high)
    share = -np.expm1(inner - outer)
    return np.where(share > 0, outer + np.log(share), -np.inf), share
