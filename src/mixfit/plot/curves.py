"""How a fit, or a choice among fits, was reached."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes

from ..fitting.result import FitResult
from ..inference.selection import Selection
from .style import TOTAL, Key, axes_or_new, count_along, legend, series


def convergence(results: FitResult | Mapping[str, FitResult], *, ax: Axes | None = None) -> Axes:
    """The log-likelihood after each iteration, of one fit or of `{label: fit}`."""
    if not isinstance(results, FitResult | Mapping):
        raise TypeError(f"expected a result or {{label: result}}, not a {type(results).__name__}")
    ax = axes_or_new(ax)
    named = {"": results} if isinstance(results, FitResult) else results
    keys: list[Key] = []
    for label, result in named.items():
        marker = "." if result.n_iter <= 30 else ""
        (line,) = ax.plot(np.arange(1, result.n_iter + 1), result.history, marker=marker)
        if label:
            keys.append((line, label))
    legend(ax, keys)
    ax.ticklabel_format(axis="y", useOffset=False)
    count_along(ax)
    ax.set(xlabel="iteration", ylabel="log-likelihood")
    return ax


def criteria(selection: Selection, *, ax: Axes | None = None) -> Axes:
    """The criterion against K, a curve for each covariance model, with the winner ringed.

    Degenerate and failed fits leave gaps, since their likelihoods cannot be compared.
    """
    ax, criterion = axes_or_new(ax), selection.criterion
    curves: dict[str | None, list[tuple[int, float]]] = {}
    for record in sorted(selection.table, key=lambda record: record["k"]):
        value = np.nan if record["status"] in ("degenerate", "failed") else record[criterion]
        curves.setdefault(record["covariance"], []).append((record["k"], value))
    keys: list[Key] = []
    for number, (covariance, points) in enumerate(curves.items()):
        (line,) = ax.plot(*np.transpose(points), **series(number))
        if covariance is not None:
            keys.append((line, covariance))
    best = next(record for record in selection.table if record["status"] == "best")
    (ring,) = ax.plot(best["k"], best[criterion], "o", color=TOTAL, markersize=12, fillstyle="none")
    legend(ax, [*keys, (ring, "best")])
    count_along(ax)
    ax.set(xlabel="number of components", ylabel=f"{criterion.upper()} (lower is better)")
    return ax
