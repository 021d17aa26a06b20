"""A normal distribution's view of rows that have missing cells.

With the precision matrix P, a row's missing cells m have covariance inv(P[m, m]) given the rest.
So each row costs the cube of its own number of gaps, however many patterns there are.
"""

import numpy as np

from .jit import Array, kernel


@kernel
def fill_gaps(
    x: Array,
    gaps: Array,
    centre: Array,
    precision: Array,
    weights: Array,
    filled: Array,
    extra: Array,
) -> Array:
    """Write each missing cell's conditional mean into `filled`, which has x's other cells.

    `gaps` lists the missing `(row, column)`, by row. Returns half the log-determinant of each row's
    conditional covariance. Given `weights`, it adds their sum of those covariances to `extra`.
    """
    d, end = len(x), 0
    half_log_dets = np.zeros(x.shape[1])
    lower, inverse, offset, solved = np.empty((d, d)), np.empty((d, d)), np.empty(d), np.empty(d)
    while end < len(gaps):
        first, r = end, gaps[end, 0]
        while end < len(gaps) and gaps[end, 0] == r:
            end += 1
        for j in range(d):
            offset[j] = 0.0 if np.isnan(x[j, r]) else x[j, r] - centre[j]
        # Each turn gives a row of the Cholesky factor, of its inverse and of the solution.
        for i in range(end - first):
            column, pull = gaps[first + i, 1], 0.0
            for j in range(d):
                pull -= precision[column, j] * offset[j]
            pivot = precision[column, column]
            for k in range(i):
                entry = precision[column, gaps[first + k, 1]]
                for j in range(k):
                    entry -= lower[i, j] * lower[k, j]
                lower[i, k] = entry = entry * inverse[k, k]
                pivot -= entry * entry
                pull -= entry * solved[k]
            inverse[i, i] = scale = 1.0 / np.sqrt(pivot)
            solved[i] = pull * scale
            half_log_dets[r] += np.log(scale)
            for k in range(i):
                entry = 0.0
                for j in range(k, i):
                    entry -= lower[i, j] * inverse[j, k]
                inverse[i, k] = entry * scale
        for i in range(end - first):
            column, mean = gaps[first + i, 1], 0.0
            for k in range(i, end - first):
                mean += inverse[k, i] * solved[k]
            filled[column, r] = centre[column] + mean
            for j in range(end - first if len(weights) else 0):
                entry = 0.0
                for k in range(max(i, j), end - first):
                    entry += inverse[k, i] * inverse[k, j]
                extra[column, gaps[first + j, 1]] += weights[r] * entry
    return half_log_dets
