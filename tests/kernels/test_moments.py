"""Mahalanobis distances and weighted moments."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from mixfit import kernels
from mixfit.kernels import LANES

shapes = given(st.integers(1, 70), st.integers(1, 9), st.integers(1, 80))


@shapes
def test_distances_and_moments(d, copies, lanes):
    rng = np.random.default_rng(d)
    x, centres = rng.normal(size=(d, lanes * LANES)), rng.normal(size=(copies, d))
    weights, roots = rng.random((copies, x.shape[1])), rng.normal(size=(copies, d, 2 * d + 2))
    covariances, z = roots @ roots.mT, x - centres[:, :, None]
    whiteners, half_log_dets, residuals, _ = kernels.whiten(covariances)
    assert_allclose(2 * half_log_dets, np.linalg.slogdet(covariances)[1], atol=1e-10)
    assert_allclose(residuals**-2, np.linalg.inv(covariances).diagonal(axis1=1, axis2=2))
    out = np.empty_like(weights)
    kernels.full_distances(x, centres, whiteners, np.ones(copies), 2.0, out)
    assert_allclose(out, 1 + 2 * (np.linalg.solve(covariances, z) * z).sum(axis=1))
    kernels.diagonal_distances(x, centres, residuals, np.ones(copies), 2.0, out)
    assert_allclose(out, 1 + 2 * ((z * residuals[:, :, None]) ** 2).sum(axis=1))
    weighted = z * weights[:, None]
    for kernel, second in [
        (kernels.full_moments, weighted @ z.mT),
        (kernels.diagonal_moments, (weighted * z).sum(axis=2)),
    ]:
        expected = weights.sum(axis=1, keepdims=True), weighted.sum(axis=2), second
        for found, wanted in zip(kernel(x, centres, weights), expected, strict=True):
            assert_allclose(found, wanted, atol=1e-9)


@given(st.integers(17, 45), st.integers(4, 9), st.sampled_from([0.0, 1e-25]), st.booleans())
def test_slight_weights_are_skipped_only_where_they_do_not_matter(d, copies, slight, outlier):
    rng = np.random.default_rng(d)
    x, centres = rng.normal(size=(d, 41 * LANES)), rng.normal(size=(copies, d))
    weights = (rng.integers(copies - 1, size=x.shape[1]) == np.arange(copies)[:, None]) + slight
    x[3, 5] = 1e14 if outlier else 0.0  # which a weight of 1e-25 does not hide
    z = x - centres[:, :, None]
    zeroth, first, second = kernels.full_moments(x, centres, weights)
    expected = (z * weights[:, None]) @ z.mT
    spreads = np.sqrt(expected.diagonal(axis1=1, axis2=2))
    assert_allclose(zeroth[:, 0], weights.sum(axis=1), rtol=1e-14)
    assert (abs(first - (z * weights[:, None]).sum(axis=2)) <= 1e-14 * spreads * zeroth**0.5).all()
    assert (abs(second - expected) <= 1e-14 * spreads[:, None] * spreads[..., None]).all()
