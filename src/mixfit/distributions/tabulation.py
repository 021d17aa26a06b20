"""A model's parameters as a table, with a column for each component, in text or HTML."""

import html
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np

from .base import Distribution, show
from .composite import Composite
from .foreign import Foreign
from .mixture import Mixture
from .product import Product

_MOST_ROWS, _MOST_COMPONENTS = 60, 12


def _cells(
    model: Distribution, names: Sequence[str], prefix: str = ""
) -> Iterator[tuple[str, str]]:
    """Labelled values. `names` are those of the model's columns."""
    if isinstance(model, Product):
        for factor, span in zip(model._children, model._spans(range(len(names))), strict=True):
            own = [names[j] for j in span]
            yield from _cells(factor, own, f"{prefix}{', '.join(own)}: ")
        return
    yield f"{prefix}family", repr(model) if isinstance(model, Foreign) else model._name
    if isinstance(model, Mixture):
        for k, (weight, component) in enumerate(zip(model.weights, model._children, strict=True)):
            yield f"{prefix}[{k}] weight", show(weight)
            yield from _cells(component, names, f"{prefix}[{k}] ")
    for name, parameter in (
        () if isinstance(model, Foreign | Composite) else model._parameters.items()
    ):
        value, mark = model.__dict__[name], " (fixed)" * (name in model.fixed)
        labels = [str(level) for level in getattr(model, "categories", None) or names]
        if value is None:
            yield prefix + name, ""
            continue
        spread = model._spread_about(name)
        if not parameter.rank:
            yield prefix + name, show(float(value), spread) + mark
            continue
        for index, element in np.ndenumerate(value):
            text = show(element, np.broadcast_to(spread, value.shape)[index]) + mark
            index = index * 2 if len(index) < parameter.rank else index
            if index[0] <= index[-1]:
                yield f"{prefix}{name}[{', '.join(labels[i] for i in index)}]", text


def tabulate(model: Distribution) -> list[list[str]]:
    """Rows of text, the first of which is the header."""
    names = model.columns or [str(j) for j in range(model._width or 1)]
    parts = model._children[:_MOST_COMPONENTS] if isinstance(model, Mixture) else (model,)
    columns = [dict(islice(_cells(part, names), _MOST_ROWS + 1)) for part in parts]
    labels = list(dict.fromkeys(label for column in columns for label in column))
    rows = [
        [label, *(column.get(label, "") for column in columns)] for label in labels[:_MOST_ROWS]
    ]
    rows += [["...", *[""] * len(parts)]] * (len(labels) > _MOST_ROWS)
    if not isinstance(model, Mixture):
        return [["", ", ".join(model.columns or ()) if len(names) == 1 else ""], *rows]
    header = [
        names[0] if model.columns and len(names) == 1 else "",
        *(f"component {k}" for k in range(len(parts))),
    ]
    rows = [header, ["weight", *map(show, model.weights[: len(parts)])], *rows]
    return [[*row, "..."] for row in rows] if len(parts) < len(model.weights) else rows


def as_text(rows: list[list[str]]) -> str:
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = (
        row[0].ljust(first) + "".join(map(str.rjust, row[1:], (w + 3 for w in widths)))
        for row in rows
    )
    return "\n".join(line.rstrip() for line in lines)


def as_html(caption: str, rows: Sequence[Sequence[Any]]) -> str:
    def line(cells: Sequence[Any], tag: str) -> str:
        # A notebook would also read dollar signs as mathematics.
        escaped = (html.escape(str(cell)).replace("$", "<span>$</span>") for cell in cells)
        return "<tr>" + "".join(f"<{tag}>{cell}</{tag}>" for cell in escaped) + "</tr>"

    heading = html.escape(caption).replace("\n", "<br>")
    body = "".join(line(row, "td") for row in rows[1:])
    return (
        f"<p>{heading}</p><table><thead>{line(rows[0], 'th')}</thead><tbody>{body}</tbody></table>"
    )
