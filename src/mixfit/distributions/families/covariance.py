"""Covariance models: volume, shape and orientation, each Equal, Variable or the Identity.

Matrices are `(M, d, d)`, or `(M, d)` diagonals where the orientation is the identity.
"""

from typing import Any

import numpy as np

from ...kernels import Array
from ...stacks.step import pool

_NAMES = {"full": "VVV", "tied": "EEE", "diag": "VVI", "spherical": "VII"}
CODES = ("EII", "VII", "EEI", "VVI", "EEE", "VVV")


def covariance_code(name: Any) -> str:
    if not isinstance(name, str) or _NAMES.get(name, name) not in CODES:
        raise ValueError(f"covariance must be one of {', '.join([*_NAMES, *CODES])}, not {name!r}")
    return _NAMES.get(name, name)


def count_parameters(code: str, d: int, tied: int) -> float:
    """The free numbers for each of `tied` components."""
    share = {"V": 1.0, "E": 1 / tied, "I": 0.0}
    sizes = (1, d - 1, d * (d - 1) // 2)
    return sum(share[letter] * size for letter, size in zip(code, sizes, strict=True))


def estimate(code: str, tied: int, scatter: Array, totals: Array, current: Array) -> Array:
    """The covariances that maximise the likelihood, given each component's weighted scatter."""
    count = tied if code[0] == "E" else 1
    if code[1] == "I":
        scatter = scatter.mean(axis=1, keepdims=True).repeat(scatter.shape[1], axis=1)
    return pool(scatter, count) / by_copy(pool(totals, count), scatter)


def by_copy(values: Array, matrices: Array) -> Array:
    """One number a copy, shaped to broadcast against the matrices."""
    return values.reshape(-1, *(1,) * (matrices.ndim - 1))


def diagonal(matrices: Array) -> Array:
    return matrices if matrices.ndim == 2 else matrices.diagonal(axis1=1, axis2=2)


def outer(vectors: Array, others: Array, like: Array) -> Array:
    return vectors * others if like.ndim == 2 else vectors[:, :, None] * others[:, None, :]


def widen(matrices: Array, floor: Array) -> tuple[Array, Array]:
    """The most likely matrices that are nowhere narrower than a spread of `floor` in each column.

    Also returns each column's part in the directions that had to be widened.
    """
    matrices = np.nan_to_num(matrices)
    if matrices.ndim == 2:
        return np.maximum(matrices, floor**2), matrices <= floor**2
    unit = np.maximum(floor, 3e-6 * np.sqrt(np.abs(diagonal(matrices))))  # or rounding undoes it
    units = outer(unit, unit, matrices)
    values, vectors = np.linalg.eigh(matrices / units)
    added = (vectors * np.maximum(1 - values, 0)[:, None, :]) @ vectors.mT
    return matrices + (added + added.mT) / 2 * units, (vectors**2 * (values <= 1)[:, None]).sum(
        axis=2
    )
