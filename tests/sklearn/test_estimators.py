"""The estimators, against scikit-learn's own."""

import importlib
import pickle
import sys
import tracemalloc
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn import mixture
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import mixfit as mf
from mixfit.drivers.covariance import CODES
from mixfit.sklearn import GaussianMixture, MixtureEstimator, StudentMixture

IRIS, FAITHFUL = mf.datasets.iris().x, mf.datasets.faithful().x
PRECISIONS = {
    "full": np.array([np.eye(4) + 0.1 * k for k in range(3)]),
    "tied": np.eye(4) + 0.2,
    "diag": np.arange(1.0, 13).reshape(3, 4),
    "spherical": np.array([1.0, 2, 3]),
}
START = {"weights_init": [0.2, 0.3, 0.5], "means_init": IRIS[[0, 60, 120]]}
THEIR_DEFAULTS = {"tol": 1e-3, "reg_covar": 1e-6, "max_iter": 100, "n_init": 1, "random_state": 0}
ESTIMATORS = [
    GaussianMixture(2),
    StudentMixture(2),
    MixtureEstimator(mf.Mixture([mf.MultivariateNormal()] * 2)),
]
by_class = pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda e: type(e).__name__)


def pair(n_components=3, **options):
    options = THEIR_DEFAULTS | options
    return [kind(n_components, **options) for kind in (GaussianMixture, mixture.GaussianMixture)]


def assert_same_fit(ours, theirs, but=()):
    for name in {name for name in vars(theirs) if name.endswith("_")} - set(but):
        assert np.shape(getattr(ours, name)) == np.shape(getattr(theirs, name)), name
        assert_allclose(getattr(ours, name), getattr(theirs, name), 1e-8, 1e-8, err_msg=name)


def with_gaps(rng):
    return np.where(rng.random(IRIS.shape) < 0.1, np.nan, IRIS)


@pytest.mark.parametrize(
    "estimator",
    [GaussianMixture(), StudentMixture(), MixtureEstimator(mf.Mixture([mf.MultivariateNormal()]))],
    ids=lambda estimator: type(estimator).__name__,
)
@pytest.mark.filterwarnings("ignore::mixfit.DegenerateFitWarning")  # the checks' data are tiny
def test_check_estimator(estimator):
    check_estimator(estimator, on_skip=None)


def test_has_every_parameter_and_method():
    ours, theirs = pair()
    assert ours.get_params().keys() == theirs.get_params().keys()
    assert {name for name in dir(theirs) if not name.startswith("_")} <= set(dir(ours))


@pytest.mark.parametrize("reg_covar", [0, 1e-6, 0.1])
@pytest.mark.parametrize("kind", PRECISIONS)
def test_agrees_from_a_given_start(kind, reg_covar):
    ours, theirs = pair(
        covariance_type=kind, reg_covar=reg_covar, precisions_init=PRECISIONS[kind], **START
    )
    assert_array_equal(ours.fit_predict(IRIS), theirs.fit_predict(IRIS))
    assert_same_fit(ours, theirs)
    for method in ("predict_proba", "score_samples", "score", "aic", "bic"):
        assert_allclose(getattr(ours, method)(IRIS), getattr(theirs, method)(IRIS), 1e-8, 1e-8)


@pytest.mark.parametrize("kind", PRECISIONS)
@pytest.mark.parametrize("init_params", ["kmeans", "k-means++", "random", "random_from_data"])
def test_agrees_from_drawn_starts(init_params, kind):
    ours, theirs = (e.fit(FAITHFUL) for e in pair(2, covariance_type=kind, init_params=init_params))
    # From single rows, scikit-learn's first bound has weights that do not add up to 1.
    assert_same_fit(ours, theirs, but=["lower_bounds_"])
    assert_allclose(ours.lower_bounds_[1:], theirs.lower_bounds_[1:], 1e-8)


