"""Weighted samples that stand in for large data during a search."""

from dataclasses import replace

import numpy as np

from ..data import Block, Data
from ..data.weights import Weighing
from ..em.engine import Engine
from ..kernels import Array
from ..model.stack import Stack
from . import policy

_ROWS_A_GROUP = 10  # a sample has at least as many groups as if they were of this size
_TAIL, _MOST_OUTLIERS = 150, 3000  # rows


def outliers(engine: Engine, fit: Stack) -> Array:
    """The positions of the least likely rows, if they are far less so than a tail should be."""
    worst = engine.least_likely(fit, _MOST_OUTLIERS)
    count = np.clip(np.count_nonzero(worst.values == -np.inf), _TAIL, engine.data.n // 4)
    chosen = np.argsort(worst.values)[: count + 1]
    # In a tail that the model describes, log-densities fall short of a cut by about 1 each.
    ordinary = np.mean(worst.values[chosen[-1]] - worst.values[chosen]) < 2.0
    return np.zeros(0, int) if ordinary else np.sort(worst.positions[chosen])


def sample(data: Data, size: int, seed: int, certain: Array) -> Data:
    """About `size` rows and the `certain` ones, weighted so that their sums estimate the whole's.

    With one seed, a larger sample holds every row of a smaller one.
    """
    size = max(size, round(size * data.total / data.source.observed / _ROWS_A_GROUP))
    if data.n <= policy.WORTH_SAMPLING * size and data.in_memory:
        return data
    if data.n <= policy.WORTH_SAMPLING * size:
        return data.derived("all rows", lambda: Data.of(data.take(np.arange(data.n))))
    stands_for = data.total / size

    def drawn(block: Block) -> Array:
        # A row's luck follows from its position, however the rows are split into blocks.
        luck = np.random.Generator(np.random.PCG64(seed).advance(block.start)).random(block.n)
        weights = 1.0 if block.sample_weights is None else block.sample_weights
        chosen = luck < weights / stands_for
        if block.groups:  # whose first row's luck, and any certain row, stands for them whole
            chosen = chosen * (block.groups.first[: block.n] == np.arange(block.n))
        chosen[block.places(certain)] = True
        return np.flatnonzero(
            block.groups.sums(1.0 * chosen)[: block.n] if block.groups else chosen
        )

    rows, positions = data.pick(drawn)
    own, (least, most) = rows.row_weights(), data.schema.weighing
    is_certain = np.isin(positions, certain)
    if rows.firsts is not None:
        is_certain = rows.by_row(np.logical_or.reduceat(is_certain, rows.firsts))
    weights = np.where(is_certain, own, np.maximum(own, stands_for))
    weighing = Weighing(least if len(certain) else max(least, stands_for), max(most, stands_for))
    return Data.of(replace(rows, schema=rows.schema._replace(weighing=weighing), weights=weights))
