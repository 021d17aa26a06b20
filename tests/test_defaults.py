"""Automatic starts and the default method."""

import numpy as np
import pytest
from helpers import OwnNormal, agreement, blobs, iterate, values
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from test_classic import TRUTHS_AND_STARTS

import mixfit as mf

N, MVN = mf.Normal, mf.MultivariateNormal


def blank(model):
    if isinstance(model, mf.Mixture):
        return mf.Mixture(map(blank, model.components))
    if isinstance(model, mf.Product):
        return mf.Product(map(blank, model.factors))
    return type(model)(**({"n": model.n} if hasattr(model, "n") else {}))


TRUTHS = {name: truth for name, (truth, _) in TRUTHS_AND_STARTS.items()} | {
    "t": mf.Mixture([mf.StudentT(0, 1, 1), mf.StudentT(9, 1, 3)]),
    "binomials": mf.Mixture([mf.Binomial(20, p) for p in (0.1, 0.4, 0.9)]),
    "laplaces": mf.Mixture([mf.Laplace(mu, 1) for mu in (0, 5, 12)]),
    "gammas": mf.Mixture([mf.Gamma(2, 1), mf.Gamma(40, 0.3), mf.Gamma(90, 0.4)]),
    "betas": mf.Mixture([mf.Beta(0.5, 6), mf.Beta(30, 30), mf.Beta(9, 1)]),
    "lifetimes": mf.Mixture([mf.Weibull(0.7, 1e3), mf.Weibull(9, 5e4), mf.LogNormal(9, 0.1)]),
    "waits": mf.Mixture([mf.Rayleigh(1), mf.InverseGaussian(10, 400)]),
    "paretos": mf.Mixture([mf.Pareto(3, 1), mf.Pareto(2, 5)]),
    "angles": mf.Mixture([mf.VonMises(3, 8), mf.VonMises(0, 2)]),
    "overdispersed": mf.Mixture(
        [mf.Dirac(0), mf.NegativeBinomial(3, 2), mf.NegativeBinomial(60, 9)]
    ),
    "beta-binomials": mf.Mixture([mf.BetaBinomial(40, 2, 9), mf.BetaBinomial(40, 20, 5)]),
    "dice": mf.Mixture([mf.DiscreteUniform(1, 6), mf.DiscreteUniform(4, 20)]),
    "dirichlets": mf.Mixture([mf.Dirichlet([8, 1, 2]), mf.Dirichlet([0.5, 5, 5])]),
    "multinomials": mf.Mixture([mf.Multinomial(p, 12) for p in ([0.6, 0.3, 0.1], [0.1, 0.3, 0.6])]),
    "polya": mf.Mixture([mf.DirichletMultinomial(a, 30) for a in ([9, 1, 2, 1], [1, 4, 4, 6])]),
    "uniforms": mf.Mixture([mf.Uniform(0, 1), mf.Uniform(0.5, 4)]),
    "uniform in a normal": mf.Mixture([mf.Normal(0, 3), mf.Uniform(1, 2)], [0.7, 0.3]),
    "atoms": mf.Mixture([mf.Dirac(0), mf.Dirac(5), mf.Normal(2, 2)], [0.3, 0.2, 0.5]),
    "mixed columns": mf.Mixture(
        [
            mf.Product([N(mu, 1), mf.Poisson(mu), mf.Mixture([mf.Dirac(0), mf.Exponential(mu)])])
            for mu in (1, 5)
        ]
    ),
}


@pytest.mark.parametrize("n", [1000, 30_000])
@pytest.mark.parametrize("name", TRUTHS)
def test_no_start_does_as_well_as_starting_from_the_truth(name, n):
    x = TRUTHS[name].sample(n, 2)
    result = mf.fit(blank(TRUTHS[name]), x)
    assert (result.converged, result.degenerate) == (True, False)
    assert result.loglik > mf.fit(TRUTHS[name], x, method=mf.ClassicEM()).loglik - 0.01


