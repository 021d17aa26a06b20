"""Which maximum a search chooses, that it finds it, and what it reports."""

import re
import time

import cases
import numpy as np
import pytest
from helpers import OwnNormal, agreement, blobs
from numpy.testing import assert_allclose
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.metrics import adjusted_rand_score

import mixfit as mf
from mixfit.sklearn import GaussianMixture

N, MVN, U = mf.Normal, mf.MultivariateNormal, mf.Uniform


def spheres(d, k, distance, rng):
    direction = rng.normal(size=d)
    step = distance * direction / np.linalg.norm(direction)
    return mf.Mixture([MVN(step * i, np.eye(d)) for i in range(k)])


@pytest.mark.parametrize(("n", "d", "k", "distance"), [(150, 4, 3, 4), (500, 20, 3, 5)])
def test_the_real_clusters_beat_a_higher_needle(n, d, k, distance, rng):
    gaps = []
    for _ in range(8):
        truth = spheres(d, k, distance, rng)
        x, (new, labels) = truth.sample(n, rng), truth.sample_with_labels(1000, rng)
        fits = (mf.fit(model, x).model for model in (mf.Mixture([MVN()] * k), truth))
        ours, best = (adjusted_rand_score(labels, fit.predict(new)) for fit in fits)
        gaps.append(best - ours)
    assert np.mean(gaps) < 0.03


def test_optima_are_distinct_maxima_and_say_why_a_higher_one_lost(rng):
    results = []
    for _ in range(6):
        x = spheres(3, 2, 3, rng).sample(100, rng)
        results.append(result := mf.fit(mf.Mixture([MVN()] * 2), x))
        chosen, *others = result.optima
        assert (chosen.model, chosen.loglik, chosen.note) == (result.model, result.loglik, "")
        assert f"{chosen.n_starts} of {len(result.starts)} start" in result.summary()
        assert ("may exist" in result.summary()) == (chosen.n_starts == 1)
        for other in others:
            assert other.model.logpdf(x).sum() == pytest.approx(other.loglik)
            assert abs(other.loglik - chosen.loglik) > 0.01
            assert bool(other.note) == (other.loglik > chosen.loglik)
    assert any("overfitting" in other.note for result in results for other in result.optima)
    assert any("passed over" in result.summary() for result in results)


@pytest.mark.parametrize("d", [1, 2, 5])
def test_select_finds_no_groups_in_one_normal(d, rng):
    for _ in range(8):
        selection = mf.select(MVN(), rng.normal(size=(100, d)), k=range(1, 5))
        assert len(selection.best.model.weights) == 1


@pytest.mark.parametrize("d", [1, 3])
def test_select_finds_a_small_tight_group(d, rng):
    x = np.r_[rng.normal(size=(300, d)), rng.normal(1, 1e-3, (10, d))]
    model = mf.select(MVN(), x, k=range(1, 5)).best.model
    assert sorted(model.weights * 310) == pytest.approx([10, 300], abs=2)


def test_a_small_component_with_a_tied_covariance_is_regular():
    x = load_breast_cancer().data
    assert not mf.fit(mf.Mixture([MVN()] * 5, covariance="tied"), x).degenerate


# Ties


@pytest.mark.parametrize("d", [1, 2, 8])
def test_a_group_of_ties_is_chosen_and_its_remedy_works_as_typed(d, rng):
    x, truth = blobs(rng, [np.zeros(d), np.full(d, 8)], 300)
    x[:300, -1] = 0.25
    with pytest.warns(mf.DegenerateFitWarning, match="identical values") as caught:
        selection = mf.select(MVN(), x, k=range(1, 5))
    assert agreement(selection.best.model.predict(x), truth) == 1
    assert len(selection.best.model.weights) == 2
    remedy = re.search(r"Replace it by (.*)\.$", str(caught[0].message))[1]
    mended = mf.fit(mf.Mixture([eval(remedy), MVN()]), x)
    assert not mended.degenerate
    assert_allclose(mended.model.weights, 0.5)


@pytest.mark.parametrize("rest", [lambda rng: rng.normal(0, 1, 100), lambda rng: np.ones(100)])
def test_a_column_of_mostly_zeros_is_no_normal(rest, rng):
    with pytest.warns(mf.DegenerateFitWarning):
        selection = mf.select(N(), np.r_[np.zeros(900), rest(rng)], k=range(1, 5))
    assert sorted(selection.best.model.weights) == pytest.approx([0.1, 0.9], abs=0.01)


@pytest.mark.parametrize("limit", [-0.84, 0.0])
@pytest.mark.parametrize("reg_covar", [None, 1e-6])
def test_a_detectors_limit_in_another_column_does_not_outweigh_real_groups(limit, reg_covar, rng):
    x, truth = blobs(rng, [[0, 0], [4, 4]], 300)
    x = np.c_[x, np.maximum(rng.normal(size=600), limit)]
    assert agreement(GaussianMixture(2, reg_covar=reg_covar).fit_predict(x), truth) > 0.98


