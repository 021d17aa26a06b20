"""Seeded problems on which EM is slow: heavy overlap, too many components, optima on a boundary."""

import numpy as np

import mixfit as mf


def overlapping_normals(rng, n):
    truth = [mf.Normal(0, 1), mf.Normal(rng.uniform(0.5, 2), rng.uniform(0.7, 1.4))]
    return truth, [mf.Normal(rng.normal(-0.5, 0.3), 1), mf.Normal(rng.normal(1.5, 0.3), 1)], {}


def surplus_normals(rng, n):
    start = [mf.Normal(mu + rng.normal(0, 0.3), 1) for mu in (-1, 1, 3)]
    return [mf.Normal(0, 1), mf.Normal(3, 1)], start, {"shared": ["sigma"]}


def overlapping_clouds(rng, n):
    centres = rng.normal(size=(3, 3))
    truth = [mf.MultivariateNormal(mu, np.eye(3) + rng.uniform(0, 1)) for mu in centres]
    return truth, [mf.MultivariateNormal(rng.normal(mu, 0.3), np.eye(3)) for mu in centres], {}


def poissons(rng, n):
    rates = np.sort(rng.uniform(1, 8, 3))
    return [*map(mf.Poisson, rates)], [*map(mf.Poisson, rates * [0.5, 1, 1.5])], {}


def zeros_not_inflated(rng, n):
    return [mf.Poisson(rng.uniform(0.3, 2))], [mf.Dirac(0), mf.Poisson(2)], {}


def exponentials(rng, n):
    truth = [mf.Exponential(1), mf.Exponential(rng.uniform(1, 3))]
    return truth, [mf.Exponential(0.5), mf.Exponential(4)], {}


def gammas(rng, n):
    truth = [mf.Gamma(rng.uniform(2, 6), 1), mf.Gamma(rng.uniform(6, 12), 0.8)]
    return truth, [mf.Gamma(2, 1), mf.Gamma(8, 1)], {}


def latent_classes(rng, n):
    def classes(k, low):
        return [mf.Product(map(mf.Bernoulli, p)) for p in rng.uniform(low, 1 - low, (k, 7))]

    return classes(int(rng.integers(2, 4)), 0.02), classes(3, 0.3), {}


def light_tails(rng, n):
    truth = [mf.Normal(0, 1), mf.StudentT(rng.uniform(3, 6), 1, rng.uniform(3, 50))]
    return truth, [mf.StudentT(-1, 1, 5), mf.StudentT(5, 1, 5)], {}


def unlike(rng, n):
    truth = [mf.Laplace(0, 1), mf.Normal(rng.uniform(1, 3), 1), mf.Exponential(2)]
    return truth, [mf.Laplace(-1, 1), mf.Normal(2, 2), mf.Exponential(3)], {}


KINDS = [
    overlapping_normals,
    surplus_normals,
    overlapping_clouds,
    poissons,
    zeros_not_inflated,
    exponentials,
    gammas,
    latent_classes,
    light_tails,
    unlike,
]


def problem(kind, seed):
    """A start and its data."""
    rng = np.random.default_rng([KINDS.index(kind), seed])
    n = int(10 ** rng.uniform(2.5, 3.7))
    truth, start, options = kind(rng, n)
    x = mf.Mixture(truth, rng.dirichlet(np.full(len(truth), 6.0))).sample(n, rng)
    return mf.Mixture(start, **options), x
