"""The domain that a `Linear` takes in a fit.

Its coefficients are held for terms that are orthonormal over the data, so no iteration depends on
a covariate's units or origin. The shared terms come last, which keeps them shared.
"""

from collections.abc import Collection

import numpy as np

from .. import kernels
from ..data import Block, Schema
from ..data.covariates import COVARIATES
from ..kernels import Array
from ..text import listed
from .domains import Domain, Real
from .linear import Linear
from .parameters import Constraints, Parameters

_COLLINEAR = 1e-7  # of a term's spread: what the others must leave unexplained
_ROUNDING = 1e-13  # of its size


class Coefficients(Domain):
    """`(M, terms)`, or `(M, K, terms)` for a multinomial logit, whose first row is 0."""

    ndim, elastic = 1, True

    def __init__(
        self, linear: Linear, schema: Schema, n_members: int, fixed: bool, varying: Collection[str]
    ) -> None:
        self.linear, self.target, self._terms = linear, linear._domain, schema.terms
        self.name, self.is_spread = self.target.name, self.target.is_spread
        self._measure = self.target.beside(varying)  # whose natural step is theirs
        shared = np.array(linear._is_shared)
        self._order = np.argsort(shared, kind="stable")
        self._sharers = np.where(shared, n_members, 1)[self._order]
        self.size, self.n_own = len(shared), int((~shared).sum())
        self._factor, self._spreads = np.eye(self.size), np.ones(self.size)
        self.constant = 1.0 * (self._order < linear.intercept)
        """The coefficients that come nearest to a predictor of 1."""
        if schema.basis is not None and not fixed:
            self._orthonormalize(schema.basis[:, self._places()] / schema.basis[0, 0])
        self._inverse = np.linalg.inv(self._factor)

    def _places(self) -> Array:
        """Of its terms, after a column of ones."""
        places = [1 + self._terms.index(term) for term in self.linear._columns]
        return np.array([*[0][: self.linear.intercept], *places])[self._order]

    def _orthonormalize(self, basis: Array) -> None:
        axes, factor = np.linalg.qr(basis)
        signs, self._spreads = np.copysign(1, factor.diagonal()), np.linalg.norm(basis[1:], axis=0)
        self._factor, self.constant = factor * signs[:, None], axes[0] * signs
        noise = _ROUNDING * np.linalg.norm(basis, axis=0)
        names = np.take(self.linear.names, self._order).tolist()
        redundant = self._factor.diagonal() <= _COLLINEAR * self._spreads + noise
        for j in np.flatnonzero(redundant)[:1]:
            parts = np.abs(np.linalg.solve(factor[:j, :j], factor[:j, j])) * self._spreads[:j]
            others = [
                repr(names[i]) for i in np.flatnonzero(parts > 1e-4 * self._spreads[j] + noise[j])
            ]
            fault = f"is collinear with {listed(others)}" if others else "is constant"
            raise ValueError(f"the term {names[j]!r} of {self.name} {fault}; drop it")

    # The data

    def design(self, block: Block) -> Array:
        """The orthonormal `(terms, rows)`."""
        if not self.linear._columns:
            return np.full((1, block.length), self._inverse[0, 0])
        slopes = np.zeros((self.size, 1 + len(self._terms)))
        slopes[:, self._places()] = self._inverse.T
        out, zeros = kernels.empty(self.size, block.length), np.zeros((1, block.length))
        kernels.affine(
            slopes[:, 1:].copy(), slopes[:, 0].copy(), block.extra(COVARIATES), zeros, out
        )
        return out

    def offset(self, block: Block) -> Array:
        if self.linear.offset is None:
            return np.zeros((1, block.length))
        return block.extra(COVARIATES)[[self._terms.index(self.linear.offset)]]

    # As a domain

    def stack(self, values: list[Linear], size: int, constraints: Constraints) -> Array:  # type: ignore[override]
        blank = np.full((size, self.size) if self.target.ndim else self.size, np.nan)
        raw = np.array([blank if linear.coef is None else linear.coef for linear in values])
        return np.asarray(raw[..., self._order] @ self._factor.T)

    def unstack(self, values: Array, like: Linear) -> Linear:
        typical = None if self.target.ndim else float(self.target.unlink(values @ self.constant))
        return like._but(coef=self._raw(values), _typical=typical)

    def _raw(self, values: Array) -> Array:
        return np.asarray(np.asarray(values @ self._inverse.T)[..., self._order.argsort()] + 0.0)

    def strongest(self, direction: Array) -> str:
        """The term that has the largest part in a change of the coefficients."""
        parts = np.abs(self._raw(direction)).reshape(-1, self.size).max(axis=0)
        spreads = self._spreads[self._order.argsort()]
        spreads[0] += 1e-3 * self.linear.intercept  # which is named only if nothing else moves
        return self.linear.names[int((parts * spreads).argmax())]

    def sharers(self, constraints: Constraints) -> Array:
        return np.maximum(self._sharers, constraints.shared.get(self.name, 1))

    def free(self, values: Array) -> Array:
        free = np.ones(values.shape, bool)
        if self.target.ndim:
            free[:, 0] = False
        return free

    def count(self, values: Array, constraints: Constraints) -> float:
        rows = values.shape[1] - 1 if self.target.ndim else 1
        return rows * float((1 / self.sharers(constraints)).sum())

    def natural_step(self, p: Parameters) -> Array | float:
        return self._measure.natural_step(p) if isinstance(self._measure, Real) else 1.0
