"""How far the data support a maximum of the likelihood.

A component on few rows gains likelihood by fitting their accidents. The *evidence* does not: it is
the likelihood averaged over the parameters, here under a prior that components are about alike in
size and spread. For a component of any family, the average falls short of the maximum by about as
much as it would for a normal with the same rows and spread. That shortfall is its *Occam factor*.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, xlogy

from .. import kernels
from ..data import Data
from ..drivers.parameters import by_copy
from ..drivers.scales import scale_of
from ..em.collapse import Flaw, flaws, is_scant
from ..em.engine import Pass, Update
from ..em.loop import Run
from ..kernels import Array
from ..model.slot import Slot
from . import policy
from .spreads import LOG_NORMAL, spreads


class Verdict(NamedTuple):
    """On one maximum; or, with arrays for fields, on several."""

    loglik: Array
    objective: Array
    credit: Array  # the objective, less what it owes to ties and to scant components
    evidence: Array
    for_ties: Array  # what real ties add to both, against a model that has no component for them
    least_rows: Array  # of any component
    trust: Array  # in the likelihood: from 0, up to 1 if every component has plenty of rows
    flaw: Array
    sizes: Array  # the components' shares of the rows, in order

    @property
    def across_models(self) -> "Verdict":
        credit, evidence = self.credit + self.for_ties, self.evidence + self.for_ties
        return self._replace(credit=credit, evidence=evidence)

    def of(self, start: int) -> "Verdict":
        return Verdict(*(field[start] for field in self))


def merits(verdicts: Sequence[Verdict], unit: float) -> Array:
    """What ranks maxima.

    Each is set against the one with the best evidence: by its likelihood as far as that can be
    trusted, and otherwise by its evidence. A flawed one must be decisively ahead of the sounder
    ones, on both counts.
    """
    fields = [(each.credit, each.evidence, each.trust, each.flaw) for each in verdicts]
    credit, merit, trust, flaw = np.array(fields).T
    for level in sorted(set(flaw[merit > -np.inf].tolist())):
        own, sounder = (flaw == level) & (merit > -np.inf), flaw < level
        best = np.where(own, merit, -np.inf).argmax()
        by_likelihood = merit[best] + credit[own] - credit[best]
        merit[own] += trust[own] * (by_likelihood - merit[own])
        if sounder.any():
            rival = np.where(sounder, merit, -np.inf).argmax()
            by_likelihood = merit[rival] + credit[own] - credit[rival]
            merit[own] = np.minimum(merit[own], by_likelihood) - policy.DECISIVE * unit
            if level == Flaw.WASTED:
                merit[own] = np.minimum(merit[own], merit[rival] - policy.DECISIVE * unit)
    return np.asarray(merit)


def verdict_on(run: Run) -> Verdict:
    """Of a single start."""
    return judge(at := run.best.in_proportion, at.update()).of(0)


def judge(at: Pass, update: Update) -> Verdict:
    """The verdict on each start of a pass."""
    layout, n_starts = at.stack.layout, at.stack.n_starts
    loglik, objective = np.where(np.isfinite(at.objective), [at.loglik, at.objective], -np.inf)
    credit, for_ties, tied = objective.copy(), np.zeros(n_starts), update.collapsed > 0
    least_rows, trust = np.full(n_starts, np.inf), np.ones(n_starts)
    groups: defaultdict[object, list[_Members]] = defaultdict(list)
    for slot in layout.components:
        rows, own = at.rows(slot), slot.estimates_spread
        fewest = rows[slot.movable].min(axis=0, initial=np.inf)
        least_rows = np.minimum(least_rows, fewest)
        trust = np.minimum(
            trust, fewest / policy.plenty(slot.n_spread_parameters + slot.traits.n_slopes)
        )
        if slot.dimension and own.any():
            found = spreads(at, slot, update.narrow[slot.index])
            credit -= found.excess[own].sum(axis=0)
            for_ties += found.for_ties[own].sum(axis=0)
            tied |= found.tied[own].any(axis=0)
            fields = found.matrices, rows, at.units(slot), is_scant(slot, rows)
            members = _Members(slot, *(field[own] for field in fields))
            groups[slot.columns, found.matrices.ndim].append(members)
    evidence = credit + _occam_of_weights(at)
    for group in groups.values():
        factors = _occam_of_spreads(group, at.engine.data)
        scant = np.concatenate([each.scant for each in group])
        credit, evidence = credit + (factors * scant).sum(axis=0), evidence + factors.sum(axis=0)
    sound = np.isfinite(evidence)  # unless spreads overflow, or the likelihood itself does
    return Verdict(
        loglik,
        objective,
        np.where(sound, credit, objective),
        np.where(sound, evidence, objective),
        np.where(sound, for_ties, 0.0),
        least_rows,
        np.where(sound, trust, 0.0),
        np.where(sound, flaws(at, tied), Flaw.WASTED),
        np.sort(at.counts(layout.mixtures[-1]) / at.engine.data.total)
        if layout.mixtures
        else trust,
    )


def _occam_of_weights(at: Pass) -> Array:
    """Under a symmetric Dirichlet prior, for each mixture whose weights are free."""
    layout, occam, unit = at.stack.layout, np.zeros(at.stack.n_starts), at.engine.data.unit
    continuous = {column for slot in layout.components if slot.dimension for column in slot.columns}
    for node in layout.mixtures:
        rows = at.counts(node) / unit
        alpha = policy.concentration(len(continuous.intersection(node.columns)))
        n, prior = rows.sum(axis=1), alpha * node.n_components
        each = (gammaln(rows + alpha) - gammaln(alpha) - xlogy(rows, rows)).sum(axis=1)
        factors = each - (gammaln(n + prior) - gammaln(prior) - xlogy(n, n))
        occam += unit * factors.reshape(-1, len(occam))[node.slot.movable].sum(axis=0)
    return occam


class _Members(NamedTuple):
    """Those of a slot that estimate their spread. The first axes are `(members, starts)`."""

    slot: Slot
    matrices: Array
    rows: Array
    units: Array
    scant: Array


def _occam_of_spreads(group: list[_Members], data: Data) -> Array:
    """The `(members, starts)` log Occam factors of components over the same columns.

    A centre, or each coefficient of one, may lie anywhere in the data. The covariances have a
    common prior.
    """
    slot = group[0].slot
    matrices = np.concatenate([members.matrices for members in group])
    rows = np.concatenate([members.rows for members in group])
    units = np.concatenate([members.units for members in group])
    d, n = len(slot.columns), np.maximum(rows, 1.0)
    ratios, log_pooled = _against_pooled(matrices, n)
    n_centres = 1 + np.concatenate(
        [np.full((len(own.rows), 1), own.slot.traits.n_slopes) for own in group]
    )
    scatter, free_rows = ratios * n[..., None], np.maximum(n - n_centres, 0.0)
    shape, orientation = slot.constraints.covariance[1], slot.constraints.covariance[2]
    if shape != "V" and slot.family._multivariate:  # only its volume can shrink, in all columns
        volumes = np.exp(np.log(scatter).mean(axis=2, keepdims=True))
        scatter, free_rows = d * volumes, d * free_rows
    side = scatter.shape[2] if matrices.ndim == 4 and orientation == "V" else 1
    averaged = _averaged(scatter, free_rows, side)
    resolution = data.resolution(slot.columns)
    log_extent = 2 * np.log(np.maximum(resolution.spread, resolution.usual_step)).sum()
    centre = n_centres * (log_pooled - log_extent - d * (LOG_NORMAL + np.log(n))) / 2
    highest = -n * (np.log(ratios).sum(axis=2) + d * LOG_NORMAL) / 2
    return np.asarray(units * np.minimum(rows, 1.0) * (averaged + centre - highest))


def _averaged(scatter: Array, rows: Array, side: int) -> Array:
    """The evidence for `(members, starts, d)` eigenvalues of sums of squares.

    The covariances are alike; or, if that is likelier, alike but for their volumes. The second
    lets a tight group pay a fixed price, however tight it is.
    """
    terms = rows * scatter.shape[2]
    volumes = np.exp(np.log(scatter).mean(axis=2)) / np.maximum(rows, 1.0)
    both = np.concatenate([scatter, scatter / volumes[..., None]], axis=1).swapaxes(0, 1).copy()
    alike, apart = np.split(kernels.scatter_evidence(both, np.tile(rows, 2).T.copy(), side).T, 2, 1)
    prices = np.log(policy.VOLUME_RANGE * np.sqrt(np.maximum(terms / (4 * math.pi), 1.0)))
    apart = apart - terms / 2 * np.log(volumes) - prices
    return np.where(apart.sum(axis=0) > alike.sum(axis=0), apart, alike)


def _against_pooled(matrices: Array, rows: Array) -> tuple[Array, Array]:
    """Each matrix's eigenvalues relative to its start's pooled one; and its log-determinant."""
    shares = (rows / rows.sum(axis=0)).ravel()
    flat = matrices.reshape(-1, *matrices.shape[2:])
    pooled = scale_of((flat * by_copy(shares, flat)).reshape(matrices.shape).sum(axis=0))
    return pooled.eigenvalues_of(matrices), 2 * pooled.whitening.half_log_det
