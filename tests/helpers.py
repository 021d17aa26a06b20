"""Shared by the tests: short ways to call `fit`, and to compare models."""

import warnings

import numpy as np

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
