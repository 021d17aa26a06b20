"""The default prior, which pulls components toward what they have in common."""

from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np

from ..data import Data
from ..data.covariates import COVARIATES
from ..data.groups import GROUP
from ..data.resolution import Resolution
from ..drivers import AnyDriver, Batch
from ..drivers.elliptical import EllipticalDriver, StudentSums
from ..drivers.parameters import by_copy, pool
from ..drivers.pulls import PseudoCounts, PseudoRows, PseudoScatter
from ..drivers.scales import Diagonal, Scale, scale_of
from ..drivers.statistics import Moments, Statistics, Sums
from ..drivers.wrappers import Masked
from ..em.engine import Pass
from ..kernels import Array
from ..model.slot import Slot
from .validation import Choice, Options

_SINGULAR, _NULL = 1e-5, 0.03  # of a column's spread: what counts as none, and what it then gets
_ROUNDS = 2
_TIED = 1e-12  # a variance, against the others', that only tied rows have
_PSEUDO_ROWS = 500  # at least, so that chance gives shuffled covariates next to no slope


def toward_the_rest(slot: Slot, at: Pass, rng: np.random.Generator) -> Options | None:
    """None where there is nothing to shrink: for the ends of a support, or a user's own M-step."""
    if slot.traits.foreign or not all(domain.smooth for domain in slot.domains.values()):
        return None
    if isinstance(unmasked(slot), EllipticalDriver):
        return PooledSpread(len(slot.members), at.engine.data.resolution(slot.columns))
    if not (slot.columns or slot.is_conditional):
        return GivenCounts(np.ones(slot.given.weights.shape), slot.given.weights.shape[1], tuned=())
    if counts(slot):
        return PooledCounts(len(slot.members))
    return _all_rows(slot, at, rng)


def unmasked(slot: Slot) -> AnyDriver:
    return slot.driver.inner if isinstance(slot.driver, Masked) else slot.driver


def counts(slot: Slot) -> bool:
    """Whether its statistics are counts."""
    return not slot.dimension and hasattr(unmasked(slot), "loglik_of")


class PooledSpread:
    """Toward the pooled covariance, blended with a diagonal one. The centres are left alone.

    The diagonal is the pooled one's own, or a sphere in units of the columns' ranges. The target is
    the same for all the components, or has the size of each.
    """

    def __init__(self, n_members: int, resolution: Resolution) -> None:
        self.n_members, self.resolution = n_members, resolution
        self._floors: dict[int, Array] = {}  # by the number of copies: the folds', and the whole's
        self.first = [Choice(16.0, 1.0, variant) for variant in range(4)]
        self.tuned: tuple[str, ...] = ("rows", "blend")
        if n_members == 1:  # which is its own pool, so the diagonal is all that it can go toward
            self.first, self.tuned = [own._replace(blend=1e3) for own in self.first[:2]], ("rows",)

    def pull(self, choice: Choice, statistics: Statistics, unit: float) -> PseudoScatter:
        own_size, spherical = divmod(choice.variant, 2)
        moments = statistics.moments if isinstance(statistics, StudentSums) else statistics
        scatter = np.nan_to_num(cast(Moments, moments).centred()[1])
        rows = np.maximum(statistics.totals - unit, unit / 2)  # less one for the centre
        sizes = np.ones(rows.shape)
        target = self._common(scatter, rows, choice.blend, bool(spherical))
        for _ in range(_ROUNDS * own_size):  # sizes and their common shape depend on each other
            varying = max(np.mean(~self.resolution.constant), 1e-9)
            ratios = self._by_member(target.precisions()) * scatter
            own = ratios.reshape(len(rows), -1).sum(axis=1, keepdims=True) / scatter.shape[1]
            own /= rows * varying
            sizes = np.where((rows > 2 * unit) & (own > _TIED), own, 1.0)
            shapes = scatter / by_copy(sizes, scatter)
            target = self._common(shapes, rows, choice.blend, bool(spherical))
        further = choice.rows * unit
        if (floor := self._floors.get(len(rows))) is None:
            floor = self._floors[len(rows)] = self._by_member(self._floor(scatter, rows))
        matrices = self._by_member(target.matrices) * by_copy(sizes, scatter)
        matrices += floor * by_copy(1 + rows / further, scatter)
        return PseudoScatter(further, matrices, scale_of(matrices).whitening.half_log_det)

    def _by_member(self, matrices: Array) -> Array:
        return np.concatenate([matrices] * self.n_members)

    def _floor(self, scatter: Array, rows: Array) -> Array:
        """What every choice adds alike, or ties would reward the weakest prior without end."""
        pooled, plain = (self._common(scatter, rows, blend, False) for blend in (0.0, 1.0))
        fine = np.broadcast_to(self.resolution.fine**2, pooled.diagonal().shape)
        floor = type(pooled).of(Diagonal(fine)).matrices
        if (pooled.whitening.residuals > _SINGULAR * plain.spreads).all():
            return floor
        wider = pooled.widened(_NULL * plain.spreads)[0]
        return np.asarray(floor + wider.matrices - pooled.matrices)

    def _common(self, scatter: Array, rows: Array, blend: float, spherical: bool) -> Scale:
        """One for each start."""
        sums, totals = (np.sum(np.split(own, self.n_members), axis=0) for own in (scatter, rows))
        pooled = scale_of(sums / by_copy(totals, sums))
        varies, squares = ~self.resolution.constant, self._ranges() ** 2
        size = (pooled.diagonal() / squares)[:, varies].sum(axis=1) / max(varies.sum(), 1)
        sphere = squares * np.where(size > 0, size, _TIED)[:, None]
        finest = np.where(varies, self.resolution.finest_step**2 / 12, sphere)
        diagonal = np.maximum(sphere if spherical else pooled.diagonal(), finest)
        plain = type(pooled).of(Diagonal(diagonal)).matrices
        return scale_of((pooled.matrices + blend * plain) / (1 + blend))

    def _ranges(self) -> Array:
        """A constant column has no unit of its own, so it takes the others'."""
        ranges, constant = (
            self.resolution.greatest - self.resolution.least,
            self.resolution.constant,
        )
        return np.where(constant, 1.0 if constant.all() else np.median(ranges[~constant]), ranges)


