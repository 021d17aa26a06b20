"""The bootstrap likelihood-ratio test (McLachlan 1987)."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..arguments import Seed, as_count
from ..data import Intervals, Rows, Survey, all_threads, rows_to_fit
from ..distributions.base import Distribution
from ..distributions.composite import adopt
from ..distributions.mixture import Mixture, as_mixture
from ..em.methods import AcceleratedEM
from ..errors import FitError
from ..fitting.preparation import prepare
from ..fitting.progress import Progress, check_display
from ..fitting.result import FitResult, report
from ..fitting.solver import Outcome, Settings, Solution, solve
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
    settings = Settings(generator, all_threads())
    fitted = _fit(null, data, settings, None)
    null_result, causes = report(fitted)
    if causes:
        raise FitError(f"the null has no regular fit: {'. '.join(causes)}")
    # The data and the replicates get the same search, or the better-served statistic would win.
    settings = replace(settings, atol=0.1)
    larger = _fit(alternative, data, settings, fitted)
    results = null_result, report(larger)[0]
    # Replicates have no clusters, so their effect on the added parameters is divided out.
    added = results[1]._effective_parameters - results[0]._effective_parameters
    effect = max(added / (alternative.n_parameters - null.n_parameters), 1.0)
    statistic = _statistic(fitted.outcome, larger.outcome) / effect
    simulate = _simulator(fitted.outcome.run.best.stack.model(), data, generator)
    weights = None if data.form.weighing.even else Survey(data.row_weights())

    def replicate() -> float:
        drawn = rows_to_fit(simulate(), weights, None, data.form.window, None)
        drawn = prepare(drawn, models, method)
        smaller = _fit(null, drawn, settings, fitted)
        return _statistic(smaller.outcome, _fit(alternative, drawn, settings, smaller).outcome)

    replicates = np.empty(count)
    with Progress(display == "auto", "bootstrap", "replicate", count) as progress:
        for position in range(count):
            replicates[position] = replicate()
            progress.tick(str)
    pvalue = (1 + np.count_nonzero(replicates >= statistic)) / (1 + count)
    return LikelihoodRatioTest(statistic, float(pvalue), replicates, *results)


def _fit(model: Distribution, data: Rows, settings: Settings, near: Solution | None) -> Solution:
    if not isinstance(model, Mixture):
        return solve(model, data, settings)
    if near is None:
        return solve(model, data, settings, neighbours=[])
    other = as_mixture(near.outcome.run.best.stack.model())
    like = len(model.weights) - len(other.weights) in (0, 1)
    neighbours = [Layout(other, data.d, data.form).given] if like else []
    return solve(model, data, settings, neighbours, thorough=False)


def _statistic(null: Outcome, alternative: Outcome) -> float:
    """The null is one of the alternative's fits, and a collapse earns nothing by itself."""
    loglik = (
        float(alternative.verdict.across_models.credit)
        if alternative.flaw
        else alternative.run.loglik
    )
    gain = (loglik - null.run.loglik) / null.run.best.engine.data.unit
    return 2 * gain if gain > 1e-4 else 0.0


def _simulator(model: Distribution, data: Rows, rng: np.random.Generator) -> Callable[[], Any]:
    """Draws data recorded as these were: with the same missing cells, bins and truncation."""
    form, rows = data.form, data.x[data.indices()]
    n, counts = data.n, np.ones(data.n, int)
    if form.weighing.even:
        n = data.resample_size()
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
