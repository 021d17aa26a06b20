"""From the components' log-densities to responsibilities and weights.

Component k of mixture m lies in row `k * M + m` of a `(K * M, rows)` matrix.
"""

import numpy as np

from .elementary import exp, log1p
from .jit import Array, inline, kernel, scratch, unsigned
from .lanes import LANES, Lanes, if_equal, if_less, load, splat, store, total

_SPAN = 16 * LANES


@inline
def _exponentiate(
    densities: Array, log_mixing: Array, m: int, step: int, r: int
) -> tuple[Lanes, Lanes]:
    """Turn one mixture's log-densities into terms over the largest. Returns its log, and their sum.

    The largest term is 1 and needs no `exp`, so its turn goes to the first component.
    """
    peak = splat(-np.inf)
    for k in range(len(log_mixing)):
        joint = load(densities, k * step + m, r) + log_mixing[k]
        peak = if_less(peak, joint, joint, peak)
    first_gap = load(densities, m, r) + log_mixing[0] - peak
    first, mass = if_equal(first_gap, 0.0, 1.0, 0.0), splat(0.0)
    for k in range(1, len(log_mixing)):
        gap = load(densities, k * step + m, r) + log_mixing[k] - peak
        term = exp(if_equal(gap, 0.0, first_gap, gap))
        first, term = if_equal(gap, 0.0, term, first), if_equal(gap, 0.0, 1.0, term)
        store(densities, k * step + m, r, term)
        mass += term
    store(densities, m, r, first)
    return peak, if_less(mass + first, 1.0, 1.0, mass + first)


@kernel
def normalize(
    densities: Array, mixing: Array, weights: Array, out: Array
) -> tuple[Array, Array, Array]:
    """Turn log-densities into responsibilities times `(1 or M, rows)` weights, in place.

    The mixtures' own log-densities go to `out`, unless it is empty. Returns weighted sums: of the
    responsibilities `(M, K)`, of those log-densities, and of the log of each row's largest
    responsibility. An impossible row gets only zeros.
    """
    n_mixtures, n_components = mixing.shape
    totals = np.empty(mixing.shape)
    logliks, certainties = np.empty(n_mixtures), np.empty(n_mixtures)
    log_mixing, running = np.empty(n_components), scratch(n_components, LANES)
    held = scratch(2, _SPAN)  # each row's peak; and its mass, then its weight over that
    for m in range(n_mixtures):
        for k in range(n_components):
            log_mixing[k] = np.log(mixing[m, k])
            store(running, k, 0, splat(0.0))
        own, peaks, doubts = m % len(weights), splat(0.0), splat(0.0)
        for start in range(0, weights.shape[1], _SPAN):
            rows = range(0, min(_SPAN, weights.shape[1] - start), LANES)
            product, weighted = splat(1.0), splat(0.0)  # is any weight neither 0 nor 1?
            for r in rows:
                peak, mass = _exponentiate(densities, log_mixing, m, n_mixtures, start + r)
                weight = load(weights, own, start + r)
                store(held, 0, r, peak)
                store(held, 1, r, mass)
                peaks += if_less(0.0, weight, weight * peak, 0.0)
                product *= if_less(0.0, weight, mass, 1.0)
                weighted = if_equal(weight, if_less(0.0, weight, 1.0, 0.0), weighted, 1.0)
            if len(out) or total(weighted):
                for r in rows:
                    log_mass = log1p(load(held, 1, r) - 1.0)
                    doubts += load(weights, own, start + r) * log_mass
                    if len(out):
                        store(out, m, start + r, load(held, 0, r) + log_mass)
            else:  # one log serves them all
                doubts += log1p(product - 1.0)
            for r in rows:
                store(held, 1, r, load(weights, own, start + r) / load(held, 1, r))
            for k in range(n_components):
                shares = load(running, k, 0)
                for r in rows:
                    share = load(densities, k * n_mixtures + m, start + r) * load(held, 1, r)
                    store(densities, k * n_mixtures + m, start + r, share)
                    shares += share
                store(running, k, 0, shares)
        logliks[m], certainties[m] = total(peaks + doubts), -total(doubts)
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
def top(densities: Array, log_mixing: Array) -> tuple[Array, Array]:
    """The argmax and the maximum over components of `densities + log_mixing`."""
    n = densities.shape[1]
    places, peaks, found = np.empty(n, np.int64), np.empty((1, n)), scratch(1, LANES)
    for r in range(0, n, LANES):
        peak, place = splat(-np.inf), splat(0.0)
        for k in range(len(densities)):
            joint = load(densities, k, r) + log_mixing[k]
            place, peak = if_less(peak, joint, k, place), if_less(peak, joint, joint, peak)
        store(peaks, 0, r, peak)
        store(found, 0, 0, place)
        for lane in range(LANES):
            places[unsigned(r + lane)] = found[0, lane]
    return places, peaks


@kernel
def deal(uniforms: Array, cumulative: Array) -> tuple[Array, Array, Array]:
    """A component for each draw; how many each gets; and each draw's place, by component."""
    labels, counts = np.empty(len(uniforms), np.int64), np.zeros(len(cumulative), np.int64)
    for r in range(len(uniforms)):
        low, size = 0, len(cumulative)
        while size > 1:  # a bisection with no branch to mispredict
            half = size // 2
            low += half * (cumulative[unsigned(low + half - 1)] <= uniforms[r])
            size -= half
        labels[r] = low
        counts[low] += 1
    places, ends = np.empty_like(labels), counts.cumsum() - counts
    for r in range(len(labels)):
        places[r] = ends[unsigned(labels[r])]
        ends[unsigned(labels[r])] += 1
    return labels, counts, places
