"""What every stage of a search is given."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ..data import Data
from ..drivers.step import Rules
from ..em.engine import Engine
from ..em.stopping import Tolerance, default_atol
from ..model.layout import Layout
from . import policy


class Meter:
    """The effort spent so far, and the time left."""

    def __init__(self, deadline: float, tick: Callable[[float], None]) -> None:
        self._deadline, self.tick, self.spent = deadline, tick, 0.0

    def spend(self, nanoseconds: float) -> None:
        self.spent += nanoseconds

    def out_of_time(self) -> bool:
        return time.monotonic() > self._deadline


@dataclass(frozen=True)
class Arena:
    """A model, and the rows on which its starts compete: all of them, or a sample."""

    layout: Layout
    all_rows: Data
    data: Data
    rules: Rules
    keep_given: bool  # whether every start keeps the values that the model was given
    threads: int
    rng: np.random.Generator
    meter: Meter

    def on(self, data: Data) -> Self:
        return replace(self, data=data)

    @property
    def is_sample(self) -> bool:
        return self.data.n < self.all_rows.n

    @cached_property
    def engine(self) -> Engine:
        return Engine(self.data, self.threads, self.rules)

    @cached_property
    def tolerance(self) -> Tolerance:
        """For a start to count as converged. It is loose, since the winner climbs on."""
        return Tolerance(
            max(policy.SAME, 10 * default_atol(self.layout.complexity)) * self.data.unit, 0.0
        )

    @cached_property
    def margin(self) -> float:
        """Maxima that are closer than this are the same one. It grows with the tolerance."""
        return max(policy.SAME, default_atol(self.layout.complexity) / 30) * self.data.unit

    @cached_property
    def nanoseconds(self) -> float:
        """For one iteration of one start."""
        return self.layout.nanoseconds(self.data.n, self.rules.floored)

    @property
    def field(self) -> int:
        """How many starts race at once."""
        return min(math.ceil(policy.ITERATION / self.nanoseconds), policy.MOST_STARTS)

    @property
    def race_nanoseconds(self) -> float:
        return policy.RACE_ITERATIONS * self.field * self.nanoseconds

    @cached_property
    def allowance(self) -> float:
        passes = policy.ALLOWED_PASSES * self.layout.nanoseconds(self.all_rows.n)
        return max(policy.ALLOWANCE, passes)
