"""Every kind of fit, at sizes that nothing was tuned to, beside its fastest peers.

Arguments pick the rows whose names contain any of them.
"""

import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import sklearn.mixture
import torch
from peers import PEERS, pomegranate, scikit_learn
from rlang import r_time
from scipy import optimize, special, stats
from stepmix.stepmix import StepMix
from timing import compare
from workloads import elliptical

import mixfit as mf
from mixfit.drivers.covariance import CODES
from mixfit.sklearn import GaussianMixture

ITERATIONS = 5


def iterate(model, x, weights=None, method=None):
    options = {"method": method or mf.ClassicEM(), "maxiter": ITERATIONS, "atol": 0}
    return partial(mf.fit, model, x, weights, **options)


def peers_for(start, x):
    prepared = {
        name: peer(start, x.reshape(len(x), -1), ITERATIONS) for name, peer in PEERS.items()
    }
    return {name: both[0] for name, both in prepared.items() if both and name != "StepMix"}


def shapes():
    for n, d, k in [
        (100, 1, 2),
        (150, 4, 3),
        (7_000, 6, 1),
        (30_000, 3, 256),
        (4_000, 500, 2),
        (12_000, 120, 4),
        (10_000_000, 1, 3),
    ]:
        start, x, _, _ = elliptical(n, d, k, 0)
        yield f"Normals, n={n:,}, d={d}, K={k}", iterate(start, x), peers_for(start, x)
    start, x, _, _ = elliptical(8_000, 500, 20, 0, "diag")
    peers = {"scikit-learn": scikit_learn(start, x, ITERATIONS)[0]}
    yield "Diagonal normals, n=8,000, d=500, K=20", iterate(start, x), peers


def variants():
    """n=200,000, d=7, K=6. The peers have only plain iterations, but for pomegranate's weights."""
    start, x, _, _ = elliptical(200_000, 7, 6, 0)
    plain, weights = peers_for(start, x), np.random.default_rng(0).random(len(x))
    single = x.astype(np.float32)
    estimator = scikit_learn(start, single, ITERATIONS)[0]
    yield "float32", iterate(start, single), {"scikit-learn": estimator}
    yield "Fortran order", iterate(start, f := np.asfortranarray(x)), peers_for(start, f)
    yield "Data frame", iterate(start, pd.DataFrame(x).add_prefix("x")), plain
    weighted = pomegranate(start, x, ITERATIONS, torch.from_numpy(weights))[0]
    yield "Weights", iterate(start, x, weights), {"pomegranate": weighted}
    yield "Hard EM", iterate(start, x, method=mf.HardEM()), plain
    yield "Stochastic EM", iterate(start, x, method=mf.StochasticEM()), plain
    nested = mf.Mixture(mf.Mixture(start.components[i : i + 2]) for i in (0, 2, 4))
    yield "Nested mixtures", iterate(nested, x), plain
    holed = np.where(weights[:, None] * np.arange(1, 8) % 1 < 0.1, np.nan, x)
    options = {"max_iter": ITERATIONS, "abs_tol": 0, "rel_tol": 0, "progress_bar": 0}
    stepmix = StepMix(6, measurement="gaussian_diag_nan", random_state=0, **options)
    diagonal = mf.Mixture(start.components, covariance="diag")
    yield (
        "Missing cells, diagonal",
        iterate(diagonal, holed),
        {"StepMix": lambda: stepmix.fit(holed)},
    )


def covariances():
    """mclust's rounds within an M-step, like ours, run until they settle."""
    start, x, _, _ = elliptical(30_000, 6, 4, 0)
    table = np.c_[start.predict_proba(x), x]
    for code in CODES if shutil.which("Rscript") else ():
        control = f"emControl(tol = c(0, 1e-8), itmax = c({ITERATIONS}, 1000))"
        call = f"me{code}(x[, -(1:4)], x[, 1:4], control = {control})"
        ours = iterate(mf.Mixture(start.components, covariance=code), x)
        yield f"{code}, n=30,000, d=6, K=4", ours, {"mclust": r_time("mclust", call, table)}


