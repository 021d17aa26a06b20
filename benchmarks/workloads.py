"""Seeded data sets, each with a start near the truth that made it."""

from typing import Any, NamedTuple

import numpy as np

import mixfit as mf


class Workload(NamedTuple):
    start: mf.Mixture
    x: np.ndarray
    iterations: int
    stand_in: Any = None  # what the peers fit, where none of them has the families


def elliptical(n, d, k, iterations, covariance="full", df=None, separation=2.0):
    rng = np.random.default_rng(n + d + k)

    def component(mu, matrix, df):
        if d == 1:
            return mf.Normal(mu[0], np.sqrt(matrix[0, 0]))
        return mf.MultivariateNormal(mu, matrix) if df is None else mf.MultivariateT(mu, matrix, df)

    centres = rng.normal(size=(k, d)) * separation * 2 / np.sqrt(d)
    roots = rng.normal(size=(k, d, 3 * d))
    matrices = roots @ roots.mT / (3 * d) * (np.eye(d) if covariance == "diag" else 1)
    truth = mf.Mixture([component(*pair, df) for pair in zip(centres, matrices, strict=True)])
    guesses = centres + rng.normal(size=(k, d)) * 0.5 / np.sqrt(d)
    start = [component(mu, np.eye(d), df and 10.0) for mu in guesses]
    return Workload(mf.Mixture(start, covariance=covariance), truth.sample(n, rng), iterations)


def products(n, d, k, iterations, levels):
    rng = np.random.default_rng(n + d + k)

    def mixture(tables):
        factor = mf.Categorical if levels > 2 else lambda p: mf.Bernoulli(p[1])
        return mf.Mixture([mf.Product(map(factor, table)) for table in tables])

    # No estimate is 0 or 1: pomegranate gives NaN there.
    tables = rng.dirichlet(np.full(levels, 3.0), size=(k, d))
    x = mixture(tables).sample(n, rng)
    return Workload(mixture(0.3 * tables + 0.7 / levels), x if levels > 2 else x * 1.0, iterations)


def univariate(n, iterations, truth, start, stand_in=None):
    x = mf.Mixture(truth).sample(n, 0)
    return Workload(mf.Mixture(start), x, iterations, stand_in and mf.Mixture(stand_in))


WORKLOADS = {
    "1-D normal, K=2, n=1,000": lambda: elliptical(1_000, 1, 2, 8),
    "1-D normal, K=2, n=1,000,000": lambda: elliptical(1_000_000, 1, 2, 8),
    "full covariance, d=2, K=3, n=500,000": lambda: elliptical(500_000, 2, 3, 10),
    "full, d=10, K=8, n=100,000": lambda: elliptical(100_000, 10, 8, 10),
    "full, d=50, K=10, n=20,000": lambda: elliptical(20_000, 50, 10, 10),
    "diagonal, d=40, K=64, n=50,000": lambda: elliptical(50_000, 40, 64, 10, "diag"),
    "t with free df, d=2, K=2, n=600": lambda: elliptical(600, 2, 2, 50, df=4),
    "t with free df, d=10, K=5, n=100,000": lambda: elliptical(100_000, 10, 5, 10, df=4),
    "Bernoulli product, d=784, K=10, n=20,000": lambda: products(20_000, 784, 10, 10, 2),
    "latent classes, 12 items of 4 levels, K=4, n=100,000": lambda: products(100_000, 12, 4, 10, 4),
    "Exponential + Gamma, n=200,000": lambda: univariate(
        200_000, 20, [mf.Exponential(10), mf.Gamma(0.2, 5)], [mf.Exponential(1), mf.Gamma(0.5, 1)]
    ),
    "Laplace + Normal + Exponential, n=100,000, against three normals": lambda: univariate(
        100_000,
        20,
        [mf.Laplace(-4, 1), mf.Normal(6, 1), mf.Exponential(1)],
        [mf.Laplace(-3, 2), mf.Normal(5, 2), mf.Exponential(2)],
        [mf.Normal(-3, 2), mf.Normal(5, 2), mf.Normal(1, 2)],
    ),
    "Poisson, K=3, n=1,000,000": lambda: univariate(
        1_000_000, 20, [*map(mf.Poisson, (2, 8, 20))], [*map(mf.Poisson, (1, 6, 25))]
    ),
}
