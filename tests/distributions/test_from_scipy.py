"""SciPy's distributions as components."""

import pickle

import numpy as np
import pytest
from helpers import Gumbel
from models import GENERAL
from scipy import optimize, stats

import mixfit as mf
from mixfit.testing import check_component

NATIVE = [
    (stats.norm(1, 2), mf.Normal(1, 2)),
    (stats.Normal(mu=5, sigma=2), mf.Normal(5, 2)),
    (stats.Normal(), mf.Normal(0, 1)),
    (stats.Binomial(n=5, p=0.3), mf.Binomial(5, 0.3)),
    (stats.Uniform(a=1, b=3), mf.Uniform(1, 3)),
    (stats.uniform(1, 2), mf.Uniform(1, 3, fixed=["low"])),
    (stats.t(4, 1, 2), mf.StudentT(1, 2, 4)),
    (stats.laplace(1, 2), mf.Laplace(1, 2)),
    (stats.expon(scale=2), mf.Exponential(2)),
    (stats.gamma(3, scale=2), mf.Gamma(3, 2)),
    (stats.lognorm(0.5), mf.LogNormal(0, 0.5)),
    (stats.weibull_min(2, scale=3), mf.Weibull(2, 3)),
    (stats.beta(2, 3), mf.Beta(2, 3)),
    (stats.pareto(3, scale=2), mf.Pareto(3, 2)),
    (stats.rayleigh(scale=2), mf.Rayleigh(2)),
    (stats.invgauss(0.5, scale=4), mf.InverseGaussian(2, 4)),
    (stats.vonmises(3, 1), mf.VonMises(1, 3)),
    (stats.poisson(3), mf.Poisson(3)),
    (stats.bernoulli(0.2), mf.Bernoulli(0.2)),
    (stats.geom(0.2, loc=-1), mf.Geometric(0.2)),
    (stats.nbinom(3, 0.25), mf.NegativeBinomial(9, 3, fixed=["size"])),
    (stats.betabinom(9, 2, 3), mf.BetaBinomial(9, 2, 3)),
    (stats.randint(1, 7), mf.DiscreteUniform(1, 6, fixed=["low", "high"])),
    (stats.multivariate_normal([0, 1]), mf.MultivariateNormal([0, 1], np.eye(2))),
    (stats.multivariate_t([0, 1], df=3), mf.MultivariateT([0, 1], np.eye(2), 3)),
    (stats.dirichlet([1, 2]), mf.Dirichlet([1, 2])),
    (stats.multinomial(4, [0.5, 0.5]), mf.Multinomial([0.5, 0.5], 4)),
]


@pytest.mark.parametrize(("theirs", "ours"), NATIVE, ids=lambda d: type(d).__name__)
def test_the_same_density_runs_natively(theirs, ours):
    assert mf.Mixture([theirs]).components == (ours,)


@pytest.mark.parametrize("name", GENERAL)
def test_any_other_gets_the_weighted_maximum(name, rng):
    theirs, n_parameters = GENERAL[name]
    ours = mf.from_scipy(theirs)
    x, weights = ours.sample(400, rng), rng.random(400)
    result = mf.fit(theirs, x, weights, atol=1e-8)
    assert result.n_parameters == n_parameters
    frozen = result.model.to_scipy()
    assert result.loglik == pytest.approx(
        weights @ (frozen.logpmf if ours.discrete else frozen.logpdf)(x)
    )
    free = [n for n in ours._parameters if n not in ours.fixed]
    found = np.array([getattr(result.model, n) for n in free])
    units = np.array([getattr(ours, "scale", 1) if n in ("loc", "scale") else 1 for n in free])

    def loss(shift):
        return -weights @ result.model._replace(
            **dict(zip(free, found + shift * units / 10, strict=True))
        ).logpdf(x)

    simplex = np.vstack([np.zeros(len(free)), np.eye(len(free)) / 10])
    best = optimize.minimize(
        loss, simplex[0], method="Nelder-Mead", options={"initial_simplex": simplex, "fatol": 1e-9}
    )
    assert -best.fun < result.loglik + 1e-5
    check_component(theirs)


def test_a_mixture_of_scipy_components():
    truth = mf.Mixture([stats.skewnorm(4, 0, 1), stats.gumbel_r(6, 1.5)], [0.4, 0.6])
    x = truth.sample(2000, 0)
    result = mf.fit(mf.Mixture([stats.skewnorm(2, 0, 1), stats.gumbel_r(5, 1)]), x)
    assert result.converged
    assert result.loglik > truth.logpdf(x).sum()
    assert result.model.components[1].scale == pytest.approx(1.5, rel=0.1)
    assert pickle.loads(pickle.dumps(result.model)).logpdf(x).sum() == pytest.approx(result.loglik)


def test_free_overrides_the_defaults(rng):
    x = stats.gamma(6, 10, 2).rvs(3000, random_state=rng)
    shifted = mf.fit(mf.from_scipy(stats.gamma(3, 5, 1), free=["a", "loc", "scale"]), x)
    assert shifted.loglik == pytest.approx(
        stats.gamma.logpdf(x, *stats.gamma.fit(x, 6, loc=10, scale=2)).sum(), abs=1e-3
    )
    assert mf.from_scipy(stats.norm(1, 2), free=["loc"]) == mf.Normal(1, 2, fixed=["sigma"])
    for bad, message in [
        (lambda: mf.from_scipy(stats.norm(), free=["mu"]), "among loc, scale"),
        (lambda: mf.from_scipy(stats.hypergeom(9, 4, 3), free=["M"]), "integer"),
        (lambda: mf.from_scipy(stats.gamma(-1)), "valid"),
        (lambda: mf.from_scipy(stats.gamma), "its values"),
    ]:
        with pytest.raises((ValueError, TypeError), match=message):
            bad()


@pytest.mark.parametrize(
    ("start", "truth"),
    [
        (stats.gumbel_r(), stats.gumbel_r(-40, 1)),
        (Gumbel(0, 1), stats.gumbel_r(-100, 1)),
        (Gumbel(), stats.gumbel_r(3e-9, 1e-9)),
        (stats.gompertz(1), stats.gompertz(0.01, scale=15)),
        (stats.truncexpon(1, scale=10), stats.truncexpon(3, scale=2)),
        (stats.truncexpon(20), stats.truncexpon(3, scale=2)),
        (stats.nbinom(2.5, 0.5), stats.nbinom(10, 0.5)),
        (stats.abs(stats.Normal()), stats.halfnorm(scale=3)),
    ],
    ids=[
        "far",
        "far own",
        "tiny own",
        "gompertz",
        "slanted wall",
        "slanted wall 2",
        "nbinom",
        "no parameters",
    ],
)
def test_a_poor_start_still_beats_the_truth(start, truth):
    x = truth.rvs(300, random_state=1)
    assert (
        mf.fit(start, x).loglik
        > (truth.logpmf if hasattr(truth.dist, "pmf") else truth.logpdf)(x).sum()
    )


def test_a_fitted_new_style_variable_is_whole():
    x = stats.halfnorm(scale=3).rvs(300, random_state=0)
    result = mf.fit(stats.truncate(stats.Normal(mu=1, sigma=1), lb=0), x)
    assert (result.model.to_scipy() * 1 + 0).logpdf(x).sum() == pytest.approx(result.loglik)
    both = mf.from_scipy(stats.Mixture([stats.Normal(), stats.Normal(mu=2, sigma=1)]))
    assert both == mf.Mixture([mf.Normal(0, 1), mf.Normal(2, 1)], [0.5, 0.5])
