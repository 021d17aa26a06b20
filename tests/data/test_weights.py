"""Frequencies and sampling weights."""

import dask.array as da
import numpy as np
import pytest
from helpers import blobs, values
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import mixfit as mf

N, MVN = mf.Normal, mf.MultivariateNormal
PAIR = mf.Mixture([N()] * 2)
X = blobs(np.random.default_rng(0), [0, 5], [120, 80])[0][:, 0]
SAMPLING = np.random.default_rng(1).lognormal(0, 0.5, 200)


def figures(result, x, weights, method="information"):
    errors = mf.standard_errors(result, x, weights, method, n_boot=50)
    return [result.n_obs, result.aic, result.bic, result.icl, *errors.values()]


@settings(max_examples=10)
@given(st.integers(0, 99), st.integers(1, 40))
def test_whole_weights_are_repeated_rows(seed, least):
    counts = np.random.default_rng(seed).integers(least, least + 5, 200)
    weighted, repeated = mf.fit(PAIR, X, counts), mf.fit(PAIR, X.repeat(counts))
    expected = figures(repeated, X.repeat(counts), None)
    assert_allclose(figures(weighted, X, counts), expected, rtol=2e-3)
    assert "frequencies" in weighted.summary()


@pytest.mark.parametrize("scale", [1e-12, 1 / SAMPLING.sum(), 1e7])
@pytest.mark.parametrize("method", ["information", "sandwich", "bootstrap"])
def test_the_scale_of_sampling_weights_changes_no_figure(scale, method):
    plain, scaled = mf.fit(PAIR, X, SAMPLING), mf.fit(PAIR, X, SAMPLING * scale)
    expected = figures(plain, X, SAMPLING, method)
    assert_allclose(figures(scaled, X, SAMPLING * scale, method), expected, rtol=1e-4)
    assert plain.n_obs == pytest.approx(SAMPLING.sum() ** 2 / (SAMPLING**2).sum())
    assert plain.loglik == pytest.approx(SAMPLING @ plain.model.logpdf(X))
    assert "sampling weights" in plain.summary()


@pytest.mark.parametrize("method", [mf.ClassicEM(), mf.StochasticEM(), mf.HardEM()], ids=repr)
def test_nor_any_methods_fit(method):
    start = mf.Mixture([N(1, 2), N(2, 2)])
    small, large = (mf.fit(start, X, SAMPLING * scale, method=method) for scale in (1e-3, 1e3))
    assert_allclose(values(small.model), values(large.model), rtol=1e-9)


def test_sampling_weights_make_up_no_components():
    for seed in range(8):
        rng = np.random.default_rng(seed)
        selection = mf.select(
            MVN(), rng.normal(size=(200, 2)), rng.lognormal(0, 0.5, 200), k=range(1, 5)
        )
        assert len(selection.best.model.weights) == 1
    x = mf.datasets.faithful().x
    equal, plain = (mf.select(MVN(), x, w, k=range(1, 5)) for w in (np.full(272, 1 / 272), None))
    assert equal.best.bic == pytest.approx(plain.best.bic, abs=0.01)


@pytest.mark.parametrize("binned", [False, True])
def test_a_small_peak_in_a_full_histogram_is_found(binned, rng):
    events = np.r_[rng.normal(0, 10, 200_000), rng.normal(3, 0.4, 1000)]
    counts, edges = np.histogram(events, np.linspace(-12, 12, 81))
    assert counts.min() > 800
    x = mf.Intervals(edges[:-1], edges[1:]) if binned else (edges[:-1] + edges[1:]) / 2
    model = mf.fit(PAIR, x, counts, truncation=(-12, 12)).model
    peak = min(model.components, key=lambda component: component.sigma)
    assert (peak.mu, peak.sigma) == pytest.approx((3, 0.4), abs=0.15)


def test_a_table_of_counts_gets_the_families_of_its_rows(rng):
    rows = np.c_[rng.integers(0, 5, 3000), rng.integers(10, 16, 3000)]
    cells, counts = np.unique(rows, axis=0, return_counts=True)
    table, repeated = mf.fit(mf.Product(), cells, counts), mf.fit(mf.Product(), rows)
    assert table.bic == pytest.approx(repeated.bic)
    assert [*map(type, table.model.factors)] == [*map(type, repeated.model.factors)]


def test_counts_and_survey_overrule_the_values():
    whole = np.random.default_rng(0).integers(1, 5, 200)
    assert mf.fit(PAIR, X, mf.Survey(whole)).bic == pytest.approx(mf.fit(PAIR, X, whole / 7).bic)
    halves = mf.fit(PAIR, np.r_[X, X], mf.Counts(np.full(400, 0.5)))
    assert (halves.n_obs, halves.bic) == pytest.approx((200, mf.fit(PAIR, X).bic))


def test_counts_stay_counts_through_rounding():
    counts = np.arange(1.0, 201) / 7 * 7 * 0.1 * 10
    assert (counts != counts.round()).any()
    assert mf.fit(PAIR, X, counts).n_obs == pytest.approx(20_100)


def test_the_likelihood_ratio_test_counts_effective_rows(rng):
    x, weights = rng.normal(size=150), rng.choice([0.25, 4.0], 150)
    plain, scaled = (mf.bootstrap_lrt(N(), PAIR, x, weights * s, n_boot=19) for s in (1, 1e-3))
    assert (plain.statistic, plain.pvalue) == pytest.approx((scaled.statistic, scaled.pvalue))
    assert plain.pvalue > 0.05


@pytest.mark.parametrize("wrap", [lambda w: w, mf.Counts, mf.Survey])
def test_partitions_read_their_weights_as_one(wrap):
    weights = np.r_[np.full(100, 2.0), SAMPLING[:100]]
    spread = mf.fit(PAIR, da.from_array(X, 50), wrap(da.from_array(weights, 50)))
    assert spread.bic == pytest.approx(mf.fit(PAIR, X, wrap(weights)).bic, abs=0.01)
