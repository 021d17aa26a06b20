"""The matrix products of an exponential family."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from mixfit import kernels
from mixfit.kernels import LANES

shapes = given(st.integers(1, 70), st.integers(1, 9), st.integers(1, 80))


@shapes
@pytest.mark.parametrize("dtype", [float, bool])
def test_matrix_products(dtype, d, copies, lanes):
    rng = np.random.default_rng(d)
    features, slopes = (
        rng.integers(0, 3, (d, lanes * LANES)).astype(dtype),
        rng.normal(size=(copies, d)),
    )
    base, out = rng.normal(size=(1, features.shape[1])), np.empty((copies, features.shape[1]))
    kernels.affine(slopes, np.ones(copies), features, base, out)
    assert_allclose(out, slopes @ features + 1 + base, atol=1e-11)
    assert_allclose(kernels.weighted_sums(out, features), out @ features.T, atol=1e-9)
