"""Questions that have no good answer get a refusal or a warning, and a way out that works."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import mixfit as mf


@pytest.mark.parametrize("turn", [360, 24])
def test_angles_that_are_not_radians(turn, rng):
    radians = rng.vonmises(4, 5, 200) % (2 * np.pi)
    with pytest.raises(ValueError, match=r"takes radians.*np\.radians"):
        mf.fit(mf.Mixture([mf.VonMises()] * 2), radians * turn / 2 / np.pi)
    assert mf.fit(mf.VonMises(), radians).model.mu == pytest.approx(4, abs=0.1)


def test_rows_that_are_all_censored(rng):
    times = rng.uniform(1, 5, 200)
    for x in (mf.Intervals(times, np.inf), mf.Intervals(-np.inf, times)):
        with pytest.raises(mf.FitError, match="every row is censored"):
            mf.fit(mf.Weibull(), x)
    failed = rng.exponential(3, 200) < times  # censored on both sides, they do have a maximum
    status = mf.Intervals(np.where(failed, 0, times), np.where(failed, times, np.inf))
    assert mf.fit(mf.Exponential(), status).model.scale == pytest.approx(3, rel=0.25)


def test_more_parameters_than_the_table_has_cells(rng):
    x, items = rng.random((500, 3)) < 0.5, mf.Product([mf.Bernoulli()] * 3)
    x[:250] |= rng.random((250, 3)) < 0.8
    assert mf.fit(mf.Mixture([items] * 2), x).n_parameters == 7
    with pytest.warns(mf.DoubtfulFitWarning, match="11 parameters.*8 cells"):
        mf.fit(mf.Mixture([items] * 3), x)
    bins = mf.Intervals([-np.inf, 0, 1, 2], [0, 1, 2, np.inf])
    with pytest.warns(mf.DoubtfulFitWarning, match="5 parameters.*4 cells"):
        mf.fit(mf.Mixture([mf.Normal()] * 2), bins, [30, 10, 20, 40], maxiter=10_000)


def test_a_density_that_masses_leave_no_row_to(rng):
    x = np.r_[rng.poisson(2, 300), rng.lognormal(3, 0.3, 200).round()]
    model = mf.Mixture([mf.Poisson(), mf.LogNormal()])
    with pytest.warns(mf.DoubtfulFitWarning, match=r"\(LogNormal\) has no rows.*mf.Intervals"):
        mf.fit(model, x)
    mended = mf.fit(model, mf.Intervals(x - 0.5, x + 0.5)).model
    assert_allclose(mended.weights, [0.6, 0.4], atol=0.02)


@pytest.mark.parametrize("edge", [0, 1])
def test_rows_on_the_open_edge_of_a_support(edge, rng):
    p = np.r_[rng.random(700), rng.beta(0.3, 8, 300), np.zeros(12)]
    p = np.where(p > 0, np.minimum(1 - p, 1 - 1e-12), 1.0) if edge else p
    components = [mf.Uniform(0, 1, fixed=["low", "high"]), mf.Beta()]
    with pytest.warns(mf.DoubtfulFitWarning, match=rf"12 row.* exactly {edge},.*Dirac\({edge}\)"):
        mf.fit(mf.Mixture(components), p)
    mended = mf.fit(mf.Mixture([*components, mf.Dirac(edge)]), p).model
    assert mended.weights[2] == pytest.approx(12 / 1012)


def test_rows_on_an_edge_that_its_component_is_far_from(rng):
    x = np.r_[rng.normal(size=300), rng.gamma(40, 0.25, 300)].round(1)
    assert (x == 0).any()
    assert_allclose(mf.fit(mf.Mixture([mf.Gamma(), mf.Normal()]), x).model.weights, 0.5, atol=0.01)
