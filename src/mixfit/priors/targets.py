"""A prior toward a given model: each member gets pseudo-rows from its counterpart there."""

from collections.abc import Sequence
from typing import cast

import numpy as np
from scipy.special import ndtr, roots_hermitenorm

from ..data import Data, Rows
from ..distributions.base import Distribution
from ..distributions.families.normal import MultivariateNormal
from ..drivers.exponential import ExponentialFormulas
from ..drivers.pulls import PseudoRows
from ..drivers.scales import Full
from ..drivers.statistics import Sums
from ..em.engine import Pass
from ..kernels import Array
from ..model.slot import Slot
from .common import GivenCounts, GivenRows, counts
from .validation import Options

_NODES = 16  # of Gauss and Hermite's rule, whose outermost lie at a chance of 1e-11
_STRATA = 256
_DRAWS = 50  # for each column of a vector


def toward_a_model(slot: Slot, target: Slot, at: Pass, rng: np.random.Generator) -> Options | None:
    if slot.traits.foreign:
        raise TypeError(f"{slot.name} has its own M-step, which a prior cannot reach")
    if not slot.columns:
        size = target.given.weights.shape[1]
        return GivenCounts(size * target.given.weights, size, tuned=())
    members = cast(Sequence[Sequence[Distribution]], target.members)
    if counts(slot):
        return GivenCounts(_mean_counts(target, members, cast(Sums, at.statistics[slot.index])))
    points, weights = zip(*(_points(cells, rng) for cells in members), strict=True)
    x = np.zeros((sum(map(len, weights)), at.engine.data.d))
    x[:, list(slot.columns)] = np.concatenate(points)
    block = Data.of(Rows(x, at.engine.data.schema, {"low": x, "high": x})).blocks.whole
    shares = np.zeros((len(members), block.length))
    shares[:, : block.n] = np.kron(np.eye(len(members)), weights[0])
    return GivenRows(PseudoRows(slot.features(block), shares))


def _mean_counts(target: Slot, members: Sequence[Sequence[Distribution]], seen: Sums) -> Array:
    if not isinstance(family := target.family, ExponentialFormulas):
        return target.given.p  # of a Categorical's levels
    if family._multivariate:  # a multinomial's pseudo-row is as long as the rows are
        return np.asarray(target.given.p * seen.sums.sum() / seen.totals.sum())
    means = np.array([[cell.mean() for cell in cells] for cells in members])
    return np.hstack(family._expected(means))


def _points(cells: Sequence[Distribution], rng: np.random.Generator) -> tuple[Array, Array]:
    """`(n, columns)` rows and their weights, whose likelihood peaks at these cells."""
    first = cells[0]
    if isinstance(first, MultivariateNormal):
        d = len(first.mu)
        offsets = np.sqrt(d) * Full(first.cov[None]).root[0].T
        return first.mu + np.r_[offsets, -offsets], np.full(2 * d, 0.5 / d)
    if first._multivariate or first._n_columns != 1:
        n = _DRAWS * max(first._n_columns or 1, 20)
        return first._draw(n, rng), np.full(n, 1 / n)
    nodes, weights = roots_hermitenorm(_NODES)
    chances = ndtr(nodes)
    if first.discrete or any(domain.kinked for domain in first._parameters.values()):
        chances, weights = (np.arange(_STRATA) + 0.5) / _STRATA, np.ones(_STRATA)
    return np.transpose([cell.icdf(chances) for cell in cells]), weights / weights.sum()
