"""The E-step and the M-step, in a loop of one's own."""

import pytest
from helpers import iterate, values
from models import TRUTHS_AND_STARTS
from numpy.testing import assert_allclose

import mixfit as mf


@pytest.mark.parametrize("name", TRUTHS_AND_STARTS)
def test_own_loop_of_steps_equals_fit(name, rng):
    truth, start = TRUTHS_AND_STARTS[name]
    x, weights, model = truth.sample(400, rng), rng.integers(0, 3, 400), mf.Mixture(start)
    expected = iterate(model, x, 3, weights)
    for _ in range(3):
        model = mf.m_step(model, x, mf.e_step(model, x, weights)[0], weights)
    assert_allclose(values(model), values(expected.model), rtol=1e-9)
    assert mf.e_step(model, x, weights)[1] == pytest.approx(expected.loglik)
