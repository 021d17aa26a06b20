"""Choosing the number of components and the covariance model."""

import math
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ..arguments import Seed, as_count, as_names
from ..data import Data, as_threads, data_to_fit
from ..distributions.composite import adopt, families
from ..distributions.families.covariance import CODES, covariance_code, is_nested
from ..distributions.families.elliptical import Elliptical
from ..distributions.families.multivariate import Multivariate
from ..distributions.mixture import Mixture
from ..distributions.tabulation import as_html, as_text
from ..em.methods import AcceleratedEM
from ..em.stopping import ATOL, Tolerance
from ..errors import ConvergenceWarning, FitError
from ..fitting.preparation import prepare, require_room
from ..fitting.progress import Progress, check_display
from ..fitting.result import FitResult, report
from ..fitting.solver import Settings, Solver
from ..numerics import numerics
from ..stacks.stack import Stack

_CRITERIA = ("bic", "aic", "icl")
_CONTENDERS = 3  # the leading models get a search as thorough as `fit`'s
_FEW_MODELS = 12  # and so does every promising model of a grid this small
_HOPELESS = 20  # in the criterion
_NEIGHBOURS = 4


class Cell(NamedTuple):
    k: int
    covariance: str | None

    @property
    def code(self) -> str:
        return covariance_code(self.covariance or "full")

    def contains(self, other: "Cell") -> bool:
        return other != self and other.k <= self.k and is_nested(other.code, self.code)


class Entry(NamedTuple):
    """What is known of one cell."""

    result: FitResult | None
    stack: Stack | None = None
    problem: str = ""

    @property
    def loglik(self) -> float:
        """Only a regular fit's counts."""
        return -math.inf if self.result is None or self.result.degenerate else self.result.loglik


@dataclass(frozen=True, repr=False)
class Selection:
    """The winner, and one record for each model, which `pandas.DataFrame` accepts.

    A record has `k`, `covariance`, `loglik`, `n_parameters`, `aic`, `bic`, `icl`, `note`, and
    `status`: "best", "ok", "redundant", "degenerate" or "failed". `results[k, covariance]` is the
    fit behind it, which for a redundant model is that of a smaller one.
    """

    best: FitResult
    table: list[dict[str, Any]]
    results: dict[tuple[int, str | None], FitResult]
    criterion: str

    def __repr__(self) -> str:
        return self.summary()

    def summary(self) -> str:
        """The criterion for each model, a row for each covariance and a column for each K."""
        return f"{self._caption}\n{as_text(self._rows())}"

    def _repr_html_(self) -> str:
        return as_html(self._caption, self._rows())

    @property
    def _caption(self) -> str:
        legend = "* best, r redundant (no better than a model nested in it), d degenerate"
        return f"{self.criterion.upper()}, lower is better: {legend}"

    def _rows(self) -> list[list[str]]:
        marks = {"best": "*", "ok": " ", "redundant": "r", "degenerate": "d"}
        rows = {"": [f"K={k} " for k in dict.fromkeys(record["k"] for record in self.table)]}
        for record in self.table:
            mark = marks.get(record["status"])
            cell = "failed " if mark is None else f"{record[self.criterion]:.1f}{mark}"
            rows.setdefault(record["covariance"] or self.criterion.upper(), []).append(cell)
        return [[name, *cells] for name, cells in rows.items()]


@numerics()
def select(
    component: Any,
    x: Any,
    sample_weight: Any = None,
    *,
    k: int | Iterable[int] = range(1, 10),
    covariance: str | Iterable[str] | None = None,
    criterion: str = "bic",
    shared: Iterable[str] = (),
    rng: Seed = 0,
    display: str = "auto",
    threads: int | None = None,
    labels: Any = None,
    truncation: tuple[float, float] | None = None,
) -> Selection:
    """Fit mixtures of `k` copies of a component, and choose among them.

    Parameters
    ----------
    component
        Any distribution. Its free parameters are started from the data.
    k
        The numbers of components to try.
    covariance
        For normal or t components: one name or code, a list of them, or "all". None is full.
    criterion
        "bic", "aic" or "icl".
    shared
        Parameters that have one value in all components, as for `Mixture`.
    display
        "auto" for a progress bar once it runs long, or "none".
    """
    if criterion not in _CRITERIA:
        raise ValueError(f"criterion must be one of {', '.join(_CRITERIA)}, not {criterion!r}")
    check_display(display)
    component, method, shared = adopt(component), AcceleratedEM(), as_names(shared)
    sizes = sorted({as_count(size, "k", 1) for size in (k if isinstance(k, Iterable) else [k])})
    cells = [Cell(size, name) for size in sizes for name in _covariances(covariance, component)]
    if not cells:
        raise ValueError("there is no model to choose from: k or covariance is empty")
    models = {c: Mixture([component] * c.k, covariance=c.covariance, shared=shared) for c in cells}
    data = prepare(
        data_to_fit(x, sample_weight, labels, truncation, component.columns), [component], method
    )
    tolerance = Tolerance(ATOL * data.unit_scale, 0.0)
    settings = Settings(np.random.default_rng(rng), as_threads(threads), tolerance)

    grid, few = Grid(models, data, settings, criterion), len(cells) <= _FEW_MODELS
    with Progress(display == "auto", "mixfit.select", "model", len(cells)) as progress:
        for cell in cells:
            grid.fit(cell, thorough=few and grid.is_promising(cell))
            progress.tick(cell.__repr__)
        while unsearched := [c for c in grid.ranking()[:_CONTENDERS] if c not in grid.searched]:
            grid.fit(unsearched[0], thorough=True)
    selection = grid.selection()
    if not selection.best.converged:
        warnings.warn("the best model's fit did not converge", ConvergenceWarning, stacklevel=3)
    return selection


