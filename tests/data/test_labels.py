"""Partly known labels."""

import numpy as np
import pytest
from helpers import assert_same_fit, blobs, iterate, lazy
from models import LIVES
from numpy.testing import assert_allclose

import mixfit as mf

N, MVN = mf.Normal, mf.MultivariateNormal


def test_all_labels_known_is_discriminant_analysis():
    iris = mf.datasets.iris()
    labels = 2 - np.unique(iris.labels, return_inverse=True)[1]
    model = mf.fit(mf.Mixture([MVN()] * 3), iris.x, labels=labels).model
    for k, component in enumerate(model.components):
        assert_allclose(component.mu, iris.x[labels == k].mean(axis=0))
        assert_allclose(component.cov, np.cov(iris.x[labels == k].T, bias=True))


def test_a_few_labels_name_the_components_and_count_in_the_likelihood(rng):
    x, truth = blobs(rng, [8, 0, 4], 3000)
    labels = np.where(np.arange(9000) % 1500 == 0, truth, -1)
    result = mf.fit(mf.Mixture([N(), mf.StudentT(), N()]), x, labels=labels)
    assert_allclose([c.mu for c in result.model.components], [8, 0, 4], atol=0.1)
    known = np.log(result.model.predict_proba(x)[labels >= 0, labels[labels >= 0]]).sum()
    assert result.loglik == pytest.approx(result.model.logpdf(x).sum() + known)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mf.fit(mf.Mixture([N()] * 2), [1, 2, 3], labels=[0, 2, 1]), "row 1 has label 2"),
        (lambda: mf.fit(mf.Mixture([N()] * 2), [1, 2, 3], labels=[0, -2, 1]), "row 1 has -2"),
        (
            lambda: mf.fit(mf.Mixture([mf.Gamma(1, 1), N(0, 1)]), [-1, 2, 3], labels=[0, 1, 1]),
            "its label's",
        ),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


@pytest.mark.parametrize("place", [lazy, np.asarray])
def test_labels_on_dask(place, rng):
    x, truth = LIVES.sample_with_labels(300, rng)
    labels = np.where(rng.random(300) < 0.2, truth, -1)
    expected = iterate(LIVES, x, 3, labels=labels)
    assert_same_fit(iterate(LIVES, lazy(x), 3, labels=place(labels)), expected)
    result = mf.fit(
        mf.Mixture([mf.Weibull()] * 2), lazy(x), labels=place(np.where(labels < 0, -1, 1 - labels))
    )
    assert result.model.components[0].scale == pytest.approx(12, rel=0.1)
    assert mf.standard_errors(result, x)["weights[0]"] < 0.05
    labels[200] = 2
    with pytest.raises(mf.FitError, match="row 200 has label 2"):
        mf.fit(LIVES, lazy(x), labels=place(labels))


def test_labelled_repeats_merge_only_with_their_likes(rng):
    model = mf.Mixture([mf.Poisson(2), mf.Poisson(5)])
    x, truth = model.sample_with_labels(5000, rng)
    rates = [c.rate for c in mf.fit(model, x, labels=truth).model.components]
    assert_allclose(rates, [x[truth == k].mean() for k in (0, 1)])
