"""The start for a model with no mixture in it, which has but one optimum."""

import numpy as np

from ..model.stack import Stack
from .arena import Arena
from .sampling import outliers, sample
from .starts import fresh

_SAMPLE = 50_000  # rows
_MOST_SAMPLES = 10


def lone_start(arena: Arena) -> Stack:
    """An estimate from a sample, which takes in any rows that it would leave impossible."""
    seed, certain = int(arena.rng.integers(2**63)), np.zeros(0, int)
    for _ in range(_MOST_SAMPLES):
        some = arena.on(sample(arena.data, _SAMPLE, seed, certain))
        start = fresh(some, 1)
        if not some.is_sample:
            break
        start, before = start.loosened(), len(certain)
        if np.isfinite(arena.engine.loglik(start)[0]):
            break
        if len(certain := np.union1d(certain, outliers(arena.engine, start))) == before:
            break
    return start
