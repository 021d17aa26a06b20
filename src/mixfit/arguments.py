"""Checks on the plain arguments that many calls take."""

import math
import time
from collections.abc import Iterable
from numbers import Real

import numpy as np

Seed = int | np.random.Generator | None


def as_names(names: Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(sorted(set(names)))


def as_count(value: object, name: str, minimum: int) -> int:
    if not isinstance(value, int | np.integer) or isinstance(value, bool):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    if value < minimum:
        raise ValueError(f"{name} must be at least {minimum}, not {value}")
    return int(value)


def as_deadline(max_time: float | None) -> float:
    """When the time is up, by `time.monotonic`."""
    if max_time is None:
        return math.inf
    if not isinstance(max_time, Real) or isinstance(max_time, bool):
        raise TypeError(f"max_time must be a number of seconds or None, not {max_time!r}")
    if not max_time > 0:
        raise ValueError(f"max_time must be above 0, not {max_time}")
    return time.monotonic() + max_time
