"""Fixed and shared parameters."""

import numpy as np
import pytest
from models import TWO_CLOUDS
from numpy.testing import assert_allclose, assert_array_equal

import mixfit as mf

MVN = mf.MultivariateNormal


def test_constraints_are_kept_and_counted(rng):
    components = [
        mf.Normal(0, 1, fixed=["mu"]),
        mf.Normal(3, 2),
        mf.Uniform(-9, 9, fixed=["low", "high"]),
    ]
    model = mf.Mixture(components, [0.5, 0.4, 0.1], shared=["sigma"], fixed=["weights"])
    result = mf.fit(model, model.sample(500, rng))
    first, second, noise = result.model.components
    assert (first.mu, first.fixed, first.sigma, noise) == (0, ("mu",), second.sigma, components[2])
    assert_array_equal(result.model.weights, model.weights)
    assert (result.model.shared, result.model.fixed, result.n_parameters) == (
        ("sigma",),
        ("weights",),
        2,
    )


def test_a_shared_centre_is_optimal(rng):
    cov = np.array([[1, 0.8], [0.8, 1]])
    truth = mf.Mixture(
        [mf.MultivariateNormal([1, 2], c) for c in (cov, 9 * np.eye(2))], shared=["mu"]
    )
    x = truth.sample(500, rng)
    model = mf.fit(truth, x, atol=1e-10).model
    tau = model.predict_proba(x)
    score = sum(
        np.linalg.solve(c.cov, tau[:, k] @ (x - c.mu)) for k, c in enumerate(model.components)
    )
    assert_allclose(score, 0, atol=1e-4)
    assert_array_equal(model.components[0].mu, model.components[1].mu)


def test_contradictory_constraints_are_refused():
    slanted = MVN([0, 0], [[1, 0.9], [0.9, 1]], fixed=["cov"])
    with pytest.raises(ValueError, match="must itself be diagonal"):
        mf.fit(mf.Mixture([slanted, MVN()], covariance="diag"), TWO_CLOUDS[:, :2])
    with pytest.raises(ValueError, match="not to both"):
        mf.fit(
            mf.Mixture([mf.Mixture([MVN()] * 2, covariance="diag")] * 2, covariance="tied"),
            TWO_CLOUDS,
        )
