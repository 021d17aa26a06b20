"""Classic, stochastic and hard EM from a given start."""

import numpy as np
import pytest
import textbook
from helpers import OwnNormal, blobs, iterate, values
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import mixfit as mf

N, L, E, G = mf.Normal, mf.Laplace, mf.Exponential, mf.Gamma


def bernoullis(*tables):
    return [mf.Product(map(mf.Bernoulli, table)) for table in tables]


def classes(lean):
    def table(levels, k):
        return mf.Categorical((1 - lean) / levels + lean * np.eye(levels)[k % levels])

    return [mf.Product(table(levels, k) for levels in (2, 3, 4, 5, 3, 6)) for k in range(3)]


def counts(rate, p, weights=None):
    return mf.Mixture([mf.Poisson(rate), mf.Geometric(p)], weights)


TRUTHS_AND_STARTS = {
    "exponential and gamma": (mf.Mixture([E(10), G(0.2, 5)], [0.3, 0.7]), [E(5), G(0.5, 1)]),
    "unequal supports": (
        mf.Mixture([L(-3, 0.7), N(6, 1), E(1)], [0.3, 0.3, 0.4]),
        [L(-1, 1), N(4, 2), E(2)],
    ),
    "2-D normals": (
        mf.Mixture(
            [
                mf.MultivariateNormal([-1, 1], [[0.5, 0.3], [0.3, 1]]),
                mf.MultivariateNormal([2, 2], [1, 0.4]),
            ],
            [0.3, 0.7],
        ),
        [mf.MultivariateNormal([0, 0], np.eye(2)), mf.MultivariateNormal([1, 1], np.eye(2))],
    ),
    "bernoulli products": (
        mf.Mixture(bernoullis([0.9, 0.8, 0.1, 0.3, 0.7], [0.2, 0.3, 0.7, 0.9, 0.2]), [0.4, 0.6]),
        bernoullis([0.6, 0.6, 0.4, 0.4, 0.5], [0.4, 0.4, 0.6, 0.6, 0.5]),
    ),
    "latent classes": (mf.Mixture(classes(0.7), [0.2, 0.3, 0.5]), classes(0.2)),
    "nested": (
        mf.Mixture([mf.Mixture([N(-4, 0.7), L(1, 0.6)], [0.4, 0.6]), N(6, 1)], [0.7, 0.3]),
        [mf.Mixture([N(-3, 1), L(0, 1)]), N(4, 2)],
    ),
    "counts twice": (
        mf.Mixture([counts(12, 0.6, [0.6, 0.4]), counts(40, 0.01, [0.5, 0.5])], [0.55, 0.45]),
        [counts(10, 0.5), counts(45, 0.02)],
    ),
}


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


@pytest.mark.parametrize(("truth", "start"), [(0.6, 5), (30, 2)])
def test_df_moves_both_ways(truth, start):
    x = mf.StudentT(0, 1, truth).sample(100_000, 0)
    result = mf.fit(mf.StudentT(0, 1, start), x, method=mf.ClassicEM(), maxiter=5000)
    assert result.model.df == pytest.approx(truth, rel=0.2)


def test_infinite_df_is_a_normal_under_the_textbook_equation(rng):
    x = blobs(rng, [0, 4])[0]
    t = iterate(mf.Mixture([mf.StudentT(mu, 1, np.inf) for mu in (1, 3)]), x, 5)
    assert_allclose(t.history, iterate(mf.Mixture([N(1, 1), N(3, 1)]), x, 5).history, rtol=1e-13)
    assert t.model.components[0].df == np.inf


def test_the_stopping_rule(rng):
    x, model = blobs(rng, [0, 2], 500)[0], mf.Mixture([N(-1, 1), N(1, 1)])
    history = np.r_[model.logpdf(x).sum(), iterate(model, x, 300).history]
    change, size = np.abs(np.diff(history)), np.abs(history[1:] + history[:-1]) / 2
    assert len(history) == 301
    assert mf.fit(model, x, method=mf.ClassicEM(), atol=0.01).n_iter == np.argmax(change < 0.01) + 1
    relative = mf.fit(model, x, method=mf.ClassicEM(), atol=0, rtol=1e-5)
    assert relative.n_iter == np.argmax(change < 1e-5 * size) + 1
    assert relative.n_passes == relative.n_iter + 1


