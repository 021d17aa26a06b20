"""What a fit returns."""

import importlib
import math
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

import numpy as np
from numpy.typing import ArrayLike

from ..data import Data, SampleWeight
from ..data.groups import GROUP
from ..data.labels import LABEL
from ..distributions.base import Model
from ..distributions.mixture import Mixture, adopt
from ..em.engine import Pass
from ..em.stopping import Start, StopReason
from ..errors import ConvergenceWarning, DegenerateFitWarning, DoubtfulFitWarning
from ..kernels import Array
from ..search.evidence import verdict_on
from ..text import as_html, as_text
from .diagnosis import diagnose
from .optima import Optimum, model_at, optima
from .scores import design_effect
from .solver import Solution

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_UNFINISHED = {
    StopReason.MAXITER: "the fit did not converge in {} iterations; raise maxiter",
    StopReason.MAX_TIME: "the time ran out before the fit converged; raise max_time",
    StopReason.DECREASED: "the log-likelihood decreased, and its best is kept; check each m_step",
}


@dataclass(frozen=True, repr=False, eq=False)
class FitResult:
    """A fitted model, and how it was reached.

    Attributes
    ----------
    model
        The fitted distribution, with the constraints that it was given.
    loglik
        The weighted log-likelihood of `model`.
    history
        The log-likelihood after each of the `n_iter` iterations.
    n_passes
        The passes over the data that the winning start took.
    degenerate
        Whether a component has collapsed, because no regular fit does as well.
    starts
        The outcome of each start.
    optima
        The distinct maxima that were found, the chosen one first.
    n_obs
        The number of observations, or of groups: the sum of frequencies, or the effective
        number under sampling weights.
    """

    model: Model
    loglik: float
    history: Array
    n_passes: int
    stop_reason: StopReason
    degenerate: bool
    starts: tuple[Start, ...]
    n_obs: float
    _log_certainty: float
    _labels: ArrayLike | None
    _truncation: tuple[float, float] | None
    # The defaults serve results that were pickled without these fields.
    optima: tuple[Optimum, ...] = ()
    _excess: float = 0.0  # what `loglik` owes to a collapse, which criteria do not count
    _unit: float = 1.0  # the weight of one of the `n_obs` observations
    _effective: bool = False  # whether `n_obs` comes from sampling weights
    _design_effect: float = 1.0  # how many times criteria count each parameter
    _weights: str = ""  # how they were read
    _grouped: bool = False  # whether `n_obs` counts groups
    _log_prior: float | None = None  # if there was a prior
    _searched: bool = False  # whether it had several maxima to choose from

    @property
    def objective(self) -> float:
        """What was maximised: `loglik`, plus the log of any prior; or a variational bound."""
        return self.loglik + (self._log_prior or 0.0)

    @property
    def n_iter(self) -> int:
        return len(self.history)

    @property
    def converged(self) -> bool:
        return self.stop_reason is StopReason.CONVERGED

    @property
    def n_parameters(self) -> int:
        return adopt(self.model).n_parameters

    @property
    def _effective_parameters(self) -> float:
        return self.n_parameters * self._design_effect

    @property
    def _deviance(self) -> float:
        return -2 * (self.loglik - self._excess) / self._unit

    @property
    def aic(self) -> float:
        """-2 loglik + 2 p. Lower is better."""
        return self._deviance + 2 * self._effective_parameters

    @property
    def bic(self) -> float:
        """-2 loglik + p ln n. Lower is better."""
        return self._deviance + self._effective_parameters * math.log(self.n_obs)

    @property
    def icl(self) -> float:
        """BIC less twice the summed log of each row's top responsibility: it penalises overlap."""
        return self.bic - 2 * self._log_certainty / self._unit

    def __repr__(self) -> str:
        return f"<FitResult: {self.outcome}, loglik={self.loglik:.4f}>"

    @property
    def outcome(self) -> str:
        verb = "converged" if self.converged else f"stopped ({self.stop_reason})"
        plural = "s" * (self.n_iter != 1)
        return f"{verb} after {self.n_iter} iteration{plural}" + ", degenerate" * self.degenerate

    def _headline(self) -> str:
        count = f"{self.n_obs:,.1f} effective" if self._effective else f"{self.n_obs:,.10g}"
        subjects = "groups" if self._grouped else "observations"
        text = f"{count} {subjects}; {self.outcome}\nlog-likelihood {self.loglik:.4f}"
        with suppress(TypeError):  # a user's component may not count its parameters
            criteria = f"AIC {self.aic:.2f}   BIC {self.bic:.2f}   ICL {self.icl:.2f}"
            text += f"   parameters {self.n_parameters}   {criteria}"
        if isinstance(self.model, Mixture):
            shared = f"; shared {', '.join(self.model.shared)}" * bool(self.model.shared)
            covariance = f"; covariance {self.model.covariance}" * bool(self.model.covariance)
            text = f"Mixture of {len(self.model.components)}{covariance}{shared}\n{text}"
        prior = (
            ""
            if self._log_prior is None
            else f"Fitted with a prior; objective {self.objective:.4f}"
        )
        effect = f"; design effect {self._design_effect:.2f}" if self._design_effect > 1 else ""
        return "\n".join(filter(None, [text, self._weights + effect, prior, *self._search_notes()]))

    def _search_notes(self) -> Iterator[str]:
        if self._searched and self.converged:
            tried = len(self.starts)
            if (count := self.optima[0].n_starts) > 1:
                yield f"At least {count} of {tried} starts reached this maximum"
            else:
                advice = f"so a better one may exist: try n_starts={max(10 * tried, 100)}"
                yield f"Only 1 of {tried} start(s) reached this maximum, {advice}"
        if higher := sum(other.loglik > self.loglik for other in self.optima):
            yield f"{higher} higher one(s) were passed over as spurious; see `optima`"

    def summary(self) -> str:
        """The fit as text: how it ended, its criteria, and a table of its parameters."""
        return f"{self._headline()}\n\n{as_text(adopt(self.model)._table())}"

    def _repr_html_(self) -> str:
        return as_html(self._headline(), adopt(self.model)._table())

    def plot(
        self,
        x: object,
        sample_weight: SampleWeight = None,
        ax: "Axes | None" = None,
        *,
        covariates: object = None,
        groups: object = None,
    ) -> "Axes | Array":
        """Draw the fit over the data, in the figure that suits it; see `mixfit.plot`."""
        plot = importlib.import_module("mixfit.plot")
        return cast(
            "Axes", plot.fit(self, x, sample_weight, ax, covariates=covariates, groups=groups)
        )


