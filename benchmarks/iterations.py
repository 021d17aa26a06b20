"""Classic EM beside the peers: the same start, the same number of iterations, the whole call.

Arguments pick the workloads whose names contain them.
"""

import sys
from functools import partial
from statistics import geometric_mean

from peers import PEERS
from timing import best_time, duration, header, in_turns, row
from workloads import WORKLOADS

import mixfit as mf

# studenttmixture divides each scatter by the sum of u, which is another path to the same optimum.
# pomegranate solves for a gamma's shape only roughly.
AGREEMENT = {"studenttmixture": 2e-3, "pomegranate": 1e-4}


def measure(name, workload):
    start, x, iterations, stand_in = workload
    call = partial(mf.fit, start, x, method=mf.ClassicEM(), maxiter=iterations, atol=0)
    result, calls, times = call(), {}, {}
    for peer, prepare in PEERS.items():
        prepared = prepare(stand_in or start, x.reshape(len(x), -1), iterations)
        if prepared is None or (stand_in and peer != "scikit-learn"):
            continue
        calls[peer], (times[peer], fitted) = prepared[0], best_time(prepared[0], 0.2)
        gap = abs(prepared[1](fitted) / result.loglik - 1)
        if not (stand_in or gap < AGREEMENT.get(peer, 1e-6)):
            sys.exit(f"{name}: {peer}'s log-likelihood differs by a fraction {gap:.1e}")
    fastest = min(times, key=times.get)
    ours, times[fastest] = in_turns(call, calls[fastest], seconds=0.4, rounds=6)
    cells = [duration(times[peer]) if peer in times else "" for peer in PEERS]
    row(f"{name} ({iterations})", duration(ours), *cells, f"{min(times.values()) / ours:.1f}")
    return min(times.values()) / ours


if __name__ == "__main__":
    header("Workload (iterations)", "mixfit", *PEERS, "Ratio")
    chosen = [name for name in WORKLOADS if all(word in name for word in sys.argv[1:])]
    ratios = {name: measure(name, WORKLOADS[name]()) for name in chosen}
    if counted := [ratio for name, ratio in ratios.items() if "Poisson" not in name]:
        row("Geometric mean, without Poisson", *[""] * 5, f"{geometric_mean(counted):.1f}")
