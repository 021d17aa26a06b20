"""The bootstrap likelihood-ratio test (McLachlan 1987)."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..arguments import Seed, as_count
from ..data import Data, Intervals, SampleWeight, Survey, all_threads, data_to_fit
from ..data.covariates import COVARIATES, NO_CONTEXT, Context
from ..data.groups import firsts_of
from ..data.intervals import bin_edges
from ..distributions.base import Distribution, Model, model_of
from ..distributions.conditional import by_row
from ..distributions.mixture import Mixture, adopt, as_mixture
from ..em.loop import Run
from ..em.methods import AcceleratedEM
from ..errors import FitError
from ..fitting.preparation import in_context_of_a_fit, prepare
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
    covariates: object = None,
    groups: object = None,
) -> LikelihoodRatioTest:
    """Test a model against a larger one that it is nested in, such as K components against K + 1.

    Both are fitted to `x`, with their free parameters started from the data, and again to each of
    `n_boot` data sets drawn from the fitted null.
    """
    check_display(display)
    count = as_count(n_boot, "n_boot", 1)
    generator = np.random.default_rng(rng)
    method = AcceleratedEM()
    models, context = in_context_of_a_fit([adopt(null), adopt(alternative)], covariates, groups)
    data = prepare(
        data_to_fit(x, sample_weight, None, truncation, models[1].columns, False, context),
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
    simulate, context = _simulator(model_of(fitted.run.best.stack), data, generator)
    weights = None if data.schema.weighing.even else Survey(data.rows.row_weights())

    def replicate() -> float:
        drawn = data_to_fit(simulate(), weights, None, data.schema.window, None, False, context)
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
    like = len(model.components) - len(other.components) in (0, 1)
    neighbours = [other._stack_for(data)] if like else []
    return solve(model, data, settings, neighbours, thorough=False)


def _statistic(null: Run, alternative: Run) -> float:
    """The null is one of the alternative's fits, and a collapse earns nothing by itself."""
    loglik = (
        verdict_on(alternative).across_models.credit if alternative.flaw else alternative.loglik
    )
    gain = float(loglik - null.loglik) / null.best.engine.data.unit
    return 2 * gain if gain > 1e-4 else 0.0


def _recorded(data: Data) -> tuple[Array, Array]:
    """The index of each row of a data set like this one, with none merged; and its subject."""
    rows, weights = data.rows, data.rows.subject_weights()
    counts = np.ones(len(weights), int)
    if data.schema.weighing.even:
        rows.resample_size()  # which checks that there are some
        counts = np.diff(np.round(weights.cumsum()), prepend=0).astype(int)
    firsts = np.arange(rows.n) if rows.firsts is None else rows.firsts
    starts, sizes = firsts.repeat(counts), np.diff(firsts, append=rows.n).repeat(counts)
    subjects = np.arange(len(starts)).repeat(sizes)
    within = np.arange(len(subjects)) - (sizes.cumsum() - sizes)[subjects]
    return rows.indices(starts[subjects] + within), subjects


def _simulator(
    model: Distribution, data: Data, rng: np.random.Generator
) -> tuple[Callable[[], object], Context]:
    """Draws data with the same covariates, groups, gaps, bins and window as these."""
    schema, edges, (index, subjects) = data.schema, bin_edges(data.rows), _recorded(data)
    n, context, first = len(index), NO_CONTEXT, firsts_of(1.0 * subjects)[subjects]
    matrix = data.rows.extras[COVARIATES][index] if schema.terms else np.empty((n, 0))
    if schema.terms or data.rows.firsts is not None:
        columns = dict(zip(schema.terms, matrix.T, strict=True))
        context = Context(columns, None if data.rows.firsts is None else subjects, schema.terms)
    own = by_row(model, matrix, schema.terms)
    if schema.window is not None and np.ptp(model.cdf(schema.window)) < 1e-9:
        raise ValueError(
            "the truncation window lies too far in the null's tail to draw new data from"
        )

    def simulate() -> object:
        if schema.window is None:
            x = (
                model._draw(n, rng)
                if own is model and context.groups is None
                else own._draw_by_row(first, rng)
            ).reshape(n, -1)
        else:
            low, high = model.cdf(schema.window)
            x = model.icdf(rng.uniform(low, high, n)).clip(*schema.window)
        if edges is not None:
            bins = edges.searchsorted(x.ravel())
            return Intervals(edges[bins - 1], edges[bins])
        return np.where(np.isnan(data.rows.x[index]), np.nan, x) if schema.gaps else x

    return simulate, context
