"""M scale matrices. Each form of them has its own distances, moments and coordinates."""

import math
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from .. import kernels
from ..kernels import Array
from ..kernels.distances import LOG_PEAK
from ..numerics import cached
from .statistics import Moments


class Whitening(NamedTuple):
    whiteners: Array
    half_log_det: Array
    log_peak: Array  # the normal log-density at the centre
    residuals: Array  # each column's spread given the others


class _Matrices:
    kernel: Callable[..., None]  # of distances

    def __init__(self, matrices: Array) -> None:
        self.matrices = matrices

    @cached
    def whitening(self) -> Whitening:
        raise NotImplementedError

    @cached
    def spreads(self) -> Array:
        return np.sqrt(self.diagonal())

    def distances(self, x: Array, centres: Array) -> Array:
        """Squared Mahalanobis distances, `(M, rows)`."""
        out = kernels.empty_like(x, len(centres))
        self.kernel(x, centres, self.whitening.whiteners, np.zeros(len(out)), 1.0, out)
        return out

    def log_normal(self, x: Array, centres: Array, out: Array) -> None:
        whiteners, _, log_peak, _ = self.whitening
        self.kernel(x, centres, whiteners, log_peak, -0.5, out)

    def diagonal(self) -> Array:
        raise NotImplementedError


class Diagonal(_Matrices):
    """Held as `(M, d)` variances."""

    kernel = staticmethod(kernels.diagonal_distances)
    moments = staticmethod(Moments.by_column)

    @classmethod
    def of(cls, scale: "Scale") -> "Diagonal":
        return Diagonal(scale.diagonal())

    @cached
    def whitening(self) -> Whitening:
        return Whitening(*kernels.whiten_diagonal(self.spreads), self.spreads)

    def diagonal(self) -> Array:
        return self.matrices

    def identity(self) -> Array:
        return np.ones(self.matrices.shape[1])

    @staticmethod
    def outer(vectors: Array) -> Array:
        return vectors * vectors

    def volumes(self) -> Array:
        """The dth root of each determinant."""
        return np.asarray(np.exp(np.log(self.matrices).mean(axis=1)))

    def mean_ratio(self, matrices: Array) -> Array:
        """trace(matrices @ inv(self)) / d."""
        return np.asarray((matrices / self.matrices).mean(axis=1))

    def eigenvalues_of(self, matrices: Array) -> Array:
        """Relative to these."""
        return matrices / self.matrices

    def precisions(self) -> Array:
        return self.whitening.whiteners**2

    def times(self, vectors: Array) -> Array:
        return self.matrices * vectors

    def solve(self, vectors: Array) -> Array:
        return vectors / self.matrices

    def coloured(self, noise: Array) -> Array:
        """Standard normal `(n, d)` rows, given the first matrix for their covariance."""
        return np.asarray(noise * self.spreads[0])

    def marginal(self, columns: list[int]) -> "Diagonal":
        return Diagonal(self.matrices[:, columns])

    def conditional(self, known: list[int], rest: list[int], offset: Array) -> tuple[Array, ...]:
        """For the first matrix, and the known columns' offset from their centre: that offset
        whitened, the shift of the rest's centre, and their matrix."""
        return offset / self.spreads[0, known], np.zeros(len(rest)), self.matrices[0, rest]

    def widened(self, floor: Array) -> tuple["Diagonal", Array]:
        """The likeliest matrices that are nowhere narrower than a spread of `floor` in a column,
        and each column's part in the directions that had to be widened."""
        variances = np.nan_to_num(self.matrices)
        return Diagonal(np.maximum(variances, floor**2)), variances <= floor**2

    def encode(self) -> Array:
        return np.log(self.matrices) / 2

    @staticmethod
    def decode(coordinates: Array) -> Array:
        return np.asarray(np.exp(2 * coordinates))

    def natural_step(self) -> Array:
        return np.array(math.sqrt(0.5))


class Deviations(Diagonal):
    """Held as standard deviations, whose squares may overflow."""

    def __init__(self, spreads: Array) -> None:
        self.spreads = spreads

    @cached
    def matrices(self) -> Array:
        return self.spreads**2


