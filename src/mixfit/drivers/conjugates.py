"""Conjugate priors, for variational Bayes. Each turns a slot's statistics into its posterior.

The formulas are those of Bishop (2006), section 10.2, and for the sticks of Blei and Jordan (2006).
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol, cast

import numpy as np
from scipy.special import digamma, gammaln

from ..kernels import Array
from .parameters import Parameters, by_copy
from .scales import Diagonal, Full, Scale, scale_of
from .statistics import Moments, Statistics, Sums

_FURTHER_ROWS = (0.0, 4.0, 16.0, 64.0, 512.0, 4096.0)  # beyond the least that a Wishart can have
_MOST_MEAN_ROWS = 0.1
_COLLINEAR = 1e-6  # of each variance: what is added, in case the others explain it all


class Posterior(NamedTuple):
    """A row's expected log-density is that at `typical`, plus `log_factors`."""

    typical: Parameters
    log_factors: Array | float  # for each component
    mean: Parameters
    log_evidence: float  # of the weighted rows, less what no parameter bears on
    shape: tuple[Array, ...] = ()  # its own parameters, where the mean does not tell them


class Conjugate(Protocol):
    def posterior(self, statistics: Statistics, unit: float) -> Posterior:
        """`unit` is the weight of one observation."""


def _dirichlet(counts: Array, prior: Array | float) -> tuple[Array, Array, float]:
    """Along the last axis: the expected logs of the probabilities, their means, the evidence."""

    def log_beta(alpha: Array) -> float:
        return float(gammaln(alpha).sum() - gammaln(alpha.sum(axis=-1)).sum())

    total = (alpha := counts + prior).sum(axis=-1, keepdims=True)
    evidence = log_beta(alpha) - log_beta(np.broadcast_to(prior, alpha.shape))
    return digamma(alpha) - digamma(total), alpha / total, evidence


class Weights(NamedTuple):
    """`typical` has their logs. A process breaks each weight off what the earlier ones leave."""

    concentration: float
    process: bool

    def posterior(self, statistics: Statistics, unit: float) -> Posterior:
        counts, prior = cast(Sums, statistics).sums[0] / unit, np.array(self.concentration)
        if self.process:
            counts, prior = np.c_[counts, np.r_[counts[:0:-1].cumsum()[::-1], 0.0]], np.r_[1, prior]
        (_, means, evidence), alpha = _dirichlet(counts, prior), counts + prior
        if self.process:
            means = means[:, 0] * np.r_[1.0, means[:-1, 1].cumprod()]
        typical = Parameters(weights=self.expected_logs(alpha)[None])
        mean = Parameters(weights=means[None] / means.sum())
        return Posterior(typical, 0.0, mean, evidence, tuple(np.atleast_2d(alpha.T)))

    def expected_logs(self, alpha: Array) -> Array:
        logs: Array = digamma(alpha) - digamma(alpha.sum(axis=-1, keepdims=True))
        return logs[:, 0] + np.r_[0.0, logs[:-1, 1].cumsum()] if self.process else logs


class Chances:
    """A uniform prior on the `(K, columns, levels)` probabilities of a `Categorical`."""

    def posterior(self, statistics: Statistics, unit: float) -> Posterior:
        logs, means, evidence = _dirichlet(self._counts(cast(Sums, statistics)) / unit, 1.0)
        masses = (chances := np.exp(logs)).sum(axis=2, keepdims=True)
        factors = np.log(masses).sum(axis=(1, 2))
        return Posterior(self._as_p(chances / masses), factors, self._as_p(means), evidence)

    def _counts(self, statistics: Sums) -> Array:
        return statistics.sums

    def _as_p(self, chances: Array) -> Parameters:
        return Parameters(p=chances)


class Flags(Chances):
    """The same for a `Bernoulli`."""

    def _counts(self, statistics: Sums) -> Array:
        return np.stack([statistics.sums, statistics.totals - statistics.sums], axis=2).clip(0)

    def _as_p(self, chances: Array) -> Parameters:
        return Parameters(p=chances[:, :, 0].copy())


class Words:
    """A `Multinomial`'s factor grows with a row's length, so it stays within the probabilities."""

    def posterior(self, statistics: Statistics, unit: float) -> Posterior:
        logs, means, evidence = _dirichlet(cast(Sums, statistics).sums / unit, 1.0)
        return Posterior(Parameters(p=np.exp(logs)), 0.0, Parameters(p=means), evidence)


class Rates(NamedTuple):
    """An exponential prior on each column's `Poisson` rate."""

    means: Array

    def posterior(self, statistics: Statistics, unit: float) -> Posterior:
        totals, sums = cast(Sums, statistics)
        shape, rate = 1 + sums / unit, 1 / self.means + totals / unit
        typical, mean = np.exp(digamma(shape)) / rate, shape / rate
        evidence = float((gammaln(shape) - shape * np.log(rate) - np.log(self.means)).sum())
        factors = (typical - mean).sum(axis=1)
        return Posterior(Parameters(rate=typical), factors, Parameters(rate=mean), evidence)


