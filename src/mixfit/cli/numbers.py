"""Which cells are numbers, and whether a point or a comma is their decimal mark."""

import re
from collections.abc import Callable
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

MISSING = ("", "na", "n/a", "nan", "null", "#n/a")
BOOLEANS = ("false", "true")

_OTHER = {".": ",", ",": "."}
_SPACES = " '\u2019\u00a0\u202f"  # these group thousands under either mark
_SIGN = "[-+\u2212]?"
_PLAIN = {m: rf"{_SIGN}(\d+[{m}]?\d*|[{m}]\d+)([eE][-+]?\d+)?" for m in _OTHER}
_GROUPED = {m: rf"{_SIGN}[1-9]\d{{0,2}}([{_OTHER[m]}{_SPACES}]\d{{3}})+([{m}]\d*)?" for m in _OTHER}
_VALID = {m: f"{_PLAIN[m]}|{_GROUPED[m]}" for m in _OTHER}
_EITHER_WAY = {m: rf"{_SIGN}[1-9]\d{{0,2}}[{m}]\d{{3}}" for m in _OTHER}
_NUMBER = "|".join(_VALID.values())
# A price, a percentage or a bound is meant as a number, so it is refused and not taken for text.
_AMOUNT = f"[-<>(]?[$€£¥]? ?({_NUMBER})[ \u00a0]?[$€£¥%]?[-)]?"


class CellError(ValueError):
    """A cell that cannot be read; the caller knows its file, line and column."""

    def __init__(self, row: int, fault: str) -> None:
        super().__init__(fault)
        self.row = row


def is_number(cell: str) -> bool:
    return re.fullmatch(_NUMBER, cell, re.ASCII) is not None


def is_amount(cell: str) -> bool:
    return re.fullmatch(_AMOUNT, cell, re.ASCII) is not None


def are_numbers(cells: Any) -> Any:
    return _match(cells, _NUMBER)


def mostly_amounts(cells: Any) -> bool:
    return 2 * _count(_match(cells, _AMOUNT)) >= int(len(cells) - cells.null_count)


def marks_shown(cells: Any) -> dict[str, int]:
    """For each decimal mark, how many cells are numbers only with that one."""
    point, comma = (_match(cells, _VALID[mark]) for mark in ".,")
    return {".": _count(pc.and_not(point, comma)), ",": _count(pc.and_not(comma, point))}


def parse(
    cells: Any, decimal: str | None, delimiter: str | None, file_marks: Callable[[], set[str]]
) -> Any:
    """Text as doubles. `file_marks` gives the decimal marks that the whole file shows."""
    mark = decimal or _decimal_mark(cells, delimiter, file_marks)
    if not pc.all(_match(cells, _PLAIN[mark].replace("\u2212", "")), min_count=0).as_py():
        if (row := _first(pc.invert(_match(cells, _VALID[mark])))) is not None:
            why = f" with {mark!r} as its decimal mark" * is_number(cells[row].as_py())
            raise CellError(row, f"is not a number{why}; correct it, or leave the column out")
        cells = pc.replace_substring_regex(cells, f"[{_OTHER[mark]}{_SPACES}]", "")
        cells = pc.replace_substring(cells, "\u2212", "-")
    return pc.cast(pc.replace_substring(cells, ",", ".") if mark == "," else cells, pa.float64())


def _decimal_mark(cells: Any, delimiter: str | None, file_marks: Callable[[], set[str]]) -> str:
    """From the column if it shows one, else from the file, else from its dialect."""
    has_commas = _count(pc.match_substring(cells, ","))
    if delimiter == "," and not has_commas:
        return "."
    shown = marks_shown(cells)
    if shown[mark := max(shown, key=shown.__getitem__)]:
        # Among 3.6 and 1.8, a lone 3,333 is as likely a slip as a thousand times larger.
        doubtful = _match(cells, _EITHER_WAY[_OTHER[mark]])
        if _count(doubtful) and _count(_match(cells, _GROUPED[mark])) == _count(doubtful):
            raise _doubt(doubtful)
        return mark
    mark = "," if has_commas else "."
    if not _count(doubtful := _match(cells, _EITHER_WAY[mark])):
        return mark
    if len(marks := file_marks()) == 1:
        return marks.pop()
    # Thousands are written beside smaller whole numbers; three fixed decimals never are.
    whole = _count(_match(cells, _SIGN + (r"\d+" if mark == "," else r"\d{3}")))
    if whole or mark != ("," if delimiter == ";" else "."):
        raise _doubt(doubtful)
    return mark


def _doubt(doubtful: Any) -> CellError:
    fault = "may have decimals or a thousands separator; say '--decimal .' or '--decimal ,'"
    return CellError(_first(doubtful) or 0, fault)


def _match(cells: Any, pattern: str) -> Any:
    return pc.match_substring_regex(cells, f"^({pattern})$")


def _count(flags: Any) -> int:
    return int(pc.sum(flags, min_count=0).as_py())


def _first(flags: Any) -> int | None:
    row = pc.index(flags, True).as_py()
    return None if row < 0 else int(row)
