"""Finding repeated rows."""

import numpy as np
from numpy.testing import assert_array_equal

from mixfit import kernels


def test_repeated_rows_merge_and_distinct_ones_do_not(rng):
    x, weights = rng.integers(-3, 4, (5000, 3)), rng.integers(0, 3, 5000) * 1.0
    first, totals = kernels.merge_repeats(x, np.empty((5000, 0)), weights)
    assert len(first) == len(np.unique(x[weights > 0], axis=0))
    assert_array_equal(totals, [weights[(x == row).all(axis=1)].sum() for row in x[first]])
    assert len(kernels.merge_repeats(x, rng.random((5000, 1)), weights)[0]) == 0