@pytest.mark.parametrize("name", TRUTHS_AND_STARTS)
def test_own_loop_of_steps_equals_fit(name, rng):
    truth, start = TRUTHS_AND_STARTS[name]
    x, weights, model = truth.sample(400, rng), rng.integers(0, 3, 400), mf.Mixture(start)
    expected = iterate(model, x, 3, weights)
    for _ in range(3):
        model = mf.m_step(model, x, mf.e_step(model, x, weights)[0], weights)
    assert_allclose(values(model), values(expected.model), rtol=1e-9)
    assert mf.e_step(model, x, weights)[1] == pytest.approx(expected.loglik)


def test_rows_outside_the_support_never_reach_a_fit():
    model = mf.m_step(mf.Mixture([E(1), N(0, 1)]), [-5, 1, 3], np.full((3, 2), 0.5))
    assert model.components[0].scale == 2


def test_a_start_far_from_a_tight_cluster_loses_no_precision(rng):
    x = 1e9 + rng.normal(size=200)
    assert iterate(N(0, 1e9), x, 1).model.sigma == pytest.approx((x - 1e9).std(), rel=1e-9)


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


class Unweighted(OwnNormal):
    def m_step(self, x):
        return Unweighted(x.mean(), x.std())


class Worsening(OwnNormal):
    def m_step(self, x, weights):
        return Worsening(self.mu, 50.0)


def test_a_users_component_iterates_like_ours(rng):
    x, weights = blobs(rng, [0, 3], 50_000)[0], rng.integers(0, 3, 100_000)
    own = iterate(mf.Mixture([OwnNormal(-1, 1), N(1, 1)]), x, 6, weights)
    ours = iterate(mf.Mixture([N(-1, 1), N(1, 1)]), x, 6, weights)
    assert_allclose(own.history, ours.history, rtol=1e-12)
    assert isinstance(own.model.components[0], OwnNormal)
    assert own.bic == pytest.approx(ours.bic)


def test_an_m_step_without_weights_serves_whole_rows_only(rng):
    x, model = blobs(rng, [0, 5])[0], mf.Mixture([Unweighted(1, 1), Unweighted(3, 1)])
    for method in (mf.StochasticEM(), mf.HardEM()):
        assert mf.fit(model, x, method=method).model.components[1].mu == pytest.approx(5, abs=0.3)
    with pytest.raises(TypeError, match="takes no weights"):
        mf.fit(model, x)


@pytest.mark.parametrize("method", [mf.ClassicEM(), mf.AcceleratedEM()], ids=repr)
def test_a_fall_in_likelihood_is_not_convergence(method, rng):
    with pytest.warns(mf.ConvergenceWarning, match="decreased"):
        result = mf.fit(mf.Mixture([Worsening(0, 1)]), rng.normal(size=100), method=method)
    assert not result.converged


def test_criteria_ask_a_users_component_for_its_count(rng):
    class Uncounted:
        logpdf, m_step = staticmethod(N(0, 1).logpdf), lambda self, x, weights: self

    result = mf.fit(mf.Mixture([Uncounted(), N(3, 1)]), blobs(rng, [0, 3])[0])
    assert "log-likelihood" in result.summary()
    with pytest.raises(TypeError, match="n_parameters"):
        _ = result.bic


def test_a_users_component_may_itself_call_mixfit(rng):
    class Delegating(OwnNormal):
        def m_step(self, x, weights):
            inner = mf.m_step(OwnNormal(self.mu, self.sigma), x, weights[:, None])
            return Delegating(inner.mu, inner.sigma)

    x = rng.normal(3, 1, 600_000)
    assert mf.fit(Delegating(0, 1), x).model.mu == pytest.approx(x.mean())
