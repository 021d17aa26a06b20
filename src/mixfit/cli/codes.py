"""Numbers such as -999 that stand for a missing cell, and would get a component to themselves."""

import re

import numpy as np

from ..kernels import Array

FEW_VALUES = 11  # as on a scale from 0 to 10
_NINES = re.compile(r"-?9+[78]?(\.9+)?")


def likely_codes(values: Array, weights: Array | None = None) -> list[float]:
    """The values that repeat, further from the others than those are from each other."""
    seen = np.isfinite(values)
    distinct, which = np.unique(values[seen], return_inverse=True)
    repeated = distinct[np.bincount(which, None if weights is None else weights[seen]) > 1]
    nines = [value for value in repeated.tolist() if _NINES.fullmatch(f"{value:.15g}")]
    suspects = set(nines)
    # Among few values, such as doses, a distant one is ordinary. So is an excess of zeros.
    if len(distinct) > FEW_VALUES:
        suspects |= set(np.intersect1d(repeated, distinct[[0, -1]]).tolist()) - {0}
    others = np.setdiff1d(distinct, list(suspects))
    if len(others) < 2:
        return []
    low, high = others[0], others[-1]
    far = {value for value in suspects if max(low - value, value - high) > high - low}
    # Positive amounts may be so spread that -999 is near them.
    return sorted(far | {value for value in nines if value < 0 <= low})
