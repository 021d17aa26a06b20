"""The starts that scikit-learn's parameters name: given values, and its draws for the rest."""

import warnings
from collections.abc import Iterator
from numbers import Integral
from typing import NamedTuple, Protocol

import numpy as np
from sklearn import mixture
from sklearn.utils import check_random_state

from ..kernels import Array
from .runs import Problem
from .shapes import Packing

RandomState = int | np.random.RandomState | None

_INITS = {"weights_init": "weights", "means_init": "means", "precisions_init": "matrices"}


class StartOptions(Protocol):
    """An estimator's parameters that concern its starts, besides those in `_INITS`."""

    init_params: str | None
    n_init: int | None
    reg_covar: float | None
    random_state: RandomState


class Values(NamedTuple):
    weights: Array
    means: Array
    matrices: Array  # packed


def named_starts(estimator: StartOptions, shape: Packing, problem: Problem) -> Iterator[Values]:
    """scikit-learn draws what is not given, so that a seed means the same start as there."""
    given = _given_values(estimator, shape)
    if len(given) == len(Values._fields):
        yield Values(**given)
        return
    x = _complete_rows(problem)
    kind, rng = estimator.init_params or "kmeans", check_random_state(estimator.random_state)
    initialiser = _theirs(shape, max_iter=0, init_params=kind, random_state=rng)
    if estimator.reg_covar is not None and "matrices" not in given:
        initialiser.set_params(reg_covar=estimator.reg_covar)
    for _ in range(estimator.n_init or 1):
        drawn = initialiser.fit(x)
        weights = drawn.weights_ / drawn.weights_.sum()
        yield Values(weights, drawn.means_, drawn.covariances_)._replace(**given)


def _theirs(shape: Packing, **options: object) -> mixture.GaussianMixture:
    return mixture.GaussianMixture(shape.n_components, covariance_type=shape.name, **options)


def _given_values(estimator: StartOptions, shape: Packing) -> dict[str, Array]:
    inits = {name: value for name in _INITS if (value := getattr(estimator, name)) is not None}
    if inits:  # scikit-learn checks them as it fits, and any rows will do for that
        checker = _theirs(shape, max_iter=1, init_params="random", random_state=0, **inits)
        with warnings.catch_warnings(action="ignore"):
            checker.fit(np.zeros((shape.n_components + 1, shape.n_features)))
    given = {_INITS[name]: np.asarray(value, float) for name, value in inits.items()}
    if "matrices" in given:
        given["matrices"] = shape.inverse(given["matrices"])[0]
    return given


def _complete_rows(problem: Problem) -> Array:
    """The rows that have weight, with their column's mean in the missing cells."""
    x = np.asarray(problem.x if problem.weights is None else problem.x[problem.weights > 0], float)
    missing = np.isnan(x)
    for column in np.flatnonzero(missing.all(axis=0)):
        raise ValueError(f"column {column} has no observed value; drop it")
    return np.where(missing, np.nanmean(x, axis=0), x) if missing.any() else x


def seed_of(random_state: RandomState, default: int | None) -> int | None:
    if random_state is None:
        return default
    if isinstance(random_state, Integral):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31 - 1))
