"""Matrices for the kernels to fill.

A block's matrices are a few megabytes each. Some allocators, such as glibc's in a Dask worker,
return that much to the system at once, and faulting it in again would double a pass's time.
"""

import weakref
from collections import deque
from contextlib import suppress

import numpy as np

from .jit import Array, scratch

_TINY = 2**12  # doubles, for which aligning takes longer than it saves
_LEAST, _MOST = 2**14, 2**21  # doubles that are worth recycling
_spare: deque[Array] = deque(maxlen=12)


def empty(height: int, width: int) -> Array:
    """An uninitialised matrix, on a cache-line boundary unless it is tiny."""
    size = height * width
    if size < _TINY:
        return np.empty((height, width))
    if not _LEAST <= size < _MOST:
        return scratch(height, width)
    storage = _storage(size)
    lease = np.frombuffer(storage.data, count=size)  # which every view of the matrix keeps alive
    weakref.finalize(lease, _spare.appendleft, storage)
    return lease.reshape(height, width)


def _storage(size: int) -> Array:
    """The latest that fits is the likeliest to be in cache. Only atomic steps, for threads."""
    unfit = []
    with suppress(IndexError):
        while not size <= (storage := _spare.popleft()).size <= size * 1.2:
            unfit.append(storage)
        _spare.extendleft(reversed(unfit))
        return storage
    _spare.extend(unfit)
    return scratch(1, size + size // 50).ravel()


def empty_like(matrix: Array, height: int) -> Array:
    """The same, as wide as another matrix and on its device."""
    if type(matrix) is np.ndarray:
        return empty(height, matrix.shape[1])
    return np.empty((height, matrix.shape[1]), like=matrix)
