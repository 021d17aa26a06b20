"""The domains of parameters. A family declares each once, as a class attribute.

Validation, parameter counts and the coordinates that optimisers move in all follow from that.
"""

import copy
import math
from collections.abc import Collection
from typing import TYPE_CHECKING, Any, ClassVar, Self, overload

import numpy as np
from scipy.special import expit, logit, softmax

from ..data import as_numbers
from ..kernels import Array, whiten
from .covariance import count_parameters
from .parameters import Constraints, Parameters
from .scales import scale_of


class Attribute:
    """Something that a distribution's constructor takes."""

    name: str

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        """An instance has its own value: a number, an array or None."""
        return self

    def check(self, value: object) -> object:
        """The value as it is stored. An error's message continues "Family.name ..."."""
        return value


class Whole(Attribute):
    """A whole number that describes the model and is never estimated."""

    def __init__(self, minimum: float = 1) -> None:
        self.minimum = minimum

    def check(self, value: object) -> int:
        number = _scalar(value)
        if not (number.is_integer() and number >= self.minimum):
            least = f" of at least {self.minimum}" * math.isfinite(self.minimum)
            raise ValueError(f"must be a whole number{least}, not {value}")
        return int(number)


class Vectors:
    """Marks a domain whose values are vectors."""

    ndim: ClassVar[int] = 1


class Domain(Attribute):
    """An estimated number between `low` and `high`, which belong to the domain if `closed`."""

    low, high, closed = -math.inf, math.inf, (False, False)
    ndim: ClassVar[int] = 0  # 0 for a number, 1 for a vector, 2 for a matrix
    smooth: ClassVar[bool] = True  # whether optimisers may move it in small steps
    bounds_support: ClassVar[bool] = False
    kinked: ClassVar[bool] = False  # whether the density has a corner in it
    is_spread = True  # or a shape; not a centre, nor tails
    elastic = False  # whether its natural step is unknown, and may be in the data's units
    placeholder = 0.0  # valid, and stands in until the data give a value

    if TYPE_CHECKING:

        @overload
        def __get__(
            self, instance: tuple[object, ...] | None, owner: type | None = None
        ) -> Self: ...
        @overload
        def __get__(self: Vectors, instance: object, owner: type | None = None) -> Array: ...  # type: ignore[misc]
        @overload
        def __get__(self, instance: object, owner: type | None = None) -> float: ...
        def __get__(self, instance: object, owner: type | None = None) -> Any: ...

    def admits(self, value: Array | float) -> Array:
        above = value >= self.low if self.closed[0] else value > self.low
        return np.logical_and(above, value <= self.high if self.closed[1] else value < self.high)

    def check(self, value: object) -> Array | float:
        checked = _frozen(value, (self.ndim,)) if self.ndim else _scalar(value)
        if not np.all(self.admits(checked)):
            left, right = "(["[self.closed[0]], ")]"[self.closed[1]]
            raise ValueError(f"must lie in {left}{self.low:g}, {self.high:g}{right}, not {value}")
        return checked

    def stack(self, values: list[Array | None], size: int, constraints: Constraints) -> Array:
        """The values along a new first axis, with NaN for those left out."""
        blank = np.full(size, np.nan) if self.ndim else np.nan
        return np.array([blank if value is None else value for value in values])

    def fill(self, values: Array) -> Array:
        return np.where(np.isnan(values), self.placeholder, values)

    def suggestions(self, mean: Array, spread: Array) -> list[Array]:
        """Values that rows with this mean and spread might call for, the likeliest first."""
        return [mean, spread, mean + 5 * spread, 1 / spread, 1 / mean, spread**2, np.log(mean)]

    def interior(self, values: Array) -> Array:
        """The values, a hair off any boundary that EM could not leave."""
        return values

    def count(self, values: Array, constraints: Constraints) -> float:
        """The free numbers that each copy and column adds, if it is not fixed."""
        return (values.shape[-1] if self.ndim else 1) / constraints.shared.get(self.name, 1)

    def encode(self, value: Array) -> Array:
        """Coordinates in which any step stays inside the domain."""
        return value

    def decode(self, coordinates: Array) -> Array:
        return coordinates

    def link(self, value: Array) -> Array:
        """The scale on which it is linear in covariates."""
        return self.encode(value)

    def unlink(self, predictor: Array) -> Array:
        return self.decode(predictor)

    def beside(self, varying: Collection[str]) -> Self:
        """As it is when those parameters depend on covariates, and so have no one value."""
        return self

    def sharers(self, constraints: Constraints) -> Array:
        """How many copies have one value, for all its elements or for each."""
        return np.array(constraints.shared.get(self.name, 1))

    def free(self, values: Array) -> Array:
        """The elements that standard errors move."""
        return np.isfinite(values)

    def natural_step(self, p: Parameters) -> Array | float:
        """A change in the coordinates that alters the distribution noticeably."""
        return 1.0


