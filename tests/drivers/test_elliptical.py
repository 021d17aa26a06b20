"""Normal and t components: their tails and their precision."""

import numpy as np
import pytest
from helpers import agreement, blobs, iterate
from numpy.testing import assert_allclose

import mixfit as mf

N = mf.Normal


@pytest.mark.parametrize(("truth", "start"), [(0.6, 5), (30, 2)])
def test_df_moves_both_ways(truth, start):
    x = mf.StudentT(0, 1, truth).sample(100_000, 0)
    result = mf.fit(mf.StudentT(0, 1, start), x, method=mf.ClassicEM(), maxiter=5000)
    assert result.model.df == pytest.approx(truth, rel=0.2)


def test_infinite_df_is_a_normal_under_the_textbook_equation(rng):
    x = blobs(rng, [0, 4])[0]
    t = iterate(mf.Mixture([mf.StudentT(mu, 1, np.inf) for mu in (1, 3)]), x, 5)
    assert_allclose(t.history, iterate(mf.Mixture([N(1, 1), N(3, 1)]), x, 5).history, rtol=1e-13)
    assert t.model.components[0].df == np.inf


def test_a_start_far_from_a_tight_cluster_loses_no_precision(rng):
    x = 1e9 + rng.normal(size=200)
    assert iterate(N(0, 1e9), x, 1).model.sigma == pytest.approx((x - 1e9).std(), rel=1e-9)


def test_df_reaches_infinity_and_leaves_it(rng):
    light, heavy = rng.uniform(size=500), rng.standard_t(3, 5000)
    assert mf.fit(mf.StudentT(0, 1, 3), light).model.df == np.inf
    assert mf.fit(mf.StudentT(0, 1, np.inf), heavy).model.df == pytest.approx(3, abs=0.4)


def test_t_components_shrug_off_gross_outliers(rng):
    x, truth = blobs(rng, [[0, 0], [6, 0]])
    result = mf.fit(mf.Mixture([mf.MultivariateT()] * 2), np.r_[x, [[1e9, 1e9], [-1e6, 3e5]]])
    assert not result.degenerate
    assert agreement(result.model.predict(x), truth) > 0.97
