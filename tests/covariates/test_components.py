"""Each kind of regression, against SciPy's densities and its general optimizer."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from scipy.special import expit, logsumexp, softmax

import mixfit as mf

N = 500
RNG = np.random.default_rng(0)
FRAME = pd.DataFrame({"z": RNG.normal(size=N), "trials": RNG.integers(5, 30, N)})
Z, TRIALS, ON_Z = FRAME.z.to_numpy(), FRAME.trials.to_numpy(), mf.Linear(["z"])


class Logistic(mf.Distribution):
    centre = mf.Real()
    width = mf.Positive()

    def logpdf(self, x):
        return stats.logistic.logpdf(x, self.centre, self.width)


# Our component; SciPy's from a predictor and the logs of the other parameters; and those logs.
KINDS = {
    "normal": (mf.Normal(ON_Z), lambda e, s: stats.norm(e, np.exp(s)), [-1]),
    "t": (mf.StudentT(ON_Z), lambda e, s, v: stats.t(np.exp(v), e, np.exp(s)), [-1, 1]),
    "lognormal": (mf.LogNormal(ON_Z), lambda e, s: stats.lognorm(np.exp(s), 0, np.exp(e)), [-1]),
    "poisson": (mf.Poisson(ON_Z), lambda e: stats.poisson(np.exp(e)), []),
    "negative binomial": (
        mf.NegativeBinomial(ON_Z),
        lambda e, s: stats.nbinom(np.exp(s), expit(s - e)),
        [1.5],
    ),
    "binomial": (mf.Binomial(n="trials", p=ON_Z), lambda e: stats.binom(TRIALS, expit(e)), []),
    "beta-binomial": (
        mf.BetaBinomial(n="trials", a=ON_Z),
        lambda e, b: stats.betabinom(TRIALS, np.exp(e), np.exp(b)),
        [1],
    ),
    "gamma": (mf.Gamma(scale=ON_Z), lambda e, a: stats.gamma(np.exp(a), 0, np.exp(e)), [2]),
    "beta": (mf.Beta(a=ON_Z), lambda e, b: stats.beta(np.exp(e), np.exp(b)), [2]),
    "weibull": (
        mf.Weibull(scale=ON_Z),
        lambda e, a: stats.weibull_min(np.exp(a), 0, np.exp(e)),
        [1],
    ),
    "exponential": (mf.Exponential(ON_Z), lambda e: stats.expon(0, np.exp(e)), []),
    "geometric": (mf.Geometric(ON_Z), lambda e: stats.geom(expit(e), -1), []),
    "laplace": (mf.Laplace(ON_Z), lambda e, s: stats.laplace(e, np.exp(s)), [-1]),
    "spread": (mf.Normal(sigma=ON_Z), lambda e, mu: stats.norm(mu, np.exp(e)), [0]),
    "a user's": (Logistic(ON_Z), lambda e, s: stats.logistic(e, np.exp(s)), [-1.5]),
}


def log_density(frozen, y):
    return frozen.logpmf(y) if hasattr(frozen.dist, "pmf") else frozen.logpdf(y)


def polished(loglik, start):
    """The maximum that SciPy climbs to."""
    found = optimize.minimize(lambda t: -loglik(t), start, method="BFGS")
    return -optimize.minimize(lambda t: -loglik(t), found.x, method="Nelder-Mead").fun


def two_lines(make, others, seed=1):
    rng = np.random.default_rng(seed)
    first, second = (make(a + b * Z, *others) for a, b in ((0, 1), (2, -0.7)))
    return np.where(rng.random(N) < 0.4, first.rvs(N, rng), second.rvs(N, rng))


@pytest.mark.parametrize("kind", KINDS)
def test_two_lines_reach_the_maximum_near_the_truth(kind):
    component, make, others = KINDS[kind]
    y = two_lines(make, others)

    def loglik(t):
        parts = (make(own[0] + own[1] * Z, *own[2:]) for own in t[1:].reshape(2, -1))
        table = np.array([log_density(part, y) for part in parts])
        return logsumexp(table + np.log(expit([[t[0]], [-t[0]]])), axis=0).sum()

    result = mf.fit(mf.Mixture([component] * 2), y, covariates=FRAME)
    best = polished(loglik, np.r_[-0.4, 0, 1, others, 2, -0.7, others])
    assert result.loglik == pytest.approx(best, abs=0.1 if kind == "laplace" else 0.01)
    assert result.model.logpdf(y, covariates=FRAME).sum() == pytest.approx(result.loglik)
    assert result.n_parameters == 5 + 2 * len(others)


@pytest.mark.parametrize("kind", [*KINDS][:-1])
def test_moments_and_quantiles_are_those_of_each_row(kind):
    component, make, others = KINDS[kind]
    y = make(0.3 + 0.5 * Z, *others).rvs(N, 2)
    model = mf.fit(component, y, covariates=FRAME).model
    row = model.at(FRAME.iloc[[7]])
    assert model.mean(FRAME)[7] == pytest.approx(row.mean())
    assert model.variance(FRAME)[7] == pytest.approx(row.variance())
    assert model.logpdf(y, covariates=FRAME)[7] == pytest.approx(row.logpdf(y[7]))
    assert model.cdf(y, covariates=FRAME)[7] == pytest.approx(row.cdf(y[7]))
    assert model.icdf(0.3, covariates=FRAME)[7] == pytest.approx(row.icdf(0.3))
    draws = model.sample(rng=0, covariates=pd.concat([FRAME.iloc[[7]]] * 4000))
    median = row.icdf(0.5)
    assert np.mean(draws <= median) == pytest.approx(row.cdf(median), abs=0.03)


@pytest.mark.parametrize("kind", ["normal", "poisson", "gamma", "binomial", "t"])
def test_plain_em_never_falls(kind):
    component, make, others = KINDS[kind]
    y, seen = two_lines(make, others), []
    start = mf.fit(mf.Mixture([component] * 2), y[:60], covariates=FRAME[:60]).model
    mf.fit(
        start, y, covariates=FRAME, method=mf.ClassicEM(), callback=lambda *at: seen.append(at[2])
    )
    assert len(seen) > 3
    assert all(after >= before - 1e-9 for before, after in pairwise(seen))


@pytest.mark.parametrize("kind", ["weibull", "lognormal"])
def test_censored_regressions(kind):
    component, make, others = KINDS[kind]
    times, ends = make(1 + 0.5 * Z, *others).rvs(N, 3), RNG.exponential(6, N)
    y = np.minimum(times, ends)

    def loglik(t):
        own = make(t[0] + t[1] * Z, t[2])
        return np.where(times < ends, own.logpdf(y), own.logsf(y)).sum()

    x = mf.Intervals(y, np.where(times < ends, y, np.inf))
    result = mf.fit(component, x, covariates=FRAME)
    assert result.loglik == pytest.approx(polished(loglik, [1, 0.5, *others]), abs=1e-4)


def test_a_line_is_that_of_least_squares():
    y = 3 + 2 * Z + RNG.normal(size=N)
    line = mf.fit(mf.Normal(ON_Z), y, covariates=FRAME).model
    np.testing.assert_allclose(line.mu.coef, np.polyfit(Z, y, 1)[::-1], rtol=1e-12)
    np.testing.assert_allclose(line.mu(FRAME), np.polyval(np.polyfit(Z, y, 1), Z))


def test_mean_and_spread_may_both_vary():
    y = stats.norm(1 + Z, np.exp(0.5 * Z)).rvs(N, 4)
    result = mf.fit(mf.Normal(ON_Z, ON_Z), y, covariates=FRAME)
    best = polished(
        lambda t: stats.norm.logpdf(y, t[0] + t[1] * Z, np.exp(t[2] + t[3] * Z)).sum(), [1, 1, 0, 0]
    )
    assert result.loglik == pytest.approx(best, abs=1e-5)


def test_a_shared_slope_and_spread():
    y = np.where(RNG.random(N) < 0.5, 0, 3) + 2 * Z + RNG.normal(0, 0.5, N)
    model = mf.Mixture([mf.Normal(mf.Linear(["z"], shared=["z"]))] * 2, shared=["sigma"])
    result = mf.fit(model, y, covariates=FRAME)

    def loglik(t):
        parts = stats.norm.logpdf(y, t[1:3, None] + t[3] * Z, np.exp(t[4]))
        return logsumexp(parts + np.log(expit([[t[0]], [-t[0]]])), axis=0).sum()

    first, second = result.model.components
    assert (first.mu.coef[1], first.sigma) == (second.mu.coef[1], second.sigma)
    assert result.n_parameters == 5
    assert result.loglik == pytest.approx(polished(loglik, np.r_[0, 0, 3, 2, -0.7]), abs=1e-3)


def test_fixed_coefficients_stay():
    known = mf.Normal(mf.Linear(["z"], [0, 1]), fixed=["mu"])
    y = two_lines(*KINDS["normal"][1:])
    result = mf.fit(mf.Mixture([known, mf.Normal(ON_Z)]), y, covariates=FRAME)
    assert result.model.components[0].mu.coef.tolist() == [0, 1]
    assert result.model.components[1].mu.coef == pytest.approx([2, -0.7], abs=0.1)
    assert result.n_parameters == 5


def test_a_categorical_response_is_a_multinomial_logit():
    truth = np.array([[0, 0], [0.5, 1], [-0.5, -1]])
    chances = softmax(truth[:, :1] + truth[:, 1:] * Z, axis=0)
    codes = (RNG.random(N) > chances.cumsum(axis=0)).sum(axis=0)
    y = pd.Series(np.array(["a", "b", "c"])[codes])

    def loglik(t):
        logits = np.r_[[0 * Z], t[:2, None] + t[2:, None] * Z]
        return (logits[codes, range(N)] - logsumexp(logits, axis=0)).sum()

    result = mf.fit(mf.Categorical(ON_Z), y, covariates=FRAME)
    assert result.loglik == pytest.approx(polished(loglik, np.zeros(4)), abs=1e-5)
    assert set(result.model.sample(rng=0, covariates=FRAME)) == {"a", "b", "c"}


def test_products_of_regressions_with_missing_responses():
    rng = np.random.default_rng(5)
    labels = rng.random(N) < 0.5
    slope = np.where(labels, 1, -1)
    x = np.c_[rng.normal(slope * Z, 0.4), rng.poisson(np.exp(1 + 0.5 * slope * Z))]
    x[rng.random(x.shape) < 0.15] = np.nan
    both = mf.Product([mf.Normal(ON_Z), mf.Poisson(ON_Z)])
    result = mf.fit(mf.Mixture([both] * 2), x, covariates=FRAME)
    table = [
        np.nan_to_num(stats.norm.logpdf(x[:, 0], c.factors[0].mu(FRAME), c.factors[0].sigma))
        + np.nan_to_num(stats.poisson.logpmf(x[:, 1], c.factors[1].rate(FRAME)))
        for c in result.model.components
    ]
    assert logsumexp(table, 0, result.model.weights[:, None]).sum() == pytest.approx(result.loglik)
    slopes = sorted(c.factors[0].mu.coef[1] for c in result.model.components)
    assert slopes == pytest.approx([-1, 1], abs=0.1)
    empty = np.isnan(x).all(axis=1)
    filled = result.model.impute(x, covariates=FRAME)
    np.testing.assert_allclose(filled[empty], result.model.mean(FRAME)[empty])


def test_weights_of_any_mixture_follow_covariates():
    rng = np.random.default_rng(6)
    labels = rng.random(N) < expit(-0.5 + 2 * Z)
    x = rng.normal(3.0 * labels[:, None], 1, (N, 2))
    result = mf.fit(mf.Mixture([mf.MultivariateNormal()] * 2, ON_Z), x, covariates=FRAME)
    model = result.model
    table = [stats.multivariate_normal(c.mu, c.cov).logpdf(x) for c in model.components]
    assert logsumexp(table, 0, model.weights(FRAME).T).sum() == pytest.approx(result.loglik)
    np.testing.assert_allclose(model.weights.coef, [[0, 0], [-0.5, 2]], atol=0.45)
    tau = model.predict_proba(x, covariates=FRAME)
    np.testing.assert_allclose(Z @ (tau - model.weights(FRAME)), 0, atol=0.1)  # the score


def test_lines_that_cross_at_their_centres_are_told_apart():
    for seed in range(5):
        rng = np.random.default_rng(seed)
        z = rng.normal(size=(600, 5))
        slopes = np.array([[1, -1, 0, 0, 0], [-1, 1, 0, 0, 0], [0, 0, 1, 1, -1]])
        y = (z * slopes[rng.integers(3, size=600)]).sum(axis=1) + rng.normal(0, 0.3, 600)
        model = mf.fit(mf.Mixture([mf.Normal(mf.Linear())] * 3), y, covariates=z).model
        found = sorted(np.round(c.mu.coef[1:]).tolist() for c in model.components)
        assert found == sorted(slopes.tolist())


@pytest.mark.parametrize("seed", range(4))
def test_a_line_through_a_few_rows_never_beats_a_real_one(seed):
    rng = np.random.default_rng(seed)
    z = rng.normal(size=(120, 3))
    y = z.sum(axis=1) + np.where(np.arange(120) % 2, 0, 4) + rng.normal(size=120)
    y[:6] = 4 * z[:6, 0] + 1e-4 * rng.normal(size=6)
    model = mf.fit(mf.Mixture([mf.Normal(mf.Linear())] * 2), y, covariates=z).model
    assert min(component.sigma for component in model.components) > 0.1
