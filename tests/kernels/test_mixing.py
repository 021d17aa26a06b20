"""From log-densities to responsibilities."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special

from mixfit import kernels
from mixfit.kernels import LANES

shapes = given(st.integers(1, 70), st.integers(1, 9), st.integers(1, 80))


@shapes
def test_normalize(components, copies, lanes):
    rng = np.random.default_rng(components)
    densities = rng.normal(size=(components, copies, lanes * LANES)) * 50
    mixing, weights = rng.dirichlet(np.ones(components), copies), rng.random((1, lanes * LANES))
    joint, out = densities + np.log(mixing).T[:, :, None], np.empty(densities.shape[1:])
    totals, loglik, certainty = kernels.normalize(
        densities.reshape(-1, out.shape[1]), mixing, weights, out
    )
    tau = special.softmax(joint, axis=0)
    assert_allclose(out, special.logsumexp(joint, axis=0), atol=1e-12)
    assert_allclose(densities, tau * weights, atol=1e-13)
    assert_allclose(totals, tau.T.swapaxes(0, 1).mT @ weights[0], atol=1e-11)
    assert_allclose(loglik, out @ weights[0], atol=1e-9)
    assert_allclose(certainty, np.log(tau.max(axis=0)) @ weights[0], atol=1e-11)


@shapes
@pytest.mark.parametrize("weighted", [False, True])
def test_normalize_for_its_sums_alone(weighted, components, copies, lanes):
    rng = np.random.default_rng(components)
    densities = rng.integers(-3, 3, (components, copies, lanes * LANES)) * 9.0  # with many ties
    densities[:, :, 0], densities[rng.random(densities.shape) < 0.1] = -np.inf, -np.inf
    densities[-1, :, 1:] = 0.0
    weights = rng.integers(0, 2 + weighted, (1, lanes * LANES)) * 1.0
    weights[0, 0], mixing = 0.0, np.full((copies, components), 1 / components)
    joint = densities[:, :, 1:] - np.log(components)
    stacked = densities.reshape(-1, lanes * LANES)
    _, loglik, certainty = kernels.normalize(stacked, mixing, weights, np.empty((0, 0)))
    tau, own = special.softmax(joint, axis=0), weights[0, 1:]
    assert_array_equal(densities[:, :, 0], 0)
    assert_allclose(densities[:, :, 1:], tau * own, rtol=1e-13)
    assert_allclose(loglik, special.logsumexp(joint, axis=0) @ own, atol=1e-9)
    assert_allclose(certainty, np.log(tau.max(axis=0)) @ own, atol=1e-10)
