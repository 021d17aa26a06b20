"""`exp` and `log1p` on lanes."""

import numpy as np
from numba import njit
from numpy.testing import assert_allclose, assert_array_equal

from mixfit.kernels import LANES
from mixfit.kernels.elementary import NEGLIGIBLE, exp, log1p
from mixfit.kernels.lanes import load, store


@njit
def apply_both(x, out):
    for r in range(0, x.shape[1], LANES):
        store(out, 0, r, exp(load(x, 0, r)))
        store(out, 1, r, log1p(load(x, 0, r)))


def elementary(x):
    out = np.empty((2, len(x)))
    apply_both(x[None], out)
    return out


def test_exp_over_its_whole_range():
    x = np.linspace(NEGLIGIBLE + 1e-9, 709, 2**16)
    assert_allclose(elementary(x)[0], np.exp(x), rtol=1e-15)
    assert_array_equal(elementary(np.tile([-np.inf, np.nan, -1e300, 0.0], 4))[0], [0, 0, 0, 1] * 4)


def test_log1p_over_its_whole_range():
    x = np.r_[0, np.geomspace(1e-300, 1e306, 2**16 - 2), np.inf, np.linspace(0, 4, 2**12)]
    assert_allclose(elementary(x)[1], np.log1p(x), rtol=1e-15)
