"""Quantiles of a distribution that has only a cdf."""

import numpy as np
from numpy.testing import assert_allclose

import mixfit as mf


def test_many_quantiles_are_as_exact_as_one(rng):
    model = mf.Mixture([mf.Dirac(0), mf.Gamma(0.5, 2), mf.StudentT(50, 1e-3, 2)])
    q = np.r_[0, 1, 1e-300, rng.random(10_000)]
    x = model.icdf(q)
    assert_allclose(x[:50], model.icdf(q[:50]), rtol=1e-12)
    assert (model.cdf(x[2:]) >= q[2:]).all()
    assert (model.cdf(np.nextafter(x[3:], -np.inf)) < q[3:]).all()
