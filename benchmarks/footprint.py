"""Memory, and the time from a new process to a first answer. Needs Linux."""

import os
import subprocess
import sys
import tempfile
import time

from timing import duration, header, row

MEMORY = """
import resource, numpy as np, mixfit as mf
x = np.random.default_rng(0).standard_normal((10_000_000, 10))
x[:, 0] += np.arange(len(x), dtype=np.uint8) % 16 * np.uint8(8)
before = int(open("/proc/self/statm").read().split()[1]) * resource.getpagesize()
mf.fit(mf.Mixture([mf.MultivariateNormal()] * 16), x)
print((resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 - before) / 1e6)
"""
OURS = """
import mixfit as mf
mf.fit(mf.Mixture([mf.MultivariateNormal()] * 2), mf.datasets.faithful().x)
"""
THEIRS = """
import sys, numpy as np
from sklearn.mixture import GaussianMixture
GaussianMixture(2).fit(np.loadtxt(sys.argv[1], delimiter=",", skiprows=1))
"""


def run(script, **environment):
    table = os.path.join(os.path.dirname(__file__), "../src/mixfit/datasets/faithful.csv")
    began = time.perf_counter()
    output = subprocess.check_output(
        [sys.executable, "-c", script, table], env=os.environ | environment
    )
    return time.perf_counter() - began, output


if __name__ == "__main__":
    header("Measure", "Result")
    with tempfile.TemporaryDirectory() as cache:
        row(
            "First fit ever (Old Faithful), with compilation",
            duration(run(OURS, NUMBA_CACHE_DIR=cache)[0]),
        )
    row("New process: import and fit", duration(min(run(OURS)[0] for _ in range(5))))
    row("The same with scikit-learn", duration(min(run(THEIRS)[0] for _ in range(5))))
    row(
        "Memory added by a fit of 10,000,000 x 10 (800 MB), K=16", f"{float(run(MEMORY)[1]):.0f} MB"
    )