@pytest.mark.parametrize(
    "options",
    [
        {"n_init": 4, "init_params": "random"},
        {"means_init": START["means_init"]},
        {"weights_init": START["weights_init"]},
        {"precisions_init": PRECISIONS["full"]},
        {"max_iter": 0},
    ],
    ids=lambda options: next(iter(options)),
)
def test_agrees_on_options(options):
    assert_same_fit(*(estimator.fit(IRIS) for estimator in pair(**options)))


def test_agrees_on_one_column_and_on_a_constant_one():
    for x in (FAITHFUL[:, :1], np.c_[FAITHFUL, np.zeros(272)]):
        assert_same_fit(*(estimator.fit(x) for estimator in pair(2)))


@pytest.mark.parametrize("reg_covar", [0, 1e-3])
def test_warm_start_agrees(reg_covar):
    estimators = pair(warm_start=True, max_iter=2, reg_covar=reg_covar)
    for _ in range(2):
        for estimator in estimators:
            with pytest.warns(ConvergenceWarning):
                estimator.fit(IRIS)
        assert_same_fit(*estimators)
    for _ in range(2):
        assert_same_fit(*(e.set_params(max_iter=100).fit(IRIS) for e in estimators))
    with pytest.raises(ValueError, match="from 3 components to 2"):
        estimators[0].set_params(n_components=2).fit(IRIS)


@pytest.mark.parametrize("reg_covar", [0, 1e-3])
def test_weights_are_repeated_rows(reg_covar, rng):
    counts = rng.integers(0, 4, len(IRIS))
    repeated = IRIS.repeat(counts, axis=0)
    ours, theirs = pair(reg_covar=reg_covar, precisions_init=PRECISIONS["full"], **START)
    assert_same_fit(ours.fit(IRIS, sample_weight=counts), theirs.fit(repeated))
    for method in ("score", "aic", "bic"):
        weighted = getattr(ours, method)(IRIS, sample_weight=counts)
        assert_allclose(weighted, getattr(theirs, method)(repeated))


@pytest.mark.parametrize("code", CODES)
def test_defaults_are_a_plain_fit(code):
    result = mf.fit(mf.Mixture([mf.MultivariateNormal()] * 2, covariance=code), FAITHFUL)
    ours = GaussianMixture(2, covariance_type=code).fit(FAITHFUL)
    assert ours.model_ == result.model
    assert_allclose([ours.bic(FAITHFUL), ours.lower_bound_], [result.bic, result.loglik / 272])
    shapes = {"EII": (2,), "VII": (2,), "EEE": (2, 2)}
    assert ours.covariances_.shape == shapes.get(code, (2, 2) if code[2] == "I" else (2, 2, 2))


@pytest.mark.parametrize("kind", [GaussianMixture, StudentMixture])
@pytest.mark.parametrize(
    "options", [{"tol": 1e-5}, {"reg_covar": 1e-9}, {"n_init": 2, "random_state": 0}], ids=str
)
def test_missing_cells_reach_the_same_optimum_by_every_route(kind, options, rng):
    x = with_gaps(rng)
    assert_allclose(kind(2, **options).fit(x).score(x), kind(2).fit(x).score(x), atol=5e-3)


def test_a_collapsing_start_is_repaired_unless_regularised():
    x = np.r_[FAITHFUL, [[3.0, 70.0]]]
    start = {
        "weights_init": [0.9, 0.1],
        "means_init": [[3.5, 70], x[-1]],
        "precisions_init": [np.diag([1, 0.01]), 1e6 * np.eye(2)],
    }
    repaired = GaussianMixture(2, tol=1e-6, **start).fit(x)
    assert repaired.converged_
    assert repaired.weights_.min() > 0.3
    ours, theirs = (estimator.fit(x) for estimator in pair(2, reg_covar=1e-3, **start))
    assert_allclose(ours.covariances_, theirs.covariances_, atol=1e-7)


