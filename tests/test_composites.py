import numpy as np
import pytest
from helpers import OwnNormal, iterate, values
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import mixfit as mf


def test_mixture_of_unlike_components_keeps_their_order():
    model = mf.Mixture([mf.Normal(0, 1), mf.Laplace(2, 1), mf.Normal(5, 2)], [0.2, 0.3, 0.5])
    x = np.linspace(-4, 9, 50)
    joint = np.column_stack([stats.norm.pdf(x), stats.laplace.pdf(x, 2), stats.norm.pdf(x, 5, 2)])
    joint *= model.weights
    assert_allclose(model.pdf(x), joint.sum(axis=1))
    assert_allclose(model.predict_proba(x), joint / joint.sum(axis=1, keepdims=True))
    assert_array_equal(model.predict(x), joint.argmax(axis=1))


def test_product_of_unlike_columns(rng):
    pair = mf.MultivariateNormal([0, 1], [[1, 0.5], [0.5, 1]])
    factors = [mf.Normal(0, 1), mf.Poisson(2), pair, mf.Normal(3, 2), mf.StudentT(0, 1, 4)]
    x = mf.Product(factors).sample(300, rng)
    columns = [x[:, 0], x[:, 1], x[:, 2:4], x[:, 4], x[:, 5]]
    assert_allclose(
        mf.Product(factors).logpdf(x), sum(map(lambda f, c: f.logpdf(c), factors, columns))
    )
    blank = mf.Product(
        [mf.Normal(), mf.Poisson(), mf.MultivariateNormal(dim=2), mf.Normal(), mf.StudentT()]
    )
    fitted = mf.fit(blank, x, atol=1e-9).model
    for factor, alone, column in zip(fitted.factors, factors, columns, strict=True):
        assert_allclose(values(factor), values(mf.fit(alone, column, atol=1e-9).model), rtol=1e-4)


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


def test_mixture_is_a_full_distribution():
    model = mf.Mixture([mf.Dirac(0), mf.Gamma(2, 3), mf.Normal(-5, 1)], [0.3, 0.5, 0.2])
    x, labels = model.sample_with_labels(200_000, 0)
    assert_allclose(np.bincount(labels) / len(x), model.weights, atol=0.005)
    assert (x[labels == 0] == 0).all()
    assert_allclose([model.mean(), model.variance()], [x.mean(), x.var()], rtol=0.02)
    assert_allclose(model.cdf([-5, 0, 4]), [(x <= t).mean() for t in (-5, 0, 4)], atol=0.005)
    assert_allclose(
        model.cdf(model.icdf([0.01, 0.1, 0.6, 0.99])), [0.01, 0.1, 0.6, 0.99], rtol=1e-12
    )
    assert_array_equal(model.icdf([0, 0.21, 0.49, 1]), [-np.inf, 0, 0, np.inf])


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


def test_constraints_are_kept_and_counted(rng):
    components = [
        mf.Normal(0, 1, fixed=["mu"]),
        mf.Normal(3, 2),
        mf.Uniform(-9, 9, fixed=["low", "high"]),
    ]
    model = mf.Mixture(components, [0.5, 0.4, 0.1], shared=["sigma"], fixed=["weights"])
    result = mf.fit(model, model.sample(500, rng))
    first, second, noise = result.model.components
    assert (first.mu, first.fixed, first.sigma, noise) == (0, ("mu",), second.sigma, components[2])
    assert_array_equal(result.model.weights, model.weights)
    assert (result.model.shared, result.model.fixed, result.n_parameters) == (
        ("sigma",),
        ("weights",),
        2,
    )


def test_a_shared_centre_is_optimal(rng):
    cov = np.array([[1, 0.8], [0.8, 1]])
    truth = mf.Mixture(
        [mf.MultivariateNormal([1, 2], c) for c in (cov, 9 * np.eye(2))], shared=["mu"]
    )
    x = truth.sample(500, rng)
    model = mf.fit(truth, x, atol=1e-10).model
    tau = model.predict_proba(x)
    score = sum(
        np.linalg.solve(c.cov, tau[:, k] @ (x - c.mu)) for k, c in enumerate(model.components)
    )
    assert_allclose(score, 0, atol=1e-4)
    assert_array_equal(model.components[0].mu, model.components[1].mu)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: mf.Mixture([]), "at least one"),
        (lambda: mf.Mixture([mf.Normal]), "not a class"),
        (lambda: mf.Mixture(mf.Normal()), "takes a list"),
        (lambda: mf.Mixture([3]), "logpdf and m_step"),
        (lambda: mf.Mixture([mf.Normal()] * 2, [1.0]), "cannot have 1 weights"),
        (lambda: mf.Mixture([mf.Normal()] * 2, [1.5, -0.5]), "weights must lie"),
        (lambda: mf.Mixture([mf.Normal(), mf.MultivariateNormal(dim=2)]), "same number of columns"),
        (lambda: mf.Mixture([mf.Normal()] * 2, covariance="round"), "covariance must be one of"),
        (lambda: mf.Mixture([mf.Poisson()] * 2, covariance="tied"), "normal or t"),
        (lambda: mf.Mixture([mf.Normal()] * 2, shared=["df"]), "cannot share 'df'"),
        (lambda: mf.Mixture([mf.Normal(), mf.Laplace()], shared=["mu"]).n_parameters, "one family"),
        (lambda: mf.Mixture([mf.Dirac(0), OwnNormal(0, 1)]).logpdf(0), "`discrete`"),
    ],
)
def test_bad_models_are_named(build, message):
    with pytest.raises((ValueError, TypeError), match=message):
        build()


def test_labels_are_the_likeliest_components_in_the_given_order(rng):
    normal, tied = mf.Normal(0, 1), mf.Exponential(2)
    parts = [normal, tied, mf.Dirac(0), mf.Normal(3, 1), tied, normal, mf.Uniform(8, 9)]
    model = mf.Mixture(parts, [0.1, 0.2, 0.1, 0.3, 0.2, 0.1, 0.0])
    x = np.r_[model.sample(500, rng), 8.5, np.nan]
    assert set(model.predict(x)) == {0, 1, 2, 3}
    assert np.array_equal(model.predict(x), model.predict_proba(x).argmax(axis=1))
