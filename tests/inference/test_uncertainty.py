"""Standard errors and confidence intervals."""

import cases
import numpy as np
import pytest
from helpers import blobs
from numpy.testing import assert_allclose
from scipy import stats

import mixfit as mf
from mixfit.drivers.covariance import CODES

N, MVN = mf.Normal, mf.MultivariateNormal


def fitted(name):
    case = cases.load(name)
    return case, mf.fit(case.model(), case.x, case.weights)


@pytest.mark.parametrize(
    ("name", "method", "source", "tolerance"),
    [
        ("faithful_waiting", "information", "observed_information", 0.01),
        ("faithful_waiting", "sandwich", "sandwich", 0.01),
        ("faithful_waiting", "bootstrap", "nonparametric_bootstrap_2000", 0.1),
        ("death_notices", "information", "observed_information", 0.01),
    ],
)
def test_against_r(name, method, source, tolerance):
    case, result = fitted(name)
    errors = mf.standard_errors(result, case.x, case.weights, method)
    for key, expected in case.spec["expected"]["standard_errors"][source].items():
        parameter, number = key.split("_")
        ours = (
            "weights[0]" if parameter == "weight" else f"components[{int(number) - 1}].{parameter}"
        )
        assert errors[ours] == pytest.approx(expected, rel=tolerance)
        assert errors.intervals[ours][0] < errors.estimates[ours] < errors.intervals[ours][1]
    assert "weights[1]" in repr(errors)


@pytest.mark.parametrize("unit", [1e-6, 1, 1e9])
def test_a_multivariate_normal_has_the_closed_form(unit, rng):
    x = MVN([0, 0], [[2, 0.7], [0.7, 1]]).sample(400, rng) * [unit, 1]
    result = mf.fit(MVN(), x)
    errors, cov = mf.standard_errors(result, x), result.model.cov
    expected = np.sqrt(
        np.array([cov[0, 0], 2 * cov[0, 0] ** 2, cov[0, 0] * cov[1, 1] + cov[0, 1] ** 2]) / 400
    )
    assert_allclose(
        [errors["mu[0]"], errors["cov[0, 0]"], errors["cov[0, 1]"]], expected, rtol=1e-4
    )


@pytest.mark.parametrize("code", CODES)
def test_information_agrees_with_the_bootstrap_under_every_covariance_model(code):
    shapes = [np.array([[4.0, 1.2], [1.2, 1.0]]), np.array([[2.0, 0.9], [0.9, 1.0]])]
    rough = mf.Mixture([MVN([0, 0], shapes[0]), MVN([5, 6], shapes[1])], covariance=code)
    x = mf.fit(rough, rough.sample(3000, 0)).model.sample(3000, 1)
    result = mf.fit(rough, x)
    information, bootstrap = (
        mf.standard_errors(result, x, method=m, n_boot=400) for m in ("information", "bootstrap")
    )
    assert not information.notes
    assert_allclose(list(information.values()), list(bootstrap.values()), rtol=0.16)


@pytest.mark.parametrize(
    "truth",
    [
        mf.Mixture([mf.StudentT(0, 1, 3), mf.Gamma(30, 0.3)]),
        mf.Mixture(
            [
                mf.Product([mf.Categorical(p), mf.Poisson(r)])
                for p, r in [([0.7, 0.2, 0.1], 1), ([0.2, 0.3, 0.5], 8)]
            ]
        ),
        mf.Mixture([mf.Laplace(0, 1), stats.gumbel_r(7, 1)]),
    ],
)
def test_information_agrees_with_the_sandwich_when_the_model_is_right(truth):
    x = truth.sample(20_000, 0)
    result = mf.fit(truth, x)
    information, sandwich = (
        mf.standard_errors(result, x, method=m) for m in ("information", "sandwich")
    )
    assert_allclose(list(information.values()), list(sandwich.values()), rtol=0.12)


