"""What sets the components apart, column by column."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from ..data.tables import code_of
from ..data.weights import SampleWeight
from ..distributions.families.categorical import Categorical
from ..kernels import Array
from .scene import Fitted, Scene, heights, terms
from .style import VERBATIM, axes_or_new, component_keys, legend, series

_MOST_NAMES = 40


class Trait(NamedTuple):
    """A column, or the indicator of one of its levels."""

    name: str
    means: Array  # under each component
    mean: float  # in the data, as is the spread
    spread: float
    binary: bool


def profiles(
    fitted: Fitted, x: object, sample_weight: SampleWeight = None, *, ax: Axes | None = None
) -> Axes:
    """Each component's mean in each column; a `Categorical` column has a row for each level.

    If all columns are binary or categorical, these are probabilities. Otherwise they are put on
    one scale, as standard deviations from the data's mean.
    """
    return profiles_of(Scene.of(fitted, x, sample_weight), ax)


def profiles_of(scene: Scene, ax: Axes | None) -> Axes:
    traits = list(_traits(scene))
    step = -(-len(traits) // _MOST_NAMES)
    ax = axes_or_new(ax, height=max(3, 1 + 0.22 * len(traits) / step))
    if all(trait.binary for trait in traits):
        table = [trait.means for trait in traits]
        ax.set(xlim=(-0.03, 1.03), xlabel="probability")
    else:
        table = [(trait.means - trait.mean) / (trait.spread or 1) for trait in traits]
        ax.axvline(0, color="0.6", linewidth=0.8)
        ax.set_xlabel("standard deviations from the mean of all rows")
    rows = range(len(traits))
    for k, profile in enumerate(np.transpose(table)):
        ax.plot(profile, rows, linewidth=1, **series(k))
    ax.set_yticks(rows[::step], [trait.name for trait in traits[::step]], **VERBATIM)
    ax.set_ylim(len(traits) - 0.5, -0.5)
    ax.grid(axis="y", color="0.92")
    legend(ax, component_keys(scene.mixture, markers=True), beside=True)
    return ax


def _traits(scene: Scene) -> Iterator[Trait]:
    means = np.array([np.atleast_1d(c.mean()) for c in scene.mixture.components])
    for column, name in enumerate(scene.names):
        observed, model = scene.observed(column), scene.marginal([column])
        cells, weights = scene.values[observed, column], scene.weights[observed]
        families = [term for _, term in terms(model) if isinstance(term, Categorical)]
        if model is None or not families:
            yield _trait(name, means[:, column], cells, weights)
            continue
        levels = sorted({level for family in families for level in family.categories})
        codes = np.array([*map(code_of, levels)])
        shares = np.where(model.weights > 0, model.weights, np.nan)
        table = heights(model, codes, masses=True).T
        for level, code, masses in zip(levels, codes, table, strict=True):
            matches = (cells == code) | (cells == np.float32(code))
            yield _trait(f"{name} = {level}", masses / shares, matches, weights)


def _trait(name: str, means: Array, cells: Array, weights: Array) -> Trait:
    mean = np.average(cells, weights=weights)
    spread = np.sqrt(np.average((cells - mean) ** 2, weights=weights))
    return Trait(name, means, mean, spread, bool(np.isin(cells, (0, 1)).all()))
