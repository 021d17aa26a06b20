"""Two columns at a time."""

from collections.abc import Sequence

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.patches import Patch

from ..data.weights import SampleWeight
from ..kernels import Array
from .scene import Column, Fitted, Scene, heights
from .style import VERBATIM, axes_or_new, component_keys, legend
from .univariate import draw_column

_MOST_POINTS = 3000
_MOST_COLUMNS = 5
_COMPONENT_REGIONS = (0.9, 0.5)
_TOTAL_REGIONS = (0.99, 0.9, 0.5)
_SHADES = ("0.95", "0.89", "0.82")


def scatter(
    fitted: Fitted,
    x: object,
    sample_weight: SampleWeight = None,
    *,
    columns: Sequence[Column] = (0, 1),
    ax: Axes | None = None,
) -> Axes:
    """Two columns, with rows coloured by their most probable component and sized by weight.

    Lines enclose 50% and 90% of each component, and shades 50%, 90% and 99% of the whole model.
    At most 3,000 rows are drawn, chosen at random.
    """
    scene = Scene.of(fitted, x, sample_weight)
    chosen = _distinct(scene, columns)
    if len(chosen) != 2:
        raise ValueError(f"a scatter takes two columns, not {len(chosen)}")
    return scatter_of(scene, chosen, ax)


def scatter_of(scene: Scene, columns: list[int], ax: Axes | None) -> Axes:
    ax = axes_or_new(ax)
    _draw_points(scene, columns, ax, area=12)
    shaded = _draw_contours(scene, columns, ax)
    total = [(Patch(color=_SHADES[-1]), "model")] if shaded else []
    legend(ax, [*total, *component_keys(scene.mixture)])
    ax.set_xlabel(scene.title(columns[0]), **VERBATIM)
    ax.set_ylabel(scene.title(columns[1]), **VERBATIM)
    return ax


def pairs(
    fitted: Fitted,
    x: object,
    sample_weight: SampleWeight = None,
    *,
    columns: Sequence[Column] | None = None,
) -> Array:
    """A new grid with a `histogram` of each column, and below them a `scatter` of each pair.

    Shows the first five columns unless `columns` says which. Returns the square array of axes.
    """
    scene = Scene.of(fitted, x, sample_weight)
    return pairs_of(scene, None if columns is None else _distinct(scene, columns))


def pairs_of(scene: Scene, columns: list[int] | None = None) -> Array:
    shown = list(range(len(scene.names)))[:_MOST_COLUMNS] if columns is None else columns
    if (size := len(shown)) < 2:
        raise ValueError(f"a pairs grid takes two columns or more, not {size}")
    figure, axes = plt.subplots(size, size, figsize=(1 + 1.7 * size,) * 2, layout="constrained")
    for (row, place), ax in np.ndenumerate(axes):
        across, up = shown[place], shown[row]
        ax.spines[["top", "right"]].set_visible(False)
        ax.tick_params(labelsize="small", labelbottom=row == size - 1, labelleft=place == 0)
        if place > row:
            ax.set_axis_off()
        elif place == row:
            for layer in draw_column(scene, across, ax):
                layer.set(xlim=scene.limits(across), yticks=[], ylabel="")
        else:
            _draw_points(scene, [across, up], ax, area=5)
            _draw_contours(scene, [across, up], ax)
    for place, column in enumerate(shown):
        title = scene.title(column)
        axes[-1, place].set_xlabel(title, fontsize="small", **VERBATIM)
        axes[place, 0].set_ylabel(title, fontsize="small", **VERBATIM)
    legend(axes[0, -1], component_keys(scene.mixture))
    if columns is None and size < len(scene.names):
        figure.suptitle(f"The first {size} of {len(scene.names)} columns")
    return np.asarray(axes)


def _distinct(scene: Scene, columns: Sequence[Column]) -> list[int]:
    chosen = [scene.position(column) for column in columns]
    if len(set(chosen)) < len(chosen):
        raise ValueError(f"columns must be distinct, not {list(columns)}")
    return chosen


def _draw_points(scene: Scene, columns: list[int], ax: Axes, area: float) -> None:
    rows = np.flatnonzero(scene.observed(columns[0]) & scene.observed(columns[1]))
    if len(rows) > _MOST_POINTS:
        rows = np.random.default_rng(0).choice(rows, _MOST_POINTS, replace=False)
    area, alpha = (area / 2, 0.35) if len(rows) > 1000 else (area, 0.6)  # a crowd hides contours
    colours = to_rgba_array([f"C{k}" for k in range(len(scene.mixture.weights))], alpha=alpha)
    ax.scatter(
        scene.values[rows, columns[0]],
        scene.values[rows, columns[1]],
        s=area * np.minimum(scene.weights[rows] / scene.weights.mean(), 20),
        c=colours[scene.labels[rows]],
        linewidths=0,
    )
    ax.set(xlim=scene.limits(columns[0]), ylim=scene.limits(columns[1]))


def _draw_contours(scene: Scene, columns: list[int], ax: Axes) -> bool:
    """Returns whether there was a density to draw."""
    ordered = sorted(columns)  # a product's marginals are always to be had in this order
    if (model := scene.marginal(ordered)) is None:
        return False
    across, up = (_extended(scene.grid(column, 100)) for column in columns)
    mesh = dict(zip(columns, np.meshgrid(across, up), strict=True))
    points = np.column_stack([mesh[column].ravel() for column in ordered])
    densities = heights(model, points).reshape(-1, len(up), len(across))
    densities[~np.isfinite(densities)] = 0  # at a pole
    areas = np.outer(np.gradient(up), np.gradient(across))

    for k, (weight, density) in enumerate(zip(model.weights, densities, strict=True)):
        if levels := _levels(density, areas, weight * np.array(_COMPONENT_REGIONS)):
            ax.contour(across, up, density, levels, colors=f"C{k}", linewidths=1.2)
    total = densities.sum(axis=0)
    if levels := _levels(total, areas, np.array(_TOTAL_REGIONS)):
        shades = _SHADES[-len(levels) :]
        ax.contourf(across, up, total, [*levels, 2 * total.max()], colors=shades, zorder=0)
    return bool(levels)


def _extended(grid: Array) -> Array:
    """With points beyond both ends, because the mass that lies out of view counts too."""
    beyond = np.ptp(grid) * np.geomspace(0.01, 3, 25)
    return np.concatenate([grid[0] - beyond[::-1], grid, grid[-1] + beyond])


def _levels(density: Array, areas: Array, masses: Array) -> list[float]:
    """The heights above which lie these masses, for those of them that the grid holds."""
    order = np.argsort(-density, axis=None)
    enclosed = np.cumsum((density * areas).flat[order])
    ranks = enclosed.searchsorted(masses[masses < enclosed[-1]])
    levels = density.flat[order[ranks]] * (1 - 1e-9)  # just below a plateau, to outline it
    return sorted(set(levels.tolist()))
