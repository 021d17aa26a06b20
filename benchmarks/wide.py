"""The default call on wide data and with many components: its time, and its fit to new rows."""

import time
import warnings

import numpy as np
from scipy.fft import dctn
from sklearn import datasets
from sklearn.feature_extraction.image import extract_patches_2d
from sklearn.mixture import GaussianMixture
from timing import duration, header, row

import mixfit as mf


def patches(n, side, rng):
    """From scikit-learn's two photographs, in grey."""
    images = (image.mean(axis=2) for image in datasets.load_sample_images().images)
    some = [extract_patches_2d(i, (side, side), max_patches=n // 2, random_state=0) for i in images]
    return rng.permutation(np.concatenate(some))


def blobs(n, d, k, spread, rng):
    return rng.normal(0, spread, (k, d))[rng.integers(k, size=n)] + rng.normal(size=(n, d))


def jobs(rng):
    """A name, rows of which half are fitted, K and the covariance."""
    digits = datasets.load_digits().data
    noisy = rng.permutation(digits + rng.normal(size=digits.shape))
    yield "Image patches", patches(24_000, 7, rng).reshape(-1, 49), 12, "full"
    cosines = dctn(patches(80_000, 8, rng) + rng.random((80_000, 8, 8)), axes=(1, 2))
    yield "Their cosine transforms", cosines.reshape(-1, 64)[:, :39].copy(), 256, "diag"
    yield "Digits plus N(0, 1)", noisy, 10, "diag"
    yield "Spheres", blobs(80_000, 39, 256, 1.0, rng), 256, "diag"
    yield "Spheres", blobs(40_000, 100, 20, 1.0, rng), 20, "full"
    yield "Spheres", blobs(40_000, 200, 50, 0.5, rng), 50, "diag"


def timed(call):
    time.sleep(0.3)  # lets the previous library's threads stop spinning
    began, result = time.perf_counter(), call()
    return time.perf_counter() - began, result


def measure(name, rows, k, covariance):
    x, new = np.array_split(rows, 2)
    model, runs = mf.Mixture([mf.MultivariateNormal()] * k, covariance=covariance), []
    for seed in range(3):
        ours, result = timed(lambda seed=seed: mf.fit(model, x, rng=seed))
        peer = GaussianMixture(k, covariance_type=covariance, random_state=seed)
        theirs, _ = timed(lambda peer=peer: peer.fit(x))
        runs.append([ours, theirs, result.model.logpdf(new).mean(), peer.score(new)])
    ours, theirs, *scores = np.mean(runs, axis=0)
    job = f"{name}, {len(x):,} x {x.shape[1]}, K={k}, {covariance}"
    row(job, duration(ours), duration(theirs), *(f"{score:.2f}" for score in scores))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    digits, classes = datasets.load_digits(return_X_y=True)
    for covariance in ("full", "diag"):  # which loads the kernels
        mf.fit(mf.Mixture([mf.MultivariateNormal()] * 2, covariance=covariance), digits)
    header("Mean of 3 seeds", "mixfit", "scikit-learn", "Ours on new rows", "Theirs")
    for job in jobs(np.random.default_rng(0)):
        measure(*job)
    single, groups = (
        mf.Mixture([mf.MultivariateNormal()]),
        [digits[classes == c] for c in range(10)],
    )
    ours, _ = timed(lambda: [mf.fit(single, x) for x in groups])
    theirs, _ = timed(lambda: [GaussianMixture().fit(x) for x in groups])
    row("One normal for each of the ten digits", duration(ours), duration(theirs), "", "")
