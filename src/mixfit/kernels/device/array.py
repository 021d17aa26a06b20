"""An array on a device that answers to NumPy's own calls, so that no family is written twice.

Each call becomes the array API's, with NumPy's rules for types. NumPy arrays and numbers that
meet one are sent to its device. Nothing comes back but a reduction to a single number, and what
`to_host` is asked for.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial, wraps
from types import ModuleType
from typing import Any, cast, overload

import array_api_compat as compat
import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import ArrayLike, DTypeLike

from ..jit import Array, Function
from ..special import stirling_rest

NativeArray = Any  # of PyTorch, CuPy or another library: the array API has no type for them

_RENAMED = {"absolute": "abs", "invert": "bitwise_invert", "power": "pow"}
_IN_PLACE: dict[np.ufunc, Callable[..., object]] = {
    np.add: operator.iadd,
    np.subtract: operator.isub,
    np.multiply: operator.imul,
}
_REDUCTIONS = ("all", "any", "argmax", "max", "min", "sum")


def _on_its_device(method: Function) -> Function:
    """CuPy allocates and computes on the current GPU, wherever the operands lie."""

    @wraps(method)
    def call(array: DeviceArray, *arguments: object, **options: object) -> object:
        if not compat.is_cupy_array(array.native):
            return method(array, *arguments, **options)
        with array.native.device:
            return method(array, *arguments, **options)

    return cast(Function, call)


class DeviceArray(NDArrayOperatorsMixin):
    def __init__(self, native: NativeArray, xp: ModuleType) -> None:
        self.native, self.xp = native, xp
        self.shape = tuple(native.shape)
        self.ndim, self.size = len(self.shape), math.prod(self.shape)
        self.dtype = np.dtype(str(native.dtype).split(".")[-1].replace("bfloat16", "float32"))
        self.nbytes = self.size * self.dtype.itemsize

    def _wrap(self, native: NativeArray) -> DeviceArray:
        return DeviceArray(native, self.xp)

    def _beside(self, value: ArrayLike, dtype: DTypeLike) -> NativeArray:
        """`value` as a native array on this device."""
        xp, kind = self.xp, getattr(self.xp, np.dtype(dtype).name)
        if isinstance(value, DeviceArray):
            return xp.astype(value.native, kind, copy=False)
        host = np.array(value, dtype, order="C")
        if host.ndim == 0:  # unlike a copy, this does not wait for the device
            return xp.full((), host.item(), dtype=kind, device=self.native.device)
        return xp.asarray(host, dtype=kind, device=self.native.device)

    def __array__(self, *_: object, **__: object) -> Array:
        raise TypeError("this step has no form that runs on a device")

    @_on_its_device
    def __array_ufunc__(
        self, ufunc: np.ufunc, method: str, *inputs: ArrayLike, out: Sequence[DeviceArray] = ()
    ) -> ArrayLike:
        name = _RENAMED.get(ufunc.__name__, ufunc.__name__)
        if name == "gammaln":  # which the array API lacks
            return _log_gamma(self)
        types = ufunc.resolve_dtypes((*map(_type_of, inputs), None))
        operands = list(map(self._beside, inputs, types))
        if out and out[0] is inputs[0] and ufunc in _IN_PLACE and types[0] == out[0].dtype:
            _IN_PLACE[ufunc](*operands)
            return out[0]
        result = self._wrap(getattr(self.xp, name)(*operands))
        if out:
            out[0][...] = result
        return out[0] if out else result

    @_on_its_device
    def __array_function__(
        self,
        function: Callable[..., object],
        _: object,
        arguments: Sequence[object],
        options: Mapping[str, object],
    ) -> object:
        own = getattr(self, f"_np_{function.__name__}", None)
        return NotImplemented if own is None else own(*arguments, **options)

    # Indexing

    def __len__(self) -> int:
        return int(self.shape[0])

    def __iter__(self) -> Iterator[DeviceArray]:
        return (self[i] for i in range(len(self)))

    @_on_its_device
    def __getitem__(self, key: object) -> DeviceArray:
        """By numbers and slices; or by one list of positions, after whole axes."""
        *whole, last = key = key if isinstance(key, tuple) else (key,)
        if isinstance(last, list | np.ndarray | DeviceArray):
            return self._wrap(self.xp.take(self.native, self._beside(last, int), axis=len(whole)))
        return self._wrap(self.native[key if ... in key else (*key, ...)])

    @_on_its_device
    def __setitem__(self, key: object, value: ArrayLike) -> None:
        """By numbers and slices; or by ascending rows."""
        if isinstance(key, np.ndarray):
            mask = np.zeros(len(self), bool)
            mask[key] = True
            self.native[self._beside(mask, bool)] = self._beside(value, self.dtype)
        else:
            self[key].native[...] = self._beside(value, self.dtype)

    # Methods

    @property
    @_on_its_device
    def T(self) -> DeviceArray:
        return self._wrap(self.xp.permute_dims(self.native, tuple(range(self.ndim))[::-1]))

    @_on_its_device
    def reshape(self, *shape: int) -> DeviceArray:
        return self._wrap(self.xp.reshape(self.native, shape))

    @_on_its_device
    def repeat(self, count: int, axis: int) -> DeviceArray:
        return self._wrap(self.xp.repeat(self.native, count, axis=axis))

    @_on_its_device
    def astype(self, dtype: DTypeLike) -> DeviceArray:
        return self._wrap(self._beside(self, dtype))

    def __getattr__(self, name: str) -> Callable[..., ArrayLike]:
        if name not in _REDUCTIONS:
            raise AttributeError(name)
        return partial(self._reduce, name)

    @_on_its_device
    def _reduce(self, name: str, axis: int | None = None, keepdims: bool = False) -> ArrayLike:
        counts = self.dtype == bool and name not in ("all", "any")
        native = self._beside(self, int) if counts else self.native
        result = self._wrap(getattr(self.xp, name)(native, axis=axis, keepdims=keepdims))
        return to_host(result)[()] if axis is None else result

    # NumPy's functions. Those that make an array get here by `like=`.

    def _np_asarray(self, values: Array) -> DeviceArray:
        return self._wrap(self._beside(values, values.dtype))

    def _np_ascontiguousarray(self, values: DeviceArray) -> DeviceArray:
        return values.reshape(-1).reshape(*values.shape)

    def _np_empty(self, shape: tuple[int, ...], dtype: DTypeLike = float) -> DeviceArray:
        kind = getattr(self.xp, np.dtype(dtype).name)
        return self._wrap(self.xp.empty(shape, dtype=kind, device=self.native.device))

    def _np_full(self, shape: tuple[int, ...], value: float, **_: object) -> DeviceArray:
        filled = self._np_empty(shape, type(value))
        filled[...] = value
        return filled

    def _np_where(self, mask: ArrayLike, then: ArrayLike, otherwise: ArrayLike) -> DeviceArray:
        kind = np.result_type(*(getattr(value, "dtype", value) for value in (then, otherwise)))
        choices = self._beside(then, kind), self._beside(otherwise, kind)
        return self._wrap(self.xp.where(self._beside(mask, bool), *choices))

    def _np_copyto(self, target: DeviceArray, values: ArrayLike, where: ArrayLike) -> None:
        target[...] = self._np_where(where, values, target)

    def _np_concatenate(self, arrays: Sequence[Array]) -> DeviceArray:
        kind = np.result_type(*(array.dtype for array in arrays))
        return self._wrap(self.xp.concat([self._beside(array, kind) for array in arrays]))

    def _np_flatnonzero(self, mask: DeviceArray) -> Array:
        return to_host(self._wrap(self.xp.nonzero(mask.reshape(-1).native)[0]))

    def _np_argsort(self, values: DeviceArray) -> DeviceArray:
        return self._wrap(self.xp.argsort(values.native))

    def _np_searchsorted(self, levels: ArrayLike, values: DeviceArray) -> DeviceArray:
        return self._wrap(self.xp.searchsorted(self._beside(levels, float), values.native))


def _type_of(value: object) -> np.dtype[np.generic] | type:
    return np.dtype(bool) if isinstance(value, bool) else getattr(value, "dtype", type(value))


def _log_gamma(x: DeviceArray) -> DeviceArray:
    """Stirling's series for x > 0, shifted up to where it is exact to rounding."""
    small = np.minimum(x, 16.0)
    rising = math.prod(small + step for step in range(16))
    a = np.where(x < 16, x + 16, x)
    series = (a - 0.5) * np.log(a) - a + math.log(math.tau) / 2 + stirling_rest(a)  # type: ignore[arg-type]
    return cast(DeviceArray, series - np.where(x < 16, np.log(rising), 0.0))


@overload
def to_host(values: Array | DeviceArray) -> Array: ...
@overload
def to_host(values: object) -> object: ...
def to_host(values: object) -> object:
    """A NumPy copy of an array on a device; anything else as it is."""
    if not isinstance(values, DeviceArray):
        return values
    native = values.astype(values.dtype).native
    if compat.is_torch_array(native) or compat.is_cupy_array(native):
        # Through DLPack, PyTorch copies only from its current GPU, and only from version 2.9.
        return np.from_dlpack(compat.to_device(native, "cpu")).copy()
    return np.from_dlpack(native, device="cpu").copy()
