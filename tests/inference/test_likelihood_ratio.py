"""The bootstrap likelihood-ratio test."""

import numpy as np
import pytest
from helpers import blobs
from scipy import stats

import mixfit as mf

N = mf.Normal


def test_the_likelihood_ratio_test(rng):
    one, two = mf.Mixture([N()]), mf.Mixture([N()] * 2)
    x = blobs(rng, [0, 4])[0]
    test = mf.bootstrap_lrt(one, two, x, n_boot=39)
    assert test.statistic == pytest.approx(
        2 * (mf.fit(two, x).loglik - mf.fit(one, x).loglik), abs=0.01
    )
    assert test.pvalue == 1 / 40
    null = mf.bootstrap_lrt(N(), two, rng.normal(size=200), n_boot=39)
    assert null.pvalue > 0.05
    assert null.replicates.min() >= 0
    with pytest.raises(ValueError, match="nested"):
        mf.bootstrap_lrt(two, one, x)


def test_a_regular_pair_has_the_chi_squared_distribution(rng):
    x, weights = np.unique(rng.poisson(3, 300), return_counts=True)
    test = mf.bootstrap_lrt(mf.Poisson(3, fixed=["rate"]), mf.Poisson(), x, weights, n_boot=500)
    assert stats.kstest(test.replicates, stats.chi2(1).cdf).statistic < 0.07
    edges = np.r_[-np.inf, -1, 0, 1, np.inf]
    binned = mf.bootstrap_lrt(
        N(0, 1, fixed=["mu"]), N(), mf.Intervals(edges[:-1], edges[1:]), [5, 20, 45, 30], n_boot=19
    )
    assert binned.pvalue == 1 / 20
