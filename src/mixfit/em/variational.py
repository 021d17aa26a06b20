"""Variational Bayes. Its E-step is EM's, at parameters that give the expected log-densities."""

from collections.abc import Sequence
from typing import cast

import numpy as np

from ..drivers import Parameters
from ..drivers.conjugates import Conjugate, Posterior
from ..drivers.pulls import Counting
from ..drivers.statistics import Statistics, Sums
from ..model.layout import Layout
from ..model.stack import Stack
from .engine import Engine, Pass
from .loop import Ascent
from .stopping import StopReason, Tolerance


class BoundedPass(Pass):
    """A pass that reports, as its height, the lower bound that led to it."""

    def __init__(self, engine: Engine, stack: Stack, bound: float) -> None:
        super().__init__(engine, stack)
        self.at_typical, self.loglik = float(self.loglik[0]), np.array([bound])
        self.objective = self.loglik

    def entropy(self) -> float:
        """Of its responsibilities, less what no parameter bears on."""
        slots = zip(self.stack.layout.slots, self.stack.parameters, self.statistics, strict=True)
        each = (cast(Counting, s.driver).loglik_of(p, cast(Sums, own)).sum() for s, p, own in slots)
        return self.at_typical - float(sum(each))


class Variational(Ascent):
    """For a mixture of like components. Each slot has a conjugate, and the last is its gate."""

    def __init__(
        self,
        engine: Engine,
        layout: Layout,
        conjugates: Sequence[Conjugate],
        posteriors: Sequence[Posterior],
        tolerance: Tolerance,
        bound: float = -np.inf,
    ) -> None:
        self._conjugates, self.posteriors, self._layout = conjugates, posteriors, layout
        self._heights = [bound]
        super().__init__(BoundedPass(engine, self._typical(), bound), tolerance)

    def m_step(self) -> Stack:
        unit, at = self.engine.data.unit, cast(BoundedPass, self.current)
        self.posteriors = posteriors_from(self._conjugates, at.statistics, unit)
        self._heights.append(at.entropy() + unit * sum(own.log_evidence for own in self.posteriors))
        return self._typical()

    def e_step(self, proposal: Stack, last: bool) -> None:
        self.current = BoundedPass(self.engine, proposal, self._heights[-1])

    def stop_reason(self) -> StopReason | None:
        before, after = self._heights[-2:]
        settled = abs(after - before) < self.tolerance.at(after, after)
        return StopReason.CONVERGED if settled else None

    def _typical(self) -> Stack:
        """The components' factors go into the weights."""
        *components, gate = self.posteriors
        logs = gate.typical.weights + sum(own.log_factors for own in components)
        weights = np.exp(logs - logs.max())
        own = [each.typical for each in components]
        return Stack(self._layout, [*own, Parameters(weights=weights / weights.sum())], 1)


def posteriors_from(
    conjugates: Sequence[Conjugate], statistics: Sequence[Statistics], unit: float
) -> list[Posterior]:
    return [own.posterior(sums, unit) for own, sums in zip(conjugates, statistics, strict=True)]
