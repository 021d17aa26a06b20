"""How densities, masses and responsibilities combine in products and nested mixtures."""

import numpy as np
import pytest
from helpers import iterate
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import mixfit as mf


def test_nested_mixtures_iterate_like_the_flat_one(rng):
    a, b, c, d = mf.Normal(-3, 1), mf.Laplace(0, 1), mf.Normal(3, 1), mf.Laplace(6, 1)
    flat = mf.Mixture([a, b, c, d])
    x = flat.sample(500, rng)
    for nested in [
        mf.Mixture([mf.Mixture([a, b]), mf.Mixture([c, d])]),
        mf.Mixture([a, mf.Mixture([b, mf.Mixture([c, d])], [1 / 3, 2 / 3])], [0.25, 0.75]),
    ]:
        assert_allclose(iterate(nested, x, 10).history, iterate(flat, x, 10).history, rtol=1e-12)
        assert nested.n_parameters == flat.n_parameters == 11


def test_nesting_has_a_stated_limit():
    model = mf.Normal(0, 1)
    for _ in range(64):
        model = mf.Mixture([model])
    assert mf.fit(model, [1.0, 3.0]).loglik == pytest.approx(stats.norm(2, 1).logpdf([1, 3]).sum())
    with pytest.raises(ValueError, match="64 deep"):
        mf.Mixture([model])


@given(st.sampled_from([1e-9, 1e-3, 1.0, 1e6]))
def test_masses_and_densities_are_never_added(unit):
    rain = mf.Mixture([mf.Dirac(0), mf.Gamma(0.8, 5)], [0.4, 0.6]).sample(3000, 0)
    for wet in (mf.Gamma(1, unit), mf.Exponential(unit)):
        model = mf.fit(mf.Mixture([mf.Dirac(0), wet]), rain * unit).model
        assert model.weights[0] == pytest.approx((rain == 0).mean(), rel=1e-12)
        assert model.components[1].mean() == pytest.approx(rain[rain > 0].mean() * unit)
        assert_array_equal(model.predict_proba([0, unit]), np.eye(2))


def test_the_fewest_continuous_coordinates_win_row_by_row():
    inflated = mf.Mixture([mf.Dirac(0), mf.Normal(0, 1)])
    model = mf.Mixture([mf.Product([inflated, mf.Normal(0, 1)]), mf.Product([mf.Normal(0, 1)] * 2)])
    assert_allclose(model.predict_proba([[0, 1], [1, 1]]), [[1, 0], [1 / 3, 2 / 3]])
    assert model.logpdf([0, 1]) == pytest.approx(np.log(0.25) + stats.norm.logpdf(1))


def test_an_impossible_row_is_decided_by_its_possible_columns():
    def classes(*tables):
        return mf.Mixture([mf.Product(map(mf.Bernoulli, p)) for p in tables], [0.3, 0.7])

    model, without = classes([0, 0.9, 0.2], [0, 0.1, 0.6]), classes([0.9, 0.2], [0.1, 0.6])
    x = np.array([[1, 1, 0], [0, 1, 0], [1, 0, 1]])
    assert_allclose(model.predict_proba(x), without.predict_proba(x[:, 1:]))
    assert model.logpdf(x)[0] == -np.inf
    rain = mf.Mixture([mf.Dirac(0), mf.Gamma(2, 1)], [0.3, 0.7])
    assert_allclose(rain.predict_proba([-1.0]), [[0.3, 0.7]])


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=2, max_size=2))
def test_responsibilities_always_add_up_to_one(row):
    for model in [
        mf.Mixture(
            [
                mf.MultivariateNormal([0, 0], [[1, 0.9], [0.9, 1]]),
                mf.MultivariateT([5, 5], [1e-9, 1], 3),
            ]
        ),
        mf.Mixture([mf.Product([mf.Gamma(2, 1e-9), mf.Poisson(r)]) for r in (0, 3)], [0, 1]),
    ]:
        assert model.predict_proba([row]).sum() == pytest.approx(1, abs=1e-12)


def test_a_count_that_no_component_allows_leaves_the_others_to_decide():
    model = mf.Mixture([mf.Multinomial([0.9, 0.1, 0]), mf.Multinomial([0.1, 0.9, 0])], [0.4, 0.6])
    assert_allclose(model.predict_proba([[100, 0, 1]]), [[1, 0]], atol=1e-12)
    assert_allclose(model.predict_proba([[2, 1, 7]]), model.predict_proba([[2, 1, 0]]))
    apart = mf.Mixture([mf.Multinomial([0.5, 0.5, 0]), mf.Multinomial([0.5, 0, 0.5])])
    assert apart.predict([[1, 5, 1], [1, 1, 5]]).tolist() == [0, 1]
