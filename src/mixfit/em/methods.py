"""Fitting methods. They differ in how responsibilities become weights."""

from functools import partial

import numpy as np

from ..data import Intervals
from ..data.intervals import as_given
from ..data.labels import LABEL
from ..distributions.base import Model, model_of
from ..distributions.mixture import adopt
from ..drivers.step import Rules
from ..kernels import Array, to_host
from ..model.stack import Stack
from ..model.tree import MixtureNode, Visit
from . import steps
from .ascent import Accelerated, Chain, Monotone, Plain
from .engine import Assignment, Engine, Pass, Update
from .loop import Ascent
from .stopping import Tolerance


class Method:
    """Textbook EM, for subclasses that override `assign`, `m_step` or both."""

    _rules = Rules()
    _ascent: type[Plain] = Plain  # when `assign` or `m_step` is overridden
    _textbook_ascent: type[Plain] = Monotone  # when neither is
    _thorough = False  # whether it seeks the maximum itself, and not just what EM's steps reach

    def assign(
        self, responsibilities: Array, sample_weight: Array, rng: np.random.Generator
    ) -> Array:
        """Split each row's weight among the components: `(n, K)` and `(n,)` to `(n, K)`.

        It is called on a block of rows at a time, and for nested mixtures as well.
        """
        return responsibilities * sample_weight[:, None]

    def m_step(
        self, model: Model, x: Array | Intervals, responsibilities: Array, sample_weight: Array
    ) -> Model:
        """The next model, given all the rows and the shares that `assign` made of them."""
        return steps.m_step(model, x, responsibilities, sample_weight)

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"

    def _overrides(self, name: str) -> bool:
        return getattr(type(self), name) is not getattr(Method, name)

    @property
    def _custom(self) -> bool:
        """Whether it runs a user's code, which should see the rows as they were given."""
        return any(getattr(self, name).__module__ != __name__ for name in ("assign", "m_step"))

    def _begin(
        self, engine: Engine, stack: Stack, tolerance: Tolerance, rng: np.random.Generator
    ) -> Ascent:
        if self._overrides("m_step"):
            return self._ascent(engine, stack, tolerance, update=partial(self._own_m_step, rng))
        if self._overrides("assign"):
            assignment = partial(self._assignment, rng, engine.data.schema.weighing.even)
            return self._ascent(engine, stack, tolerance, assignment)
        return self._textbook_ascent(engine, stack, tolerance)

    def _assignment(self, rng: np.random.Generator, frequencies: bool) -> Assignment:
        seed = int(rng.integers(2**63))

        def split(node: MixtureNode, visit: Visit, weights: Array) -> Array:
            # Seeded by block, so that the draws do not depend on which thread asks, or how often.
            generator = np.random.default_rng([seed, visit.block.start, node.index])
            shares, n = np.zeros((node.n_components, *weights.shape)), visit.block.n
            tau = to_host(node.responsibilities(visit))[:, :, :n]
            own, by_row = to_host(weights)[:, :n].ravel(), tau.reshape(len(tau), -1).T
            if frequencies or self._custom:
                assigned = self._assigned(by_row, own, generator)
            else:  # a row is one observation, however large its sampling weight
                assigned = self._assigned(by_row, np.ones(len(own)), generator) * own[:, None]
            shares[:, :, :n] = assigned.T.reshape(tau.shape)
            return np.asarray(shares, like=weights)

        return Assignment(split, trusted=not self._custom)

    def _assigned(self, responsibilities: Array, weights: Array, rng: np.random.Generator) -> Array:
        weights.setflags(write=False)
        shares = self.assign(responsibilities, weights, rng)
        return steps.as_shares(shares, responsibilities.shape, f"what {self!r}.assign returns")

    def _own_m_step(self, rng: np.random.Generator, current: Pass) -> Update:
        engine, ours, stack = current.engine, current.update(), self._call_m_step(rng, current)
        if ours.collapsed[0]:  # unless the user's M-step keeps its spreads above our floors itself
            floored = current.update(engine.rules._replace(floored=True)).stack
            spike = Pass(engine, stack).loglik >= Pass(engine, floored).loglik
            return Update(stack, ours.narrow, ours.collapsed * spike)
        return ours._replace(stack=stack)

    def _call_m_step(self, rng: np.random.Generator, current: Pass) -> Stack:
        data, model = current.engine.data, model_of(current.stack)._released()
        if not data.in_memory:
            raise TypeError("a method with its own m_step needs all of x in main memory")
        if data.schema.window or LABEL in data.schema.extras:
            raise TypeError("a method with its own m_step cannot take labels or truncation")
        if others := data.schema.extras.keys() - {"low", "high"}:
            raise TypeError(f"a method with its own m_step cannot take rows with {min(others)}")
        x, weights = as_given(data.rows), data.rows.row_weights()[:]
        shares = self._assigned(steps.e_step(model, x)[0], weights, rng) / weights[:, None]
        return adopt(self.m_step(model, x, shares, weights))._stack_for(data)


class AcceleratedEM(Method):
    """The default: EM that extrapolates where it is slow, and never lowers the likelihood.

    It stops when the gain that it estimates to remain is below `atol` or `rtol`.
    """

    _textbook_ascent = Accelerated
    _thorough = True


class ClassicEM(Method):
    """The textbook algorithm of Dempster, Laird and Rubin (1977).

    It stops when an iteration changes the log-likelihood by less than `atol` or `rtol`.
    """


class HardEM(Method):
    """Classification EM: each row goes wholly to its most probable component."""

    _rules = Rules(hold_small=True)

    def assign(
        self, responsibilities: Array, sample_weight: Array, rng: np.random.Generator
    ) -> Array:
        tau = responsibilities.T
        return _first(tau == tau.max(axis=0), sample_weight)


class StochasticEM(Method):
    """Each row goes wholly to a component drawn at random (Celeux and Diebolt 1985).

    It stops when the chain has settled, and returns the iterate with the highest likelihood.
    """

    _rules = Rules(hold_small=True, least_rows=0.5)
    _ascent = Chain

    def assign(
        self, responsibilities: Array, sample_weight: Array, rng: np.random.Generator
    ) -> Array:
        cumulative = responsibilities.T.copy()
        for k in range(1, len(cumulative)):
            cumulative[k] += cumulative[k - 1]
        drawn = cumulative > rng.random(len(sample_weight)) * cumulative[-1]
        if sample_weight.max() <= 1:
            return _first(drawn, sample_weight)
        # A whole weight stands for that many rows, each with a draw of its own.
        whole = np.minimum(np.floor(sample_weight), 2.0**62)
        return _first(drawn, sample_weight - whole) + rng.multinomial(
            whole.astype(int), responsibilities
        )


def _first(candidates: Array, weights: Array) -> Array:
    """Give each row's weight to the first of its `(K, n)` candidates."""
    taken = candidates[0].copy()
    for candidate in candidates[1:]:
        candidate &= ~taken
        taken |= candidate
    return (candidates * weights).T
