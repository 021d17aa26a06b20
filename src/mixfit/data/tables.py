"""Data frames and text. A level of text becomes a number that depends on that text alone,
so models and data agree on it without sharing a code book."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np

from ..kernels import Array
from .arrays import as_numbers
from .libraries import is_record_batch

if TYPE_CHECKING:  # at run time they are imported only once a frame is met
    import narwhals
    import pyarrow

    NativeSeries = Any  # of pandas, polars or Arrow, which have no type in common
    Series = narwhals.Series[NativeSeries]
    Frame = narwhals.DataFrame[Any]

FIRST_CODE = 2**52
Level = str | float
Names = tuple[str, ...] | None  # of columns
_Column = tuple[Array, list[Level] | None]  # its numbers, and its levels if it has any


class Table(NamedTuple):
    values: Array
    names: Names = None
    levels: Mapping[int, Sequence[Level]] = {}  # of each column that is text or categorical
    extras: Mapping[str, Array] = {}  # numbers, with an entry for each row
    censored: frozenset[int] = frozenset()


@dataclass(frozen=True, eq=False)
class Bundle:
    """A kind of data that is several arrays. Each field has an entry for every row."""

    def __len__(self) -> int:
        return len(getattr(self, fields(self)[0].name))

    @property
    def parts(self) -> dict[str, object]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def table(self, columns: Names) -> Table:
        """Its values, with the rest as extras. `columns` are those that a model has named."""
        raise NotImplementedError


class OrderedLevels(list[Level]):
    """The levels that were seen, in the `order` that their column's type declares."""

    def __init__(self, seen: Iterable[Level], order: Sequence[Level]) -> None:
        places = {level: place for place, level in enumerate(dict.fromkeys(order))}
        super().__init__(sorted(seen, key=lambda level: places.get(level, len(places))))
        self.order = list(places)


def in_order(seen: Iterable[Level], *known: Sequence[Level]) -> list[Level]:
    """Sorted, unless the levels that are `known` of the column have an order of their own."""
    order = [level for own in known if isinstance(own, OrderedLevels) for level in own.order]
    return OrderedLevels(sorted(seen), order) if order else sorted(seen)


def code_of(level: Level) -> float:
    if not isinstance(level, str):
        return float(level)
    digest = hashlib.blake2b(level.encode(errors="surrogatepass"), digest_size=6).digest()
    return float(FIRST_CODE + int.from_bytes(digest))


def decoded(codes: Array, levels: Sequence[Level]) -> Array:
    """The opposite of `code_of`, as objects. Other numbers stay as they are."""
    by_code = {code_of(level): level for level in levels}
    distinct, positions = np.unique(codes, return_inverse=True)
    return np.array([by_code.get(code, code) for code in distinct.tolist()], object)[positions]


def as_frame(x: object) -> Frame | None:
    """A narwhals frame, or None if `x` is neither a data frame nor a series."""
    if isinstance(x, np.ndarray | list | tuple | int | float):
        return None
    import narwhals

    if is_record_batch(x):
        return narwhals.from_arrow(x, backend="pyarrow")
    frame: object = narwhals.from_native(x, allow_series=True, pass_through=True)
    if isinstance(frame, narwhals.LazyFrame):
        raise TypeError("x is a lazy frame; collect it first")
    if isinstance(frame, narwhals.Series):
        return frame.to_frame()
    return frame if isinstance(frame, narwhals.DataFrame) else None


def plainly_named(x: object) -> object:
    """A record batch as a table, and labels of two levels as text, for libraries that see no names
    in either."""
    if is_record_batch(x) and (frame := as_frame(x)) is not None:
        return frame.to_native()
    labels = getattr(x, "columns", ())
    if getattr(labels, "nlevels", 1) > 1:
        return x.set_axis([*map(str, labels)], axis=1)  # type: ignore[attr-defined]
    return x


def read_table(x: object, wanted: Names, n_columns: int | None = None) -> Table:
    """Numbers from anything that users pass. A frame gives the `wanted` columns, in that order."""
    if (frame := as_frame(x)) is None:
        return _from_array(x, n_columns)
    names = _names_of(frame)
    if wanted is not None and (names or set(wanted) <= set(map(str, frame.columns))):
        frame, names = _picked(frame, wanted), wanted
    numeric = all(dtype.is_numeric() for dtype in frame.schema.values())
    if numeric and (whole := _as_one_array(frame)).dtype != object:
        return Table(whole, names)
    return _assembled([_from_series(series) for series in frame.iter_columns()], names)


def _as_one_array(frame: Frame) -> Array:
    if frame.implementation.is_pyarrow():  # which narwhals would interleave, at thrice the time
        return np.array([series.to_numpy() for series in frame.iter_columns()]).T
    return frame.to_numpy()


def _names_of(frame: Frame) -> Names:
    """Its labels as text; None if, like pandas' 0, 1, 2, not one of them is a name."""
    if not any(map(_is_name, frame.columns)):
        return None
    if len(set(names := tuple(map(str, frame.columns)))) < len(names):
        raise ValueError(f"x has two columns named {max(names, key=names.count)!r}; rename one")
    return names