class Real(Domain):
    """Any finite number. `scale` names the parameter that has the same units, if one has."""

    is_spread = False

    def __init__(self, scale: str | None = None) -> None:
        self.scale, self.elastic = scale, scale is None

    def suggestions(self, mean: Array, spread: Array) -> list[Array]:
        return [mean, np.log(mean), mean - 3 * spread, mean + 3 * spread]

    def natural_step(self, p: Parameters) -> Array | float:
        return p.get(self.scale or "", 1.0)

    def beside(self, varying: Collection[str]) -> Self:
        return copy.copy(self)._unscaled() if self.scale in varying else self

    def _unscaled(self) -> Self:
        self.scale, self.elastic = None, True
        return self


class Corner(Real):
    kinked = True


class Endpoint(Domain):
    """An end of the support, in which the likelihood is not smooth."""

    smooth, bounds_support, elastic = False, True, True

    def __init__(self, low: float = -math.inf) -> None:
        self.low, self.placeholder = low, max(low + 1, 0.0)


class Atom(Endpoint):
    """Where a single mass lies: at infinity, if it never comes. No criterion counts it."""

    bounds_support, closed = False, (False, True)

    def count(self, values: Array, constraints: Constraints) -> float:
        return 0


class WholeEndpoint(Endpoint):
    def check(self, value: object) -> float:
        return float(Whole(-math.inf).check(value))


class Positive(Domain):
    """A finite number above 0."""

    low, placeholder = 0.0, 1.0

    def encode(self, value: Array) -> Array:
        return np.log(value)

    def interior(self, values: Array) -> Array:
        return np.maximum(values, 1e-300)

    def decode(self, coordinates: Array) -> Array:
        return np.exp(coordinates)


class PositiveMean(Positive):
    is_spread = False


class Positives(Vectors, Positive):
    pass


class Between(Domain):
    """A number strictly between two ends, of which one may be infinite."""

    def __init__(self, low: float, high: float) -> None:
        if not (low < high and math.isfinite(min(abs(low), abs(high)))):
            raise ValueError(f"Between needs low < high, one of them finite, not {low} and {high}")
        self.low, self.high = float(low), float(high)
        self.placeholder = float(self.decode(np.zeros(())))

    def interior(self, values: Array) -> Array:
        return np.clip(values, self.decode(np.array(-25.0)), self.decode(np.array(25.0)))

    def encode(self, value: Array) -> Array:
        above = np.log(value - self.low) if math.isfinite(self.low) else 0.0
        return np.subtract(above, np.log(self.high - value) if math.isfinite(self.high) else 0.0)

    def decode(self, coordinates: Array) -> Array:
        if math.isfinite(self.high - self.low):
            return self.low + (self.high - self.low) * expit(coordinates)
        if math.isfinite(self.low):
            return self.low + np.exp(coordinates)
        return self.high - np.exp(-coordinates)


class NonNegative(Domain):
    """A rate. Square roots put an optimum at 0 a finite step away, as logs would not."""

    low, closed, placeholder = 0.0, (True, False), 1.0

    def interior(self, values: Array) -> Array:
        return np.clip(values, 1e-9, self.high - 1e-9)

    def encode(self, value: Array) -> Array:
        return np.sqrt(value)

    def decode(self, coordinates: Array) -> Array:
        return np.square(coordinates)

    def link(self, value: Array) -> Array:
        return np.log(np.maximum(value, 1e-300))

    def unlink(self, predictor: Array) -> Array:
        return np.exp(predictor)

    def natural_step(self, p: Parameters) -> float:
        return 0.5


class Probability(NonNegative):
    high, placeholder = 1.0, 0.5

    def __init__(self, *, zero: bool = True) -> None:
        self.closed = (zero, True)

    def encode(self, value: Array) -> Array:
        return np.arcsin(np.sqrt(value))

    def decode(self, coordinates: Array) -> Array:
        return np.square(np.sin(coordinates))

    def link(self, value: Array) -> Array:
        return logit(np.clip(value, 1e-300, 1 - 1e-16))

    def unlink(self, predictor: Array) -> Array:
        return expit(predictor)


