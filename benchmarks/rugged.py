"""How often a fit ends within 1 of the best known maximum, on real data that have many."""

import sys
import time
from pathlib import Path

import numpy as np
from timing import duration, header, row

import mixfit as mf

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import cases

EFFORTS = [(None, 20), (1000, 3)]  # starts, and seeds

if __name__ == "__main__":
    header("Case", "Default", "Time", "`n_starts=1000`", "Time")
    shares = []
    for name, model, x, best in cases.rugged():
        cells = []
        for n_starts, count in EFFORTS:
            began = time.perf_counter()
            fits = [mf.fit(model, x, n_starts=n_starts, rng=seed) for seed in range(count)]
            hits = sum(fit.loglik > best - 1 for fit in fits)
            cells += [f"{hits} of {count}", duration((time.perf_counter() - began) / count)]
            shares.append(hits / count)
        row(name, *cells)
    row("All", f"{np.mean(shares[::2]):.0%}", "", f"{np.mean(shares[1::2]):.0%}", "")
