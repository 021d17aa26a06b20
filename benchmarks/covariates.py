"""Covariates: iterations beside flexmix and StepMix, default fits, and memory."""

import shutil
import sys
import tracemalloc
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from rlang import r_time
from stepmix.stepmix import StepMix
from timing import best_time, compare, duration, header, row

import mixfit as mf

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import regressions

warnings.simplefilter("ignore")
N, K, ITERATIONS = 100_000, 4, 10


def lines(family, n=N, k=K, p=10):
    """A start near the truth, and rows drawn from the truth."""
    rng = np.random.default_rng(0)
    z, coef = rng.normal(size=(n, p)), np.c_[np.arange(k) % 4, rng.normal(0, 0.2, (k, p))]
    rest = [0.5] * (family is mf.Normal)
    truth, start = (
        mf.Mixture([family(mf.Linear(range(p), own), *rest) for own in each])
        for each in (coef, coef + rng.normal(0, 0.1, coef.shape))
    )
    return start, truth.sample(rng=rng, covariates=z), z


def iterations(start, x, z):
    options = {"method": mf.ClassicEM(), "maxiter": ITERATIONS, "atol": 0}
    return lambda: mf.fit(start, x, covariates=z, **options)


def beside_flexmix():
    for family, name in (mf.Normal, "gaussian"), (mf.Poisson, "poisson"):
        start, y, z = lines(family)
        table = np.c_[y, z, start.predict(y, covariates=z) + 1]
        setup = "d <- data.frame(x[, 1:11])"
        model = f'V1 ~ ., d, model = FLXMRglm(family = "{name}")'
        control = f"control = list(iter.max = {ITERATIONS}, tolerance = 0, minprior = 0)"
        call = f"flexmix({model}, cluster = x[, 12], {control})"
        title = f"{family.__name__} regressions, 10 covariates"
        yield (
            f"{title}: 10 iterations",
            iterations(start, y, z),
            {"flexmix": r_time("flexmix", call, table, setup)},
        )
        _, y, z = lines(family, n=5000)
        blank = mf.Mixture([family(mf.Linear())] * K)
        peer = r_time("flexmix", f"flexmix({model}, k = {K})", np.c_[y, z], setup)
        ours = partial(mf.fit, blank, y, covariates=z)
        yield f"{title}: the default call, n=5,000", ours, {"flexmix": peer}


def beside_stepmix():
    rng = np.random.default_rng(0)
    z, coef = rng.normal(size=(N, 5)), np.r_[np.zeros((1, 6)), rng.normal(0, 0.5, (K - 1, 6))]
    classes = [mf.Product(map(mf.Bernoulli, p)) for p in rng.uniform(0.1, 0.9, (K, 12))]
    x = mf.Mixture(classes, mf.Linear(range(5), coef)).sample(rng=rng, covariates=z)
    start = mf.Mixture(classes, mf.Linear(range(5), 0 * coef))
    peer = StepMix(
        K,
        measurement="binary",
        structural="covariate",
        structural_params={"method": "newton-raphson", "lr": 1.0, "max_iter": 1},
        max_iter=ITERATIONS,
        abs_tol=0,
        progress_bar=0,
        random_state=0,
    )
    name = "12 binary items, 5 covariates on the weights: 10 iterations"
    yield name, iterations(start, x, z), {"StepMix": lambda: peer.fit(x, z)}


def reference_cases():
    header("Case", "Seeds of 20 that reach the best", "R's default call", "Time")
    for name in regressions.NAMES:
        case = regressions.load(name)
        gaps = [case.fit(rng=seed).loglik - case.expected["loglik"] for seed in range(20)]
        seconds = duration(best_time(case.fit, 0.3)[0])
        theirs = case.record["peer_hit_rate"]
        row(name, sum(abs(gap) < 0.01 for gap in gaps), f"{theirs:.0%}" if theirs else "", seconds)


def memory():
    header("Poisson regressions, n=2,000,000", "Peak of added memory", "An n x K array")
    for k in (2, 32):
        start, y, z = lines(mf.Poisson, 2_000_000, k, 3)
        tracemalloc.start()
        iterations(start, y, z)()
        row(f"K={k}", f"{tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB", f"{16 * k} MB")
        tracemalloc.stop()


if __name__ == "__main__":
    compare(beside_flexmix() if shutil.which("Rscript") else (), beside_stepmix())
    for table in () if sys.argv[1:] else (reference_cases, memory):
        print()
        table()
