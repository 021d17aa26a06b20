"""Rows in a Dask collection. A pass sends out its function, and only statistics come back."""

import copy
import importlib
import math
import pickle
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields, replace
from functools import reduce
from itertools import accumulate, pairwise
from operator import methodcaller
from typing import TypeAlias, TypeVar, cast

import cloudpickle
import dask
import dask.array
import numpy as np
from dask.delayed import Delayed
from numpy.typing import ArrayLike

from ..kernels import Array
from ..numerics import numerics
from .arrays import column_maxima
from .blocks import Block, Blocks
from .groups import GROUP
from .labels import LABEL
from .rows import Rows
from .schema import Schema
from .summaries import Sum, add
from .tables import Bundle
from .weights import SAMPLING, Weighing

Collection: TypeAlias = "dask.array.Array | dask.dataframe.DataFrame | dask.dataframe.Series"
# Makes `Rows` of one partition of x, of what lies beside it, and of its first row's number.
Reader = Callable[[object, Mapping[str, object], int], Rows]

Key = TypeVar("Key")

_FAN_IN = 32  # results that one task adds up
_LOCAL_BYTES = 2**28  # of partitions that are worth holding when there is no cluster


class Partitions:
    """`beside` has arrays with an entry for each row of `x`, in Dask or in memory."""

    def __init__(
        self, x: object, beside: Mapping[str, object], weighing: Weighing | None, read: Reader
    ) -> None:
        pieces, lengths, n_numbers = _split({**_fields(x), **beside})
        if not sum(lengths):
            raise ValueError("x is empty")
        inputs = zip(pieces, accumulate(lengths, initial=0), lengths, strict=False)
        parts = [
            _task(_read, read, type(x), piece, first) for piece, first, length in inputs if length
        ]
        if held := 8 * sum(lengths) * (n_numbers + isinstance(x, Bundle)) < _room():
            parts = list(dask.persist(*parts))
        if "groups" in beside:
            parts = _with_groups_whole(parts)
            parts = list(dask.persist(*parts)) if held else parts
        schemas, counts, totals, observed, units = zip(
            *dask.compute(*(_task(_census, part) for part in parts)), strict=True
        )
        offsets = accumulate(counts, initial=0)
        self._parts = [(part, at) for part, at, n in zip(parts, offsets, counts, strict=False) if n]
        schema: Schema = reduce(add, schemas)
        if schema.gaps:
            maxima = dask.compute(*(_task(_maxima, part) for part in parts))
            schema = schema._replace(fillers=np.fmax.reduce(maxima))
        self.schema = schema._replace(weighing=weighing or schema.weighing)
        self.n, self.total, self.observed = sum(counts), sum(totals), sum(observed)
        even = self.schema.weighing.even or not self.total
        self.unit = 1.0 if even else float(np.average(units, weights=observed))
        self.extras = {LABEL: cast(ArrayLike, beside["labels"])} if "labels" in beside else {}

    def map(self, function: Callable[[Block], Sum], n_copies: int, threads: int) -> Sum:
        # One copy serves all the tasks.
        work = _task(bytes, cloudpickle.dumps((function, n_copies, self.schema)))
        sums = [_task(_map_partition, work, part, offset) for part, offset in self._parts]
        while len(sums) > _FAN_IN:  # always the same tree, so that no bit depends on the workers
            sums = [_task(_total, *sums[i : i + _FAN_IN]) for i in range(0, len(sums), _FAN_IN)]
        return cast(Sum, _total(*dask.compute(*sums, optimize_graph=False)))

    def scan(self, function: Callable[[Block], Sum]) -> Sum:
        return self.map(function, 0, 1)


def _task(function: Callable[..., object], *arguments: object) -> Delayed:
    return dask.delayed(function, pure=False, traverse=False)(*arguments)


@contextmanager
def _in_a_partition() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"in one partition, counting its own rows: {error}") from error


def _read(read: Reader, kind: type, piece: Mapping[str, object], first_row: int) -> Rows:
    return read(_whole(kind, piece), piece, first_row)


def _census(rows: Rows) -> tuple[Schema, int, float, float, float]:
    """The last is the weight of one observation, should the weights prove to be for sampling."""
    unit = 1.0 if rows.weights is None else SAMPLING.unit(rows.subject_weights())
    return rows.schema, rows.n, rows.total, rows.observed, unit


