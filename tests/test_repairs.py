"""Starts and data on which a fit could go quietly wrong."""

import numpy as np
import pytest
from helpers import OwnNormal, blobs
from numpy.testing import assert_allclose

import mixfit as mf

N, MVN, MVT = mf.Normal, mf.MultivariateNormal, mf.MultivariateT
X = blobs(np.random.default_rng(0), [0, 6], [300, 200])[0][:, 0]
CLOUDS = blobs(np.random.default_rng(0), [[0] * 3, [5] * 3], [300, 200])[0]
BEST = mf.fit(mf.Mixture([N(0, 1), N(6, 1)]), X).loglik


class Unweighted(OwnNormal):
    def m_step(self, x):
        return Unweighted(x.mean(), x.std())


@pytest.mark.parametrize("unit", [1e-6, 1, 1e3])
@pytest.mark.parametrize("wet", [mf.Exponential(), N()])
def test_a_search_never_gives_a_masss_rows_to_a_density(wet, unit, rng):
    rain = np.r_[np.zeros(300), rng.exponential(5, 700)] * unit
    assert mf.fit(mf.Mixture([mf.Dirac(0), wet]), rain).model.weights[0] == pytest.approx(0.3)


def test_float32_data_match_the_values_that_they_were_made_from(rng):
    x = np.r_[np.full(100, 0.1), rng.gamma(2, 1, 300)].astype(np.float32)
    assert mf.fit(mf.Mixture([mf.Dirac(0.1), mf.Gamma()]), x).model.weights[0] == 0.25
    assert mf.Categorical([0.5, 0.5], [0.1, 0.2]).pdf(x[0]) == 0.5


@pytest.mark.parametrize(
    "start",
    [
        [N(3, 3), N(3.1, 3)],
        [N(0, 1), N(1e-9, 1)],
        [N(0, 1), mf.StudentT(1e3, 1, np.inf, fixed=["df"])],
        [OwnNormal(0, 1)] * 2,
        [OwnNormal(X[0], 1e-9), OwnNormal(3, 3)],
    ],
    ids=["saddle", "nearly twins", "lost", "own twins", "own collapse"],
)
def test_a_stalled_start_is_repaired(start):
    assert mf.fit(mf.Mixture(start), X).loglik == pytest.approx(BEST, abs=0.01)


@pytest.mark.parametrize("method", [mf.HardEM(), mf.StochasticEM()], ids=repr)
def test_a_search_serves_an_m_step_without_weights(method):
    assert mf.fit(mf.Mixture([Unweighted(0, 1), N()]), X, method=method).loglik > BEST - 0.5


def test_a_small_maxiter_keeps_what_the_search_found():
    assert mf.fit(mf.Mixture([N()] * 2), X, maxiter=4).loglik == pytest.approx(BEST, abs=0.01)


def test_a_spread_that_is_tied_or_fixed_needs_few_rows(rng):
    x = blobs(rng, [[0] * 10, [2] * 10, [-2] * 10], [500, 500, 10])[0]
    assert mf.fit(mf.Mixture([MVN()] * 3, covariance="tied"), x).model.weights[0] == pytest.approx(
        10 / 1010, rel=0.1
    )
    known = mf.Mixture([N(sigma=1, fixed=["sigma"])] * 3)
    assert mf.fit(known, np.r_[X, 50]).model.components[2].mu == 50
    counted = mf.fit(mf.Mixture([N()] * 2, covariance="tied"), [0, 1, 2, 20], [100, 200, 100, 100])
    assert_allclose([c.mu for c in counted.model.components], [1, 20])


def test_nested_uniforms(rng):
    x = np.r_[rng.uniform(0, 10, 300), rng.uniform(3, 4, 300)]
    found = mf.fit(mf.Mixture([mf.Uniform()] * 2), x).model.components
    assert_allclose([[c.low, c.high] for c in found], [[3, 4], [0, 10]], atol=0.1)


@pytest.mark.parametrize(
    ("model", "x", "cause"),
    [
        (mf.Mixture([MVT()] * 3), np.r_[CLOUDS, np.full((200, 3), 20.0)], "component 2 .*tied"),
        (
            mf.Mixture([MVT()] * 2, covariance="tied"),
            np.random.default_rng(1).normal(size=(4, 6)),
            "more rows",
        ),
        (mf.Mixture([N()] * 3), np.r_[X, 1e4], "component 2 .*1 row"),
        (
            mf.Mixture([N()] * 3),
            np.r_[blobs(np.random.default_rng(0), [0, 6], 3000)[0][:, 0], 100],
            "component 2",
        ),
        (
            mf.Mixture([MVN()] * 3),
            np.r_[
                blobs(np.random.default_rng(0), [[0, 0], [6, 0]], 50_000)[0], np.full((30, 2), 40)
            ],
            "component 2",
        ),
    ],
)
def test_the_warning_names_the_collapsed_component(model, x, cause):
    with pytest.warns(mf.DegenerateFitWarning, match=cause):
        assert mf.fit(model, x).converged


def test_a_surplus_t_component_and_an_outlier_are_no_collapse():
    for seed in range(4):
        x = np.r_[blobs(np.random.default_rng(seed), [[0] * 3, [5] * 3], 250)[0], [[1e6, 0, 0]]]
        assert not mf.fit(mf.Mixture([MVT()] * 3), x).degenerate


def test_collapse_is_seen_under_a_users_m_step():
    class Own(mf.Method):
        def m_step(self, model, x, responsibilities, sample_weight):
            return mf.m_step(model, x, responsibilities, sample_weight)

    with pytest.warns(mf.DegenerateFitWarning, match="constant"):
        mf.fit(mf.Mixture([MVN()] * 2), np.c_[X, 0 * X], method=Own())


def test_an_impossible_row_outside_the_sample_is_named(rng):
    with pytest.raises(mf.FitError, match=r"row 20000 .* edge of the Gamma.* Dirac\(0\)"):
        mf.fit(mf.Mixture([mf.Gamma()] * 2), np.r_[rng.gamma(2, 1, 20_000), 0])


def test_contradictory_constraints_are_refused():
    slanted = MVN([0, 0], [[1, 0.9], [0.9, 1]], fixed=["cov"])
    with pytest.raises(ValueError, match="must itself be diagonal"):
        mf.fit(mf.Mixture([slanted, MVN()], covariance="diag"), CLOUDS[:, :2])
    with pytest.raises(ValueError, match="not to both"):
        mf.fit(
            mf.Mixture([mf.Mixture([MVN()] * 2, covariance="diag")] * 2, covariance="tied"), CLOUDS
        )
