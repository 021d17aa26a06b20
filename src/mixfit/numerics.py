"""The state that every computation runs in, and two shortcuts for its innermost Python."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Generic, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Result = TypeVar("Result")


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


def every(mask: NDArray[np.bool_] | np.bool_) -> bool:
    """`mask.all()` of booleans, without the overhead that would weigh on a small iteration."""
    return 0 not in mask.tobytes()


class cached(Generic[Result]):
    """`functools.cached_property` without the lock that Python 3.11 takes for every instance."""

    def __init__(self, compute: Callable[..., Result]) -> None:
        self._compute, self.__doc__ = compute, compute.__doc__

    if TYPE_CHECKING:  # assigning to it fills the cache

        def __set__(self, instance: object, value: Result) -> None: ...

    def __get__(self, instance: object, owner: type | None = None) -> Result:
        if instance is None:
            return cast(Result, self)
        value = instance.__dict__[self._compute.__name__] = self._compute(instance)
        return value
