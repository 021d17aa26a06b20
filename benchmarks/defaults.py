"""The default call as users make it, beside scikit-learn's."""

import numpy as np
from sklearn.mixture import GaussianMixture
from timing import best_time, duration, header, row
from workloads import elliptical

import mixfit as mf


def measure(name, x, k, **options):
    ours, result = best_time(lambda: mf.fit(mf.Mixture([mf.MultivariateNormal()] * k), x))
    theirs, fitted = best_time(lambda: GaussianMixture(k, random_state=0, **options).fit(x))
    lead = np.round(result.loglik - fitted.score(x) * len(x), 2)
    row(name, duration(ours), duration(theirs), f"{theirs / ours:.1f}", f"{lead:+,.2f}")


if __name__ == "__main__":
    header("Data", "mixfit", "scikit-learn", "Ratio", "Log-likelihood, ours less theirs")
    measure("Old Faithful, K=3, against `n_init=10`", mf.datasets.faithful().x, 3, n_init=10)
    for name, separation in [("separated", 8.0), ("heavily overlapping", 0.5)]:
        x = elliptical(1_000_000, 10, 8, 0, separation=separation).x
        measure(f"n=1,000,000, d=10, K=8, {name}", x, 8)