class Simplex(Vectors, NonNegative):
    """Probabilities that add up to 1."""

    high, closed = 1.0, (True, True)

    def check(self, value: object) -> Array:
        checked = np.asarray(super().check(value))
        if abs(checked.sum() - 1) > 1e-6:
            raise ValueError(f"must add up to 1, not {checked.sum():.7g}")
        return checked if abs(checked.sum() - 1) < 1e-11 else _frozen(checked / checked.sum(), (1,))

    def fill(self, values: Array) -> Array:
        return np.where(np.isnan(values), 1 / values.shape[-1], values)

    def interior(self, values: Array) -> Array:
        return self.decode(np.sqrt(np.maximum(values, 1e-9)))

    def count(self, values: Array, constraints: Constraints) -> float:
        return (int(values.shape[-1]) - 1) / constraints.shared.get(self.name, 1)

    def decode(self, coordinates: Array) -> Array:
        squares = np.square(coordinates)
        return np.asarray(squares / squares.sum(axis=-1, keepdims=True))

    def unlink(self, predictor: Array) -> Array:
        return np.asarray(softmax(predictor, axis=-1))


class DegreesOfFreedom(Domain):
    """Above 0, with infinity for the normal limit."""

    low, closed, placeholder, is_spread = 0.0, (False, True), 10.0, False

    def encode(self, value: Array) -> Array:
        return 1 / value

    def decode(self, coordinates: Array) -> Array:
        return 1 / np.where(coordinates > 0, coordinates, 0.0)

    def link(self, value: Array) -> Array:
        return np.log(np.minimum(value, 1e7))  # from where it is a normal, to rounding

    def unlink(self, predictor: Array) -> Array:
        return np.exp(predictor)


class Centre(Vectors, Real):
    """A vector, for which `scale` names a matrix."""

    def natural_step(self, p: Parameters) -> Array:
        return scale_of(p[self.scale or ""]).spreads


class Covariance(Domain):
    """Symmetric and positive definite. A diagonal one may be given, and is kept, as a vector."""

    ndim = 2

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        value: Any = self if instance is None else instance._given(self.name)
        return _frozen(np.diag(value), (2,)) if np.ndim(value) == 1 else value

    def __set__(self, instance: object, value: object) -> None:
        raise AttributeError(self.name)  # only so that `__get__` is asked before the instance

    def check(self, value: object) -> Array:
        matrix = _frozen(value, (1, 2))
        if matrix.ndim == 2 and len(matrix) != matrix.shape[1]:
            raise ValueError(f"must be square, not of shape {matrix.shape}")
        variances = matrix if matrix.ndim == 1 else matrix.diagonal()
        if not (np.isfinite(matrix).all() and variances.min() > 0):
            raise ValueError("must be symmetric positive definite, with finite variances above 0")
        if matrix.ndim == 1:
            return matrix
        spread = np.sqrt(variances)
        if np.abs((matrix - matrix.T) / spread / spread[:, None]).max() > 1e-6:
            raise ValueError("must be symmetric positive definite, but is not symmetric")
        symmetric = matrix / 2 + matrix.T / 2
        if not np.isfinite(whiten(symmetric[None])[1][0]):
            raise ValueError("must be symmetric positive definite, but has an eigenvalue <= 0")
        return _frozen(symmetric, (2,))

    def stack(self, values: list[Array | None], size: int, constraints: Constraints) -> Array:
        """`(M, d)` if that loses nothing and will last, otherwise `(M, d, d)`."""
        given = [value for value in values if value is not None]
        diagonal = constraints.covariance[2] == "I"
        if diagonal and all(v.ndim == 1 or np.count_nonzero(v) == size for v in given):
            values = [v if v is None or v.ndim == 1 else v.diagonal() for v in values]
            return super().stack(values, size, constraints)
        if len(given) == len(values) and all(value.ndim == 1 for value in given):
            return np.array(values)
        blank = np.full((size, size), np.nan)
        return np.array([blank if v is None else np.diag(v) if v.ndim == 1 else v for v in values])

    def fill(self, values: Array) -> Array:
        return np.where(np.isnan(values), scale_of(values).identity(), values)

    def count(self, values: Array, constraints: Constraints) -> float:
        return count_parameters(constraints.covariance, values.shape[1], constraints.tied)

    def encode(self, value: Array) -> Array:
        return scale_of(value).encode()

    def decode(self, coordinates: Array) -> Array:
        return scale_of(coordinates).decode(coordinates)

    def natural_step(self, p: Parameters) -> Array:
        return scale_of(p[self.name]).natural_step()


def _scalar(value: object) -> float:
    if isinstance(value, float | int):
        return float(value)
    array = as_numbers(value, "value")
    if array.ndim:
        raise ValueError(f"must be one number, not an array of shape {array.shape}")
    return float(array)


def _frozen(value: object, ndims: tuple[int, ...]) -> Array:
    array = np.array(as_numbers(value, "value"), float, order="C")
    if array.ndim not in ndims or array.size == 0:
        kind = "matrix" if 2 in ndims else "vector"
        raise ValueError(f"must be a {kind} of numbers, not an array of shape {array.shape}")
    array.setflags(write=False)
    return array
