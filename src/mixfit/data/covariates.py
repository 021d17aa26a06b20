"""Covariates. The extra "covariates" has a column for each *term* that a model reads."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, cast

import numpy as np

from ..kernels import Array
from .arrays import chunks, refuse_dask
from .formulas import Formula, variables_of
from .libraries import is_dask, unwrapped
from .rows import Rows
from .schema import Term, triangle
from .tables import Table, as_frame, read_table

COVARIATES = "covariates"
Key = str | int  # of a column: its name or its number

_SAMPLED = 2000  # rows of each partition, from which a formula learns its knots


class Context(NamedTuple):
    """What a call was given beside x."""

    covariates: object = None
    groups: object = None
    terms: tuple[Term, ...] = ()  # that its models read

    @property
    def keys(self) -> list[Key]:
        """Of the columns that the terms are made from."""
        own = (variables_of(t[0].text) if isinstance(t, tuple) else [t] for t in self.terms)
        return list(dict.fromkeys(key for keys in own for key in keys))

    def matrix(self, n_rows: int | None = None, first_row: int = 0) -> Array:
        """`(n, terms)`. A single value in a dict serves all the rows."""
        if not self.terms:
            return np.empty((n_rows or 1, 0))
        require_same_index(self)
        given = self.covariates if isinstance(self.covariates, Mapping) else {}
        if all(term in given for term in self.terms if isinstance(term, tuple)):
            columns = read_columns(self.covariates, self.terms, n_rows, first_row)
        else:
            columns = read_columns(self.covariates, self.keys, n_rows, first_row)
            named = {key: own for key, own in columns.items() if isinstance(key, str)}
            for formula in {term[0] for term in self.terms if isinstance(term, tuple)}:
                values = formula.columns({name: named[name] for name in variables_of(formula.text)})
                columns |= {(formula, j): Table(own) for j, own in enumerate(values.T)}
        for term in self.terms:
            _require_numbers(columns[term], term, first_row)
        return np.array([columns[term].values for term in self.terms], float).T


NO_CONTEXT = Context()


def name_of(term: Term) -> str:
    return term[0].names[term[1]] if isinstance(term, tuple) else str(term)


def keys_in(covariates: object) -> list[Key]:
    """Of all the columns."""
    if isinstance(covariates, Mapping):
        return list(covariates)
    labels = getattr(covariates, "columns", None) if is_dask(covariates) else _labels(covariates)
    if labels is not None:
        if all(isinstance(label, int) for label in labels):
            return cast(list[Key], list(labels))
        return [label if isinstance(label, str) and label else j for j, label in enumerate(labels)]
    shape = np.shape(cast(Array, covariates))
    return list(range(shape[1] if len(shape) > 1 else 1))


def _labels(covariates: object) -> Sequence[object] | None:
    return None if (frame := as_frame(covariates)) is None else frame.columns


def column_of(covariates: object, key: Term) -> object:
    """As it was given, even if that is in Dask."""
    keys = keys_in(covariates)
    if isinstance(covariates, Mapping) and key in covariates:
        return covariates[key]
    numbered = isinstance(key, int) and all(isinstance(own, str) for own in keys)
    if key not in keys and not (numbered and key in range(len(keys))):
        raise ValueError(f"the covariates have no column {key!r}; they have {keys}")
    place = keys.index(key) if key in keys else cast(int, key)
    if isinstance(covariates, Mapping):
        return covariates[keys[place]]
    if not is_dask(covariates) and (frame := as_frame(covariates)) is not None:
        return frame[:, place].to_native()
    array = cast(Array, covariates) if is_dask(covariates) else read_cells(covariates)
    if array.ndim < 2:
        return array
    return array[array.columns[place]] if hasattr(array, "columns") else array[:, place]


def read_cells(values: object) -> Array:
    refuse_dask(values, "covariates and groups")
    cells = unwrapped(values)
    return cells if isinstance(cells, np.ndarray) else np.array(cells, object)


def read_column(cells: object, what: str, n_rows: int | None, first_row: int = 0) -> Table:
    """A vector with no missing cell, in which text has become codes."""
    refuse_dask(cells, what)
    declared = getattr(getattr(cells, "dtype", None), "categories", None)  # by pandas
    table = read_table(cells, None)
    if declared is not None and (levels := table.levels.get(0)):
        table = table._replace(levels={0: sorted(levels, key=list(declared).index)})
    values = table.values[:, 0] if table.values.shape[1:] == (1,) else table.values
    if values.ndim != 1 or n_rows not in (None, len(values)):
        raise ValueError(f"{what} has shape {values.shape}, but there are {n_rows or 'n'} rows")
    for row in np.flatnonzero(np.isnan(values))[:1]:
        raise ValueError(f"{what} is missing in row {first_row + row}; drop that row, or fill it")
    return table._replace(values=values)


def read_columns(
    covariates: object, keys: Sequence[Term], n_rows: int | None = None, first_row: int = 0
) -> dict[Term, Table]:
    if not (isinstance(covariates, Mapping) or is_dask(covariates) or _labels(covariates)):
        covariates = read_cells(covariates)
    cells = {key: column_of(covariates, key) for key in keys}
    if n_rows is None:
        n_rows = next((len(cast(Array, own)) for own in cells.values() if not np.isscalar(own)), 1)
    return {
        key: read_column(
            [own] * n_rows if np.isscalar(own) else own,
            f"the covariate {name_of(key)!r}",
            n_rows,
            first_row,
        )
        for key, own in cells.items()
    }


def _require_numbers(column: Table, term: Term, first_row: int) -> None:
    what = f"the covariate {name_of(term)!r}"
    if (levels := column.levels.get(0)) and isinstance(levels[0], str):
        raise TypeError(f"{what} holds text, such as {levels[0]!r}, where the model takes numbers")
    for row in np.flatnonzero(~np.isfinite(column.values))[:1]:
        raise ValueError(f"{what} is {column.values[row]} in row {first_row + row}")


def examples(covariates: object, keys: Sequence[Key]) -> dict[Term, Table]:
    """The columns from which a formula learns. Of Dask's, enough rows to show all their levels."""
    if not is_dask(covariates):
        return read_columns(covariates, keys)
    from .partitions import gather

    pieces = gather(_telling_rows, {key: column_of(covariates, key) for key in keys})
    return read_columns({key: np.concatenate([own[key] for own in pieces]) for key in keys}, keys)


