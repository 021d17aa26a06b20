"""The exact weighted median."""

import numpy as np
import pytest

import mixfit as mf


@pytest.mark.parametrize("n", [1, 2, 7, 100, 300_000])
@pytest.mark.parametrize("draw", ["standard_normal", "standard_cauchy"])
def test_laplace_takes_the_exact_weighted_median(n, draw, rng):
    x, weights = 1e6 + getattr(rng, draw)(n), rng.integers(1, 4, n)
    model = mf.m_step(mf.Laplace(0, 1), x, np.ones((n, 1)), weights)
    assert model.mu == pytest.approx(np.median(x.repeat(weights)), rel=2e-16)
