"""Many draws, in batches that stay in cache and run on all the cores."""

from collections.abc import Callable

import numpy as np

from ..data.threads import all_threads, map_and_add
from ..kernels import Array

Draw = Callable[[int, np.random.Generator], tuple[Array, ...]]


def in_batches(draw: Draw, n: int, size: int, rng: np.random.Generator) -> tuple[Array, ...]:
    """The arrays of `draw(n, rng)`. Each batch has its own seed, so threads change nothing."""
    if n <= 2 * size:
        return draw(n, rng)
    seed, examples = int(rng.integers(2**63)), draw(1, rng)
    outs = tuple(np.empty((n, *example.shape[1:]), example.dtype) for example in examples)

    def fill(start: int) -> None:
        batch = draw(min(size, n - start), np.random.default_rng([seed, start]))
        for out, own in zip(outs, batch, strict=True):
            np.copyto(out[start : start + size], own, casting="same_kind")

    map_and_add(fill, range(0, n, size), all_threads())
    return outs
