"""Choosing the number of components and the covariance model."""

import math
import time
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..arguments import Seed, as_count, as_deadline, as_names
from ..data import SampleWeight, as_threads, data_to_fit
from ..distributions.base import Distribution, Model
from ..distributions.families.elliptical import Elliptical, Multivariate
from ..distributions.mixture import Mixture, adopt, as_mixture
from ..drivers.covariance import CODES, covariance_code
from ..drivers.linear import Linear
from ..em.methods import AcceleratedEM
from ..errors import ConvergenceWarning, FitError
from ..fitting.optima import objection
from ..fitting.preparation import in_context_of_a_fit, prepare
from ..fitting.progress import Progress, check_display
from ..fitting.result import FitResult, warn_about
from ..fitting.solver import Settings
from ..kernels import Array
from ..numerics import numerics
from ..priors import Prior, as_prior
from ..text import as_html, as_text, listed
from .grid import Cell, Grid
from .held_out import deviances, simplest_of_the_best

_CRITERIA = ("bic", "aic", "icl")
_FIGURES = ("loglik", "n_parameters", *_CRITERIA)
_MARKS = {"best": "*", "ok": " ", "redundant": "r", "spurious": "s", "degenerate": "d"}


@dataclass(frozen=True, repr=False)
class Selection:
    """The winner, and one record for each model, which `pandas.DataFrame` accepts.

    A record has `k`, `covariance`, `loglik`, `n_parameters`, `aic`, `bic`, `icl`, any `cv`, `note`,
    `rough` (whether the model was fitted only well enough to be ranked), and `status`: "best",
    "ok", "redundant", "spurious", "degenerate" or "failed". `results[k, covariance]` is the fit
    behind it, which for a redundant model is that of a smaller one.
    """

    best: FitResult
    table: list[dict[str, Any]]
    results: dict[tuple[int, str | None], FitResult]
    criterion: str

    def __repr__(self) -> str:
        return self.summary()

    def summary(self) -> str:
        """The criterion for each model, a row for each covariance and a column for each K."""
        return "\n".join([self._caption, as_text(self._rows()), *self._notes()])

    def _repr_html_(self) -> str:
        return as_html("\n".join([self._caption, *self._notes()]), self._rows())

    @property
    def _caption(self) -> str:
        legend = "* best, ~ fitted roughly, r redundant, s spurious, d degenerate"
        return f"{self.criterion.upper()}, lower is better: {legend}"

    def _rows(self) -> list[list[str]]:
        rows = {"": [f"K={k} " for k in dict.fromkeys(record["k"] for record in self.table)]}
        for record in self.table:
            mark, rough = _MARKS.get(record["status"]), "~" if record.get("rough") else ""
            cell = "failed " if mark is None else f"{rough}{record[self.criterion]:.1f}{mark}"
            rows.setdefault(record["covariance"] or self.criterion.upper(), []).append(cell)
        return [[name, *cells] for name, cells in rows.items()]

    def _notes(self) -> Iterator[str]:
        """How weights were read, and why the models larger than the best could not win."""
        if self.best._weights:
            yield f"{self.best._weights}."
        larger = [record for record in self.table if record["k"] > len(self.best.model.components)]
        for status in ("spurious", "degenerate", "failed"):
            if records := [record for record in larger if record["status"] == status]:
                cells = [str(Cell(record["k"], record["covariance"])) for record in records]
                first = f" In {cells[0]}," if len(cells) > 1 else ""
                yield f"{status.capitalize()}: {listed(cells)}.{first} {records[0]['note']}."


