"""The state that every computation runs in."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np


@contextmanager
def numerics() -> Iterator[None]:
    """Log 0 and 0 / 0 are routine here and handled where they arise, so NumPy keeps quiet."""
    try:
        with np.errstate(all="ignore"):
            yield
    except SystemError as error:  # what Numba makes of a Ctrl-C that lands as a kernel returns
        cause: BaseException | None = error
        while isinstance(cause, SystemError):
            cause = cause.__cause__
        raise cause if isinstance(cause, KeyboardInterrupt) else error from None
