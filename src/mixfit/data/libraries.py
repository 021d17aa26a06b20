"""Telling whose array something is, without importing any library that the user has not."""

import sys
from typing import Any

import array_api_compat as compat
import numpy as np

from ..kernels import Array, DeviceArray
from ..kernels.device.array import NativeArray


def is_dask(x: object) -> bool:
    """Of a dict, whether any of its values is."""
    if isinstance(x, dict):
        return any(map(is_dask, x.values()))
    dask = sys.modules.get("dask")
    return dask is not None and not isinstance(x, np.ndarray) and dask.is_dask_collection(x)


def is_record_batch(x: object) -> bool:
    pyarrow = sys.modules.get("pyarrow")
    return pyarrow is not None and isinstance(x, pyarrow.RecordBatch)


def _is_writable_tensor(x: object) -> bool:
    if isinstance(x, np.ndarray | np.generic | list | tuple | int | float):
        return False
    return compat.is_array_api_obj(x) and compat.is_writeable_array(x) and not is_dask(x)


def _in_main_memory(x: NativeArray) -> bool:
    """Where NumPy can see it, the compiled kernels are much the faster."""
    return bool(compat.is_torch_array(x) and x.is_cpu and "bfloat" not in str(x.dtype))


def unwrapped(x: NativeArray) -> Any:
    """A tensor as a NumPy view if it is in main memory, else as a `DeviceArray`; the rest as is."""
    if not _is_writable_tensor(x):
        return x
    x = x.detach() if compat.is_torch_array(x) else x
    return x.numpy() if _in_main_memory(x) else DeviceArray(x, compat.array_namespace(x))


def in_kind(result: Array | DeviceArray, x: object) -> NativeArray:
    """A result for the rows of `x`, in the library and on the device of `x`."""
    if isinstance(result, DeviceArray):
        return result.native
    return compat.array_namespace(x).asarray(result) if _is_writable_tensor(x) else result
