"""A user's own component, as a family whose one parameter is that object."""

from collections.abc import Callable, Sequence

import numpy as np

from ..drivers import AnyDriver
from ..drivers.foreign import Opaque, RowsDriver, SummaryDriver, ask
from ..kernels import Array
from .base import Model, Numbers
from .family import Family
from .printing import Cells


class Foreign(Family):
    """It has `logpdf` and `m_step`."""

    component: Model = Opaque()
    _driver: Callable[..., AnyDriver] = RowsDriver
    _users_code, _columnwise = True, False

    def __repr__(self) -> str:
        return repr(self.component)

    def _cells(self, columns: Sequence[str], prefix: str = "") -> Cells:
        yield f"{prefix}family", repr(self)

    def _released(self) -> Model:
        return self.component

    def _identity(self) -> tuple[object, ...]:
        return Foreign, id(self.component)

    @property
    def _name(self) -> str:
        return type(self.component).__name__

    @property
    def _kind(self) -> object:
        return type(self), type(self.component), self.discrete, self._n_columns

    @property
    def _n_columns(self) -> int | None:
        return getattr(self.component, "dim", None)

    @property
    def discrete(self) -> bool:
        return bool(getattr(self.component, "discrete", False))

    def _moments(self) -> tuple[Numbers, Numbers]:
        return ask(self.component, "mean")(), ask(self.component, "variance")()

    def _cdf(self, x: Array) -> Array:
        return np.asarray(ask(self.component, "cdf")(x))

    def _icdf(self, q: Array) -> Array:
        return np.asarray(ask(self.component, "icdf")(q))

    def _draw(self, n: int, rng: np.random.Generator) -> Array:
        return np.asarray(ask(self.component, "sample", "sampling")(n, rng))

    def _require_intervals(self) -> None:
        raise TypeError(
            f"{self._name}.m_step takes exact rows, not intervals or truncated data: "
            "subclass mixfit.Distribution with logpdf and cdf instead"
        )


class Summarizing(Foreign):
    """It has `logpdf`, `statistics` and `update`."""

    _driver = SummaryDriver
