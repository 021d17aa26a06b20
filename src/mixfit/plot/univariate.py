"""One column against its fitted distribution."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from numpy.typing import ArrayLike

from ..data.weights import SampleWeight
from ..distributions.mixture import Mixture
from ..kernels import Array
from .scene import Column, Fitted, Scene, heights
from .style import DATA, TOTAL, VERBATIM, Key, axes_or_new, component_keys, count_along, legend

Bins = ArrayLike | None  # a count, or edges

_MOST_BARS = 80
_MOST_NOTES = 3


def histogram(
    fitted: Fitted,
    x: object,
    sample_weight: SampleWeight = None,
    *,
    column: Column = 0,
    bins: Bins = None,
    ax: Axes | None = None,
) -> Axes:
    """A column's histogram, under each component's weighted density and their total.

    `fitted` is a result or a model, and `bins` a count or edges. Discrete data get a bar for each
    value. Point masses beside densities are read on an axis of their own, at the right.
    """
    scene = Scene.of(fitted, x, sample_weight)
    return histogram_of(scene, scene.position(column), ax, bins)


def histogram_of(scene: Scene, column: int, ax: Axes | None, bins: Bins = None) -> Axes:
    ax = axes_or_new(ax)
    layers = draw_column(scene, column, ax, bins)
    keys: list[Key] = [(Patch(color=DATA), "data")]
    if scene.marginal([column]) is not None:
        keys += [(Line2D([], [], color=TOTAL), "model"), *component_keys(scene.mixture)]
    legend(layers[-1], keys)
    ax.set_xlabel(scene.title(column), **VERBATIM)
    return ax


def draw_column(scene: Scene, column: int, ax: Axes, bins: Bins = None) -> list[Axes]:
    """Returns the axes drawn on: `ax`, and its twin if there are both masses and densities."""
    observed, model = scene.observed(column), scene.marginal([column])
    cells, index = np.unique(scene.values[observed, column], return_inverse=True)
    counts = np.bincount(index, scene.weights[observed])
    shares, n = counts / counts.sum(), max(counts.sum(), len(index))
    low, high = scene.limits(column)
    shown = (cells >= low) & (cells <= high)
    cells, shares = cells[shown], shares[shown]

    if model is not None and model.discrete:
        _draw_discrete(ax, model, cells, shares, bins)
        return [ax]

    atoms = np.zeros(len(cells), bool)
    if model is not None:
        atoms[:] = heights(model, cells, masses=True).any(axis=0)
    count = int(np.clip(4 * np.cbrt(n), 8, _MOST_BARS))
    tallest = _draw_bins(ax, cells[~atoms], shares[~atoms], bins, count)
    ax.set(xlim=(low, high), ylabel="density")
    if model is None:
        return [ax]

    grid = scene.grid(column, 400)
    curves = heights(model, grid)
    _draw_curves(ax, grid, curves)
    headroom = 1.25 if atoms.any() else 1.08  # so that point masses stand above the density
    if tallest:  # a density may have a pole, which must not flatten the rest
        ax.set_ylim(0, headroom * np.clip(curves.sum(axis=0).max(), tallest, 1.5 * tallest))
    if not atoms.any():
        return [ax]
    twin = ax.twinx()
    _draw_atoms(twin, model, cells[atoms], shares[atoms])
    return [ax, twin]


def _draw_discrete(ax: Axes, model: Mixture, cells: Array, shares: Array, bins: Bins) -> None:
    points = _support(model, cells)
    masses = heights(model, points, masses=True)
    if bins is None and len(points) <= _MOST_BARS:
        spacing = np.diff(points).min() if len(points) > 1 else 1
        ax.bar(cells, shares, 0.8 * spacing, color=DATA)
        ax.plot(points, masses.sum(axis=0), "_", color=TOTAL, markersize=12, markeredgewidth=2)
        _draw_dots(ax, points, masses if len(masses) > 1 else masses[:0])
    else:
        _draw_bins(ax, cells, shares, bins, _MOST_BARS)
        _draw_curves(ax, points, masses)
    count_along(ax)
    ax.set(ylim=(0, None), ylabel="probability")


def _draw_atoms(ax: Axes, model: Mixture, cells: Array, shares: Array) -> None:
    ax.vlines(cells, 0, shares, color="0.6", linewidth=4)
    masses = heights(model, cells, masses=True)
    _draw_dots(ax, cells, masses)
    if len(cells) <= _MOST_NOTES:
        for cell, mass in zip(cells, masses.sum(axis=0), strict=True):
            note = f"P({cell:g}) = {mass:.2g}"
            ax.annotate(note, (cell, mass), (8, 4), textcoords="offset points", fontsize="small")
    ax.spines["top"].set_visible(False)
    ax.set(ylim=(0, 1.05 * ax.get_ylim()[1]), ylabel="probability of a point mass")


def _draw_dots(ax: Axes, points: Array, masses: Array) -> None:
    for k, own in enumerate(masses):
        ax.plot(points[own > 0], own[own > 0], "o", color=f"C{k}", markersize=5)


def _support(model: Mixture, cells: Array) -> Array:
    """The values seen, and possible whole numbers between them."""
    whole = np.linspace(cells[0], cells[-1], 400).round()
    return np.union1d(cells, whole[model.pdf(whole) > 0])


def _draw_bins(ax: Axes, cells: Array, shares: Array, bins: Bins, count: int) -> float:
    """Bars whose areas are shares of all the rows. Returns the greatest height."""
    if not len(cells):
        return 0
    bins = _edges(cells, count) if bins is None else bins
    areas, edges = np.histogram(cells, bins, weights=shares)
    bars = areas / np.diff(edges)
    ax.stairs(bars, edges, fill=True, color=DATA)
    return float(bars.max())


def _edges(cells: Array, count: int) -> Array:
    """About `count` bins, each a whole number of the data's steps: others comb rounded data."""
    span = np.ptp(cells) or abs(cells[0]) / 100 or 1.0
    step = max(np.diff(cells).min(initial=span), 1e-6 * span)
    width = step * np.ceil(span / count / step)
    edges: Array = cells[0] - step / 2 + width * np.arange((span + step / 2) // width + 2)
    return edges


def _draw_curves(ax: Axes, points: Array, curves: Array) -> None:
    ax.plot(points, curves.sum(axis=0), color=TOTAL, linewidth=2.2)
    for k, curve in enumerate(curves if len(curves) > 1 else ()):
        if curve.any():
            ax.plot(points, np.where(curve > 0, curve, np.nan), f"C{k}", linewidth=1.3)
