"""The 14 covariance models of Celeux and Govaert (1995), built from their three parts.

A covariance is volume * orientation @ shape @ orientation.T, and a code says of each whether it is
Equal across components, Variable, or the Identity. Matrices are `(M, d, d)`, or `(M, d)` diagonals
where the orientation is the identity.
"""

from typing import Any, NamedTuple

import numpy as np

from ... import kernels
from ...kernels import Array
from ...stacks.step import pool

_NAMES = {"full": "VVV", "tied": "EEE", "diag": "VVI", "spherical": "VII"}
# Each comes after all those that are nested in it.
CODES = ("EII", "VII", *(v + s + o for o in "IEV" for s in "EV" for v in "EV"))
_TOLERANCE = 1e-10


def covariance_code(name: Any) -> str:
    if not isinstance(name, str) or _NAMES.get(name, name) not in CODES:
        raise ValueError(f"covariance must be one of {', '.join([*_NAMES, *CODES])}, not {name!r}")
    return _NAMES.get(name, name)


def is_nested(inner: str, outer: str) -> bool:
    return all("IEV".index(a) <= "IEV".index(b) for a, b in zip(inner, outer, strict=True))


def count_parameters(code: str, d: int, tied: int) -> float:
    """The free numbers for each of `tied` components."""
    share = {"V": 1.0, "E": 1 / tied, "I": 0.0}
    sizes = (1, d - 1, d * (d - 1) // 2)
    return sum(share[letter] * size for letter, size in zip(code, sizes, strict=True))


class Model(NamedTuple):
    code: str
    tied: int  # how many copies "Equal" spans
    rounds: int  # at most, where parts must be estimated in turn

    def estimate(self, scatter: Array, totals: Array, current: Array) -> Array:
        """The most likely covariances, given each copy's scatter, found from `current`."""
        shape, orientation = self.code[1], self.code[2]
        if orientation in ("I", shape):  # the orientation needs no treatment apart from the shape's
            return self._volumes_and_shapes(scatter, totals, current)
        if orientation == "V":
            spectra, axes = _eigh(scatter)
            spectra = self._volumes_and_shapes(spectra, totals, _volumes(current)[:, None])
        else:
            spectra, axes = self._along_common_axes(scatter, totals, current)
        matrices = (axes * spectra[:, None, :]) @ axes.mT
        return np.asarray((matrices + matrices.mT) / 2)

    def _volumes_and_shapes(self, scatter: Array, totals: Array, current: Array) -> Array:
        volume, shape = self.code[0], self.code[1]
        count = self.tied if volume == "E" else 1
        if shape == "I":
            scatter = scatter.mean(axis=1, keepdims=True).repeat(scatter.shape[1], axis=1)
        if shape in ("I", volume):
            return pool(scatter, count) / by_copy(pool(totals, count), scatter)
        if shape == "V":
            sizes = _volumes(scatter)
            return scatter * by_copy(
                pool(sizes, count) / pool(totals[:, 0], count) / sizes, scatter
            )
        # A common shape, and the volumes that go with it, each depend on the other.
        volumes = _volumes(current)
        for _round in range(self.rounds):
            common = pool(scatter / by_copy(volumes, scatter), self.tied)
            common /= by_copy(pool(totals, self.tied), scatter)
            before, volumes = volumes, _mean_ratio(scatter, common) / totals[:, 0]
            if not (np.abs(volumes / before - 1) > _TOLERANCE).any():
                break
        return common * by_copy(volumes, scatter)

    def _along_common_axes(
        self, scatter: Array, totals: Array, current: Array
    ) -> tuple[Array, Array]:
        # Matrices with common axes pass them on to any blend; the scatter settles the rest.
        blend = np.sqrt(1.0 + np.arange(len(current))[:, None, None] // (len(current) // self.tied))
        guide = blend * _unit_trace(current) + 1e-10 * _unit_trace(scatter)
        axes = _eigh(pool(guide, self.tied))[1]
        turned = axes.mT @ scatter @ axes
        for _round in range(self.rounds):
            spectra = self._volumes_and_shapes(diagonal(turned), totals, current)
            if not kernels.turn_common_axes(turned, 1 / spectra, axes, self.tied) > _TOLERANCE:
                break
        return self._volumes_and_shapes(diagonal(turned), totals, current), axes


def _eigh(matrices: Array) -> Any:
    """A failed start's NaN must not stop the others."""
    return np.linalg.eigh(np.where(np.isfinite(matrices), matrices, 0.0))


def _volumes(matrices: Array) -> Any:
    """The dth root of each determinant."""
    if matrices.ndim == 2:
        return np.exp(np.log(matrices).mean(axis=1))
    return np.exp(2 * kernels.whiten(matrices)[1] / matrices.shape[1])


def _mean_ratio(matrices: Array, others: Array) -> Any:
    """trace(matrix @ inv(other)) / d."""
    if matrices.ndim == 2:
        return (matrices / others).mean(axis=1)
    whiteners = kernels.whiten(others)[0]
    return ((whiteners @ matrices) * whiteners).sum(axis=(1, 2)) / matrices.shape[1]


def _unit_trace(matrices: Array) -> Any:
    return matrices / by_copy(diagonal(matrices).sum(axis=1) + 1e-300, matrices)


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
    values, vectors = _eigh(matrices / units)
    added = (vectors * np.maximum(1 - values, 0)[:, None, :]) @ vectors.mT
    narrow = (vectors**2 * (values <= 1)[:, None]).sum(axis=2)
    return matrices + (added + added.mT) / 2 * units, narrow
