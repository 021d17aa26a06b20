"""How a survey drew its rows: in clusters, within strata."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from ..kernels import Array


class Design(NamedTuple):
    """What was drawn independently is a *draw*: a cluster, or a row where there are none."""

    draws: Array  # each row's
    strata: Array  # each draw's

    @classmethod
    def of(cls, cluster: ArrayLike | None, strata: ArrayLike | None, n_rows: int) -> Self:
        """Clusters in different strata are different, whatever their names."""
        names, stratum = _numbered(np.zeros(n_rows) if strata is None else strata, n_rows, "strata")
        own = np.arange(n_rows) if cluster is None else _numbered(cluster, n_rows, "cluster")[1]
        pairs, draws = np.unique(stratum * n_rows + own, return_inverse=True)
        design = cls(draws, pairs // n_rows)
        for lonely in names[design.sizes < 2].tolist()[:1]:
            where = "the survey" if strata is None else f"stratum {lonely!r}"
            what = "row" if cluster is None else "cluster"
            way_out = "" if strata is None else "; merge it with a like stratum"
            raise ValueError(f"{where} has a single {what}, which shows no variance{way_out}")
        return design

    @property
    def sizes(self) -> Array:
        """The number of draws in each stratum."""
        return np.bincount(self.strata)

    @property
    def clustered(self) -> bool:
        return len(self.strata) < len(self.draws)

    @property
    def degrees_of_freedom(self) -> int:
        return len(self.strata) - len(self.sizes)

    def deviations(self, totals: Array) -> Array:
        """Of `(draws, p)` totals, scaled so that their products add up to their sum's variance."""
        sizes, sums = self.sizes[:, None], np.zeros((len(self.sizes), totals.shape[1]))
        np.add.at(sums, self.strata, totals)
        stretch = np.sqrt(sizes / (sizes - 1))
        return np.asarray((totals - (sums / sizes)[self.strata]) * stretch[self.strata])

    def resampled(self, count: int, rng: np.random.Generator) -> Array:
        """`(count, rows)` factors on the weights, for the bootstrap of Rao and Wu (1988)."""
        factors = np.empty((count, len(self.strata)))
        for size, end in zip(self.sizes.tolist(), self.sizes.cumsum().tolist(), strict=True):
            drawn = rng.multinomial(size - 1, np.full(size, 1 / size), count)
            factors[:, end - size : end] = drawn * (size / (size - 1))
        return factors[:, self.draws]


def _numbered(values: ArrayLike, n_rows: int, name: str) -> tuple[Array, Array]:
    """The distinct names, and each row's number among them."""
    cells = np.asarray(values)
    if cells.shape != (n_rows,):
        raise ValueError(f"{name} must have shape ({n_rows},), one a row, not {cells.shape}")
    for row, cell in enumerate(cells.tolist() if cells.dtype.kind in "fOmM" else ()):
        if cell is None or str(cell == cell) != "True":  # NaN, NaT and NA do not equal themselves
            raise ValueError(f"{name} is missing in row {row}")
    return np.unique(cells.astype(str) if cells.dtype.kind == "O" else cells, return_inverse=True)