def _is_name(label: object) -> bool:
    if isinstance(label, tuple):  # of a frame with several levels of labels
        return any(map(_is_name, label))
    return isinstance(label, str) and label != ""


def _picked(frame: Frame, wanted: tuple[str, ...]) -> Frame:
    places = {str(label): j for j, label in enumerate(frame.columns)}
    for name in wanted:
        if name not in places:
            raise ValueError(
                f"x has no column {name!r}; its columns are {frame.columns}. Rename one, "
                "or pass an array, which is taken by position"
            )
    return frame if wanted == tuple(places) else frame[:, [places[name] for name in wanted]]


def _from_series(series: Series) -> _Column:
    import narwhals

    dtype = series.dtype
    if dtype.is_numeric() or dtype == narwhals.Boolean:
        return series.cast(narwhals.Float64).to_numpy(), None
    if series.null_count() == len(series):  # polars and Arrow give such a column no type
        return np.full(len(series), np.nan), None
    if dtype not in (narwhals.String, narwhals.Categorical, narwhals.Enum, narwhals.Object):
        raise TypeError(
            f"column {series.name!r} holds {dtype}, not numbers or text; drop or convert it"
        )
    if (coded := _coded(series)) is None:
        cells = np.fromiter(series.to_list(), object)
        cells[series.is_null().to_numpy()] = None
        order: Sequence[Level] = dtype.categories if isinstance(dtype, narwhals.Enum) else ()
    else:
        categories = [None if c is None else as_level(c) for c in coded.categories]
        cells = np.fromiter([*categories, None], object)[coded.codes]
        order = cast(list[Level], categories) if coded.ordered else ()
    values, levels = _from_objects(cells, repr(series.name), declared=dtype != narwhals.Object)
    return values, OrderedLevels(levels, order) if levels and order else levels


class _Coded(NamedTuple):
    categories: Iterable[object]
    codes: Array  # -1 for a null
    ordered: bool


def _coded(series: Series) -> _Coded | None:
    """The parts of a categorical column of pandas or Arrow."""
    import narwhals

    if series.dtype not in (narwhals.Categorical, narwhals.Enum):
        return None
    if is_pandas_categorical(native := series.to_native()):
        return _Coded(native.cat.categories, native.cat.codes.to_numpy(), native.cat.ordered)
    if series.implementation.is_polars():
        return None
    array = arrow_array(series)
    codes = array.indices.cast("int64").fill_null(-1).to_numpy()
    return _Coded(array.dictionary.to_pylist(), codes, array.type.ordered)


def arrow_array(series: Series) -> pyarrow.Array:
    """A narwhals series in one piece, however many chunks it had."""
    return series.alias("cells").to_frame().to_arrow()["cells"].combine_chunks()


def is_pandas_categorical(native: object) -> bool:
    """Not one that Arrow backs, which has no `.cat`."""
    return str(getattr(native, "dtype", "")) == "category"


def as_level(category: object) -> Level:
    """A category that is neither a number nor text, such as an interval, goes by its text."""
    return cast(Level, category) if isinstance(category, str | Real | np.bool_) else str(category)


def _from_objects(cells: Array, name: str, declared: bool = False) -> _Column:
    listed = cells.tolist()
    levels = [level for level in set(listed) if level is not None and level == level]
    if 0 < sum(isinstance(level, str) for level in levels) < len(levels):
        text = min(level for level in levels if isinstance(level, str))
        raise TypeError(
            f"column {name} mixes numbers with text, such as {text!r} in row {listed.index(text)}"
        )
    if not (levels and isinstance(levels[0], str)):
        return as_numbers(cells, f"column {name}"), sorted(levels) if declared else None
    codes = {level: code_of(level) for level in levels}
    return np.array([codes.get(cell, np.nan) for cell in listed]), sorted(levels)


def is_one_row(cells: Array, n_columns: int | None) -> bool:
    """Whether they are one observation, given without an axis for rows."""
    return cells.ndim == 0 or (cells.ndim == 1 and len(cells) == n_columns != 1)


def _from_array(x: object, n_columns: int | None) -> Table:
    try:
        cells = np.asanyarray(x)
    except ValueError as error:
        raise ValueError(f"x must be a rectangular array: {error}") from None
    may_hold_text = cells.dtype.kind in "OUT" and cells.ndim <= 2
    if not (may_hold_text and any(isinstance(cell, str) for cell in cells.flat)):
        return Table(as_numbers(cells, "x"))
    cells = np.array(x, object)
    columns = cells.reshape(1 if is_one_row(cells, n_columns) else len(cells), -1).T
    table = _assembled([_from_objects(column, str(j)) for j, column in enumerate(columns)], None)
    return table._replace(values=table.values.reshape(cells.shape))


def _assembled(columns: list[_Column], names: Names) -> Table:
    levels = {j: own for j, (_, own) in enumerate(columns) if own is not None}
    return Table(np.array([values for values, _ in columns], float).T, names, levels)
