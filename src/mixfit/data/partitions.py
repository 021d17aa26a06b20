"""Rows in a Dask collection. A pass sends out its function, and only statistics come back."""

import copy
import pickle
from collections.abc import Callable
from functools import reduce
from itertools import accumulate
from operator import methodcaller
from typing import Any, NamedTuple

import cloudpickle
import dask
import dask.array
import numpy as np

from ..kernels import Array
from ..numerics import numerics
from .arrays import as_numbers
from .base import Data
from .blocks import Block
from .form import Form, column_maxima
from .rows import Rows
from .summaries import add
from .tables import in_order
from .weights import SAMPLING, Weighing

_FAN_IN = 32  # results that one task adds up
_WEIGHT = "__sample_weight__"
_LOCAL_BYTES = 2**28  # of partitions that are worth holding when there is no cluster


class Partitions(Data):
    """`read(partition, its weights, the number of its first row)` makes each one's `Rows`."""

    def __init__(
        self,
        x: Any,
        sample_weight: Any,
        weighing: Weighing | None,
        read: Callable[[Any, Any, int], Rows],
    ) -> None:
        parts, weights, lengths = _split(_whole_rows(x), sample_weight)
        if not sum(lengths):
            raise ValueError("x is empty")
        inputs = zip(parts, weights, accumulate(lengths, initial=0), lengths, strict=False)
        parts = [_task(read, *arguments) for *arguments, length in inputs if length]
        if 8 * sum(lengths) * (x.shape[1] if x.ndim > 1 else 1) < _room():
            parts = list(dask.persist(*parts))
        censuses = dask.compute(*(_task(Census.of, part) for part in parts))
        offsets = accumulate((census.n for census in censuses), initial=0)
        self._parts = [(p, at) for p, at, s in zip(parts, offsets, censuses, strict=False) if s.n]
        whole = reduce(add, censuses)
        weighing = weighing or whole.form.weighing
        unit = 1.0 if weighing.even else whole.sampling_unit
        super().__init__(
            whole.n, whole.d, whole.form._replace(weighing=weighing), whole.total, unit
        )
        if whole.incomplete:
            maxima = dask.compute(*(_task(_maxima, part) for part in parts))
            self.form = self.form._replace(fillers=np.fmax.reduce(maxima))

    def __reduce__(self) -> tuple[Any, ...]:
        """A pass's function can reach this object, but has no use for it on a worker."""
        return type(None), ()

    def map(self, function: Callable[[Block], Any], width: int, threads: int) -> Any:
        work = _task(bytes, cloudpickle.dumps((function, width)))  # one copy for all the tasks
        sums = [_task(_map_partition, work, part, offset) for part, offset in self._parts]
        while len(sums) > _FAN_IN:  # always the same tree, so that no bit depends on the workers
            sums = [_task(_total, *sums[i : i + _FAN_IN]) for i in range(0, len(sums), _FAN_IN)]
        return _total(*dask.compute(*sums, optimize_graph=False))


def _task(function: Callable[..., Any], *arguments: Any) -> Any:
    return dask.delayed(function, pure=False, traverse=False)(*arguments)


@numerics()
def _map_partition(work: bytes, rows: Rows, offset: int) -> Any:
    function, width = pickle.loads(work)
    own = Rows(rows.x, rows.form, rows.index, rows.weights, rows.unit, keep=False, offset=offset)
    return own.map(function, width, threads=1)


def _maxima(rows: Rows) -> Array:
    return column_maxima(rows.x, rows.index)


def _total(*sums: Any) -> Any:
    """`add` joins lists in place, and a task must leave its inputs alone."""
    return reduce(add, sums[1:], copy.deepcopy(sums[0]))


class Census(NamedTuple):
    """What a fit must know of the rows before its first pass."""

    n: int
    total: float
    sampling_unit: float  # `unit`, should the weights prove to be sampling weights
    d: int
    form: Form
    incomplete: bool

    @staticmethod
    def of(rows: Rows) -> "Census":
        form = rows.form._replace(numbers=0)
        unit = 1.0 if rows.weights is None else SAMPLING.unit(rows.weights)
        return Census(rows.n, rows.total, unit, rows.d, form, not form.complete)

    def __add__(self, other: Any) -> "Census":
        ours, theirs = self.form.levels, other.form.levels
        pairs = {j: (ours.get(j, ()), theirs.get(j, ())) for j in {*ours, *theirs}}
        levels = {j: in_order({*a, *b}, a, b) for j, (a, b) in pairs.items()}
        total = self.total + other.total
        share = other.total / total if total else 0.0
        weighing = other.form.weighing if self.form.weighing.even else self.form.weighing
        gaps = self.form.gaps | other.form.gaps
        return Census(
            self.n + other.n,
            total,
            (1 - share) * self.sampling_unit + share * other.sampling_unit,
            self.d,
            self.form._replace(gaps=gaps, levels=levels, weighing=weighing),
            self.incomplete or other.incomplete,
        )


