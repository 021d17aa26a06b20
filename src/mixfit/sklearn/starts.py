"""The starts that scikit-learn's parameters name: given values, and its draws for the rest."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from sklearn import mixture
from sklearn.utils import check_random_state

from ..kernels import Array
from .attributes import checked_array
from .runs import Problem
from .shapes import Shape

_ROUNDED_SUM = 1e-6  # how far from 1 a Mixture lets its weights add up


class Values(NamedTuple):
    weights: Array
    means: Array
    matrices: Array  # packed


def named_starts(estimator: Any, shape: Shape, problem: Problem) -> Iterator[Values]:
    """scikit-learn draws what is not given, so that a seed means the same start as there."""
    given = _given_values(estimator, shape)
    if len(given) == len(Values._fields):
        yield Values(**given)
        return
    x = _complete_rows(problem)
    initialiser = mixture.GaussianMixture(
        shape.n_components,
        covariance_type=shape.name,
        max_iter=0,
        init_params=estimator.init_params or "kmeans",
        random_state=check_random_state(estimator.random_state),
    )
    if estimator.reg_covar is not None and "matrices" not in given:
        initialiser.set_params(reg_covar=estimator.reg_covar)
    for _ in range(estimator.n_init or 1):
        drawn = initialiser.fit(x)
        weights = drawn.weights_ / drawn.weights_.sum()
        yield Values(weights, drawn.means_, drawn.covariances_)._replace(**given)


def _given_values(estimator: Any, shape: Shape) -> dict[str, Array]:
    given = {}
    if estimator.weights_init is not None:
        weights = checked_array(estimator, "weights_init", (shape.n_components,))
        if not (weights.min() >= 0 and abs(weights.sum() - 1) <= _ROUNDED_SUM):
            raise ValueError(f"weights_init must be at least 0 and add up to 1, not {weights}")
        given["weights"] = weights
    if estimator.means_init is not None:
        given["means"] = checked_array(
            estimator, "means_init", (shape.n_components, shape.n_features)
        )
    if estimator.precisions_init is not None:
        precisions = checked_array(estimator, "precisions_init", shape.packed)
        if not shape.is_positive_definite(precisions):
            raise ValueError("precisions_init must be symmetric and positive definite")
        given["matrices"] = shape.inverse(precisions)[0]
    return given


def _complete_rows(problem: Problem) -> Array:
    """The rows that have weight, with their column's mean in the missing cells."""
    x = np.asarray(problem.x if problem.weights is None else problem.x[problem.weights > 0], float)
    missing = np.isnan(x)
    for column in np.flatnonzero(missing.all(axis=0)):
        raise ValueError(f"column {column} has no observed value; drop it")
    return np.where(missing, np.nanmean(x, axis=0), x) if missing.any() else x