def report(solution: Solution) -> tuple[FitResult, list[str]]:
    """The result, and the causes of any collapse."""
    run, engine = solution.run, solution.run.best.engine
    model, data = model_at(run.best.stack, solution.model), engine.data
    with_prior = run.best.stack.layout.penalized or run.bound is not None
    flawed = run.flaw and (not with_prior or run.collapsed[0])  # few rows are then no flaw
    causes = diagnose(Pass(engine, model._stack_for(data))) if flawed else []
    searched = solution.findings is not None and solution.findings.arena.layout.n_components > 1
    result = FitResult(
        model=model._released(),
        loglik=run.loglik,
        history=np.ravel(run.history),
        n_passes=run.n_passes,
        stop_reason=run.stop_reason,
        degenerate=bool(causes),
        starts=tuple(solution.starts),
        n_obs=data.n_obs,
        optima=optima(solution, model),
        _log_certainty=float(run.best.log_certainty[0]),
        _labels=data.source.extras.get(LABEL),
        _truncation=data.schema.window,
        _excess=run.objective - float(verdict_on(run).across_models.credit) if causes else 0.0,
        _unit=data.unit,
        _effective=not data.schema.weighing.even,
        _design_effect=design_effect(run.best),
        _weights=weights_as_read(data),
        _grouped=GROUP in data.schema.extras,
        _log_prior=run.objective - run.loglik if with_prior else None,
        _searched=searched,
    )
    return result, causes


def weights_as_read(data: Data) -> str:
    schema = data.schema
    if schema.weighing.even:
        return "Weights were read as frequencies" if schema.weighted else ""
    parts = [f"{data.n:,} rows"]
    if schema.design and schema.design.clustered:
        parts.append(f"{len(schema.design.strata):,} clusters")
    if schema.design and len(schema.design.sizes) > 1:
        parts.append(f"{len(schema.design.sizes):,} strata")
    otherwise = "" if schema.design else " (for frequencies, pass mf.Counts)"
    return f"Weights were read as sampling weights, of {' in '.join(parts)}{otherwise}"


def warn_about(result: FitResult, causes: list[str], doubts: list[str]) -> None:
    """To the caller of the function that calls this."""
    for doubt in doubts:
        warnings.warn(f"{doubt}.", DoubtfulFitWarning, stacklevel=3)
    if causes:
        message = f"the fit has collapsed, and no regular one does as well. {'. '.join(causes)}."
        warnings.warn(message, DegenerateFitWarning, stacklevel=3)
    if result.stop_reason in _UNFINISHED:
        message = _UNFINISHED[result.stop_reason].format(result.n_iter)
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
