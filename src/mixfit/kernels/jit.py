"""How every kernel is compiled."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from .cache import KernelCache

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., object])
unsigned = np.uintp  # an index of this type is not checked for counting from the end


def kernel(function: Function, nogil: bool = True) -> Function:
    """Compile on first use, to run without the GIL, and keep the machine code on disk."""
    compiled = numba.njit(function, nogil=nogil, error_model="numpy", no_cfunc_wrapper=True)
    with suppress(RuntimeError):  # no folder is writable
        compiled._cache = KernelCache(function)  # where cache=True would put Numba's own
    return cast(Function, compiled)


def inline(function: Function) -> Function:
    """A helper that is compiled into the kernels that call it. It counts no references."""
    options = {"forceinline": True, "error_model": "numpy", "_nrt": False}
    return cast(Function, register_jitable(**options)(function))


@partial(kernel, nogil=False)  # too quick to be worth handing the GIL to another thread
def scratch(height: int, width: int) -> Array:
    """An uninitialised matrix on a cache-line boundary, so that no vector load straddles two."""
    buffer = np.empty(height * width + 8)
    skip = -(np.int64(buffer.ctypes.data) // 8) % 8
    return buffer[skip : skip + height * width].reshape(height, width)
