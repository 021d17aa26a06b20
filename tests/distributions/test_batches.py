"""Many draws at once."""

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import mixfit as mf
from mixfit.distributions import batches


def test_many_draws_follow_the_model_on_any_number_of_threads(monkeypatch):
    model = mf.Mixture([mf.Poisson(1), mf.Dirac(7), mf.Normal(20, 2)], [0.2, 0, 0.8])
    x, labels = model.sample_with_labels(400_000, 0)
    assert_allclose(np.bincount(labels) / len(x), model.weights, atol=0.003)
    assert stats.kstest(x[labels == 2], stats.norm(20, 2).cdf).pvalue > 0.01
    assert len(np.unique(x[labels == 2])) == np.count_nonzero(labels == 2)
    monkeypatch.setattr(batches, "all_threads", lambda: 1)
    assert_array_equal(model.sample(400_000, 0), x)
