"""k-means on `(d, rows)` data: seeds as in k-means++, and Lloyd's iterations."""

import numpy as np

from .jit import Array, inline, kernel, scratch, unsigned
from .lanes import LANES, Lanes, if_less, load, registers, splat, store, total

_AT_ONCE = 4  # centres, whose distances are independent chains of work
_NEARER = 1 - 1e-9  # ties on a grid must not hang on rounding


@inline
def _distance(x: Array, r: int, row: int) -> Lanes:
    distance = splat(0.0)
    for j in range(len(x)):
        offset = load(x, j, r) - x[j, unsigned(row)]
        distance += offset * offset
    return distance


@kernel
def draw_seeds(x: Array, weights: Array, seeds: Array, luck: Array, stride: int) -> None:
    """Replace each -1 among `seeds` by a row: of some drawn by their distance from the seeds so
    far, the one that leaves the least. `luck` has the `(seeds, draws)` uniform numbers.

    Only one in `stride` stretches of rows takes part.
    """
    rows, nearest = range(0, x.shape[1], LANES * stride), scratch(1, x.shape[1])
    odds = np.empty(len(rows) * LANES)  # cumulative
    for r in rows:
        store(nearest, 0, r, splat(1e150))
    for k in range(len(seeds)):
        if seeds[k] < 0:
            running, least = 0.0, np.inf
            for place in range(len(odds)):
                row = place // LANES * LANES * stride + place % LANES
                running += weights[0, row] * nearest[0, row]
                odds[place] = running
            for draw in range(luck.shape[1] if k else 1):
                place = 0
                while place < len(odds) - 1 and odds[place] <= luck[k, draw] * running:
                    place += 1
                row, left = place // LANES * LANES * stride + place % LANES, splat(0.0)
                for r in rows:
                    new, old = _distance(x, r, row), load(nearest, 0, r)
                    left += load(weights, 0, r) * if_less(new, old, new, old)
                if draw == 0 or total(left) < least * _NEARER:
                    seeds[k], least = row, total(left)
        for r in rows:
            new, old = _distance(x, r, seeds[k]), load(nearest, 0, r)
            store(nearest, 0, r, if_less(new, old, new, old))


@inline
def _tally(x: Array, weights: Array, row: int, tallies: Array, group: int, sign: float) -> None:
    """A group's tally is of its values, its weight, and its rows that have any."""
    weight, k = sign * weights[0, unsigned(row)], unsigned(group)
    for j in range(len(x)):
        tallies[k, j] += weight * x[j, unsigned(row)]
    tallies[k, len(x)] += weight
    tallies[k, len(x) + 1] += sign * (weight != 0)


@kernel
def lloyd(x: Array, weights: Array, centres: Array, iterations: int, labels: Array) -> float:
    """Label each row by its nearest centre, and move the centres until hardly a label changes.

    Returns the weighted sum of squared distances.
    """
    (d, n), last = x.shape, len(centres) - 1
    found, sums = scratch(1, LANES), registers(_AT_ONCE)
    tallies = np.zeros((last + 1, d + 2))  # kept up as rows move, since few do
    for iteration in range(iterations + 1):
        changes, cost = 0, splat(0.0)
        for r in range(0, n, LANES):
            least, nearest = splat(np.inf), splat(0.0)
            for top in range(0, last + 1, _AT_ONCE):
                for i in range(_AT_ONCE):
                    sums[i] = splat(0.0)
                for j in range(d):
                    column = load(x, j, r)
                    for i in range(_AT_ONCE):
                        offset = column - centres[unsigned(min(top + i, last)), j]
                        sums[i] += offset * offset
                for i in range(_AT_ONCE):
                    nearest = if_less(sums[i], least * _NEARER, top + i, nearest)
                    least = if_less(sums[i], least * _NEARER, sums[i], least)
            cost += load(weights, 0, r) * least
            store(found, 0, 0, nearest)
            for lane in range(LANES):
                row = r + lane
                old, new = labels[unsigned(row)], int(found[0, lane])
                if iteration < iterations and (old != new or not iteration):
                    _tally(x, weights, row, tallies, new, 1.0)
                    if iteration:
                        _tally(x, weights, row, tallies, old, -1.0)
                changes, labels[unsigned(row)] = changes + (old != new), new
        if iteration == iterations or (iteration and changes <= n // 500):
            break
        for k in range(last + 1):
            for j in range(d):  # with no rows it is NaN, and then it gets none
                centres[k, j] = tallies[k, j] / tallies[k, d] if tallies[k, d + 1] else np.nan
    summed: float = total(cost)
    return summed