def _telling_rows(columns: Mapping[Key, Array]) -> dict[Key, Array]:
    """Evenly spaced ones, and the first of each value if they are few, or else the extremes."""
    rows = [np.arange(0, n := len(next(iter(columns.values()))), n // _SAMPLED + 1)]
    for column in read_columns(columns, list(columns)).values():
        firsts = np.unique(column.values, return_index=True)[1]
        rows.append(firsts if len(firsts) < _SAMPLED else firsts[[0, -1]])
    return {key: np.asarray(own)[np.unique(np.concatenate(rows))] for key, own in columns.items()}


def require_same_index(context: Context, **others: object) -> None:
    """pandas users expect rows to be matched by index, and we match them by position."""
    given = context.covariates
    columns = given if isinstance(given, Mapping) else {COVARIATES: given}
    own = {**others, **columns, "groups": context.groups}
    indexes = [(name, v.index) for name, v in own.items() if hasattr(v, "iloc") and not is_dask(v)]
    for name, index in indexes[1:]:
        if len(index) == len(indexes[0][1]) and not index.equals(indexes[0][1]):
            raise ValueError(
                f"{indexes[0][0]} and {name} have different indexes, so their rows may not match; "
                "take them from one frame, or pass arrays to match them by position"
            )


def as_groups(groups: object, n_rows: int, first_row: int) -> Array:
    if isinstance(groups, str):
        raise TypeError(f"groups takes a value for each row, as in groups=frame[{groups!r}]")
    numbers = read_column(groups, "groups", n_rows, first_row).values.astype(float)
    if np.abs(numbers).max() >= 2**53:
        raise ValueError("groups has numbers of 2**53 or more, which merge; convert them to text")
    return numbers


def basis_of(rows: Rows) -> Array:
    """A triangular R, with R.T @ R the weighted products of a column of ones and the terms."""
    values, root, done = rows.extras[COVARIATES], np.sqrt(rows.row_weights())[:, None], 0
    factors = [np.zeros((values.shape[1] + 1,) * 2)]
    for _, chunk in chunks(values, rows.index):
        weights = root[done : (done := done + len(chunk))]
        factors.append(triangle([np.hstack([weights, chunk * weights])]))
    return triangle(factors)


def learnt(text: str, covariates: object) -> Formula:
    found = examples(covariates, variables_of(text))
    return Formula.learn(text, {str(name): column for name, column in found.items()})
