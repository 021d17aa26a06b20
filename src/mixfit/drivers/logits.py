"""Multinomial logits: for a mixture's weights, and for the levels of a `Categorical`."""

from typing import NamedTuple, cast

import numpy as np

from .. import kernels
from ..data import Block
from ..data.covariates import COVARIATES, name_of
from ..kernels import Array
from .coefficients import Coefficients
from .driver import AnyDriver, F, Traits
from .newton import Ties
from .parameters import Parameters
from .scoring import Scoring, Slopes
from .step import Batch, Binding, Step


class Logit(Scoring[F]):
    """Outcome k of copy m lies in row `k * M + m`. Its `sums` are the outcomes' totals."""

    def __init__(self, binding: Binding, n_outcomes: int) -> None:
        super().__init__(binding)
        ((self.name, domain),) = binding.domains.items()
        self.linear = {self.name: (own := cast(Coefficients, domain))}
        self.ties = Ties(np.tile(own.sharers(binding.constraints), n_outcomes - 1).tolist() or [1])
        self.parts, size = {self.name: slice(None)}, (n_outcomes - 1) * own.size
        outcome, term = np.divmod(np.arange(size), own.size)
        self._unpacking = (
            _pairs(n_outcomes - 1)[np.ix_(outcome, outcome)],
            _pairs(own.size)[np.ix_(term, term)],
        )
        self.traits = Traits(
            8.0 * n_outcomes + size**2 / 10, 2e5 + 5e3 * size**2, revisits=True, accelerates=True
        )

    def pack(self, p: Parameters) -> Array:
        return p[self.name][:, 1:].reshape(p.n_copies, -1)

    def unpack(self, point: Array, like: Parameters) -> Parameters:
        coefficients = np.zeros(like[self.name].shape)
        coefficients[:, 1:] = point.reshape(coefficients[:, 1:].shape)
        return Parameters({self.name: coefficients})

    def update(self, p: Parameters, statistics: Slopes, step: Step[F]) -> Parameters:
        return super().update(p, statistics, step) if statistics.gradient.size else p

    def start(self, p: Parameters, batch: Batch[F], step: Step[F]) -> Parameters:
        """With no slopes, since the covariates may separate the groups of a partition."""
        totals = self._counts(self._outcomes(batch), p.n_copies)
        counts = np.maximum(step.pool(self.name, totals), 0.5 * step.data.unit)
        first = np.log(counts / counts[:, :1])[:, :, None] * self.linear[self.name].constant
        return Parameters({self.name: step.settle(self.name, first)})

    def _counts(self, outcomes: Array, n_copies: int) -> Array:
        return kernels.row_sums(outcomes).reshape(-1, n_copies).T.copy()

    def _outcomes(self, batch: Batch[F]) -> Array:
        """Each row's weight, split among the outcomes."""
        raise NotImplementedError

    def log_chances(self, p: Parameters, design: Array) -> Array:
        """`(K, M, rows)`."""
        n_copies, n_outcomes, _ = (coefficients := p[self.name]).shape
        out = kernels.empty(n_outcomes * n_copies, design.shape[1])
        kernels.log_chances(np.ascontiguousarray(coefficients), design, out)
        return out.reshape(n_outcomes, n_copies, -1)

    def _slopes(self, p: Parameters, batch: Batch[F], design: Array) -> Slopes:
        coefficients, outcomes = np.ascontiguousarray(p[self.name]), self._outcomes(batch)
        value, gradient, packed = kernels.logit_slopes(coefficients, design, outcomes)
        counts = self._counts(outcomes, p.n_copies)
        totals, hessian = counts.sum(axis=1, keepdims=True), packed[:, *self._unpacking]
        return Slopes(totals, value, gradient.reshape(p.n_copies, -1), hessian, counts)


def _pairs(size: int) -> Array:
    """Where each element of a symmetric matrix lies in its lower triangle."""
    low, high = np.sort(np.indices((size, size)), axis=0)
    return np.asarray(high * (high + 1) // 2 + low)


class LogitGate(Logit[Array]):
    """A gate whose features are its terms. Its memo is the components' shares of each row."""

    def features(self, x: Array, block: Block) -> Array:
        own = self.linear[self.name]
        if block.groups and not self.binding.constraints.mixed:
            for term in own.linear._columns:
                values = block.extra(COVARIATES)[self.binding.schema.terms.index(term)]
                differs = ~np.isclose(values, values[block.groups.first], 1e-12, 0)
                for place in np.flatnonzero(differs)[:1].tolist():
                    raise ValueError(
                        f"the weights' covariate {name_of(term)!r} varies within the group of row "
                        f"{block.number(place)}; use one value for each group, such as its first"
                    )
        return own.design(block)

    def mixing(self, p: Parameters) -> Array:
        return p.get("mixing", np.ones(p.weights.shape[:2]))

    def without(self, p: Parameters, gone: Array) -> Parameters:
        return p.but(mixing=1.0 * ~gone)

    def statistics(self, p: Parameters, batch: Batch[Array]) -> Slopes:
        return self._slopes(p, batch, batch.features)

    def _outcomes(self, batch: Batch[Array]) -> Array:
        return cast(Array, batch.memo)


class Classified(NamedTuple):
    design: Array
    flags: Array  # (levels, 1, rows): which one each row has


class LogitResponse(Logit[Classified]):
    """`plain` is the driver of the same `Categorical` without covariates."""

    def __init__(self, binding: Binding, n_outcomes: int, plain: AnyDriver) -> None:
        super().__init__(binding, n_outcomes)
        self._plain, self._levels = plain, np.arange(n_outcomes)[:, None, None]

    def features(self, x: Array, block: Block) -> Classified:
        codes = self._plain.features(x, block)
        return Classified(self.linear[self.name].design(block), codes == self._levels)

    def log_density(self, p: Parameters, features: Classified, out: Array) -> None:
        np.max(np.where(features.flags, self.log_chances(p, features.design), -np.inf), 0, out=out)

    def statistics(self, p: Parameters, batch: Batch[Classified]) -> Slopes:
        return self._slopes(p, batch, batch.features.design)

    def possible(self, p: Parameters, features: Classified) -> Array:
        return np.asarray(features.flags.any(axis=0))

    def _outcomes(self, batch: Batch[Classified]) -> Array:
        return (batch.features.flags * batch.weights).reshape(-1, batch.weights.shape[1])
