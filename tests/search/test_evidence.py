"""Which maximum a search chooses."""

import numpy as np
import pytest
from helpers import agreement, blobs
from models import spheres
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.metrics import adjusted_rand_score

import mixfit as mf
from mixfit.sklearn import GaussianMixture

N, MVN = mf.Normal, mf.MultivariateNormal


@pytest.mark.parametrize(("n", "d", "k", "distance"), [(150, 4, 3, 4), (500, 20, 3, 5)])
def test_the_real_clusters_beat_a_higher_needle(n, d, k, distance, rng):
    gaps = []
    for _ in range(8):
        truth = spheres(d, k, distance, rng)
        x, (new, labels) = truth.sample(n, rng), truth.sample_with_labels(1000, rng)
        fits = (mf.fit(model, x).model for model in (mf.Mixture([MVN()] * k), truth))
        ours, best = (adjusted_rand_score(labels, fit.predict(new)) for fit in fits)
        gaps.append(best - ours)
    assert np.mean(gaps) < 0.03


@pytest.mark.parametrize("d", [1, 2, 5])
def test_select_finds_no_groups_in_one_normal(d, rng):
    for _ in range(8):
        selection = mf.select(MVN(), rng.normal(size=(100, d)), k=range(1, 5))
        assert len(selection.best.model.weights) == 1


@pytest.mark.parametrize("d", [1, 3])
def test_select_finds_a_small_tight_group(d, rng):
    x = np.r_[rng.normal(size=(300, d)), rng.normal(1, 1e-3, (10, d))]
    model = mf.select(MVN(), x, k=range(1, 5)).best.model
    assert sorted(model.weights * 310) == pytest.approx([10, 300], abs=2)


def test_a_small_component_with_a_tied_covariance_is_regular():
    x = load_breast_cancer().data
    assert not mf.fit(mf.Mixture([MVN()] * 5, covariance="tied"), x).degenerate


@pytest.mark.parametrize("rest", [lambda rng: rng.normal(0, 1, 100), lambda rng: np.ones(100)])
def test_a_column_of_mostly_zeros_is_no_normal(rest, rng):
    with pytest.warns(mf.DegenerateFitWarning):
        selection = mf.select(N(), np.r_[np.zeros(900), rest(rng)], k=range(1, 5))
    assert sorted(selection.best.model.weights) == pytest.approx([0.1, 0.9], abs=0.01)


@pytest.mark.parametrize("limit", [-0.84, 0.0])
@pytest.mark.parametrize("reg_covar", [None, 1e-6])
def test_a_detectors_limit_in_another_column_does_not_outweigh_real_groups(limit, reg_covar, rng):
    x, truth = blobs(rng, [[0, 0], [4, 4]], 300)
    x = np.c_[x, np.maximum(rng.normal(size=600), limit)]
    assert agreement(GaussianMixture(2, reg_covar=reg_covar).fit_predict(x), truth) > 0.98


@pytest.mark.parametrize("digits", [2, 3])
def test_values_rounded_to_some_digits_are_one_normal(digits, rng):
    x = [float(f"{value:.{digits}g}") for value in rng.normal(100, 20, 500)]
    assert len(mf.select(N(), x).best.model.weights) == 1


def test_columns_that_are_nearly_constant_do_not_hide_the_digits():
    x, truth = load_digits(return_X_y=True)
    with pytest.warns(mf.DegenerateFitWarning, match="constant"):
        model = mf.fit(mf.Mixture([MVN()] * 10), x).model
    assert adjusted_rand_score(truth, model.predict(x)) > 0.6
