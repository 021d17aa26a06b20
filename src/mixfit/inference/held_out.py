"""Cross-validation of a grid of models."""

import math
import time
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ..data import Data
from ..data.folds import held_out
from ..distributions.mixture import Mixture
from ..em.engine import Engine
from ..errors import FitError
from ..fitting.solver import Settings
from ..kernels import Array
from .grid import Cell, Grid


def deviances(models: dict[Cell, Mixture], data: Data, settings: Settings) -> dict[Cell, Array]:
    """-2 times the log-likelihood of each fold, under a search that never saw its rows."""
    if not data.in_memory:
        raise TypeError('criterion="cv" needs x in main memory')
    bound = {cell: model._bound(data, range(data.d), 0) for cell, model in models.items()}
    found: dict[Cell, list[float]] = {cell: [] for cell in models}
    for shares in held_out(data.rows, settings.rng):
        grid, left = Grid(bound, _part(data, 1 - shares), settings), _part(data, shares)
        for cell in models:
            if time.monotonic() > settings.deadline:
                raise FitError("the time ran out during cross-validation; raise max_time")
            grid.fit(cell, thorough=False)
            fit = grid.fits.get(cell)
            loglik = Engine(left, settings.threads).loglik(fit.stack)[0] if fit else -math.inf
            found[cell].append(-2 * loglik / data.unit)
    return {cell: np.nan_to_num(own, nan=np.inf, posinf=np.inf) for cell, own in found.items()}


def simplest_of_the_best(folds: dict[Cell, Array], by_size: Iterable[Cell]) -> Cell:
    """Within one standard error of the best, since a needless component costs next to nothing."""
    cells = list(by_size)
    best = folds[min(cells, key=lambda cell: folds[cell].sum())]
    if not np.isfinite(best).all():
        raise ValueError("every model rules out some held-out row; pass prior=mf.Prior()")
    gaps = {cell: folds[cell] - best for cell in cells if np.isfinite(folds[cell]).all()}
    return next(c for c, gap in gaps.items() if gap.sum() <= gap.std(ddof=1) * math.sqrt(len(gap)))


def _part(data: Data, shares: Array) -> Data:
    rows = data.rows.take(used := np.flatnonzero(shares))
    return Data.of(replace(rows, weights=rows.row_weights() * shares[used]))
