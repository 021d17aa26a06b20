"""A mixture of each family, for the tests of data that lie elsewhere."""

import numpy as np
from test_families import MULTIVARIATE, UNIVARIATE

import mixfit as mf
from mixfit.drivers.covariance import CODES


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
