"""Drivers that stand around another, which then need not know what kind of data it has."""

from dataclasses import replace
from typing import Generic, NamedTuple, TypeVar, cast

import numpy as np

from ..data import Block
from ..kernels import Array
from .driver import Driver, F, S
from .parameters import Parameters
from .scales import Scale
from .statistics import Moments
from .step import Batch, Step

Outer = TypeVar("Outer")


class Wrapper(Driver[Outer, S], Generic[Outer, F, S]):
    def __init__(self, inner: Driver[F, S]) -> None:
        self.inner, self.binding = inner, inner.binding
        self.traits, self.rows_needed = inner.traits, inner.rows_needed

    def unwrap(self, batch: Batch[Outer]) -> Batch[F]:
        """The rows as the inner driver sees them."""
        raise NotImplementedError

    def statistics(self, p: Parameters, batch: Batch[Outer]) -> S:
        return self.inner.statistics(p, self.unwrap(batch))

    def update(self, p: Parameters, statistics: S, step: Step[Outer]) -> Parameters:
        return self.inner.update(p, statistics, step.through(self.unwrap))

    def penalty(self, p: Parameters) -> Array | None:
        return self.inner.penalty(p)


class Seen(NamedTuple, Generic[F]):
    inner: F  # with an observed row in the place of each missing one
    seen: Array  # (1, rows)


class Masked(Wrapper[Seen[F], F, S]):
    """A row has all of its columns or none; with none, it plays no part."""

    def __init__(self, inner: Driver[F, S]) -> None:
        super().__init__(inner)
        self.traits = inner.traits._replace(cost=max(inner.traits.cost, 2.0))

    def features(self, x: Array, block: Block) -> Seen[F]:
        missing = np.isnan(x)
        seen = cast(Array, ~missing.any(axis=0, keepdims=True))
        for place in np.flatnonzero(~seen & ~missing.all(axis=0))[:1].tolist():
            raise ValueError(
                f"row {block.number(place)} has some of a {self.binding.name}'s columns "
                "missing; only products, normal and t components can take such rows"
            )
        filled = np.where(seen, x, x[:, [seen.argmax()]] if seen.any() else 1.0)
        return Seen(self.inner.features(np.ascontiguousarray(filled, like=x), block), seen)

    def log_density(self, p: Parameters, features: Seen[F], out: Array) -> Array | None:
        memo = self.inner.log_density(p, features.inner, out)
        np.copyto(out, 0.0, where=~features.seen)
        return memo

    def unwrap(self, batch: Batch[Seen[F]]) -> Batch[F]:
        return Batch(batch.features.inner, batch.weights * batch.features.seen, batch.memo)

    def start(self, p: Parameters, batch: Batch[Seen[F]], step: Step[Seen[F]]) -> Parameters:
        return self.inner.start(p, self.unwrap(batch), step.through(self.unwrap))

    def possible(self, p: Parameters, features: Seen[F]) -> Array:
        inner = self.inner.possible(p, features.inner)
        return features.seen if inner is None else features.seen * inner

    def centre_and_scale(self, p: Parameters, statistics: S) -> tuple[Array, Scale] | None:
        return self.inner.centre_and_scale(p, statistics)

    def residuals(self, p: Parameters, batch: Batch[Seen[F]]) -> tuple[Array, Array] | None:
        own = self.inner.residuals(p, self.unwrap(batch))
        return own and (np.where(batch.features.seen[0], own[0], np.nan), own[1])

    def dimension(self, features: Seen[F]) -> int | Array:
        return self.binding.dimension and self.binding.dimension * features.seen


class Logs(NamedTuple, Generic[F]):
    inner: F  # of log x, with 0 where x is not positive
    log_slope: Array  # (1, rows): the sum of -log x, or -inf where x is not positive


class Logged(Wrapper[Logs[F], F, Moments]):
    """The inner driver describes log x."""

    def features(self, x: Array, block: Block) -> Logs[F]:
        logs, log_slope = logs_of(x)
        return Logs(self.inner.features(logs, block), log_slope)

    def log_density(self, p: Parameters, features: Logs[F], out: Array) -> Array | None:
        memo = self.inner.log_density(p, features.inner, out)
        out += features.log_slope
        return memo

    def unwrap(self, batch: Batch[Logs[F]]) -> Batch[F]:
        return Batch(batch.features.inner, batch.weights, batch.memo)

    def update(self, p: Parameters, statistics: Moments, step: Step[Logs[F]]) -> Parameters:
        typical = np.exp(statistics.origin + statistics.first / statistics.totals)
        floor = np.clip(np.nan_to_num(step.floor / typical), 1e-13, 0.1)
        return super().update(p, statistics, replace(step, own_floor=floor))

    def possible(self, p: Parameters, features: Logs[F]) -> Array:
        return features.log_slope > -np.inf


def logs_of(x: Array) -> Logs[Array]:
    logs = np.log(np.where(x > 0, x, 1.0))
    return Logs(logs, np.where(x > 0, -logs, -np.inf).sum(axis=0, keepdims=True))
