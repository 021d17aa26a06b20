"""The bootstrap likelihood-ratio test (McLachlan 1987)."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..arguments import Seed, as_count
from ..data import Intervals, Rows, all_threads, rows_to_fit
from ..distributions.base import Distribution
from ..distributions.composite import adopt
from ..distributions.mixture import Mixture, as_mixture
from ..em.methods import AcceleratedEM
from ..em.stopping import ATOL, Tolerance
from ..errors import FitError
from ..fitting.preparation import prepare
from ..fitting.progress import Progress, check_display
from ..fitting.result import FitResult, report
from ..fitting.solver import Outcome, Settings, Solver
from ..kernels import Array
from ..numerics import numerics
from ..stacks.stack import Layout


@dataclass(frozen=True, repr=False, eq=False)
class LikelihoodRatioTest:
    """`statistic` is twice the alternative's gain in log-likelihood; `replicates` are its draws."""

    statistic: float
    pvalue: float
    replicates: Array
    null: FitResult
    alternative: FitResult

    def __repr__(self) -> str:
        figures = f"statistic={self.statistic:.4g}, pvalue={self.pvalue:.4g}"
        return f"<LikelihoodRatioTest: {figures}, from {len(self.replicates)} replicates>"


@numerics()
def bootstrap_lrt(
    null: Any,
    alternative: Any,
    x: Any,
    sample_weight: Any = None,
    *,
    truncation: tuple[float, float] | None = None,
    n_boot: int = 999,
    rng: Seed = 0,
    display: str = "auto",
) -> LikelihoodRatioTest:
    """Test a model against a larger one that it is nested in, such as K components against K + 1.

    Both are fitted to `x`, with their free parameters started from the data, and again to each of
    `n_boot` data sets drawn from the fitted null.
    """
    check_display(display)
    count = as_count(n_boot, "n_boot", 1)
    generator = np.random.default_rng(rng)
    method = AcceleratedEM()
    models = [adopt(null), adopt(alternative)]
    data = prepare(
        rows_to_fit(x, sample_weight, None, truncation, models[1].columns), models, method
    )
    null, alternative = (model._bound(data, range(data.d), 0) for model in models)
    if alternative.n_parameters <= null.n_parameters:
        raise ValueError(
            "the null must be nested in the alternative, which must have more parameters"
        )
    settings = Settings(generator, all_threads(), Tolerance(ATOL, 0.0))
    fitted, records = _fit(null, data, settings, None)
    if fitted.flaws:
        raise FitError(f"the null has no regular fit: {'. '.join(report(null, fitted, [])[1])}")
    # The data and the replicates get the same search, or the better-served statistic would win.
    settings = replace(settings, tolerance=Tolerance(0.1, 0.0))
    larger = _fit(alternative, data, settings, fitted)
    statistic = _statistic(fitted, larger[0])
    simulate = _simulator(fitted.run.best.stack.model(), data, generator)

    def replicate() -> float:
        drawn = prepare(rows_to_fit(simulate(), None, None, data.form.window, None), models, method)
        smaller = _fit(null, drawn, settings, fitted)[0]
        return _statistic(smaller, _fit(alternative, drawn, settings, smaller)[0])

    replicates = np.empty(count)
    with Progress(display == "auto", "bootstrap", "replicate", count) as progress:
        for position in range(count):
            replicates[position] = replicate()
            progress.tick(str)
    pvalue = (1 + np.count_nonzero(replicates >= statistic)) / (1 + count)
    results = report(null, fitted, records)[0], report(alternative, *larger)[0]
    return LikelihoodRatioTest(statistic, float(pvalue), replicates, *results)


def _fit(
    model: Distribution, data: Rows, settings: Settings, near: Outcome | None
) -> tuple[Outcome, Any]:
    solver, neighbours = Solver(model, data, settings), []
    if near is not None and isinstance(model, Mixture):
        other = as_mixture(near.run.best.stack.model())
        if len(model.weights) - len(other.weights) in (0, 1):
            neighbours.append(Layout(other, data.d, data.form).given)
    outcome = (
        solver.solve_near(neighbours, near is None)
        if isinstance(model, Mixture)
        else solver.solve()
    )
    if outcome is None:
        raise solver.failure
    return outcome, solver.records


def _statistic(null: Outcome, alternative: Outcome) -> float:
    """The null is one of the alternative's fits, and a collapsed fit never beats a regular one."""
    gain = alternative.run.loglik - null.run.loglik
    return 2 * gain if gain > 1e-4 and not alternative.flaws else 0.0


def _simulator(model: Distribution, data: Rows, rng: np.random.Generator) -> Callable[[], Any]:
    """Draws data recorded as these were: with the same missing cells, bins and truncation."""
    n, form, rows = data.resample_size(), data.form, data.x[data.indices()]
    counts = np.diff(np.round(data.row_weights().cumsum()), prepend=0).astype(int)
    edges = (
        np.unique(np.r_[-np.inf, rows.ravel(), np.inf])
        if form.intervals and np.diff(rows).any()
        else None
    )
    if edges is not None and (np.diff(edges.searchsorted(rows)) != 1).any():
        raise ValueError(
            "new data cannot be drawn for censored rows; only bins that do not overlap can be"
        )

    if form.window is not None and np.ptp(model.cdf(form.window)) < 1e-9:
        raise ValueError(
            "the truncation window lies too far in the null's tail to draw new data from"
        )

    def simulate() -> Any:
        if form.window is None:
            x = model._draw(n, rng).reshape(n, -1)
        else:
            low, high = model.cdf(form.window)
            x = model.icdf(rng.uniform(low, high, n)).clip(*form.window)
        if edges is not None:
            bins = edges.searchsorted(x.ravel())
            return Intervals(edges[bins - 1], edges[bins])
        return np.where(np.isnan(rows).repeat(counts, axis=0), np.nan, x) if form.gaps else x

    return simulate
