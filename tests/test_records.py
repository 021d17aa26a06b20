"""Labels, intervals and truncation go wherever their rows do: into Dask, and into a Product."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from helpers import assert_same_fit, iterate
from numpy.testing import assert_allclose
from scipy import special, stats

import mixfit as mf

LIVES = mf.Mixture([mf.Weibull(2, 2), mf.Weibull(4, 12)])
PATIENTS = mf.Mixture(
    mf.Product([mf.Normal(mu, 1), life, mf.Bernoulli(p)])
    for mu, life, p in zip([0, 2], LIVES.components, [0.2, 0.7], strict=True)
)


def lazy(values):
    return da.from_array(values, ((40, 0, 1, len(values) - 41), *np.shape(values)[1:]))


def censor(x, at):
    return np.minimum(x, at), np.where(x > at, np.inf, x)


@pytest.mark.parametrize("place", [lazy, np.asarray])
def test_labels_on_dask(place, rng):
    x, truth = LIVES.sample_with_labels(300, rng)
    labels = np.where(rng.random(300) < 0.2, truth, -1)
    expected = iterate(LIVES, x, 3, labels=labels)
    assert_same_fit(iterate(LIVES, lazy(x), 3, labels=place(labels)), expected)
    result = mf.fit(
        mf.Mixture([mf.Weibull()] * 2), lazy(x), labels=place(np.where(labels < 0, -1, 1 - labels))
    )
    assert result.model.components[0].scale == pytest.approx(12, rel=0.1)
    assert mf.standard_errors(result, x)["weights[0]"] < 0.05
    labels[200] = 2
    with pytest.raises(mf.FitError, match="row 200 has label 2"):
        mf.fit(LIVES, lazy(x), labels=place(labels))


def test_labelled_repeats_merge_only_with_their_likes(rng):
    model = mf.Mixture([mf.Poisson(2), mf.Poisson(5)])
    x, truth = model.sample_with_labels(5000, rng)
    rates = [c.rate for c in mf.fit(model, x, labels=truth).model.components]
    assert_allclose(rates, [x[truth == k].mean() for k in (0, 1)])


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


def test_a_mass_at_the_windows_end_counts_in_every_partition(rng):
    x = np.sort(rng.poisson(3, 400))
    x = x[x > 0]
    expected = iterate(mf.Poisson(2), x, 2, truncation=(0, np.inf))
    assert_same_fit(iterate(mf.Poisson(2), lazy(x), 2, truncation=(1, np.inf)), expected, 1e-6)
    with pytest.raises(ValueError, match=f"row {np.argmax(x > 6)} .* outside the truncation"):
        mf.fit(mf.Poisson(2), lazy(x), truncation=(0, 6))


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
