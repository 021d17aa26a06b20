"""A distribution's parameters as the arguments of its `repr`, and as the cells of a table."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import numpy as np

from ..drivers.domains import Centre, Domain, Endpoint, Real
from ..drivers.linear import Linear
from ..drivers.scales import scale_of
from ..kernels import Array
from ..model.value import Value
from ..text import show

Cells = Iterator[tuple[str, str]]  # labels and values

_MOST_ROWS = 60


def arguments(value: Value) -> str:
    given = [name for name in value._attributes if value._given(name) is not None]
    shown = [f"{name}={show(value._given(name), _spread_about(value, name))}" for name in given]
    return ", ".join([*shown, f"fixed={list(value.fixed)}"] if value.fixed else shown)


def parameter_cells(value: Value, columns: Sequence[str], prefix: str) -> Cells:
    labels = [str(level) for level in getattr(value, "categories", None) or columns]
    for name, domain in value._parameters.items():
        own, mark = value._given(name), " (fixed)" if name in value.fixed else ""
        if isinstance(own, Linear):
            for index, element in np.ndenumerate(() if own.coef is None else own.coef):
                term = ", ".join([*(labels[i] for i in index[:-1]), own.names[index[-1]]])
                yield f"{prefix}{_link_of(domain)}{name}[{term}]", show(element) + mark
            continue
        spread = _spread_about(value, name)
        if own is None or not domain.ndim:
            yield prefix + name, "" if own is None else show(float(own), spread) + mark
            continue
        for index, element in np.ndenumerate(own):
            text = show(element, np.broadcast_to(spread, own.shape)[index]) + mark
            index = index * 2 if len(index) < domain.ndim else index
            if index[0] <= index[-1]:
                places = (labels[i] if len(labels) == len(own) else str(i) for i in index)
                yield f"{prefix}{name}[{', '.join(places)}]", text


def _link_of(domain: Domain) -> str:
    return ("", "log ", "logit ")[math.isfinite(domain.low) + math.isfinite(domain.high)]


def side_by_side(parts: Iterable[Cells]) -> list[list[str]]:
    """A row for each label, and a column for each part."""
    columns = [dict(islice(cells, _MOST_ROWS + 1)) for cells in parts]
    labels = list(dict.fromkeys(label for column in columns for label in column))
    rows = [[label, *(column.get(label, "") for column in columns)] for label in labels]
    return [*rows[:_MOST_ROWS], ["...", *[""] * len(columns)]] if len(rows) > _MOST_ROWS else rows


def _spread_about(value: Value, name: str) -> Array | float:
    """The spread that a location is printed against: 1 if unknown, infinite for no location."""
    domain, domains = value._attributes[name], value._parameters
    if isinstance(domain, Real):
        if (
            domain.scale not in domains.keys() - value._linears.keys()
            or (scale := value._given(domain.scale or "")) is None
        ):
            return 1.0
        return np.asarray(scale_of(scale[None]).spreads[0] if isinstance(domain, Centre) else scale)
    if not isinstance(domain, Endpoint):
        return math.inf
    ends = [value._given(n) for n, other in domains.items() if isinstance(other, Endpoint)]
    known = [end for end in ends if end is not None] or [0.0]
    return 0.0 if value.discrete else float(np.ptp(known)) or 1.0
