"""Which of a file's columns a fit uses, and which a saved model is applied to."""

import re
from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..distributions.base import Distribution
from ..frames import column_levels
from ..kernels import Array
from .codes import likely_codes
from .numbers import are_numbers
from .reading import Sheet, folded
from .totals import refuse_totals
from .writing import inert

_FEW_LEVELS = 20
_KEY = re.compile(r"(.*[\W_])?(id|ID|Id)|.*[a-z]I[dD]")
_COUNTER = re.compile(r"index|idx|rows?|row[\W_]?(names?|number)|obs|n[or]\.?|#", re.IGNORECASE)


def for_fit(
    sheet: Sheet,
    wanted: str | None,
    weights: str | None,
    family: str | None,
    beside: Collection[str] = (),
) -> pa.Table:
    """The table to fit. `beside` are covariates and groups. The sheet's notes get what is left."""
    beside = {weights or "", *beside}
    if wanted:
        asked = [wanted] if wanted in sheet.names else map(sheet.find, wanted.split(","))
        used = {name: _column(sheet, name, family) for name in asked}
        left = dict.fromkeys(sheet.names, "not asked for")
    else:
        left = dict.fromkeys(sheet.indexes, "an index")
        every = {n: _column(sheet, n, family) for n in sheet.names if n not in {*left, *beside}}
        left |= {n: _reason_to_leave(n, c, family, bool(weights)) for n, c in every.items()}
        used = {name: cells for name, cells in every.items() if not left[name]}
    unused = ", ".join(f"{n} ({left[n]})" for n in sheet.names if n not in {*used, *beside})
    if not used:
        advice = "name some with --columns"
        if len(sheet.names) == 1 and not sheet.is_typed:
            advice += ", or say what separates them with --delimiter"
        raise ValueError(f"no column to fit among {unused}; {advice}")
    counted = [*used.values(), *([sheet.numbers(weights)] if weights else [])]
    refuse_totals(sheet, [c.to_numpy() for c in counted if pa.types.is_floating(c.type)])
    using = f"using {', '.join(used)}"
    sheet.notes.append(f"{using}; leaving {unused}" if unused else using)
    _note_doubts(sheet, used)
    return pa.table(used)


def code_warning(table: pa.Table, weights: Array | None = None) -> str | None:
    """What to tell the user, if a column seems to hold a code for missing cells."""
    for name, cells in zip(table.column_names, table.columns, strict=True):
        if pa.types.is_floating(cells.type) and (codes := likely_codes(cells.to_numpy(), weights)):
            options = " ".join(f"--na {code:.15g}" for code in codes)
            return (
                f"{codes[0]:.15g} repeats apart from the other values of column {name!r}; "
                f"if it means missing, say {options}"
            )
    return None


def _note_doubts(sheet: Sheet, columns: dict[str, pa.Array]) -> None:
    for mark in ".,":
        if names := [name for name in columns if sheet.assumed_marks.get(name) == mark]:
            taken = f"taking {mark!r} as the decimal mark in {', '.join(names)}"
            sheet.notes.append(f"{taken}; --decimal says otherwise")
    for name, cells in columns.items():
        if not pa.types.is_string(cells.type):
            continue
        spellings: dict[str, list[str]] = {}
        for level in cells.drop_null().unique().to_pylist():
            spellings.setdefault(folded(level), []).append(ascii(level))
        if alike := [" and ".join(group) for group in spellings.values() if len(group) > 1]:
            sheet.notes.append(
                f"warning: levels of {name} differ only by letter case or Unicode form, and are "
                f"kept apart: {'; '.join(alike)}"
            )


def row_weights(sheet: Sheet, name: str) -> Array:
    weights: Array = sheet.numbers(name).to_numpy()
    for row in np.flatnonzero(~(weights >= 0))[:1]:
        fault = "is empty" if np.isnan(weights[row]) else f"is {weights[row]:g}"
        raise sheet.fault(row, f"the weight in column {name!r} {fault}; give one, or 0 for none")
    return weights


