"""How every benchmark is timed and printed."""

import time


def best_time(call, seconds=1.5):
    """The least wall time of warm calls that take `seconds` in all, and the last call's result."""
    time.sleep(0.3)  # lets the previous library's threads stop spinning
    result, times = call(), []
    while sum(times) < seconds:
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
