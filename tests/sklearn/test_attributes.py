"""Fitted attributes that are edited or set by hand, against scikit-learn's own estimator."""

import copy
import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn import mixture
from sklearn.exceptions import NotFittedError

import mixfit as mf
from mixfit.sklearn import GaussianMixture, MixtureEstimator, StudentMixture

IRIS, FAITHFUL = mf.datasets.iris().x, mf.datasets.faithful().x
OPTIONS = {"tol": 1e-3, "reg_covar": 1e-6, "max_iter": 100, "n_init": 1, "random_state": 0}
ATTRIBUTES = "weights_", "means_", "covariances_", "precisions_cholesky_"
NORMALS = mf.Mixture([mf.MultivariateNormal()] * 2)
by_type = pytest.mark.parametrize("kind", ["full", "tied", "diag", "spherical"])


def fitted_pair(kind):
    classes = GaussianMixture, mixture.GaussianMixture
    return [c(3, covariance_type=kind, warm_start=True, **OPTIONS).fit(IRIS) for c in classes]


def assert_same_answers(ours, theirs):
    for method in ("predict", "predict_proba", "score_samples", "score", "aic", "bic"):
        expected = getattr(theirs, method)(IRIS)
        assert_allclose(getattr(ours, method)(IRIS), expected, 1e-7, 1e-7, err_msg=method)


def keep(estimator, components):
    for name in ATTRIBUTES[:2] if estimator.covariance_type == "tied" else ATTRIBUTES:
        setattr(estimator, name, getattr(estimator, name)[components])


def assign_means(estimator):
    estimator.means_ = estimator.means_ + 0.1


def move_one_mean(estimator):
    estimator.means_[0] += 0.2


def double_one_weight(estimator):
    estimator.weights_[1] *= 2


def widen_densities(estimator):
    estimator.precisions_cholesky_ /= 2


def widen_draws(estimator):
    estimator.covariances_ *= 4


def reorder(estimator):
    keep(estimator, [2, 0, 1])


def drop_a_component(estimator):
    keep(estimator, [0, 1])
    estimator.n_components = 2


@by_type
@pytest.mark.parametrize(
    "edit",
    [
        assign_means,
        move_one_mean,
        double_one_weight,
        widen_densities,
        widen_draws,
        reorder,
        drop_a_component,
    ],
)
def test_edits_agree(edit, kind):
    pair = fitted_pair(kind)
    for estimator in pair:
        edit(estimator)
    assert_same_answers(*pair)
    ours, theirs = (estimator.fit(IRIS) for estimator in pair)
    assert_allclose(ours.lower_bounds_, theirs.lower_bounds_, 1e-7)
    assert_same_answers(ours, theirs)


def test_criteria_count_n_components():
    pair = fitted_pair("full")
    for estimator in pair:
        keep(estimator, [0, 1])
    assert_same_answers(*pair)


def test_draws_follow_the_covariances():
    ours = GaussianMixture(2, random_state=0).fit(FAITHFUL)
    ours.covariances_ *= 4
    ours.means_[0] += 100
    ours.weights_ = [1, 0]
    x, labels = ours.sample(20_000)
    assert not labels.any()
    assert_allclose(x.mean(axis=0), ours.means_[0], rtol=0.01)
    assert_allclose(np.cov(x.T), ours.covariances_[0], rtol=0.1)


@by_type
@pytest.mark.parametrize("matrices", ATTRIBUTES[2:])
def test_built_by_hand(kind, matrices):
    theirs, ours = fitted_pair(kind)[1], GaussianMixture(3, covariance_type=kind)
    for name in ("weights_", "means_", matrices):
        setattr(ours, name, getattr(theirs, name).tolist())
    assert_same_answers(ours, theirs)
    assert_same_answers(pickle.loads(pickle.dumps(ours)), theirs)
    assert ours.sample(5)[0].shape == (5, 4)


@pytest.mark.parametrize("converged", [False, True])
def test_warm_start_by_hand_needs_converged(converged):
    donor = fitted_pair("full")[1]
    names = ATTRIBUTES + (("converged_", "lower_bound_") if converged else ())
    pair = [c(3, warm_start=True, **OPTIONS) for c in (GaussianMixture, mixture.GaussianMixture)]
    for estimator in pair:
        vars(estimator).update({name: copy.copy(getattr(donor, name)) for name in names})
        reorder(estimator)
        estimator.fit(IRIS)
    assert_same_answers(*pair)


@pytest.mark.parametrize("df", [None, "shared", 4])
@pytest.mark.parametrize("code", ["VVV", "EVE"])
def test_student_edits_hold_whatever_the_constraints(df, code):
    ours = StudentMixture(2, df=df, covariance_type=code).fit(FAITHFUL)
    ours.df_[:] = 3, 7
    ours.scales_[0] *= 2
    parts = zip(ours.weights_, ours.means_, ours.scales_, ours.df_, strict=True)
    density = sum(weight * stats.multivariate_t(*rest).pdf(FAITHFUL) for weight, *rest in parts)
    assert_allclose(ours.score_samples(FAITHFUL), np.log(density))


