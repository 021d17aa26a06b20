"""Rows in a Dask collection. A pass sends out its function, and only statistics come back."""

import copy
import pickle
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial, reduce
from itertools import accumulate
from operator import methodcaller
from typing import TypeAlias, cast

import cloudpickle
import dask
import dask.array
import numpy as np
from dask.delayed import Delayed
from numpy.typing import ArrayLike

from ..kernels import Array
from ..numerics import numerics
from .arrays import as_numbers, column_maxima
from .blocks import Block, Blocks
from .labels import LABEL
from .rows import Rows
from .schema import Schema
from .summaries import Sum, add
from .tables import Bundle
from .weights import SAMPLING, Weighing

Collection: TypeAlias = "dask.array.Array | dask.dataframe.DataFrame | dask.dataframe.Series"
# Makes `Rows` of one partition of x, of what lies beside it, and of its first row's number.
Reader = Callable[[object, Mapping[str, ArrayLike], int], Rows]

_FAN_IN = 32  # results that one task adds up
_LOCAL_BYTES = 2**28  # of partitions that are worth holding when there is no cluster


class Partitions:
    """`beside` has arrays with an entry for each row of `x`, in Dask or in memory."""

    def __init__(
        self, x: object, beside: Mapping[str, ArrayLike], weighing: Weighing | None, read: Reader
    ) -> None:
        leader, pieces, lengths = _split(x, beside)
        if not sum(lengths):
            raise ValueError("x is empty")
        inputs = zip(pieces, accumulate(lengths, initial=0), lengths, strict=False)
        parts = [_task(_read, read, piece, first) for piece, first, length in inputs if length]
        if 8 * sum(lengths) * (leader.shape[1] if leader.ndim > 1 else 1) < _room():
            parts = list(dask.persist(*parts))
        schemas, counts, totals, units = zip(
            *dask.compute(*(_task(_census, part) for part in parts)), strict=True
        )
        offsets = accumulate(counts, initial=0)
        self._parts = [(part, at) for part, at, n in zip(parts, offsets, counts, strict=False) if n]
        schema: Schema = reduce(add, schemas)
        if schema.gaps:
            maxima = dask.compute(*(_task(_maxima, part) for part in parts))
            schema = schema._replace(fillers=np.fmax.reduce(maxima))
        self.schema = schema._replace(weighing=weighing or schema.weighing)
        self.n, self.total = sum(counts), sum(totals)
        even = self.schema.weighing.even or not self.total
        self.unit = 1.0 if even else float(np.average(units, weights=totals))
        self.extras = {name: values for name, values in beside.items() if name == LABEL}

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


def _read(read: Reader, piece: tuple[object, Mapping[str, ArrayLike]], first_row: int) -> Rows:
    return read(*piece, first_row)


def _census(rows: Rows) -> tuple[Schema, int, float, float]:
    """The last is the weight of one observation, should the weights prove to be for sampling."""
    unit = 1.0 if rows.weights is None else SAMPLING.unit(rows.weights)
    return rows.schema, rows.n, rows.total, unit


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


def _split(
    x: object, beside: Mapping[str, ArrayLike]
) -> tuple[Collection, list[Delayed], tuple[int, ...]]:
    """The collection that sets the partitions; each one of `x` and `beside`; and their lengths."""
    own = x.parts if isinstance(x, Bundle) else {"x": x}
    first = next(name for name, part in own.items() if dask.is_dask_collection(part))
    leader, others = (
        _whole_rows(own[first]),
        {n: p for n, p in (own | {**beside}).items() if n != first},
    )
    # Computed apart, two columns of a shuffled frame would come in different orders.
    joined = {f"__{name}__": part for name, part in others.items() if _of_one_frame(leader, part)}
    whole = (
        (leader if leader.ndim > 1 else leader.to_frame()).assign(**joined) if joined else leader
    )
    is_array = isinstance(whole, dask.array.Array)
    parts = list(whole.to_delayed().ravel()) if is_array else whole.to_delayed()
    known = is_array and not np.isnan(whole.shape[0])
    lengths = whole.chunks[0] if known else dask.compute(*(_task(len, part) for part in parts))
    drop = methodcaller("drop", columns=list(joined))
    split = {first: [_task(drop, part) for part in parts] if joined else parts}
    for name, values in others.items():
        if f"__{name}__" in joined:
            split[name] = [part[f"__{name}__"] for part in parts]
        else:
            split[name] = _aligned(values, "labels" if name == LABEL else name, lengths)
    assemble = partial(_assembled, type(x) if isinstance(x, Bundle) else None, [*own], [*split])
    return leader, [_task(assemble, *each) for each in zip(*split.values(), strict=True)], lengths


