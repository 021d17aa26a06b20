"""Shared by the tests: short ways to call `fit`, and to compare models."""

import warnings

import dask.array as da
import numpy as np
from scipy import optimize, stats

import mixfit as mf


def iterate(model, x, iterations, weights=None, method=None, **options):
    """Exactly so many iterations."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", mf.ConvergenceWarning)
        warnings.simplefilter("ignore", mf.DoubtfulFitWarning)
        method = method or mf.ClassicEM()
        return mf.fit(model, x, weights, method=method, maxiter=iterations, atol=0, **options)


def values(model):
    """All the parameters, in one vector."""
    if isinstance(model, mf.Mixture):
        return np.concatenate([model.weights, *map(values, model.components)])
    if isinstance(model, mf.Product):
        return np.concatenate([*map(values, model.factors)])
    return np.concatenate([np.ravel(getattr(model, name)) for name in model._parameters])


def agreement(labels, truth):
    """The share of rows whose true group is the commonest one of their label."""
    return sum(np.bincount(truth[labels == k]).max() for k in np.unique(labels)) / len(truth)


def blobs(rng, centres, sizes=100, spread=1.0):
    centres = np.array(centres, float).reshape(len(centres), -1)
    truth = np.arange(len(centres)).repeat(sizes)
    spreads = np.broadcast_to(spread, len(centres))[truth, None]
    return centres[truth] + spreads * rng.normal(size=centres[truth].shape), truth


class OwnNormal:
    """A user's component."""

    n_parameters = 2

    def __init__(self, mu, sigma):
        self.mu, self.sigma = mu, sigma

    def logpdf(self, x):
        return -0.5 * ((x - self.mu) / self.sigma) ** 2 - np.log(self.sigma * np.sqrt(2 * np.pi))

    def m_step(self, x, weights):
        mu = np.average(x, weights=weights)
        return type(self)(mu, np.sqrt(np.average((x - mu) ** 2, weights=weights)))


class SummarizingNormal:
    """A user's component that needs no rows for its update."""

    n_parameters = 2
    __init__, logpdf = OwnNormal.__init__, OwnNormal.logpdf

    def statistics(self, x, weights):
        return weights.sum(), weights @ x, weights @ x**2

    def update(self, statistics):
        total, first, second = statistics
        return type(self)(first / total, np.sqrt(second / total - (first / total) ** 2))


def assert_same_fit(ours, expected, tolerance=1e-9):
    np.testing.assert_allclose(ours.history, expected.history, rtol=tolerance)
    np.testing.assert_allclose(values(ours.model), values(expected.model), tolerance, tolerance)
    np.testing.assert_allclose(ours.n_obs, expected.n_obs, rtol=1e-12)


class Gumbel(mf.Distribution):
    """A user's family."""

    mu = mf.Real()
    beta = mf.Positive()

    def logpdf(self, x):
        z = (x - self.mu) / self.beta
        return -z - np.exp(-z) - np.log(self.beta)


def blank(model):
    if isinstance(model, mf.Mixture):
        return mf.Mixture(map(blank, model.components))
    if isinstance(model, mf.Product):
        return mf.Product(map(blank, model.factors))
    return type(model)(**({"n": model.n} if hasattr(model, "n") else {}))


def best_nearby(loglik, start):
    found = optimize.minimize(
        lambda p: -loglik(p), start, method="Nelder-Mead", options={"fatol": 1e-9, "xatol": 1e-7}
    )
    return -found.fun


class Unweighted(OwnNormal):
    def m_step(self, x):
        return Unweighted(x.mean(), x.std())


class Logarithmic(mf.Distribution):
    p = mf.Between(0, 1)
    discrete = True

    def logpdf(self, x):
        return stats.logser.logpmf(x, self.p)


def lazy(values):
    return da.from_array(values, ((40, 0, 1, len(values) - 41), *np.shape(values)[1:]))


def printed_labels(outcome):
    status, out, err = outcome
    assert status == 0, err
    return [int(line.split(",")[0]) for line in out.splitlines()[1:]]
