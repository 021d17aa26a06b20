"""What a fit returns."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..distributions.base import Distribution
from ..distributions.composite import adopt, release
from ..distributions.mixture import Mixture
from ..em.engine import Pass
from ..em.stopping import Start, StopReason
from ..kernels import Array
from ..stacks.stack import Layout
from .diagnosis import diagnose
from .solver import Outcome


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
        Whether a component collapsed because the data admit no regular fit.
    starts
        The outcome of each start.
    n_obs
        The sum of the sample weights.
    """

    model: Any
    loglik: float
    history: Array
    n_passes: int
    stop_reason: StopReason
    degenerate: bool
    starts: tuple[Start, ...]
    n_obs: float
    _log_certainty: float
    _labels: Array | None
    _truncation: tuple[float, float] | None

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
    def aic(self) -> float:
        """-2 loglik + 2 p. Lower is better."""
        return -2 * self.loglik + 2 * self.n_parameters

    @property
    def bic(self) -> float:
        """-2 loglik + p ln n. Lower is better."""
        return -2 * self.loglik + self.n_parameters * math.log(self.n_obs)

    @property
    def icl(self) -> float:
        """BIC less twice the summed log of each row's top responsibility: it penalises overlap."""
        return self.bic - 2 * self._log_certainty

    def __repr__(self) -> str:
        return f"<FitResult: {self.outcome}, loglik={self.loglik:.4f}>"

    @property
    def outcome(self) -> str:
        verb = "converged" if self.converged else f"stopped ({self.stop_reason})"
        plural = "s" * (self.n_iter != 1)
        return f"{verb} after {self.n_iter} iteration{plural}" + ", degenerate" * self.degenerate

    def summary(self) -> str:
        """The fit as text: how it ended, its criteria, and each component."""
        lines = [
            f"{self.n_obs:,.10g} observations; {self.outcome}",
            f"log-likelihood {self.loglik:.4f}",
        ]
        try:
            criteria = f"AIC {self.aic:.2f}   BIC {self.bic:.2f}   ICL {self.icl:.2f}"
            lines[-1] += f"   parameters {self.n_parameters}   {criteria}"
        except TypeError:  # a user's component does not count its parameters
            pass
        if not isinstance(self.model, Mixture):
            return "\n".join([*lines, "", repr(self.model)])
        lines += ["", "  #  weight  component"]
        for k, (weight, component) in enumerate(
            zip(self.model.weights, self.model.components, strict=True)
        ):
            lines.append(f"{k:3}  {weight:.4f}  {component!r}".replace("\n", "\n" + " " * 13))
        return "\n".join(lines)


def report(
    specified: Distribution, outcome: Outcome, starts: list[Start]
) -> tuple[FitResult, list[str]]:
    """The result, and the causes of any collapse."""
    run, engine = outcome.run, outcome.run.best.engine
    model, form = run.best.stack.model(), engine.data.form
    model = specified._ordered(model) if form.labels is None else model
    causes = (
        diagnose(Pass(engine, Layout(model, engine.data.d, form).given)) if outcome.flaws else []
    )
    result = FitResult(
        release(model),
        run.loglik,
        np.array(run.history),
        outcome.n_passes,
        run.stop_reason,
        bool(causes),
        tuple(starts),
        engine.data.total,
        float(run.best.log_certainty[0]),
        form.labels,
        form.window,
    )
    return result, causes
