"""Missing cells, intervals, truncation and partly known labels."""

import numpy as np
import pytest
from helpers import OwnNormal, blobs, iterate, values
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, special, stats
from test_families import UNIVARIATE

import mixfit as mf
from mixfit.drivers.covariance import CODES

N, MVN, MVT = mf.Normal, mf.MultivariateNormal, mf.MultivariateT
COV = np.array([[2.0, 0.6, 0.1], [0.6, 1.0, -0.3], [0.1, -0.3, 0.5]])
ORDERED = [
    row
    for row in UNIVARIATE
    if not isinstance(row[0], mf.Categorical | mf.VonMises | mf.DiscreteUniform)
]
ordered = pytest.mark.parametrize(("ours", "theirs"), ORDERED, ids=lambda d: type(d).__name__)


def holed(x, share=0.2, seed=0):
    return np.where(np.random.default_rng(seed).random(x.shape) < share, np.nan, x)


def best_nearby(loglik, start):
    found = optimize.minimize(
        lambda p: -loglik(p), start, method="Nelder-Mead", options={"fatol": 1e-9, "xatol": 1e-7}
    )
    return -found.fun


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
    from test_defaults import blank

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


@ordered
def test_interval_probabilities(ours, theirs):
    edges = np.r_[-np.inf, np.unique(ours.icdf([0.1, 0.4, 0.8])), np.inf]
    assert_allclose(
        ours.pdf(mf.Intervals(edges[:-1], edges[1:])), np.diff(theirs.cdf(edges)), atol=1e-12
    )
    assert_array_equal(
        ours.logpdf(mf.Intervals(edges[1:-1], edges[1:-1])), ours.logpdf(edges[1:-1])
    )


def test_intervals_far_in_the_tails():
    for model, low, high, expected in [
        (N(0, 1), 50, np.inf, special.log_ndtr(-50)),
        (N(0, 1), -51, -50, special.log_ndtr(-50)),
        (N(0, 1), 9, 9.1, np.log(special.ndtr(-9) - special.ndtr(-9.1))),
        (N(0, 1), 1, 1 + 2**-40, stats.norm.logpdf(1) - 40 * np.log(2)),
        (mf.Exponential(1), 1e4, 1e4 + 1, -1e4 + np.log1p(-np.exp(-1))),
        (mf.Gamma(2, 1), 2000, np.inf, -2000 + np.log(2001)),
        (
            mf.Poisson(1),
            300,
            np.inf,
            special.logsumexp(stats.poisson.logpmf(np.arange(301, 400), 1)),
        ),
    ]:
        assert model.logpdf(mf.Intervals([low], [high]))[0] == pytest.approx(expected, rel=1e-8)


@ordered
def test_every_family_is_fitted_from_coarse_rows(ours, theirs, rng):
    x, edges = (
        ours.sample(3000, rng),
        np.r_[-np.inf, np.unique(ours.icdf(np.arange(1, 8) / 8)), np.inf],
    )
    bins, exact = edges.searchsorted(x), rng.random(3000) < 0.2
    rows = mf.Intervals(np.where(exact, x, edges[bins - 1]), np.where(exact, x, edges[bins]))
    settings = (
        {"n": ours.n} if hasattr(ours, "n") else {"value": 2} if isinstance(ours, mf.Dirac) else {}
    )
    result = mf.fit(type(ours)(**settings), rows)
    assert result.loglik >= ours.logpdf(rows).sum()
    assert_allclose(values(result.model), values(ours), rtol=0.3, atol=0.1)


def test_right_censored_exponential_has_the_closed_form(rng):
    life, limit = rng.exponential(5, 500), rng.uniform(0, 10, 500)
    rows = mf.Intervals(np.minimum(life, limit), np.where(life < limit, life, np.inf))
    assert mf.fit(mf.Exponential(), rows).model.scale == pytest.approx(
        rows.low.sum() / (life < limit).sum(), rel=1e-7
    )


def test_truncation_describes_the_whole_population():
    truth = mf.Mixture([N(0, 1), N(4, 1.5)], [0.6, 0.4])
    x = truth.sample(6000, 0)
    x = x[(x > -0.5) & (x < 5)]
    result = mf.fit(mf.Mixture([N()] * 2), x, truncation=(-0.5, 5))

    def loglik(p):
        parts = [(p[0], stats.norm(*p[1:3])), (1 - p[0], stats.norm(*p[3:]))]
        inside = sum(w * (c.cdf(5) - c.cdf(-0.5)) for w, c in parts)
        return np.log(sum(w * c.pdf(x) for w, c in parts) / inside).sum()

    found = np.delete(values(result.model), 1)
    assert result.loglik == pytest.approx(loglik(found))
    assert best_nearby(loglik, found) < result.loglik + 0.01
    assert_allclose(values(result.model), values(truth), atol=0.3)


@pytest.mark.parametrize("low", [0, 0.5, 1])
def test_zero_truncated_counts(low, rng):
    x = rng.poisson(1.3, 2000)
    rate = mf.fit(mf.Poisson(), x[x > 0], truncation=(low, np.inf), atol=1e-9).model.rate
    assert rate / -np.expm1(-rate) == pytest.approx(x[x > 0].mean(), rel=1e-6)


def test_all_labels_known_is_discriminant_analysis():
    iris = mf.datasets.iris()
    labels = 2 - np.unique(iris.labels, return_inverse=True)[1]
    model = mf.fit(mf.Mixture([MVN()] * 3), iris.x, labels=labels).model
    for k, component in enumerate(model.components):
        assert_allclose(component.mu, iris.x[labels == k].mean(axis=0))
        assert_allclose(component.cov, np.cov(iris.x[labels == k].T, bias=True))


