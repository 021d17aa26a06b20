"""A mixture as a distribution."""

import numpy as np
import pytest
from helpers import OwnNormal
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import mixfit as mf


def test_mixture_of_unlike_components_keeps_their_order():
    model = mf.Mixture([mf.Normal(0, 1), mf.Laplace(2, 1), mf.Normal(5, 2)], [0.2, 0.3, 0.5])
    x = np.linspace(-4, 9, 50)
    joint = np.column_stack([stats.norm.pdf(x), stats.laplace.pdf(x, 2), stats.norm.pdf(x, 5, 2)])
    joint *= model.weights
    assert_allclose(model.pdf(x), joint.sum(axis=1))
    assert_allclose(model.predict_proba(x), joint / joint.sum(axis=1, keepdims=True))
    assert_array_equal(model.predict(x), joint.argmax(axis=1))


def test_mixture_is_a_full_distribution():
    model = mf.Mixture([mf.Dirac(0), mf.Gamma(2, 3), mf.Normal(-5, 1)], [0.3, 0.5, 0.2])
    x, labels = model.sample_with_labels(200_000, 0)
    assert_allclose(np.bincount(labels) / len(x), model.weights, atol=0.005)
    assert (x[labels == 0] == 0).all()
    assert_allclose([model.mean(), model.variance()], [x.mean(), x.var()], rtol=0.02)
    assert_allclose(model.cdf([-5, 0, 4]), [(x <= t).mean() for t in (-5, 0, 4)], atol=0.005)
    assert_allclose(
        model.cdf(model.icdf([0.01, 0.1, 0.6, 0.99])), [0.01, 0.1, 0.6, 0.99], rtol=1e-12
    )
    assert_array_equal(model.icdf([0, 0.21, 0.49, 1]), [-np.inf, 0, 0, np.inf])


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: mf.Mixture([]), "at least one"),
        (lambda: mf.Mixture([mf.Normal]), "not a class"),
        (lambda: mf.Mixture(mf.Normal()), "takes a list"),
        (lambda: mf.Mixture([3]), "logpdf and m_step"),
        (lambda: mf.Mixture([mf.Normal()] * 2, [1.0]), "cannot have 1 weights"),
        (lambda: mf.Mixture([mf.Normal()] * 2, [1.5, -0.5]), "weights must lie"),
        (lambda: mf.Mixture([mf.Normal(), mf.MultivariateNormal(dim=2)]), "same number of columns"),
        (lambda: mf.Mixture([mf.Normal()] * 2, covariance="round"), "covariance must be one of"),
        (lambda: mf.Mixture([mf.Poisson()] * 2, covariance="tied"), "normal or t"),
        (lambda: mf.Mixture([mf.Normal()] * 2, shared=["df"]), "cannot share 'df'"),
        (lambda: mf.Mixture([mf.Normal(), mf.Laplace()], shared=["mu"]).n_parameters, "one family"),
        (lambda: mf.Mixture([mf.Dirac(0), OwnNormal(0, 1)]).logpdf(0), "`discrete`"),
    ],
)
def test_bad_models_are_named(build, message):
    with pytest.raises((ValueError, TypeError), match=message):
        build()


def test_labels_are_the_likeliest_components_in_the_given_order(rng):
    normal, tied = mf.Normal(0, 1), mf.Exponential(2)
    parts = [normal, tied, mf.Dirac(0), mf.Normal(3, 1), tied, normal, mf.Uniform(8, 9)]
    model = mf.Mixture(parts, [0.1, 0.2, 0.1, 0.3, 0.2, 0.1, 0.0])
    x = np.r_[model.sample(500, rng), 8.5, np.nan]
    assert set(model.predict(x)) == {0, 1, 2, 3}
    assert np.array_equal(model.predict(x), model.predict_proba(x).argmax(axis=1))
