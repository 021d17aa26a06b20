"""Coefficients that have no finite estimate, because a term separates the outcomes."""

from collections.abc import Iterator
from typing import cast

import numpy as np

from ..drivers.logits import Logit
from ..drivers.regression import Regression
from ..drivers.scoring import Slopes
from ..em.engine import Pass
from ..kernels import Array
from ..model.slot import Slot

_FLAT = 0.02  # a fall in log-likelihood that the data cannot tell from none
_CURVED = 50.0  # a curvature along a change from which it need not be tried
_LARGE = 5.0  # the size of a predictor at which all its coefficients may be running off together

Scored = Regression | Logit[object]


def separations(at: Pass) -> Iterator[str]:
    """Where doubling the coefficients, or their part in the flattest direction, costs nothing."""
    for slot in at.stack.layout.slots:
        censored = at.engine.data.schema.censored.intersection(slot.columns)
        saturates = censored or not slot.dimension
        if not (slot.is_conditional and saturates) or slot.pull:
            continue
        driver = cast(Scored, getattr(slot.driver, "inner", slot.driver))
        p = at.stack.parameters[slot.index]
        hessian, unit = cast(Slopes, at.statistics[slot.index]).hessian, at.engine.data.unit
        probes = [
            step
            for step in _probes(at, slot, driver)
            if not -np.einsum("mi,mij,mj->", step, hessian, step) > _CURVED * unit
        ]
        if not probes:
            continue
        first, *rest = (
            at.stack.but(slot, **driver.unpack(driver.pack(p) + step, p)) for step in probes
        )
        falls = at.loglik - at.engine.loglik(first.joined(*rest))
        flat: dict[bytes, Array] = {}  # the first probe of each group
        for step, fall in zip(probes, falls, strict=True):
            if fall < _FLAT * unit:
                flat.setdefault(step.any(axis=1).tobytes(), step)
        yield from (_message(slot, driver, step) for step in flat.values())


def _probes(at: Pass, slot: Slot, driver: Scored) -> Iterator[Array]:
    """Changes of the coordinates, each of one group of tied copies."""
    point = driver.pack(at.stack.parameters[slot.index])
    slopes = cast(Slopes, at.statistics[slot.index])
    free = np.zeros(point.shape, bool)
    for name in driver.linear.keys() & driver.parts.keys():
        free[:, driver.parts[name]] = np.logical_not(slot.constraints.fixed.get(name, False))
    if not free.any():
        return
    stiff = np.eye(point.shape[1]) * ~free[:, None] * -at.engine.data.total * 1e3
    flattest = driver.ties.flattest(
        np.nan_to_num(slopes.hessian) * free[:, None] * free[:, :, None] + stiff
    )
    n_groups = len(point) // driver.ties.group
    for group in range(n_groups):
        own = free & (np.arange(len(point)) % n_groups == group)[:, None]
        if own.any() and slopes.totals[own.any(axis=1)].sum() > at.engine.data.unit:
            direction = flattest * own / np.linalg.norm(flattest * own)
            along = (direction * point).sum()
            if np.linalg.norm(point * own) > _LARGE:
                yield point * own
            yield direction * np.copysign(max(abs(along), 1.0), along)


def _message(slot: Slot, driver: Scored, step: Array) -> str:
    member = int(np.abs(step).sum(axis=1).argmax())
    own = {name: step[member, driver.parts[name]] for name in driver.linear if name in driver.parts}
    name = max(own, key=lambda name: np.abs(own[name]).max())
    term = driver.linear[name].strongest(own[name].reshape(-1, driver.linear[name].size))
    what = f"the {name} of {slot.describe(member)}" if slot.columns else "the weights"
    return (
        f"the term {term!r} separates the outcomes for {what}, so the data set no bound on its "
        "coefficient, and the one shown is merely large. Drop the term, or merge its levels"
    )
