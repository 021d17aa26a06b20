"""`fit`: check the call, solve each model, and report the best."""

import math
from collections.abc import Callable
from dataclasses import replace
from numbers import Real
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from ..arguments import Seed, as_count, as_deadline
from ..data import Data, SampleWeight, as_threads, data_to_fit
from ..distributions.base import Distribution, Model, model_of
from ..distributions.mixture import Mixture, adopt
from ..em.engine import Pass
from ..em.methods import AcceleratedEM, Method
from ..em.stopping import MAXITER, Start
from ..errors import FitError
from ..numerics import numerics
from ..priors import Prior, as_prior
from ..search.evidence import merits, verdict_on
from .diagnosis import lacks_a_maximum
from .doubts import doubts
from .preparation import in_context_of_a_fit, prepare, require_room
from .progress import BARS, Progress, check_display
from .result import FitResult, report, warn_about
from .solver import Settings, Solution, shrunk, solve
from .variational import VariationalEM

Callback = Callable[[int, Model, float], object]


def fit(
    model: Model,
    x: object,
    sample_weight: SampleWeight = None,
    *,
    method: Method | None = None,
    maxiter: int = MAXITER,
    atol: float | Literal["auto"] | None = "auto",
    rtol: float | None = None,
    n_starts: int | None = None,
    max_time: float | None = None,
    rng: Seed = 0,
    display: str = "auto",
    callback: Callback | None = None,
    threads: int | None = None,
    labels: ArrayLike | None = None,
    truncation: tuple[float, float] | None = None,
    covariates: object = None,
    groups: object = None,
    prior: Prior | None = None,
) -> FitResult:
    """Fit a distribution to data by maximum likelihood. Neither is changed.

    Parameters
    ----------
    model
        A distribution, or a list of them of which the best fit wins. The values that it has are
        the start; those left out are started from the data.
    x
        Shape `(n,)` or `(n, d)`, a row an observation, with NaN for a missing cell: an array, a
        data frame, a Dask collection or a tensor. Or `Intervals`.
    sample_weight
        Shape `(n,)`. Whole numbers are frequencies: a weight of 2 is the row twice. Other numbers
        are sampling weights, whose scale does not matter. `Counts` and `Survey` say otherwise.
    method
        `AcceleratedEM()` by default; `ClassicEM()`, `StochasticEM()`, `HardEM()`, or a `Method`.
    maxiter
        The most iterations for a run.
    atol, rtol
        The absolute and relative change in log-likelihood that is too small to matter. "auto" is
        0.001, and under the default method grows for models of over 100 parameters.
    n_starts
        At least how many starts to try; more never give a worse fit. By default, one if `model`
        has all its values, and else until the same answer keeps being found.
    max_time
        Seconds after which the best fit so far is returned.
    rng
        A seed or a `Generator`. The same call always gives the same answer.
    display
        "none", "iter", "final", or "auto" for a progress bar once a fit runs long.
    callback
        `callback(iteration, model, loglik)` after each iteration; returning True stops the fit.
    threads
        All the cores by default. The result does not depend on it.
    labels
        Shape `(n,)`: the component that each row is known to come from, or -1.
    truncation
        `(low, high)`, outside which no row was recorded. The fit describes the whole population.
    covariates
        A data frame, a dict of columns or an `(n, p)` array, for each `Linear` in the model.
    groups
        Shape `(n,)`, of numbers or text. Rows with the same value share a component.
    prior
        A `Prior`, to find the posterior mode. It predicts new rows better when rows are few.
    """
    deadline = as_deadline(max_time)
    models = [adopt(m) for m in model] if isinstance(model, list | tuple) else [adopt(model)]
    method = AcceleratedEM() if method is None else method
    _check_options(models, method, display, callback)
    if len(names := {each.columns for each in models} - {None}) > 1:
        raise ValueError("the starts must name the same columns, in the same order")
    models, context = in_context_of_a_fit(models, covariates, groups)
    data = data_to_fit(x, sample_weight, labels, truncation, next(iter(names), None), True, context)
    data = prepare(data, models, method)
    adapts = isinstance(prior, Prior) and prior.towards is not None
    if not (adapts or method._rules.ridge or isinstance(method, VariationalEM)):
        for each in models:
            require_room(data, len(each._children) if isinstance(each, Mixture) else 1)

    with Progress(display == "auto", "mixfit", "it") as progress, numerics():

        def tick(loglik: float) -> None:
            progress.tick(lambda: f"loglik={loglik:.4f}")

        def observe(iteration: int, current: Pass) -> bool:
            loglik = float(current.loglik[0])
            tick(loglik)
            if display == "iter":
                print(f"iteration {iteration}: loglik = {loglik:.6f}")
            return bool(
                callback and callback(iteration, model_of(current.stack)._released(), loglik)
            )

        settings = Settings(
            np.random.default_rng(rng),
            as_threads(threads),
            None if isinstance(atol, str) and atol == "auto" else _as_tolerance(atol, "atol"),
            _as_tolerance(rtol, "rtol"),
            method,
            as_count(maxiter, "maxiter", 0),
            None if n_starts is None else as_count(n_starts, "n_starts", 1),
            deadline,
            observe,
            tick,
            as_prior(prior),
            replay=True,
        )
        solution = _best_of(models, data, settings)
        (result, causes), doubtful = report(solution), doubts(solution)
        if causes and type(method) is AcceleratedEM and lacks_a_maximum(solution.run):
            result = replace(report(shrunk(solution, settings, thorough=False))[0], degenerate=True)
            causes = [*causes, "So that it is of use on new rows, it was fitted with mf.Prior()"]
    if display in ("iter", "final"):
        print(f"{result.outcome}: loglik = {result.loglik:.6f}")
    warn_about(result, causes, doubtful)
    return result


def _best_of(models: list[Distribution], data: Data, settings: Settings) -> Solution:
    if len(models) == 1:
        return solve(models[0], data, settings)
    solutions: list[Solution] = []
    starts: list[Start] = []
    for model in models:
        try:
            solutions.append(solve(model, data, settings))
        except FitError as error:
            starts.append(Start.failure(error))
            continue
        starts += solutions[-1].starts
        if solutions[-1].run.interrupted:
            break
    if not solutions:
        raise FitError(f"all {len(models)} starts failed. The first: {starts[0].error}")
    if len({solution.model._kind for solution in solutions}) == 1:
        best = solutions[merits([verdict_on(s.run) for s in solutions], data.unit).argmax()]
    else:  # evidence compares only the maxima of one model
        best = max(solutions, key=lambda s: (-s.run.flaw, s.run.objective))
    return best._replace(starts=starts)


def _check_options(
    models: list[Distribution], method: object, display: str, callback: object
) -> None:
    if not models:
        raise ValueError("the list of starts is empty")
    if not isinstance(method, Method):
        raise TypeError(f"method must be an instance such as mixfit.ClassicEM(), not {method!r}")
    check_display(display, (*BARS, "iter", "final"))
    if not (callback is None or callable(callback)):
        raise TypeError(
            f"callback must be a function of (iteration, model, loglik), not {callback!r}"
        )


def _as_tolerance(value: object, name: str) -> float:
    if not (value is None or isinstance(value, Real)):
        raise TypeError(f"{name} must be a number or None, not {value!r}")
    if not 0 <= (tolerance := float(value or 0)) < math.inf:
        raise ValueError(f"{name} must be finite and at least 0, not {value}")
    return tolerance
