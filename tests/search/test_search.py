"""That a search finds the best maximum."""

import cases
import numpy as np
import pytest

import mixfit as mf

N, U = mf.Normal, mf.Uniform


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


@pytest.mark.parametrize("unit", [1e-6, 1, 1e3])
@pytest.mark.parametrize("wet", [mf.Exponential(), N()])
def test_a_search_never_gives_a_masss_rows_to_a_density(wet, unit, rng):
    rain = np.r_[np.zeros(300), rng.exponential(5, 700)] * unit
    assert mf.fit(mf.Mixture([mf.Dirac(0), wet]), rain).model.weights[0] == pytest.approx(0.3)