def _assembled(
    bundle: type[Bundle] | None, own: list[str], names: list[str], *arrays: object
) -> tuple[object, dict[str, object]]:
    beside = dict(zip(names, arrays, strict=True))
    parts = {name: beside.pop(name) for name in own}
    with _in_a_partition():
        return bundle(**parts) if bundle else parts["x"], beside


def _of_one_frame(x: Collection, series: Collection) -> bool:
    if not (hasattr(x, "to_dask_array") and hasattr(series, "to_dask_array")):
        return False
    from dask.dataframe.dask_expr._expr import are_co_aligned

    return series.ndim == 1 and bool(are_co_aligned(x.expr, series.expr))


def _aligned(values: Collection, name: str, lengths: tuple[int, ...]) -> list[Delayed]:
    """By position, in partitions of these lengths. One number serves all the rows."""
    if np.ndim(values) == 0 and name != "sample_weight":
        return [values] * len(lengths)
    if getattr(values, "ndim", 1) > 1 and hasattr(values, "to_dask_array"):
        return list(values.to_delayed())  # a frame keeps its names, and must be split alike
    if not dask.is_dask_collection(values):
        values = dask.array.from_array(as_numbers(values, name), name=False)
    values = values.to_dask_array() if hasattr(values, "to_dask_array") else values.copy()
    if np.isnan(values.shape).any():
        values.compute_chunk_sizes()
    if values.shape[:1] != (sum(lengths),):
        raise ValueError(f"{name} must have shape ({sum(lengths)},), one a row, not {values.shape}")
    return list(values.rechunk((lengths, *values.shape[1:])).to_delayed().ravel())


def _room() -> float:
    """The bytes of partitions that may be held between passes. Beyond, each pass reads them."""
    client = getattr(dask.base.get_scheduler(), "__self__", None)
    if not hasattr(client, "scheduler_info"):
        return _LOCAL_BYTES
    workers = client.scheduler_info(n_workers=-1)["workers"].values()  # type: ignore[union-attr]
    return float(sum(worker["memory_limit"] or np.inf for worker in workers) / 4)


def lazily(
    function: Callable[[object], Array], x: Collection, shape: tuple[int, ...], dtype: type
) -> Collection:
    """A collection like `x` of `function(partition)`, which gives this shape for each row."""
    empty: Array = np.empty((0, *shape), dtype)

    def each(partition: Collection) -> Array:
        with _in_a_partition():
            return function(partition) if len(partition) else empty

    def indexed(partition: Collection) -> object:
        import pandas

        return (pandas.DataFrame if shape else pandas.Series)(each(partition), partition.index)

    if isinstance(x, Bundle):
        _, pieces, lengths = _split(x, {})
        tasks = ((_task(each, piece[0]), n) for piece, n in zip(pieces, lengths, strict=True) if n)
        arrays = [dask.array.from_delayed(task, (n, *shape), meta=empty) for task, n in tasks]
        return dask.array.concatenate(arrays)
    if not isinstance(x := _whole_rows(x), dask.array.Array):
        return x.map_partitions(indexed, meta=indexed(x._meta))
    chunks = (x.chunks[0], *((size,) for size in shape))
    dropped, added = [1] * (x.ndim - 1 > len(shape)), [1] * (x.ndim - 1 < len(shape))
    return x.map_blocks(each, chunks=chunks, drop_axis=dropped, new_axis=added or None, meta=empty)
