"""Searches on a sample of large data."""

import numpy as np
from numpy.testing import assert_allclose

import mixfit as mf


def test_clusters_in_one_column_among_noise_are_all_found(rng):
    x = rng.normal(size=(40_000, 8))
    x[:, 3] += 8 * rng.integers(10, size=len(x))
    model = mf.fit(mf.Mixture([mf.MultivariateNormal()] * 10), x).model
    assert_allclose(sorted(c.mu[3] for c in model.components), 8 * np.arange(10), atol=0.1)


def test_no_component_is_spent_on_an_accident_of_the_sample(rng):
    centres = np.r_[6 * np.eye(10)[:4], 6 * np.eye(10)[:1] + 2.2 * np.eye(10)[9]]
    x = mf.Mixture(mf.MultivariateNormal(mu, np.ones(10)) for mu in centres).sample(100_000, rng)
    assert_allclose(mf.fit(mf.Mixture([mf.MultivariateNormal()] * 5), x).model.weights, 0.2, 0.2)