def _covariances(names: Any, component: Any) -> list[str | None]:
    """In an order that has each after those nested in it."""
    if names is None:
        return ["full" if any(isinstance(f, Elliptical) for f in families(component)) else None]
    if isinstance(names, str) and names == "all":
        several_columns = any(isinstance(family, Multivariate) for family in families(component))
        return list(CODES) if several_columns else ["tied", "full"]
    by_code = {
        covariance_code(name): name for name in ([names] if isinstance(names, str) else names)
    }
    return [by_code[code] for code in CODES if code in by_code]


class Grid:
    """Every model's best fit so far. Each fit starts from those of its neighbours."""

    def __init__(
        self, models: dict[Cell, Mixture], data: Data, settings: Settings, criterion: str
    ) -> None:
        self._models, self._data = models, data
        self._settings, self._criterion = settings, criterion
        self._entries: dict[Cell, Entry] = {}
        self._inner = {cell: [other for other in models if cell.contains(other)] for cell in models}
        self.searched: set[Cell] = set()

    def fit(self, cell: Cell, thorough: bool) -> None:
        settings, earlier = self._settings, self._entries.get(cell)
        if thorough:
            self.searched.add(cell)
        else:  # it only has to be ranked
            settings = replace(settings, tolerance=Tolerance(10 * settings.tolerance.atol, 1e-5))
        try:
            require_room(self._data, cell.k)
            solver = Solver(self._models[cell], self._data, settings)
            if (outcome := solver.solve_near(self._neighbours(cell), thorough)) is None:
                raise solver.failure
            result, causes = report(solver.model, outcome, solver.records)
            entry = Entry(result, outcome.run.best.stack, ". ".join(causes))
        except FitError as error:
            entry = Entry(None, None, str(error))
        if earlier is None or entry.loglik >= earlier.loglik:
            self._entries[cell] = entry

    def is_promising(self, cell: Cell) -> bool:
        """Unless its likes with one and two components less are both far behind a smaller one."""
        scores = {c: getattr(self._entries[c].result, self._criterion) for c in self.ranking()}
        before = [scores.get(cell._replace(k=cell.k - less), -math.inf) for less in (1, 2)]
        leader = min(scores, key=scores.__getitem__, default=cell)
        return leader.k >= cell.k - 2 or min(before) < scores[leader] + _HOPELESS

    def _neighbours(self, cell: Cell) -> list[Stack]:
        """Its own fit, the best with this K inside it and outside it, and its own with fewer."""
        known = [c for c, entry in self._entries.items() if entry.loglik > -math.inf]
        known.sort(key=lambda c: -self._entries[c].loglik)
        same_size = [c for c in known if c.k == cell.k]
        chosen = [c for c in same_size if c == cell]
        chosen += [c for c in same_size if cell.contains(c)][:2]
        chosen += [c for c in same_size if c not in chosen][: _NEIGHBOURS - len(chosen)]
        chosen += [c for c in known if c.k == cell.k - 1 and c.code == cell.code]
        return [stack for c in chosen if (stack := self._entries[c].stack) is not None]

    def _source(self, cell: Cell) -> Cell:
        """The cell itself, or a smaller one that it failed to improve on."""
        entry = self._entries[cell]
        inner = max(self._inner[cell], key=lambda c: self._entries[c].loglik, default=None)
        if inner is None or entry.result is None:
            return cell
        margin = self._settings.tolerance.atol
        return (
            self._source(inner)
            if self._entries[inner].loglik > entry.result.loglik - margin
            else cell
        )

    def ranking(self) -> list[Cell]:
        """The models that may win, best first."""
        sound = [
            c
            for c, entry in self._entries.items()
            if entry.loglik > -math.inf and self._source(c) == c
        ]
        return sorted(sound, key=lambda cell: getattr(self._entries[cell].result, self._criterion))

    def selection(self) -> Selection:
        if not (ranking := self.ranking()):
            simplest = next(iter(self._entries.values()))
            raise FitError(f"no model has a regular fit. In the simplest, {simplest.problem}")
        fits = {cell: self._entries[self._source(cell)].result for cell in self._models}
        results = {(cell.k, cell.covariance): fit for cell, fit in fits.items() if fit is not None}
        table = [self._record(cell, fit, cell == ranking[0]) for cell, fit in fits.items()]
        return Selection(results[ranking[0]], table, results, self._criterion)

    def _record(self, cell: Cell, fit: FitResult | None, best: bool) -> dict[str, Any]:
        own, source = self._entries[cell], self._source(cell)
        if fit is None or own.result is None:
            blank = dict.fromkeys(["loglik", "n_parameters", *_CRITERIA], math.nan)
            return {**cell._asdict(), **blank, "status": "failed", "note": own.problem}
        status, note = "best" if best else "degenerate" if fit.degenerate else "ok", own.problem
        if source != cell:
            status = "redundant"
            note = f"no better than K={source.k} {source.covariance or ''}".strip()
        scored = replace(fit, model=own.result.model)  # the smaller fit, at this model's price
        scores = {name: getattr(scored, name) for name in ["loglik", "n_parameters", *_CRITERIA]}
        return {**cell._asdict(), **scores, "status": status, "note": note}
