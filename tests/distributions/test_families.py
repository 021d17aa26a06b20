"""The contract that every family keeps, against SciPy. A new family adds one row to `models.py`."""

import copy
import pickle

import numpy as np
import pytest
from helpers import iterate, values
from models import COV, MULTIVARIATE, UNIVARIATE
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, stats

import mixfit as mf


def table(rows):
    return pytest.mark.parametrize(
        ("ours", "theirs"), rows, ids=[type(o).__name__ for o, _ in rows]
    )


def rebuilt(family, **changes):
    return type(family)(**{name: getattr(family, name) for name in family._attributes} | changes)


def scalars(family):
    return [
        n for n, p in family._parameters.items() if p.smooth and np.ndim(getattr(family, n)) == 0
    ]


@table(UNIVARIATE + MULTIVARIATE)
def test_density(ours, theirs):
    x = ours.sample(200, 0)
    if x.ndim == 1 and not isinstance(ours, mf.VonMises):  # which repeats itself every turn
        x = np.r_[x, -300, -0.5, 0.5, 300]
    expected = (theirs.logpmf if ours.discrete else theirs.logpdf)(x)
    assert_allclose(ours.logpdf(x), expected, rtol=1e-11, atol=1e-13)
    assert ours.logpdf(x[0]) == ours.logpdf(x)[0]


@table(UNIVARIATE + MULTIVARIATE)
def test_the_contract(ours, theirs):
    mf.testing.check_component(ours)


@table(UNIVARIATE + MULTIVARIATE)
def test_to_scipy(ours, theirs):
    x, frozen = ours.sample(20, 0), ours.to_scipy()
    rows = x.T if isinstance(ours, mf.Dirichlet) else x
    assert_allclose(
        (frozen.logpmf if ours.discrete else frozen.logpdf)(rows), ours.logpdf(x), atol=1e-11
    )


@table(UNIVARIATE)
def test_cdf_quantiles_and_moments(ours, theirs):
    x, q = np.r_[ours.sample(50, 0), -1e3, 0.5, 1e3], np.linspace(0.0013, 0.9991, 41)
    assert_allclose(ours.cdf(x), theirs.cdf(x), atol=1e-12)
    assert_array_equal(ours.cdf([-np.inf, np.inf]), [0, 1])
    assert_allclose(ours.icdf(q), theirs.ppf(q), rtol=1e-9, atol=1e-12)
    assert_allclose([ours.mean(), ours.variance()], [theirs.mean(), theirs.var()], atol=1e-12)


@table(UNIVARIATE + MULTIVARIATE)
def test_draws_have_the_moments_and_are_fitted_back(ours, theirs):
    x = ours.sample(100_000, 1)
    assert np.all(np.abs(x.mean(axis=0) - ours.mean()) <= 4 * np.sqrt(ours.variance() / len(x)))
    assert_allclose(x.var(axis=0), ours.variance(), rtol=0.06)
    blank = rebuilt(ours, **dict.fromkeys(ours._parameters))
    assert_allclose(values(mf.fit(blank, x).model), values(ours), rtol=0.05, atol=0.02)


@table(UNIVARIATE + MULTIVARIATE)
def test_integer_weights_equal_repeated_rows(ours, theirs, rng):
    x, weights = ours.sample(60, rng), rng.integers(0, 4, 60)
    weighted, repeated = iterate(ours, x, 3, weights), iterate(ours, x.repeat(weights, axis=0), 3)
    assert_allclose(values(weighted.model), values(repeated.model), rtol=1e-7)
    assert weighted.loglik == pytest.approx(repeated.loglik, abs=1e-8)


def assert_no_gain_nearby(build, start, loglik):
    def loss(point):
        try:
            return -loglik(build(point))
        except ValueError:
            return np.inf

    found = optimize.minimize(
        loss, start, method="Nelder-Mead", options={"fatol": 1e-10, "xatol": 1e-7}
    )
    assert found.fun > loss(start) - 1e-6


@table([row for row in UNIVARIATE if scalars(row[0])])
def test_fit_is_the_weighted_maximum_with_any_one_parameter_fixed(ours, theirs, rng):
    x, weights = ours.sample(150, rng), rng.random(150) + 0.1
    for fixed in [[], *([name] for name in scalars(ours))]:
        result = mf.fit(rebuilt(ours, fixed=fixed), x, weights, atol=1e-9)
        model, free = result.model, [name for name in scalars(ours) if name not in fixed]
        assert all(getattr(model, name) == getattr(ours, name) for name in fixed)
        assert result.n_parameters == ours.n_parameters - len(fixed)
        assert result.loglik == pytest.approx(weights @ model.logpdf(x))
        if free:
            assert_no_gain_nearby(
                lambda point, m=model, names=free: rebuilt(
                    m, **dict(zip(names, point, strict=True))
                ),
                [getattr(model, name) for name in free],
                lambda trial: weights @ trial.logpdf(x),
            )


