"""Unordered levels."""

from functools import cached_property
from numbers import Integral
from typing import Self

import numpy as np
from scipy.special import xlogy

from ... import kernels
from ...data import Block, Columns, Data, as_numbers
from ...data.tables import Level, code_of, decoded, in_order
from ...drivers import AnyDriver, Batch, Binding, Driver, Parameters, Step, Traits
from ...drivers.domains import Attribute, Simplex
from ...drivers.logits import LogitResponse
from ...drivers.statistics import Sums
from ...drivers.support import Support
from ...kernels import Array
from ..base import Model, Numbers
from ..conditional import draw_labels
from ..family import Family, scipy_stats
from ..fittable import Categories

EXACT_INTEGERS = 2**53  # from here on, whole numbers share their doubles


class _Distinct(Attribute):
    def check(self, value: Model) -> tuple[Level, ...]:
        if np.ndim(value) == 1 and len(value) and all(isinstance(v, str) for v in value):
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
    categories = _Distinct()
    discrete = True

    def _validate(self) -> None:
        given = self._linears["p"].coef if self._linears else self._given("p")
        if given is not None and self.categories is None:
            self._set(categories=tuple(range(len(given))))
        if given is not None and len(given) != len(self.categories):
            raise ValueError(
                f"{len(self.categories)} categories cannot have {len(given)} probabilities"
            )

    def to_scipy(self) -> Model:
        return scipy_stats().rv_discrete(values=(self.categories, self.p))()

    def _moments(self) -> tuple[Numbers, Numbers]:
        if self._is_text:
            return np.nan, np.nan
        pairs = list(zip(self.p, self.categories, strict=True))
        mean = sum(chance * level for chance, level in pairs)
        return mean, sum(chance * (level - mean) ** 2 for chance, level in pairs)

    @property
    def _is_text(self) -> bool:
        return isinstance(self.categories[0], str)

    @property
    def _codes(self) -> Array:
        return np.array([*map(code_of, self.categories)] if self._is_text else self.categories)

    def _centre(self, n_columns: int) -> Array:
        if self._complete and self._is_text and not self._linears:
            return np.array([self.p @ np.arange(len(self.p))])
        return super()._centre(n_columns)

    def _levels(self, n_columns: int) -> list[Categories]:
        return [self.categories or ()]

    @cached_property
    def _ladder(self) -> tuple[Array, Array]:
        """The levels in order, and the cdf at each."""
        if self._is_text:
            raise TypeError("levels of text have no order, so no cdf or quantiles")
        order = np.argsort(self.categories)
        cumulative = self.p[order].cumsum()
        return np.array(self.categories)[order], cumulative / cumulative[-1]

    def _cdf(self, x: Array) -> Array:
        levels, cumulative = self._ladder
        if self.p.ndim > 1:  # a column for each row of covariates
            return np.asarray((self.p * (np.c_[list(self.categories)] <= x)).sum(axis=0))
        return np.asarray(np.r_[0.0, cumulative][levels.searchsorted(x, side="right")])

    def _icdf(self, q: Array) -> Array:
        levels, cumulative = self._ladder
        return levels[cumulative.searchsorted(q)]

    def _draw(self, n: int, rng: np.random.Generator) -> Array:
        return rng.choice(self._codes, n, p=self.p)

    def _draw_by_row(self, first: Array, rng: np.random.Generator) -> Array:
        return self._codes[draw_labels(self.p, len(first), rng)]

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
                f"column {data.schema.name(columns[0])} has levels of 2**53 or more, which doubles "
                "cannot tell apart; convert it to text"
            )
        known = data.schema.levels.get(columns[0], ())
        return self._replace(categories=_Distinct().check(in_order(decoded(values, known), known)))

    @property
    def _support(self) -> Support:
        return Support(n_values=self._size)

    def _candidates(self) -> list[float]:
        return [*map(code_of, self.categories)]

    def _driver(self, binding: Binding) -> AnyDriver:
        return _ByLevel(binding, self._codes.astype(float))

    def _regression(self, binding: Binding, plain: AnyDriver | None) -> AnyDriver:
        return LogitResponse(binding, self._size, self._driver(binding))

    def _require_intervals(self) -> None:
        raise TypeError(
            "a Categorical's levels have no order, so it cannot take intervals or truncation"
        )


class _ByLevel(Driver[Array, Sums]):
    """Its features are the position of each cell's level; one past the last if it has none."""

    traits = Traits(portable=True)

    def __init__(self, binding: Binding, levels: Array) -> None:
        super().__init__(binding)
        self._levels, self._count = levels, len(levels)

    def features(self, x: Array, block: Block) -> Array:
        # A level such as 0.1 also stands for what float32 data make of it.
        both = np.r_[self._levels, self._levels.astype(np.float32)]
        levels, first = np.unique(both, return_index=True)
        codes = np.empty(x.shape, np.int8 if self._count < 128 else np.int32, like=x)
        kernels.find_levels(x, levels, first % self._count, codes)
        return codes

    def log_density(self, p: Parameters, features: Array, out: Array) -> None:
        kernels.look_up(p.derived(_log_masses), features, out)

    def statistics(self, p: Parameters, batch: Batch[Array]) -> Sums:
        codes, weights, _ = batch
        return Sums(kernels.row_sums(weights), kernels.tally(weights, codes, self._count))

    def update(self, p: Parameters, statistics: Sums, step: Step[Array]) -> Parameters:
        return p.but(p=step.ratio("p", statistics.sums, statistics.sums.sum(axis=2, keepdims=True)))

    def loglik_of(self, p: Parameters, statistics: Sums) -> Array:
        return np.asarray(xlogy(statistics.sums, p.p).sum(axis=2))

    def possible(self, p: Parameters, features: Array) -> Array:
        return np.asarray((features < self._count).all(axis=0))


def _log_masses(p: Parameters) -> Array:
    return np.asarray(np.log(np.concatenate([p.p, np.zeros((*p.p.shape[:2], 1))], axis=2)))
