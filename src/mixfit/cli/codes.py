"""Numbers such as -999 that stand for a missing cell, and would get a component to themselves."""

import re
from itertools import product

import numpy as np

from ..kernels import Array

_CODE = re.compile(r"-?(9+[78]?|77+|88+|99+\.9)|-9+\.9+|-1|-32768")
_STEPS = 3  # 9 is four steps beyond a scale from 1 to 5, and three beyond doses of 1 and 3
_FAR_STEPS = 50  # among few values, such as doses, wide gaps are usual
_MANY = 10  # distinct values, whose range then says what is far


def likely_codes(values: Array, weights: Array | None = None) -> list[float]:
    """The values that repeat and are cut off from the others."""
    seen = np.isfinite(values)
    distinct, which = np.unique(values[seen], return_inverse=True)
    repeats = np.bincount(which, None if weights is None else weights[seen]) > 1
    return sorted({*_usual_codes(distinct, repeats), *_far_values(distinct, repeats)})


def _usual_codes(distinct: Array, repeats: Array) -> list[float]:
    """A value that is written as codes are needs only a small gap."""
    suspect = repeats.copy()
    suspect[suspect] = [bool(_CODE.fullmatch(f"{value:.15g}")) for value in distinct[suspect]]
    if len(others := np.flatnonzero(~suspect)) < 2:
        return []
    first, last, steps = others[0], others[-1], np.diff(distinct)
    cuts = steps > _STEPS * steps[first:last].max()
    if distinct[0] != -distinct[last]:  # zero cuts too, unless it is the middle, as of -1, 0, 1
        cuts[:first] |= (distinct[:first] < 0) & (distinct[1 : first + 1] >= 0)
    groups = np.r_[0, np.cumsum(cuts)]
    return [float(value) for value in distinct[groups != groups[first]]]


def _far_values(distinct: Array, repeats: Array) -> list[float]:
    """Up to two at each end, however written. A spike at zero is real."""
    suspect, codes = repeats & (distinct != 0), []
    for low, high in product(range(3), range(len(distinct) - 2, len(distinct) + 1)):
        ends = np.r_[:low, high : len(distinct)]
        if high - low < 2 or not suspect[ends].all():
            continue
        others = distinct[low:high]
        far = np.ptp(others) if len(others) >= _MANY else _FAR_STEPS * np.diff(others).max()
        if (np.maximum(others[0] - distinct[ends], distinct[ends] - others[-1]) > far).all():
            codes += distinct[ends].tolist()
    return codes
