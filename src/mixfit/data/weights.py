"""What sample weights mean."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..kernels import Array


@dataclass(frozen=True, eq=False)
class Counts:
    """As `sample_weight`: frequencies, although they are not whole numbers."""

    weights: ArrayLike


@dataclass(frozen=True, eq=False)
class Survey:
    """As `sample_weight`: sampling weights, although they are whole numbers, or with their design.

    Parameters
    ----------
    weights
        How much of the population each row stands for, on any scale.
    cluster
        Each row's primary sampling unit, such as its school or village: numbers or text.
    strata
        Each row's stratum. Each must have two clusters or more.
    """

    weights: ArrayLike
    cluster: ArrayLike | None = None
    strata: ArrayLike | None = None

    def __post_init__(self) -> None:
        if self.weights is None:
            raise TypeError("a Survey needs weights; if they are equal, pass np.ones(len(x))")

    @property
    def has_design(self) -> bool:
        return self.cluster is not None or self.strata is not None


SampleWeight = ArrayLike | Counts | Survey | None


class Weighing(NamedTuple):
    """One observation weighs as much as its row, held between `least` and `most`.

    A row of frequency 5 is five observations of weight 1. With a sampling weight of 5 it is one.
    The search's own samples lie between the two.
    """

    least: float
    most: float

    @property
    def even(self) -> bool:
        """Whether all observations weigh the same."""
        return self.least == self.most

    def units(self, weights: Array) -> Array:
        """The weight of one observation in each row."""
        return np.minimum(np.maximum(weights, self.least), self.most)

    def unit(self, weights: Array) -> float:
        """Their weighted mean. The total weight over it is Kish's effective number of rows."""
        if self.even or not len(weights):
            return self.least
        return float(np.average(self.units(weights), weights=weights / weights.max()))


FREQUENCIES, SAMPLING = Weighing(1.0, 1.0), Weighing(0.0, math.inf)


def bare(sample_weight: SampleWeight) -> ArrayLike | None:
    """The numbers, without what they mean."""
    return sample_weight.weights if isinstance(sample_weight, Counts | Survey) else sample_weight


def declared(sample_weight: SampleWeight) -> Weighing | None:
    """What the user said that they mean."""
    return {Counts: FREQUENCIES, Survey: SAMPLING}.get(type(sample_weight))


def by_value(weights: Array) -> Weighing:
    """Whole numbers are frequencies. Anything else is sampling weights."""
    whole = np.abs(weights - np.round(weights)) <= 1e-14 * weights  # but for a few roundings
    return FREQUENCIES if whole.all() else SAMPLING