@table([row for row in UNIVARIATE if scalars(row[0])])
def test_m_step_is_the_maximum_with_any_one_parameter_shared(ours, theirs, rng):
    x, names = np.sort(ours.sample(150, rng)), scalars(ours)
    tau = np.column_stack([np.linspace(0.2, 0.9, 150), np.linspace(0.8, 0.1, 150)])
    for shared in names:
        model = mf.Mixture([ours, ours], shared=[shared])
        for _ in range(2000 if isinstance(ours, mf.StudentT) else 30):
            model = mf.m_step(model, x, tau)
        assert getattr(model.components[0], shared) == getattr(model.components[1], shared)
        assert model.n_parameters == 2 * ours.n_parameters
        cells = [(0, name) for name in names] + [(1, name) for name in names if name != shared]

        def build(point, cells=cells, model=model, shared=shared):
            chosen = dict(zip(cells, point, strict=True)) | {
                (1, shared): point[names.index(shared)]
            }
            return [
                rebuilt(c, **{n: chosen[k, n] for n in names})
                for k, c in enumerate(model.components)
            ]

        assert_no_gain_nearby(
            build,
            [getattr(model.components[k], name) for k, name in cells],
            lambda pair: sum(tau[:, k] @ component.logpdf(x) for k, component in enumerate(pair)),
        )


@table(UNIVARIATE + MULTIVARIATE)
def test_is_an_immutable_value(ours, theirs):
    for twin in (pickle.loads(pickle.dumps(ours)), copy.deepcopy(ours), eval(repr(ours), vars(mf))):
        assert twin == ours
        assert hash(twin) == hash(ours)
    with pytest.raises(AttributeError, match="immutable"):
        setattr(ours, next(iter(ours._parameters)), 1.0)


@pytest.mark.parametrize("df", [0.3, 1, 7, 80, 1e4])
def test_t_density_for_any_df(df, rng):
    x = rng.normal(size=(50, 3)) * 5
    expected = stats.multivariate_t(np.zeros(3), COV, df).logpdf(x)
    assert_allclose(mf.MultivariateT(np.zeros(3), COV, df).logpdf(x), expected, rtol=1e-10)


@pytest.mark.parametrize("df", [1e15, np.inf])
def test_t_tends_to_the_normal(df):
    x = np.linspace(-9, 9, 37)
    assert_allclose(mf.StudentT(1, 2, df).logpdf(x), stats.norm(1, 2).logpdf(x), rtol=1e-12)
    assert_allclose(mf.StudentT(1, 2, df).cdf(x), stats.norm(1, 2).cdf(x), atol=1e-12)


def test_probabilities_of_zero_and_one():
    assert_array_equal(mf.Bernoulli(0).logpdf([0, 1]), [0, -np.inf])
    assert_array_equal(mf.Bernoulli(1).logpdf([0, 1]), [-np.inf, 0])
    assert_array_equal(mf.Binomial(3, 1).logpdf([2, 3]), [-np.inf, 0])
    assert_array_equal(mf.Poisson(0).logpdf([0, 1]), [0, -np.inf])
    assert_array_equal(mf.Geometric(1).logpdf([0, 1]), [0, -np.inf])


def test_categorical_with_many_levels(rng):
    x = rng.integers(0, 300, 5000) * 0.5
    levels, counts = np.unique(x, return_counts=True)
    model = mf.fit(mf.Categorical(), x).model
    assert_array_equal(model.categories, levels)
    assert_allclose(model.p, counts / 5000)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: mf.Normal(0, -1), "sigma must lie in"),
        (lambda: mf.Normal(np.nan, 1), "mu must lie in"),
        (lambda: mf.Normal([0, 1], 1), "one number"),
        (lambda: mf.Normal(fixed=["mu"]), "needs a value"),
        (lambda: mf.Normal(0, 1, fixed=["sd"]), "cannot fix 'sd'"),
        (lambda: mf.Bernoulli(1.2), r"\[0, 1\]"),
        (lambda: mf.Binomial(2.5, 0.5), "whole number"),
        (lambda: mf.Binomial(p=0.5), "number of trials"),
        (lambda: mf.Uniform(1, 1), "low < high"),
        (lambda: mf.StudentT(0, 1, 0), "df must lie in"),
        (lambda: mf.Categorical([0.5, 0.6]), "add up to 1"),
        (lambda: mf.Categorical([0.5, 0.5], [1, 1]), "distinct"),
        (lambda: mf.MultivariateNormal([0, 0], [[1, 2], [2, 1]]), "positive definite"),
        (lambda: mf.MultivariateNormal([0, 0], [[1, 0.5], [0, 1]]), "not symmetric"),
        (lambda: mf.MultivariateNormal([0, 0], np.eye(3)), "disagree"),
        (lambda: mf.Normal().logpdf(0), "left out"),
    ],
)
def test_bad_parameters_are_named(build, message):
    with pytest.raises(ValueError, match=message):
        build()
