"""What separates a file's cells. CleverCSV finds it, and is checked where numbers mislead it."""

import re
from itertools import takewhile

from clevercsv.detect import Detector

from .numbers import is_number

_DELIMITERS = "\t;|, "  # from the rarest within a cell to the commonest


def possible_delimiters(head: list[str], comment: str, decimal: str | None) -> list[str]:
    """One, unless the first lines, which stand under `comment`, can be read in several ways."""
    sample = re.sub(" +", " ", re.sub('"[^"]*"', '"x"', "\n".join(head)))
    lines = sample.split("\n")
    rows = lines[len(lines) // 2 :]  # where no title stands
    numbers = "\n".join(filter(is_number, lines))
    name = [comment, *takewhile(lambda line: not is_number(line), lines)][-1]
    with_digits = (row for row in rows if row != name and re.match(r"[^#]*\d", row))
    if re.search(r"[, ]\d", numbers) and all(map(is_number, with_digits)):
        return _one_number_or_two(numbers, name, decimal)

    common = [d for d in _DELIMITERS if 2 * sum(d in row for row in rows) >= len(rows)]
    offered = [d for d in common if any(_has_number(row.split(d)) for row in rows)] or common
    commas_may_be_decimal = {*map(is_number, re.findall(r"\S+,\S+", sample))} == {True}
    if commas_may_be_decimal and all(map(is_number, " ".join(rows).split())):
        offered = [d for d in offered if d != ","]
    if not offered:
        return ["\t"]  # one column
    dialect = Detector().detect("\n".join(s for s in lines if {*s} & {*offered}), offered)
    found = dialect.delimiter if dialect else None
    if not found or (found == "," and commas_may_be_decimal):  # a tie, or `Room 3,6`
        return offered
    return offered[: offered.index(found) + 1]  # a rarer mark is a rival, as in `Lee, Ann;3,6`


def _has_number(cells: list[str]) -> bool:
    return len(cells) > 1 and any(is_number(cell.strip()) for cell in cells)


def _one_number_or_two(numbers: str, name: str, decimal: str | None) -> list[str]:
    """For lines such as `3,6` and `67 158`, which a semicolon leaves whole."""
    padded = re.search(r"[, ]0\d", numbers)  # as only a part of a number is
    unpaired = re.search(r"(?m)^-?[\d.]+$", numbers)
    if " " in numbers and not padded and (" " in name.strip("# ") or not name):
        return [" "]
    if "," in numbers and (decimal or re.search(",(?! )", name)):
        return [";" if decimal == "," else ","]
    if re.fullmatch("[^#,][^,]*", name) and (padded or unpaired):
        return [";"]
    return [";", *(d for d in ", " if d in numbers)]