def test_given_values_are_kept_as_the_start(rng):
    x, model = blobs(rng, [0, 5, 10])[0], mf.Mixture([N(mu=9), N(sigma=0.5), N(mu=1)])
    start = iterate(model, x, 0).model.components
    assert (start[0].mu, start[1].sigma, start[2].mu) == (9, 0.5, 1)
    assert_allclose([c.mu for c in mf.fit(model, x).model.components], [10, 5, 0], atol=0.3)


def test_n_starts(rng):
    x = blobs(rng, [0, 10, 200, 204], [100, 100, 100, 100], [1, 1, 1, 1.5])[0]
    poor = mf.Mixture([N(5, 5), N(200, 1), N(204, 1)])
    alone, helped = mf.fit(poor, x), mf.fit(poor, x, n_starts=9)
    assert len(alone.starts) == 1
    assert len(helped.starts) >= 9
    assert helped.loglik == pytest.approx(max(start.loglik for start in helped.starts), abs=1e-3)
    assert helped.loglik > alone.loglik + 50


def test_alike_components_come_back_in_order_of_their_centres(rng):
    x = blobs(rng, [[9, 0], [0, 9], [4, 4]], [50, 100, 200])[0]
    for seed in range(5):
        model = mf.fit(mf.Mixture([MVN()] * 3), x, rng=seed).model
        assert_allclose([c.mu for c in model.components], [[0, 9], [4, 4], [9, 0]], atol=0.4)
        assert_allclose(model.weights, np.array([100, 200, 50]) / 350, atol=0.02)


