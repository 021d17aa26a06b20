"""The rows of `iterations.py` that arithmetic bounds, beside `dgemm`; and what threads gain."""

import warnings
from functools import partial

import numpy as np
from timing import duration, header, in_turns, row
from workloads import WORKLOADS, elliptical

import mixfit as mf

# The multiplications and additions for a row and component in one iteration: two triangular
# products for a full matrix, two with x and its square for a diagonal, two with x for Bernoullis.
OPERATIONS = {
    "full, d=50, K=10, n=20,000": 2 * 50 * 51,
    "diagonal, d=40, K=64, n=50,000": 8 * 40,
    "Bernoulli product, d=784, K=10, n=20,000": 4 * 784,
}


def iterate(workload, threads=None):
    options = {"method": mf.ClassicEM(), "maxiter": workload.iterations, "atol": 0}
    return partial(mf.fit, workload.start, workload.x, threads=threads, **options)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    matrix = np.random.default_rng(0).random((2000, 2000))
    header("Workload", "GFLOP/s of the whole call", "`dgemm`", "Share")
    for name, operations in OPERATIONS.items():
        workload = WORKLOADS[name]()
        ours, theirs = in_turns(iterate(workload), lambda: matrix @ matrix)
        # Ten iterations take ten M-steps and eleven E-steps.
        count = operations * len(workload.x) * len(workload.start.weights) * 10.5
        rate, peak = count / ours / 1e9, 2 * len(matrix) ** 3 / theirs / 1e9
        row(name, f"{rate:.0f}", f"{peak:.0f}", f"{rate / peak:.0%}")
    print()
    header("5 iterations", "One thread", "Two", "Gain")
    for n, d, k in [(10_000_000, 1, 3), (2_000_000, 10, 8), (100_000, 50, 10)]:
        workload = elliptical(n, d, k, 5)
        one, two = in_turns(iterate(workload, 1), iterate(workload, 2))
        row(f"n={n:,}, d={d}, K={k}", duration(one), duration(two), f"{one / two:.2f}")
