"""The 14 covariance models."""

import tracemalloc

import numpy as np
import pytest
from helpers import blobs, iterate
from numpy.testing import assert_allclose, assert_array_equal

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
