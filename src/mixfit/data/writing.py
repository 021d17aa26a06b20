"""Filled cells, written back into a copy of the data frame that lacked them."""

from __future__ import annotations

from typing import TYPE_CHECKING, cast

import numpy as np
from numpy.typing import ArrayLike

from ..kernels import Array
from .libraries import is_record_batch
from .tables import Level, Table, arrow_array, as_frame, as_level, is_pandas_categorical

if TYPE_CHECKING:
    from narwhals.dtypes import DType

    from .tables import NativeSeries, Series


def written_like(x: object, table: Table, cells: Array) -> object:
    """`(n, d)` cells that were read from `x` as `table`, in a copy of `x`'s own kind."""
    if (frame := as_frame(x)) is None:
        return cells.reshape(table.values.shape)
    import narwhals

    labels = {str(label): label for label in frame.columns}
    for j, label in enumerate([labels[n] for n in table.names] if table.names else frame.columns):
        if (gaps := np.isnan(table.values[:, j])).any():
            filled = _filled(frame.get_column(label), gaps, cells[:, j])
            frame = frame.with_columns(narwhals.from_native(filled, series_only=True).alias(label))
    if is_record_batch(x):
        return frame.to_native().combine_chunks().to_batches()[0]
    is_series = np.ndim(cast(ArrayLike, x)) == 1
    return (frame.get_column(frame.columns[0]) if is_series else frame).to_native()


def _filled(series: Series, gaps: Array, cells: Array) -> NativeSeries:
    """A native series with `cells` in its gaps, of the same type if that can hold them."""
    import narwhals

    native, dtype, library = series.to_native(), series.dtype, series.implementation
    values, new = np.fromiter(series.to_list(), object), cells[gaps].tolist()
    seen = values[~gaps]
    kind = native.type if library.is_pyarrow() else native.dtype
    if dtype == narwhals.Boolean or (len(seen) and isinstance(seen[0], bool)):
        new = [chance > 0.5 for chance in new]
    elif is_pandas_categorical(native):
        own = {as_level(category): category for category in kind.categories}
        new = [own.get(cell, cell) for cell in new]
        added = sorted(set(new) - set(own.values()))
        kind = native.cat.add_categories(added).dtype
    elif dtype == narwhals.Categorical and not library.is_polars() and _are_levels(new, seen):
        return _filled_dictionary(series, gaps, new)
    elif dtype.is_integer() and all(float(cell).is_integer() for cell in new):
        new = list(map(int, new))
    elif not (dtype.is_float() or _holds_text(dtype, new)):
        nullable = dtype.is_integer() and library.is_pandas_like()
        kind = series.cast(narwhals.Float64).to_native().dtype if nullable else None
        values[~gaps] = seen.astype(float) if dtype.is_numeric() else seen
    values[gaps] = np.fromiter(new, object)
    module = library.to_native_namespace()
    if library.is_pyarrow():
        return module.chunked_array([module.array(values.tolist(), kind)])
    options = {"index": native.index} if library.is_pandas_like() else {}
    return module.Series(values.tolist(), dtype=kind, **options)


def _are_levels(cells: list[Level], seen: Array) -> bool:
    """Not means between a column's numbers."""
    return isinstance(cells[0], str) or set(cells) <= set(map(as_level, seen))


def _filled_dictionary(series: Series, gaps: Array, new: list[Level]) -> NativeSeries:
    """Arrow's categorical column. Its categories keep their order, and any others follow."""
    import pyarrow

    native, array = series.to_native(), arrow_array(series)
    levels = [as_level(category) for category in array.dictionary.to_pylist()]
    added = sorted(set(new) - set(levels))
    places = {level: place for place, level in enumerate(levels + added)}
    codes = array.indices.cast("int64").fill_null(0).to_numpy().copy()
    codes[gaps] = [places[cell] for cell in new]
    categories = pyarrow.array(array.dictionary.to_pylist() + added, array.type.value_type)
    filled = pyarrow.DictionaryArray.from_arrays(
        pyarrow.array(codes, array.type.index_type), categories, ordered=array.type.ordered
    )
    if series.implementation.is_pyarrow():
        return pyarrow.chunked_array([filled])
    return type(native)(filled, index=native.index, dtype=native.dtype)


def _holds_text(dtype: DType, cells: list[Level]) -> bool:
    import narwhals

    if isinstance(dtype, narwhals.Enum):
        return set(cells) <= set(dtype.categories)
    textual = dtype in (narwhals.String, narwhals.Categorical, narwhals.Object)
    return textual and isinstance(cells[0], str)
