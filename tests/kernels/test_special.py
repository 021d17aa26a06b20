"""Relatives of the gamma function."""

import numpy as np
from numpy.testing import assert_allclose
from scipy import special

from mixfit import kernels


def test_digamma_gap_and_its_inverse():
    a = np.geomspace(1e-6, 1e3, 200)
    gap, slope = kernels.digamma_gap(a)
    assert_allclose(gap, np.log(a) - special.digamma(a), rtol=1e-11)
    assert_allclose(slope, 1 / a - special.polygamma(1, a), rtol=1e-11)
    a = np.r_[np.geomspace(1e-8, 1e14, 200), np.inf]
    assert_allclose(kernels.invert_digamma_gap(kernels.digamma_gap(a)[0]), a, rtol=1e-13)