class PooledCounts(NamedTuple):
    """Toward the counts of all the components, to each of which `blend` is added."""

    n_members: int
    first: tuple[Choice, ...] = (Choice(1.0, 1.0),)
    tuned: tuple[str, ...] = ("rows", "blend")

    def pull(self, choice: Choice, statistics: Statistics, unit: float) -> PseudoCounts:
        totals, sums = (pool(own, self.n_members) / unit for own in cast(Sums, statistics))
        means = (sums + choice.blend) / by_copy(totals + 2 * choice.blend, sums)
        return PseudoCounts(np.full(totals.shape, choice.rows * unit), choice.rows * unit * means)


class GivenCounts(NamedTuple):
    """Toward these `(members, ...)` counts for each pseudo-row, which stands for so many."""

    means: Array
    total: float = 1.0
    first: tuple[Choice, ...] = (Choice(1.0),)
    tuned: tuple[str, ...] = ("rows",)

    def pull(self, choice: Choice, statistics: Statistics, unit: float) -> PseudoCounts:
        totals = np.full((len(self.means), 1), choice.rows * unit * self.total)
        return PseudoCounts(totals, choice.rows * unit * self.means)


class GivenRows(NamedTuple):
    """Toward rows whose weights add up to 1 for each member."""

    rows: PseudoRows
    first: tuple[Choice, ...] = (Choice(1.0),)
    tuned: tuple[str, ...] = ("rows",)

    def pull(self, choice: Choice, statistics: Statistics, unit: float) -> PseudoRows:
        return self.rows._replace(weights=self.rows.weights * choice.rows * unit)


def _all_rows(slot: Slot, at: Pass, rng: np.random.Generator) -> GivenRows:
    """A sample of the data. Shuffled terms make it a ridge on any coefficients."""
    glimpse, linears = at.engine.data.glimpse.rows, slot.family._linears.values()
    repeats = -(-_PSEUDO_ROWS // glimpse.n) if linears else 1
    rows = glimpse.copy(np.tile(np.arange(glimpse.n), repeats))
    extras = {name: values for name, values in rows.extras.items() if name != GROUP}
    if terms := [rows.schema.terms.index(term) for own in linears for term in own._columns]:
        extras[COVARIATES][:, terms] = rng.permutation(extras[COVARIATES][:, terms])
    block = Data.of(replace(rows, extras=extras)).blocks.whole
    batch = Batch(slot.features(block), block.weights.repeat(len(slot.members), axis=0))
    weights = slot.possible(at.stack.parameters[slot.index], batch).weights * slot.movable[:, None]
    shares = weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)
    return GivenRows(PseudoRows(batch.features, shares, 0 if slot.columns else slot.family._size))
