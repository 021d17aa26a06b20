"""The start for a model with no mixture in it, which has but one optimum."""

import numpy as np

from ..em.engine import Engine
from ..stacks.stack import Layout, Stack
from .sampling import MOST_OUTLIERS, Sampler
from .starts import Starter
from .variations import loosened

_SAMPLE = 50_000  # rows


def lone_start(layout: Layout, engine: Engine, keep_given: bool, rng: np.random.Generator) -> Stack:
    """An estimate from a sample, which takes in any rows that it would leave impossible."""
    sampler, size = Sampler(engine.data, rng), 0
    for _ in range(10):
        rows, before = sampler.sample(_SAMPLE), size
        start = Starter(layout, rows, keep_given, rng, engine.rules).fresh(1)
        if (size := rows.n) == engine.data.n:
            break
        worst = engine.least_likely(start := loosened(start), MOST_OUTLIERS)
        if (
            size == before
            or np.isfinite(worst.values).all()
            or not sampler.insist_on_outliers(worst)
        ):
            break
    return start
