"""Models that depend on covariates: what they read, and what they are at some rows."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar, cast

import numpy as np

from ..arguments import as_count
from ..data.covariates import NO_CONTEXT, Context, as_groups
from ..data.schema import Term
from ..drivers.linear import Linear
from ..kernels import Array
from ..model.value import Value

Own = TypeVar("Own", bound=Value)


def in_context(
    models: Sequence[Own], covariates: object, groups: object
) -> tuple[list[Own], Context]:
    """The models with their terms settled by the covariates, and all that they read."""
    if not any(model._is_conditional for model in models):
        return list(models), NO_CONTEXT if groups is None else Context(None, groups)
    known: dict[Linear, Linear] = {}

    def resolved(value: Value) -> dict[str, object]:
        for linear in set(value._linears.values()) - known.keys():
            known[linear] = linear._resolved(covariates)
        return {name: known[own]._but(_domain=own._domain) for name, own in value._linears.items()}

    models = [_changed(model, resolved) for model in models]
    terms = terms_of(models)
    if terms and covariates is None:
        raise ValueError(
            "this model depends on covariates: pass covariates=, or first take model.at(...)"
        )
    return models, Context(covariates if terms else None, groups, terms)


def parts_of(value: Value) -> Iterator[Value]:
    """Itself and all inside it, as far as they depend on covariates."""
    if value._is_conditional:
        yield value
        yield from (part for child in value._children for part in parts_of(child))


def terms_of(models: Sequence[Value]) -> tuple[Term, ...]:
    terms: list[Term] = []
    for part in (part for model in models for part in parts_of(model)):
        terms += part._settings.values()
        terms += (term for linear in part._linears.values() for term in linear._terms_read)
    return tuple(dict.fromkeys(terms))


def _changed(value: Own, changes: Callable[[Value], dict[str, object]]) -> Own:
    if not value._is_conditional:
        return value
    children = {"_children": tuple(_changed(child, changes) for child in value._children)}
    return value._replace(**changes(value), **(children if value._children else {}))


def by_row(
    model: Own, matrix: Array, terms: tuple[Term, ...], shape: tuple[int, ...] = (-1,)
) -> Own:
    """With an array of this shape for each number that varies, after any axis of probabilities.

    It serves only for moments, cdfs and draws, whose formulas broadcast.
    """

    def changes(value: Value) -> dict[str, object]:
        values = _values(value, matrix, terms)
        return {name: own.reshape(*own.shape[:-1], *shape) for name, own in values.items()}

    return _changed(model, changes)


def at_points(model: Own, covariates: object, points: Array) -> tuple[Own, Array]:
    """With parameters for each of some points. One point, or one row, serves for all."""
    if not model._is_conditional:
        return model, points
    (model,), context = in_context([model], covariates, None)
    matrix = context.matrix()
    if points.ndim > 1 or len({points.size, len(matrix)} - {1}) > 1:
        shapes = f"{len(matrix)} rows, for values of shape {points.shape}"
        raise ValueError(f"the covariates have {shapes}")
    n = max(points.size, len(matrix))
    rows = np.broadcast_to(matrix, (n, matrix.shape[1]))
    return by_row(model, rows, context.terms), np.broadcast_to(points, n)


def to_draw(model: Own, n: int | None, covariates: object, groups: object) -> tuple[Own, Array]:
    """With parameters for each row to be drawn; and the first row of each one's group."""
    least = 1 if groups is None else len(cast(Array, groups))
    count = least if n is None else as_count(n, "n", 1)
    model, rows = at_points(model, covariates, np.zeros(count))
    if groups is None:
        return model, np.arange(len(rows))
    _, first, which = np.unique(as_groups(groups, len(rows), 0), True, True)
    return model, first[which]


def at_row(model: Own, row: Array, terms: tuple[Term, ...]) -> Own:
    """The ordinary distribution there."""

    def changes(value: Value) -> dict[str, object]:
        values = _values(value, row[None], terms)
        return {n: value._attributes[n].check(own[..., 0].tolist()) for n, own in values.items()}

    return _changed(model, changes)


def _values(value: Value, matrix: Array, terms: tuple[Term, ...]) -> dict[str, Array]:
    trials = {n: as_trials(matrix[:, terms.index(key)], key) for n, key in value._settings.items()}
    return trials | {name: linear._at(matrix, terms).T for name, linear in value._linears.items()}


def constant(value: Own) -> Own:
    """With each `Linear` at its typical value if that is known, or else left out."""

    def changes(value: Value) -> dict[str, object]:
        values = {name: linear._typical for name, linear in value._linears.items()}
        return values | dict.fromkeys(value._settings, 1)

    return _changed(value, changes)


def as_trials(values: Array, key: Term) -> Array:
    for value in values[(values < 0) | (values % 1 != 0)][:1]:
        raise ValueError(f"the trials in {key!r} must be whole numbers from 0, not {value}")
    return values.astype(np.int64)


def draw_labels(chances: Array, n: int, rng: np.random.Generator) -> Array:
    """From `(K,)` or `(K, n)` probabilities."""
    cumulative = chances.reshape(len(chances), -1).cumsum(axis=0)
    return np.asarray((rng.random(n) * cumulative[-1] >= cumulative[:-1]).sum(axis=0))
