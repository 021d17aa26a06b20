"""Which cells are numbers, and whether a point or a comma is their decimal mark."""

import re
from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc

MISSING = ("", "na", "n/a", "nan", "null", "#n/a", ".", "*")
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


def is_value(cell: str) -> bool:
    return re.fullmatch(_AMOUNT, cell, re.ASCII) is not None or cell.lower() in BOOLEANS


def are_numbers(cells: pa.Array) -> pa.Array:
    return _match(cells, _NUMBER)


def first_spaced(cells: pa.Array) -> int | None:
    return _first(_match(cells, rf"{_SIGN}\d+( \d{{3}})+"))


def mostly_amounts(cells: pa.Array) -> bool:
    return 2 * _count(_match(cells, _AMOUNT)) >= int(len(cells) - cells.null_count)


def marks_shown(cells: pa.Array) -> dict[str, int]:
    """For each decimal mark, how many cells are numbers only with that one."""
    point, comma = (_match(cells, _VALID[mark]) for mark in ".,")
    return {".": _count(pc.and_not(point, comma)), ",": _count(pc.and_not(comma, point))}


def parse(cells: pa.Array, mark: str) -> pa.Array:
    """Text as doubles, with `mark` as the decimal mark."""
    if not pc.all(_match(cells, _PLAIN[mark].replace("\u2212", "")), min_count=0).as_py():
        if (row := _first(pc.invert(_match(cells, _VALID[mark])))) is not None:
            if is_number(cells[row].as_py()):
                raise CellError(row, f"is not a number with {mark!r} as its decimal mark")
            advice = "correct it, leave the column out, or if it means missing, name it with --na"
            raise CellError(row, f"is not a number; {advice}")
        cells = pc.replace_substring_regex(cells, f"[{_OTHER[mark]}{_SPACES}]", "")
        cells = pc.replace_substring(cells, "\u2212", "-")
    return pc.cast(pc.replace_substring(cells, ",", "."), pa.float64())


def decimal_mark(
    cells: pa.Array, delimiter: str | None, file_marks: Callable[[], set[str]]
) -> tuple[str, bool]:
    """The column's mark, and whether it is assumed from the rest of the file or its dialect."""
    shown = marks_shown(cells)
    if shown[mark := max(shown, key=shown.__getitem__)]:
        # Among 3.6 and 1.8, a lone 3,333 is as likely a slip as a thousand times larger.
        doubtful = _match(cells, _EITHER_WAY[_OTHER[mark]])
        if _count(doubtful) and _count(_match(cells, _GROUPED[mark])) == _count(doubtful):
            raise _doubt(doubtful)
        return mark, False
    mark = "," if _count(pc.match_substring(cells, ",")) else "."
    if not _count(doubtful := _match(cells, _EITHER_WAY[mark])):
        return mark, False
    if (delimiter, mark) == (",", "."):
        return mark, True
    if len(marks := file_marks()) == 1:
        return marks.pop(), True
    # Thousands are written beside smaller whole numbers; three fixed decimals never are.
    whole = _count(_match(cells, _SIGN + (r"\d+" if mark == "," else r"\d{3}")))
    if whole or mark != ("," if delimiter == ";" else "."):
        raise _doubt(doubtful)
    return mark, True


def _doubt(doubtful: pa.Array) -> CellError:
    fault = "may have decimals or a thousands separator; say '--decimal .' or '--decimal ,'"
    return CellError(_first(doubtful) or 0, fault)


def _match(cells: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(cells, f"^({pattern})$")


def _count(flags: pa.Array) -> int:
    return int(pc.sum(flags, min_count=0).as_py())


def _first(flags: pa.Array) -> int | None:
    row = pc.index(flags, True).as_py()
    return None if row < 0 else int(row)