def for_model(sheet: Sheet, model: Distribution) -> pa.Table:
    """The columns that a model takes, in its order and under its names."""
    known = column_levels(model)
    names = _matching(sheet, model.columns, len(known))
    columns = [
        sheet.text(name, _spellings(tuple(map(str, levels))))
        if levels and isinstance(levels[0], str)
        else sheet.numbers(name)
        for name, levels in zip(names, known, strict=True)
    ]
    _note_doubts(sheet, dict(zip(names, columns, strict=True)))
    return pa.table(columns, list(model.columns or names))


def _matching(sheet: Sheet, names: tuple[str, ...] | None, n_columns: int) -> list[str]:
    places = [re.fullmatch(r"column(\d+)", name) for name in names or [""]]
    if names and (set(names) <= set(sheet.names) or (sheet.has_header and not all(places))):
        return [sheet.find(name, inert(name)) for name in names]
    found = [name for name in sheet.names if name not in sheet.indexes]
    # A model from a file with no header knows its columns by their places in that file.
    numbers = [int(place[1]) for place in places if place] if all(places) else []
    if numbers and max(numbers) <= len(found):
        chosen = [found[number - 1] for number in numbers]
        rest = [name for name in found if name not in chosen]
        if all(_reason_to_leave(name, sheet.column(name), None, False) for name in rest):
            found = chosen
    if len(found) != n_columns:
        raise ValueError(
            f"the model is for {n_columns} columns, but {sheet.path} has {len(found)} and no names "
            "to match; remove the others, or give both the same names"
        )
    if sheet.has_header:
        sheet.notes.append(f"using {', '.join(found)}, by position")
    elif names and not numbers:
        sheet.notes.append(f"taking the columns as {', '.join(names)}, by position")
    return found


def _spellings(levels: tuple[str, ...]) -> dict[str, str]:
    """Each level as itself, and as it comes back from what `sample` prints."""
    printed = {inert(level).strip(): level for level in levels}
    return printed | {level: level for level in levels}


def _column(sheet: Sheet, name: str, family: str | None) -> pa.Array:
    if family in ("auto", "categorical") and not sheet.is_typed:
        cells = sheet.text(name)
        counts = pc.value_counts(cells.drop_null())
        if len(counts) <= _FEW_LEVELS:
            words = counts.filter(pc.invert(are_numbers(counts.field("values"))))
            # Levels such as 1, 2 and 3+. A word that comes only once is more likely a slip.
            recurs = family == "categorical" or 1 not in words.field("counts").to_pylist()
            if 0 < len(words) < len(counts) and recurs:
                levels = ", ".join(sorted(counts.field("values").to_pylist()))
                sheet.notes.append(f"taking {name} as text, with the levels {levels}")
                return cells
    return sheet.column(name)


def _reason_to_leave(name: str, cells: pa.Array, family: str | None, weighted: bool) -> str:
    text, flags = pa.types.is_string(cells.type), pa.types.is_boolean(cells.type)
    if not (text or flags or pa.types.is_floating(cells.type)):
        return "not numbers"
    if text and family not in ("auto", "categorical"):
        return "text"
    if flags and family not in ("auto", "categorical", "bernoulli"):
        return "true or false"
    if (least := pc.min(cells)) == pc.max(cells):
        return "constant" if least.is_valid else "empty"
    if not (text or flags):
        values = cells.drop_null().to_numpy()
        if not np.isfinite(values).all() or (values != np.round(values)).any():
            return ""
    distinct = pc.count_distinct(cells).as_py()
    if text or flags:
        return "an identifier" if distinct > max(_FEW_LEVELS, len(cells) / 2) else ""
    n, span = len(values), np.ptp(values) + 1
    rising = distinct == n > 5 and (np.diff(values) > 0).all()
    # In a table of frequencies, each value is meant to come once.
    if rising and span <= 1.25 * n and not weighted:
        return "a row number"
    # Measurements packed so closely would have had about ten ties.
    unique = distinct == n and (_COUNTER.fullmatch(name) or (span <= n * n / 20 and not weighted))
    return "an identifier" if unique or _KEY.fullmatch(name) else ""
