"""`Prior`: against closed forms, and by what it gains on new rows."""

import dask.array as da
import numpy as np
import pytest
from scipy import stats

import mixfit as mf

RNG = np.random.default_rng(0)
MVN = mf.MultivariateNormal
PAIRS = {
    "normal": [mf.Normal(0, 1), mf.Normal(4, 1)],
    "t": [mf.StudentT(0, 1, 4), mf.StudentT(6, 1, 4)],
    "laplace": [mf.Laplace(0, 1), mf.Laplace(6, 1)],
    "von mises": [mf.VonMises(-1, 5), mf.VonMises(1.5, 5)],
    "exponential": [mf.Exponential(1), mf.Exponential(20)],
    "gamma": [mf.Gamma(5, 1), mf.Gamma(5, 5)],
    "lognormal": [mf.LogNormal(0, 0.5), mf.LogNormal(2, 0.5)],
    "weibull": [mf.Weibull(3, 1), mf.Weibull(3, 4)],
    "rayleigh": [mf.Rayleigh(1), mf.Rayleigh(6)],
    "inverse gaussian": [mf.InverseGaussian(1, 9), mf.InverseGaussian(5, 40)],
    "beta": [mf.Beta(2, 8), mf.Beta(8, 2)],
    "poisson": [mf.Poisson(1), mf.Poisson(9)],
    "geometric": [mf.Geometric(0.5), mf.Geometric(0.05)],
    "binomial": [mf.Binomial(10, 0.2), mf.Binomial(10, 0.7)],
    "beta-binomial": [mf.BetaBinomial(30, 2, 8), mf.BetaBinomial(30, 8, 2)],
    "negative binomial": [mf.NegativeBinomial(2, 3), mf.NegativeBinomial(30, 5)],
    "multinomial": [mf.Multinomial([0.7, 0.2, 0.1], 9), mf.Multinomial([0.1, 0.2, 0.7], 9)],
    "dirichlet": [mf.Dirichlet([8, 2, 2]), mf.Dirichlet([2, 2, 8])],
    "vector": [MVN([0, 0], [[1, 0.5], [0.5, 1]]), MVN([5, 0], [[1, 0], [0, 2]])],
    "vector t": [mf.MultivariateT([0, 0], np.eye(2), 4), mf.MultivariateT([7, 0], np.eye(2), 4)],
    "items": [mf.Product([mf.Bernoulli(p), mf.Categorical([p, 1 - p])] * 3) for p in (0.15, 0.85)],
}


@pytest.mark.parametrize("towards", [False, True])
@pytest.mark.parametrize("kind", PAIRS)
def test_every_family_is_fitted_and_its_objective_never_falls(kind, towards):
    truth = mf.Mixture(PAIRS[kind])
    x, new = truth.sample(150, 0), truth.sample(2000, 1)
    prior = mf.Prior(towards=truth if towards else None)
    result = mf.fit(truth, x, prior=prior)
    assert result.converged
    assert result.loglik == pytest.approx(result.model.logpdf(x).sum())
    assert truth.logpdf(new).mean() - result.model.logpdf(new).mean() < 0.1
    with pytest.warns(mf.ConvergenceWarning):
        heights = [
            mf.fit(truth, x, prior=prior, method=mf.ClassicEM(), maxiter=n, atol=0).objective
            for n in (1, 2, 4)
        ]
    assert np.diff(heights).min() > -1e-7


@pytest.mark.parametrize("kind", PAIRS)
def test_very_many_rows_give_the_target(kind):
    target, other = PAIRS[kind]
    model = mf.fit(other, other.sample(20, 0), prior=mf.Prior(1e6, target)).model
    new = target.sample(2000, 1)
    assert np.mean(target.logpdf(new) - model.logpdf(new)) == pytest.approx(0, abs=0.01)


def test_adaptation_has_the_closed_form():
    old, x = PAIRS["vector"][0], RNG.normal(1, 2, (10, 2))
    new = mf.fit(MVN(), x, prior=mf.Prior(rows=16, towards=old)).model
    mean = (x.sum(axis=0) + 16 * old.mu) / 26
    second = (x.T @ x + 16 * (old.cov + np.outer(old.mu, old.mu))) / 26
    np.testing.assert_allclose(new.mu, mean)
    np.testing.assert_allclose(new.cov, second - np.outer(mean, mean))


def test_a_component_with_no_new_rows_stays_as_it_was():
    old = mf.Mixture([mf.Normal(0, 1), mf.Normal(50, 2)])
    x = RNG.normal(1, 1, 8)
    new = mf.fit(old, x, prior=mf.Prior(rows=16, towards=old)).model
    assert new.components[0].mu == pytest.approx(x.sum() / 24)
    assert (new.components[1].mu, new.components[1].sigma) == pytest.approx((50, 2))
    assert new.weights == pytest.approx([24 / 40, 16 / 40])


def test_one_row_is_enough_to_adapt_to():
    old = mf.Mixture(PAIRS["normal"])
    assert mf.fit(old, [-1.0], prior=mf.Prior(16, old)).model.components[0].mu < -0.05


def like_clusters(n, d=12):
    truth = mf.Mixture([MVN(np.eye(d)[k] * 5, np.eye(d)) for k in range(3)])
    return truth, truth.sample(n, 0), truth.sample(3000, 1)


@pytest.mark.parametrize("covariance", ["full", "tied", "diag", "spherical", "VEV", "EVE", "VEI"])
def test_few_rows_predict_better_under_any_covariance(covariance):
    truth, x, new = like_clusters(150)
    blank = mf.Mixture([MVN()] * 3, covariance=covariance)
    shrunk, plain = (mf.fit(blank, x, prior=own).model for own in (mf.Prior(), None))
    assert shrunk.logpdf(new).mean() > plain.logpdf(new).mean() - 0.01
    assert shrunk.logpdf(new).mean() > truth.logpdf(new).mean() - 0.3


