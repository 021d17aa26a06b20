"""What the figures have in common to the eye."""

from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from ..distributions.mixture import Mixture

Look = dict[str, Any]  # keywords for matplotlib, each with a type of its own

DATA = "0.82"
TOTAL = "0.15"
VERBATIM: Look = {"parse_math": False, "usetex": False}  # for text that users wrote

Key = tuple[Artist, str]  # an entry of a legend


def axes_or_new(ax: Axes | None, height: float = 4.2) -> Axes:
    if ax is None:
        _, ax = plt.subplots(figsize=(6.4, height), layout="constrained")
        ax.spines[["top", "right"]].set_visible(False)
    return ax


def count_along(ax: Axes) -> None:
    """Tick the horizontal axis at whole numbers."""
    locator = MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10], min_n_ticks=1)
    ax.xaxis.set_major_locator(locator)


def series(k: int) -> Look:
    """The look of the kth line. The marker changes when the ten colours have been used."""
    return {"color": f"C{k}", "marker": "os^Dv"[k // 10 % 5], "markersize": 4}


def component_keys(mixture: Mixture, *, markers: bool = False) -> list[Key]:
    """Each component's number and weight; nothing for a lone one."""
    override: Look = {} if markers else {"marker": ""}
    keys: list[Key] = [
        (Line2D([], [], **series(k) | override), f"component {k}: {weight:.1%}")
        for k, weight in enumerate(mixture.weights)
    ]
    return keys if len(keys) > 1 else []


def legend(ax: Axes, keys: Sequence[Key], *, beside: bool = False) -> None:
    if not keys:
        return
    outside = beside or len(keys) > 8
    box = ax.legend(
        [handle for handle, _ in keys],
        [""] * len(keys),  # filled in below, since matplotlib drops labels that start with "_"
        loc="upper left" if outside else "best",
        bbox_to_anchor=(1, 1) if outside else None,
        ncols=1 + len(keys) // 19,
        fontsize="small",
        edgecolor="none",
    )
    for text, (_, label) in zip(box.get_texts(), keys, strict=True):
        text.set(text=label, **VERBATIM)
