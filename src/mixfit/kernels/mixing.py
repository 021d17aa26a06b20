"""From the components' log-densities to responsibilities and weights.

Component k of mixture m lies in row `k * M + m` of a `(K * M, rows)` matrix.
"""

import numpy as np

from .elementary import exp, log1p
from .jit import Array, empty, kernel
from .lanes import LANES, if_less, load, splat, store, total


@kernel
def normalize(densities: Array, log_weights: Array, out: Array) -> Array:
    """Turn log-densities into responsibilities, in place, and put the mixtures' own in `out`.

    Returns the log of each row's largest responsibility. An impossible row gets only zeros.
    """
    n_mixtures, n_components = log_weights.shape
    certainty = empty(n_mixtures, out.shape[1])
    for m in range(n_mixtures):
        for r in range(0, out.shape[1], LANES):
            peak = splat(-np.inf)
            for k in range(n_components):
                joint = load(densities, k * n_mixtures + m, r) + log_weights[m, k]
                peak = if_less(peak, joint, joint, peak)
            mass = splat(0.0)
            for k in range(n_components):
                term = exp(load(densities, k * n_mixtures + m, r) + log_weights[m, k] - peak)
                store(densities, k * n_mixtures + m, r, term)
                mass += term
            store(out, m, r, peak)
            store(certainty, m, r, if_less(mass, 1.0, 1.0, mass))
        # A second loop, because two short chains of dependent steps overlap better than one long.
        for r in range(0, out.shape[1], LANES):
            mass = load(certainty, m, r)
            log_mass, scale = log1p(mass - 1.0), 1.0 / mass
            store(out, m, r, load(out, m, r) + log_mass)
            store(certainty, m, r, 0.0 - log_mass)
            for i in range(m, len(densities), n_mixtures):
                store(densities, i, r, load(densities, i, r) * scale)
    return certainty


@kernel
def weigh(responsibilities: Array, weights: Array) -> Array:
    """Multiply by each mixture's row weights, in place. Returns the `(M, K)` totals."""
    n_mixtures = len(weights)
    totals = np.empty((n_mixtures, len(responsibilities) // n_mixtures))
    for i in range(len(responsibilities)):
        k, m = divmod(i, n_mixtures)
        running = splat(0.0)
        for r in range(0, weights.shape[1], LANES):
            share = load(responsibilities, i, r) * load(weights, m, r)
            store(responsibilities, i, r, share)
            running += share
        totals[m, k] = total(running)
    return totals