def _with_groups_whole(parts: list[Delayed]) -> list[Delayed]:
    """Unless their ranges of groups lie apart already, the rows are dealt out again by group."""
    ranges = sorted(own for own in dask.compute(*(_task(_range, part) for part in parts)) if own)
    if all(before[1] < after[0] for before, after in pairwise(ranges)):
        return parts
    dealt = [_task(_dealt, part, len(parts)) for part in parts]
    return [_task(_gathered, j, *(hands[j] for hands in dealt)) for j in range(len(parts))]


def _range(rows: Rows) -> list[float]:
    return list(rows.extras[GROUP][rows.indices(np.array([0, rows.n - 1]))]) if rows.n else []


def _dealt(rows: Rows, count: int) -> list[Rows]:
    numbers = rows.extras[GROUP][rows.span()] + 0.0
    hands = (numbers.view(np.uint64) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(40)) % count
    return [rows.copy(np.flatnonzero(hands == j)) for j in range(count)]


def _gathered(j: int, *hands: Rows) -> Rows:
    """The schemas must still add up to the whole's, so each keeps that of one old partition."""
    return replace(Rows.joined(hands), schema=hands[j].schema).grouped()


def gather(function: Callable[[dict[Key, Array]], Sum], columns: Mapping[Key, object]) -> list[Sum]:
    """The function of each partition of some columns."""
    keys = list(columns)
    pieces, lengths, _ = _split({f"the covariate {key!r}": columns[key] for key in keys})

    def each(piece: Mapping[str, object]) -> Sum:
        return function({key: np.asarray(piece[f"the covariate {key!r}"]).ravel() for key in keys})

    return list(dask.compute(*(_task(each, p) for p, n in zip(pieces, lengths, strict=True) if n)))


def _maxima(rows: Rows) -> Array:
    return column_maxima(rows.x, rows.index)


@numerics()
def _map_partition(work: bytes, rows: Rows, offset: int) -> object:
    function, n_copies, schema = pickle.loads(work)
    return Blocks(replace(rows, schema=schema), False, offset).map(function, n_copies, threads=1)


def _total(*sums: Sum) -> Sum:
    """`add` joins lists in place, and a task must leave its inputs alone."""
    return reduce(add, sums[1:], copy.deepcopy(sums[0]))


def _whole_rows(x: Collection) -> Collection:
    if not hasattr(x, "ndim"):
        raise TypeError(f"x must be a Dask array, data frame or series, not {type(x).__name__}")
    if not isinstance(x, dask.array.Array):
        return x
    if x.ndim not in (1, 2):
        raise ValueError(f"x must have shape (n,) or (n, d), a row an observation, not {x.shape}")
    return x.rechunk({1: -1}) if x.numblocks[1:] > (1,) else x


def _split(given: Mapping[str, object]) -> tuple[list[Delayed], tuple[int, ...], int]:
    """Each partition of all the arrays, as a dict; their lengths; and the numbers in a row.

    The first Dask collection sets the partitions. Other frames are taken column by column.
    """
    first = next(name for name, own in given.items() if dask.is_dask_collection(own))
    leader = _whole_rows(given[first])
    others = {
        (name, label): column
        for name, own in given.items()
        if name != first
        for label, column in _columns(own).items()
    }
    # Computed apart, two columns of a shuffled frame would come in different orders.
    joined = {key: f"__{j}__" for j, key in enumerate(others) if _of_one_frame(leader, others[key])}
    frame = leader.to_frame() if joined and leader.ndim == 1 else leader
    added = {name: others[key] for key, name in joined.items()}
    parts, lengths = _parts(frame.assign(**added) if added else leader)
    drop = methodcaller("drop", columns=list(joined.values()))
    split: dict[tuple[str, object], list[Delayed]] = {}
    split[first, None] = [_task(drop, part) for part in parts] if joined else parts
    for key, own in others.items():
        split[key] = (
            [p[joined[key]] for p in parts] if key in joined else _aligned(own, key[0], lengths)
        )
    pieces = [_task(_regrouped, list(split), *each) for each in zip(*split.values(), strict=True)]
    shapes = (getattr(own, "shape", ())[1:] for own in (leader, *others.values()))
    return pieces, lengths, sum(map(math.prod, shapes))


def _parts(x: Collection) -> tuple[list[Delayed], tuple[int, ...]]:
    is_array = isinstance(x, dask.array.Array)
    parts = list(x.to_delayed().ravel()) if is_array else x.to_delayed()
    known = is_array and not np.isnan(x.shape[0])
    return parts, x.chunks[0] if known else dask.compute(*(_task(len, part) for part in parts))


