"""What has collapsed in a fit, why, and what would help."""

from collections.abc import Iterable
from itertools import groupby

import numpy as np

from ..data import Block
from ..em.collapse import Collapse, collapses
from ..em.engine import Pass
from ..kernels import Array, to_host
from ..stacks.slot import Slot

_MOST_LISTED = 5


def diagnose(at: Pass) -> list[str]:
    names_by_cause: dict[str, list[str]] = {}
    for collapse in collapses(at):
        names = names_by_cause.setdefault(_cause(collapse, at), [])
        names.append(collapse.slot.describe(collapse.member))
        if len(names_by_cause) == _MOST_LISTED:
            break
    return [f"{listed(names)}: {cause}" for cause, names in names_by_cause.items()]


def _cause(collapse: Collapse, at: Pass) -> str:
    (slot, member, rows, narrow), data = collapse, at.engine.data
    columns = [column for column, part in zip(slot.columns, narrow, strict=False) if part > 1e-3]
    names, held = listed(map(data.form.name, columns)), f"it rests on {rows:.0f} row(s)"
    if data.n_obs < len(slot.columns) + len(slot.members):
        others = ", fewer columns, or covariance='diag'" if len(slot.columns) > 1 else ""
        return f"{held}. Use more rows{others}"
    if constant := [column for column in columns if len(data.levels(column).values) == 1]:
        return f"column {listed(map(data.form.name, constant))} is constant. Drop it"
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
        return (
            f"{tied}. Make the factor for column {data.form.name(columns[0])} {masses[columns[0]]}"
        )
    return f"{tied}. Replace it by {_with_masses(slot, masses)}"


def _typical_row(collapse: Collapse, at: Pass) -> Array:
    """The row that is likeliest under a component."""
    slot, member = collapse.slot, collapse.member

    def likeliest(block: Block) -> list[tuple[float, Array]]:
        visit = at.visit(block)
        weights, log_density = visit.weights[slot.index], np.empty_like(visit.weights[slot.index])
        slot.reading.log_density(visit.parts[slot.index], visit.features[slot.index], log_density)
        own = to_host(np.where(weights > 0, log_density, -np.inf)[member])
        return [(own.max(), block.copy_out(np.array([own.argmax()]))[0][0])]

    return np.asarray(max(at.engine.map(likeliest, at.stack), key=lambda pair: pair[0])[1])


def _dirac(value: float) -> str:
    return f"mf.Dirac({repr(float(value)).removesuffix('.0')})"


def _with_masses(slot: Slot, masses: dict[int, str]) -> str:
    """The code for a like component, but with masses in some columns."""
    single = "mf.StudentT()" if slot.family._heavy_tailed else "mf.Normal()"
    factors: list[str] = []
    for tied, run in groupby(slot.columns, masses.__contains__):
        columns = list(run)
        joint = f"mf.{slot.family._name}(dim={len(columns)})" if len(columns) > 1 else single
        factors += [masses[j] for j in columns] if tied else [joint]
    return factors[0] if len(factors) == 1 else f"mf.Product([{', '.join(factors)}])"


def listed(items: Iterable[str]) -> str:
    shown = list(items)
    rest = f" and {len(shown) - _MOST_LISTED} more" if len(shown) > _MOST_LISTED else ""
    return ", ".join(shown[:_MOST_LISTED]) + rest
