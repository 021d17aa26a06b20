"""Independent columns."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import accumulate, groupby, pairwise
from typing import Self

import numpy as np

from ..data import Columns, Data
from ..kernels import Array
from ..model.layout import Layout
from ..model.slot import Place
from ..model.tree import Children, Node, ProductNode
from .automatic import family_for
from .base import Distribution, Model, Numbers
from .composite import Composite
from .conditional import constant
from .family import Vector
from .fittable import Categories
from .mixture import adopt
from .printing import Cells

Key = str | tuple[str, ...]


class Product(Composite):
    """Independent factors over consecutive columns: p(x) = p1(x[:, 0]) p2(x[:, 1]) ...

    A multivariate factor takes as many columns as it has dimensions. A mixture of products of
    `Categorical` or `Bernoulli` factors is a latent class model.

    A dict picks a data frame's columns by name, with a tuple of names for a multivariate factor.
    With no factors, a fit chooses a family for each column from its values.
    """

    def __init__(self, factors: Iterable[Model] | Mapping[Key, Model] | None = None) -> None:
        self._set(_children=())
        if factors is not None:
            self._adopt(
                factors.values() if isinstance(factors, Mapping) else factors, adopt, "factor"
            )
        if isinstance(factors, Mapping):
            self._take_names([(key,) if isinstance(key, str) else key for key in factors])
        super().__init__()

    def _take_names(self, groups: list[tuple[str, ...]]) -> None:
        if not all(
            isinstance(g, tuple) and all(isinstance(name, str) for name in g) for g in groups
        ):
            raise TypeError("a Product's keys must be column names, or tuples of them")
        names = tuple(name for group in groups for name in group)
        pairs = list(zip(self._children, groups, strict=True))
        sized = [
            f._replace(dim=len(g)) if isinstance(f, Vector) and not f.dim else f for f, g in pairs
        ]
        if len(set(names)) < len(names) or any(
            f._n_columns not in (None, len(g)) for f, g in pairs
        ):
            raise ValueError("name each column once, and give each factor as many as it takes")
        self._set(_children=tuple(sized), _names=names)

    @property
    def factors(self) -> tuple[Model, ...]:
        return tuple(child._released() for child in self._children)

    def __repr__(self) -> str:
        shown = [repr(factor) for factor in self._children[:12]]
        rest = [f"... {len(self._children) - 12} more"] * (len(self._children) > 12)
        if not (self._names and self._children):
            return f"Product([{', '.join(shown + rest)}])" if shown else "Product()"
        groups = (self._names_of(list(span)) or () for span in self._spans(range(len(self._names))))
        pairs = [
            f"{g[0] if len(g) == 1 else g!r}: {factor}"
            for g, factor in zip(groups, shown, strict=False)
        ]
        return f"Product({{{', '.join(pairs + rest)}}})"

    def _cells(self, columns: Sequence[str], prefix: str = "") -> Cells:
        for factor, span in zip(self._children, self._spans(range(len(columns))), strict=True):
            own = [columns[j] for j in span]
            yield from factor._cells(own, f"{prefix}{', '.join(own)}: ")

    def _rebuilt(self, factors: list[Distribution]) -> Self:
        return self._replace(_children=tuple(factors))

    @cached_property
    def _sizes(self) -> list[int | None]:
        """A user's component takes one column unless it has a `dim`."""
        return [f._n_columns or (1 if f._complete else None) for f in self._children]

    @cached_property
    def _n_columns(self) -> int | None:
        return None if None in self._sizes else sum(filter(None, self._sizes)) or None

    @cached_property
    def _kind(self) -> object:
        return Product, *(factor._kind for factor in self._children)

    def _spans(self, columns: Columns) -> list[Columns]:
        """Each factor's columns. One factor of unknown dimension takes what the others leave."""
        rest = len(columns) - sum(filter(None, self._sizes))
        if self._n_columns is None and (self._sizes.count(None) > 1 or rest < 1):
            raise ValueError("give each multivariate factor of a Product its columns, with dim=")
        edges = accumulate((size or rest for size in self._sizes), initial=0)
        return [columns[start:stop] for start, stop in pairwise(edges)]

    def _bound(self, data: Data, columns: Columns, twins: int) -> Self:
        if self._complete:
            return self
        if not self._children:
            return self._rebuilt([family_for(data, j)._bound(data, (j,), 0) for j in columns])
        pairs = zip(self._children, self._spans(columns), strict=True)
        return self._rebuilt([factor._bound(data, span, twins) for factor, span in pairs])

    def _node(self, members: Sequence[Self], place: Place, layout: Layout) -> Node:
        spans, children = self._spans(place.columns), Children()
        incomplete = layout.schema.gaps | layout.schema.censored
        for positions in self._groups:
            first = self._children[positions[0]]
            columnwise = first._columnwise and not first._is_conditional
            if together := [i for i in positions if columnwise and spans[i][0] not in incomplete]:
                joint = place._replace(columns=_compact([spans[i][0] for i in together]))
                cells = [[member._children[i] for i in together] for member in members]
                children.append((together, layout.leaf(cells, joint)))
            for i in sorted(set(positions).difference(together)):
                like, own = (
                    [member._children[i] for member in members],
                    place._replace(columns=spans[i]),
                )
                children.append(([i], like[0]._node(like, own, layout)))
        return ProductNode(members, children)

    def _levels(self, n_columns: int) -> list[Categories]:
        if not self._children:
            return [()] * n_columns
        pairs = zip(self._children, self._spans(range(n_columns)), strict=True)
        return [levels for factor, span in pairs for levels in factor._levels(len(span))]

    def _centre(self, n_columns: int) -> Array:
        pairs = zip(self._children, self._spans(range(n_columns)), strict=True)
        return np.concatenate([constant(factor)._centre(len(span)) for factor, span in pairs])

    def _ordered(self, fitted: Self) -> Self:
        if self._extent[0] == 1:
            return fitted
        pairs = zip(self._children, fitted._children, strict=True)
        return fitted._rebuilt([factor._ordered(its_fit) for factor, its_fit in pairs])

    def _imputed(self, x: Array, rng: np.random.Generator | None) -> Array:
        filled = x.copy()
        for factor, span in zip(self._children, self._spans(range(x.shape[1])), strict=True):
            if np.isnan(own := x[:, list(span)]).any():
                filled[:, list(span)] = factor._imputed(own, rng)
        return filled

    def _marginal(self, columns: list[int]) -> Distribution:
        spans = self._spans(range(self._n_columns or 0))
        owners = [position for position, span in enumerate(spans) for _ in span]
        runs = [
            (i, [c - spans[i][0] for c in run]) for i, run in groupby(columns, owners.__getitem__)
        ]
        if len(dict(runs)) < len(runs):
            raise ValueError("the columns of one multivariate factor must stay next to each other")
        return _product_of([self._children[i]._marginal(own) for i, own in runs])

    def _condition(self, values: dict[int, float]) -> Distribution:
        factors = []
        for factor, span in zip(
            self._children, self._spans(range(self._n_columns or 0)), strict=True
        ):
            own = {i: values[column] for i, column in enumerate(span) if column in values}
            if len(own) < len(span):
                factors.append(factor._condition(own) if own else factor)
        return _product_of(factors)

    def _moments(self) -> tuple[Numbers, Numbers]:
        means, variances = zip(*(factor._moments() for factor in self._children), strict=True)
        return _side_by_side(means), _side_by_side(variances)

    def _cdf(self, x: Array) -> Array:
        return self._children[0]._cdf(x)

    def _icdf(self, q: Array) -> Array:
        return self._children[0]._icdf(q)

    def _draw(self, n: int, rng: np.random.Generator) -> Array:
        return np.column_stack([factor._draw(n, rng) for factor in self._children])

    def _draw_by_row(self, first: Array, rng: np.random.Generator) -> Array:
        return np.column_stack([f._draw_by_row(np.arange(len(first)), rng) for f in self._children])


def _side_by_side(moments: Sequence[Numbers]) -> Array:
    """Of which some may have a row for each row of covariates."""
    rows = max((np.shape(own)[:-1] for own in moments), key=len)
    return np.hstack(
        [np.broadcast_to(own, (*rows, *(np.shape(own)[-1:] or (1,)))) for own in moments]
    )


def _product_of(factors: list[Distribution]) -> Distribution:
    return factors[0] if len(factors) == 1 else Product(factors)


def _compact(columns: list[int]) -> Columns:
    """A range where possible, because that is sliced and not copied."""
    consecutive = range(columns[0], columns[-1] + 1)
    return consecutive if len(consecutive) == len(columns) else tuple(columns)
