"""A model along one of its covariates."""

from typing import cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D

from ..data import Intervals, as_table
from ..data.arrays import as_matrix, as_weights
from ..data.covariates import Key, read_columns
from ..data.tables import Table, decoded
from ..data.weights import SampleWeight
from ..distributions.base import Distribution
from ..distributions.mixture import adopt, as_mixture
from ..fitting.result import FitResult
from ..frames import covariates_of
from ..kernels import Array
from .scene import Column, Fitted, position
from .style import VERBATIM, axes_or_new, legend
from .style import Key as Entry

_MOST_POINTS = 3000
_STEPS = 200


def regressions(
    fitted: Fitted,
    x: object,
    sample_weight: SampleWeight = None,
    *,
    covariates: object,
    groups: object = None,
    along: Key | None = None,
    column: Column | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Each component's mean along one covariate, over the rows in their components' colours.

    `along` is by default the covariate with the most values. The others stay at their medians or
    commonest levels, unless they follow from it, as its square does. `column` is the response.
    If only the weights depend on covariates, they are drawn instead.
    """
    mixture = as_mixture(fitted.model if isinstance(fitted, FitResult) else fitted)
    shares = mixture.predict_proba(x, covariates=covariates, groups=groups)
    shares, n = np.asarray(shares), len(shares)
    weights = np.ones(n) if sample_weight is None else as_weights(sample_weight, n)
    keys, trials, coded = covariates_of(mixture)
    columns = cast(dict[Key, Table], read_columns(covariates, keys, n))
    along = _chosen(columns, along, trials)
    grid, path, held = _path(columns, along, along in coded)
    path |= dict.fromkeys(trials, 1)

    ax, levels = axes_or_new(ax), columns[along].levels.get(0)
    if any(component._is_conditional for component in mixture._children):
        table = as_table(x, mixture.columns)
        names = list(
            mixture.columns or table.names or map("column {}".format, range(_width(table)))
        )
        means = np.array([_means(adopt(own), path, len(grid)) for own in mixture.components])
        moves = (means.min(axis=1) < means.max(axis=1)).any(axis=0)
        j = int(moves.argmax()) if column is None else position(names, column)
        values = as_matrix(table.values)[:, j] / (
            columns[trials[0]].values.clip(1) if trials else 1
        )
        censored = _censored(x, table, j)
        _draw_rows(ax, columns[along].values, values, shares.argmax(axis=1), weights, censored)
        curves = list(means[:, :, j])
        ax.set_ylabel(names[j] + (f" / {trials[0]}" if trials else ""), **VERBATIM)
        ax.set_ylim(ax.get_ylim())  # a curve may leave the data far behind
    else:
        curves = list(mixture.weights(path).T)
        ax.set(ylim=(-0.03, 1.03), ylabel="mixing weight")
    entries: list[Entry] = []
    sizes = weights @ shares / weights.sum() if mixture._linears else mixture.weights
    for k, (curve, share) in enumerate(zip(curves, sizes, strict=True)):
        look = "D--" if levels or along in coded else "-"
        (line,) = ax.plot(grid, np.where(np.isfinite(curve), curve, np.nan), look, color=f"C{k}")
        entries += [(line, f"component {k}: {share:.1%}")] * (len(curves) > 1)
    if len(ax.collections) > 1:
        entries.append((Line2D([], [], color="0.4", marker="+", linestyle=""), "censored"))
    legend(ax, entries)
    if levels:
        ax.set_xticks(grid, [str(level) for level in decoded(grid, levels)], **VERBATIM)
    notes = [f"{key} = {value}" for key, value in held.items() if key not in trials]
    notes[4:] = ["..."] * (len(notes) > 4)
    ax.set_xlabel(f"{along}\n(at {', '.join(notes)})" if notes else str(along), **VERBATIM)
    return ax


def _chosen(columns: dict[Key, Table], along: Key | None, trials: list[str]) -> Key:
    if not (keys := [key for key in columns if key not in trials]):
        raise ValueError("this model has no covariate to draw along; use histogram or profiles")
    if along is None:
        return max(keys, key=lambda key: len(np.unique(columns[key].values)))
    if along not in keys:
        raise ValueError(f"along must be one of the model's covariates, {keys}, not {along!r}")
    return along


def _path(
    columns: dict[Key, Table], along: Key, coded: bool
) -> tuple[Array, dict[Key, object], dict[Key, str]]:
    """Points along a covariate, all the covariates there, and those of them that stand still."""
    cells = columns[along].values
    known, firsts = np.unique(cells, return_index=True)
    grid = known if coded or columns[along].levels else np.linspace(known[0], known[-1], _STEPS)
    powers = np.vander((cells - cells.mean()) / (cells.std() or 1), 5)
    path: dict[Key, object] = {}
    held: dict[Key, str] = {}
    for key, (values, _, levels, *_) in columns.items():
        rest = values - powers @ np.linalg.lstsq(powers, values)[0]
        if key == along or rest.var() < 0.01 * values.var():
            own = np.interp(grid, known, values[firsts])
            own = values[firsts][known.searchsorted(grid)] if levels else own
        elif levels:
            codes, counts = np.unique(values, return_counts=True)
            own = np.full(len(grid), codes[counts.argmax()])
            held[key] = str(decoded(own[:1], levels[0])[0])
        else:
            own = np.full(len(grid), np.quantile(values, 0.5, method="lower"))
            held[key] = f"{own[0]:.3g}"
        path[key] = decoded(own, levels[0]) if levels else own
    return grid, path, held


def _width(table: Table) -> int:
    return int(as_matrix(table.values).shape[1])


def _means(model: Distribution, path: dict[Key, object], n: int) -> Array:
    """`(n, columns)`. For a user's family that has no mean, the parameter that varies stands in."""
    try:
        means = np.asarray(model.mean(path) if model._is_conditional else model.mean())
    except NotImplementedError:
        return next((own(path) for own in model._linears.values()), np.full(n, np.nan))[:, None]
    return means.reshape(n, -1) if model._is_conditional else np.tile(means, (n, 1))


def _censored(x: object, table: Table, column: int) -> Array:
    if not isinstance(x, Intervals):
        return np.zeros(len(table.values), bool)
    low, high = (as_matrix(table.extras[end])[:, column] for end in ("low", "high"))
    return low < high


def _draw_rows(
    ax: Axes, cells: Array, values: Array, labels: Array, weights: Array, censored: Array
) -> None:
    rows = np.random.default_rng(0).permutation(np.flatnonzero(weights))[:_MOST_POINTS]
    colours = to_rgba_array([f"C{k}" for k in range(labels.max() + 1)], alpha=0.5)
    areas = (8 if len(rows) > 1000 else 16) * np.minimum(weights / weights[rows].mean(), 20)
    for own, marker in (rows[~censored[rows]], "o"), (rows[censored[rows]], "+"):
        if len(own):
            width = float(marker == "+")
            ax.scatter(
                cells[own], values[own], areas[own], colours[labels[own]], marker=marker, lw=width
            )