@pytest.mark.parametrize("kind", ["full", "tied", "diag", "spherical"])
@pytest.mark.parametrize("distinct", [2, 40])
def test_reg_covar_is_the_only_floor(kind, distinct, rng):
    x = np.c_[np.arange(distinct) % 2 * 100, rng.normal(size=distinct)].repeat(5, axis=0)
    start = {"weights_init": [0.2, 0.3, 0.5], "means_init": [[0, -1], [0, 1], [100, 0]]}
    unit = {"full": [np.eye(2)] * 3, "tied": np.eye(2), "diag": np.ones((3, 2))}.get(kind, [1] * 3)
    ours, theirs = (e.fit(x) for e in pair(covariance_type=kind, precisions_init=unit, **start))
    assert_allclose(ours.lower_bound_, theirs.lower_bound_, rtol=1e-6)
    assert_allclose(ours.covariances_, theirs.covariances_, rtol=1e-5, atol=1e-10)


@pytest.mark.parametrize("code", CODES)
def test_reg_covar_keeps_a_lone_outlier_under_every_model(code, rng):
    x = np.r_[rng.normal(size=(100, 3)), rng.normal(size=(100, 3)) + 4, [[100, 100, 100]]]
    fitted = GaussianMixture(3, covariance_type=code, reg_covar=0.01, n_init=1, random_state=0)
    assert fitted.fit(x).weights_.min() == pytest.approx(1 / 201)


@pytest.mark.parametrize("seed", range(3))
def test_too_small_a_reg_covar_still_gives_usable_matrices(seed, rng):
    x = rng.normal(size=(200, 2)) + np.repeat([[0], [6]], 100, axis=0)
    x = np.c_[x, x.sum(axis=1)] * 1e5
    fitted = GaussianMixture(
        2,
        reg_covar=1e-6,
        n_init=1,
        precisions_init=[np.eye(3) / 1e10] * 2,
        means_init=x[[seed, -1]],
        weights_init=[0.5, 0.5],
    ).fit(x)
    assert np.linalg.eigvalsh(fitted.covariances_).min() > 1e-3
    assert_allclose(fitted.weights_, 0.5, atol=0.01)


@pytest.mark.parametrize("df", [None, "shared", 4])
def test_student_attributes_describe_its_density(df):
    x = mf.Mixture([mf.MultivariateT([m, 0], [1, 2], 4) for m in (0, 9)]).sample(400, rng=0)
    ours = StudentMixture(2, df=df).fit(x)
    parts = zip(ours.weights_, ours.means_, ours.scales_, ours.df_, strict=True)
    density = sum(weight * stats.multivariate_t(*rest).pdf(x) for weight, *rest in parts)
    assert_allclose(ours.score_samples(x), np.log(density))
    assert_allclose(ours.precisions_, np.linalg.inv(ours.scales_))
    assert len(set(ours.df_)) == (2 if df is None else 1)
    assert ours.model_.n_parameters == {None: 13, "shared": 12, 4: 11}[df]


def test_any_model():
    deaths, model = mf.datasets.death_notices(), mf.Mixture([mf.Poisson()] * 2)
    x, counts = deaths.x.reshape(-1, 1), deaths.sample_weight
    ours = MixtureEstimator(model).fit(x, sample_weight=counts)
    assert ours.model_ == mf.fit(model, x, counts).model
    assert ours.sample(5)[0].shape == (5, 1)
    assert not MixtureEstimator(mf.Poisson()).fit_predict(x).any()


@by_class
def test_pipeline_pickle_and_frames(estimator):
    frame = pd.DataFrame(FAITHFUL, columns=["length", "wait"])
    pipeline = make_pipeline(StandardScaler().set_output(transform="pandas"), clone(estimator))
    labels = pipeline.fit_predict(frame)
    assert_array_equal(pickle.loads(pickle.dumps(pipeline)).predict(frame), labels)
    assert list(pipeline[-1].feature_names_in_) == ["length", "wait"]
    assert np.mean(labels == (FAITHFUL[:, 0] > 3)) > 0.98


@by_class
def test_the_model_knows_the_names_of_a_frame(estimator):
    frame = pd.DataFrame(FAITHFUL, columns=["length", "wait"])
    fitted = clone(estimator).fit(frame)
    assert fitted.model_.columns == ("length", "wait")
    assert_allclose(fitted.model_.logpdf(frame[["wait", "length"]]), fitted.score_samples(frame))
    assert fitted.fit(FAITHFUL).model_.columns is None