def test_units_do_not_matter():
    _, x, _ = like_clusters(150)
    units, blank = np.geomspace(1e-4, 1e4, 12), mf.Mixture([MVN()] * 3)
    plain, moved = (mf.fit(blank, own, prior=mf.Prior()) for own in (x, x * units + 3))
    assert moved.loglik == pytest.approx(plain.loglik - 150 * np.log(units).sum(), abs=1e-3)


def test_whole_weights_are_repeated_rows():
    _, x, _ = like_clusters(60, 4)
    counts = RNG.integers(1, 4, 60)
    weighted = mf.fit(MVN(), x, counts, prior=mf.Prior())
    repeated = mf.fit(MVN(), RNG.permutation(x.repeat(counts, axis=0)), prior=mf.Prior())
    np.testing.assert_allclose(weighted.model.cov, repeated.model.cov, rtol=1e-3)


def test_a_tight_group_stays_tight():
    x = np.r_[RNG.normal(0, 1, (300, 2)), RNG.normal(9, 1e-3, (40, 2))]
    tight = mf.fit(mf.Mixture([MVN()] * 2), x, prior=mf.Prior()).model.components[1]
    assert np.sqrt(tight.variance()) == pytest.approx(1e-3, rel=0.3)


@pytest.mark.parametrize("fault", ["constant", "collinear", "wide"])
def test_with_no_regular_maximum_the_default_falls_back_on_it(fault):
    truth, x, new = like_clusters(*(24, 40) if fault == "wide" else (150, 4))
    if fault != "wide":
        x, new = (np.c_[own, own[:, 0] * (fault == "collinear")] for own in (x, new))
        new[:, -1] += RNG.normal(0, 0.01, len(new))
    with pytest.warns(mf.DegenerateFitWarning, match=r"fitted with mf\.Prior"):
        model = mf.fit(mf.Mixture([MVN()] * 3), x).model
    assert model.logpdf(new).mean() > truth.logpdf(new[:, : truth.components[0].dim]).mean() - 15


def test_no_probability_is_zero():
    answers = np.c_[
        np.r_[np.zeros(20), np.ones(20)], np.zeros(40), np.r_[np.zeros(20), np.ones(20)]
    ]
    items = mf.Product([mf.Bernoulli(), mf.Poisson(), mf.Categorical(categories=[0, 1, 2])])
    with np.errstate(all="raise"):
        model = mf.fit(mf.Mixture([items] * 2), answers, prior=mf.Prior()).model
    assert np.isfinite(model.logpdf([[0, 5, 1], [1, 0, 2]])).all()
    words = mf.fit(mf.Multinomial(), [[3, 1, 0], [2, 2, 0]], prior=mf.Prior()).model
    assert words.p.min() > 0


def test_coefficients_are_shrunk():
    z = RNG.normal(size=(60, 20))
    y = RNG.normal(0.2 * z.sum(axis=1))
    line = mf.Normal(mf.Linear())
    shrunk, plain = (mf.fit(line, y, covariates=z, prior=own).model for own in (mf.Prior(), None))
    errors = [np.linalg.norm(model.mu.coef[1:] - 0.2) for model in (shrunk, plain)]
    assert errors[0] < 0.9 * errors[1]


def test_separated_outcomes_get_finite_coefficients():
    z = RNG.normal(size=80)
    logit = mf.fit(mf.Bernoulli(mf.Linear()), z > 0, covariates=z, prior=mf.Prior(rows=2)).model
    assert 2 < logit.p.coef[1] < 20
    gated = mf.Mixture([mf.Normal()] * 2, mf.Linear())
    model = mf.fit(gated, RNG.normal(9.0 * (z > 0)), covariates=z, prior=mf.Prior(rows=2)).model
    assert 2 < model.weights.coef[1, 1] < 20


def test_dask_gaps_and_intervals():
    _, x, new = like_clusters(300, 5)
    blank, holed = mf.Mixture([MVN()] * 3), np.where(RNG.random(x.shape) < 0.1, np.nan, x)
    for own in (da.from_array(x, (100, 5)), holed):
        shrunk, plain = (mf.fit(blank, own, prior=prior).model for prior in (mf.Prior(), None))
        assert shrunk.logpdf(new).mean() > plain.logpdf(new).mean() + 0.01
    life = stats.weibull_min(2).rvs(200, 0)
    times = mf.Intervals(life.clip(0, 1), np.where(life < 1, life, np.inf))
    assert mf.fit(mf.Weibull(), times, prior=mf.Prior()).model.shape == pytest.approx(2, abs=0.3)


@pytest.mark.parametrize("prior", [None, mf.Prior()], ids=repr)
def test_cross_validation_finds_three(prior):
    _, x, _ = like_clusters(240, 3)
    selection = mf.select(MVN(), x, k=range(1, 6), criterion="cv", prior=prior)
    assert len(selection.best.model.components) == 3
    assert selection.table[2]["cv"] > -2 * selection.best.loglik


def test_bad_priors_are_named():
    with pytest.raises(ValueError, match="above 0"):
        mf.Prior(rows=0)
    with pytest.raises(TypeError, match=r"mf\.Prior"):
        mf.fit(mf.Normal(), [1, 2, 3], prior=3)
    with pytest.raises(ValueError, match="the model's components"):
        mf.fit(mf.Normal(), [1, 2, 3], prior=mf.Prior(towards=mf.Gamma(1, 1)))
    with pytest.raises(ValueError, match="without one"):
        mf.standard_errors(mf.fit(mf.Normal(), [1, 2, 3], prior=mf.Prior()), [1, 2, 3])
