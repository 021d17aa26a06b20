"""Groups of rows that share a component. The extra "group" has a number for each one's name.

The rows of a group are consecutive, and no block, sample or partition parts them.
"""

import numpy as np

from ..kernels import Array

GROUP = "group"


def firsts_of(numbers: Array) -> Array:
    """The position at which each group begins."""
    return np.flatnonzero(np.diff(numbers, prepend=np.nan) != 0)


class Groups:
    """Those of n rows that are padded to some length."""

    def __init__(self, numbers: Array, length: int) -> None:
        self.starts, self._n = firsts_of(numbers), len(numbers)
        sizes = np.diff(self.starts, append=self._n)
        self._of = np.pad(np.arange(len(sizes)).repeat(sizes), (0, length - self._n), "edge")
        self.sizes: Array = sizes[None, self._of]  # (1, rows): of each row's group
        self.first: Array = self.starts[self._of]  # the first row of each one's group

    def sums(self, values: Array) -> Array:
        """Gives each row, along the last axis, the sum over its group."""
        totals = np.add.reduceat(values[..., : self._n], self.starts, axis=-1)
        return np.asarray(totals.take(self._of, axis=-1))
