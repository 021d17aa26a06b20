"""Moves of the ends of supports."""

import numpy as np
from helpers import blobs
from models import TRUTHS
from numpy.testing import assert_allclose

import mixfit as mf

N, MVN = mf.Normal, mf.MultivariateNormal


def test_a_uniforms_ends_move_from_a_given_start(rng):
    x = TRUTHS["uniform in a normal"].sample(3000, rng)
    for start in (mf.Uniform(-3, 5), mf.Uniform(1.4, 1.6)):
        found = mf.fit(mf.Mixture([N(0, 2), start]), x).model.components[1]
        assert_allclose([found.low, found.high], [1, 2], atol=0.03)


def test_a_fixed_uniform_product_absorbs_noise(rng):
    x = np.r_[blobs(rng, [[0, 0], [6, 6]], 300)[0], rng.uniform(-30, 30, (60, 2))]
    noise = mf.Product(mf.Uniform(c.min(), c.max(), fixed=["low", "high"]) for c in x.T)
    model = mf.fit(mf.Mixture([MVN(), MVN(), noise]), x).model
    assert_allclose(model.weights, np.array([300, 300, 60]) / 660, atol=0.01)
    assert model.components[2] == noise


def test_nested_uniforms(rng):
    x = np.r_[rng.uniform(0, 10, 300), rng.uniform(3, 4, 300)]
    found = mf.fit(mf.Mixture([mf.Uniform()] * 2), x).model.components
    assert_allclose([[c.low, c.high] for c in found], [[3, 4], [0, 10]], atol=0.1)
