"""A limit on the time of a search, a run and a selection."""

import time

import numpy as np
import pytest
from helpers import OwnNormal, blobs

import mixfit as mf

N = mf.Normal


class Clock:
    """Stands in for the real one, and runs only while a component is being updated."""

    def __init__(self, monkeypatch):
        self.now = 0
        monkeypatch.setattr(time, "monotonic", lambda: self.now)
        update = OwnNormal.m_step

        def m_step(component, x, weights):
            self.now += 1
            return update(component, x, weights)

        monkeypatch.setattr(OwnNormal, "m_step", m_step)


def test_max_time_ends_a_search_with_the_best_so_far(monkeypatch, rng):
    clock, x, model = Clock(monkeypatch), blobs(rng, [0, 6])[0], mf.Mixture([OwnNormal(0, 1), N()])
    result = mf.fit(model, x, n_starts=10**9, max_time=3000)
    assert 1500 < clock.now <= 3000
    assert result.converged
    assert result.loglik == pytest.approx(mf.fit(mf.Mixture([N()] * 2), x).loglik, abs=0.01)


def test_max_time_ends_a_run_and_a_selection_and_says_so(monkeypatch, rng):
    clock, x = Clock(monkeypatch), blobs(rng, [0, 2])[0]
    with pytest.warns(mf.ConvergenceWarning, match="max_time"):
        result = mf.fit(mf.Mixture([OwnNormal(0, 1), OwnNormal(1, 1)]), x, max_time=5)
    assert (result.stop_reason, result.n_iter, clock.now) == ("max_time", 3, 6)
    with pytest.warns(mf.ConvergenceWarning, match="time ran out") as caught:
        selection = mf.select(OwnNormal(0, 1), x, max_time=50)
    assert "K=3" in str(caught[-1].message)
    assert selection.table[-1]["note"] == "the time ran out"


@pytest.mark.parametrize("max_time", [0, -1, np.nan, "1", True])
def test_a_bad_max_time_is_named(max_time):
    with pytest.raises((TypeError, ValueError), match="max_time"):
        mf.fit(N(), [1, 2, 3], max_time=max_time)
