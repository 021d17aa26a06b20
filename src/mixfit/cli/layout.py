"""Where a file's table begins, below any title, and whether a row names its columns."""

import re
from collections import Counter
from collections.abc import Collection
from itertools import pairwise
from statistics import median_high
from typing import NamedTuple

from .dialect import Row, Text
from .numbers import BOOLEANS, MISSING, is_amount, is_number

_ENOUGH = 10  # rows, to say what is usual in a column


class Placement(NamedTuple):
    titles: int  # lines above the table
    skipped: int  # lines above its first row of data
    names: list[str] | None  # as the header has them, if there is one


class Shape:
    """What the rows of data are like, judged from the later half of a file's first rows."""

    def __init__(self, head: list[Row]) -> None:
        later = [row.cells for row in head[len(head) // 2 :]]
        self._padded = width = median_high(map(len, later))
        fitting = [row.cells for row in head if len(row.cells) == width]
        # A delimiter at the end of each line makes no column.
        while width > 1 and not any(cells[width - 1] for cells in fitting):
            width -= 1
        self.width = width
        self.columns = [[cells[j] for cells in fitting] for j in range(width)]
        self.used = [j for j, cells in enumerate(self.columns) if any(cells)]
        self.numeric = [j for j in range(width) if _mostly_values(self.columns[j])]

    def fits(self, cells: list[str]) -> bool:
        return len(cells) >= self.width and not any(cells[self.width :])

    def could_be_data(self, cells: list[str]) -> bool:
        """Whether it has a value, or a mark for a missing one, where numbers belong."""
        own = self._numeric_cells(cells)
        return any(cell and not self._is_name(j, cell) for j, cell in own.items())

    def is_data(self, cells: list[str]) -> bool:
        return (
            self.fits(cells)
            and (self.could_be_data(cells) or not self.numeric)
            and not any(self._is_name(j, cell) for j, cell in self._numeric_cells(cells).items())
            and not self._is_years(cells)
        )

    def is_full(self, cells: list[str]) -> bool:
        """Whether most columns have a cell. An index column often has no name."""
        return 2 * (sum(map(bool, cells)) + (not cells[0])) > len(self.used)

    def is_header(self, cells: list[str]) -> bool:
        if len(cells) < self.width or any(cells[self._padded :]) or not self.is_full(cells):
            return False
        own = self._numeric_cells(cells)
        names = sum(self._is_name(j, cell) for j, cell in own.items())
        values = sum(map(_is_value, own.values()))
        return not own or (names > 0 and not values) or self._is_years(cells)

    def is_unusual(self, cells: list[str]) -> bool:
        """Whether a first row that reads as data may yet be names, such as 0, 1, 2."""
        if len(self.columns[0]) < _ENOUGH:
            return False
        own = {j: cell for j, cell in self._numeric_cells(cells).items() if cell}
        if not all(cell.isdecimal() for cell in own.values()) or len({*own.values()}) < len(own):
            return False
        odd = sum(self._stands_out(j, int(cell)) for j, cell in own.items())
        return odd > 0 and 2 * odd >= len(own)

    def has_row_names(self) -> bool:
        first = self.columns[0]
        distinct = len(set(first)) == len(first)
        return distinct and (0 not in self.numeric or all(map(str.isdecimal, first)))

    def _numeric_cells(self, cells: list[str]) -> dict[int, str]:
        return {j: cells[j] for j in self.numeric if j < len(cells)}

    def _is_name(self, j: int, cell: str) -> bool:
        level = cell[:1].isdigit() and self.columns[j].count(cell) > 1  # such as 3+
        return not (level or _is_value(cell) or cell.lower() in MISSING or not cell.strip("?.-*"))

    def _is_years(self, cells: list[str]) -> bool:
        """Whether its numbers are a run of years, in columns that are not years."""
        own = {j: cell for j, cell in self._numeric_cells(cells).items() if _is_value(cell)}
        if len(own) < 2 or not all(map(_is_year, own.values())):
            return False
        rows = zip(*(self.columns[j] for j in own), strict=True)
        steps = {(int(b) > int(a)) - (int(b) < int(a)) for a, b in pairwise(own.values())}
        alone = sum(all(map(_is_year, row)) for row in rows) == 1 < len(self.columns[0])
        return alone and steps in ({1}, {-1})

    def _stands_out(self, j: int, value: int) -> bool:
        """Whether it is the column's only whole number, or far from all the others."""
        numbers = [cell for cell in self.columns[j] if is_number(cell)]
        whole = [int(cell) for cell in numbers if re.fullmatch(r"-?\d+", cell)]
        if len(numbers) < _ENOUGH or value not in whole:
            return False
        whole.remove(value)
        if not whole:
            return True
        low, high = min(whole), max(whole)
        reach = 3 * (high - low + 1)
        return not low - reach <= value <= high + reach


def _is_value(cell: str) -> bool:
    return is_amount(cell) or cell.lower() in BOOLEANS


def _is_year(cell: str) -> bool:
    return re.fullmatch(r"(1[89]|2[01])\d\d", cell) is not None


def _mostly_values(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell.lower() not in MISSING]
    later = filled[len(filled) // 2 :][:20]
    return 2 * sum(map(_is_value, later)) > len(later)


def locate(
    text: Text, head: list[Row], shape: Shape, header: bool | None, expected: Collection[str]
) -> Placement:
    """`expected` are names that the file should have, and a row that has them is its header."""
    first = next((i for i, row in enumerate(head) if _begins_data(row, shape)), len(head))
    if header is not False and (row := _find_header(text, head, first, shape, expected)):
        names = row.cells if len(row.cells) >= shape.width else ["", *row.cells]
        if header is None and not shape.numeric and _recurs(names, shape):
            raise _doubt(text, row)
        return Placement(row.line - 1, row.last_line, _without_padding(names, shape.width))
    # Lines that stand apart from the rows, or that hold nothing like them, are titles.
    start = min(first, len(head) - 1)
    while start and _may_belong(head[start - 1], head[start], shape):
        start -= 1
    row = head[start]
    if header:
        if len(row.cells) < shape.width:
            raise _short_header(text, row, shape)
        return Placement(row.line - 1, row.last_line, _without_padding(row.cells, shape.width))
    if header is None:
        # Bare decimal commas split each number in two, under a header of half the width.
        if start and max(2, shape.width / 2) <= len(head[start - 1].cells) < shape.width:
            raise _short_header(text, head[start - 1], shape)
        if start != first or shape.is_unusual(row.cells):
            raise _doubt(text, row)
    titles = row.line - 1 if start else 0
    return Placement(titles, titles, None)


def _begins_data(row: Row, shape: Shape) -> bool:
    return shape.is_data(row.cells) and (bool(shape.numeric) or shape.is_full(row.cells))


def _find_header(
    text: Text, head: list[Row], first: int, shape: Shape, expected: Collection[str]
) -> Row | None:
    wanted = {name.strip().casefold() for name in expected}
    for row in head[: first + _ENOUGH] if wanted else ():
        if len(row.cells) >= shape.width and wanted <= set(map(str.casefold, row.cells)):
            return row
    if not shape.numeric:
        return head[first] if first < len(head) else None
    lead = head[:first]
    if first + 1 < len(head) and shape.is_unusual(head[first].cells):
        # A title such as "Report, 2024" reads as data where the first column is text.
        lead = lead if any(shape.is_header(row.cells) for row in lead) else head[: first + 2]
    candidates = [row for row in lead if shape.is_header(row.cells)]
    if not candidates:
        return _over_row_names(lead[-1], shape) if 0 < len(lead) == first else None
    candidates = [row for row in candidates if not row.cells[0].startswith("#")] or candidates
    most = max(sum(map(bool, row.cells)) for row in candidates)
    *others, row = (row for row in candidates if sum(map(bool, row.cells)) == most)
    if others and others[-1].last_line + 1 == row.line:
        raise text.fault(
            row.line,
            f"{text.delimiter.join(row.cells)!r} may be the header, or a stray row under it; "
            f"if it is the header, say --skip {row.line - 1}, and otherwise remove it",
        )
    return row


def _over_row_names(row: Row, shape: Shape) -> Row | None:
    """R writes no cell above its row names, so its header is one short."""
    names = len(row.cells) == shape.width - 1 and all(row.cells)
    if not (names and shape.has_row_names()) or any(map(_is_value, row.cells)):
        return None
    counted = shape.columns[0][:3] == ["1", "2", "3"]
    return row if counted or len(row.cells) > 1 else None


def _may_belong(row: Row, below: Row, shape: Shape) -> bool:
    if shape.could_be_data(row.cells) and is_number(row.cells[0]):
        return True
    like_a_row = shape.could_be_data(row.cells) or (
        shape.fits(row.cells) and (shape.is_full(row.cells) or 0 not in shape.numeric)
    )
    return like_a_row and row.last_line + 1 == below.line


def _recurs(names: list[str], shape: Shape) -> bool:
    return all(Counter(shape.columns[j])[names[j]] > 1 for j in shape.used)


def _without_padding(names: list[str], width: int) -> list[str]:
    return names[: max(width, *(j + 1 for j, name in enumerate(names) if name))]


def _doubt(text: Text, row: Row) -> ValueError:
    shown = text.delimiter.join(row.cells)
    return text.fault(
        row.line,
        f"cannot tell whether {shown[:60]!r} is the header, data or a title; "
        f"say --header, --no-header or --skip {row.last_line}",
    )


def _short_header(text: Text, row: Row, shape: Shape) -> ValueError:
    return text.fault(
        row.line,
        f"{len(row.cells)} names for {shape.width} columns; name every column, "
        f"or if this is a title, say --skip {row.last_line}",
    )
