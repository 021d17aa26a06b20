"""Normal and t components: a centre, a scale and the distances under it."""

from typing import NamedTuple, cast

import numpy as np

from .. import kernels
from ..data import Block
from ..kernels import Array
from .dispersions import Dispersion, Matrices
from .driver import Driver, S, Traits
from .gaps import Gaps
from .parameters import Parameters, by_copy
from .scales import Deviations, Diagonal, Scale, scale_of
from .statistics import Moments
from .step import Batch, Binding, Step

Cells = Array | Gaps

_LEAST_DF = 0.01  # on tied rows, the likelihood grows without bound as df tends to 0


class EllipticalDriver(Driver[Cells, S]):
    traits = Traits(portable=True)

    def __init__(self, binding: Binding, dispersion: Dispersion) -> None:
        super().__init__(binding._replace(constraints=dispersion.constraints))
        self.dispersion, joint = dispersion, isinstance(dispersion, Matrices)
        if joint and dispersion.constraints.covariance[2] == "V":
            self.rows_needed = len(binding.columns) + 1
        if joint and binding.has_gaps:
            self.traits = self.traits._replace(takes_gaps=True, cost=20.0, portable=False)

    def features(self, x: Array, block: Block) -> Cells:
        return Gaps(x) if self.traits.takes_gaps else x

    def start(self, p: Parameters, batch: Batch[Cells], step: Step[Cells]) -> Parameters:
        if isinstance(
            batch.features, Gaps
        ):  # the first guess at a missing cell is its column's mean
            means, variances = batch.features.column_moments(batch.weights)
            scale = self.scale(p).of(Diagonal(np.maximum(variances, step.floor**2)))
            p = p.but(mu=means, **{self.dispersion.name: scale.matrices})
        moments = self._moments(p, batch, p.mu, batch.weights)
        return self._moved(p, moments, moments.totals, step)

    def centre_and_scale(self, p: Parameters, statistics: S) -> tuple[Array, Scale]:
        return p.mu, self.scale(p)

    def dimension(self, features: Cells) -> int | Array:
        return features.n_observed if isinstance(features, Gaps) else self.binding.dimension

    def scale(self, p: Parameters) -> Scale:
        return p.derived(self.dispersion.scale)

    def _pull(self, p: Parameters, batch: Batch[Cells]) -> Array:
        """How much each row counts towards the centre and the scale."""
        return batch.weights

    def _moments(self, p: Parameters, batch: Batch[Cells], origin: Array, pull: Array) -> Moments:
        if isinstance(x := batch.features, Gaps):
            return x.moments(p.mu, self.scale(p), self.dispersion.form, origin, pull, batch.weights)
        return self.dispersion.form.moments(x, origin, pull)

    def _moved(
        self, p: Parameters, moments: Moments, totals: Array, step: Step[Cells], **rest: Array
    ) -> Parameters:
        """With a new centre and scale, and the `rest` of the new parameters."""
        mean, scatter, spoilt = moments.centred()
        if spoilt:  # the mean moved far, so take the moments again from there
            moments = step.revisit(
                lambda batch: self._moments(p, batch, mean, self._pull(p, batch))
            )
            mean, scatter, _ = moments.centred()
        shared = "mu" in step.constraints.shared
        mu = step.settle("mu", self._common_mean(p, mean, moments.totals, step) if shared else mean)
        if mu is not mean:
            scatter += self.dispersion.form.outer(mean - mu) * by_copy(moments.totals, scatter)
        if step.further_scatter:
            totals, scatter = totals + step.further_scatter[0], scatter + step.further_scatter[1]
        return self.dispersion.estimate(p.but(mu=mu, **rest), scatter, totals, step)

    def _common_mean(self, p: Parameters, means: Array, mass: Array, step: Step[Cells]) -> Array:
        """Copies that share their centre average it, by their present precisions."""
        scale, anchor = self.scale(p), step.mean("mu", mass * means, mass)
        precisions = by_copy(mass, scale.matrices) * scale.precisions()
        pull = step.pool("mu", scale_of(precisions).times(means - anchor))
        return anchor + scale_of(step.pool("mu", precisions)).solve(pull)


class NormalDriver(EllipticalDriver[Moments]):
    def log_density(self, p: Parameters, features: Cells, out: Array) -> None:
        scale = self.scale(p)
        if isinstance(features, Gaps):
            distances, additions = features.distances(p.mu, scale)
            np.subtract(additions + scale.whitening.log_peak[:, None], distances / 2, out=out)
        else:
            scale.log_normal(features, p.mu, out)

    def statistics(self, p: Parameters, batch: Batch[Cells]) -> Moments:
        return self._moments(p, batch, p.mu, batch.weights)

    def update(self, p: Parameters, statistics: Moments, step: Step[Cells]) -> Parameters:
        return self._moved(p, statistics, statistics.totals, step)

    def loglik_of(self, p: Parameters, statistics: Moments) -> Array:
        """If the moments are about its own centres."""
        scale, (totals, _, second, _) = self.scale(p), statistics
        distances = scale.mean_ratio(second) * second.shape[1]
        return np.asarray(totals[:, 0] * scale.whitening.log_peak - distances / 2)[:, None]


