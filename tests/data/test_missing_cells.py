"""Rows with missing cells."""

import numpy as np
import pytest
from helpers import best_nearby, blank, blobs, iterate
from models import COV
from numpy.testing import assert_allclose, assert_array_equal

import mixfit as mf
from mixfit.drivers.covariance import CODES

N, MVN, MVT = mf.Normal, mf.MultivariateNormal, mf.MultivariateT


def holed(x, share=0.2, seed=0):
    return np.where(np.random.default_rng(seed).random(x.shape) < share, np.nan, x)


MIXED = mf.Mixture(
    [
        mf.Product(
            [
                N(m, 1),
                N(0, m + 1),
                mf.Poisson(m + 1),
                mf.Categorical(p, [3, 5, 9]),
                mf.Laplace(m, 1),
            ]
        )
        for m, p in [(0, [0.8, 0.1, 0.1]), (5, [0.1, 0.2, 0.7])]
    ]
)
MODELS = [
    mf.Mixture([MVN([0, 0, 0], COV), MVN([4, 4, 1], COV / 2)]),
    mf.Mixture([MVT([0, 0, 0], COV, 3), MVT([4, 4, 1], COV / 2, 8)]),
    mf.Mixture([MVT([0, 0, 0], [1, 2, 3], 3), MVT([4, 4, 1], [3, 2, 1], 8)], covariance="diag"),
    MIXED,
]


@pytest.mark.parametrize("model", MODELS)
def test_a_rows_density_is_that_of_its_observed_cells(model):
    x = holed(model.sample(60, 0), 0.4)
    for row, logpdf, tau in zip(x, model.logpdf(x), model.predict_proba(x), strict=True):
        seen = np.flatnonzero(~np.isnan(row))
        marginal = model.marginal(seen) if len(seen) else None
        assert logpdf == pytest.approx(
            marginal.logpdf([row[seen]])[0] if marginal else 0, abs=1e-11
        )
        assert_allclose(tau, marginal.predict_proba([row[seen]])[0] if marginal else model.weights)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("n", [600, 20_000])
def test_missing_cells_from_a_start_and_from_none(model, n):
    x = holed(model.sample(n, 1))
    given = mf.fit(model, x)
    assert np.diff(iterate(model, x, 20).history).min() > -1e-8
    assert given.loglik > model.logpdf(x).sum()
    assert given.loglik == pytest.approx(given.model.logpdf(x).sum())
    unstarted = mf.Mixture(blank(model).components, covariance=model.covariance)
    assert mf.fit(unstarted, x).loglik > given.loglik - 0.01


@pytest.mark.parametrize("code", CODES)
@pytest.mark.parametrize("family", [MVN, MVT])
def test_every_covariance_model_ends_where_the_observed_likelihood_is_level(family, code):
    x = holed(MODELS[1].sample(300, 2))
    result = mf.fit(mf.Mixture([family()] * 2, covariance=code), x, atol=1e-7)
    tails = [[c.df] * (family is MVT) if family is MVT else [] for c in result.model.components]

    def loglik(shift, stretch):
        moved = [
            family(c.mu + shift, (c.cov if family is MVN else c.scale) * stretch, *df)
            for c, df in zip(result.model.components, tails, strict=True)
        ]
        return mf.Mixture(moved, result.model.weights).logpdf(x).sum()

    assert best_nearby(lambda p: loglik(p[:3] - 1, p[3]), np.ones(4)) < result.loglik + 1e-5


def test_a_monotone_pattern_has_the_closed_form(rng):
    x = MVN([1, 2], COV[:2, :2]).sample(200, rng)
    slope, intercept = np.polyfit(x[:120, 0], x[:120, 1], 1)
    x[120:, 1] = np.nan
    model = mf.fit(MVN(), np.r_[x, [[np.nan] * 2]], atol=1e-10)
    assert model.n_obs == 200
    mean, variance = x[:, 0].mean(), x[:, 0].var()
    assert_allclose(model.model.mu, [mean, intercept + slope * mean], rtol=1e-6)
    assert_allclose(model.model.cov[0], [variance, slope * variance], rtol=1e-5)


@pytest.mark.parametrize("model", MODELS)
def test_impute(model):
    row = model.sample(1, 3)[0]
    known, gappy = (
        {0: row[0], 2: row[2]},
        np.where(np.isin(np.arange(len(row)), [0, 2]), row, np.nan),
    )
    conditional, missing = model.condition(known), np.isnan(gappy)
    expected = np.atleast_1d(conditional.mean())
    draws = model.impute(np.tile(gappy, (40_000, 1)), draw=True)[:, missing]
    assert_allclose(draws.mean(axis=0), expected, atol=0.07)
    assert_allclose(draws.var(axis=0), conditional.variance(), rtol=0.1)
    if model is MIXED:
        expected[1] = [3, 5, 9][conditional.marginal(1).pdf([3, 5, 9]).argmax()]
    filled = model.impute(gappy)
    assert_allclose(filled[missing], expected)
    assert_array_equal(filled[~missing], row[~missing])


def test_everything_at_once_with_weights_and_select(rng):
    x, truth = blobs(rng, [0, 6], 300)
    x, truth = np.floor(x[x[:, 0] > -1, 0]), truth[x[:, 0] > -1]
    labels, weights = np.where(rng.random(len(x)) < 0.05, truth, -1), rng.integers(1, 3, len(x))
    options = {"labels": labels, "truncation": (-1, np.inf)}
    selection = mf.select(N(), mf.Intervals(x, x + 1), weights, k=[1, 2, 3], **options)
    assert [row["status"] for row in selection.table][:2] == ["failed", "best"]
    rows = np.arange(len(x)).repeat(weights)
    repeated = mf.fit(
        mf.Mixture([N()] * 2), mf.Intervals(x, x + 1)[rows], **options | {"labels": labels[rows]}
    )
    assert repeated.loglik == pytest.approx(selection.best.loglik, abs=1e-3)
    assert (
        len(mf.select(MVN(), holed(MODELS[0].sample(400, 0)), k=[1, 2, 3]).best.model.weights) == 2
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mf.fit(MVN(), [[1, np.nan], [2, np.nan]]), "column 1 has no observed value"),
        (lambda: mf.fit(MVN(), [[1, np.nan], [2, np.inf], [3, 1]]), "inf in row 1"),
        (
            lambda: mf.fit(mf.Dirichlet(), [[0.5, 0.5], [0.2, np.nan]]),
            "row 1 has some of a Dirichlet",
        ),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
