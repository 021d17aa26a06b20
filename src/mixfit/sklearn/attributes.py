"""Fitted attributes are plain arrays that users edit, so a model is checked against them."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

import mixfit as mf

from ..kernels import Array

Attributes = tuple[str, ...]


class Snapshot:
    """Some attributes of an estimator, as they were."""

    def __init__(self, estimator: object, names: Iterable[str]) -> None:
        arrays = {name: _array(estimator, name) for name in names}
        self._shapes = {name: array.shape for name, array in arrays.items()}
        self._bytes = {name: bytearray(array.data) for name, array in arrays.items()}

    def matches(self, estimator: object, names: Iterable[str]) -> bool:
        """Bytes are compared in place, which is several times as fast as comparing arrays."""
        for name in names:
            array = _array(estimator, name)
            if self._shapes.get(name) != array.shape or self._bytes[name] != array.data:
                return False
        return True


class Reading(NamedTuple):
    """The model that the attributes in `snapshot` describe."""

    model: mf.Mixture
    snapshot: Snapshot
    log_mass: float = 0.0  # the log of the sum of `weights_`, which the model's are divided by


def checked_array(estimator: object, name: str, shape: tuple[int, ...]) -> Array:
    values = np.asarray(getattr(estimator, name), float)
    if values.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, not {values.shape}")
    return values


def checked_weights(weights: ArrayLike) -> Array:
    values = np.asarray(weights, float)
    if values.ndim != 1 or not (0 < values.sum() < np.inf and values.min() >= 0):
        raise ValueError(f"weights_ must be finite numbers, at least 0 and not all 0, not {values}")
    return values


def _array(estimator: object, name: str) -> Array:
    try:
        return np.ascontiguousarray(getattr(estimator, name, None), float)
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be an array of numbers") from None
