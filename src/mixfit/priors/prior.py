"""A prior as users give it, and as it is settled for one fit."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import ClassVar

import numpy as np

from ..distributions.base import Model
from ..distributions.mixture import adopt
from ..drivers.pulls import Pull
from ..em.engine import Pass
from ..kernels import Array
from ..model.layout import Layout
from ..model.stack import Stack
from ..search.arena import Arena
from ..search.sampling import sample
from .common import toward_the_rest
from .targets import toward_a_model
from .validation import Folds, best_choice

_SAMPLE = 3000  # rows that are enough to choose by


@dataclass(frozen=True)
class Prior:
    """Pulls each component as if it had further rows, so that it predicts well from few of its own.

    Parameters
    ----------
    rows
        How many further rows. By default, cross-validation chooses.
    towards
        A model of the same form, whose components those rows come from. By default they are like
        what the components have in common.
    """

    rows: float | None = None
    towards: Model = None
    _by_class: ClassVar[bool] = False

    def __post_init__(self) -> None:
        rows = self.rows
        if rows is not None and not (isinstance(rows, Real) and 0 < rows < math.inf):
            raise ValueError(f"a Prior's rows must be a number above 0, or None; not {rows!r}")
        if self.towards is not None:
            adopt(self.towards)._require_values()
            if adopt(self.towards)._is_conditional:
                raise TypeError("towards cannot be a model with covariates")

    def _target(self, arena: Arena) -> Layout:
        """That of `towards`, which must match the model's."""
        target = adopt(self.towards)._stack_for(arena.data).layout
        forms = [
            [(slot.family._kind, slot.columns, len(slot.members)) for slot in layout.slots]
            for layout in (arena.layout, target)
        ]
        if forms[0] != forms[1]:
            raise ValueError("towards must have the model's components, families and levels")
        return target

    def _start(self, arena: Arena) -> Stack:
        """The model's own values, or else those of `towards`."""

        def merged(own: Array, its: Array) -> Array:
            return np.where(np.isnan(own), its, own) if own.shape == its.shape else its

        slots = zip(arena.layout.slots, self._target(arena).slots, strict=True)
        return Stack(arena.layout, [own.given.map(merged, its.given) for own, its in slots], 1)


class ClassPrior(Prior):
    """For rows that are all labelled. It is chosen by how well it tells their classes apart."""

    _by_class = True


def as_prior(prior: object) -> Prior | None:
    if not (prior is None or isinstance(prior, Prior)):
        raise TypeError(f"prior must be an mf.Prior, such as mf.Prior(), not {prior!r}")
    return prior


def under(prior: Prior, arena: Arena, stack: Stack) -> Stack:
    """One M-step on from a stack, in a layout with the pulls that suit its responsibilities."""
    stack, seed = stack._replace(layout=arena.layout), int(arena.rng.integers(2**63))
    some = sample(arena.data, _SAMPLE, seed, np.zeros(0, int))
    whole = Pass(arena.engine, stack)
    near = whole if some is arena.data else Pass(arena.on(some).engine, stack)
    folds, pulls = Folds(near, np.random.default_rng(0), prior._by_class), dict[int, Pull]()
    target = None if prior.towards is None else prior._target(arena)
    for slot in arena.layout.slots:
        if not slot.movable.any():
            continue
        if target is None:
            options = toward_the_rest(slot, near, arena.rng)
        else:
            options = toward_a_model(slot, target.slots[slot.index], near, arena.rng)
        if options is not None:
            choice = best_choice(options, prior.rows, slot, folds)
            pulls[slot.index] = options.pull(choice, whole.statistics[slot.index], arena.data.unit)
    return Pass(arena.engine, stack._replace(layout=arena.layout.under(pulls))).update().stack
