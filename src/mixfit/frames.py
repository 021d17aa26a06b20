"""A model's view of a table, for the figures, the estimators and the command line."""

from collections.abc import Iterable
from typing import NamedTuple

from .data import data_of
from .data.covariates import Context, Key
from .distributions.base import Model
from .distributions.conditional import parts_of, terms_of
from .distributions.fittable import Categories
from .distributions.mixture import adopt
from .kernels import Array


def observations(model: Model, x: object) -> tuple[Array, list[str]]:
    """The `(n, d)` floats in the model's order of columns, with text as codes; and their names."""
    model = adopt(model)
    data = data_of(x, columns=model.columns)
    model._check_columns(data)
    if data.schema.censored:
        raise TypeError("this needs exact values, not intervals")
    names = model.columns or data.schema.names or [f"column {j}" for j in range(data.d)]
    return data.rows.x.astype(float, copy=False), list(names)


def column_levels(model: Model, n_columns: int | None = None) -> list[Categories]:
    """The categories of each column that has any. `n_columns` serves if the model does not say."""
    own = adopt(model)
    return own._levels(n_columns or own._n_columns or 1)


class Covariates(NamedTuple):
    """The columns that a fitted model reads."""

    keys: list[Key]
    trials: list[str]  # those that are numbers of trials
    coded: list[str]  # those that a formula takes for levels


def covariates_of(model: Model) -> Covariates:
    trials = [key for part in parts_of(adopt(model)) for key in part._settings.values()]
    terms = terms_of([adopt(model)])
    coded = [name for term in terms if isinstance(term, tuple) for name in term[0].coded]
    return Covariates(Context(terms=terms).keys, trials, coded)


def with_names(model: Model, names: Iterable[str]) -> Model:
    """The same model, for columns of these names."""
    return adopt(model)._named(tuple(names))._released()