def _whole_rows(x: Any) -> Any:
    if not hasattr(x, "ndim"):
        raise TypeError(f"x must be a Dask array, data frame or series, not {type(x).__name__}")
    if not isinstance(x, dask.array.Array):
        return x
    if x.ndim not in (1, 2):
        raise ValueError(f"x must have shape (n,) or (n, d), a row an observation, not {x.shape}")
    return x.rechunk({1: -1}) if x.numblocks[1:] > (1,) else x


def _split(x: Any, sample_weight: Any) -> tuple[list[Any], list[Any], tuple[int, ...]]:
    """The partitions, their weights and their lengths."""
    if _of_one_frame(x, sample_weight):
        # Computed apart, two columns of a shuffled frame would come in different orders.
        joined = (x if x.ndim > 1 else x.to_frame()).assign(**{_WEIGHT: sample_weight})
        parts, _, lengths = _split(joined, None)
        rows = [_task(methodcaller("drop", columns=_WEIGHT), part) for part in parts]
        return rows, [part[_WEIGHT] for part in parts], lengths
    is_array = isinstance(x, dask.array.Array)
    parts = list(x.to_delayed().ravel()) if is_array else x.to_delayed()
    known = is_array and not np.isnan(x.shape[0])
    lengths = x.chunks[0] if known else dask.compute(*(_task(len, part) for part in parts))
    weights = [None] * len(parts) if sample_weight is None else _aligned(sample_weight, lengths)
    return parts, weights, lengths


def _of_one_frame(x: Any, sample_weight: Any) -> bool:
    if not (hasattr(x, "to_dask_array") and hasattr(sample_weight, "to_dask_array")):
        return False
    from dask.dataframe.dask_expr._expr import are_co_aligned

    return sample_weight.ndim == 1 and bool(are_co_aligned(x.expr, sample_weight.expr))


def _aligned(weights: Any, lengths: tuple[int, ...]) -> list[Any]:
    """The weights by position, in partitions of these lengths."""
    if not dask.is_dask_collection(weights):
        weights = dask.array.from_array(as_numbers(weights, "sample_weight"), name=False)
    weights = weights.to_dask_array() if hasattr(weights, "to_dask_array") else weights.copy()
    if np.isnan(weights.shape).any():
        weights.compute_chunk_sizes()
    if weights.shape != (sum(lengths),):
        raise ValueError(
            f"sample_weight must have shape ({sum(lengths)},), one a row, not {weights.shape}"
        )
    return list(weights.rechunk((lengths,)).to_delayed())


def _room() -> float:
    """The bytes of partitions that may be held between passes. Beyond, each pass reads them."""
    client = getattr(dask.base.get_scheduler(), "__self__", None)
    if not hasattr(client, "scheduler_info"):
        return _LOCAL_BYTES
    workers = client.scheduler_info(n_workers=-1)["workers"].values()  # type: ignore[union-attr]
    return float(sum(worker["memory_limit"] or np.inf for worker in workers) / 4)


def lazily(function: Callable[[Any], Array], x: Any, shape: tuple[int, ...], dtype: type) -> Any:
    """A collection like `x` of `function(partition)`, which gives this shape for each row."""
    empty: Array = np.empty((0, *shape), dtype)

    def each(partition: Any) -> Array:
        try:
            return function(partition) if len(partition) else empty
        except ValueError as error:
            raise ValueError(f"in one partition, counting its own rows: {error}") from error

    def indexed(partition: Any) -> Any:
        import pandas

        return (pandas.DataFrame if shape else pandas.Series)(each(partition), partition.index)

    x = _whole_rows(x)
    if not isinstance(x, dask.array.Array):
        return x.map_partitions(indexed, meta=indexed(x._meta))
    chunks = (x.chunks[0], *((size,) for size in shape))
    dropped, added = [1] * (x.ndim - 1 > len(shape)), [1] * (x.ndim - 1 < len(shape))
    return x.map_blocks(each, chunks=chunks, drop_axis=dropped, new_axis=added or None, meta=empty)
