"""Weighted sums of distributions."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ..arguments import Seed, as_names
from ..data import Block, Columns, Data
from ..data.covariates import NO_CONTEXT, Context
from ..data.tables import Names
from ..drivers import AnyDriver, Binding
from ..drivers.covariance import covariance_code
from ..drivers.domains import Attribute, Simplex
from ..drivers.foreign import ask
from ..drivers.gates import Gate
from ..drivers.linear import Linear
from ..drivers.logits import LogitGate
from ..drivers.parameters import Constraints
from ..kernels import Array, deal
from ..model.layout import Layout
from ..model.slot import Place
from ..model.stack import Stack
from ..model.tree import Node, Visit
from ..text import show
from .base import Distribution, Model, Numbers
from .composite import Composite
from .conditional import constant, draw_labels
from .families.elliptical import Elliptical
from .family import Family
from .fittable import Categories
from .foreign import Foreign, Summarizing
from .from_scipy import family_from_scipy
from .printing import Cells, side_by_side
from .quantiles import invert_cdf

# A result for each row of a block; and `(1, rows)` log-densities, to show the impossible ones.
Judge = Callable[[Stack, Block, bool], tuple[Array, Array]]

_MOST_SHOWN = 12  # components


@lru_cache(maxsize=64)
def _equal_weights(count: int) -> Array:
    return Simplex().check(np.full(count, 1 / count))


class _EqualByDefault(Simplex):
    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        if instance is None:
            return self
        given, count = instance._given(self.name), len(instance._children)
        return _equal_weights(count) if given is None else given

    def __set__(self, instance: object, value: object) -> None:
        raise AttributeError(self.name)  # only so that `__get__` is asked before the instance


class Mixture(Composite):
    """p(x) = sum over k of weights[k] * components[k].pdf(x).

    Parameters
    ----------
    components
        Distributions over the same columns. They may be unlike, and may be mixtures themselves.
    weights
        Equal if left out. A `Linear` makes them a multinomial logit of covariates.
    covariance
        For normal or t components: "full", "diag",
        "tied", "spherical", or a code from "EII" to "VVV".
    shared
        Names of parameters that have one value in all the components.
    fixed
        `["weights"]` keeps the weights as they are.
    """

    weights = _EqualByDefault()
    covariance = Attribute()
    shared = Attribute()
    _driver, _multivariate = Gate, True

    def __init__(
        self,
        components: Iterable[Model],
        weights: ArrayLike | Linear | None = None,
        *,
        covariance: str | None = None,
        shared: Iterable[str] = (),
        fixed: Iterable[str] = (),
    ) -> None:
        self._adopt(components, adopt, "component")
        super().__init__(weights, covariance, as_names(shared), fixed=fixed)

    def _validate(self) -> None:
        given = self.weights.coef if self._linears else self.weights
        if given is not None and len(given) != len(self._children):
            raise ValueError(f"{len(self._children)} components cannot have {len(given)} weights")
        if self.fixed:
            self._set(weights=self.weights)
        if len(counts := {c._n_columns for c in self._children} - {None}) > 1:
            raise ValueError(f"components must have the same number of columns, not {counts}")
        if len(namings := {c._names for c in self._children} - {None}) == 1:
            self._set(_names=namings.pop())
        elif any(len(own or ()) > 1 for own in namings):
            raise ValueError("components must name the same columns, in the same order")
        if self.covariance is not None:
            covariance_code(self.covariance)
            if not any(isinstance(family, Elliptical) for family in self._families()):
                raise ValueError("covariance= constrains normal or t components, and here are none")
        for name in self.shared:
            if name not in (
                names := {n for family in self._families() for n in family._parameters}
            ):
                raise ValueError(f"cannot share {name!r}: the components have {sorted(names)}")

    @property
    def components(self) -> tuple[Model, ...]:
        return tuple(child._released() for child in self._children)

    def __repr__(self) -> str:
        options = [] if self._given("weights") is None else [f"weights={show(self.weights)}"]
        given = {"covariance": self.covariance, "shared": [*self.shared], "fixed": [*self.fixed]}
        options += [f"{name}={value!r}" for name, value in given.items() if value]
        lines = "".join(f"\n{component!r}," for component in self._children).replace("\n", "\n    ")
        return f"Mixture({', '.join([f'[{lines}{chr(10)}]', *options])})"

    def _cells(self, columns: Sequence[str], prefix: str = "") -> Cells:
        yield f"{prefix}family", self._name
        for k, component in enumerate(self._children):
            yield from self._weight_cells(k, f"{prefix}[{k}] ")
            yield from component._cells(columns, f"{prefix}[{k}] ")

    def _weight_cells(self, k: int, prefix: str = "") -> Cells:
        if not self._linears:
            yield f"{prefix}weight", show(self.weights[k])
        elif self.weights.coef is not None:
            for name, value in zip(self.weights.names, self.weights.coef[k], strict=True):
                yield f"{prefix}logit weight[{name}]", show(value)

    def _table(self) -> list[list[str]]:
        shown = self._children[:_MOST_SHOWN]
        rows = [
            [self._title, *(f"component {k}" for k in range(len(shown)))],
            *side_by_side(map(self._weight_cells, range(len(shown)))),
            *side_by_side(component._cells(self._labels) for component in shown),
        ]
        return [[*row, "..."] for row in rows] if len(shown) < len(self._children) else rows

    # Classification

    def predict(self, x: object, *, covariates: object = None, groups: object = None) -> Array:
        """The most probable component of each row, counted from 0."""
        model, context = self._in_context(covariates, groups)
        return model._classify(x, context, _likeliest, (), int)

    def predict_proba(
        self, x: object, *, covariates: object = None, groups: object = None
    ) -> Array:
        """The `(n, K)` probabilities that each row comes from each component.

        A row that no component can have produced is decided by its possible columns,
        or failing that by the weights.
        """
        model, context = self._in_context(covariates, groups)
        return model._classify(x, context, _probabilities, (len(self._children),), float)

    def _classify(
        self, x: object, context: Context, judge: Judge, shape: tuple[int, ...], dtype: type
    ) -> Array:
        def classify(data: Data, lenient: bool = False) -> Array:
            stack, impossible = self._stack_for(data), []

            def each(block: Block) -> Array:
                results, log_density = judge(stack, block, lenient)
                if not lenient and log_density.min() == -np.inf:
                    places = np.flatnonzero(log_density[0, : block.n] == -np.inf)
                    impossible.append(block.start + places)
                return results

            out = data.blocks.collect(each, stack.layout.n_members, shape, dtype)
            if impossible:
                some = np.sort(np.concatenate(impossible))
                out[data.rows.indices(some)] = classify(Data.of(data.rows.copy(some)), lenient=True)
            return out

        return self._for_each_row(x, classify, context, shape, dtype)

    def scale_weights(self, x: object, *, covariates: object = None) -> Array:
        """The `(n, K)` scale weights of t components. An outlier's are small under all of them."""
        if not all(isinstance(component, Elliptical) for component in self._children):
            raise TypeError("scale_weights needs every component to be a t or a normal")

        if self._is_conditional:
            return np.column_stack(
                [c.scale_weights(x, covariates=covariates) for c in self.components]
            )

        def each(data: Data) -> Array:
            return np.concatenate([c._scale_weights(data)[None] for c in self.components]).T

        return self._for_each_row(x, each, NO_CONTEXT, (len(self._children),))

    # Moments, quantiles and draws

    def sample_with_labels(
        self,
        n: int | None = None,
        rng: Seed = None,
        *,
        covariates: object = None,
        groups: object = None,
    ) -> tuple[Array, Array]:
        """`n` rows, and the component that each was drawn from."""
        if self._is_conditional or groups is not None:
            model, first = self._to_draw(n, covariates, groups)
            rows, labels = model._labelled_by_row(first, np.random.default_rng(rng))
        else:
            rows, labels = self._in_batches(self._draw_with_labels, n, rng)
        return self._with_text(rows), labels

    def _draw_with_labels(self, n: int, rng: np.random.Generator) -> tuple[Array, Array]:
        cumulative = self.weights.cumsum()
        labels, counts, places = deal(rng.random(n), cumulative / cumulative[-1])
        draws = [c._draw(m, rng) for c, m in zip(self._children, counts.tolist(), strict=True)]
        x = np.concatenate([draw.ravel() for draw in draws] if self._n_columns == 1 else draws)
        return x.take(places, axis=0), labels

    def _draw(self, n: int, rng: np.random.Generator) -> Array:
        return self._draw_with_labels(n, rng)[0]

    def _labelled_by_row(self, first: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        labels, rows = draw_labels(self.weights, len(first), rng)[first], np.arange(len(first))
        draws = [component._draw_by_row(rows, rng) for component in self._children]
        table = np.array([own.ravel() for own in draws] if self._n_columns == 1 else draws)
        return table[labels, rows], labels

    def _draw_by_row(self, first: Array, rng: np.random.Generator) -> Array:
        return self._labelled_by_row(first, rng)[0]

    def _for_each_of(self, x: Array, rows: Array, context: Context) -> list[Self]:
        """The weights of a row that is in a group take in what the group's other rows say."""
        models = super()._for_each_of(x, rows, context)
        if context.groups is None:
            return models
        together, alone = (
            self._classify(x, own, _probabilities, (len(self._children),), float)[rows]
            for own in (context, context._replace(groups=None))
        )
        weights = np.reshape([model.weights for model in models], alone.shape)
        odds = np.nan_to_num(together / alone) * weights
        return [m._replace(weights=own / own.sum()) for m, own in zip(models, odds, strict=True)]

    @property
    def _present(self) -> list[tuple[float, Distribution]]:
        return [(w, c) for w, c in zip(self.weights, self._children, strict=True) if np.any(w > 0)]

    def _moments(self) -> tuple[Numbers, Numbers]:
        moments = [(weight, *component._moments()) for weight, component in self._present]
        mean = sum(weight * centre for weight, centre, _ in moments)
        between = sum(weight * (centre - mean) ** 2 for weight, centre, _ in moments)
        within = sum(weight * variance for weight, _, variance in moments)
        return mean, np.where(within == np.inf, np.inf, within + between)

    def _cdf(self, x: Array) -> Array:
        present = self._present  # the division makes the top exactly 1
        return np.divide(sum(w * c._cdf(x) for w, c in present), sum(w for w, _ in present))

    def _icdf(self, q: Array) -> Array:
        quantiles = np.array([component._icdf(q) for _, component in self._present], float)
        low, high = quantiles.min(axis=0), quantiles.max(axis=0)
        return np.asarray(
            np.select([q == 0, q == 1], [low, high], invert_cdf(self._cdf, q, low, high))
        )

    def _imputed(self, x: Array, rng: np.random.Generator | None) -> Array:
        shares, filled = self.predict_proba(x), np.zeros(x.shape)
        shares = shares if rng is None else rng.multinomial(1, shares)
        for share, component in zip(shares.T, self._children, strict=True):
            if (rows := np.flatnonzero(share)).size:
                filled[rows] += share[rows, None] * component._imputed(x[rows], rng)
        return filled

    def _marginal(self, columns: list[int]) -> "Mixture":
        return Mixture([component._marginal(columns) for component in self._children], self.weights)

    def _condition(self, values: dict[int, float]) -> "Mixture":
        weights = self._marginal(list(values)).predict_proba([list(values.values())])[0]
        return Mixture([component._condition(values) for component in self._children], weights)

    # Stacking

    @cached_property
    def _n_columns(self) -> int | None:
        return next((c._n_columns for c in self._children if c._n_columns), None)

    @cached_property
    def _kind(self) -> object:
        gate = self.weights._kind if self._linears else None
        return Mixture, gate, self.covariance, self.shared, *(c._kind for c in self._children)

    def _named(self, names: Names) -> Self:
        if names is None and self._names is None:
            return self
        return self._replace(_names=names, _children=tuple(c._named(names) for c in self._children))

    def _levels(self, n_columns: int) -> list[Categories]:
        merged: list[Categories] = []
        for column in zip(
            *(component._levels(n_columns) for component in self._children), strict=True
        ):
            known = [levels for levels in column if levels is not None]
            joined = tuple(dict.fromkeys(itertools.chain(*known))) if all(known) else ()
            merged.append(joined if known else None)
        return merged

    def _rebuilt(self, components: list[Distribution], weights: Array | Linear | None) -> Self:
        return self._replace(_children=tuple(components), weights=weights)

    @cached_property
    def _has_twins(self) -> bool:
        return len(set(self._children)) < len(self._children) or super()._has_twins

    def _ordered(self, fitted: Self) -> Self:
        if not self._has_twins or len(fitted._children) != len(self._children):
            return fitted
        pairs = zip(self._children, fitted._children, strict=True)
        components = [component._ordered(its_fit) for component, its_fit in pairs]
        alike: defaultdict[object, list[int]] = defaultdict(list)
        own = self.weights.coef if self._linears else self.weights
        weights = [0] * len(components) if own is None else [each.tobytes() for each in own]
        for k, specification in enumerate(zip(self._children, weights, strict=True)):
            alike[specification].append(k)
        order = np.arange(len(components))
        for positions in alike.values():
            order[positions] = np.take(positions, _ranking([components[k] for k in positions]))
        return fitted._replace(_children=tuple(components))._reordered(order)

    def _reordered(self, order: Array) -> Self:
        components, weights = [self._children[k] for k in order], self.weights
        if self._linears:
            return self._rebuilt(
                components, weights._but(coef=weights.coef[order] - weights.coef[order[0]])
            )
        return self._rebuilt(components, Simplex().check(weights[order]))

    def _bound(self, data: Data, columns: Columns, twins: int) -> Self:
        if self._complete:
            return self
        seen: defaultdict[Distribution, Iterator[int]] = defaultdict(itertools.count)
        bound = [c._bound(data, columns, next(seen[c])) for c in self._children]
        return self._rebuilt(bound, self._given("weights"))

    def _node(self, members: Sequence[Self], place: Place, layout: Layout) -> Node:
        groups, children = self._groups, []
        self._check_groups(groups, place.constraints)
        for positions in groups:
            like = [member._children[k] for k in positions for member in members]
            paths = [(*path, k) for k in positions for path in place.paths]
            inner = Place(
                place.columns, self._constraints(place.constraints, len(positions)), paths
            )
            children.append((positions, like[0]._node(like, inner, layout)))
        # Weights that are left out are started from the data, unless nothing else is.
        own = [m._replace(weights=m.weights) if m._complete else m for m in members]
        return layout.mixture(own, place, children)

    def _regression(self, binding: Binding, plain: AnyDriver | None) -> AnyDriver:
        return LogitGate(binding, len(self._children))

    @property
    def _size(self) -> int:
        return len(self._children)

    def _constraints(self, outer: Constraints, count: int) -> Constraints:
        """Those on `count` like components. An outer mixture's reach down through this one."""
        shared = dict.fromkeys(self.shared, count) | {n: c * count for n, c in outer.shared.items()}
        if self.covariance is None:
            return Constraints(shared, outer.covariance, outer.tied * count, mixed=True)
        if outer.covariance != "VVV":
            raise ValueError("give covariance= to a mixture or to one nested in it, not to both")
        return Constraints(shared, covariance_code(self.covariance), count, mixed=True)

    def _check_groups(self, groups: list[list[int]], outer: Constraints) -> None:
        """Unlike components are updated apart, and their densities must be comparable."""
        if len(groups) == 1:
            return
        contents = [list(self._children[positions[0]]._families()) for positions in groups]
        constraints = self._constraints(outer, 1)
        for name in constraints.shared:
            if sum(any(name in f._parameters for f in group) for group in contents) > 1:
                raise ValueError(f"only components of one family and shape can share {name!r}")
        sharing = [
            {t for f in group for own in f._linears.values() for t in own.shared}
            for group in contents
        ]
        for term in sorted(set().union(*sharing)):
            if sum(term in terms for terms in sharing) > 1:
                raise ValueError(
                    f"only components of one family and with the same terms can share {term!r}"
                )
        elliptical = sum(any(isinstance(f, Elliptical) for f in group) for group in contents)
        if "E" in constraints.covariance and elliptical > 1:
            raise ValueError(
                "only components of one family can have tied covariances; "
                "a t with df=inf and fixed=['df'] is a normal"
            )
        every = [family for group in contents for family in group]
        for family in every if any(f.discrete for f in every) else ():
            if isinstance(family, Foreign):
                ask(family.component, "discrete", "a mixture with discrete components")


def _likeliest(stack: Stack, block: Block, lenient: bool) -> tuple[Array, Array]:
    root = stack.layout.mixtures[-1]
    return root.likeliest(Visit(stack.parameters, block, root, lenient))


def _probabilities(stack: Stack, block: Block, lenient: bool) -> tuple[Array, Array]:
    log_density, visit = stack.evaluate(block, lenient)
    return stack.layout.mixtures[-1].responsibilities(visit)[:, 0].T, log_density


def adopt(candidate: Model) -> Distribution:
    """A distribution for anything that may stand as one."""
    if isinstance(candidate, Family | Composite):
        return candidate
    if isinstance(candidate, type):
        raise TypeError(f"expected a distribution, not a class: write {candidate.__name__}(...)")
    summarizes = hasattr(candidate, "statistics") and hasattr(candidate, "update")
    if hasattr(candidate, "logpdf") and (summarizes or hasattr(candidate, "m_step")):
        return Summarizing(candidate) if summarizes else Foreign(candidate)
    if isinstance(candidate, Distribution):
        candidate._require_density()
        return candidate
    if any(base.__module__.startswith("scipy.stats") for base in type(candidate).__mro__):
        return from_scipy(candidate)
    raise TypeError(
        "expected a distribution, or an object with logpdf and m_step (or statistics and update), "
        f"not {type(candidate)}"
    )


def from_scipy(distribution: Model, free: Iterable[str] | None = None) -> Distribution:
    """A SciPy distribution, classic frozen or new style, as one of ours.

    By default its shapes and scale are free, its `loc` only if its support is the whole line,
    and its integer parameters never. `free` names, in SciPy's terms, all those to estimate instead.
    """
    if type(distribution).__name__ != "Mixture":
        return family_from_scipy(distribution, free)
    return Mixture([from_scipy(c, free) for c in distribution.components], distribution.weights)


def as_mixture(model: Model) -> Mixture:
    """Any other distribution counts as one component."""
    return model if isinstance(model, Mixture) else Mixture([model])


def _ranking(components: list[Distribution]) -> Array:
    """By centre, column by column, and then by variance. Differences within rounding are ties."""
    components = [constant(component) for component in components]
    centres = np.array([c._centre(c._n_columns or 1) for c in components])
    keys = [column for column in centres.T if np.ptp(column) > 1e-14 * np.abs(column).max()]
    with suppress(NotImplementedError, TypeError, ValueError):
        keys += list(np.array([np.atleast_1d(c._moments()[1]) for c in components]).T)
    return np.lexsort(keys[::-1]) if keys else np.arange(len(components))
