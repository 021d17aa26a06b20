"""How every benchmark is timed and printed."""

import sys
import time
from collections.abc import Callable
from itertools import chain
from typing import NamedTuple


class SelfTimed(NamedTuple):
    seconds: Callable[[], float]


def best_time(call, seconds=1.5):
    """The least wall time of warm calls that take `seconds` in all, and the last call's result."""
    time.sleep(0.3)  # lets the previous library's threads stop spinning
    result, times, end = call(), [], time.perf_counter() + seconds
    while not times or time.perf_counter() < end:
        began = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - began)
    return min(times), result


def duration(seconds):
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1e3:.3g} ms"


def header(*names):
    row(*names)
    row(*["---"] * len(names))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def _seconds(call):
    if isinstance(call, SelfTimed):
        return call.seconds()
    began = time.perf_counter()
    call()
    first = time.perf_counter() - began
    return first if first > 8 else best_time(call, 0.3)[0]


def compare(*groups):
    """Each group yields a name, our call, and the peers' calls by name."""
    results = []
    for name, ours, peers in chain(*groups):
        if not sys.argv[1:] or any(word in name for word in sys.argv[1:]):
            theirs, peer = min((_seconds(call), peer) for peer, call in peers.items())
            own = _seconds(ours)
            results.append((theirs / own, name, duration(own), peer, duration(theirs)))
    header("Call", "mixfit", "Fastest peer", "Its time", "Ratio")
    for ratio, *cells in sorted(results):
        row(*cells, f"{ratio:.1f}" if ratio > 0.5 else f"{ratio:.2f}")
