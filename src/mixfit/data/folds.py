"""Splitting rows for cross-validation."""

import numpy as np

from ..kernels import Array
from .rows import Rows

N_FOLDS = 5


def held_out(rows: Rows, rng: np.random.Generator) -> Array:
    """The `(folds, rows)` share of each row's weight that each fold holds out.

    Groups and clusters stay whole. A row that stands for several is dealt out as they would be.
    """
    weights, (least, _) = rows.subject_weights(), rows.schema.weighing
    if (design := rows.schema.design) is not None:
        folds = rng.permutation(len(design.strata))[design.draws[rows.span()]] % N_FOLDS
        return np.asarray(1.0 * (folds == np.arange(N_FOLDS)[:, None]))
    kinds = np.arange(len(weights))
    if rows.firsts is None:  # so that neither the rows' order nor their merging matters
        kinds = np.unique(rows.x[rows.span()], axis=0, return_inverse=True)[1].ravel()
    order = rng.permutation(kinds.max() + 1)[kinds].argsort(kind="stable")
    counts = np.ones(len(weights))
    if rows.schema.weighing.even:
        counts = np.maximum(np.round(weights[order] / least), 1)
    ends = counts.cumsum() + np.arange(N_FOLDS)[:, None]
    shares = (ends // N_FOLDS - (ends - counts) // N_FOLDS) / counts
    return rows.by_row(shares[:, order.argsort()])
