"""What sample weights mean."""

import math
from typing import NamedTuple

import numpy as np

from ..kernels import Array


class Weighing(NamedTuple):
    """One observation weighs as much as its row, held between `least` and `most`.

    A row of frequency 5 is five observations of weight 1. With a sampling weight of 5 it is one.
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
