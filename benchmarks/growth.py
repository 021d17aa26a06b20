"""What ten times the rows, or ten times the components, costs in time and in memory."""

import tracemalloc
import warnings
from functools import partial

from timing import best_time, header, row
from workloads import elliptical

import mixfit as mf
from mixfit.kernels import memory

CALLS = {
    "5 iterations": lambda m, x: mf.fit(m, x, method=mf.ClassicEM(), maxiter=5, atol=0),
    "5 of stochastic EM": lambda m, x: mf.fit(m, x, method=mf.StochasticEM(), maxiter=5, atol=0),
    "Default fit": lambda m, x: mf.fit(mf.Mixture([mf.MultivariateNormal()] * len(m.weights)), x),
    "`predict`": lambda m, x: m.predict(x),
    "`predict_proba`": lambda m, x: m.predict_proba(x),
    "`sample`": lambda m, x: m.sample(len(x), 0),
}


def cost(call, n, k):
    start, x, _, _ = elliptical(n, 6, k, 0, separation=12.0)
    seconds = best_time(partial(call, start, x), 0.5)[0]
    memory._spare.clear()
    tracemalloc.start()
    call(start, x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    header("From n=300,000, d=6, K=5", "10 n: time", "Memory", "10 K: time", "Memory")
    for name, call in CALLS.items():
        base, *larger = (
            cost(call, *size) for size in [(300_000, 5), (3_000_000, 5), (300_000, 50)]
        )
        row(
            name,
            *(f"{more / less:.1f}" for own in larger for more, less in zip(own, base, strict=True)),
        )
