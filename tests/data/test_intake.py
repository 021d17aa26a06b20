"""The arrays that a fit takes, and that it leaves them alone."""

import pickle

import numpy as np
import pytest
from helpers import values
from models import WAITING, WAITING_START
from numpy.testing import assert_allclose, assert_array_equal

import mixfit as mf


def read_only(x):
    x = x.copy()
    x.flags.writeable = False
    return x


@pytest.mark.parametrize(
    "convert",
    [
        np.ndarray.tolist,
        read_only,
        lambda x: x[:, None],
        lambda x: x[::-1].copy()[::-1],
        *(lambda x, t=t: x.astype(t) for t in (int, "u1", "f2", "f4", ">f8", object)),
    ],
)
def test_any_numeric_input_gives_the_same_fit(convert):
    assert mf.fit(WAITING_START, convert(WAITING)).model == mf.fit(WAITING_START, WAITING).model


def test_booleans_and_fortran_order(rng):
    x, model = rng.random((2000, 4)) < 0.3, mf.Product([mf.Bernoulli()] * 4)
    assert_allclose(values(mf.fit(model, np.asfortranarray(x)).model), x.mean(axis=0))


def test_nothing_of_the_callers_changes():
    x, weights, before = WAITING.copy(), np.ones(272), pickle.dumps(WAITING_START)
    for method in (mf.AcceleratedEM(), mf.StochasticEM()):
        mf.fit(WAITING_START, x, weights, method=method, n_starts=3)
    assert_array_equal(x, WAITING)
    assert_array_equal(weights, 1)
    assert weights.flags.writeable
    assert pickle.dumps(WAITING_START) == before


def test_rows_of_weight_zero_are_not_there():
    model = mf.Mixture([mf.Gamma(50, 1), mf.Gamma(80, 1)])
    padded = mf.fit(model, np.r_[-1, WAITING, np.nan], np.r_[0, np.ones(272), 0])
    assert padded.model == mf.fit(model, WAITING).model


def test_float32_data_match_the_values_that_they_were_made_from(rng):
    x = np.r_[np.full(100, 0.1), rng.gamma(2, 1, 300)].astype(np.float32)
    assert mf.fit(mf.Mixture([mf.Dirac(0.1), mf.Gamma()]), x).model.weights[0] == 0.25
    assert mf.Categorical([0.5, 0.5], [0.1, 0.2]).pdf(x[0]) == 0.5
