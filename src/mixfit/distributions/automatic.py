"""A sensible family for a column, from its values alone."""

import numpy as np

from ..data import Data
from ..kernels import Array
from .families.categorical import EXACT_INTEGERS, Categorical
from .families.counts import Bernoulli
from .families.dispersed import NegativeBinomial
from .families.normal import LogNormal, Normal
from .families.piecewise import Dirac
from .family import Family
from .level_fits import categorical_aic, mixture_aic, negative_binomial_masses, normal_masses

_FEW_LEVELS = 10  # a normal component would collapse on one of so few values
_LONGEST_SCALE = 25  # more values than any rating has; beyond it, their order is worth keeping
_MOST_COMPARED = 1000  # values: the comparison's cost grows with them, and its use fades
_ROWS_A_LEVEL = 3  # on average, for a probability of each to mean something
_CLEAR_GAIN = 6.0  # in AIC: a likelihood 20 times as high, which chance seldom gives


def family_for(data: Data, column: int) -> Family:
    return data.derived(("family", column), lambda: _choose(data, column))


def _choose(data: Data, column: int) -> Family:
    values, weights, _, _ = data.levels(column)
    rows = data.n_obs
    if column in data.schema.levels:
        if len(values) > max(100, rows / 2):
            raise ValueError(f"column {data.schema.name(column)} looks like an identifier; drop it")
        return Categorical()
    if column in data.schema.censored:  # which takes a family that has an order
        return _usual_family(values, weights, np.array_equal(values, np.round(values)))()
    if len(values) == 1:
        return Dirac()
    if values.tolist() == [0, 1]:
        return Bernoulli()
    exact = abs(values).max() < EXACT_INTEGERS
    if exact and len(values) <= min(_FEW_LEVELS, rows / _ROWS_A_LEVEL):
        return Categorical()
    whole = np.array_equal(values, np.round(values))
    usual = _usual_family(values, weights, whole)
    if exact and whole and len(values) <= _MOST_COMPARED and usual is not LogNormal:
        return _best_fitting(usual, values, weights / data.unit)()
    return usual()


def _usual_family(values: Array, weights: Array, whole: bool) -> type[Family]:
    if whole and 0 <= values[0] <= 1:
        return NegativeBinomial
    if values[0] > 0 and _skew(values, weights) > 1 + abs(_skew(np.log(values), weights)):
        return LogNormal
    return Normal


def _best_fitting(usual: type[Family], values: Array, counts: Array) -> type[Family]:
    """The usual family for whole numbers, unless a normal or categories fit clearly better."""
    aics: dict[type[Family], float] = {}
    if usual is NegativeBinomial:
        aics[NegativeBinomial] = mixture_aic(negative_binomial_masses, values, counts)
    if len(values) <= _LONGEST_SCALE and counts[-1] > 1:  # a lone top value is a tail's
        aics[Categorical] = categorical_aic(counts)
    if not aics:
        return usual
    aics[Normal] = mixture_aic(normal_masses, values, counts)
    aics[usual] -= _CLEAR_GAIN
    return min(aics, key=aics.__getitem__)


def _skew(values: Array, weights: Array) -> float:
    centred = values - np.average(values, weights=weights)
    variance = np.average(centred**2, weights=weights)
    return float(np.average(centred**3, weights=weights) / variance**1.5)
