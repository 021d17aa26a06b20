"""Truncation. Within the window, a mixture is a mixture of its components' own truncations.

So each component is fitted to its rows as truncated, the weights that come out are shares of the
recorded rows, and dividing them by each component's chance of the window gives the population's.
Fixed weights cannot take up that change; then the log of the window's probability is bounded by
its tangent, which also parts into one term for each component.

Without a window, each function here changes nothing.
"""

from collections.abc import Callable
from typing import cast

import numpy as np

from ..data.intervals import window_block
from ..drivers import Parameters
from ..drivers.censored import Censored, Ends
from ..kernels import Array
from ..model.slot import Slot
from ..model.stack import Stack


def conditional(loglik: Array, stack: Stack, weight: float) -> Array:
    """Each start's log-likelihood of so many rows, given that they were recorded."""
    if (window := stack.layout.schema.window) is None:
        return loglik
    return loglik - weight * stack.evaluate(window_block(window))[0][:, 0]


def penalty(
    stack: Stack, slot: Slot, totals: Array, weight: float
) -> Callable[[Parameters], Array] | None:
    """What the window adds to the objective of a slot's M-step."""
    if (window := stack.layout.schema.window) is None or not slot.columns:
        return None
    block, driver = window_block(window), cast(Censored[object], slot.driver)
    features = cast(Ends[object], slot.features(block))

    def log_inside(trials: Parameters) -> Array:
        return driver.table(trials, features)[..., :1]

    def exact(trials: Parameters) -> Array:
        inside = log_inside(trials)
        return np.where(inside > -np.inf, -totals * inside, -np.inf)

    fixed = [bool(member.fixed) for node in stack.layout.mixtures for member in node.members]
    if not any(fixed):
        return exact
    if not all(fixed):
        raise ValueError("under truncation, fix the weights of all the nested mixtures or of none")
    expected = stack.expect(block, weight * block.weights)[2][slot.index].weights[:, :1]
    now = log_inside(stack.parameters[slot.index])
    return lambda trials: -expected * np.exp(log_inside(trials) - now)


def to_population(stack: Stack) -> Stack:
    """Turn shares of the recorded rows into weights, innermost mixture first."""
    if (window := stack.layout.schema.window) is None:
        return stack
    for node in stack.layout.mixtures:
        if not node.slot.constraints.fixed:
            inside = node.responsibilities(stack.evaluate(window_block(window))[1])[:, :, 0].T
            weights = np.where(inside > 0, stack.parameters[node.index].weights ** 2 / inside, 0.0)
            weights = np.ascontiguousarray(weights / weights.sum(axis=1, keepdims=True))
            stack = stack.but(node.slot, weights=weights)
    return stack
