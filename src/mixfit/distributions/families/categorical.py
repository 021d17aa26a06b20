"""Unordered levels."""

from functools import cached_property
from numbers import Integral
from typing import Any, Self

import numpy as np

from ... import kernels
from ...data import Columns, Data, as_numbers
from ...data.tables import code_of, decoded, in_order
from ...kernels import Array
from ...stacks.parameters import Attribute, Simplex
from ...stacks.part import Statistics
from ...stacks.step import Step
from ..family import Family, scipy_stats

EXACT_INTEGERS = 2**53  # from here on, whole numbers share their doubles


class Categories(Attribute):
    def check(self, value: Any) -> tuple[Any, ...]:
        if (
            not isinstance(value, str)
            and np.ndim(value) == 1
            and len(value)
            and all(isinstance(v, str) for v in value)
        ):
            if len(set(value)) < len(value):
                raise ValueError(f"must be distinct, not {value}")
            return tuple(map(str, value))
        levels = as_numbers(value, "value")
        if levels.ndim == 1 and any(isinstance(v, Integral) and float(v) != int(v) for v in value):
            raise ValueError(f"must be text, if they are whole numbers as large as {max(value)}")
        if levels.ndim != 1 or not 0 < len(np.unique(levels[np.isfinite(levels)])) == len(levels):
            raise ValueError(f"must be a list of distinct finite numbers, not {value}")
        return tuple(int(level) if level == int(level) else level for level in levels.tolist())


class Categorical(Family):
    """P(categories[i]) = p[i]

    `categories` defaults to 0, 1, 2, ..., or, if `p` is left out too, to the values in the data.
    """

    p = Simplex()
    categories = Categories()
    discrete = _portable = True

    def _validate(self) -> None:
        if self.p is not None and self.categories is None:
            self.__dict__["categories"] = tuple(range(len(self.p)))
        if self.p is not None and len(self.p) != len(self.categories):
            raise ValueError(
                f"{len(self.categories)} categories cannot have {len(self.p)} probabilities"
            )

    def to_scipy(self) -> Any:
        return scipy_stats().rv_discrete(values=(self.categories, self.p))()

    def _moments(self) -> tuple[Any, Any]:
        if self._is_text:
            return np.nan, np.nan
        mean = self.p @ self.categories
        return mean, self.p @ (np.array(self.categories) - mean) ** 2

    @property
    def _is_text(self) -> bool:
        return isinstance(self.categories[0], str)

    @property
    def _codes(self) -> Array:
        return np.array([*map(code_of, self.categories)] if self._is_text else self.categories)

    def _centre(self, n_columns: int) -> Array:
        if self._complete and self._is_text:
            return np.array([self.p @ np.arange(len(self.p))])
        return super()._centre(n_columns)

    def _levels(self, n_columns: int) -> list[tuple[Any, ...] | None]:
        return [self.categories or ()]

    @cached_property
    def _ladder(self) -> tuple[Array, Array]:
        """The levels in order, and the cdf at each."""
        if self._is_text:
            raise TypeError("levels of text have no order, so no cdf or quantiles")
        order = np.argsort(self.categories)
        cumulative = self.p[order].cumsum()
        return np.array(self.categories)[order], cumulative / cumulative[-1]

    def _cdf(self, x: Array) -> Any:
        levels, cumulative = self._ladder
        return np.r_[0.0, cumulative][levels.searchsorted(x, side="right")]

    def _icdf(self, q: Array) -> Any:
        levels, cumulative = self._ladder
        return levels[cumulative.searchsorted(q)]

    def _draw(self, n: int, rng: np.random.Generator) -> Any:
        return rng.choice(self._codes, n, p=self.p)

    @property
    def _size(self) -> int:
        if self.categories is None:
            raise ValueError("this Categorical has no categories yet: give them, or fit it")
        return len(self.categories)

    def _bound(self, data: Data, columns: Columns, twins: int) -> Self:
        if self.categories is not None:
            return self
        if abs(values := data.all_levels(columns[0]).values).max(initial=0) >= EXACT_INTEGERS:
            raise ValueError(
                f"column {data.form.name(columns[0])} has levels of 2**53 or more, which doubles "
                "cannot tell apart; convert it to text"
            )
        known = data.form.levels.get(columns[0], ())
        return self._replace(categories=Categories().check(in_order(decoded(values, known), known)))

    @property
    def _n_outcomes(self) -> float:
        return self._size

    def _require_intervals(self) -> None:
        raise TypeError(
            "a Categorical's levels have no order, so it cannot take intervals or truncation"
        )

    def _features(self, x: Array) -> Array:
        """The position of each cell's level; one past the last if it has none."""
        exact = self._codes.astype(float)
        # A level such as 0.1 also stands for what float32 data make of it.
        levels, first = np.unique(np.r_[exact, exact.astype(np.float32)], return_index=True)
        codes = np.empty(x.shape, np.int8 if len(exact) < 128 else np.int32, like=x)
        kernels.find_levels(x, levels, first % len(exact), codes)
        return codes

    def _supports(self, features: Array) -> Any:
        return (features < self._size).all(axis=0)

    @cached_property
    def _tables(self) -> Any:
        return np.log(np.concatenate([self.p, np.zeros((*self.p.shape[:2], 1))], axis=2))

    def _log_density(self, features: Array, out: Array) -> None:
        kernels.look_up(self._tables, features, out)

    def _statistics(self, features: Array, weights: Array, memo: Any) -> Statistics:
        return kernels.row_sums(weights), kernels.tally(weights, features, self._size)

    def _update(self, statistics: Statistics, step: Step) -> Self:
        counts = statistics[1]
        return self._with(p=step.ratio("p", counts, counts.sum(axis=2, keepdims=True)))