@dataclass(frozen=True)
class NormalWishart:
    """As if each component had `mean_rows` rows at `mean`, and `df` rows with this `scatter`."""

    code: str  # of the covariance model
    mean: Array
    mean_rows: float
    scatter: Array  # (d, d), or its diagonal
    df: float
    by_sigma: bool = False  # whether the family has a `sigma`, and not a `cov`

    def posterior(self, statistics: Statistics, unit: float) -> Posterior:
        counts, centres, scatter = self._moments(cast(Moments, statistics), unit)
        rows, form = counts + self.mean_rows, Diagonal if self.scatter.ndim == 1 else Full
        offsets = centres - self.mean
        scatter += form.outer(offsets) * by_copy(counts * self.mean_rows / rows, scatter)
        df, scatter = self._pooled(counts, scatter)
        df, scatter = df + self.df, scatter + self.scatter
        scale = scale_of(scatter / by_copy(df, scatter))
        mu = self.mean + offsets * (counts / rows)[:, None]
        spread = {"sigma": scale.spreads} if self.by_sigma else {"cov": scale.matrices}
        p, evidence = Parameters(mu=mu, **spread), self._log_evidence(counts, rows, df, scale)
        return Posterior(p, self.log_factors(rows, df), p, evidence, (rows, df))

    def tuned(self, moments: Moments, unit: float, floor: Array) -> "NormalWishart":
        """With the prior that makes these rows likeliest, so that like components cost little.

        `floor` is added to each variance.
        """
        counts, centres, scatter = self._moments(moments, unit)
        form, held = type(scale_of(scatter)), counts >= min(1.0, counts.max())
        rows, scatter = self._pooled(np.maximum(counts - 1, 0.0), scatter)
        rows, scatter, offsets = rows[held], scatter[held], centres[held] - self.mean
        pooled = form(scatter.sum(axis=0, keepdims=True) / max(rows.sum(), 1.0))
        floor = floor + _COLLINEAR * pooled.diagonal()
        floors = form.of(Diagonal(self._pooled(counts[:1], floor)[1])).matrices

        def with_df(df: float) -> NormalWishart:
            common = pooled.matrices + floors
            for _ in range(3):  # toward the harmonic mean of the components' covariances
                own = form((scatter + df * common) / by_copy(rows + df, scatter))
                common = form(own.precisions().mean(axis=0, keepdims=True)).precisions() + floors
            distances = (offsets * own.solve(offsets)).mean()
            mean_rows = 1 / (distances + 1 / _MOST_MEAN_ROWS)
            return replace(self, scatter=df * common[0], df=df, mean_rows=mean_rows)

        priors = (with_df(self._blocks[0] + more) for more in _FURTHER_ROWS)
        return max(priors, key=lambda prior: prior.posterior(moments, unit).log_evidence)

    def log_factors(self, rows: Array, df: Array) -> Array:
        d, (side, copies) = len(self.mean), self._blocks
        halves = (df[:, None] * copies - np.arange(side)) / 2
        gaps = digamma(halves).mean(axis=1) - np.log(df * copies / 2)
        return np.asarray(d * (gaps - 1 / rows) / 2)

    @property
    def _blocks(self) -> tuple[int, int]:
        """The side of the matrices that have a Wishart each, and in how many places one stands."""
        d = len(self.mean)
        return d if self.scatter.ndim == 2 else 1, d if self.code[1] == "I" else 1

    def _moments(self, moments: Moments, unit: float) -> tuple[Array, Array, Array]:
        centres, scatter, _ = moments.centred()
        centres = np.where(moments.totals > 0, centres, self.mean)
        return moments.totals[:, 0] / unit, centres, np.nan_to_num(scatter) / unit

    def _pooled(self, counts: Array, scatter: Array) -> tuple[Array, Array]:
        if self.code[1] == "I":
            scatter = scatter.mean(axis=1, keepdims=True).repeat(scatter.shape[1], axis=1)
        if self.code[0] == "V":
            return counts, scatter
        return np.full(len(counts), counts.sum()), np.broadcast_to(
            scatter.sum(axis=0), scatter.shape
        )

    def _log_normalizers(self, df: Array, scale: Scale) -> Array:
        d, (side, copies) = len(self.mean), self._blocks
        gammas = gammaln((df[:, None] * copies - np.arange(side)) / 2).mean(axis=1) * d / copies
        half_log_dets = scale.whitening.half_log_det + d / 2 * np.log(df * copies / 2)
        return np.asarray(gammas - df * half_log_dets)

    def _log_evidence(self, counts: Array, rows: Array, df: Array, scale: Scale) -> float:
        before = self._log_normalizers(np.array([self.df]), scale_of(self.scatter[None] / self.df))
        gains = self._log_normalizers(df, scale) - before
        centres = np.log(self.mean_rows / rows) - counts * math.log(math.tau)
        shared = self.code[0] == "E"
        return float((gains[0] if shared else gains.sum()) + len(self.mean) / 2 * centres.sum())
