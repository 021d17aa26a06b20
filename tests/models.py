"""Shared by the tests: each family beside SciPy's, mixtures of them, and some small data."""

from types import SimpleNamespace

import numpy as np
from helpers import blobs
from scipy import stats

import mixfit as mf
from mixfit.drivers.covariance import CODES

N, L, E, G, MVN = mf.Normal, mf.Laplace, mf.Exponential, mf.Gamma, mf.MultivariateNormal
COV = np.array([[2.0, 0.6, 0.1], [0.6, 1.0, -0.3], [0.1, -0.3, 0.5]])
UNIVARIATE = [
    (mf.Normal(1, 2), stats.norm(1, 2)),
    (mf.StudentT(1, 2, 5), stats.t(5, 1, 2)),
    (mf.Exponential(3), stats.expon(scale=3)),
    (mf.Gamma(0.7, 2), stats.gamma(0.7, scale=2)),
    (mf.Laplace(-1, 2), stats.laplace(-1, 2)),
    (mf.Uniform(-1, 3), stats.uniform(-1, 4)),
    (mf.LogNormal(0.5, 0.4), stats.lognorm(0.4, scale=np.exp(0.5))),
    (mf.Weibull(1.7, 3), stats.weibull_min(1.7, scale=3)),
    (mf.Beta(2, 0.8), stats.beta(2, 0.8)),
    (mf.Pareto(9, 2), stats.pareto(9, scale=2)),
    (mf.Rayleigh(2), stats.rayleigh(scale=2)),
    (mf.InverseGaussian(2, 5), stats.invgauss(0.4, scale=5)),
    (mf.VonMises(1, 3), stats.vonmises_line(3, 1)),
    (mf.NegativeBinomial(6, 2), stats.nbinom(2, 0.25)),
    (mf.BetaBinomial(15, 2, 3), stats.betabinom(15, 2, 3)),
    (mf.DiscreteUniform(-2, 5), stats.randint(-2, 6)),
    (mf.Bernoulli(0.3), stats.bernoulli(0.3)),
    (mf.Binomial(12, 0.3), stats.binom(12, 0.3)),
    (mf.Poisson(4.5), stats.poisson(4.5)),
    (mf.Geometric(0.2), stats.geom(0.2, loc=-1)),
    (
        mf.Categorical([0.2, 0.5, 0.3], [7, -1, 2]),
        stats.rv_discrete(values=([7, -1, 2], [0.2, 0.5, 0.3])),
    ),
    (mf.Dirac(2), stats.rv_discrete(values=([2], [1.0]))),
]
MULTIVARIATE = [
    (
        mf.Dirichlet([1.5, 2, 4]),
        SimpleNamespace(logpdf=lambda x: stats.dirichlet.logpdf(x.T, [1.5, 2, 4])),
    ),
    (mf.Multinomial([0.2, 0.5, 0.3], 9), stats.multinomial(9, [0.2, 0.5, 0.3])),
    (mf.DirichletMultinomial([1.5, 2, 4], 9), stats.dirichlet_multinomial([1.5, 2, 4], 9)),
    (mf.MultivariateNormal([1, 2, 3], COV), stats.multivariate_normal([1, 2, 3], COV)),
    (mf.MultivariateT([1, 2, 3], COV, 6), stats.multivariate_t([1, 2, 3], COV, 6)),
]
GENERAL = {
    "skewnorm": (stats.skewnorm(3, 1, 2), 3),
    "gumbel in tiny units": (stats.gumbel_r(5e-6, 1e-6), 2),
    "logistic far away": (stats.logistic(1e9, 1), 2),
    "shifted gamma": (stats.gamma(3, loc=5, scale=2), 2),
    "genextreme": (stats.genextreme(-0.2, 0, 2), 2),
    "geom": (stats.geom(0.3), 1),
    "zipf": (stats.zipf(3.5), 1),
    "skellam": (stats.skellam(3, 5), 2),
    "new logistic": (stats.Logistic(), 2),
    "new gamma": (stats.make_distribution(stats.gamma)(a=3.0), 2),
    "new geom": (stats.make_distribution(stats.geom)(p=0.3), 1),
    "new truncated": (stats.truncate(stats.Normal(mu=1, sigma=2), lb=0), 2),
}


def _pair(family):
    """With a second component that is fitted to a lopsided half of the first one's draws."""
    x = family.sample(400, 0)
    lopsided = np.where(x.reshape(400, -1)[:, 0] >= np.median(x.reshape(400, -1)[:, 0]), 1.0, 0.1)
    other = mf.Dirac(5) if isinstance(family, mf.Dirac) else mf.fit(family, x, lopsided).model
    return mf.Mixture([family, other], [0.4, 0.6])


def elliptical(family=mf.MultivariateNormal, covariance=None, k=5, d=3, spacing=3.0):
    centres = np.random.default_rng(k).normal(size=(k, d)) * spacing
    tails = [6.0] * (family is mf.MultivariateT)
    return mf.Mixture([family(mu, np.eye(d), *tails) for mu in centres], covariance=covariance)


FAMILIES = {type(family).__name__: _pair(family) for family, _ in UNIVARIATE + MULTIVARIATE}
COVARIANCES = {
    f"{family.__name__}-{code}": elliptical(family, code)
    for family in (mf.MultivariateNormal, mf.MultivariateT)
    for code in CODES
}
COMPOSITES = {
    "product": mf.Mixture(
        mf.Product([mf.Bernoulli(p), mf.Poisson(9 * p), *rest])
        for p, rest in [
            (0.2, [mf.Normal(0, 1), mf.Categorical([0.2, 0.8]), mf.Bernoulli(1)]),
            (0.7, [mf.Normal(2, 1), mf.Categorical([0.6, 0.4]), mf.Bernoulli(0.5)]),
        ]
    ),
    "rain": mf.Mixture([mf.Gamma(2, 1), mf.Dirac(0), mf.Gamma(9, 2)]),
    "nested": mf.Mixture([mf.Mixture([mf.Normal(0, 1), mf.Exponential(2)]), mf.Normal(6, 1)]),
}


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
TWO_GROUPS = blobs(np.random.default_rng(0), [0, 6], [300, 200])[0][:, 0]
TWO_CLOUDS = blobs(np.random.default_rng(0), [[0] * 3, [5] * 3], [300, 200])[0]
TWO_GROUPS_LOGLIK = mf.fit(mf.Mixture([N(0, 1), N(6, 1)]), TWO_GROUPS).loglik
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


def spheres(d, k, distance, rng):
    direction = rng.normal(size=d)
    step = distance * direction / np.linalg.norm(direction)
    return mf.Mixture([MVN(step * i, np.eye(d)) for i in range(k)])


LIVES = mf.Mixture([mf.Weibull(2, 2), mf.Weibull(4, 12)])
FAITHFUL = mf.datasets.faithful().x
WAITING = FAITHFUL[:, 1]
WAITING_START = mf.Mixture([mf.Normal(50, 5), mf.Normal(80, 5)])
FAITHFUL_ROWS = [f"{a},{b:g}" for a, b in FAITHFUL]
FAITHFUL_CSV = "\n".join(["eruptions,waiting", *FAITHFUL_ROWS]) + "\n"
