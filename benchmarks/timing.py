"""How every benchmark is timed and printed."""

import sys
import time
from collections.abc import Callable
from itertools import chain
from typing import NamedTuple

_LONG = 8.0  # seconds, beside which warming up is nothing


class SelfTimed(NamedTuple):
    seconds: Callable[[], float]


def best_time(call, seconds=1.5):
    """The least wall time of warm calls that take `seconds` in all, and the last call's result."""
    time.sleep(0.3)  # lets the previous library's threads stop spinning
    first, result = _timed(call)
    times, end = [first] * (first > _LONG), time.perf_counter() + seconds * (first <= _LONG)
    while not times or time.perf_counter() < end:
        took, result = _timed(call)
        times.append(took)
    return min(times), result


def _timed(call):
    began, result = time.perf_counter(), call()
    return time.perf_counter() - began, result


def in_turns(*calls, seconds=0.4, rounds=3):
    """Each call's best time. In turns, so that a slow spell of the machine falls on all alike."""
    times = [[best_time(call, seconds)[0] for call in calls] for _ in range(rounds)]
    return [min(own) for own in zip(*times, strict=True)]


def duration(seconds):
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1e3:.3g} ms"


def header(*names):
    row(*names)
    row(*["---"] * len(names))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def _seconds(call):
    return call.seconds() if isinstance(call, SelfTimed) else best_time(call, 0.3)[0]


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
