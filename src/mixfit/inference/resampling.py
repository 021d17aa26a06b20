"""Refitting a model to resampled rows. Replicates are starts that have weights of their own."""

from collections.abc import Iterator
from typing import cast

import numpy as np

from ..data import Block
from ..data.labels import LABEL
from ..distributions.base import Distribution, model_of
from ..distributions.mixture import Mixture
from ..em.engine import Engine
from ..em.stopping import ATOL, Tolerance
from ..kernels import Array
from ..model.stack import Stack
from ..model.tree import MixtureNode
from ..search.policy import Heat
from ..search.race import run_heat

_BATCH = 2**22  # row weights in one batch
_HEATS = (Heat(15, False, 1), *[Heat(40, True, 1)] * 25)


def replicates(
    engine: Engine, fit: Stack, count: int, rng: np.random.Generator
) -> Iterator[Distribution | None]:
    """The models refitted to `count` resamples; None for one that breaks or never converges."""
    data = engine.data
    size, start = max(_BATCH // (data.n * fit.layout.n_members), 1), fit.loosened()
    tolerance = Tolerance(ATOL * data.unit, 0.0)
    for done in range(0, count, size):
        weights = data.rows.resampled(min(size, count - done), rng)
        stack = start.take(np.zeros(len(weights), int))
        for heat in _HEATS:
            own = Engine(data, engine.threads, engine.rules, weights)
            lap = run_heat(own, stack, heat, tolerance, lambda height, _: ~np.isfinite(height))
            stack, converged = lap.update.stack, lap.converged
            broken = ~np.isfinite(lap.best.objective) | (lap.update.collapsed > 0)
            yield from [None] * int(broken.sum())
            if (ready := np.flatnonzero(converged & ~broken)).size:
                yield from _matched(engine, stack.take(ready), fit)
            if not (rest := np.flatnonzero(~converged & ~broken)).size:
                break
            stack, weights = stack.take(rest), weights[rest]
        else:
            yield from [None] * len(weights)


def _matched(engine: Engine, stack: Stack, fit: Stack) -> Iterator[Distribution]:
    """Each model, with its interchangeable components assigned to those of the fit."""
    from scipy.optimize import linear_sum_assignment

    root, original = stack.layout.root, fit.model()
    if not isinstance(root, MixtureNode) or original.fixed or LABEL in engine.data.schema.extras:
        yield from (model_of(stack, start) for start in range(stack.n_starts))
        return

    def overlap(block: Block) -> Array:
        ours, theirs = (root.responsibilities(s.evaluate(block)[1]) for s in (fit, stack))
        return np.einsum("kr,lsr->skl", np.sqrt(ours[:, 0]) * block.weights, np.sqrt(theirs))  # type: ignore[no-any-return]

    kinds = [(c._kind, c.fixed and c) for c in original._children]
    unlike = np.array([[a != b for b in kinds] for a in kinds])
    for start, overlaps in enumerate(engine.map(overlap, stack)):
        model = cast(Mixture, stack.model(start))
        order = linear_sum_assignment(np.where(unlike, np.inf, -overlaps))[1]
        yield model._reordered(order)
