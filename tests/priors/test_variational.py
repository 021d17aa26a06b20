"""Variational Bayes."""

import dask.array as da
import numpy as np
import pytest
from scipy import stats
from scipy.special import betaln

import mixfit as mf
from mixfit.drivers.conjugates import NormalWishart
from mixfit.drivers.statistics import Moments

RNG = np.random.default_rng(0)
CENTRES = np.array([[0, 0], [8, 0], [0, 8], [8, 8]])
POINTS = CENTRES.repeat(100, axis=0) + RNG.normal(size=(400, 2))
CHANCES = np.kron(np.eye(4), np.ones(4)) * 0.85 + 0.07
TRUTHS = {
    "bernoulli": [mf.Product(map(mf.Bernoulli, p)) for p in CHANCES],
    "categorical": [mf.Product([mf.Categorical(0.8 * p + 0.05)] * 8) for p in np.eye(4)],
    "poisson": [mf.Product(map(mf.Poisson, 1 + 2 * c)) for c in CENTRES],
    "multinomial": [mf.Multinomial(p / p.sum(), 20) for p in CHANCES],
    "mixed": [mf.Product([mf.Normal(a, 1), mf.Poisson(1 + 2 * b)]) for a, b in CENTRES],
}
BLANKS = {
    "bernoulli": mf.Product([mf.Bernoulli()] * 16),
    "categorical": mf.Product([mf.Categorical()] * 8),
    "poisson": mf.Product([mf.Poisson()] * 2),
    "multinomial": mf.Multinomial(),
    "mixed": mf.Product([mf.Normal(), mf.Poisson()]),
}
KINDS = [*TRUTHS, "full", "tied", "diag", "spherical"]


def problem(kind, k=12):
    if kind in TRUTHS:
        return mf.Mixture([BLANKS[kind]] * k), mf.Mixture(TRUTHS[kind]).sample(400, 0)
    return mf.Mixture([mf.MultivariateNormal()] * k, covariance=kind), POINTS


def kept(result):
    return int((result.model.weights > 0.01).sum())


@pytest.mark.parametrize("process", [True, False])
@pytest.mark.parametrize("kind", KINDS)
def test_four_of_twelve_components_are_kept(kind, process):
    blank, x = problem(kind)
    result = mf.fit(blank, x, method=mf.VariationalEM(process=process))
    assert kept(result) == 4
    assert result.converged
    assert result.loglik == pytest.approx(result.model.logpdf(x).sum())
    assert result.objective == result.history[-1] < result.loglik


@pytest.mark.filterwarnings("ignore::mixfit.ConvergenceWarning")
@pytest.mark.parametrize("process", [True, False])
@pytest.mark.parametrize("kind", KINDS)
def test_the_bound_never_falls(kind, process):
    blank, x = problem(kind, 7)
    start = mf.fit(blank, x, prior=mf.Prior(rows=2), n_starts=1).model
    result = mf.fit(start, x, method=mf.VariationalEM(process=process), atol=0, maxiter=60)
    assert np.diff(result.history).min() > -1e-8
    assert result.history[-1] > result.history[0] + 0.1


@pytest.mark.parametrize(("d", "rows"), [(10, 50), (15, 100), (30, 300)])
def test_clusters_are_kept_in_many_columns(d, rows):
    x = 10 * np.eye(3, d).repeat(rows, axis=0) + np.random.default_rng(0).normal(size=(3 * rows, d))
    assert kept(mf.fit(problem("full", 8)[0], x, method=mf.VariationalEM())) == 3


@pytest.mark.parametrize("far", [[9999.0], 1000 + RNG.normal(size=200)], ids=len)
def test_what_lies_far_away_merges_no_others(far):
    x = np.r_[RNG.normal(size=200), RNG.normal(8, 1, 200), far]
    model = mf.fit(mf.Mixture([mf.Normal()] * 8), x, method=mf.VariationalEM()).model
    assert len(set(model.predict([0, 8, far[0]]))) == 3


def test_units_do_not_matter():
    blank, x = problem("full")
    plain, moved = (
        mf.fit(blank, own, method=mf.VariationalEM()) for own in (x, x * [1e-6, 1e4] + 5)
    )
    np.testing.assert_allclose(moved.model.weights, plain.model.weights, atol=1e-4)


def test_with_one_component_the_bound_is_the_evidence():
    flags = RNG.random((50, 3)) < 0.3
    one = mf.Mixture([mf.Product([mf.Bernoulli()] * 3)])
    result = mf.fit(one, flags, method=mf.VariationalEM(process=False))
    ones = flags.sum(axis=0)
    assert result.objective == pytest.approx(betaln(1 + ones, 51 - ones).sum())


def test_a_normals_evidence_is_the_product_of_its_predictions():
    x, mean, scatter = POINTS[:5], np.ones(2), np.array([[2.0, 0.5], [0.5, 1.0]])
    moments = Moments(np.array([[5.0]]), x.sum(axis=0)[None], (x.T @ x)[None], np.zeros((1, 2)))
    evidence = NormalWishart("VVV", mean, 0.7, scatter, 3).posterior(moments, 1.0).log_evidence
    total, rows, df = 0.0, 0.7, 3
    for row in x:
        total += stats.multivariate_t(mean, scatter * (rows + 1) / rows / (df - 1), df - 1).logpdf(
            row
        )
        scatter = scatter + rows / (rows + 1) * np.outer(row - mean, row - mean)
        mean, rows, df = (rows * mean + row) / (rows + 1), rows + 1, df + 1
    assert evidence == pytest.approx(total)


def test_many_rows_in_dask():
    x = CENTRES.repeat(10_000, axis=0) + RNG.normal(size=(40_000, 2))
    result = mf.fit(problem("full")[0], da.from_array(x, (10_000, 2)), method=mf.VariationalEM())
    assert kept(result) == 4


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (mf.Mixture([mf.MultivariateT()] * 2), "not a MultivariateT"),
        (mf.Mixture([mf.Product([mf.Normal(), mf.Laplace()])] * 2), "not a Laplace"),
        (mf.Mixture([mf.MultivariateNormal()] * 2, covariance="VEV"), "full, tied, diag"),
        (mf.MultivariateNormal(), "needs a Mixture"),
        (mf.Mixture([mf.MultivariateNormal()] * 2, [0.5, 0.5], fixed=["weights"]), "fixed"),
    ],
)
def test_what_it_cannot_take_is_named(model, message):
    with pytest.raises(TypeError, match=message):
        mf.fit(model, POINTS, method=mf.VariationalEM())
