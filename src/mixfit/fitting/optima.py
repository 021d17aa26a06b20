"""The maxima that a search found, as users see them."""

from dataclasses import dataclass

from ..data.labels import LABEL
from ..distributions.base import Distribution, Model, model_of
from ..em.collapse import Flaw
from ..model.stack import Stack
from ..search.evidence import Verdict
from .solver import Solution


@dataclass(frozen=True, repr=False)
class Optimum:
    """A local maximum of the likelihood.

    Attributes
    ----------
    model, loglik
        The distribution there, and its log-likelihood.
    n_starts
        How many starts were seen to reach it. Others may have been on their way when dropped.
    note
        Why it was passed over, if it is higher than the chosen one.
    """

    model: Model
    loglik: float
    n_starts: int
    note: str = ""

    def __repr__(self) -> str:
        note = f"; {self.note}" if self.note else ""
        return f"<Optimum: loglik={self.loglik:.4f}, from {self.n_starts} start(s){note}>"


def model_at(stack: Stack, specified: Distribution) -> Distribution:
    """With alike components in order, unless labels have named them."""
    model = model_of(stack)
    return model if LABEL in stack.layout.schema.extras else specified._ordered(model)


def optima(solution: Solution, model: Distribution) -> tuple[Optimum, ...]:
    """The chosen one first, which is `model`."""
    loglik = solution.run.loglik
    if solution.findings is None:
        return (Optimum(model._released(), loglik, 1),)
    arena, (chosen, *others), _ = solution.findings
    found = [Optimum(model._released(), loglik, len(chosen.starts))]
    for other in others:
        gain = float(other.verdict.loglik - chosen.verdict.loglik)
        notes = [objection(other.verdict)] if gain > 0 else []
        if arena.is_sample:
            notes.append(f"estimated from a sample of {arena.data.n:,} rows")
        own = model_at(other.stack, solution.model)._released()
        height = loglik + gain if arena.is_sample else float(other.verdict.loglik)
        found.append(Optimum(own, height, len(other.starts), "; ".join(notes)))
    return tuple(found)


def objection(verdict: Verdict) -> str:
    """Why a higher likelihood does not count."""
    if verdict.flaw == Flaw.TIES or (not verdict.flaw and verdict.credit < verdict.objective):
        return "it gains by a component that sits on tied or rounded values"
    rows = f"its smallest component rests on {verdict.least_rows:.0f} row(s)"
    return f"overfitting explains its gain: {rows}"
