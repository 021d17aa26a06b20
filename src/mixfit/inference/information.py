"""The covariance of a fit's coordinates, from finite differences of the log-likelihood.

A difference counts only if it stands well above the log-likelihood's rounding, which is measured,
and if half the step gives the same curvature. Along a ridge, where the curvature is a small
remainder of large ones, it is taken again with a step along the ridge itself.

All the trial points of a batch are starts of one stack, so they cost one pass together.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy.linalg import qr

from ..em.engine import Engine
from ..fitting.scores import score_variances
from ..fitting.tangent import Tangent
from ..kernels import Array
from ..model.stack import Stack

_STEP = 0.02  # in standard errors
_KINKED_STEP = 3.0  # wide enough to average over the corners that single rows make
_CLEAR = 1e2  # roundings in the least difference that counts; its square is plenty
_ROUNDS = 4  # of following ridges: each finds their directions to two more digits or better
_BATCH = 2**22  # numbers in the trial models of one pass


class RoundingError(ValueError):
    """The log-likelihood has too few digits for its differences to mean anything."""


class Information:
    """Coordinates are scaled so that a step of 1 in any one of them is the difference taken."""

    def __init__(self, engine: Engine, tangent: Tangent) -> None:
        self._engine, self._tangent, data = engine, tangent, engine.data
        self._peak = self._logliks(np.zeros((1, len(tangent.limits))))[0]
        longest = np.minimum(tangent.limits / np.sqrt(data.n), 1e-2)
        modest = self._sized(np.diag(longest), data.total, longest).diagonal()
        self._rounding = self._measure_rounding(modest)
        # A drop errs by rounding / drop, and by drop / total for the width of its step.
        self._precision = max(math.sqrt(self._rounding / data.total), _CLEAR**-2)
        if self._precision > 1 / (3 * _CLEAR):  # steps are sized to a third of the drop wanted
            raise RoundingError(
                "rounding hides the curvature of this likelihood, because a component is so "
                'narrow beside its values; use method="bootstrap", or shift the data toward 0'
            )
        self._least_drop = self._rounding / self._precision
        wanted = np.where(tangent.kinked, _KINKED_STEP, _STEP) ** 2 * data.unit
        self.steps = self._sized(np.diag(modest), wanted + self._least_drop, tangent.limits)

    def covariance_root(self, sandwich: bool) -> tuple[Array, Array]:
        """R with `R @ R.T` the covariance; and, as columns, the undetermined directions."""
        tangent, lengths = self._tangent, self.steps.diagonal()
        steps, information, flat = self._curvatures()
        scale, values, vectors = _spectrum(information)
        sound = values > self._precision
        root = scale * vectors[:, sound] / np.sqrt(values[sound])
        self._require_a_maximum(steps, information.diagonal(), root)
        # An error beyond a coordinate's natural range, such as 5 times a scale, says nothing.
        errors = np.linalg.norm(steps.T @ root, axis=1)
        errors *= math.sqrt(self._engine.data.unit)
        vague = errors > 3 * np.where(tangent.tails, 0.5, tangent.limits)
        undetermined = np.r_[self.steps[vague], flat, (scale * vectors[:, ~sound]).T @ steps]
        undetermined /= lengths
        undetermined /= np.linalg.norm(undetermined, axis=1, keepdims=True)
        if sandwich and len(steps):
            values, axes = np.linalg.eigh(score_variances(self._engine, tangent, steps).by_design)
            root = root @ root.T @ axes * np.sqrt(np.maximum(values, 0.0))
        return (steps / lengths).T @ root, undetermined.T

    def jacobian(self, function: Callable[[Stack, int], Array]) -> Array:
        """`(values, coordinates)` derivatives of a function of a stack and one of its starts."""
        lengths = self.steps.diagonal()
        short = self._tangent.exact(np.maximum(lengths / 100, self._tangent.resolution))
        stack = self._tangent.at(np.r_[np.diag(short), -np.diag(short)])
        ahead, behind = np.split(np.array([function(stack, s) for s in range(stack.n_starts)]), 2)
        jacobian: Array = np.nan_to_num(ahead - behind).T * (lengths / short / 2)
        return jacobian

    def _logliks(self, offsets: Array) -> Array:
        size = max(
            _BATCH // (1024 * self._tangent.at(offsets[:1]).layout.n_members + offsets.shape[1]), 1
        )
        batches = (offsets[i : i + size] for i in range(0, len(offsets), size))
        return np.concatenate([[], *(self._engine.loglik(self._tangent.at(b)) for b in batches)])

    def _drops(self, offsets: Array) -> Array:
        """Minus the second difference along each offset."""
        drops: Array = 2 * self._peak - self._logliks(offsets) - self._logliks(-offsets)
        return drops

    def _measure_rounding(self, lengths: Array) -> float:
        """The drop over steps that change only the parameters' last digits."""
        tiny = np.where(self._tangent.kinked, 0.0, 1e-7 * lengths)
        draws = np.random.default_rng(0).uniform(-1, 1, (8, len(tiny)))
        drops = self._drops(tiny * draws + np.copysign(self._tangent.resolution, draws))
        return float(np.abs(drops[np.isfinite(drops)]).max(initial=np.spacing(abs(self._peak))))

    def _sized(self, steps: Array, wanted: Array | float, limits: Array) -> Array:
        """Each row, stretched until its drop is about as wanted or it reaches a limit."""
        for _ in range(12):
            drops = self._drops(steps)
            drops = np.where(np.isfinite(drops), np.abs(drops), np.inf)
            room = (limits / np.abs(steps)).min(axis=1)
            factors = np.minimum(np.sqrt(wanted / drops).clip(1e-2, 1e2), room)
            if (np.abs(np.log(factors)) < 0.5).all():
                break
            steps = steps * factors[:, None]
        return steps

    def _curvatures(self) -> tuple[Array, Array, Array]:
        """Steps, as rows, and the information in their terms; and the steps that found none."""
        fresh, information = self.steps, np.zeros((0, 0))
        steps = flat = fresh[:0]
        for remaining in reversed(range(_ROUNDS)):
            exact = 2 * self._tangent.exact(fresh / 2)
            own = self._drops(exact)
            parabolic = np.isclose(4 * self._drops(exact / 2), own, rtol=0.1, atol=0)
            curved = np.isfinite(own) & (own > _CLEAR * self._rounding)
            curved &= parabolic | self._kinked(exact)
            steps, flat = np.r_[steps, exact[curved]], np.r_[flat, fresh[~curved]]
            information = self._extended(information, steps, own[curved])
            ridges, replaced = self._ridges(steps, information)
            if not (len(ridges) and remaining):
                break
            # As short as rounding allows, since a ridge may bend.
            fresh = self._sized(ridges, self._least_drop, self._tangent.limits)
            kept = np.delete(np.arange(len(steps)), replaced)
            steps, information = steps[kept], information[np.ix_(kept, kept)]
        return steps, information, flat

    def _kinked(self, steps: Array) -> Array:
        return np.asarray(steps[:, self._tangent.kinked].any(axis=1))

    def _extended(self, known: Array, steps: Array, own: Array) -> Array:
        """The information for all the steps, from that for the first and the others' drops."""
        own = np.r_[known.diagonal(), own]
        information = np.diag(own)
        information[: len(known), : len(known)] = known
        first, second = np.tril_indices(len(steps), -1)
        new = np.flatnonzero(first >= len(known))
        for some in np.array_split(new, 1 + len(new) * steps.shape[1] // _BATCH):
            i, j = first[some], second[some]
            if len(some):
                information[i, j] = information[j, i] = (
                    self._drops(steps[i] + steps[j]) - own[i] - own[j]
                ) / 2
        return information

    def _ridges(self, steps: Array, information: Array) -> tuple[Array, Array]:
        """A step along each ridge; and which of the old steps, one for each, these can replace."""
        smooth = np.flatnonzero(~self._kinked(steps))
        scale, values, vectors = _spectrum(information[np.ix_(smooth, smooth)])
        weak = vectors[:, values < _CLEAR * self._precision].T
        pivots = qr(weak, mode="r", pivoting=True)[1][: len(weak)]
        return weak * scale.T @ steps[smooth] * math.sqrt(self._least_drop), smooth[pivots]

    def _require_a_maximum(self, steps: Array, own: Array, root: Array) -> None:
        whole, half = (self._logliks(s) - self._logliks(-s) for s in (steps, steps / 2))
        score = np.where(self._kinked(steps), 0.0, (8 * half - whole) / 6)  # free of the skew
        gain = max(np.square(score @ root).sum(), (score**2 / own).max(initial=0.0)) / 2
        if gain > 0.5 * self._engine.data.unit + self._rounding:
            raise ValueError(
                "this fit is not at a maximum of the likelihood; refit it by the default method"
            )


def _spectrum(information: Array) -> tuple[Array, Array, Array]:
    """A column of factors that make the diagonal 1; and then the eigenvalues and eigenvectors."""
    scale = information.diagonal()[:, None] ** -0.5
    return scale, *np.linalg.eigh(np.nan_to_num(information * scale * scale.T))
