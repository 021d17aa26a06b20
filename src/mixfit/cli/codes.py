"""Numbers such as -999 that stand for a missing cell, and would get a component to themselves."""

import re

import numpy as np

from ..kernels import Array

_CODE = re.compile(r"-?(9+[78]?|77+|88+|99+\.9)|-9+\.9+|-1|-32768")
_STEPS = 3  # 9 is four steps beyond a scale from 1 to 5, and three beyond doses of 1 and 3


def likely_codes(values: Array, weights: Array | None = None) -> list[float]:
    """The values that are written as codes are, repeat, and are cut off from the others."""
    seen = np.isfinite(values)
    distinct, which = np.unique(values[seen], return_inverse=True)
    suspect = np.bincount(which, None if weights is None else weights[seen]) > 1
    suspect[suspect] = [bool(_CODE.fullmatch(f"{value:.15g}")) for value in distinct[suspect]]
    if len(others := np.flatnonzero(~suspect)) < 2:
        return []
    first, last, steps = others[0], others[-1], np.diff(distinct)
    cuts = steps > _STEPS * steps[first:last].max()
    if distinct[0] != -distinct[last]:  # zero cuts too, unless it is the middle, as of -1, 0, 1
        cuts[:first] |= (distinct[:first] < 0) & (distinct[1 : first + 1] >= 0)
    groups = np.r_[0, np.cumsum(cuts)]
    return [float(value) for value in distinct[groups != groups[first]]]
