"""SciPy's counterparts of distributions whose columns are in unlike units."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import mixfit as mf

CORRELATION = np.array([[1, 0.6], [0.6, 1]])


@pytest.mark.parametrize("spreads", [(30_000, 0.1), (1e-9, 1e9)])
@pytest.mark.parametrize("df", [None, 5, np.inf])
def test_unlike_units(df, spreads):
    mu, matrix = np.array(spreads), CORRELATION * np.outer(spreads, spreads)
    ours = mf.MultivariateT(mu, matrix, df) if df else mf.MultivariateNormal(mu, matrix)
    frozen = pickle.loads(pickle.dumps(ours.to_scipy()))
    standard = stats.multivariate_t([1, 1], CORRELATION, df or np.inf)
    x = ours.sample(20, 0)
    assert_allclose(frozen.logpdf(x), ours.logpdf(x))
    assert frozen.entropy() == pytest.approx(standard.entropy() + np.log(spreads).sum())
    assert frozen.cdf(2 * mu) == pytest.approx(standard.cdf([2, 2]), abs=2e-3)
    draws = frozen.rvs(20_000, random_state=0)
    assert_allclose(draws.var(axis=0), ours.variance(), rtol=0.1)
    assert_allclose(np.corrcoef(draws.T), CORRELATION, atol=0.03)


@pytest.mark.parametrize("d", [1, 3])
def test_a_t_has_the_shapes_of_scipys_own(d):
    mu, matrix = np.arange(d), np.eye(d) + 1
    frozen, own = mf.MultivariateT(mu, matrix, 4).to_scipy(), stats.multivariate_t(mu, matrix, 4)
    assert isinstance(frozen, type(own))
    for size in (1, 5, (2, 4)):
        x = own.rvs(size, random_state=0)
        assert np.shape(frozen.rvs(size)) == np.shape(x)
        rows = np.reshape(x, np.r_[size, d])
        assert_allclose(frozen.pdf(rows), own.pdf(rows), strict=True)
    assert_allclose(frozen.logpdf([0, 1, 2]), own.logpdf([0, 1, 2]), strict=True)
    assert frozen.marginal(-1).pdf(0.5) == pytest.approx(stats.t(4, d - 1, 2**0.5).pdf(0.5))
