"""Axes that suit several matrices at once."""

import math

from .jit import Array, inline, kernel


@inline
def _turn(matrix: Array, p: int, q: int, cos: float, sin: float) -> None:
    for i in range(len(matrix)):
        a, b = matrix[i, p], matrix[i, q]
        matrix[i, p], matrix[i, q] = cos * a + sin * b, cos * b - sin * a


@kernel
def turn_common_axes(turned: Array, weights: Array, axes: Array, tied: int) -> float:
    """One sweep of plane rotations, in place; returns the largest angle.

    Each rotation minimises the sum of `weights * diagonal(turned)` over a group of tied copies.
    """
    n_groups, d, largest = len(turned) // tied, turned.shape[1], 0.0
    for group in range(n_groups):
        for p in range(d):
            for q in range(p):
                along = across = 0.0
                for m in range(group, len(turned), n_groups):
                    contrast = weights[m, q] - weights[m, p]
                    along += contrast * (turned[m, p, p] - turned[m, q, q])
                    across += contrast * 2.0 * turned[m, p, q]
                angle = 0.5 * math.atan2(across, along)
                cos, sin, largest = math.cos(angle), math.sin(angle), max(largest, abs(angle))
                for m in range(group, len(turned), n_groups):
                    _turn(axes[m], p, q, cos, sin)
                    _turn(turned[m], p, q, cos, sin)
                    _turn(turned[m].T, p, q, cos, sin)
    return largest
