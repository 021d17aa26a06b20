"""The 14 covariance models, and taking multivariate distributions apart."""

import tracemalloc

import numpy as np
import pytest
from helpers import blobs, iterate
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import mixfit as mf
from mixfit.drivers.covariance import CODES, is_nested

MVN, MVT = mf.MultivariateNormal, mf.MultivariateT
IRIS = mf.datasets.iris()
SPECIES = np.eye(3)[np.unique(IRIS.labels, return_inverse=True)[1]]


def start(family, code):
    tails = [8.0] * (family is MVT)
    model = mf.Mixture([family(np.zeros(4), 99 * np.eye(4), *tails)] * 3, covariance=code)
    return mf.m_step(model, IRIS.x, SPECIES)


@pytest.mark.parametrize("family", [MVN, MVT])
@pytest.mark.parametrize("code", CODES)
def test_each_part_is_as_its_letter_says(code, family):
    result = mf.fit(start(family, code), IRIS.x)
    assert np.diff(result.history).min() > -1e-9
    assert iterate(result.model, IRIS.x, 50).loglik < result.loglik + 0.01
    matrices = np.array([c.cov if family is MVN else c.scale for c in result.model.components])
    volumes = np.linalg.det(matrices) ** 0.25
    shapes = np.linalg.eigvalsh(matrices) / volumes[:, None]
    assert np.allclose(volumes, volumes[0], rtol=1e-9) == (code[0] == "E")
    assert np.allclose(shapes, shapes[0], rtol=1e-8) == (code[1] != "V")
    assert np.allclose(shapes, 1) == (code[1] == "I")
    assert np.allclose(matrices[0] @ matrices, matrices @ matrices[0], atol=1e-12) == (
        code[2] != "V"
    )
    assert np.allclose(matrices, matrices * np.eye(4)) == (code[2] == "I")


def test_an_m_step_is_never_worse_than_that_of_a_nested_model():
    def complete_loglik(model):
        return sum(SPECIES[:, k] @ c.logpdf(IRIS.x) for k, c in enumerate(model.components))

    values = {code: complete_loglik(start(MVN, code)) for code in CODES}
    assert len(values) == 14
    assert all(values[a] < values[b] for a in CODES for b in CODES if a != b and is_nested(a, b))


@pytest.mark.parametrize("code", ["EEI", "VEI", "EVI", "VVI", "EEE", "VEE", "EVV", "VVV"])
def test_models_that_have_no_units_ignore_them(code):
    model, unit = mf.Mixture([MVN()] * 3, covariance=code), np.array([1e-6, 1, 1e9, 1e3])
    moved = mf.fit(model, IRIS.x * unit).loglik + 150 * np.log(unit).sum()
    assert moved == pytest.approx(mf.fit(model, IRIS.x).loglik, abs=0.01)


@pytest.mark.parametrize("code", CODES[2:])
def test_a_constant_column_under_every_model(code):
    with pytest.warns(mf.DegenerateFitWarning, match="constant"):
        result = mf.fit(mf.Mixture([MVN()] * 2, covariance=code), np.c_[IRIS.x, np.ones(150)])
    assert result.model.weights[0] == pytest.approx(1 / 3, abs=0.01)


def test_a_fixed_covariance_comes_back_unchanged():
    held = MVN(IRIS.x[0], np.diag([0.1, 0.1, 0.03, 0.01]), fixed=["cov"])
    for code, count in [("VVV", 19), ("VVI", 13)]:
        result = mf.fit(mf.Mixture([held, MVN()], covariance=code), IRIS.x)
        assert_array_equal(result.model.components[0].cov, held.cov)
        assert result.n_parameters == count


@pytest.mark.parametrize("covariance", ["diag", "spherical", "VEI"])
@pytest.mark.parametrize("family", [MVN, MVT])
def test_diagonal_models_form_no_square_matrix(family, covariance, rng):
    x = blobs(rng, [np.zeros(5000), np.ones(5000)], 20)[0]
    mf.fit(mf.Mixture([family()] * 2, covariance=covariance), x[:, :50])  # compiles
    tracemalloc.start()
    model = mf.fit(mf.Mixture([family()] * 2, covariance=covariance), x).model
    model.predict(model.sample(5)), model.variance(), repr(model), model.condition({0: 1.0})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5000**2 * 8 / 2
    assert_allclose(model.weights, 0.5)


COV = np.array([[2.0, 0.6, 0.1], [0.6, 1.0, -0.3], [0.1, -0.3, 0.5]])
JOINT = [
    MVN([1, 2, 3], COV),
    MVT([1, 2, 3], COV, 4),
    MVT([1, 2, 3], [1, 2, 3], 4),
    mf.Mixture([MVN([1, 2, 3], COV), MVT([0, 0, 1], COV / 2, 3)], [0.3, 0.7]),
    mf.Mixture([mf.Product([mf.Poisson(r), MVN([r, 0], COV[:2, :2])]) for r in (1, 4)]),
    mf.Mixture(
        [mf.Product([mf.Gamma(2, s), mf.Bernoulli(s / 4), mf.Normal(s, 1)]) for s in (1, 3)]
    ),
]


@pytest.mark.parametrize("model", JOINT)
@pytest.mark.parametrize("known", [[0], [1], [2], [0, 2], [2, 1]])
def test_the_joint_is_the_marginal_times_the_conditional(model, known):
    rest = [j for j in range(3) if j not in known]
    for row in model.sample(4, 0):
        conditional = model.condition(dict(zip(known, row[known], strict=True)))
        parts = model.marginal(known).logpdf([row[known]]) + conditional.logpdf([row[rest]])
        assert parts[0] == pytest.approx(model.logpdf(row), rel=1e-10)


def test_marginals_against_scipy():
    assert_allclose(JOINT[1].marginal(1).cdf([0, 3]), stats.t(4, 2, 1).cdf([0, 3]))
    assert JOINT[0].marginal([2, 0]) == MVN([3, 1], [[0.5, 0.1], [0.1, 2]])
    for bad, message in [
        (lambda: JOINT[0].marginal([3]), "from 0 to 2"),
        (lambda: JOINT[0].condition({0: 1, 1: 1, 2: 1}), "not for all"),
        (lambda: JOINT[5].condition({0: -1}), "impossible"),
        (lambda: mf.Dirichlet([1, 2, 3]).marginal(0), "taken apart"),
    ]:
        with pytest.raises((ValueError, TypeError), match=message):
            bad()
