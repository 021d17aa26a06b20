"""What the examples add from outside works with the rest."""

import dask.array as da
import numpy as np
import pytest
from helpers import assert_same_fit, iterate
from normal_prior import ShrunkNormal
from numpy.testing import assert_allclose
from poisson_regression import Exposed, PoissonRegression
from scipy import optimize, special, stats

import mixfit as mf

COEF = np.array([[0.5, 0.8], [2.5, -0.5]])


def visits(rng, n):
    z = np.c_[np.ones(n), rng.integers(-2, 3, n) / 2]
    return rng.poisson(np.exp((z * COEF[rng.integers(2, size=n)]).sum(axis=1))), z


@pytest.mark.parametrize("n", [400, 30_000])  # the second is merged, with its covariates
def test_a_poisson_regression_reaches_scipys_maximum(n, rng):
    y, z = visits(rng, n)

    def loss(v):
        each = stats.poisson.logpmf(y, np.exp(v[:4].reshape(2, 2) @ z.T))
        return -special.logsumexp(each.T + special.log_softmax([0, v[4]]), axis=1).sum()

    best = optimize.minimize(loss, [*COEF.ravel(), 0])
    result = mf.fit(mf.Mixture([PoissonRegression()] * 2), Exposed(y, z))
    assert result.loglik == pytest.approx(-best.fun, abs=2e-3)
    assert result.n_parameters == 5
    assert result.model.logpdf(Exposed(y, z)).sum() == pytest.approx(result.loglik)
    assert 0 < mf.standard_errors(result, Exposed(y, z))["components[0].coef[1]"] < 0.2


def test_a_new_kind_of_data_can_lie_in_dask(rng):
    (y, z), start = visits(rng, 400), mf.Mixture(map(PoissonRegression, COEF))
    lazy = Exposed(da.from_array(y, 150), da.from_array(z, (70, 1)))
    assert_same_fit(iterate(start, lazy, 3), iterate(start, Exposed(y, z), 3), 1e-7)
    assert_allclose(start.predict_proba(lazy).compute(), start.predict_proba(Exposed(y, z)))
    with pytest.raises(ValueError, match="z must have an entry for each of 400 rows"):
        start.logpdf(Exposed(y, z[1:]))


def log_posterior(v, loglik):
    sigma = np.exp(v[2:4])
    prior = -3 * (np.log(sigma) + (2 / sigma) ** 2 / 2).sum()
    return prior + loglik(stats.norm(v[:2, None], sigma[:, None]), special.softmax([0, v[4]]))


@pytest.mark.parametrize("censored", [False, True])
def test_a_prior_gives_the_posterior_mode_even_on_ties(censored, rng):
    x = np.r_[np.zeros(15), rng.normal(9, 1, 30)]
    over = censored & (x > 9.5)
    data = mf.Intervals(np.where(over, 9.5, x), np.where(over, np.inf, x)) if censored else x

    def loglik(normal, weights):
        return np.log(weights @ np.where(over, normal.sf(9.5), normal.pdf(x))).sum()

    best = optimize.minimize(lambda v: -log_posterior(v, loglik), [0, 9, 0, 0, 0]).x
    result = mf.fit(mf.Mixture([ShrunkNormal(rows=3, towards=2.0)] * 2), data, atol=1e-9)
    assert not result.degenerate
    assert_allclose([c.sigma for c in result.model.components], np.exp(best[2:4]), rtol=1e-4)
    assert result.loglik == pytest.approx(result.model.logpdf(data).sum())