@pytest.mark.parametrize("digits", [2, 3])
def test_values_rounded_to_some_digits_are_one_normal(digits, rng):
    x = [float(f"{value:.{digits}g}") for value in rng.normal(100, 20, 500)]
    assert len(mf.select(N(), x).best.model.weights) == 1


def test_the_remedy_for_ties_keeps_the_family(rng):
    x = blobs(rng, [[0] * 4, [8] * 4], 200)[0].round(2)
    x[:200, 1] = 0
    remedy = r"mf.Product\(\[mf.StudentT\(\), mf.Dirac\(0\), mf.MultivariateT\(dim=2\)\]\)"
    with pytest.warns(mf.DegenerateFitWarning, match=remedy):
        mf.fit(mf.Mixture([mf.MultivariateT()] * 2), x)
    with pytest.warns(mf.DegenerateFitWarning, match=r"factor for column 1 mf.Dirac\(0\)"):
        mf.fit(mf.Mixture([mf.Product([N()] * 4)] * 2), x)


def test_a_selection_says_what_was_rough_and_what_was_ruled_out(rng):
    selection = mf.select(N(), rng.normal(size=300).round())
    assert re.search(r"Failed: K=.*distinct rows", selection.summary())
    assert re.search(r"Degenerate: K=.*identical values", selection.summary())
    rough = [record for record in selection.table if record["rough"] and record["bic"] > 0]
    assert rough
    assert all(f"~{record['bic']:.1f}" in selection.summary() for record in rough)


def test_columns_that_are_nearly_constant_do_not_hide_the_digits():
    x, truth = load_digits(return_X_y=True)
    with pytest.warns(mf.DegenerateFitWarning, match="constant"):
        model = mf.fit(mf.Mixture([MVN()] * 10), x).model
    assert adjusted_rand_score(truth, model.predict(x)) > 0.6


# Finding it


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("truth", "model", "n"),
    [
        (mf.Mixture([N(0, 2), U(-1.5, 1.5)], [0.4, 0.6]), mf.Mixture([N(), U()]), 1000),
        (mf.Mixture([U(0, 10), U(2, 8)], [0.4, 0.6]), mf.Mixture([U()] * 2), 1000),
        (mf.Mixture([N(0, 1), N(1, 0.01)], [0.995, 0.005]), mf.Mixture([N()] * 2), 100_000),
        (
            mf.Mixture([N(mu, 1) for mu in (0, 4, 8, 12)], [0.1, 0.4, 0.2, 0.3]),
            mf.Mixture([N()] * 4, [0.4, 0.3, 0.2, 0.1], fixed=["weights"]),
            20_000,
        ),
        (
            mf.Mixture([mf.DiscreteUniform(7, 18), mf.Geometric(0.25), mf.Poisson(25)]),
            mf.Mixture([mf.DiscreteUniform(), mf.Geometric(), mf.Poisson()]),
            5000,
        ),
        (
            mf.Mixture([U(0, 1), U(0.5, 4)]),
            mf.Mixture([U()] * 2, [0.5, 0.5], fixed=["weights"]),
            300,
        ),
    ],
    ids=["uniform in a normal", "nested", "spike", "fixed weights", "die", "nothing smooth"],
)
def test_a_fit_is_as_likely_as_the_truth(truth, model, n, seed):
    x = truth.sample(n, seed)
    assert mf.fit(model, x).loglik > truth.logpdf(x).sum()


def test_many_fixed_weights_find_their_groups():
    weights = np.arange(1, 7) / 21
    truth = mf.Mixture([N(4 * k, 1) for k in range(6)], weights[[2, 5, 0, 3, 1, 4]])
    for seed in range(10):
        x = truth.sample(5000, seed)
        result = mf.fit(mf.Mixture([N()] * 6, weights, fixed=["weights"]), x)
        assert result.loglik > truth.logpdf(x).sum()


def test_most_rugged_cases_are_reached():
    reached = [mf.fit(model, x).loglik > best - 1 for _, model, x, best in cases.rugged()]
    assert sum(reached) >= 5


def test_more_starts_never_give_a_worse_fit():
    _, model, x, _ = list(cases.rugged())[3]
    for seed in range(2):
        results = [mf.fit(model, x[::2], n_starts=n, rng=seed) for n in (None, 10, 300)]
        assert len(results[2].starts) >= 300
        assert results[1].loglik == results[0].loglik
        assert any(abs(each.loglik - results[0].loglik) < 0.05 for each in results[2].optima)


# Time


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
