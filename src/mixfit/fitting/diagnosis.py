"""What has collapsed in a fit, why, and what would help."""

from ..data import Data
from ..em.collapse import Collapse, collapses
from ..em.engine import Pass


def diagnose(at: Pass) -> list[str]:
    names_by_cause: dict[str, list[str]] = {}
    for collapse in collapses(at):
        cause = _cause(collapse, at.engine.data)
        names_by_cause.setdefault(cause, []).append(collapse.slot.describe(collapse.member))
    return [f"{_listed(names)}: {cause}" for cause, names in names_by_cause.items()]


def _cause(collapse: Collapse, data: Data) -> str:
    slot, _, rows, narrow = collapse
    columns = [column for column, part in zip(slot.columns, narrow, strict=False) if part > 1e-3]
    names = _listed([*map(data.form.name, columns)])
    width, held = len(slot.columns), f"it rests on {rows:.0f} row(s)"
    if data.total / data.unit < width + len(slot.members):
        return f"{held}. Use more rows" + ", fewer columns, or covariance='diag'" * (width > 1)
    if constant := [
        data.form.name(column) for column in columns if len(data.levels(column)[0]) == 1
    ]:
        return f"column {_listed(constant)} is constant. Drop it, or give it a Dirac factor"
    if rows < slot.rows_needed - 0.5 or not columns:
        return f"{held}. Drop them if outliers, or use t components, or fewer components"
    if len(columns) > round(float(narrow.sum())):
        return f"columns {names} are collinear. Drop one, or use covariance='diag'"
    return (
        f"its rows are tied, with identical values in column {names}. "
        "Give that value a Dirac component, or fit fewer components"
    )


def _listed(items: list[str]) -> str:
    return ", ".join(map(str, items[:5])) + f" and {len(items) - 5} more" * (len(items) > 5)
