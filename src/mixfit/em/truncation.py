"""Truncation. Within the window, a mixture is a mixture of its components' own truncations.

So each component is fitted to its rows as truncated, the weights that come out are shares of the
recorded rows, and dividing them by each component's chance of the window gives the population's.
Fixed weights cannot take up that change; then the log of the window's probability is bounded by
its tangent, which also parts into one term for each component.
"""

from typing import Any

import numpy as np

from ..data import Data
from ..data.rows import window_of
from ..stacks.stack import Stack


def expected_rows(stack: Stack, data: Data) -> list[Any]:
    """With fixed weights, how many rows the model expects of each slot's copies; else None each."""
    fixed = [cells[0].fixed for node in stack.layout.mixtures for cells in node.slot.members]
    if not any(fixed):
        return [None] * len(stack.parts)
    if not all(fixed):
        raise ValueError("under truncation, fix the weights of all the nested mixtures or of none")
    window = window_of(data.form)
    visit = stack.expect(window, data.total * window.weights, None)[2]
    return [weights[:, :1] for weights in visit.weights]


def to_population(stack: Stack, data: Data) -> None:
    """Turn shares of the recorded rows into weights, in place, innermost mixture first."""
    for node in stack.layout.mixtures:
        if not node.slot.constraints.fixed:
            state = stack.parts[node.index].__dict__
            in_window = node.responsibilities(stack.evaluate(window_of(data.form))[1])[:, :, 0].T
            weights = np.where(in_window > 0, state["weights"] ** 2 / in_window, 0.0)
            state["weights"] = np.ascontiguousarray(weights / weights.sum(axis=1, keepdims=True))
