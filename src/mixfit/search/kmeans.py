"""Partitions of `(d, rows)` data by k-means, taken to several lengths."""

import math
from typing import NamedTuple

import numpy as np

from .. import kernels
from ..kernels import Array

_ITERATIONS = 30
_SEEDING_ROWS, _SEEDING_ROWS_EACH = 3000, 30  # enough to draw seeds from: in all, and for each


class Task(NamedTuple):
    x: Array
    weights: Array  # (1, rows)
    known: Array  # each group's seed row, or -1
    fewest: int  # rows that are of use as a group
    tries: int  # that are affordable
    rng: np.random.Generator


def at_random(task: Task) -> Array:
    """For groups that differ in something other than their centres."""
    return np.asarray(task.rng.integers(len(task.known), size=task.x.shape[1]))


def around_seeds(task: Task) -> Array:
    """Rows go to the nearest seed, which leaves small groups and much variety."""
    labels = np.zeros(task.x.shape[1], int)
    kernels.lloyd(task.x, task.weights, _seeds(task, 1), 0, labels)
    return labels


def converged(task: Task) -> Array:
    """The best of some runs."""
    if task.known.max() >= 0:  # given centres must stay where they are
        return around_seeds(task)
    return min((_run(task) for _ in range(task.tries)), key=lambda run: run[0])[1]


def _run(task: Task) -> tuple[float, Array]:
    x, labels = task.x, np.zeros(task.x.shape[1], int)
    centres = _seeds(task, 2 + int(2 * math.log(len(task.known))))
    cost = kernels.lloyd(x, task.weights, centres, _ITERATIONS, labels)
    sizes = np.bincount(labels, minlength=len(centres))
    if 0 < len(tiny := np.flatnonzero(sizes < task.fewest)) < len(sizes) / 4:
        for small, large in zip(tiny, np.argsort(-sizes), strict=False):  # a second chance
            centres[small] = 0.99 * centres[large] + 0.01 * x[:, np.argmax(labels == large)]
        cost = kernels.lloyd(x, task.weights, centres, _ITERATIONS, labels)
    return cost, labels


def _seeds(task: Task, draws: int) -> Array:
    """Centres as in k-means++, each the best of so many draws."""
    k, order = len(task.known), np.argsort(task.known < 0, kind="stable")
    stride = max(task.x.shape[1] // max(_SEEDING_ROWS, _SEEDING_ROWS_EACH * k), 1)
    rows = task.known[order]
    kernels.draw_seeds(task.x, task.weights, rows, task.rng.random((k, draws)), stride)
    return np.ascontiguousarray(task.x[:, rows[order.argsort()]].T)
