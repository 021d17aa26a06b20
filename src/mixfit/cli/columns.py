"""Which of a file's columns a fit uses, and which a saved model is applied to."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..distributions.base import Distribution
from ..frames import column_levels
from ..kernels import Array
from .numbers import are_numbers
from .reading import Sheet
from .totals import refuse_totals
from .writing import inert

_FEW_LEVELS = 20
_KEY = re.compile(r"(.*[\W_])?(id|ID|Id)|.*[a-z]I[dD]")
_COUNTER = re.compile(r"index|idx|rows?|row[\W_]?(names?|number)|obs|n[or]\.?|#", re.IGNORECASE)


def for_fit(sheet: Sheet, wanted: str | None, weights: str | None, family: str | None) -> Any:
    """The table to fit. What it leaves out, and why, is added to the sheet's notes."""
    if wanted:
        asked = [wanted] if wanted in sheet.names else map(sheet.find, wanted.split(","))
        used = {name: _column(sheet, name, family) for name in asked}
        left = dict.fromkeys(sheet.names, "not asked for")
    else:
        left = dict.fromkeys(sheet.indexes, "an index")
        every = {n: _column(sheet, n, family) for n in sheet.names if n not in {*left, weights}}
        left |= {n: _reason_to_leave(n, c, family, bool(weights)) for n, c in every.items()}
        used = {name: cells for name, cells in every.items() if not left[name]}
    unused = ", ".join(f"{n} ({left[n]})" for n in sheet.names if n not in {*used, weights})
    if not used:
        unsplit = len(sheet.names) == 1 and not sheet.is_typed and left[sheet.names[0]] == "text"
        advice = ", or separate them by commas, semicolons, tabs or bars" * unsplit
        raise ValueError(f"no column to fit among {unused}; name some with --columns{advice}")
    counted = [*used.values(), *([sheet.numbers(weights)] if weights else [])]
    refuse_totals(sheet, [c.to_numpy() for c in counted if pa.types.is_floating(c.type)])
    sheet.notes.append(f"using {', '.join(used)}" + f"; leaving {unused}" * bool(unused))
    return pa.table(used)


def frequencies(sheet: Sheet, name: str) -> Array:
    weights: Array = sheet.numbers(name).to_numpy()
    for row in np.flatnonzero(~(weights >= 0))[:1]:
        fault = "is empty" if np.isnan(weights[row]) else f"is {weights[row]:g}"
        raise sheet.fault(row, f"the weight in column {name!r} {fault}; give one, or 0 for none")
    return weights


def for_model(sheet: Sheet, model: Distribution) -> Any:
    """The columns that a model takes, in its order and under its names."""
    known = column_levels(model)
    names = _matching(sheet, model.columns, len(known))
    columns = [
        sheet.text(name, _spellings(levels))
        if levels and isinstance(levels[0], str)
        else sheet.numbers(name)
        for name, levels in zip(names, known, strict=True)
    ]
    return pa.table(columns, list(model.columns or names))


def _matching(sheet: Sheet, names: tuple[str, ...] | None, width: int) -> list[str]:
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
    if len(found) != width:
        raise ValueError(
            f"the model is for {width} columns, but {sheet.path} has {len(found)} and no names "
            "to match; remove the others, or give both the same names"
        )
    if sheet.has_header:
        sheet.notes.append(f"using {', '.join(found)}, by position")
    return found


def _spellings(levels: tuple[str, ...]) -> dict[str, str]:
    """Each level as itself, and as it comes back from what `sample` prints."""
    printed = {inert(level).strip(): level for level in levels}
    return printed | {level: level for level in levels}


def _column(sheet: Sheet, name: str, family: str | None) -> Any:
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


def _reason_to_leave(name: str, cells: Any, family: str | None, weighted: bool) -> str:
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
        return "an identifier" * bool(distinct > max(_FEW_LEVELS, len(cells) / 2))
    n, span = len(values), np.ptp(values) + 1
    rising = distinct == n > 5 and (np.diff(values) > 0).all()
    # In a table of frequencies, each value is meant to come once.
    if rising and span <= 1.25 * n and not weighted:
        return "a row number"
    # Measurements packed so closely would have had about ten ties.
    unique = distinct == n and (_COUNTER.fullmatch(name) or (span <= n * n / 20 and not weighted))
    return "an identifier" * bool(unique or _KEY.fullmatch(name))
