"""The evidence for components' scatter, if their covariances are drawn from one inverse Wishart.

That prior's scale and degrees of freedom are the likeliest ones, so the components are taken to be
as alike as the data say.
"""

import math

import numpy as np

from .jit import Array, inline, kernel

# The degrees of freedom beyond those that a matrix needs are sought by their log: first in even
# steps from 0, because there may be several peaks, and then in ever smaller ones about the highest.
_STEP, _STEPS, _HALVINGS = 2.0, 7, 4


@inline
def _likeliest_scale(scatter: Array, rows: Array, df: float, scale: float) -> float:
    """Newton's method in the log of the prior's scale, in which the evidence is concave."""
    for _ in range(40):
        slope = bend = 0.0
        for k in range(len(rows)):
            for j in range(scatter.shape[1]):
                share = scatter[k, j] / (df * scale + scatter[k, j])
                slope += df * share - rows[k] * (1 - share)
                bend += (df + rows[k]) * share * (1 - share)
        move = min(max(slope / (bend + 1e-300), -2.0), 2.0)
        scale *= math.exp(move)
        if not abs(move * slope) > 1e-2:
            break
    return scale


@inline
def _evidence(scatter: Array, rows: Array, side: int, df: float, scale: float, out: Array) -> float:
    total = 0.0
    for k in range(len(rows)):
        gammas = determinants = 0.0
        for j in range(side):
            gammas += math.lgamma((df + rows[k] - j) / 2) - math.lgamma((df - j) / 2)
        for j in range(scatter.shape[1]):
            determinants += math.log1p(scatter[k, j] / (df * scale))
        own = gammas / side - rows[k] / 2 * math.log(math.pi * df * scale)
        out[k] = own * scatter.shape[1] - (df + rows[k]) / 2 * determinants
        total += out[k]
    return total


@kernel
def scatter_evidence(scatter: Array, rows: Array, side: int) -> Array:
    """The `(starts, K)` log-densities of centred rows, with the covariances integrated out.

    `scatter` has the `(starts, K, d)` eigenvalues of their sums of squares, in units in which the
    prior's scale is a multiple of the identity. `side` is d for full matrices, and 1 for diagonals.
    """
    evidence, each = np.full(rows.shape, np.nan), np.empty(rows.shape[1])
    for s in range(len(rows)):
        best, peak, scale, best_scale = 0.0, -np.inf, 1.0, 1.0
        for trial in range(_STEPS + 2 * _HALVINGS):
            place = _STEP * trial
            if trial >= _STEPS:
                halvings, direction = divmod(trial - _STEPS, 2)
                place = best + (2 * direction - 1) * _STEP / 2 ** (halvings + 1)
                place, scale = max(place, 0.0), best_scale
            df = side - 1 + math.exp(place)
            scale = _likeliest_scale(scatter[s], rows[s], df, scale)
            value = _evidence(scatter[s], rows[s], side, df, scale, each)
            if not value <= peak:
                best, peak, best_scale = place, value, scale
                for k in range(len(each)):
                    evidence[s, k] = each[k]
    return evidence
