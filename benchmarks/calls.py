"""Everything but fitting that users wait on, beside the fastest peer; the worst ratio first.

Arguments pick the rows whose names contain any of them.
"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import dask.array
import joblib
import numpy as np
import pandas as pd
import sklearn.mixture
import torch
from peers import pomegranate, scikit_learn
from scipy import stats
from timing import compare
from workloads import elliptical

import mixfit as mf
from mixfit.sklearn import GaussianMixture

SIZES = [
    (1, 1, 3),
    (1, 12, 6),
    (100, 3, 2),
    (3_000_000, 1, 3),
    (1_000_000, 3, 5),
    (400_000, 9, 7),
    (50_000, 4, 256),
    (5_000, 500, 2),
]


def fitted(d, k):
    """One model, as each library holds it."""
    start, x, _, _ = elliptical(max(40 * k * d, 1000) if d < 100 else 5000, d, k, 0)
    x = x.reshape(len(x), -1)
    ours = mf.fit(start, x, method=mf.ClassicEM(), maxiter=1, atol=0).model
    return ours, scikit_learn(start, x, 1)[0](), pomegranate(start, x, 1)[0]()


def predictions():
    for n, d, k in SIZES:
        ours, theirs, other = fitted(d, k)
        x = ours.sample(n, 0).reshape(n, d)
        for name, *names in [
            ("predict", "predict", "predict"),
            ("predict_proba", "predict_proba", "predict_proba"),
            ("logpdf", "score_samples", "log_probability"),
        ]:
            peers = {
                "scikit-learn": lambda f=getattr(theirs, names[0]), x=x: f(x),
                "pomegranate": lambda f=getattr(other, names[1]), x=x: f(torch.from_numpy(x)),
            }
            yield f"`{name}`, n={n:,}, d={d}, K={k}", lambda f=getattr(ours, name), x=x: f(x), peers
        if n > 1:
            peers = {"scikit-learn": lambda f=theirs.sample, n=n: f(n)}
            yield f"`sample`, n={n:,}, d={d}, K={k}", lambda f=ours.sample, n=n: f(n, 0), peers


def interfaces():
    x = elliptical(400_000, 9, 7, 0).x
    frame = pd.DataFrame(x).add_prefix("x")
    for label, table in [("array", x), ("frame", frame), ("float32", x.astype(np.float32))]:
        ours, theirs = (
            kind(7, random_state=0).fit(table[:5000])
            for kind in (GaussianMixture, sklearn.mixture.GaussianMixture)
        )
        for rows in (table[:1], table):
            name = f"`predict_proba`, {label}, n={len(rows):,}, d=9, K=7"
            peers = {"scikit-learn": lambda f=theirs.predict_proba, x=rows: f(x)}
            yield f"Estimator's {name}", lambda f=ours.predict_proba, x=rows: f(x), peers
            yield name, lambda f=ours.model_.predict_proba, x=rows: f(x), peers


def lazy():
    ours, theirs, _ = fitted(5, 6)
    x = dask.array.from_array(ours.sample(4_000_000, 0), (500_000, 5)).persist()
    blocks = x.map_blocks(theirs.predict_proba, chunks=(x.chunks[0], 6), dtype=float)
    name, peers = (
        "`predict_proba`, Dask, n=4,000,000, d=5, K=6",
        {"scikit-learn by block": blocks.compute},
    )
    yield name, lambda: ours.predict_proba(x).compute(), peers


PREDICT = """
import sys, joblib, pandas
shares = joblib.load(sys.argv[1]).predict_proba(pandas.read_csv(sys.argv[2]).to_numpy())
pandas.DataFrame(shares).assign(label=shares.argmax(axis=1)).to_csv(sys.stdout, index=False)
"""
SAMPLE = """
import sys, joblib, pandas
pandas.DataFrame(joblib.load(sys.argv[1]).sample(int(sys.argv[2]))[0]).to_csv(sys.stdout)
"""


def command_line():
    def python(*arguments):
        command = [sys.executable, *map(str, arguments)]
        return partial(subprocess.run, command, check=True, capture_output=True)

    ours, theirs, _ = fitted(5, 4)
    with tempfile.TemporaryDirectory() as folder:
        json, pickled, table = (Path(folder, name) for name in ("m.json", "m.joblib", "x.csv"))
        mf.save(ours, json)
        joblib.dump(theirs, pickled)
        for n in (500, 300_000):
            np.savetxt(table, ours.sample(n, 0), "%.6f", ",", header="a,b,c,d,e", comments="")
            peers = {"pandas and scikit-learn": python("-c", PREDICT, pickled, table)}
            yield (
                f"`mixfit predict`, n={n:,}",
                python("-m", "mixfit", "predict", json, table),
                peers,
            )
            peers = {"pandas and scikit-learn": python("-c", SAMPLE, pickled, n)}
            yield (
                f"`mixfit sample`, n={n:,}",
                python("-m", "mixfit", "sample", json, "-n", n),
                peers,
            )


def quantiles():
    ours = mf.Mixture([mf.Normal(0, 1), mf.Normal(4, 0.5), mf.Normal(9, 2)], [0.5, 0.3, 0.2])
    parts = [stats.Normal(mu=c.mu, sigma=c.sigma) for c in ours.components]
    theirs = stats.Mixture(parts, weights=ours.weights)
    for n in (1, 100, 200_000):
        q = np.random.default_rng(0).random(n)
        yield f"`icdf`, n={n:,}", lambda q=q: ours.icdf(q), {"SciPy": lambda q=q: theirs.icdf(q)}
        yield f"`cdf`, n={n:,}", lambda q=q: ours.cdf(q), {"SciPy": lambda q=q: theirs.cdf(q)}


def files():
    with tempfile.TemporaryDirectory() as folder:
        json, pickled = Path(folder, "model.json"), Path(folder, "model.joblib")
        for d, k in [(2, 3), (20, 30)]:
            ours, theirs, _ = fitted(d, k)
            mf.save(ours, json)
            joblib.dump(theirs, pickled)
            peers = {"joblib, binary": lambda model=theirs: joblib.dump(model, pickled)}
            yield f"`save`, d={d}, K={k}", lambda model=ours: mf.save(model, json), peers
            peers = {"joblib, binary": lambda: joblib.load(pickled)}
            yield f"`load`, d={d}, K={k}", lambda: mf.load(json), peers


if __name__ == "__main__":
    compare(predictions(), interfaces(), lazy(), command_line(), quantiles(), files())
