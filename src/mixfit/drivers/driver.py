"""All that fitting asks of a family."""

from typing import Any, Generic, NamedTuple, TypeVar, cast

import numpy as np

from ..data import Block
from ..kernels import Array
from .parameters import Parameters
from .scales import Scale
from .statistics import Statistics
from .step import Batch, Binding, Step

F = TypeVar("F")  # a driver's features
S = TypeVar("S", bound=Statistics)  # and its statistics


class Traits(NamedTuple):
    """What helps to plan a fit."""

    cost: float = 1.0  # rough nanoseconds an iteration, for each row and copy
    overhead: float = 3e4  # and for an update, with any number of rows
    revisits: bool = False  # whether updates usually need further passes
    portable: bool = False  # whether all the kernels of its pass run on a device
    takes_gaps: bool = False  # whether it takes rows with some cells missing
    accelerates: bool = False  # whether it heeds `Rules.accelerated`
    heavy_tailed: bool = False  # whether it takes gross outliers in its stride
    n_slopes: int = 0  # each copy's own coefficients, beyond its intercepts
    foreign: bool = False  # whether a user's code does its M-step, out of our sight
    needs_rows: bool = False  # whether that takes all the rows at once


class Driver(Generic[F, S]):
    """Fits M copies of a family at once: components, starts and replicates lie along one axis.

    The parameters `p` are passed in, and never kept. Rows run along the last axis of all else.
    """

    traits = Traits()

    def __init__(self, binding: Binding) -> None:
        self.binding = binding
        # Columns are estimated one by one, so a wide product needs no more rows than a narrow one.
        self.rows_needed = min(len(binding.columns), 4) + 1 if binding.dimension else 0
        """With fewer rows than this, a copy's spread cannot be estimated."""

    # Every driver has these three.

    def log_density(self, p: Parameters, features: F, out: Array) -> Array | None:
        """Fill `(M, rows)`, summing over columns. What it returns is the batch's memo."""
        raise NotImplementedError

    def statistics(self, p: Parameters, batch: Batch[F]) -> S:
        raise NotImplementedError

    def update(self, p: Parameters, statistics: S, step: Step[F]) -> Parameters:
        """Parameters that maximise, or at least raise, the weighted likelihood plus the penalty."""
        raise NotImplementedError

    # These five have defaults.

    def features(self, x: Array, block: Block) -> F:
        """What passes need of its `(columns, rows)` values, and of the block's extras."""
        return cast(F, x)

    def start(self, p: Parameters, batch: Batch[F], step: Step[F]) -> Parameters:
        """A first estimate from row weights alone, where `p` holds placeholders."""
        return self.update(p, self.statistics(p, batch), step)

    def possible(self, p: Parameters, features: F) -> Array | None:
        """Which rows it may be given, when weights do not come from its density; None for all."""
        return None

    def penalty(self, p: Parameters) -> Array | None:
        """`(M, columns)` terms that the objective adds to the likelihood, such as a log prior."""
        return None

    def centre_and_scale(self, p: Parameters, statistics: S) -> tuple[Array, Scale] | None:
        """For judging a maximum. If they are not among its parameters, the rows tell them."""
        return None

    # And these serve rows that have covariates, or are incomplete or impossible.

    def residuals(self, p: Parameters, batch: Batch[F]) -> tuple[Array, Array] | None:
        """What a start compares rows by, if not by their values; and the terms behind that."""
        return None

    def dimension(self, features: F) -> int | Array:
        """By row, where missing cells or intervals make it vary."""
        return self.binding.dimension

    def forgive(self, p: Parameters, x: Array, block: Block, out: Array) -> tuple[Array, Array]:
        """Fill `out` as if impossible cells were not there. Returns their number, and the rest's
        dimension."""
        self.log_density(p, features := self.features(x, block), out)
        impossible = ~(out > -np.inf)
        out[impossible] = 0.0
        return impossible * len(x), ~impossible * self.dimension(features)


AnyDriver = Driver[Any, Any]
