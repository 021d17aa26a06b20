"""A grid of models that differ in their number of components and their covariance."""

import math
from dataclasses import replace
from typing import NamedTuple

from ..data import Data
from ..distributions.mixture import Mixture
from ..drivers.covariance import covariance_code, is_nested
from ..em.stopping import ATOL
from ..errors import FitError
from ..fitting.doubts import doubts
from ..fitting.preparation import require_room
from ..fitting.result import FitResult, report
from ..fitting.solver import Settings, solve
from ..model.stack import Stack
from ..search.evidence import Verdict, merits, verdict_on

_NEIGHBOURS = 4  # fits with as many components that a model starts from
_CONTENDERS = 3
_ROUGH_RTOL = 1e-5  # which is enough to rank a model


class Cell(NamedTuple):
    k: int
    covariance: str | None

    @property
    def code(self) -> str:
        return covariance_code(self.covariance or "full")

    def contains(self, other: "Cell") -> bool:
        return other != self and other.k <= self.k and is_nested(other.code, self.code)

    def __str__(self) -> str:
        return f"K={self.k} {self.covariance or ''}".strip()


class Fitted(NamedTuple):
    result: FitResult
    stack: Stack
    verdict: Verdict
    causes: list[str]  # of any collapse
    doubts: list[str]


class Grid:
    """Every model's best fit so far. Each fit starts from those of its neighbours."""

    def __init__(
        self, models: dict[Cell, Mixture], data: Data, settings: Settings, criterion: str = "bic"
    ) -> None:
        self._models, self._data = models, data
        self._settings, self._criterion = settings, criterion
        self._inner = {cell: [other for other in models if cell.contains(other)] for cell in models}
        self.fits: dict[Cell, Fitted] = {}
        self.failures: dict[Cell, str] = {}
        self.searched: set[Cell] = set()

    def fit(self, cell: Cell, thorough: bool) -> None:
        settings = self._settings if thorough else replace(self._settings, rtol=_ROUGH_RTOL)
        if thorough:
            self.searched.add(cell)
        try:
            require_room(self._data, cell.k)
            solution = solve(
                self._models[cell], self._data, settings, self._neighbours(cell), thorough
            )
        except FitError as error:
            self.failures[cell] = str(error)
            return
        result, causes = report(solution)
        at = solution.run.best
        self.fits[cell] = Fitted(
            result, at.stack, verdict_on(solution.run).across_models, causes, doubts(solution)
        )

    def _neighbours(self, cell: Cell) -> list[Stack]:
        """Its own fit, the best with this K inside it and outside it, and its own with fewer."""
        known = sorted(self.fits, key=lambda c: -self.fits[c].verdict.credit)
        same_size = [c for c in known if c.k == cell.k]
        chosen = [c for c in same_size if c == cell]
        chosen += [c for c in same_size if cell.contains(c)][:2]
        chosen += [c for c in same_size if c not in chosen][: _NEIGHBOURS - len(chosen)]
        chosen += [c for c in known if c == cell._replace(k=cell.k - 1)]
        return [self.fits[c].stack for c in chosen]

    def source(self, cell: Cell) -> Cell:
        """The cell itself, or a smaller regular one that it failed to improve on."""

        def loglik(inner: Cell) -> float:
            fit = self.fits.get(inner)
            return -math.inf if fit is None or fit.result.degenerate else fit.result.loglik

        inner = max(self._inner[cell], key=loglik, default=None)
        bar = self.fits[cell].result.loglik - ATOL * self._data.unit
        return self.source(inner) if inner is not None and loglik(inner) > bar else cell

    def shown(self, cell: Cell) -> float:
        return float(getattr(self.fits[cell].result, self._criterion))

    def score(self, cell: Cell) -> float:
        """Its criterion, without what it gains by being narrower than the data's steps."""
        result, verdict = self.fits[cell].result, self.fits[cell].verdict
        return float(
            getattr(
                replace(result, _excess=float(verdict.objective - verdict.credit)), self._criterion
            )
        )

    def is_supported(self, cell: Cell) -> bool:
        """Whether it beats its likes with fewer components, by the rule that ranks maxima."""
        own, unit = self.fits[cell].verdict, self._data.unit
        smaller = (self.fits.get(cell._replace(k=k)) for k in range(1, cell.k))
        return all(merits([fit.verdict, own], unit).argmax() for fit in smaller if fit)

    def winner(self) -> Cell:
        own = (cell for cell in sorted(self.fits, key=self.score) if self.source(cell) == cell)
        return next(filter(self.is_supported, own))

    def contenders(self) -> list[Cell]:
        """Models that a better search might make win: the best few, and the winner's next."""
        winner, own = self.winner(), [cell for cell in self.fits if self.source(cell) == cell]
        larger = [c for c in self.fits if c.code == winner.code and c.k > winner.k]
        rivals = [*larger[:1], *sorted(own, key=self.score)[:_CONTENDERS]]
        return [winner, *(cell for cell in rivals if not self.fits[cell].causes)]
