"""A fit does not depend on units, origins or the scale of the weights."""

import numpy as np
import pytest
from helpers import blobs, values
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import mixfit as mf

N, MVN = mf.Normal, mf.MultivariateNormal
units = st.lists(st.sampled_from([1e-6, 1.0, 1e4, 1e9]), min_size=3, max_size=3)
offsets = st.lists(st.sampled_from([0.0, -7.0, 1e9]), min_size=3, max_size=3)
shapes = st.sampled_from(["full", "diag", "tied"])


@settings(max_examples=40)
@given(st.integers(0, 99), units, offsets, shapes, st.sampled_from([MVN, mf.MultivariateT]))
def test_units_and_origins_do_not_matter(seed, unit, offset, covariance, family):
    x = blobs(np.random.default_rng(seed), [[0, 0, 0], [4, 1, 0], [1, 5, 0]], 80)[0]
    model, moved = mf.Mixture([family()] * 3, covariance=covariance), (x + offset) * unit
    plain, other = mf.fit(model, x), mf.fit(model, moved)
    assert other.loglik + len(x) * np.log(unit).sum() == pytest.approx(plain.loglik, abs=2e-3)
    assert_allclose(other.model.predict_proba(moved), plain.model.predict_proba(x), atol=0.02)


@given(
    st.integers(0, 99),
    st.sampled_from(["full", "diag"]),
    st.sampled_from([(1e-4, 3), (1, 1e6), (1e-4, 1e6)]),
)
def test_clusters_of_any_tightness_and_distance_are_not_blurred(seed, covariance, geometry):
    tight, far = geometry
    x, truth = blobs(np.random.default_rng(seed), [[0, 0], [far, far], [-8, 8]], 100, [tight, 1, 1])
    result = mf.fit(mf.Mixture([MVN()] * 3, covariance=covariance), x)
    assert not result.degenerate
    for component, k in zip(result.model.components, [2, 0, 1], strict=True):
        assert_allclose(component.variance(), x[truth == k].var(axis=0), rtol=1e-3)


@given(st.integers(0, 99), st.sampled_from([1e-20, 1e6]))
def test_the_scale_of_the_weights_does_not_matter(seed, scale):
    rng = np.random.default_rng(seed)
    x, weights, model = blobs(rng, [0, 3, 8])[0], rng.integers(1, 5, 300), mf.Mixture([N()] * 3)
    plain, scaled = mf.fit(model, x, weights), mf.fit(model, x, weights * scale)
    assert scaled.loglik / scale == pytest.approx(plain.loglik, abs=2e-3)
    assert_allclose(values(scaled.model), values(plain.model), atol=0.02)
