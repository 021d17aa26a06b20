"""SciPy's frozen multivariate t, for columns in any units.

SciPy takes a matrix for singular if its eigenvalues are 1e10 apart. Its normal accepts a Cholesky
factor instead; its t does not, so this one works on whitened rows.
"""

import numpy as np
from numpy.typing import ArrayLike

from ..arguments import Seed
from ..kernels import Array
from .family import scipy_stats

stats = scipy_stats()


class FrozenT(type(stats.multivariate_t())):  # type: ignore[misc]
    def __init__(self, loc: Array, shape: Array, df: float) -> None:
        super().__init__(loc, np.eye(len(loc)), df)
        self.shape = shape  # which `cdf` takes as it is
        self._factor = stats.Covariance.from_cholesky(np.linalg.cholesky(shape))
        self._white = stats.multivariate_t(np.zeros(len(loc)), np.eye(len(loc)), df)

    def logpdf(self, x: ArrayLike) -> Array:
        rows = np.asarray(x)[..., None] if self.dim == 1 else np.atleast_1d(x)
        white = self._factor.whiten((rows - self.loc).reshape(-1, self.dim))
        logs = np.reshape(self._white.logpdf(white), rows.shape[:-1]).squeeze()
        densities: Array = logs - self._factor.log_pdet / 2
        return densities

    def rvs(self, size: int | tuple[int, ...] = 1, random_state: Seed = None) -> Array:
        white = self._white.rvs(size, self.random_state if random_state is None else random_state)
        rows = self.loc + self._factor.colorize(np.reshape(white, (-1, self.dim)))
        draws: Array = rows.reshape(np.shape(white))[()]
        return draws

    def entropy(self) -> float:
        return float(self._white.entropy() + self._factor.log_pdet / 2)

    def marginal(self, dimensions: ArrayLike) -> "FrozenT":
        columns = np.atleast_1d(dimensions)
        return FrozenT(self.loc[columns], self.shape[np.ix_(columns, columns)], self.df)