def test_an_array_is_in_the_order_of_the_fitted_frame():
    frame = pd.DataFrame(FAITHFUL, columns=["length", "wait"])
    fitted = MixtureEstimator(mf.Product({"wait": mf.Normal(), "length": mf.Normal()})).fit(frame)
    with pytest.warns(UserWarning, match="feature names"):
        assert_allclose(fitted.score(FAITHFUL), fitted.score(frame))


@by_class
def test_grid_search_prefers_two_components(estimator):
    grid = {"n_components": [1, 2]}
    if isinstance(estimator, MixtureEstimator):
        grid = {"model": [mf.MultivariateNormal(), estimator.model]}
    assert GridSearchCV(estimator, grid, cv=KFold(2)).fit(FAITHFUL).best_index_ == 1


def test_sample():
    ours = GaussianMixture(2, random_state=np.random.RandomState(0)).fit(FAITHFUL)
    x, labels = ours.sample(5000)
    assert (np.diff(labels) >= 0).all()
    assert_allclose([x[labels == k].mean(axis=0) for k in range(2)], ours.means_, rtol=0.02)


@pytest.mark.parametrize("options", [{}, {"tol": 1e-6}, {"reg_covar": 1e-6}], ids=str)
def test_verbose(options, capsys):
    ours = GaussianMixture(2, verbose=2, verbose_interval=1, **options).fit(FAITHFUL)
    *_, last, outcome = capsys.readouterr().out.splitlines()
    assert last.startswith(f"iteration {ours.n_iter_}: lower bound {ours.lower_bound_:.6f}")
    assert outcome.startswith("converged")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("n_components", 0),
        ("tol", -1),
        ("reg_covar", -1),
        ("n_init", 0),
        ("init_params", "best"),
        ("weights_init", [0.5]),
        ("means_init", [0, 0]),
        ("precisions_init", [[[1, 2], [2, 1]]]),
    ],
)
def test_a_bad_parameter_is_named(name, value):
    with pytest.raises(ValueError, match=name.removesuffix("s_init")):
        GaussianMixture(**{name: value}).fit(FAITHFUL)


@pytest.mark.parametrize("kind", [GaussianMixture, mixture.GaussianMixture])
def test_messages_have_the_words_that_programs_match(kind):
    with pytest.raises(ValueError, match="Expected n_samples >= n_components"):
        kind(4).fit(FAITHFUL[:3])
    with pytest.raises(ValueError, match="'weights' should be normalized"):
        kind(2, weights_init=[0.2, 0.2]).fit(FAITHFUL)
    with (
        warnings.catch_warnings(action="ignore"),
        pytest.raises(ValueError, match="ill-defined empirical covariance"),
    ):
        kind(3, reg_covar=0).fit(np.tile(np.eye(2), (5, 1)))
    with pytest.warns(ConvergenceWarning, match="^Best performing initialization did not converge"):
        fitted = kind(2, max_iter=1, n_init=1, random_state=0).fit(FAITHFUL)
    with pytest.raises(ValueError, match="Invalid value for 'n_samples'"):
        fitted.sample(0)


def test_infinite_cells_are_refused():
    fitted, x = GaussianMixture().fit(FAITHFUL), np.r_[FAITHFUL, [[np.inf, 0]]]
    for method in (fitted.predict, fitted.score, fitted.fit):
        with pytest.raises(ValueError, match="inf"):
            method(x)


def test_a_fit_needs_no_more_memory_than_the_plain_call(rng):
    x = rng.normal(size=(40_000, 4)) + 8 * rng.integers(2, size=(40_000, 1))

    def peak(fit):
        tracemalloc.start()
        try:
            fit(x)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    model = mf.Mixture([mf.MultivariateNormal()] * 2)
    mf.fit(model, x)  # so that loading the kernels is not counted
    plain = peak(lambda x: mf.fit(model, x, threads=1))
    assert peak(MixtureEstimator(model, threads=1).fit) < plain + x.nbytes / 8


