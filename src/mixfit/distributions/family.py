"""The base of the built-in families."""

import importlib
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np

from .. import kernels
from ..data import Columns, Data
from ..kernels import Array
from ..numerics import cached
from ..stacks.newton import maximize
from ..stacks.part import Part, Statistics
from ..stacks.slot import Place
from ..stacks.stack import Layout
from ..stacks.step import Step
from ..stacks.tree import Leaf, Node
from .base import Distribution


def scipy_stats() -> Any:
    """Imported on demand, because that takes a second."""
    return importlib.import_module("scipy.stats")


class Family(Part, Distribution):
    """A distribution that is not made of others. One class serves as a value and as a stack."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "logpdf" in vars(cls):
            raise TypeError("a fit would ignore this logpdf: subclass mixfit.Distribution instead")

    def _node(self, members: Sequence[Self], place: Place, layout: Layout) -> Node:
        return Leaf(layout.add([[member] for member in members], place))

    def _sf(self, x: Array) -> Any:
        """P(X > x), without subtracting from 1 where the family can."""
        return 1 - self._cdf(x)

    def _log_tails(self, x: Array) -> tuple[Any, Any]:
        return np.log(self._cdf(x)), np.log(self._sf(x))

    def _require_intervals(self) -> None:
        if self._multivariate:
            raise TypeError(
                f"intervals and truncation need univariate components, not {self._name}"
            )

    def _imputed(self, x: Array, rng: np.random.Generator | None) -> Array:
        if rng is not None:
            return self._draw(len(x), rng).reshape(x.shape)
        mean = self._moments()[0]
        centre = mean if self.discrete or np.isfinite(mean).all() else self._icdf(np.array(0.5))
        return np.broadcast_to(centre, x.shape)

    def _rank(self, n_columns: int) -> int:
        return 0 if self.discrete else n_columns

    def _rows_needed(self, n_columns: int) -> int:
        # Columns are estimated one by one, so a wide product needs no more rows than a narrow one.
        return 0 if self.discrete else min(n_columns, 4) + 1


class Vector(Family):
    """A family over `dim` columns, which its vector parameters or else the data determine."""

    dim: Any
    _multivariate = True

    @property
    def _width(self) -> Any:
        return self.dim

    @property
    def _size(self) -> int:
        if self.dim is None:
            raise ValueError(f"this {self._name} has no dimension yet: give it dim=, or fit it")
        return int(self.dim)

    def _validate(self) -> None:
        given = {n: self.__dict__[n] for n, parameter in self._parameters.items() if parameter.rank}
        sizes = {name: len(value) for name, value in given.items() if value is not None}
        sizes |= {} if self.dim is None else {"dim": self.dim}
        if len(set(sizes.values())) > 1:
            raise ValueError(f"{self._name} got dimensions that disagree: {sizes}")
        self.__dict__["dim"] = next(iter(sizes.values()), None)

    def _bound(self, data: Data, columns: Columns, twins: int) -> Self:
        return self._replace(dim=len(columns))


class ExponentialFamily(Family):
    """log p(x) = slopes . sufficient(x) + intercept + log_base(x)"""

    _inside: ClassVar[float] = 1.0  # any point of the support
    _portable = True

    def _support(self, x: Array) -> Array:
        raise NotImplementedError

    def _sufficient(self, x: Array) -> list[Array]:
        return [x]

    def _log_base(self, x: Array) -> Array | None:
        return None

    def _natural(self) -> tuple[list[Array], Array]:
        """The slope for each sufficient statistic, and the intercept."""
        raise NotImplementedError

    def _estimate(self, step: Step, totals: Array, *sums: Array) -> Self:
        """The update, from the weighted sum of each sufficient statistic."""
        return self._maximized(step, totals, *sums)

    def _features(self, x: Array) -> Any:
        inside, base = self._support(x), np.full((1, x.shape[1]), 0.0, like=x)
        if not inside.all():
            x = np.where(inside, x, self._inside)
            np.copyto(base, -np.inf, where=~inside.all(axis=0))
        if (log_base := self._log_base(x)) is not None:
            base += log_base.sum(axis=0)
        sufficient = self._sufficient(x)
        return sufficient[0] if len(sufficient) == 1 else np.concatenate(sufficient), base

    def _supports(self, features: Any) -> Any:
        return features[1] > -np.inf

    @cached
    def _coefficients(self) -> tuple[Array, Array]:
        slopes, intercept = self._natural()
        return np.maximum(np.concatenate(slopes, axis=1), kernels.LOG_ZERO), intercept.sum(axis=1)

    def _log_density(self, features: Any, out: Array) -> None:
        (slopes, intercepts), (sufficient, base) = self._coefficients, features
        kernels.affine(slopes, intercepts, sufficient, base, out)

    def _statistics(self, features: Any, weights: Array, memo: Any) -> Statistics:
        return kernels.row_sums(weights), kernels.weighted_sums(weights, features[0])

    def _update(self, statistics: Statistics, step: Step) -> Self:
        totals, sums = statistics
        by_statistic = sums.reshape(len(sums), -1, step.n_columns).swapaxes(0, 1)
        return self._estimate(step, totals, *by_statistic)

    def _maximized(self, step: Step, totals: Array, *sums: Array) -> Self:
        """The update by Newton's method, which needs no further look at the data."""

        def loglik(trial: Self) -> Any:
            slopes, intercept = trial._natural()
            return sum(map(np.multiply, slopes, sums)) + totals * intercept

        return maximize(self, loglik, totals, step)
