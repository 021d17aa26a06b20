"""Missing cells beside scikit-learn on the complete data, and the bootstrap beside R's mclust."""

import shutil
import warnings

import numpy as np
from peers import scikit_learn
from rlang import run_r
from timing import best_time, duration, header, row
from workloads import elliptical

import mixfit as mf

warnings.simplefilter("ignore")
BOOTSTRAP = """
m <- Mclust(x, G = 2, modelNames = "VVV", verbose = FALSE)
run <- function() MclustBootstrap(m, nboot = 999, type = "bs", verbose = FALSE)
cat(min(replicate(3, system.time(run())[3])))
"""


def missing_cells(n, d, k):
    start, x, iterations, _ = elliptical(n, d, k, 10)
    holed = np.where(np.random.default_rng(0).random(x.shape) < 0.1, np.nan, x)
    ours = best_time(
        lambda: mf.fit(start, holed, method=mf.ClassicEM(), maxiter=iterations, atol=0)
    )[0]
    theirs = best_time(scikit_learn(start, x, iterations)[0])[0]
    patterns = len(np.unique(np.isnan(holed), axis=0))
    name = f"An iteration, 10% missing, d={d}, K={k}, n={n:,} ({patterns:,} patterns)"
    row(
        name,
        duration(ours / iterations),
        f"scikit-learn, complete: {duration(theirs / iterations)}",
    )


if __name__ == "__main__":
    header("Work", "mixfit", "Peer")
    missing_cells(100_000, 10, 5)
    missing_cells(20_000, 50, 5)
    x = mf.datasets.faithful().x
    result = mf.fit(mf.Mixture([mf.MultivariateNormal()] * 2), x)
    ours = best_time(lambda: mf.standard_errors(result, x, method="bootstrap"))[0]
    theirs = (
        f"mclust: {duration(float(run_r('mclust', BOOTSTRAP, x)[0]))}"
        if shutil.which("Rscript")
        else ""
    )
    row("999 bootstrap replicates, Old Faithful, K=2", duration(ours), theirs)
