"""The values that a family can take, whatever its parameters."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..kernels import Array


class Support(NamedTuple):
    contains: Callable[[Array], Array] = np.isfinite
    inside: float = 1.0  # any point of it
    open_ends: tuple[float, ...] = ()  # values that just miss it
    n_values: float = math.inf  # that a column can have
    n_equations: int = 0  # that its columns satisfy, each of which takes away a dimension
    description: str = ""  # where a user may not expect it


def counts(largest: float = math.inf) -> Support:
    return Support(
        lambda x: (x >= 0) & (x <= largest) & (x == np.floor(x)),
        inside=0.0,
        n_values=largest + 1,
        description="whole numbers from 0",
    )


POSITIVE = Support(lambda x: x > 0, open_ends=(0.0,))
