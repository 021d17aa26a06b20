"""Drivers whose estimates are order statistics: a median, or the extremes of the rows."""

from typing import NamedTuple

import numpy as np

from .. import kernels
from ..data import Block
from ..kernels import Array
from .driver import Driver, Traits
from .median import weighted_median
from .parameters import Parameters
from .statistics import Moments
from .step import Batch, Step
from .wrappers import logs_of


class LaplaceDriver(Driver[Array, Moments]):
    traits = Traits(cost=15.0, revisits=True)

    def log_density(self, p: Parameters, features: Array, out: Array) -> None:
        scale = p.scale[:, 0]
        kernels.absolute_distances(features, p.mu, -np.log(2 * scale), -1 / scale, out)

    def statistics(self, p: Parameters, batch: Batch[Array]) -> Moments:
        return Moments.by_column(batch.features, p.mu, batch.weights)

    def update(self, p: Parameters, statistics: Moments, step: Step[Array]) -> Parameters:
        totals, first, second, mu = statistics
        if (held := step.held("mu")) is None or not held.all():
            rows, ones = np.maximum(totals, 1e-300), np.ones_like(totals)
            # A median lies within one standard deviation of the mean.
            shift = first / rows
            reach = np.sqrt(np.maximum(second / rows - shift**2, 1e-14 * shift**2))
            centre, reach = step.mean("mu", mu + shift, ones), step.mean("mu", reach, ones)
            pooled = step
            if "mu" in step.constraints.shared:  # the narrower copies then count for more
                pooled = step.through(
                    lambda b: Batch(b.features, step.pool("mu", b.weights / p.scale))
                )
            mu = step.settle("mu", weighted_median(pooled.revisit, centre, reach, step.data.n))
        deviations = step.revisit(lambda b: kernels.absolute_deviations(b.features, mu, b.weights))
        return p.but(mu=mu, scale=step.spread("scale", step.mean("scale", deviations, totals)))


class Extremes(NamedTuple):
    """The least and the greatest row that has weight, and the sums of any other feature."""

    totals: Array
    least: Array
    greatest: Array
    sums: Array | float

    def __add__(self, other: "Extremes") -> "Extremes":  # type: ignore[override]
        ends = np.minimum(self.least, other.least), np.maximum(self.greatest, other.greatest)
        return Extremes(self.totals + other.totals, *ends, self.sums + other.sums)

    def low(self, name: str, step: Step[Array]) -> Array:
        count = step.constraints.shared.get(name, 1)
        return step.settle(name, np.tile(self.least.reshape(count, -1).min(axis=0), count)[:, None])

    def high(self, name: str, step: Step[Array]) -> Array:
        count = step.constraints.shared.get(name, 1)
        return step.settle(
            name, np.tile(self.greatest.reshape(count, -1).max(axis=0), count)[:, None]
        )


class Bounded(Driver[Array, Extremes]):
    traits = Traits(portable=True)

    def statistics(self, p: Parameters, batch: Batch[Array]) -> Extremes:
        x, weights, _ = batch
        sums = kernels.weighted_sums(weights, x[1:]) if len(x) > 1 else 0.0
        return Extremes(kernels.row_sums(weights), *kernels.extremes(x[:1], weights), sums)


class UniformDriver(Bounded):
    def log_density(self, p: Parameters, features: Array, out: Array) -> None:
        inside = (features >= p.low) & (features <= p.high)
        out[:] = np.where(inside, -np.log(p.high - p.low), -np.inf)

    def update(self, p: Parameters, statistics: Extremes, step: Step[Array]) -> Parameters:
        low, high = statistics.low("low", step), statistics.high("high", step)
        if (narrow := ~(high - low > step.floor)).any():
            low = np.where(narrow, step.settle("low", high - step.floor), low)
            high = np.where(narrow, step.settle("high", np.fmax(low + step.floor, high)), high)
            high = np.maximum(high, np.nextafter(low, np.inf))
            step.note_collapse(narrow & (statistics.totals > 0))
        return p.but(low=low, high=high)


class DiscreteUniformDriver(Bounded):
    def log_density(self, p: Parameters, features: Array, out: Array) -> None:
        inside = (features >= p.low) & (features <= p.high) & self.possible(p, features)
        whole = p.low % 1 + p.high % 1 == 0
        out[:] = np.where(inside & whole, -np.log(p.high - p.low + 1), -np.inf)

    def update(self, p: Parameters, statistics: Extremes, step: Step[Array]) -> Parameters:
        return p.but(low=statistics.low("low", step), high=statistics.high("high", step))

    def possible(self, p: Parameters, features: Array) -> Array:
        return np.equal(features, np.floor(features))


class ParetoDriver(Bounded):
    """Its features are x, over log x."""

    def features(self, x: Array, block: Block) -> Array:
        return np.concatenate([x, logs_of(x).inner])

    def log_density(self, p: Parameters, features: Array, out: Array) -> None:
        np.multiply(features[1:], -1 - p.shape, out=out)
        out += np.log(p.shape) + p.shape * np.log(p.scale)
        np.copyto(out, -np.inf, where=features[:1] < p.scale)

    def update(self, p: Parameters, statistics: Extremes, step: Step[Array]) -> Parameters:
        totals, scale = statistics.totals, statistics.low("scale", step)
        excess = step.mean("shape", statistics.sums - totals * np.log(scale), totals)
        floor = step.mean("shape", totals * np.clip(step.floor / scale, 1e-12, 0.1), totals)
        return p.but(
            shape=step.settle("shape", 1 / step.floored("shape", excess, floor)), scale=scale
        )

    def possible(self, p: Parameters, features: Array) -> Array:
        return features[:1] > 0


class DiracDriver(Bounded):
    """In a mixture, it stays where it is."""

    def log_density(self, p: Parameters, features: Array, out: Array) -> None:
        out[:] = np.where(_matches(p, features), 0.0, -np.inf)

    def update(self, p: Parameters, statistics: Extremes, step: Step[Array]) -> Parameters:
        return p if step.constraints.mixed else p.but(value=statistics.low("value", step))

    def possible(self, p: Parameters, features: Array) -> Array | None:
        return _matches(p, features) if self.binding.constraints.mixed else None


def _matches(p: Parameters, x: Array) -> Array:
    return np.equal(x, p.value) | np.equal(x, p.value.astype(np.float32))  # as float32 data hold it
