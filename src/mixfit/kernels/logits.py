"""Multinomial logits, with `(M, K, terms)` coefficients. Outcome k of copy m is row `k * M + m`."""

import numpy as np

from .jit import Array, kernel, scratch
from .lanes import LANES, load, splat, store, total
from .linear import affine, weighted_sums
from .mixing import normalize

_SPAN = 49 * LANES  # rows whose products stay in cache


@kernel
def _copy_span(design: Array, start: int, terms: Array) -> int:
    """Returns its length. Zeros fill the rest."""
    length: int = min(terms.shape[1], design.shape[1] - start)
    for j in range(len(terms)):
        for r in range(0, terms.shape[1], LANES):
            store(terms, j, r, load(design, j, start + r) if r < length else splat(0.0))
    return length


@kernel
def _softmax(coefficients: Array, terms: Array, ones: Array, logs: Array, chances: Array) -> None:
    """One copy's `chances`. Its `logs` get the logits, and then a last row to take from them."""
    n_outcomes = len(coefficients)
    affine(coefficients, np.zeros(n_outcomes), terms, ones, chances)
    for k in range(n_outcomes):
        for r in range(0, terms.shape[1], LANES):
            store(logs, k, r, load(chances, k, r))
    normalize(chances, np.ones((1, n_outcomes)), ones, logs[n_outcomes:])


@kernel
def log_chances(coefficients: Array, design: Array, out: Array) -> None:
    (n_copies, n_outcomes, size), span = coefficients.shape, min(_SPAN, design.shape[1])
    terms, ones = scratch(size, span), np.ones((1, span))
    logs, chances = scratch(n_outcomes + 1, span), scratch(n_outcomes, span)
    for start in range(0, design.shape[1], span):
        rows = range(0, _copy_span(design, start, terms), LANES)
        for m in range(n_copies):
            _softmax(coefficients[m], terms, ones, logs, chances)
            for k in range(n_outcomes):
                for r in rows:
                    log_chance = load(logs, k, r) - load(logs, n_outcomes, r)
                    store(out, k * n_copies + m, start + r, log_chance)


@kernel
def logit_slopes(coefficients: Array, design: Array, outcomes: Array) -> tuple[Array, Array, Array]:
    """The log-likelihood of these weights, and its derivatives for the outcomes after the first.

    The Hessian is `(M, pairs of outcomes, pairs of terms)`, each in the order of `tril_indices`.
    """
    (n_copies, n_outcomes, size), span = coefficients.shape, min(_SPAN, design.shape[1])
    terms, ones = scratch(size, span), np.ones((1, span))
    logs, chances = scratch(n_outcomes + 1, span), scratch(n_outcomes, span)
    products, seen = scratch(size * (size + 1) // 2, span), scratch(n_outcomes, span)
    pulls, bends = scratch(n_outcomes - 1, span), scratch(n_outcomes * (n_outcomes - 1) // 2, span)
    value, gradient = np.zeros(n_copies), np.zeros((n_copies, len(pulls), size))
    hessian, rows = np.zeros((n_copies, len(bends), len(products))), range(0, span, LANES)
    for start in range(0, design.shape[1], span):
        length = _copy_span(design, start, terms)
        for i in range(size):
            for j in range(i + 1):
                for r in rows:
                    store(products, i * (i + 1) // 2 + j, r, load(terms, i, r) * load(terms, j, r))
        for m in range(n_copies):
            _softmax(coefficients[m], terms, ones, logs, chances)
            loglik = splat(0.0)
            for r in rows:
                weight, pair = splat(0.0), 0
                for k in range(n_outcomes):
                    own = load(outcomes, k * n_copies + m, start + r) if r < length else splat(0.0)
                    store(seen, k, r, own)
                    weight += own
                    loglik += own * (load(logs, k, r) - load(logs, n_outcomes, r))
                for k in range(1, n_outcomes):
                    due = weight * load(chances, k, r)
                    store(pulls, k - 1, r, load(seen, k, r) - due)
                    for j in range(1, k + 1):
                        store(bends, pair, r, due * (load(chances, j, r) - 1.0 * (j == k)))
                        pair += 1
            value[m] += total(loglik)
            gradient[m] += weighted_sums(pulls, terms)
            hessian[m] += weighted_sums(bends, products)
    return value, gradient, hessian