def select(
    component: Model,
    x: object,
    sample_weight: SampleWeight = None,
    *,
    k: int | Iterable[int] = range(1, 10),
    covariance: str | Iterable[str] | None = None,
    criterion: str = "bic",
    shared: Iterable[str] = (),
    max_time: float | None = None,
    rng: Seed = 0,
    display: str = "auto",
    threads: int | None = None,
    labels: ArrayLike | None = None,
    truncation: tuple[float, float] | None = None,
    covariates: object = None,
    groups: object = None,
    weights: Linear | None = None,
    prior: Prior | None = None,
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
        "bic", "aic", "icl", or "cv" for the likelihood of held-out rows.
    shared
        Parameters that have one value in all components, as for `Mixture`.
    max_time
        Seconds after which the best model so far is returned.
    display
        "auto" for a progress bar once it runs long, or "none".
    labels, truncation, covariates, groups, prior
        As in `fit`.
    weights
        A `Linear`, for mixing weights that depend on covariates.
    """
    if criterion not in (*_CRITERIA, "cv"):
        raise ValueError(f"criterion must be one of {', '.join(_CRITERIA)}, cv, not {criterion!r}")
    check_display(display)
    deadline = as_deadline(max_time)
    component, method, shared = adopt(component), AcceleratedEM(), as_names(shared)
    sizes = sorted({as_count(size, "k", 1) for size in (k if isinstance(k, Iterable) else [k])})
    cells = [Cell(size, name) for size in sizes for name in _covariances(covariance, component)]
    if not cells:
        raise ValueError("there is no model to choose from: k or covariance is empty")
    if not (weights is None or isinstance(weights, Linear)):
        raise TypeError("weights must be an mf.Linear; for the rows' weights, pass sample_weight")
    mixtures = [
        Mixture([component] * c.k, weights, covariance=c.covariance, shared=shared) for c in cells
    ]
    resolved, context = in_context_of_a_fit([*mixtures], covariates, groups)
    models = dict(zip(cells, map(as_mixture, resolved), strict=True))
    data = data_to_fit(x, sample_weight, labels, truncation, component.columns, True, context)
    data = prepare(data, [component], method)
    settings = Settings(np.random.default_rng(rng), as_threads(threads), deadline=deadline)
    settings = replace(settings, prior=as_prior(prior))
    grid = Grid(models, data, settings, "aic" if criterion == "cv" else criterion)  # its like
    with Progress(display == "auto", "mixfit.select", "model", len(cells)) as progress, numerics():
        for cell in cells:
            if time.monotonic() < deadline or not grid.fits:
                grid.fit(cell, thorough=False)
            progress.tick(cell.__str__)
        while grid.fits and (rough := [c for c in grid.contenders() if c not in grid.searched]):
            if time.monotonic() > deadline:
                break
            grid.fit(rough[0], thorough=True)
        best = _winner(grid)
        if criterion == "cv":
            best, table = _by_held_out_rows(grid, deviances(models, data, settings))
        else:
            table = [_record(grid, cell, best) for cell in cells]
    result, _, _, causes, doubts = grid.fits[best]
    if best.k == sizes[-1] > sizes[0]:
        more = f"range({sizes[0]}, {2 * best.k + 1})"
        doubts = [*doubts, f"the best K, {best.k}, is the largest that was tried; try k={more}"]
    warn_about(result, causes, doubts)
    if untried := [str(cell) for cell in cells if cell not in grid.fits | grid.failures]:
        message = f"the time ran out before {listed(untried)} could be fitted; raise max_time"
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    results = {(c.k, c.covariance): grid.fits[grid.source(c)].result for c in grid.fits}
    return Selection(result, table, results, criterion)


def _covariances(names: str | Iterable[str] | None, component: Distribution) -> list[str | None]:
    """In an order that has each after those nested in it."""
    if names is None:
        return ["full" if any(isinstance(f, Elliptical) for f in component._families()) else None]
    if isinstance(names, str) and names == "all":
        several_columns = any(isinstance(family, Multivariate) for family in component._families())
        return list(CODES) if several_columns else ["tied", "full"]
    by_code = {
        covariance_code(name): name for name in ([names] if isinstance(names, str) else names)
    }
    return [by_code[code] for code in CODES if code in by_code]


def _winner(grid: Grid) -> Cell:
    if not grid.fits:
        raise FitError(f"no model has a fit. In the simplest, {next(iter(grid.failures.values()))}")
    simplest, fit = next(iter(grid.fits.items()))
    if simplest.k == 1 and all(each.causes for each in grid.fits.values()):
        # The fault is in the data as a whole, and not in one group of them.
        raise FitError(f"no model has a regular fit. In the simplest, {'. '.join(fit.causes)}")
    return grid.winner()


def _by_held_out_rows(grid: Grid, folds: dict[Cell, Array]) -> tuple[Cell, list[dict[str, Any]]]:
    by_size = sorted(grid.fits, key=lambda cell: grid.fits[cell].result.n_parameters)
    if (best := simplest_of_the_best(folds, by_size)) not in grid.searched:
        grid.fit(best, thorough=True)
    table = [_record(grid, cell, best) | {"cv": float(own.sum())} for cell, own in folds.items()]
    for record in table:
        if record["status"] == "spurious":  # which was said of another criterion
            record.update(status="ok", note="")
    return best, table


def _record(grid: Grid, cell: Cell, best: Cell) -> dict[str, Any]:
    record = cell._asdict() | dict.fromkeys(_FIGURES, math.nan)
    record["rough"] = cell.k > 1 and cell not in grid.searched
    if (own := grid.fits.get(cell)) is None:
        return record | {"status": "failed", "note": grid.failures.get(cell, "the time ran out")}
    status, note = "ok", ". ".join(own.causes)
    if cell == best:
        status = "best"
    elif (source := grid.source(cell)) != cell:
        status, note = "redundant", f"no better than {source}"
    elif own.causes:
        status = "degenerate"
    elif grid.shown(cell) < grid.shown(best):
        status, note = "spurious", objection(own.verdict)
    # A redundant model has the smaller fit's likelihood, at its own price.
    scored = replace(grid.fits[grid.source(cell)].result, model=own.result.model)
    figures = {name: getattr(scored, name) for name in _FIGURES}
    return record | figures | {"status": status, "note": note}
