"""`select` over K = 1..9 and all 14 covariance models, beside R's mclust if `Rscript` has it."""

import shutil

from rlang import run_r
from timing import best_time, duration, header, row
from workloads import elliptical

import mixfit as mf

MCLUST = """
times <- replicate(if (nrow(x) < 1000) 5 else 1, system.time(m <<- Mclust(x, verbose = FALSE))[3])
cat(min(times), m$modelName, m$G, -m$bic)
"""


def mclust(x):
    seconds, code, k, bic = run_r("mclust", MCLUST, x)
    return float(seconds), f"{code}, K={k}, {float(bic):.2f}"


if __name__ == "__main__":
    header(
        "Data", "mixfit", "Its winner and BIC", "mclust", "Its winner and BIC", "Our time over its"
    )
    for name, x in [
        ("Old Faithful", mf.datasets.faithful().x),
        ("iris", mf.datasets.iris().x),
        ("n=20,000, d=5", elliptical(20_000, 5, 4, 0).x),
    ]:
        ours, selection = best_time(
            lambda x=x: mf.select(mf.MultivariateNormal(), x, covariance="all")
        )
        model = selection.best.model
        cells = [
            duration(ours),
            f"{model.covariance}, K={len(model.weights)}, {selection.best.bic:.2f}",
        ]
        if shutil.which("Rscript"):
            theirs, winner = mclust(x)
            cells += [duration(theirs), winner, f"{ours / theirs:.2f}"]
        row(name, *cells)