class Full(_Matrices):
    """Held as `(M, d, d)`. `Diagonal` says what each method does."""

    kernel = staticmethod(kernels.full_distances)

    @staticmethod
    def moments(x: Array, origin: Array, weights: Array) -> Moments:
        return Moments(*kernels.full_moments(x, origin, weights), origin)

    @classmethod
    def of(cls, scale: "Scale") -> "Full":
        if isinstance(scale, Full):
            return scale
        return cls(scale.matrices[:, :, None] * np.eye(scale.matrices.shape[1]))

    @cached
    def whitening(self) -> Whitening:
        whiteners, halves, residuals, _ = kernels.whiten(np.ascontiguousarray(self.matrices))
        return Whitening(whiteners, halves, whiteners.shape[1] * LOG_PEAK - halves, residuals)

    @cached
    def root(self) -> Array:
        """The lower Cholesky factors."""
        return kernels.whiten(self.matrices)[3].mT

    def diagonal(self) -> Array:
        return self.matrices.diagonal(axis1=1, axis2=2)

    def identity(self) -> Array:
        return np.eye(self.matrices.shape[1])

    @staticmethod
    def outer(vectors: Array) -> Array:
        return vectors[:, :, None] * vectors[:, None, :]

    def volumes(self) -> Array:
        return np.asarray(np.exp(2 * self.whitening.half_log_det / self.matrices.shape[1]))

    def mean_ratio(self, matrices: Array) -> Array:
        whiteners = self.whitening.whiteners
        return np.asarray(((whiteners @ matrices) * whiteners).sum(axis=(1, 2)) / matrices.shape[1])

    def eigenvalues_of(self, matrices: Array) -> Array:
        whiteners = self.whitening.whiteners
        ratios = np.linalg.eigvalsh(np.nan_to_num(whiteners @ matrices @ whiteners.mT))
        return np.maximum(ratios, 1e-16 * ratios[..., -1:])

    def precisions(self) -> Array:
        return np.asarray(self.whitening.whiteners.mT @ self.whitening.whiteners)

    def times(self, vectors: Array) -> Array:
        return np.asarray(np.matmul(self.matrices, vectors[:, :, None])[:, :, 0])

    def solve(self, vectors: Array) -> Array:
        whiteners = self.whitening.whiteners
        return np.asarray(np.matmul(whiteners.mT, whiteners @ vectors[:, :, None])[:, :, 0])

    def coloured(self, noise: Array) -> Array:
        return np.asarray(noise @ self.root[0].T)

    def marginal(self, columns: list[int]) -> Self:
        return type(self)(self.matrices[:, columns][:, :, columns])

    def conditional(self, known: list[int], rest: list[int], offset: Array) -> tuple[Array, ...]:
        whitener = self.marginal(known).whitening.whiteners[0]
        z, link = whitener @ offset, whitener @ self.matrices[0][np.ix_(known, rest)]
        return z, z @ link, self.marginal(rest).matrices[0] - link.T @ link

    def widened(self, floor: Array) -> tuple[Self, Array]:
        own = type(self)(np.nan_to_num(self.matrices))
        # Rounding would undo a floor that is far below a column's own spread.
        floors = self.outer(np.maximum(floor, 3e-6 * np.sqrt(np.abs(own.diagonal()))))
        values, vectors = eigh(own.matrices / floors)
        added = (vectors * np.maximum(1 - values, 0)[:, None, :]) @ vectors.mT
        narrow = (vectors**2 * (values <= 1)[:, None]).sum(axis=2)
        return type(self)(own.matrices + (added + added.mT) / 2 * floors), narrow

    def encode(self) -> Array:
        """Log spreads on the diagonal; below it, the Cholesky factor's columns over those."""
        diagonal = np.arange(self.matrices.shape[1])
        pivots = self.root[:, diagonal, diagonal]
        factor: Array = self.root / pivots[:, None, :]
        factor[:, diagonal, diagonal] = np.log(pivots)
        return factor

    @staticmethod
    def decode(coordinates: Array) -> Array:
        diagonal = np.arange(coordinates.shape[1])
        pivots = np.exp(coordinates[:, diagonal, diagonal])
        factor = np.tril(coordinates) * pivots[:, None, :]
        factor[:, diagonal, diagonal] = pivots
        return np.asarray(factor @ factor.mT)

    def natural_step(self) -> Array:
        ratios = self.spreads[:, :, None] / self.spreads[:, None, :]
        return np.where(self.identity(), math.sqrt(0.5), ratios)


Scale = Diagonal | Full


def scale_of(matrices: Array) -> Scale:
    return Diagonal(matrices) if matrices.ndim == 2 else Full(matrices)


def eigh(matrices: Array) -> tuple[Array, Array]:
    """A failed start's NaN must not stop the others."""
    return np.linalg.eigh(np.where(np.isfinite(matrices), matrices, 0.0))
