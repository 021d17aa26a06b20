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

_FEW_LEVELS = 10  # a normal component would collapse on one of so few values


def family_for(data: Data, column: int) -> Family:
    values, weights, _, _ = data.levels(column)
    if column in data.form.levels:
        if len(values) > max(100, data.total / data.unit / 2):
            raise ValueError(f"column {data.form.name(column)} looks like an identifier; drop it")
        return Categorical()
    if len(values) == 1:
        return Dirac()
    if values.tolist() == [0, 1]:
        return Bernoulli()
    few = len(values) <= min(_FEW_LEVELS, data.total / data.unit / 3)
    if few and abs(values).max() < EXACT_INTEGERS:
        return Categorical()
    if 0 <= values[0] <= 1 and np.array_equal(values, np.round(values)):
        return NegativeBinomial()
    return (
        LogNormal()
        if values[0] > 0 and _skew(values, weights) > 1 + abs(_skew(np.log(values), weights))
        else Normal()
    )


def _skew(values: Array, weights: Array) -> float:
    centred = values - np.average(values, weights=weights)
    return float(
        np.average(centred**3, weights=weights) / np.average(centred**2, weights=weights) ** 1.5
    )
