"""`fit`: check the call, solve each model, and report the best."""

import math
import warnings
from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np

from ..arguments import Seed, as_count
from ..data import Data, as_threads, data_to_fit
from ..distributions.base import Distribution
from ..distributions.composite import adopt, release
from ..distributions.mixture import Mixture
from ..em.engine import Pass
from ..em.methods import AcceleratedEM, Method
from ..em.stopping import ATOL, MAXITER, StopReason, Tolerance
from ..errors import ConvergenceWarning, DegenerateFitWarning, FitError
from ..numerics import numerics
from .preparation import prepare, require_room
from .progress import BARS, Progress, check_display
from .result import FitResult, report
from .solver import Outcome, Settings, Solver

Callback = Callable[[int, Any, float], object]


def fit(
    model: Any,
    x: Any,
    sample_weight: Any = None,
    *,
    method: Method | None = None,
    maxiter: int = MAXITER,
    atol: float | None = ATOL,
    rtol: float | None = None,
    n_starts: int | None = None,
    rng: Seed = 0,
    display: str = "auto",
    callback: Callback | None = None,
    threads: int | None = None,
    labels: Any = None,
    truncation: tuple[float, float] | None = None,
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
        Shape `(n,)`. Frequencies: a weight of 2 is the same as the row twice.
    method
        `AcceleratedEM()` by default; `ClassicEM()`, `StochasticEM()`, `HardEM()`, or a `Method`.
    maxiter
        The most iterations for a run.
    atol, rtol
        The absolute and relative change in log-likelihood that is too small to matter.
    n_starts
        How many starts to try. By default, one if `model` has all its values, else up to 64.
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
    """
    models = [adopt(m) for m in model] if isinstance(model, list | tuple) else [adopt(model)]
    method = AcceleratedEM() if method is None else method
    _check_options(models, method, display, callback)
    if len(names := {each.columns for each in models} - {None}) > 1:
        raise ValueError("the starts must name the same columns, in the same order")
    data = prepare(
        data_to_fit(x, sample_weight, labels, truncation, next(iter(names), None)), models, method
    )
    if not method._rules.ridge:  # under which components can share a row
        for each in models:
            require_room(data, len(each._children) if isinstance(each, Mixture) else 1)
    scale = data.unit_scale if method._thorough else 1.0
    tolerance = Tolerance(_as_tolerance(atol, "atol") * scale, _as_tolerance(rtol, "rtol"))

    with Progress(display == "auto", "mixfit", "it") as progress, numerics():

        def tick(loglik: float) -> None:
            progress.tick(lambda: f"loglik={loglik:.4f}")

        def observe(iteration: int, current: Pass) -> bool:
            loglik = float(current.loglik[0])
            tick(loglik)
            if display == "iter":
                print(f"iteration {iteration}: loglik = {loglik:.6f}")
            return bool(callback and callback(iteration, release(current.stack.model()), loglik))

        settings = Settings(
            np.random.default_rng(rng),
            as_threads(threads),
            tolerance,
            method,
            as_count(maxiter, "maxiter", 0),
            None if n_starts is None else as_count(n_starts, "n_starts", 1),
            observe,
            tick,
            replay=True,
        )
        result, causes = _best_of(models, data, settings)
    if display in ("iter", "final"):
        print(f"{result.outcome}: loglik = {result.loglik:.6f}")
    _warn(result, causes)
    return result


def _best_of(
    models: list[Distribution], data: Data, settings: Settings
) -> tuple[FitResult, list[str]]:
    solvers: list[Solver] = []
    solved: list[tuple[Outcome, Distribution]] = []
    for model in models:
        solvers.append(Solver(model, data, settings))
        if (outcome := solvers[-1].solve()) is not None:
            solved.append((outcome, model))
            if outcome.interrupted:
                break
    if not solved:
        error = solvers[0].failure
        if len(solvers) == 1:
            raise error
        raise FitError(f"all {len(solvers)} starts failed. The first: {error}") from error
    outcome, model = max(solved, key=lambda pair: pair[0].merit)
    return report(model, outcome, [record for solver in solvers for record in solver.records])


def _check_options(models: list[Distribution], method: Any, display: Any, callback: Any) -> None:
    if not models:
        raise ValueError("the list of starts is empty")
    if not isinstance(method, Method):
        raise TypeError(f"method must be an instance such as mixfit.ClassicEM(), not {method!r}")
    check_display(display, (*BARS, "iter", "final"))
    if not (callback is None or callable(callback)):
        raise TypeError(
            f"callback must be a function of (iteration, model, loglik), not {callback!r}"
        )


def _as_tolerance(value: Any, name: str) -> float:
    if not (value is None or isinstance(value, Real)):
        raise TypeError(f"{name} must be a number or None, not {value!r}")
    if not 0 <= (tolerance := float(value or 0)) < math.inf:
        raise ValueError(f"{name} must be finite and at least 0, not {value}")
    return tolerance


def _warn(result: FitResult, causes: list[str]) -> None:
    if causes:
        message = f"the data admit no regular fit, and this one has collapsed. {'. '.join(causes)}."
        warnings.warn(message, DegenerateFitWarning, stacklevel=3)
    if result.stop_reason is StopReason.MAXITER:
        message = f"the fit did not converge in {result.n_iter} iterations; raise maxiter"
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
    if result.stop_reason is StopReason.DECREASED:
        message = "the log-likelihood decreased, so the fit has not converged; check each m_step"
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