def other_families():
    x = (start := mf.Mixture([mf.Poisson(3), mf.Poisson(12)])).sample(20_000, 0)
    control = f"list(iter.max = {ITERATIONS}, tolerance = 0)"
    call = f"flexmix(x ~ 1, cluster = 1 + (x > 7), model = FLXMCmvpois(), control = {control})"
    if shutil.which("Rscript"):
        yield "Poissons, n=20,000", iterate(start, x), {"flexmix": r_time("flexmix", call, x)}

    frozen = [stats.gumbel_r(0, 1), stats.gumbel_r(6, 2)]
    y = mf.Mixture(frozen).sample(20_000, 0)

    def by_hand():
        points, weights = [(0, 0), (6, np.log(2))], np.full(2, 0.5)
        for _ in range(ITERATIONS):
            joint = [stats.gumbel_r.logpdf(y, loc, np.exp(s)) for loc, s in points]
            tau = special.softmax(joint + np.log(weights)[:, None], axis=0)
            losses = [
                lambda p, t=t: -t @ stats.gumbel_r.logpdf(y, p[0], np.exp(p[1])) / len(y)
                for t in tau
            ]
            points = [optimize.minimize(*pair).x for pair in zip(losses, points, strict=True)]
            weights = tau.mean(axis=1)

    yield "SciPy components, n=20,000", iterate(mf.Mixture(frozen), y), {"EM in SciPy": by_hand}

    lives = mf.Weibull(1.5, 2).sample(20_000, 0)
    ends = np.random.default_rng(1).exponential(4, len(lives))
    low, high = np.minimum(lives, ends), np.where(lives < ends, lives, np.inf)
    censored = stats.CensoredData.right_censored(low, high > low)
    peers = {"SciPy": lambda: stats.weibull_min.fit(censored, floc=0)}
    yield (
        "A censored Weibull, n=20,000",
        partial(mf.fit, mf.Weibull(), mf.Intervals(low, high)),
        peers,
    )
    peers = {"SciPy": lambda: stats.weibull_min.fit(lives, floc=0)}
    yield "A Weibull, n=20,000", partial(mf.fit, mf.Weibull(), lives), peers


def defaults():
    """The peer gets ten starts, which is still fewer than ours."""
    for n, d, k in [(100, 2, 2), (3_000, 5, 4), (60_000, 3, 12), (20_000, 40, 5)]:
        x = elliptical(n, d, k, 0, separation=3.0).x
        theirs = sklearn.mixture.GaussianMixture(k, n_init=10, random_state=0)
        peers = {"scikit-learn, 10 starts": partial(theirs.fit, x)}
        yield f"Default fit, n={n:,}, d={d}, K={k}", partial(GaussianMixture(k).fit, x), peers
    x = elliptical(3_000, 5, 4, 0).x

    def grid():
        fits = (sklearn.mixture.GaussianMixture(k, n_init=10).fit(x) for k in range(1, 10))
        return min(fit.bic(x) for fit in fits)

    ours = partial(mf.select, mf.MultivariateNormal(), x)
    yield "`select`, n=3,000, d=5", ours, {"scikit-learn, 10 starts": grid}
    result = mf.fit(mf.Mixture([mf.MultivariateNormal()] * 4), x)
    if shutil.which("Rscript"):
        setup = "m <- Mclust(x, G = 4, modelNames = 'VVV', verbose = FALSE)"
        theirs = r_time("mclust", "MclustBootstrap(m, 99, verbose = FALSE)", x, setup)
        ours = partial(mf.standard_errors, result, x)
        yield "Standard errors, n=3,000, d=5, K=4", ours, {"mclust, 99 replicates": theirs}


def named_options():
    """The same work in both, down to the starts, which scikit-learn draws."""
    options = {"tol": 1e-4, "reg_covar": 1e-6, "init_params": "k-means++", "random_state": 0}
    for n, d, k in [(400, 3, 3), (5_000, 6, 5), (150_000, 8, 4)]:
        x = elliptical(n, d, k, 0).x
        ours, theirs = (
            partial(kind(k, **options).fit, x)
            for kind in (GaussianMixture, sklearn.mixture.GaussianMixture)
        )
        yield (
            f"Estimator with `tol` and `reg_covar`, n={n:,}, d={d}, K={k}",
            ours,
            {"scikit-learn": theirs},
        )


def separated():
    start, x, _, _ = elliptical(30_000, 64, 12, 0, separation=6.0)
    yield "Separated normals, n=30,000, d=64, K=12", iterate(start, x), peers_for(start, x)


SCRIPT = """
import sys, pandas, sklearn.mixture
sklearn.mixture.GaussianMixture(4).fit(pandas.read_csv(sys.argv[1]))
"""


def command_line():
    with tempfile.TemporaryDirectory() as folder:
        for n in (500, 500_000):
            path, x = Path(folder, "x.csv"), elliptical(n, 5, 4, 0).x
            np.savetxt(path, x, "%.6f", ",", header="a,b,c,d,e", comments="")
            run = partial(subprocess.run, check=True, capture_output=True)
            ours = partial(run, [sys.executable, "-m", "mixfit", "fit", path, "-k", "4"])
            theirs = partial(run, [sys.executable, "-c", SCRIPT, path])
            yield f"`mixfit fit`, n={n:,}, d=5, K=4", ours, {"pandas and scikit-learn": theirs}


if __name__ == "__main__":
    iterated = shapes(), separated(), variants(), covariances(), other_families()
    compare(*iterated, defaults(), named_options(), command_line())
