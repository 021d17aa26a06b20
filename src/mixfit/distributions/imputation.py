"""Filling missing cells from a model."""

from typing import Any

import numpy as np

from ..data.tables import code_of
from ..kernels import Array
from .base import Distribution
from .composite import families
from .families.angles import VonMises
from .families.categorical import Categorical


def impute(model: Distribution, x: Array, rng: np.random.Generator | None) -> Array:
    """A copy of the `(n, d)` rows, filled with conditional means, or with draws given `rng`."""
    filled, missing = x.copy(), np.isnan(x)
    if (rows := np.flatnonzero(missing.any(axis=1))).size:
        filled[rows] = np.where(missing[rows], model._imputed(x[rows], rng), x[rows])
    if rng is None and any(
        isinstance(family, Categorical | VonMises) for family in families(model)
    ):
        for column in np.flatnonzero(missing.any(axis=0)).tolist():
            if levels := _levels(model, column):
                filled[missing[:, column], column] = _likeliest(
                    model, x[missing[:, column]], column, levels
                )
    return filled


def _levels(model: Distribution, column: int) -> list[float]:
    try:
        own = list(families(model._marginal([column])))
    except TypeError:  # a column of a vector family
        return []
    if angles := [family.mu for family in own if isinstance(family, VonMises)]:  # they have no mean
        return list(angles[0] + np.linspace(-np.pi, np.pi, 360, endpoint=False))
    return sorted(
        {code_of(level) for f in own if isinstance(f, Categorical) for level in f.categories}
    )


def _likeliest(model: Distribution, x: Array, column: int, levels: list[float]) -> Any:
    """The level that makes each row most likely; the commonest, if the row is impossible anyway."""
    own = np.arange(x.shape[1]) == column
    joint = np.array([model.logpdf(np.where(own, level, x)) for level in levels])
    alone = model._marginal([column]).logpdf(levels)[:, None]
    return np.take(levels, np.where((joint > -np.inf).any(axis=0), joint, alone).argmax(axis=0))
