"""What has collapsed in a fit, why, and what would help."""

from collections import Counter
from itertools import groupby

import numpy as np

from ..data import Block
from ..drivers.elliptical import EllipticalDriver
from ..em.collapse import Collapse, collapses
from ..em.engine import Pass
from ..em.loop import Run
from ..kernels import Array, empty_like, to_host
from ..model.slot import Slot
from ..priors.common import unmasked
from ..text import MOST_LISTED, listed


def diagnose(at: Pass) -> list[str]:
    names_by_cause: dict[str, list[str]] = {}
    for collapse in collapses(at):
        names = names_by_cause.setdefault(_cause(collapse, at), [])
        names.append(collapse.slot.describe(collapse.member))
        if len(names_by_cause) == MOST_LISTED:
            break
    return [f"{listed(names)}: {cause}" for cause, names in names_by_cause.items()]


def lacks_a_maximum(run: Run) -> bool:
    """Whether like normal or t components all collapse, which puts the fault in the data."""
    at, found = run.best, Counter(collapse.slot for collapse in collapses(run.best))
    whole = (slot for slot, count in found.items() if count == len(slot.members))
    elliptical = any(isinstance(unmasked(slot), EllipticalDriver) for slot in whole)
    varied = not at.engine.data.resolution(range(at.engine.data.d)).constant.all()
    return elliptical and varied and not (at.engine.data.schema.window or run.interrupted)


def _cause(collapse: Collapse, at: Pass) -> str:
    (slot, member, rows, narrow), data = collapse, at.engine.data
    columns = [column for column, part in zip(slot.columns, narrow, strict=False) if part > 1e-3]
    names, held = listed(map(data.schema.name, columns)), f"it rests on {rows:.0f} row(s)"
    if data.n_obs < len(slot.columns) + len(slot.members):
        others = ", fewer columns, or covariance='diag'" if len(slot.columns) > 1 else ""
        return f"{held}. Use more rows{others}"
    if constant := [column for column in columns if len(data.levels(column).values) == 1]:
        return f"column {listed(map(data.schema.name, constant))} is constant. Drop it"
    if rows < slot.rows_needed - 0.5 or not columns:
        return f"{held}. Drop them if outliers, or use t components, or fewer components"
    if len(columns) > round(float(narrow.sum())):
        return f"columns {names} are collinear. Drop one, or use covariance='diag'"
    tied = f"its rows are tied, with identical values in column {names}"
    if not slot.owns_spread[member] or slot.constraints.covariance not in ("VVV", "VVI"):
        return f"{tied}. Fit fewer components"
    masses = {
        j: _dirac(value) for j, value in enumerate(_typical_row(collapse, at)) if j in columns
    }
    if data.d > 1 and not slot.family._multivariate:
        name = data.schema.name(columns[0])
        return f"{tied}. Make the factor for column {name} {masses[columns[0]]}"
    return f"{tied}. Replace it by {_with_masses(slot, masses)}"


def _typical_row(collapse: Collapse, at: Pass) -> Array:
    """The row that is likeliest under a component."""
    slot, member = collapse.slot, collapse.member

    def likeliest(block: Block) -> list[tuple[float, Array]]:
        features, weights, _ = at.batch(block, slot)
        log_density = empty_like(weights, len(weights))
        slot.driver.log_density(at.stack.parameters[slot.index], features, log_density)
        own = to_host(np.where(weights > 0, log_density, -np.inf)[member])
        return [(own.max(), block.copy(np.array([own.argmax()])).x[0])]

    return np.asarray(max(at.engine.map(likeliest, at.stack), key=lambda pair: pair[0])[1])


def _dirac(value: float) -> str:
    return f"mf.Dirac({repr(float(value)).removesuffix('.0')})"


def _with_masses(slot: Slot, masses: dict[int, str]) -> str:
    """The code for a like component, but with masses in some columns."""
    single = "mf.StudentT()" if slot.traits.heavy_tailed else "mf.Normal()"
    factors: list[str] = []
    for tied, run in groupby(slot.columns, masses.__contains__):
        columns = list(run)
        joint = f"mf.{slot.name}(dim={len(columns)})" if len(columns) > 1 else single
        factors += [masses[j] for j in columns] if tied else [joint]
    return factors[0] if len(factors) == 1 else f"mf.Product([{', '.join(factors)}])"
