"""Rows that are seen only within a window."""

import numpy as np
import pytest
from helpers import assert_same_fit, best_nearby, iterate, lazy, values
from numpy.testing import assert_allclose
from scipy import stats

import mixfit as mf

N, MVN = mf.Normal, mf.MultivariateNormal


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


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: mf.fit(N(), [1, 2, 7], truncation=(0, 5)),
            "row 2 .* outside the truncation window",
        ),
        (lambda: mf.fit(N(), [1, 2], truncation=(5, 0)), "low < high"),
        (lambda: mf.fit(MVN(), np.eye(3), truncation=(0, 5)), "univariate"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_a_mass_at_the_windows_end_counts_in_every_partition(rng):
    x = np.sort(rng.poisson(3, 400))
    x = x[x > 0]
    expected = iterate(mf.Poisson(2), x, 2, truncation=(0, np.inf))
    assert_same_fit(iterate(mf.Poisson(2), lazy(x), 2, truncation=(1, np.inf)), expected, 1e-6)
    with pytest.raises(ValueError, match=f"row {np.argmax(x > 6)} .* outside the truncation"):
        mf.fit(mf.Poisson(2), lazy(x), truncation=(0, 6))