def test_without_scikit_learn(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn", None)
    monkeypatch.delitem(sys.modules, "mixfit.sklearn")
    with pytest.raises(ImportError, match=r"pip install .*mixfit\[sklearn\]"):
        importlib.import_module("mixfit.sklearn")


@pytest.mark.parametrize("weights", [None, np.arange(272) % 3])
def test_bic_leaves_out_empty_rows_as_fit_does(weights):
    x = FAITHFUL.copy()
    x[:30] = x[40, 0] = np.nan
    estimator = MixtureEstimator(mf.Mixture([mf.MultivariateNormal()] * 2)).fit(x, None, weights)
    assert_allclose(estimator.bic(x, weights), estimator.result_.bic)


UNEVEN = np.exp(np.sin(np.arange(272))) * (np.arange(272) % 7 > 0)
WEIGHTS = {
    "sampling": UNEVEN,
    "counts": mf.Counts(UNEVEN),
    "survey": mf.Survey(np.arange(272) % 3),
    "design": mf.Survey(UNEVEN, FAITHFUL[:, 1] // 3, FAITHFUL[:, 1] // 3 % 2),
}


@by_class
@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize("weights", WEIGHTS.values(), ids=WEIGHTS)
def test_criteria_read_weights_as_fit_does(estimator, weights, gaps):
    x = FAITHFUL.copy()
    if gaps:
        x[:30] = x[40, 0] = np.nan
    ours = clone(estimator)
    assert_array_equal(ours.fit_predict(x, sample_weight=weights), ours.predict(x))
    result = mf.fit(ours.model_, x, weights)
    assert_allclose([ours.aic(x, weights), ours.bic(x, weights)], [result.aic, result.bic], 1e-5)
    assert_allclose(ours.score(x, sample_weight=weights), ours.lower_bound_)


def test_criteria_accept_an_empty_column():
    ours, x = GaussianMixture(2).fit(FAITHFUL), FAITHFUL * [1, np.nan]
    assert_allclose(ours.bic(x), -2 * 272 * ours.score(x) + 11 * np.log(272))


@pytest.mark.parametrize(
    "estimator",
    [
        GaussianMixture(3, reg_covar=1e-6, n_init=1, random_state=0),
        MixtureEstimator(ESTIMATORS[2].model, method=mf.ClassicEM()),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_the_scale_of_sampling_weights_does_not_move_the_stop(estimator):
    small, large = (clone(estimator).fit(FAITHFUL, None, UNEVEN * s) for s in (1e-6, 1e6))
    assert small.n_iter_ == large.n_iter_
    assert_allclose(small.bic(FAITHFUL, UNEVEN * 1e-6), large.bic(FAITHFUL, UNEVEN * 1e6))


@pytest.mark.parametrize("options", [{}, {"reg_covar": 1e-6}], ids=str)
def test_more_starts_are_no_worse_than_the_default(options):
    default, more = (
        GaussianMixture(4, n_init=n, random_state=0, **options).fit(IRIS) for n in (None, 5)
    )
    assert more.score(IRIS) > default.score(IRIS) - 1e-4


def test_no_iterations_give_a_drawn_start_however_many_are_drawn():
    ours = GaussianMixture(3, n_init=2, max_iter=0, random_state=0).fit(IRIS)
    first = mixture.GaussianMixture(3, max_iter=0, random_state=0).fit(IRIS)
    assert_allclose(ours.means_, first.means_)


@pytest.mark.parametrize("n_init", [None, 3])
def test_the_search_honours_reg_covar(n_init, rng):
    y = rng.integers(2, size=300)
    x = np.c_[y, 3 * y + rng.normal(size=300)]
    labels = GaussianMixture(2, reg_covar=1e-6, n_init=n_init, random_state=0).fit_predict(x)
    assert adjusted_rand_score(y, labels) == 1


def test_an_unknown_word_for_df_gets_the_choices():
    with pytest.raises(ValueError, match="a number, 'shared' or None"):
        StudentMixture(df="free").fit(FAITHFUL)
