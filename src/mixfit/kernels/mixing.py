"""From the components' log-densities to responsibilities and weights.

Component k of mixture m lies in row `k * M + m` of a `(K * M, rows)` matrix.
"""

import numpy as np

from .elementary import exp, log1p
from .jit import Array, kernel, scratch
from .lanes import LANES, if_less, load, splat, store, total

_SPAN = 16 * LANES


@kernel
def normalize(
    densities: Array, mixing: Array, weights: Array, out: Array
) -> tuple[Array, Array, Array]:
    """Turn log-densities into responsibilities times `(1 or M, rows)` weights, in place.

    The mixtures' own log-densities go to `out`. Returns weighted sums: of the responsibilities
    `(M, K)`, of `out`, and of the log of each row's largest responsibility. An impossible row
    gets only zeros.
    """
    n_mixtures, n_components = mixing.shape
    totals, logliks, certainties = np.empty(mixing.shape), np.empty(len(out)), np.empty(len(out))
    log_mixing = np.empty(n_components)
    running = scratch(n_components, LANES)
    masses = scratch(1, _SPAN)
    for m in range(n_mixtures):
        for k in range(n_components):
            log_mixing[k] = np.log(mixing[m, k])
            store(running, k, 0, splat(0.0))
        loglik = certainty = splat(0.0)
        for start in range(0, out.shape[1], _SPAN):
            stop = min(start + _SPAN, out.shape[1])
            for r in range(start, stop, LANES):
                peak, mass = splat(-np.inf), splat(0.0)
                for k in range(n_components):
                    joint = load(densities, k * n_mixtures + m, r) + log_mixing[k]
                    peak = if_less(peak, joint, joint, peak)
                for k in range(n_components):
                    term = exp(load(densities, k * n_mixtures + m, r) + log_mixing[k] - peak)
                    store(densities, k * n_mixtures + m, r, term)
                    mass += term
                store(out, m, r, peak)
                store(masses, 0, r - start, if_less(mass, 1.0, 1.0, mass))
            # A second loop, because short chains of dependent steps overlap better than one long.
            for r in range(start, stop, LANES):
                mass, weight = load(masses, 0, r - start), load(weights, m % len(weights), r)
                log_mass, scale = log1p(mass - 1.0), weight / mass
                log_density = load(out, m, r) + log_mass
                store(out, m, r, log_density)
                loglik += if_less(0.0, weight, weight * log_density, 0.0)
                certainty -= weight * log_mass
                for k in range(n_components):
                    share = load(densities, k * n_mixtures + m, r) * scale
                    store(densities, k * n_mixtures + m, r, share)
                    store(running, k, 0, load(running, k, 0) + share)
        logliks[m], certainties[m] = total(loglik), total(certainty)
        for k in range(n_components):
            totals[m, k] = total(load(running, k, 0))
    return totals, logliks, certainties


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


@kernel
def top(shares: Array) -> Array:
    """`shares.argmax(axis=0)`."""
    places, found = np.empty(shares.shape[1], np.int64), scratch(1, LANES)
    for r in range(0, shares.shape[1], LANES):
        best, place = load(shares, 0, r), splat(0.0)
        for k in range(1, len(shares)):
            share = load(shares, k, r)
            place, best = if_less(best, share, k, place), if_less(best, share, share, best)
        store(found, 0, 0, place)
        for lane in range(LANES):
            places[np.uintp(r + lane)] = found[0, lane]
    return places


@kernel
def deal(uniforms: Array, cumulative: Array) -> tuple[Array, Array, Array]:
    """A component for each draw; how many each gets; and each draw's place, by component."""
    labels, counts = np.empty(len(uniforms), np.int64), np.zeros(len(cumulative), np.int64)
    for r in range(len(uniforms)):
        low, size = 0, len(cumulative)
        while size > 1:  # a bisection with no branch to mispredict
            half = size // 2
            low += half * (cumulative[np.uintp(low + half - 1)] <= uniforms[r])
            size -= half
        labels[r] = low
        counts[low] += 1
    places, ends = np.empty_like(labels), counts.cumsum() - counts
    for r in range(len(labels)):
        places[r] = ends[np.uintp(labels[r])]
        ends[np.uintp(labels[r])] += 1
    return labels, counts, places
