"""The covariance of a fit's coordinates, from finite differences of the log-likelihood.

All the trial points of a batch are starts of one stack, so they cost one pass together.
"""

from typing import Any

import numpy as np

from ..data import Block
from ..em.engine import Engine
from ..kernels import Array
from .tangent import Tangent

_STEP = 0.02  # in standard errors
_KINKED_STEP = 3.0  # wide enough to average over the corners that single rows make
_BATCH = 2**22  # numbers in the trial models of one pass


class Information:
    """Coordinates are scaled so that a step of 1 in any one of them is the difference taken."""

    def __init__(self, engine: Engine, tangent: Tangent) -> None:
        self._engine, self._tangent, n = engine, tangent, len(tangent.limits)
        self._peak = self._logliks(np.zeros((1, n)))[0]
        wanted = np.where(tangent.kinked, _KINKED_STEP, _STEP) ** 2 * engine.data.unit_scale
        wanted += 1e-10 * abs(self._peak)  # well above the log-likelihood's rounding
        steps = np.minimum(tangent.limits / np.sqrt(engine.data.n), 1e-2)
        for _ in range(12):
            drops = self._drops(np.diag(steps))
            drops = np.where(np.isfinite(drops), np.abs(drops), np.inf)
            factors = np.sqrt(wanted / drops).clip(1e-2, 1e2)
            better = np.minimum(steps * factors, tangent.limits)
            if (np.abs(np.log(better / steps)) < 0.5).all():
                break
            steps = better
        self.steps = np.diag(steps)
        self._own = self._drops(self.steps)
        self.flat = ~(np.isfinite(self._own) & (self._own > 1e-4 * wanted))
        """The coordinates about which the data say nothing."""

    def _logliks(self, offsets: Array) -> Array:
        size = max(
            _BATCH // (1024 * self._tangent.at(offsets[:1]).layout.width + offsets.shape[1]), 1
        )
        batches = (offsets[i : i + size] for i in range(0, len(offsets), size))
        return np.concatenate([[], *(self._engine.loglik(self._tangent.at(b)) for b in batches)])

    def _drops(self, offsets: Array) -> Any:
        """Minus the second difference along each offset."""
        return 2 * self._peak - self._logliks(offsets) - self._logliks(-offsets)

    def covariance_root(self, sandwich: bool) -> tuple[Array, Array]:
        """R with `R @ R.T` the covariance; and, as columns, the undetermined directions."""
        live = np.flatnonzero(~self.flat)
        steps, own = self.steps[live], self._own[live]
        information = np.diag(own)
        first, second = np.tril_indices(len(live), -1)
        for some in np.array_split(np.arange(len(first)), 1 + len(first) * len(live) // _BATCH):
            i, j = first[some], second[some]
            if len(some):
                information[i, j] = information[j, i] = (
                    self._drops(steps[i] + steps[j]) - own[i] - own[j]
                ) / 2
        scale = own[:, None] ** -0.5
        values, vectors = np.linalg.eigh(np.nan_to_num(information * scale * scale.T))
        sound = values > 1e-7
        root = scale * vectors[:, sound] / np.sqrt(values[sound])
        embed, tangent = np.eye(len(self.flat)), self._tangent
        self._require_a_maximum(live, root)
        # An error beyond a coordinate's natural range, such as 5 times a scale, says nothing.
        errors = np.linalg.norm(embed[:, live] @ root, axis=1) * self.steps.diagonal()
        vague = self.flat | (errors > 3 * np.where(tangent.tails, 0.5, tangent.limits))
        if sandwich:
            values, axes = np.linalg.eigh(self._outer_scores(steps))
            root = root @ root.T @ axes * np.sqrt(np.maximum(values, 0.0))
        return embed[:, live] @ root, np.c_[embed[:, vague], embed[:, live] @ vectors[:, ~sound]]

    def _require_a_maximum(self, live: Array, root: Array) -> None:
        steps = self.steps[live]
        score = (
            np.where(self._tangent.kinked[live], 0.0, self._logliks(steps) - self._logliks(-steps))
            / 2
        )
        gain = max(np.square(score @ root).sum(), (score**2 / self._own[live]).max(initial=0.0)) / 2
        if gain > 0.5 * max(self._engine.data.unit, 1.0):
            raise ValueError(
                "this fit is not at a maximum of the likelihood; refit it by the default method"
            )

    def _outer_scores(self, steps: Array) -> Any:
        stack = self._tangent.at(np.r_[steps, -steps])
        log_recorded = self._engine.log_recorded(stack)[:, None]

        def outer(block: Block) -> Any:
            ahead, behind = np.split(stack.evaluate(block)[0] - log_recorded, 2)
            scores = (ahead - behind) / 2
            return (scores * block.weights) @ scores.T

        return self._engine.map(outer, stack)
