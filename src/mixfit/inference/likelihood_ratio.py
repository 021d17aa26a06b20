"""The bootstrap likelihood-ratio test (McLachlan 1987)."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..arguments import Seed, as_count
from ..data import Data, Intervals, SampleWeight, Survey, all_threads, data_to_fit
from ..data.intervals import bin_edges
from ..distributions.base import Distribution, Model, model_of
from ..distributions.mixture import Mixture, adopt, as_mixture
from ..em.loop import Run
from ..em.methods import AcceleratedEM
from ..errors import FitError
from ..fitting.preparation import prepare
from ..fitting.progress import Progress, check_display
from ..fitting.result import FitResult, report
from ..fitting.solver import Settings, Solution, solve
from ..kernels import Array
from ..numerics import numerics
from ..search.evidence import verdict_on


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
    null: Model,
    alternative: Model,
    x: object,
    sample_weight: SampleWeight = None,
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
        data_to_fit(x, sample_weight, None, truncation, models[1].columns, stay=False),
        models,
        method,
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
    statistic = _statistic(fitted.run, larger.run) / effect
    simulate = _simulator(model_of(fitted.run.best.stack), data, generator)
    weights = None if data.schema.weighing.even else Survey(data.rows.row_weights())

    def replicate() -> float:
        drawn = data_to_fit(simulate(), weights, None, data.schema.window, None)
        drawn = prepare(drawn, models, method)
        smaller = _fit(null, drawn, settings, fitted)
        return _statistic(smaller.run, _fit(alternative, drawn, settings, smaller).run)

    replicates = np.empty(count)
    with Progress(display == "auto", "bootstrap", "replicate", count) as progress:
        for position in range(count):
            replicates[position] = replicate()
            progress.tick(str)
    pvalue = (1 + np.count_nonzero(replicates >= statistic)) / (1 + count)
    return LikelihoodRatioTest(statistic, float(pvalue), replicates, *results)


def _fit(model: Distribution, data: Data, settings: Settings, near: Solution | None) -> Solution:
    if not isinstance(model, Mixture):
        return solve(model, data, settings)
    if near is None:
        return solve(model, data, settings, neighbours=[])
    other = as_mixture(near.run.best.stack.model())
    like = len(model.weights) - len(other.weights) in (0, 1)
    neighbours = [other._stack_for(data)] if like else []
    return solve(model, data, settings, neighbours, thorough=False)


def _statistic(null: Run, alternative: Run) -> float:
    """The null is one of the alternative's fits, and a collapse earns nothing by itself."""
    loglik = (
        verdict_on(alternative).across_models.credit if alternative.flaw else alternative.loglik
    )
    gain = float(loglik - null.loglik) / null.best.engine.data.unit
    return 2 * gain if gain > 1e-4 else 0.0


def _simulator(model: Distribution, data: Data, rng: np.random.Generator) -> Callable[[], object]:
    """Draws data recorded as these were: with the same missing cells, bins and truncation."""
    schema, rows, edges = data.schema, data.rows.x[data.rows.span()], bin_edges(data.rows)
    n, counts = data.n, np.ones(data.n, int)
    if schema.weighing.even:
        n = data.rows.resample_size()
        counts = np.diff(np.round(data.rows.row_weights().cumsum()), prepend=0).astype(int)
    if schema.window is not None and np.ptp(model.cdf(schema.window)) < 1e-9:
        raise ValueError(
            "the truncation window lies too far in the null's tail to draw new data from"
        )

    def simulate() -> object:
        if schema.window is None:
            x = model._draw(n, rng).reshape(n, -1)
        else:
            low, high = model.cdf(schema.window)
            x = model.icdf(rng.uniform(low, high, n)).clip(*schema.window)
        if edges is not None:
            bins = edges.searchsorted(x.ravel())
            return Intervals(edges[bins - 1], edges[bins])
        return np.where(np.isnan(rows).repeat(counts, axis=0), np.nan, x) if schema.gaps else x

    return simulate
