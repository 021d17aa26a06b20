"""What a family's mathematics must provide."""

import math
from typing import Any, ClassVar, Self

from ..data import Columns, Data
from ..kernels import Array
from .step import Constraints, Step
from .value import Value

Statistics = tuple[Any, ...]  # they add over blocks; the first is the (M, 1) total weight


class Part(Value):
    """M copies of a family at once: components, starts and replicates all lie along one axis.

    Each parameter is then an array, `(M, columns)` for like columns of a product, or `(M, ...)`
    for a multivariate family. Rows of data run along the last axis of features and weights.
    """

    fixed: tuple[str, ...]
    _constraints: Constraints

    _multivariate: ClassVar[bool] = False
    _columnwise: ClassVar[bool] = True  # whether like columns of a product can share a stack
    _revisits: ClassVar[bool] = False  # whether updates usually need further passes
    _ends: ClassVar[tuple[str, ...]] = ()  # parameters that bound the support
    _kinks: ClassVar[tuple[str, ...]] = ()  # parameters in which the density has a corner
    _integrates_gaps: ClassVar[bool] = False  # whether it takes rows with some cells missing
    _heavy_tailed: ClassVar[bool] = False  # whether it takes gross outliers in its stride
    _bold: ClassVar[bool] = False  # whether it has a bold update
    _foreign: ClassVar[bool] = False  # whether a user's code does its M-step, out of our sight
    _portable: ClassVar[bool] = False  # whether all the kernels of its pass run on a device
    _needs_rows: ClassVar[bool] = False  # whether its M-step takes all the rows at once
    _cost: ClassVar[float] = 1.0  # rough nanoseconds an iteration, for each row and copy
    _overhead: ClassVar[float] = 3e4  # and for its update, with any number of rows
    _takes: ClassVar[str] = ""  # its support in words, where a user may not expect it
    _edges: ClassVar[tuple[float, ...]] = ()  # values that just miss the support

    @property
    def _kind(self) -> object:
        """Equal for distributions that can be stacked."""
        if len(self._attributes) == len(self._parameters):
            return type(self)
        settings = (self.__dict__[n] for n in self._attributes if n not in self._parameters)
        return type(self), *settings

    @property
    def _size(self) -> int:
        """The length of a vector parameter."""
        return 1

    @property
    def _n_outcomes(self) -> float:
        """How many values a column can have."""
        return math.inf

    def _check_data(self, data: Data, columns: Columns) -> None:
        """Raise if a fit to these columns can only be a mistake."""

    def _rank(self, n_columns: int) -> int:
        """How many of its coordinates are continuous."""
        return 0

    def _rows_needed(self, n_columns: int) -> int:
        """With fewer rows than this, a copy's spread cannot be estimated."""
        return 0

    @property
    def _centre_and_scale(self) -> tuple[Array, Array] | None:
        """Each copy's centre, and its scale matrix or diagonal, if those are its parameters."""
        return None

    def _constrain(self, constraints: Constraints, n_columns: int) -> Constraints:
        """The constraints in this family's own terms."""
        return constraints

    def _count(self, name: str) -> float:
        """The free numbers that one copy and column adds, if the parameter is not fixed."""
        return self._parameters[name].count(self._size) / self._constraints.shared.get(name, 1)

    def _with(self, **arrays: Any) -> Self:
        return self._replace(_constraints=self._constraints, **arrays)

    def _features(self, x: Array) -> Any:
        """What passes need of `(columns, rows)` data. It must not depend on the parameters."""
        return x

    def _features_with_gaps(self, x: Array) -> Any:
        """The same for rows with missing cells, if it `_integrates_gaps`."""
        raise NotImplementedError

    def _require_intervals(self) -> None:
        """Raise, saying why, unless it can take intervals."""
        raise NotImplementedError

    def _log_tails(self, x: Array) -> tuple[Any, Any]:
        """log P(X <= x) and log P(X > x), with parameters `(M, 1)` broadcast against the points."""
        raise NotImplementedError

    def _log_density(self, features: Any, out: Array) -> Any:
        """Fill `(M, rows)`, summing over columns. Returns a memo for `_statistics`, if any."""
        raise NotImplementedError

    def _log_density_of_possible(self, x: Array, out: Array) -> Array | None:
        """Fill `out` as if impossible counts were not there, and return how many each row has.

        None, if the family cannot take its rows apart.
        """
        return None

    def _supports(self, features: Any) -> Array | None:
        """Which rows are possible for some value of the parameters; `None` for all."""
        return None

    def _statistics(self, features: Any, weights: Array, memo: Any) -> Statistics:
        raise NotImplementedError

    def _update(self, statistics: Statistics, step: Step) -> Self:
        """Parameters that maximise, or at least raise, the weighted likelihood."""
        raise NotImplementedError

    def _filled(self) -> Self:
        """With placeholders for the values that were left out."""
        return self._with(**{n: p.fill(self.__dict__[n]) for n, p in self._parameters.items()})

    def _start(self, features: Any, weights: Array, step: Step) -> Self:
        """A first estimate from row weights alone, where `self` holds placeholders."""
        return self._update(self._statistics(features, weights, None), step)
