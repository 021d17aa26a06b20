"""An iteration of every family at n=1,000,000 and K=3, beside scikit-learn's of three normals."""

import time
import warnings

import numpy as np
from peers import scikit_learn
from timing import best_time, duration, header, row

import mixfit as mf

N, ITERATIONS = 1_000_000, 10
warnings.simplefilter("ignore")

# From a number near 1, 2 or 3 to a component.
FAMILIES = [
    lambda s: mf.Normal(3 * s, 1),
    lambda s: mf.StudentT(3 * s, 1, 5),
    lambda s: mf.Exponential(s**3),
    lambda s: mf.Gamma(3 * s, s),
    lambda s: mf.Laplace(3 * s, 1),
    lambda s: mf.Uniform(-s, s**2),
    lambda s: mf.LogNormal(s, 0.4),
    lambda s: mf.Weibull(2 * s, s**2),
    lambda s: mf.Beta(s**3, 5),
    lambda s: mf.Pareto(2 * s, 1 / s),
    lambda s: mf.Rayleigh(s**2),
    lambda s: mf.InverseGaussian(s**2, 30),
    lambda s: mf.VonMises(2 * s, 4),
    lambda s: mf.Binomial(50, s / 4),
    lambda s: mf.Poisson(5 * s**2),
    lambda s: mf.Geometric(0.5 / s**3),
    lambda s: mf.NegativeBinomial(50 * s**3, 4),
    lambda s: mf.BetaBinomial(100, s**3, 5),
    lambda s: mf.DiscreteUniform(0, round(30 * s)),
    lambda s: mf.Product([mf.Bernoulli(s / 4)] * 30),
    lambda s: mf.Product([mf.Categorical([s / 8, s / 8, 1 - s / 4])] * 20),
    lambda s: mf.MultivariateNormal(np.full(5, 2 * s), np.eye(5)),
    lambda s: mf.MultivariateT(np.full(5, 2 * s), np.eye(5), 5),
    lambda s: mf.Dirichlet(s ** np.arange(5.0) / s),
    lambda s: mf.Multinomial(s ** np.arange(5.0) / (s ** np.arange(5.0)).sum(), 500),
    lambda s: mf.DirichletMultinomial(s ** np.arange(5.0) / s, 500),
]


class TimedNormal:
    """A user's NumPy component, which adds up the time spent in its own methods."""

    spent = 0.0

    def __init__(self, mu, sigma):
        self.mu, self.sigma = mu, sigma

    def logpdf(self, x):
        began = time.perf_counter()
        values = -0.5 * ((x - self.mu) / self.sigma) ** 2 - np.log(self.sigma * np.sqrt(2 * np.pi))
        TimedNormal.spent += time.perf_counter() - began
        return values

    def m_step(self, x, weights):
        began = time.perf_counter()
        mu = np.average(x, weights=weights)
        better = TimedNormal(mu, np.sqrt(np.average((x - mu) ** 2, weights=weights)))
        TimedNormal.spent += time.perf_counter() - began
        return better


def iterate(model, x):
    TimedNormal.spent = 0.0
    began = time.perf_counter()
    mf.fit(model, x, method=mf.ClassicEM(), maxiter=ITERATIONS, atol=0)
    return (time.perf_counter() - began) / (TimedNormal.spent or 1)


def problem(build):
    return mf.Mixture(map(build, (1.1, 2.2, 3.1))), mf.Mixture(map(build, (1.15, 2, 3))).sample(
        N, 0
    )


if __name__ == "__main__":
    start, x = problem(FAMILIES[0])
    theirs = best_time(scikit_learn(start, x[:, None], ITERATIONS)[0])[0] / ITERATIONS
    overhead = min(
        iterate(mf.Mixture(TimedNormal(c.mu, 1) for c in start.components), x) for _ in range(5)
    )
    print(f"scikit-learn: {duration(theirs)} an iteration.")
    print(f"A user's NumPy component: {overhead:.2f} times the time in its own methods.\n")
    header("Family", "An iteration, a column", "Share of scikit-learn's")
    for build in FAMILIES:
        start, x = problem(build)
        ours = best_time(lambda s=start, x=x: iterate(s, x), 0.3)[0] / ITERATIONS / (x.size / N)
        first = start.components[0]
        row(
            type(getattr(first, "factors", [first])[0]).__name__,
            duration(ours),
            f"{ours / theirs:.3f}",
        )
