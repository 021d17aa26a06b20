"""Values that are known only within intervals."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from helpers import OwnNormal, assert_same_fit, iterate, lazy, values
from models import LIVES, UNIVARIATE
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import mixfit as mf

N = mf.Normal
ORDERED = [
    row
    for row in UNIVARIATE
    if not isinstance(row[0], mf.Categorical | mf.VonMises | mf.DiscreteUniform)
]
ordered = pytest.mark.parametrize(("ours", "theirs"), ORDERED, ids=lambda d: type(d).__name__)
PATIENTS = mf.Mixture(
    mf.Product([mf.Normal(mu, 1), life, mf.Bernoulli(p)])
    for mu, life, p in zip([0, 2], LIVES.components, [0.2, 0.7], strict=True)
)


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


BINS = mf.Intervals([0, 1, 2], [1, 2, 3])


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


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mf.Intervals([0, 2], [1, 1]), "row 1, from 2.0 to 1.0, is reversed"),
        (lambda: mf.Intervals([0, np.nan], [1, 1]), "row 1.*needs numbers"),
        (lambda: mf.fit(mf.Categorical(), BINS), "no order"),
        (lambda: mf.fit(OwnNormal(0, 1), BINS), "OwnNormal.m_step takes exact rows"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def censor(x, at):
    return np.minimum(x, at), np.where(x > at, np.inf, x)


def test_intervals_on_dask(rng):
    low, high = censor(LIVES.sample(300, rng), 12)
    here, there = mf.Intervals(low, high), mf.Intervals(lazy(low), da.from_array(high, 100))
    assert_same_fit(iterate(LIVES, there, 2), iterate(LIVES, here, 2), 1e-6)
    assert_allclose(LIVES.predict_proba(there).compute(), LIVES.predict_proba(here))
    with pytest.raises(mf.FitError, match="every row is censored"):
        mf.fit(LIVES, mf.Intervals(lazy(low), np.inf))
    with pytest.raises(ValueError, match="is reversed"):
        mf.fit(LIVES, mf.Intervals(lazy(low + 1), lazy(high)))


def test_columns_of_a_shuffled_frame_stay_together(rng):
    x, truth = LIVES.sample_with_labels(300, rng)
    low, high = censor(x, 12)
    frame = pd.DataFrame({"low": low, "high": high, "k": truth, "key": rng.random(300)})
    shuffled = dd.from_pandas(frame, npartitions=3).shuffle("key")
    ours = iterate(LIVES, mf.Intervals(shuffled.low, shuffled.high), 1, labels=shuffled.k)
    assert_same_fit(ours, iterate(LIVES, mf.Intervals(low, high), 1, labels=truth), 1e-6)


def patients(rng):
    x = PATIENTS.sample(500, rng)
    x[rng.random(x.shape) < 0.05] = np.nan
    return censor(x, [np.inf, 12, np.inf])


def test_a_censored_column_in_a_product(rng):
    low, high = patients(rng)

    def loglik(model):
        terms = []
        for weight, component in zip(model.weights, model.components, strict=True):
            marker, life, sex = (factor.to_scipy() for factor in component.factors)
            own = np.where(low < high, life.logsf(low), life.logpdf(low))[:, 1]
            cells = [marker.logpdf(low[:, 0]), own, sex.logpmf(low[:, 2])]
            terms.append(np.log(weight) + np.nansum(cells, axis=0))
        return special.logsumexp(terms, axis=0).sum()

    blank = mf.Mixture([mf.Product([mf.Normal(), mf.Weibull(), mf.Bernoulli()])] * 2)
    result = mf.fit(blank, mf.Intervals(low, high))
    assert result.loglik == pytest.approx(loglik(result.model))
    assert 0 < 2 * (result.loglik - loglik(PATIENTS)) < stats.chi2(11).ppf(0.999)
    there = mf.Intervals(lazy(low), lazy(high))
    assert_same_fit(
        iterate(PATIENTS, there, 2), iterate(PATIENTS, mf.Intervals(low, high), 2), 1e-6
    )


def test_censored_frames_go_by_name_and_keep_their_text(rng):
    low, high = (pd.DataFrame(each, columns=["marker", "life", "sex"]) for each in patients(rng))
    expected = mf.fit(PATIENTS, mf.Intervals(low, high)).loglik
    for frame in (low, high):
        frame["sex"] = frame["sex"].map({0: "f", 1: "m"})
    component = mf.Product({"sex": mf.Categorical(), "life": mf.Weibull(), "marker": mf.Normal()})
    result = mf.fit(mf.Mixture([component] * 2), mf.Intervals(low, high.iloc[:, ::-1]))
    assert result.loglik == pytest.approx(expected, abs=2e-3)
    assert result.model.components[0].factors[0].categories == ("f", "m")


def test_what_cannot_be_censored_is_named(rng):
    low, high = patients(rng)
    with pytest.raises(TypeError, match="univariate components, not MultivariateNormal"):
        mf.fit(mf.MultivariateNormal(), mf.Intervals(low, high))
    low[7], high[7] = [0, 3, 1], [0, 2, 1]
    with pytest.raises(ValueError, match=r"row 7, column 1, from 3.0 to 2.0, is reversed"):
        mf.Intervals(low, high)


def test_frames_of_a_shuffled_frame_stay_together(rng):
    low, high = (pd.DataFrame(each, columns=["a", "b", "c"]) for each in patients(rng))
    expected = iterate(PATIENTS, mf.Intervals(low, high), 1)
    frame = dd.from_pandas(low.assign(end=high.b, key=rng.random(500)), npartitions=4).shuffle(
        "key"
    )
    ends = mf.Intervals(frame[["a", "b", "c"]], frame.assign(b=frame.end)[["c", "b", "a"]])
    assert_same_fit(iterate(PATIENTS, ends, 1), expected, 1e-6)
    for other in (high.iloc[:, ::-1], dd.from_pandas(high, npartitions=2)):
        ends = mf.Intervals(dd.from_pandas(low, npartitions=3), other)
        assert_same_fit(iterate(PATIENTS, ends, 1), expected, 1e-6)


def test_stand_ins_for_intervals_never_come_out():
    for call in (LIVES.cdf, LIVES.impute):
        with pytest.raises(TypeError, match="plain values"):
            call(mf.Intervals([6, 8], [7, np.inf]))


def test_a_censored_column_of_few_values_gets_a_family_with_an_order(rng):
    x = np.c_[rng.normal(size=300), rng.poisson(3, 300)]
    model = mf.fit(mf.Product(), mf.Intervals(*censor(x, [np.inf, 4]))).model
    assert model.factors[1].mean() == pytest.approx(x[:, 1].mean(), abs=0.2)


def test_a_methods_own_m_step_gets_missing_cells_as_missing(rng):
    class Through(mf.Method):
        def m_step(self, model, x, responsibilities, sample_weight):
            assert np.isnan(x.low).any()
            return mf.m_step(model, x, responsibilities, sample_weight)

    ends = mf.Intervals(*patients(rng))
    assert_same_fit(iterate(PATIENTS, ends, 1, method=Through()), iterate(PATIENTS, ends, 1), 1e-6)


def test_text_is_neither_truncated_nor_censored():
    with pytest.raises(TypeError, match="holds text"):
        mf.fit(mf.Poisson(), pd.Series(["1", "2", "3+"] * 4), truncation=(0, np.inf))
    low = pd.DataFrame({"sex": ["f", "m"], "life": [1.0, 2.0]})
    assert mf.Intervals(low, low)[1].low.sex.tolist() == ["m"]
    for high, fault in [
        (low.assign(sex="m"), "differ in row 0"),
        (low.add_suffix("2"), "same names"),
    ]:
        with pytest.raises(ValueError, match=fault):
            mf.fit(mf.Product(), mf.Intervals(low, high))