class StudentSums(NamedTuple):
    totals: Array
    for_df: Array  # see `kernels.student.df_sums`
    moments: Moments  # with the weights times u


class StudentDriver(EllipticalDriver[StudentSums]):
    """A normal whose precision each row multiplies by its own gamma-distributed weight u.

    It follows Peel and McLachlan (2000). Its memo is the squared distances.
    """

    traits = Traits(cost=4.0, portable=True, accelerates=True, heavy_tailed=True)

    def log_density(self, p: Parameters, features: Cells, out: Array) -> Array:
        scale, tails = self.scale(p), 1 / p.df[:, 0]
        if not isinstance(features, Gaps):
            distances = scale.distances(features, p.mu)
            kernels.t_log_density(distances, tails, len(features), scale.whitening.log_peak, out)
            return distances
        distances, additions = features.distances(p.mu, scale)
        own = kernels.empty(*out.shape)
        for d, rows in features.groups:
            kernels.t_log_density(distances, tails, d, scale.whitening.log_peak, own)
            np.add(own, additions, out=out, where=rows)
        return distances

    def statistics(self, p: Parameters, batch: Batch[Cells]) -> StudentSums:
        pull, for_df = self._weighed(p, batch)
        return StudentSums(for_df[0], for_df, self._moments(p, batch, p.mu, pull))

    def update(self, p: Parameters, statistics: StudentSums, step: Step[Cells]) -> Parameters:
        totals, for_df, moments = statistics
        # Dividing by the sum of u, not of 1, gets to the same fixed point sooner; unless a floor
        # or a prior holds the scale, or components with unlike tails share it.
        shared = step.constraints.shared
        own_volume = step.constraints.covariance[0] == "V" and "sigma" not in shared
        expanded = step.rules.accelerated and (own_volume or "df" in shared)
        expanded &= not step.further_scatter
        df = step.settle("df", np.maximum(_next_df(for_df, step), _LEAST_DF))
        better = self._moved(p, moments, moments.totals if expanded else totals, step, df=df)
        if expanded and step.collapsed is not None:
            return self._moved(p, moments, totals, step, df=df)
        return better

    def start(self, p: Parameters, batch: Batch[Cells], step: Step[Cells]) -> Parameters:
        """Outliers are weighed down first, column by column, or one would swamp the scale."""
        x, weights, _ = batch
        if isinstance(x, Gaps):
            return super().start(p, batch, step)
        centre, spread, pull, tails = p.mu, np.array(np.inf), weights, np.full(len(weights), 0.5)
        for _ in range(50):
            mass, first, second, _ = Moments.by_column(x, centre, pull)
            centre, before = np.nan_to_num(centre + first / mass), spread
            spread = np.fmax(np.sqrt(second / mass), step.floor)
            distances = Deviations(spread).distances(x, centre)
            pull = _t_weights(distances, tails, len(x), weights)[0]
            if not (spread < 0.7 * before).any():
                break
        pull = _t_weights(distances, tails / 10, len(x), weights)[0]
        moments = self._moments(p, batch, centre, pull)
        return self._moved(p.but(mu=centre), moments, moments.totals, step)

    def _pull(self, p: Parameters, batch: Batch[Cells]) -> Array:
        return batch.weights if batch.memo is None else self._weighed(p, batch)[0]

    def _weighed(self, p: Parameters, batch: Batch[Cells]) -> tuple[Array, Array]:
        """The weights times u, and the sums for the df."""
        x, weights, distances, tails = *batch[:2], cast(Array, batch.memo), 1 / p.df[:, 0]
        if not isinstance(x, Gaps):
            return _t_weights(distances, tails, len(x), weights)
        each = [_t_weights(distances, tails, d, weights * rows) for d, rows in x.groups]
        return np.sum([pull for pull, _ in each], axis=0), np.sum(
            [sums for _, sums in each], axis=0
        )


def _t_weights(distances: Array, tails: Array, d: int, weights: Array) -> tuple[Array, Array]:
    scaled = kernels.empty_like(weights, len(weights))
    return scaled, kernels.t_weights(distances, tails, d, weights, scaled)


def _next_df(sums: Array, step: Step[Cells]) -> Array:
    totals = sums[0]
    if not step.rules.accelerated:
        return 2 * kernels.invert_digamma_gap(step.mean("df", sums[1], totals)[:, 0])[:, None]
    # A Newton step on the observed likelihood in 1 / df, which can reach 0 and leave it.
    tail = step.mean("df", sums[2], totals)
    move = step.pool("df", sums[3]) / np.maximum(step.pool("df", sums[4]), 1e-300)
    return np.asarray(
        1 / np.maximum(tail + np.minimum(np.maximum(move, -tail / 2 - 0.02), tail + 0.1), 0.0)
    )
