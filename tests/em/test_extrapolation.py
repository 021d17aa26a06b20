"""The default method converges fully, and never falls."""

import numpy as np
import pytest
from helpers import OwnNormal, blobs, iterate
from hypothesis import given
from hypothesis import strategies as st
from models import TRUTHS_AND_STARTS

import mixfit as mf

N = mf.Normal


@given(st.integers(0, 10**6), st.sampled_from(list(TRUTHS_AND_STARTS)))
def test_convergence_leaves_nothing_to_gain_and_never_falls(seed, name):
    truth, start = TRUTHS_AND_STARTS[name]
    x = truth.sample(1000, seed)
    result = mf.fit(mf.Mixture(start), x)
    assert np.diff(result.history).min() > -1e-8
    assert iterate(result.model, x, 300).loglik < result.loglik + 0.01


def test_a_users_component_converges_fully(rng):
    x = blobs(rng, [0, 2.5], 500)[0]
    own = mf.fit(mf.Mixture([OwnNormal(-1, 1), OwnNormal(1, 1)]), x)
    assert own.loglik == pytest.approx(mf.fit(mf.Mixture([N(-1, 1), N(1, 1)]), x).loglik, abs=2e-3)
    assert mf.fit(mf.Mixture([OwnNormal(0, 1), N()]), x).loglik > own.loglik - 0.01


def test_a_weight_of_zero_is_an_optimum_like_any_other(rng):
    for model, x in [
        (mf.Mixture([mf.Dirac(0), mf.Poisson()]), rng.binomial(4, 0.4, 500)),
        (mf.Mixture([mf.Uniform(-50, 50, fixed=["low", "high"]), N()]), rng.normal(size=500)),
    ]:
        result = mf.fit(model, x)
        assert (result.converged, result.degenerate) == (True, False)
        assert result.model.weights[0] < 1e-5