def test_student_precisions_count_while_the_scales_are_as_fitted():
    ours = StudentMixture(2).fit(FAITHFUL)
    ours.precisions_cholesky_ /= 2
    assert_allclose([c.scale for c in ours.model_.components], 4 * ours.scales_)


def test_weights_of_any_model():
    ours = MixtureEstimator(NORMALS).fit(FAITHFUL)
    ours.weights_[:] = 3, 1
    expected = mf.Mixture(ours.result_.model.components, [0.75, 0.25])
    assert ours.model_ == expected
    assert_allclose(ours.score_samples(FAITHFUL), expected.logpdf(FAITHFUL) + np.log(4))
    by_hand = MixtureEstimator(ours.result_.model)
    by_hand.weights_ = [3, 1]
    assert by_hand.model_ == expected
    ours.weights_ = [1]
    with pytest.raises(ValueError, match="1 values for 2 components"):
        ours.predict(FAITHFUL)


def test_the_model_follows_edits_and_is_built_once():
    ours = GaussianMixture(2).fit(pd.DataFrame(FAITHFUL, columns=["length", "wait"]))
    fitted, means = ours.model_, ours.means_
    ours.means_ = means + 1
    assert ours.model_ is ours.model_
    assert ours.model_.columns == ("length", "wait")
    assert_array_equal([c.mu for c in ours.model_.components], means + 1)
    ours.means_[0] += 1
    assert_array_equal(ours.model_.components[0].mu, ours.means_[0])
    ours.means_ = means
    assert ours.model_ is fitted


def test_assigning_a_model_sets_the_attributes():
    ours, fitted = GaussianMixture(2), GaussianMixture(2).fit(FAITHFUL)
    assert not hasattr(ours, "model_")
    ours.model_ = fitted.model_
    for name in ATTRIBUTES:
        assert_array_equal(getattr(ours, name), getattr(fitted, name))
    with pytest.raises(TypeError, match="MultivariateNormal"):
        ours.model_ = mf.Mixture([mf.Poisson(1)])


@pytest.mark.parametrize(
    "estimator",
    [GaussianMixture(2), StudentMixture(2), MixtureEstimator(NORMALS)],
    ids=lambda e: type(e).__name__,
)
def test_a_pickle_with_the_model_as_a_plain_attribute(estimator):
    fitted = copy.copy(estimator).fit(FAITHFUL)
    state = {name: value for name, value in vars(fitted).items() if not name.startswith("_")}
    loaded = object.__new__(type(fitted))
    loaded.__setstate__(state | {"model_": fitted.model_})
    assert loaded.score(FAITHFUL) == fitted.score(FAITHFUL)
    loaded.weights_ *= 2
    assert_allclose(loaded.score(FAITHFUL), fitted.score(FAITHFUL) + np.log(2))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("weights_", [-1, 2]),
        ("weights_", [0.2, 0.3, 0.5]),
        ("means_", [0, 0]),
        ("means_", [[0, 0], [0]]),
        ("means_", np.full((2, 2), np.nan)),
        ("precisions_cholesky_", np.eye(2)),
        ("precisions_cholesky_", np.zeros((2, 2, 2))),
    ],
)
def test_a_bad_attribute_is_named(name, value):
    ours = GaussianMixture(2).fit(FAITHFUL)
    setattr(ours, name, value)
    with pytest.raises(ValueError, match=name):
        ours.predict(FAITHFUL)


def test_a_missing_attribute_is_named():
    ours = GaussianMixture()
    with pytest.raises(NotFittedError):
        ours.sample(0)
    ours.weights_ = [1]
    with pytest.raises(NotFittedError, match="no means_"):
        ours.predict(FAITHFUL)


@pytest.mark.parametrize(
    "convert",
    [
        pa.RecordBatch.from_pandas,
        lambda frame: frame.set_axis(pd.MultiIndex.from_product([["x"], frame.columns]), axis=1),
    ],
    ids=["record batch", "two levels"],
)
@pytest.mark.parametrize(
    "estimator", [GaussianMixture(2), MixtureEstimator(mf.Mixture([mf.MultivariateNormal()] * 2))]
)
def test_tables_with_names_are_never_read_by_position(estimator, convert):
    frame = pd.DataFrame(mf.datasets.faithful().x, columns=["eruptions", "waiting"])
    assert estimator.fit(convert(frame)).score(convert(frame)) == pytest.approx(-4.155, abs=1e-3)
    with pytest.raises(ValueError, match="same order"):
        estimator.score(convert(frame[["waiting", "eruptions"]]))