@pytest.mark.parametrize(("n", "small"), [(1000, 10), (200_000, 2000), (200_000, 20)])
def test_a_small_group_is_found(n, small, rng):
    x, truth = blobs(rng, [[0, 0, 0], [5, 0, 0], [0, 9, 0]], [n // 2, n // 2, small])
    labels = mf.fit(mf.Mixture([MVN()] * 3), x).model.predict(x)
    assert np.bincount(labels).min() == pytest.approx(small, rel=0.05)
    assert len(set(labels[truth == 2][:10])) == 1


def test_many_clusters_are_all_found(rng):
    x, truth = blobs(rng, [(i, j) for i in range(6) for j in range(5)], 80, 0.12)
    assert agreement(mf.fit(mf.Mixture([MVN()] * 30), x).model.predict(x), truth) > 0.995


def test_a_uniforms_ends_move_from_a_given_start(rng):
    x = TRUTHS["uniform in a normal"].sample(3000, rng)
    for start in (mf.Uniform(-3, 5), mf.Uniform(1.4, 1.6)):
        found = mf.fit(mf.Mixture([N(0, 2), start]), x).model.components[1]
        assert_allclose([found.low, found.high], [1, 2], atol=0.03)


def test_a_fixed_uniform_product_absorbs_noise(rng):
    x = np.r_[blobs(rng, [[0, 0], [6, 6]], 300)[0], rng.uniform(-30, 30, (60, 2))]
    noise = mf.Product(mf.Uniform(c.min(), c.max(), fixed=["low", "high"]) for c in x.T)
    model = mf.fit(mf.Mixture([MVN(), MVN(), noise]), x).model
    assert_allclose(model.weights, np.array([300, 300, 60]) / 660, atol=0.01)
    assert model.components[2] == noise


def test_df_reaches_infinity_and_leaves_it(rng):
    light, heavy = rng.uniform(size=500), rng.standard_t(3, 5000)
    assert mf.fit(mf.StudentT(0, 1, 3), light).model.df == np.inf
    assert mf.fit(mf.StudentT(0, 1, np.inf), heavy).model.df == pytest.approx(3, abs=0.4)


def test_t_components_shrug_off_gross_outliers(rng):
    x, truth = blobs(rng, [[0, 0], [6, 0]])
    result = mf.fit(mf.Mixture([mf.MultivariateT()] * 2), np.r_[x, [[1e9, 1e9], [-1e6, 3e5]]])
    assert not result.degenerate
    assert agreement(result.model.predict(x), truth) > 0.97


@given(st.integers(0, 10**6), st.sampled_from(list(TRUTHS_AND_STARTS)))
def test_convergence_leaves_nothing_to_gain_and_never_falls(seed, name):
    truth, start = TRUTHS_AND_STARTS[name]
    x = truth.sample(1000, seed)
    result = mf.fit(mf.Mixture(start), x)
    assert np.diff(result.history).min() > -1e-8
    assert iterate(result.model, x, 300).loglik < result.loglik + 0.01


def test_a_users_component_converges_fully(rng):
    x = blobs(rng, [0, 2.5], 500)[0]
    own = mf.fit(mf.Mixture([OwnNormal(-1, 1), OwnNormal(1, 1)]), x)
    assert own.loglik == pytest.approx(mf.fit(mf.Mixture([N(-1, 1), N(1, 1)]), x).loglik, abs=2e-3)
    assert mf.fit(mf.Mixture([OwnNormal(0, 1), N()]), x).loglik > own.loglik - 0.01


def test_a_weight_of_zero_is_an_optimum_like_any_other(rng):
    for model, x in [
        (mf.Mixture([mf.Dirac(0), mf.Poisson()]), rng.binomial(4, 0.4, 500)),
        (mf.Mixture([mf.Uniform(-50, 50, fixed=["low", "high"]), N()]), rng.normal(size=500)),
    ]:
        result = mf.fit(model, x)
        assert (result.converged, result.degenerate) == (True, False)
        assert result.model.weights[0] < 1e-5


units = st.lists(st.sampled_from([1e-6, 1.0, 1e4, 1e9]), min_size=3, max_size=3)
offsets = st.lists(st.sampled_from([0.0, -7.0, 1e9]), min_size=3, max_size=3)
shapes = st.sampled_from(["full", "diag", "tied"])


@settings(max_examples=40)
@given(st.integers(0, 99), units, offsets, shapes, st.sampled_from([MVN, mf.MultivariateT]))
def test_units_and_origins_do_not_matter(seed, unit, offset, covariance, family):
    x = blobs(np.random.default_rng(seed), [[0, 0, 0], [4, 1, 0], [1, 5, 0]], 80)[0]
    model, moved = mf.Mixture([family()] * 3, covariance=covariance), (x + offset) * unit
    plain, other = mf.fit(model, x), mf.fit(model, moved)
    assert other.loglik + len(x) * np.log(unit).sum() == pytest.approx(plain.loglik, abs=2e-3)
    assert_allclose(other.model.predict_proba(moved), plain.model.predict_proba(x), atol=0.02)


@given(
    st.integers(0, 99),
    st.sampled_from(["full", "diag"]),
    st.sampled_from([(1e-4, 3), (1, 1e6), (1e-4, 1e6)]),
)
def test_clusters_of_any_tightness_and_distance_are_not_blurred(seed, covariance, geometry):
    tight, far = geometry
    x, truth = blobs(np.random.default_rng(seed), [[0, 0], [far, far], [-8, 8]], 100, [tight, 1, 1])
    result = mf.fit(mf.Mixture([MVN()] * 3, covariance=covariance), x)
    assert not result.degenerate
    for component, k in zip(result.model.components, [2, 0, 1], strict=True):
        assert_allclose(component.variance(), x[truth == k].var(axis=0), rtol=1e-3)


@given(st.integers(0, 99), st.sampled_from([1e-20, 1e6]))
def test_the_scale_of_the_weights_does_not_matter(seed, scale):
    rng = np.random.default_rng(seed)
    x, weights, model = blobs(rng, [0, 3, 8])[0], rng.integers(1, 5, 300), mf.Mixture([N()] * 3)
    plain, scaled = mf.fit(model, x, weights), mf.fit(model, x, weights * scale)
    assert scaled.loglik / scale == pytest.approx(plain.loglik, abs=2e-3)
    assert_allclose(values(scaled.model), values(plain.model), atol=0.02)
