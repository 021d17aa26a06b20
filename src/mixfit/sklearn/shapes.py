"""scikit-learn's four array shapes for covariances, and mixfit's one matrix a component.

A diagonal matrix is held as a vector throughout, so wide data need no d x d array.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from ..drivers.covariance import covariance_code
from ..kernels import Array, whiten


class Packing(NamedTuple):
    name: str  # one of scikit-learn's covariance types
    n_components: int
    n_features: int

    @classmethod
    def of(cls, covariance_type: str, n_components: int, n_features: int) -> Self:
        """The smallest that holds a covariance model."""
        code = covariance_code(covariance_type)
        if code.endswith("I"):
            return cls("spherical" if code.endswith("II") else "diag", n_components, n_features)
        return cls("tied" if code == "EEE" else "full", n_components, n_features)

    @property
    def diagonal(self) -> bool:
        return self.name in ("diag", "spherical")

    @property
    def packed(self) -> tuple[int, ...]:
        k, d = self.n_components, self.n_features
        return {"full": (k, d, d), "tied": (d, d), "diag": (k, d), "spherical": (k,)}[self.name]

    @property
    def identity(self) -> Array:
        return np.ones(self.n_features) if self.diagonal else np.eye(self.n_features)

    def pack(self, matrices: Sequence[Array]) -> Array:
        stacked = np.array(matrices[0] if self.name == "tied" else matrices)
        return stacked[:, 0] if self.name == "spherical" else stacked

    def unpack(self, packed: Array) -> Array:
        matrices = packed[:, None] if self.name == "spherical" else packed
        return np.broadcast_to(matrices, (self.n_components, *self.identity.shape))

    def inverse(self, packed: Array) -> tuple[Array, Array]:
        """The inverses, and the upper triangular U for which each of them is U @ U.T."""
        if self.diagonal:
            return 1 / packed, packed**-0.5
        # Not by LAPACK, whose threads would then spin through the caller's next fit.
        whiteners = whiten(np.array(packed, order="C").reshape(-1, *self.identity.shape))[0]
        roots = self.pack(list(whiteners.mT))
        return roots @ roots.mT, roots

    def from_roots(self, roots: Array) -> Array:
        """The matrices whose inverses are U @ U.T, for each U in `roots`."""
        if self.diagonal:
            with np.errstate(divide="ignore"):  # a component refuses an infinite variance
                return roots**-2.0
        factors = np.linalg.inv(roots)
        return np.asarray(factors.mT @ factors)
