"""Models with covariates as an estimator, in figures and on the command line."""

import matplotlib.pyplot as plt
import numpy as np
import pytest
import regressions
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import check_estimator

import mixfit as mf
from mixfit import plot
from mixfit.sklearn import MixtureRegressor


@pytest.fixture(autouse=True)
def _headless():
    plt.switch_backend("agg")
    yield
    plt.close("all")


@pytest.mark.filterwarnings("ignore::mixfit.DegenerateFitWarning")  # the checks' data are tiny
def test_check_estimator():
    refused = {"check_sample_weight_equivalence_on_dense_data": "it has more terms than rows"}
    regressor = MixtureRegressor(mf.Normal(mf.Linear()))
    check_estimator(regressor, expected_failed_checks=refused, on_skip=None)


def test_experts_predict_a_kink():
    rng = np.random.default_rng(0)
    X = rng.uniform(-2, 2, (400, 1))
    y = rng.normal(X[:, 0] * np.sign(X[:, 0] + rng.logistic(0, 0.2, 400)), 0.1)
    experts = MixtureRegressor(mf.Mixture([mf.Normal(mf.Linear())] * 2, mf.Linear()))
    assert cross_val_score(experts, X, y, cv=3).min() > 0.7
    experts.fit(X, y)
    assert experts.log_likelihood(X, y) == pytest.approx(experts.result_.loglik / 400)
    assert experts.responsibilities(X, y).shape == (400, 2)


@pytest.mark.parametrize("name", regressions.NAMES)
def test_every_case_is_drawn(name):
    case = regressions.load(name)
    ax = case.fit().plot(case.x, case.sample_weight, **case.beside)
    ax.figure.canvas.draw()
    assert len(ax.lines) == len(case.record["components"])


def test_the_curves_are_the_components_means_and_a_square_follows_its_root():
    z = np.linspace(-1, 3, 50)
    frame = {"z": z, "square": z**2, "site": ["$a$", "$a$", "b", "$a$", "b"] * 10}
    model = mf.fit(mf.Normal(mf.Linear()), z**2 + np.sin(40 * z) / 99, covariates=frame).model
    ax = plot.regressions(model, z**2, covariates=frame, along="z")
    points, curve = ax.lines[0].get_data()
    np.testing.assert_allclose(curve, points**2, atol=0.02)
    assert ax.get_xlabel() == "z\n(at site = $a$)"
    assert not ax.xaxis.label.get_parse_math()


def test_other_figures_say_where_to_go():
    case = regressions.load("co2_lines")
    with pytest.raises(TypeError, match=r"plot\.regressions"):
        plot.histogram(case.fit(), case.x)
