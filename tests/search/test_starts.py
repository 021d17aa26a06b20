"""Fits from no start."""

import numpy as np
import pytest
from helpers import agreement, blank, blobs
from models import TRUTHS
from numpy.testing import assert_allclose

import mixfit as mf

N, MVN = mf.Normal, mf.MultivariateNormal


@pytest.mark.parametrize("n", [1000, 30_000])
@pytest.mark.parametrize("name", TRUTHS)
def test_no_start_does_as_well_as_starting_from_the_truth(name, n):
    x = TRUTHS[name].sample(n, 2)
    result = mf.fit(blank(TRUTHS[name]), x)
    assert (result.converged, result.degenerate) == (True, False)
    assert result.loglik > mf.fit(TRUTHS[name], x, method=mf.ClassicEM()).loglik - 0.01


def test_n_starts(rng):
    x = blobs(rng, [0, 10, 200, 204], [100, 100, 100, 100], [1, 1, 1, 1.5])[0]
    poor = mf.Mixture([N(5, 5), N(200, 1), N(204, 1)])
    alone, helped = mf.fit(poor, x), mf.fit(poor, x, n_starts=9)
    assert len(alone.starts) == 1
    assert len(helped.starts) >= 9
    assert helped.loglik == pytest.approx(max(start.loglik for start in helped.starts), abs=1e-3)
    assert helped.loglik > alone.loglik + 50


def test_alike_components_come_back_in_order_of_their_centres(rng):
    x = blobs(rng, [[9, 0], [0, 9], [4, 4]], [50, 100, 200])[0]
    for seed in range(5):
        model = mf.fit(mf.Mixture([MVN()] * 3), x, rng=seed).model
        assert_allclose([c.mu for c in model.components], [[0, 9], [4, 4], [9, 0]], atol=0.4)
        assert_allclose(model.weights, np.array([100, 200, 50]) / 350, atol=0.02)


@pytest.mark.parametrize(("n", "small"), [(1000, 10), (200_000, 2000), (200_000, 20)])
def test_a_small_group_is_found(n, small, rng):
    x, truth = blobs(rng, [[0, 0, 0], [5, 0, 0], [0, 9, 0]], [n // 2, n // 2, small])
    labels = mf.fit(mf.Mixture([MVN()] * 3), x).model.predict(x)
    assert np.bincount(labels).min() == pytest.approx(small, rel=0.05)
    assert len(set(labels[truth == 2][:10])) == 1


def test_many_clusters_are_all_found(rng):
    x, truth = blobs(rng, [(i, j) for i in range(6) for j in range(5)], 80, 0.12)
    assert agreement(mf.fit(mf.Mixture([MVN()] * 30), x).model.predict(x), truth) > 0.995