def test_incomplete_data(rng):
    life = rng.exponential(5, 500)
    rows = mf.Intervals(np.minimum(life, 4), np.where(life < 4, life, np.inf))
    result = mf.fit(mf.Exponential(), rows)
    assert mf.standard_errors(result, rows)["scale"] == pytest.approx(
        result.model.scale / np.sqrt((life < 4).sum()), rel=1e-4
    )
    late = mf.fit(mf.Exponential(), life + 3, truncation=(3, np.inf), atol=1e-9)
    for method, tolerance in [("information", 1e-4), ("sandwich", 0.1), ("bootstrap", 0.15)]:
        error = mf.standard_errors(late, life + 3, method=method, n_boot=300)["scale"]
        assert error == pytest.approx(life.mean() / np.sqrt(500), rel=tolerance)


def test_fixed_shared_and_boundary_parameters(rng):
    x = blobs(rng, [0, 9], 200)[0]
    errors = mf.standard_errors(
        mf.fit(mf.Mixture([N(0, 1, fixed=["mu"]), N(9, 1)], shared=["sigma"]), x), x
    )
    assert (errors["components[0].mu"], errors.notes) == (0, {"components[0].mu": "fixed"})
    sigma = errors.estimates["components[0].sigma"]
    assert (
        errors["components[0].sigma"]
        == errors["components[1].sigma"]
        == pytest.approx(sigma / np.sqrt(800), rel=1e-3)
    )

    case, result = fitted("biochemists_zinb")
    errors = mf.standard_errors(result, case.x, case.weights)
    assert np.isnan(errors["weights[0]"])
    assert "boundary" in errors.notes["weights[0]"]
    assert 0.1 < errors["components[1].size"] < 0.3
    light = rng.uniform(size=300)
    assert mf.standard_errors(mf.fit(mf.StudentT(), light), light).notes == {"df": "on a boundary"}


def test_intervals_stay_inside_the_domain():
    case, result = fitted("carcinoma_k3")
    errors = mf.standard_errors(result, case.x)
    ends = np.array([errors.intervals[name] for name in errors if name not in errors.notes])
    assert 0 < ends.min() < ends.max() < 1
    assert all(min(errors.estimates[n], 1 - errors.estimates[n]) < 1e-4 for n in errors.notes)
    assert len(errors.notes) >= 10


def test_other_data_are_refused(rng):
    x = rng.normal(size=50)
    with pytest.raises(ValueError, match="not the data"):
        mf.standard_errors(mf.fit(N(), x), x + 1)


@pytest.mark.parametrize("method", ["information", "bootstrap"])
def test_what_the_data_leave_open_is_marked(method, rng):
    never_together = mf.datasets.iris().x[:, :2].copy()
    never_together[::2, 0] = never_together[1::2, 1] = np.nan
    for model, x, name in [
        (MVN(), never_together, "cov[0, 1]"),
        (mf.NegativeBinomial(), rng.binomial(4, 0.5, 300), "size"),
    ]:
        assert name in mf.standard_errors(mf.fit(model, x), x, method=method, n_boot=50).notes
    x = rng.random(50)
    assert mf.standard_errors(
        mf.fit(mf.Uniform(), x), x, method=method, n_boot=50
    ).notes.keys() == {"low", "high"}


def test_a_fit_short_of_its_maximum_is_refused():
    truth = mf.Mixture([N(0, 1), N(2.5, 1)])
    x = truth.sample(1000, 1)
    with pytest.raises(ValueError, match="not at a maximum"):
        mf.standard_errors(mf.fit(truth, x, method=mf.HardEM()), x)


def test_an_unknown_display_is_refused():
    x = mf.Normal(0, 1).sample(50, 0)
    with pytest.raises(ValueError, match="display must be one of auto, none"):
        mf.standard_errors(mf.fit(mf.Normal(), x), x, display="bogus")
    with pytest.raises(ValueError, match="display must be one of auto, none"):
        mf.bootstrap_lrt(mf.Normal(), mf.Mixture([mf.Normal()] * 2), x, display="bogus")
