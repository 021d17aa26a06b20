"""How much a fit's score varies from sample to sample."""

from typing import NamedTuple

import numpy as np

from ..data import Block
from ..em.engine import Engine, Pass
from ..em.truncation import conditional
from ..kernels import Array
from .tangent import Tangent

_STEP = 1e-4  # of each coordinate's natural range


class Variances(NamedTuple):
    independent: Array  # were the observations drawn one by one
    by_design: Array  # as they were drawn


def score_variances(engine: Engine, tangent: Tangent, steps: Array) -> Variances:
    """Of the change in log-likelihood over each row of `steps`."""
    data, stack = engine.data, tangent.at(np.r_[steps, -steps])
    design, recorded = data.schema.design, conditional(np.zeros(stack.n_starts), stack, 1.0)
    totals = np.zeros((len(design.strata) if design else 0, len(steps)))

    def products(block: Block) -> Array:
        ahead, behind = np.split(stack.evaluate(block)[0] + recorded[:, None], 2)
        scores = (ahead - behind) / 2
        weighted = scores * block.weights
        scores = block.groups.sums(scores) if block.groups else scores
        if design:
            np.add.at(totals, design.draws[block.index], weighted[:, : block.n].T)
        return np.asarray(weighted * data.schema.weighing.units(block.weights) @ scores.T)

    n_copies = stack.layout.n_members * stack.n_starts
    independent = data.map(products, n_copies, threads=1 if design else engine.threads)
    if not data.schema.weighing.even:
        independent = independent * data.n / max(data.n - 1, 1)
    if design is None:
        return Variances(independent, independent)
    deviations = design.deviations(totals)
    return Variances(independent, deviations.T @ deviations)


def design_effect(at: Pass) -> float:
    """How many times a survey's clusters multiply the variance of the parameters, on average.

    Criteria count each parameter so many times (Lumley and Scott 2015).
    """
    design = at.engine.data.schema.design
    if design is None or not design.clustered:
        return 1.0
    tangent = Tangent(at)
    if not len(tangent.limits):
        return 1.0
    steps = np.diag(np.maximum(_STEP * np.minimum(tangent.limits, 1.0), tangent.resolution))
    variances = np.array(score_variances(at.engine, tangent, steps))
    independent, by_design = np.where(np.isfinite(variances), variances, 0.0)
    scale = 1 / np.sqrt(independent.diagonal()[:, None] + 1e-300)
    sizes, axes = np.linalg.eigh(independent * scale * scale.T)
    whitener = scale * axes[:, sizes > 1e-8] / np.sqrt(sizes[sizes > 1e-8])
    return max(float(np.trace(whitener.T @ by_design @ whitener)) / max(whitener.shape[1], 1), 1.0)
