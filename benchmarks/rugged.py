"""How often a fit ends within 1 of the best known maximum, on real data that have many."""

import sys
import time
from pathlib import Path

import numpy as np
from timing import duration, header, row

import mixfit as mf

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import cases


def measure(n_starts, n_seeds):
    header(f"n_starts={n_starts}", "Reached", "Time")
    shares = []
    for name, model, x, best in cases.rugged():
        mf.fit(model, x, n_starts=1)  # which loads the kernels
        began = time.perf_counter()
        fits = [mf.fit(model, x, n_starts=n_starts, rng=seed) for seed in range(n_seeds)]
        hits = sum(fit.loglik > best - 1 for fit in fits)
        row(name, f"{hits} of {n_seeds}", duration((time.perf_counter() - began) / n_seeds))
        shares.append(hits / n_seeds)
    row("All", f"{np.mean(shares):.0%}", "")


if __name__ == "__main__":
    for n_starts, n_seeds in [(None, 20), (1000, 3)]:
        if str(n_starts) in (sys.argv[1:] or [str(n_starts)]):
            measure(n_starts, n_seeds)
