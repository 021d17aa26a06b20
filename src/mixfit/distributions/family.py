"""The bases of the built-in families."""

import importlib
from types import ModuleType
from typing import ClassVar, Self

import numpy as np

from ..data import Columns, Data
from ..drivers import AnyDriver, Binding, Parameters
from ..drivers.domains import Whole
from ..drivers.exponential import ExponentialDriver, ExponentialFormulas
from ..kernels import Array
from ..numerics import cached
from .base import Distribution


def scipy_stats() -> ModuleType:
    """Imported on demand, because that takes a second."""
    return importlib.import_module("scipy.stats")


class Family(Distribution):
    """A distribution that is not made of others. It has domains and formulas, and names a driver.

    `self.mu` is always the user's value. Formulas that fitting needs take the parameters as `p`.
    """

    _columnwise: ClassVar[bool] = True
    _users_code = False

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "logpdf" in vars(cls):
            raise TypeError("a fit would ignore this logpdf: subclass mixfit.Distribution instead")

    def _logpdf(self, p: Parameters, x: Array) -> Array:
        raise NotImplementedError(f"{self._name} cannot depend on covariates")

    def _below(self, p: Parameters, x: Array) -> Array:
        """P(X <= x)."""
        raise NotImplementedError(f"{self._name} has no cdf")

    def _above(self, p: Parameters, x: Array) -> Array:
        """P(X > x), without subtracting from 1 where the family can."""
        return 1 - self._below(p, x)

    def _log_tails(self, p: Parameters, x: Array) -> tuple[Array, Array]:
        return np.log(self._below(p, x)), np.log(self._above(p, x))

    def _cdf(self, x: Array) -> Array:
        return self._below(self._own, x)

    @cached
    def _own(self) -> Parameters:
        return Parameters({name: self._given(name) for name in self._parameters})

    def _require_intervals(self) -> None:
        if self._multivariate:
            raise TypeError(
                f"intervals and truncation need univariate components, not {self._name}"
            )


class Vector(Family):
    """A family over `dim` columns, which its vector parameters or else the data determine."""

    dim: Whole
    _multivariate, _columnwise = True, False

    @property
    def _size(self) -> int:
        if self.dim is None:
            raise ValueError(f"this {self._name} has no dimension yet: give it dim=, or fit it")
        return int(self.dim)

    def _validate(self) -> None:
        given = {
            name: self._given(name) for name, domain in self._parameters.items() if domain.ndim
        }
        sizes = {name: len(value) for name, value in given.items() if value is not None}
        sizes |= {} if self.dim is None else {"dim": self.dim}
        if len(set(sizes.values())) > 1:
            raise ValueError(f"{self._name} got dimensions that disagree: {sizes}")
        self._set(dim=next(iter(sizes.values()), None))

    def _bound(self, data: Data, columns: Columns, twins: int) -> Self:
        return self._replace(dim=len(columns))


class ExponentialFamily(ExponentialFormulas, Family):
    def _driver(self, binding: Binding) -> AnyDriver:
        return ExponentialDriver(binding, self)

    def _logpdf(self, p: Parameters, x: Array) -> Array:
        x = np.where(inside := self._support.contains(x), x, self._support.inside)
        (slopes, intercept), base = self._natural(p), self._log_base(x)
        terms = (
            np.where(t == 0, 0.0, s * t) for s, t in zip(slopes, self._sufficient(x), strict=True)
        )
        return np.where(inside, sum(terms, intercept) + (0.0 if base is None else base), -np.inf)