def test_a_few_labels_name_the_components_and_count_in_the_likelihood(rng):
    x, truth = blobs(rng, [8, 0, 4], 3000)
    labels = np.where(np.arange(9000) % 1500 == 0, truth, -1)
    result = mf.fit(mf.Mixture([N(), mf.StudentT(), N()]), x, labels=labels)
    assert_allclose([c.mu for c in result.model.components], [8, 0, 4], atol=0.1)
    known = np.log(result.model.predict_proba(x)[labels >= 0, labels[labels >= 0]]).sum()
    assert result.loglik == pytest.approx(result.model.logpdf(x).sum() + known)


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


BINS = mf.Intervals([0, 1, 2], [1, 2, 3])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mf.Intervals([0, 2], [1, 1]), "row 1, from 2.0 to 1.0, is reversed"),
        (lambda: mf.Intervals([0, np.nan], [1, 1]), "row 1.*needs numbers"),
        (
            lambda: mf.fit(N(), [1, 2, 7], truncation=(0, 5)),
            "row 2 .* outside the truncation window",
        ),
        (lambda: mf.fit(N(), [1, 2], truncation=(5, 0)), "low < high"),
        (lambda: mf.fit(MVN(), np.eye(3), truncation=(0, 5)), "univariate"),
        (lambda: mf.fit(mf.Mixture([N()] * 2), [1, 2, 3], labels=[0, 2, 1]), "row 1 has label 2"),
        (lambda: mf.fit(mf.Mixture([N()] * 2), [1, 2, 3], labels=[0, -2, 1]), "row 1 has -2"),
        (
            lambda: mf.fit(mf.Mixture([mf.Gamma(1, 1), N(0, 1)]), [-1, 2, 3], labels=[0, 1, 1]),
            "its label's",
        ),
        (lambda: mf.fit(MVN(), [[1, np.nan], [2, np.nan]]), "column 1 has no observed value"),
        (lambda: mf.fit(MVN(), [[1, np.nan], [2, np.inf], [3, 1]]), "inf in row 1"),
        (
            lambda: mf.fit(mf.Dirichlet(), [[0.5, 0.5], [0.2, np.nan]]),
            "row 1 has some of a Dirichlet",
        ),
        (lambda: mf.fit(mf.Categorical(), BINS), "no order"),
        (lambda: mf.fit(OwnNormal(0, 1), BINS), "OwnNormal.m_step takes exact rows"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_truncation_far_in_a_tail(rng):
    x = 50 + rng.exponential(1, 100)
    assert mf.fit(mf.Exponential(), x, truncation=(50, np.inf)).model.scale == pytest.approx(
        x.mean() - 50, rel=1e-6
    )
    x = stats.truncnorm(3, np.inf).rvs(2000, random_state=2)
    best = best_nearby(
        lambda p: stats.truncnorm.logpdf(x, (3 - p[0]) / p[1], np.inf, *p).sum(), [0.1, 1]
    )
    assert mf.fit(N(), x, truncation=(3, np.inf)).loglik == pytest.approx(best, abs=1e-3)


@pytest.mark.parametrize("fixed", [[], ["weights"]])
def test_truncation_of_nested_mixtures_ends_at_a_maximum(fixed):
    def build(p):
        inner = mf.Mixture([N(p[0], p[1]), N(p[2], 1, fixed=["sigma"])], fixed=fixed)
        return mf.Mixture([inner, mf.Laplace(9, p[3], fixed=["mu"])], fixed=fixed)

    x = build([0.1, 1, 4, 1]).sample(3000, 0)
    x, window = x[(x > 0) & (x < 10)], mf.Intervals([0], [10])
    result = mf.fit(build([0.1, 1, 4, 1]), x, truncation=(0, 10))
    assert np.diff(result.history).min() > -1e-8
    best = best_nearby(
        lambda p: build(p).logpdf(x).sum() - len(x) * build(p).logpdf(window)[0], [0.1, 1, 4, 1]
    )
    assert result.loglik == pytest.approx(best, abs=0.01) if fixed else result.loglik > best


def test_a_window_that_includes_its_lower_end_does_so_for_censored_rows_too():
    rows, counts = mf.Intervals([1, 2, 3, -np.inf], [1, 2, 3, 2]), [5, 3, 1, 10]
    first, second = (mf.fit(mf.Poisson(), rows, counts, truncation=(low, np.inf)) for low in (0, 1))
    assert first.loglik == pytest.approx(second.loglik)


def test_a_bounded_family_starts_beyond_an_open_interval(rng):
    x = rng.uniform(0, 5, 300)
    rows = mf.Intervals(np.minimum(x, 4), np.where(x > 4, np.inf, x))
    assert mf.fit(mf.Uniform(), rows).model.high == pytest.approx(
        x.min() + (4 - x.min()) / (x < 4).mean(), abs=0.01
    )


def test_a_users_heavy_tail_and_a_missing_angle():
    class LogLogistic(mf.Distribution):
        shape = mf.Positive()

        def logpdf(self, x):
            return stats.fisk.logpdf(x, self.shape)

        def cdf(self, x):
            return stats.fisk.cdf(x, self.shape)

    far = mf.Mixture([LogLogistic(2)]).logpdf(mf.Intervals([1e9], [np.inf]))
    assert far[0] == pytest.approx(-np.log1p(1e18), abs=1e-6)
    angle = mf.Mixture([mf.VonMises(3, 9), mf.VonMises(-3, 9)]).impute([np.nan, 1])[0]
    assert np.cos(angle) < -0.99
