"""How well a family can fit a column of whole numbers: the AIC of its best small mixture.

One member would say little, since the column is a mixture too. The fits are rough ones, by
moments, to the table of the column's values and their counts.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import gammaln, ndtr

from ..kernels import Array

Masses = Callable[[Array, Array, Array], Array]  # at some values, given means and variances

_MOST_COMPONENTS = 5
_ITERATIONS = 30
_TINY = 1e-300


def normal_masses(values: Array, means: Array, variances: Array) -> Array:
    """Of a normal that is rounded. It is at least a step wide, or a fit would collapse."""
    spreads = np.sqrt(np.maximum(variances - 1 / 12, 1.0))  # rounding adds a twelfth
    distances = np.abs(values - means)
    return np.asarray(ndtr((0.5 - distances) / spreads) - ndtr((-0.5 - distances) / spreads))


def negative_binomial_masses(values: Array, means: Array, variances: Array) -> Array:
    """Its variance is above its mean, whatever is asked for."""
    means = np.maximum(means, 1e-6)
    odds = np.maximum(variances / means - 1, 1e-3)
    size = means / odds
    ways = gammaln(values + size) - gammaln(size) - gammaln(values + 1)
    return np.asarray(np.exp(ways + values * np.log(odds) - (values + size) * np.log1p(odds)))


def mixture_aic(masses: Masses, values: Array, counts: Array) -> float:
    """The mixtures of each size are fitted together, as `(sizes, components, values)` arrays."""
    rows, sizes = counts.sum(), np.arange(1, _MOST_COMPONENTS + 1)
    # Each component starts with an equal share of the rows, in order.
    below = np.cumsum(counts)
    cuts = rows * np.arange(_MOST_COMPONENTS + 1)[:, None] / sizes[:, None, None]
    shares = np.diff(cuts.clip(below - counts, below), axis=1)
    for _ in range(_ITERATIONS):
        totals = shares.sum(axis=2, keepdims=True) + _TINY
        means = shares @ values[:, None] / totals
        variances = (shares * (values - means) ** 2).sum(axis=2, keepdims=True) / totals
        joint = totals / rows * masses(values, means, variances)
        mixed = joint.sum(axis=1, keepdims=True) + _TINY
        shares = joint / mixed * counts
    return float(np.min(2 * (3 * sizes - 1) - 2 * np.log(mixed[:, 0]) @ counts))


def categorical_aic(counts: Array) -> float:
    rows = counts.sum()
    return float(2 * (len(counts) - 1) - 2 * np.log(counts / rows) @ counts)