def _columns(table: Collection) -> Mapping[object, Collection]:
    """By their labels; anything but a table goes whole, under None."""
    if isinstance(table, Mapping):
        return table
    labels = getattr(table, "column_names", getattr(table, "columns", None))
    is_table = labels is not None and len(table.shape) == 2
    return {label: table[label] for label in cast(list[str], labels)} if is_table else {None: table}


def _regrouped(keys: list[tuple[str, object]], *arrays: object) -> dict[str, object]:
    named: dict[str, dict[object, object]] = {}
    for (name, label), array in zip(keys, arrays, strict=True):
        named.setdefault(name, {})[label] = array
    return {name: own[None] if None in own else _frame(own) for name, own in named.items()}


def _frame(columns: Mapping[object, object]) -> object:
    import pandas

    return pandas.DataFrame({label: getattr(own, "array", own) for label, own in columns.items()})


def _of_one_frame(x: Collection, series: Collection) -> bool:
    if not (hasattr(x, "to_dask_array") and hasattr(series, "to_dask_array")):
        return False
    from dask.dataframe.dask_expr._expr import are_co_aligned

    return bool(are_co_aligned(x.expr, series.expr))


def _aligned(values: Collection, name: str, lengths: tuple[int, ...]) -> list[Delayed]:
    """By position, in partitions of these lengths. One number serves all the rows."""
    if np.isscalar(values) and name != "sample_weight":
        return [values] * len(lengths)
    if not dask.is_dask_collection(values):
        values = dask.array.from_array(np.asarray(values), chunks=-1, name=False)
    values = values.to_dask_array() if hasattr(values, "to_dask_array") else values.copy()
    if np.isnan(values.shape).any():
        values.compute_chunk_sizes()
    if values.shape[:1] != (sum(lengths),):
        raise ValueError(f"{name} must have shape ({sum(lengths)},), one a row, not {values.shape}")
    return list(values.rechunk((lengths, *values.shape[1:])).to_delayed().ravel())


def _fields(x: object) -> dict[str, object]:
    return x.parts if isinstance(x, Bundle) else {"x": x}


def _whole(kind: type, piece: Mapping[str, object]) -> object:
    """One partition of x, from those of its `_fields`."""
    if not issubclass(kind, Bundle):
        return piece["x"]
    with _in_a_partition():
        return kind(**{field.name: piece[field.name] for field in fields(kind)})


def _room() -> float:
    """The bytes of partitions that may be held between passes. Beyond, each pass reads them."""
    client = getattr(dask.base.get_scheduler(), "__self__", None)
    if not hasattr(client, "scheduler_info"):
        return _LOCAL_BYTES
    workers = client.scheduler_info(n_workers=-1)["workers"].values()  # type: ignore[union-attr]
    return float(sum(worker["memory_limit"] or np.inf for worker in workers) / 4)


def lazily(
    function: Callable[[object, Mapping[str, object]], Array],
    x: Collection,
    beside: Mapping[str, object],
    shape: tuple[int, ...],
    dtype: type,
) -> Collection:
    """A collection like `x` of the function of each partition, which gives this shape a row."""
    empty: Array = np.empty((0, *shape), dtype)

    def each(partition: Collection, piece: Mapping[str, object] | None = None) -> Array:
        with _in_a_partition():
            return function(partition, piece or {}) if len(partition) else empty

    def indexed(partition: Collection, piece: Mapping[str, object] | None = None) -> object:
        import pandas

        return (pandas.DataFrame if shape else pandas.Series)(
            each(partition, piece), partition.index
        )

    is_frame = hasattr(x, "to_dask_array")
    if beside or isinstance(x, Bundle):
        pieces, lengths, _ = _split({**_fields(x), **beside})
        tasks = [_task(indexed if is_frame else each, _task(_whole, type(x), p), p) for p in pieces]
        if is_frame:
            return importlib.import_module("dask.dataframe").from_delayed(
                tasks, indexed(x._meta), x.divisions
            )
        sized = zip(tasks, lengths, strict=True)
        return dask.array.concatenate(
            [dask.array.from_delayed(t, (n, *shape), meta=empty) for t, n in sized]
        )
    if not isinstance(x := _whole_rows(x), dask.array.Array):
        return x.map_partitions(indexed, meta=indexed(x._meta))
    chunks = (x.chunks[0], *((size,) for size in shape))
    dropped, added = [1] * (x.ndim - 1 > len(shape)), [1] * (x.ndim - 1 < len(shape))
    return x.map_blocks(each, chunks=chunks, drop_axis=dropped, new_axis=added or None, meta=empty)
