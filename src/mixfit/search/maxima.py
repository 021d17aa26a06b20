"""The distinct maxima that a search has found, best first."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..model.stack import Stack
from . import policy
from .arena import Arena
from .evidence import Verdict, merits


class Maximum(NamedTuple):
    stack: Stack
    origin: Stack | None  # from where it climbed on these rows
    verdict: Verdict
    starts: frozenset[int]  # the independent starts that led to it


def heads_for(arena: Arena, climber: Verdict, gain: float, peak: Verdict) -> bool:
    """Whether a start is at a maximum; or a few steps below it, with components of its sizes."""
    gap, tolerance = peak.credit - climber.credit, arena.margin
    if not -tolerance < gap < tolerance + policy.NEAR_STEPS * gain:
        return False
    return bool(gap < tolerance or np.abs(peak.sizes - climber.sizes).sum() < policy.NEAR_SIZES)


def ranked(arena: Arena, maxima: Sequence[Maximum]) -> list[Maximum]:
    """Where two are the same, the earlier stands for both."""
    distinct: list[Maximum] = []
    for maximum in maxima:
        for place, other in enumerate(distinct):
            if heads_for(arena, maximum.verdict, 0.0, other.verdict):
                distinct[place] = other._replace(starts=other.starts | maximum.starts)
                break
        else:
            distinct.append(maximum)
    if len(distinct) < 2:
        return distinct
    order = np.argsort(-merits([m.verdict for m in distinct], arena.data.unit), kind="stable")
    return [distinct[place] for place in order[: policy.KEPT]]


def contenders(arena: Arena, maxima: list[Maximum]) -> list[Maximum]:
    """Those that trail the first by no more than a sample's luck could explain."""
    luck = (policy.DECISIVE + arena.layout.complexity / arena.layout.n_components) * arena.data.unit
    merit = merits([maximum.verdict for maximum in maxima], arena.data.unit)
    return [maximum for maximum, own in zip(maxima, merit, strict=True) if own > merit[0] - luck]
