"""The 14 covariance models of Celeux and Govaert (1995), built from their three parts.

A covariance is volume * orientation @ shape @ orientation.T, and a code says of each whether it is
Equal across components, Variable, or the Identity. Matrices are diagonal where the orientation is.
"""

from typing import NamedTuple

import numpy as np

from .. import kernels
from ..kernels import Array
from .parameters import by_copy, pool
from .scales import Full, eigh, scale_of

_NAMES = {"full": "VVV", "tied": "EEE", "diag": "VVI", "spherical": "VII"}
# Each comes after all those that are nested in it.
CODES = ("EII", "VII", *(v + s + o for o in "IEV" for s in "EV" for v in "EV"))
_TOLERANCE = 1e-10


def covariance_code(name: object) -> str:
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


class CovarianceModel(NamedTuple):
    code: str
    tied: int  # how many copies "Equal" spans
    rounds: int  # at most, where parts must be estimated in turn

    def estimate(self, scatter: Array, totals: Array, current: Array) -> Array:
        """The most likely covariances, given each copy's scatter, found from `current`."""
        shape, orientation = self.code[1], self.code[2]
        if orientation in ("I", shape):  # the orientation needs no treatment apart from the shape's
            return self._volumes_and_shapes(scatter, totals, current)
        if orientation == "V":
            spectra, axes = eigh(scatter)
            spectra = self._volumes_and_shapes(
                spectra, totals, scale_of(current).volumes()[:, None]
            )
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
            sizes = scale_of(scatter).volumes()
            return scatter * by_copy(
                pool(sizes, count) / pool(totals[:, 0], count) / sizes, scatter
            )
        # A common shape, and the volumes that go with it, each depend on the other.
        volumes = scale_of(current).volumes()
        for _round in range(self.rounds):
            common = pool(scatter / by_copy(volumes, scatter), self.tied)
            common /= by_copy(pool(totals, self.tied), scatter)
            before, volumes = volumes, scale_of(common).mean_ratio(scatter) / totals[:, 0]
            if not (np.abs(volumes / before - 1) > _TOLERANCE).any():
                break
        return common * by_copy(volumes, scatter)

    def _along_common_axes(
        self, scatter: Array, totals: Array, current: Array
    ) -> tuple[Array, Array]:
        # Matrices with common axes pass them on to any blend; the scatter settles the rest.
        blend = np.sqrt(1.0 + np.arange(len(current))[:, None, None] // (len(current) // self.tied))
        guide = blend * _unit_trace(current) + 1e-10 * _unit_trace(scatter)
        axes = eigh(pool(guide, self.tied))[1]
        turned = axes.mT @ scatter @ axes
        for _round in range(self.rounds):
            spectra = self._volumes_and_shapes(Full(turned).diagonal(), totals, current)
            if not kernels.turn_common_axes(turned, 1 / spectra, axes, self.tied) > _TOLERANCE:
                break
        return self._volumes_and_shapes(Full(turned).diagonal(), totals, current), axes


def _unit_trace(matrices: Array) -> Array:
    return matrices / by_copy(Full(matrices).diagonal().sum(axis=1) + 1e-300, matrices)
