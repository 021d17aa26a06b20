"""Classic, stochastic and hard EM from a given start."""

import numpy as np
import pytest
import textbook
from helpers import blobs, iterate, values
from hypothesis import given
from hypothesis import strategies as st
from models import TRUTHS_AND_STARTS
from numpy.testing import assert_allclose, assert_array_equal

import mixfit as mf

N, L, E = mf.Normal, mf.Laplace, mf.Exponential


@pytest.mark.parametrize(
    "method", [mf.ClassicEM(), mf.StochasticEM(), mf.AcceleratedEM()], ids=repr
)
@pytest.mark.parametrize("name", TRUTHS_AND_STARTS)
def test_recovers_the_truth(name, method):
    truth, start = TRUTHS_AND_STARTS[name]
    x = truth.sample(100_000, 1)
    result = mf.fit(mf.Mixture(start), x, method=method, rng=1)
    assert result.converged
    assert_allclose(values(result.model), values(truth), rtol=0.08, atol=0.015)
    assert result.loglik > truth.logpdf(x).sum() - 1
    assert result.loglik == pytest.approx(result.model.logpdf(x).sum(), rel=1e-12)


@given(
    seed=st.integers(0, 1000),
    d=st.integers(1, 6),
    k=st.integers(1, 4),
    covariance=st.sampled_from(["full", "tied", "diag", "spherical"]),
    tails=st.sampled_from([None, "free", "shared"]),
)
def test_each_iteration_is_the_textbook_one(seed, d, k, covariance, tails):
    rng = np.random.default_rng(seed)
    mus, scales = rng.normal(size=(k, d)) * 3, np.array([np.eye(d) + 0.2] * k)
    x, w = blobs(rng, mus, 60)[0] + rng.standard_t(3, (60 * k, d)), rng.random(60 * k) + 0.1
    dfs = tails and np.full(k, 6.0)
    components = (
        map(mf.MultivariateT, mus, scales, dfs)
        if tails
        else map(mf.MultivariateNormal, mus, scales)
    )
    model = mf.Mixture(components, covariance=covariance, shared=["df"] * (tails == "shared"))
    weights, mus, scales, dfs, loglik = textbook.elliptical_em(
        x, w, model.weights, mus, scales, dfs, 4, covariance, tails == "shared"
    )
    expected = [np.r_[mus[i], scales[i].ravel(), dfs[i] if tails else []] for i in range(k)]
    result = iterate(model, x, 4, w)
    assert_allclose(
        values(result.model), np.concatenate([weights, *expected]), rtol=1e-8, atol=1e-10
    )
    assert result.loglik == pytest.approx(loglik, rel=1e-11)


def test_rows_outside_the_support_never_reach_a_fit():
    model = mf.m_step(mf.Mixture([E(1), N(0, 1)]), [-5, 1, 3], np.full((3, 2), 0.5))
    assert model.components[0].scale == 2


def test_hard_em_ends_at_the_fit_of_its_own_partition(rng):
    x = blobs(rng, [0, 3])[0][:, 0]
    model = mf.fit(mf.Mixture([N(-1, 1), N(1, 1)]), x, method=mf.HardEM()).model
    for k, component in enumerate(model.components):
        rows = x[model.predict(x) == k]
        assert_allclose(
            [component.mu, component.sigma, model.weights[k]],
            [rows.mean(), rows.std(), len(rows) / 200],
        )


@pytest.mark.filterwarnings("ignore::mixfit.ConvergenceWarning")
def test_stochastic_em_survives_empty_draws():
    start = mf.Mixture([N(-1, 1), N(1, 1), N(4, 0.5)], [0.49, 0.49, 0.02])
    for seed in range(100):
        x = np.random.default_rng(seed).normal(size=60)
        result = mf.fit(start, x, method=mf.StochasticEM(), rng=seed)
        assert np.isfinite(values(result.model)).all()
        assert result.model.weights.min() > 0
        assert result.loglik > start.logpdf(x).sum()


def test_stochastic_em_runs_until_settled_and_returns_its_best(rng):
    x, model = blobs(rng, [0, 3], 500)[0], mf.Mixture([N(1, 2), N(2, 2)])
    result = mf.fit(model, x, method=mf.StochasticEM(), atol=0.5)
    assert result.n_iter >= 50
    assert result.loglik == result.history.max() > mf.fit(model, x).loglik - 0.2
    assert mf.fit(model, x, method=mf.StochasticEM(), atol=0.5).model == result.model


def test_stochastic_em_splits_whole_weights_like_repeated_rows(rng):
    shares = mf.StochasticEM().assign(np.tile([0.3, 0.7], (20_000, 1)), np.full(20_000, 10.0), rng)
    assert_array_equal(shares.sum(axis=1), 10)
    assert_allclose([shares[:, 0].mean(), shares[:, 0].var()], [3, 2.1], rtol=0.03)


def test_methods_of_ones_own(rng):
    class Winner(mf.Method):
        def assign(self, responsibilities, sample_weight, rng):
            return np.eye(3)[responsibilities.argmax(axis=1)] * sample_weight[:, None]

    class EqualWeights(mf.Method):
        def m_step(self, model, x, responsibilities, sample_weight):
            return mf.Mixture(super().m_step(model, x, responsibilities, sample_weight).components)

    x, components = blobs(rng, [0, 3, 7], [50, 100, 150])[0], [N(-1, 1), L(3, 1), N(6, 1)]
    model, held = mf.Mixture(components), mf.Mixture(components, fixed=["weights"])
    assert_allclose(
        iterate(model, x, 5, method=Winner()).history,
        iterate(model, x, 5, method=mf.HardEM()).history,
    )
    assert_allclose(
        iterate(model, x, 5, method=EqualWeights()).history, iterate(held, x, 5).history
    )
