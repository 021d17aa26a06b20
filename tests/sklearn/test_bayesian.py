"""`BayesianGaussianMixture` beside scikit-learn's, and `MixtureClassifier`."""

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets, mixture
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.utils.estimator_checks import check_estimator

import mixfit as mf
from mixfit.sklearn import BayesianGaussianMixture, MixtureClassifier

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
IRIS = mf.datasets.iris()
TYPES = ["full", "tied", "diag", "spherical"]


def assert_alike(ours, theirs):
    for name in (name for name in vars(theirs) if name.endswith("_")):
        own, its = (np.asarray(getattr(each, name), float) for each in (ours, theirs))
        its = its.squeeze() if name.startswith("lower_bound") else its
        assert own.shape == its.shape, name
        np.testing.assert_allclose(own, its, rtol=1e-8, atol=1e-8, err_msg=name)
    for method in ("predict", "predict_proba", "score_samples", "score"):
        own, its = (getattr(each, method)(IRIS.x) for each in (ours, theirs))
        np.testing.assert_allclose(own, its, rtol=1e-8, atol=1e-8, err_msg=method)


def pair(**options):
    kinds = BayesianGaussianMixture, mixture.BayesianGaussianMixture
    return [kind(n_components=5, random_state=1, **options).fit(IRIS.x) for kind in kinds]


@pytest.mark.parametrize("init", ["kmeans", "k-means++", "random", "random_from_data"])
@pytest.mark.parametrize("weights", ["dirichlet_process", "dirichlet_distribution"])
@pytest.mark.parametrize("kind", TYPES)
def test_the_numbers_are_scikit_learns(kind, weights, init):
    options = {"weight_concentration_prior_type": weights, "init_params": init}
    assert_alike(*pair(covariance_type=kind, n_init=2, **options))


def test_given_priors_and_warm_starts():
    priors = {"mean_prior": [5, 3, 4, 1], "covariance_prior": np.eye(4), "reg_covar": 0.01}
    more = {"degrees_of_freedom_prior": 9, "mean_precision_prior": 0.3}
    both = pair(warm_start=True, max_iter=4, weight_concentration_prior=2.0, **priors, **more)
    assert_alike(*(each.fit(IRIS.x) for each in both))
    assert both[0].get_params().keys() == both[1].get_params().keys()


@pytest.mark.parametrize("estimator", [BayesianGaussianMixture(), MixtureClassifier()], ids=repr)
def test_check_estimator(estimator):
    check_estimator(estimator, on_skip=None)


@pytest.mark.parametrize(
    ("load", "least"), [(datasets.load_wine, 0.97), (datasets.load_digits, 0.98)]
)
def test_accuracy(load, least):
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    assert cross_val_score(MixtureClassifier(), *load(return_X_y=True), cv=folds).mean() >= least


def test_without_a_prior_independent_normals_are_naive_bayes():
    ours = MixtureClassifier(mf.Product([mf.Normal()] * 4), prior=None).fit(IRIS.x, IRIS.labels)
    theirs = GaussianNB(var_smoothing=0).fit(IRIS.x, IRIS.labels)
    np.testing.assert_allclose(ours.predict_proba(IRIS.x), theirs.predict_proba(IRIS.x), atol=1e-9)
    assert ours.predict(IRIS.x[:1]).tolist() == ["setosa"]


@pytest.mark.parametrize("mark", [None, np.nan, -1])
@pytest.mark.parametrize("form", [np.array, list, lambda y: pd.Series(y).convert_dtypes()])
def test_unlabelled_rows_help(mark, form):
    few = np.where(np.arange(150) % 17 == 0, IRIS.labels.astype(object), mark)
    classifier = MixtureClassifier(unlabelled=-1).fit(IRIS.x, form(few))
    assert classifier.classes_.tolist() == ["setosa", "versicolor", "virginica"]
    assert classifier.score(IRIS.x, IRIS.labels) > 0.95


def test_a_mixture_for_each_class_follows_curves():
    x, y = datasets.make_moons(400, noise=0.1, random_state=0)
    classifier = MixtureClassifier(mf.Mixture([mf.MultivariateNormal()] * 3)).fit(x[::2], y[::2])
    assert classifier.score(x[1::2], y[1::2]) > 0.98
