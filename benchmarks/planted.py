"""Seeded mixtures of any families, whose true parameters a fit must match in likelihood."""

import numpy as np

import mixfit as mf


def _families(rng):
    """Lists of makers of random components that can share a column."""

    def size(low, high):
        return float(np.exp(rng.uniform(np.log(low), np.log(high))))

    def place():
        return rng.uniform(-5, 5)

    real = [
        lambda: mf.Normal(place(), size(0.1, 3)),
        lambda: mf.Laplace(place(), size(0.1, 3)),
        lambda: mf.StudentT(place(), size(0.1, 2), size(2, 10)),
        lambda: mf.Uniform(low := place(), low + size(0.3, 10)),
    ]
    positive = [
        lambda: mf.Gamma(shape := size(0.7, 50), size(0.5, 20) / shape),
        lambda: mf.LogNormal(rng.uniform(-1, 3), size(0.1, 1)),
        lambda: mf.Weibull(size(0.7, 8), size(0.5, 20)),
        lambda: mf.Exponential(size(0.3, 30)),
        lambda: mf.Rayleigh(size(0.5, 20)),
        lambda: mf.InverseGaussian(size(0.5, 20), size(1, 200)),
        lambda: mf.Pareto(size(1, 5), size(0.5, 10)),
    ]
    counts = [
        lambda: mf.Poisson(size(0.3, 50)),
        lambda: mf.Geometric(size(0.03, 0.9)),
        lambda: mf.Binomial(30, rng.uniform(0.05, 0.95)),
        lambda: mf.NegativeBinomial(size(1, 40), size(1, 20)),
        lambda: mf.DiscreteUniform(low := rng.integers(20), low + rng.integers(1, 25)),
    ]
    apart = [
        lambda: mf.Beta(size(0.5, 30), size(0.5, 30)),
        lambda: mf.VonMises(rng.uniform(-3, 3), size(0.5, 50)),
        lambda: mf.Dirichlet([size(0.5, 20) for _ in range(3)]),
        lambda: mf.Multinomial(rng.dirichlet(np.ones(5)), 10),
        lambda: mf.BetaBinomial(30, size(0.5, 20), size(0.5, 20)),
        lambda: mf.MultivariateNormal([place() / 2, place() / 2], [size(0.05, 5), size(0.05, 5)]),
    ]
    return [real, positive, counts, [apart[rng.integers(len(apart))]]]


def blank(truth, weights=None):
    components = [type(c)(**({"n": c.n} if hasattr(c, "n") else {})) for c in truth.components]
    return mf.Mixture(components, weights, fixed=[] if weights is None else ["weights"])


def at_random(seed):
    """The truth, the model to fit, and the rows. One in seven has its weights fixed."""
    rng = np.random.default_rng(seed)
    makers, k = _families(rng)[rng.integers(4)], rng.integers(2, 5)
    chosen = rng.integers(len(makers), size=1 if rng.random() < 0.3 else k)
    truth = mf.Mixture([makers[i]() for i in np.resize(chosen, k)], rng.dirichlet(np.full(k, 3)))
    x = truth.sample(int(rng.choice([300, 1000, 5000, 30_000])), rng)
    return truth, blank(truth, truth.weights if rng.random() < 1 / 7 else None), x


def hidden(seed):
    """Components that lie within others or differ in one column of many, and fixed weights."""
    uniforms = [mf.Uniform(0, 10), mf.Uniform(2, 8)]
    in_a_row = mf.Mixture([mf.Normal(mu, 1) for mu in (0, 4, 8, 12)], [0.1, 0.4, 0.2, 0.3])
    one_column = [mf.MultivariateNormal(np.eye(30)[0] * mu, np.ones(30)) for mu in (0, 6, 12)]
    concentric = [mf.MultivariateNormal(np.zeros(5), np.full(5, size)) for size in (0.1, 1, 10)]
    tight = [mf.MultivariateNormal([0.7, 0.7], [size, size]) for size in (1, 1e-4)]
    for truth, n in [
        (mf.Mixture(one_column), 3000),
        (mf.Mixture(concentric), 1000),
        (mf.Mixture(tight, [0.96, 0.04]), 300),
        (mf.Mixture([mf.Normal(0, 2), mf.Uniform(-1.5, 1.5)], [0.4, 0.6]), 1000),
        (mf.Mixture(uniforms, [0.4, 0.6]), 1000),
        (mf.Mixture([mf.Normal(0, 1), mf.Normal(1, 0.01)], [0.995, 0.005]), 100_000),
    ]:
        yield truth, blank(truth), truth.sample(n, seed)
    yield in_a_row, blank(in_a_row, [0.4, 0.3, 0.2, 0.1]), in_a_row.sample(20_000, seed)


def reaches(truth, model, x):
    """Whether the default fit comes within 1 of the truth's own log-likelihood."""
    return mf.fit(model, x).loglik > truth.logpdf(x).sum() - 1
