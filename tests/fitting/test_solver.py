"""A given start is kept, or repaired if it leads nowhere."""

import numpy as np
import pytest
from helpers import OwnNormal, blobs, iterate
from models import TWO_GROUPS, TWO_GROUPS_LOGLIK
from numpy.testing import assert_allclose

import mixfit as mf

N = mf.Normal


@pytest.mark.parametrize("method", [mf.AcceleratedEM(), mf.ClassicEM()], ids=repr)
@pytest.mark.parametrize(
    "second", [N(54, 1e-3), N(1e6, 1), N(70, 10)], ids=["collapses", "is lost", "is a twin"]
)
def test_a_broken_start_is_repaired(second, method):
    result = mf.fit(mf.Mixture([N(70, 10), second]), mf.datasets.faithful().x[:, 1], method=method)
    assert result.loglik == pytest.approx(-1034.0017, abs=0.01)


def test_given_values_are_kept_as_the_start(rng):
    x, model = blobs(rng, [0, 5, 10])[0], mf.Mixture([N(mu=9), N(sigma=0.5), N(mu=1)])
    start = iterate(model, x, 0).model.components
    assert (start[0].mu, start[1].sigma, start[2].mu) == (9, 0.5, 1)
    assert_allclose([c.mu for c in mf.fit(model, x).model.components], [10, 5, 0], atol=0.3)


@pytest.mark.parametrize(
    "start",
    [
        [N(3, 3), N(3.1, 3)],
        [N(0, 1), N(1e-9, 1)],
        [N(0, 1), mf.StudentT(1e3, 1, np.inf, fixed=["df"])],
        [OwnNormal(0, 1)] * 2,
        [OwnNormal(TWO_GROUPS[0], 1e-9), OwnNormal(3, 3)],
    ],
    ids=["saddle", "nearly twins", "lost", "own twins", "own collapse"],
)
def test_a_stalled_start_is_repaired(start):
    assert mf.fit(mf.Mixture(start), TWO_GROUPS).loglik == pytest.approx(
        TWO_GROUPS_LOGLIK, abs=0.01
    )


def test_a_small_maxiter_keeps_what_the_search_found():
    assert mf.fit(mf.Mixture([N()] * 2), TWO_GROUPS, maxiter=4).loglik == pytest.approx(
        TWO_GROUPS_LOGLIK, abs=0.01
    )
