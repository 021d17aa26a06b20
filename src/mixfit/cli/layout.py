"""Where a file's table begins, below any title, and whether a row names its columns."""

import re
from collections.abc import Collection
from itertools import islice
from statistics import median_high
from typing import NamedTuple

from .dialect import HEAD, Text
from .numbers import is_number, is_value

_ENOUGH = 10  # rows, to say what is usual in a column
_YEAR = r"(1[89]|2[01])\d\d"


class Row(NamedTuple):
    line: int
    last_line: int  # a quoted cell may hold line breaks
    cells: list[str]


class Layout:
    """A table of `width` columns whose data begin below line `top`, judged from its first rows.

    `expected` are names that the file should have, and a row that has them is its header.
    """

    def __init__(
        self, text: Text, header: bool | None, expected: Collection[str], missing: Collection[str]
    ) -> None:
        rows = (Row(a, b, [cell.strip() for cell in cells]) for a, b, cells in text.rows())
        if not (head := list(islice((row for row in rows if any(row.cells)), HEAD))):
            raise ValueError(f"{text.path} has no rows of data")
        self._text, self._missing = text, missing
        width = median_high(len(row.cells) for row in head[len(head) // 2 :])
        self._columns = list(zip(*(r.cells for r in head if len(r.cells) == width), strict=True))
        while not any(self._columns[-1]):  # a delimiter at the end of each line makes no column
            self._columns.pop()
        self.width = len(self._columns)
        self._numeric = [j for j, cells in enumerate(self._columns) if self._mostly_values(cells)]

        first = next((i for i, row in enumerate(head) if self._is_data(row.cells)), len(head) - 1)
        start = next(row for i, row in enumerate(head) if not self._is_title(head[i : first + 1]))
        self.header = None if header is False else self._find_header(head, first, expected)
        if header and not self.header:
            self.header = start
        if header is None and not self.header and not (self._numeric and start is head[first]):
            raise text.fault(
                start.line,
                f"cannot tell whether {text.delimiter.join(start.cells)[:60]!r} is the header of "
                f"{self.width} columns, data or a title; "
                f"say --header, --no-header, --delimiter or --skip {start.last_line}",
            )
        if self.header and not self._fits(self.header.cells):
            self.width = len(self.header.cells)
        begin = (self.header or start).line
        self.titles = begin - 1 if begin > head[0].line else 0
        self.top = self.header.last_line if self.header else self.titles

    def _find_header(self, head: list[Row], first: int, expected: Collection[str]) -> Row | None:
        wanted = {name.strip().casefold() for name in expected}
        for row in head[: first + _ENOUGH] if wanted else ():
            if len(row.cells) >= self.width and wanted <= set(map(str.casefold, row.cells)):
                return row
        if named := [row for row in head[: first + 1] if self._is_header(row.cells)]:
            row = max(reversed(named), key=_filled)
            if any(r.last_line + 1 == row.line and _filled(r) == _filled(row) for r in named):
                raise self._text.fault(
                    row.line,
                    f"{self._text.delimiter.join(row.cells)!r} may be the header, or a stray row "
                    f"under it; if it is the header, say --skip {row.line - 1}, or else remove it",
                )
            return row
        if first and self._is_over_row_names((row := head[first - 1]).cells):
            return row._replace(cells=["", *row.cells])
        # numpy.savetxt writes the names as a comment just above the rows.
        line = max((n for n in self._text.comments if n < head[first].line), default=0)
        comment, delimiter = self._text.comments.get(line, ""), self._text.delimiter
        names = re.split("[ ,]+" if delimiter == " " else re.escape(delimiter), comment)
        row = Row(line, line, [name.strip(' "') for name in names])
        is_last = not first or head[first - 1].line < line
        return row if is_last and len(names) == self.width and self._is_header(row.cells) else None

    def _is_title(self, rows: list[Row]) -> bool:
        """Whether the first of these is a lone cell, or apart from the last, which is data."""
        apart = rows[-1].line - rows[0].line >= len(rows)
        # One word above lines with spaces may name a single column of text.
        lone = _filled(rows[0]) < 2 and self._text.delimiter != " "
        return len(rows) > 1 and not is_number(rows[0].cells[0]) and (apart or lone)

    def _is_data(self, cells: list[str]) -> bool:
        if not self._numeric:
            return self._is_full(cells)
        own = self._numbers(cells)
        names = self._has_name(cells) or (own and self._may_be_names(own))
        return self._fits(cells) and any(cells[j] for j in self._numeric) and not names

    def _is_header(self, cells: list[str]) -> bool:
        own = self._numbers(cells)
        names = len(own) > 1 and self._alone(own, _YEAR) if own else self._has_name(cells)
        return self._is_full(cells) and names

    def _fits(self, cells: list[str]) -> bool:
        return len(cells) >= self.width and not any(cells[self.width :])

    def _is_full(self, cells: list[str]) -> bool:
        """Whether most columns have a cell. An index column often has no name."""
        filled = 1 + sum(map(bool, cells[1:]))
        return self._fits(cells) and 2 * filled > sum(map(any, self._columns))

    def _is_over_row_names(self, cells: list[str]) -> bool:
        """R writes no cell above its row names, so its header is one short."""
        labels = self._columns[0]
        short = len(cells) == self.width - 1 and all(cells) and not any(map(is_value, cells))
        labelled = len(cells) > 1 and (0 not in self._numeric or all(map(str.isdecimal, labels)))
        distinct = len(set(labels)) == len(labels)
        return short and distinct and (labelled or labels[:3] == ("1", "2", "3"))

    def _has_name(self, cells: list[str]) -> bool:
        """Whether a word stands where numbers belong, and is not a level that comes again."""
        words = ((j, cells[j]) for j in self._numeric or range(self.width) if j < len(cells))
        return any(
            not (is_value(word) or word.lower() in self._missing)
            and self._columns[j].count(word) < 2
            for j, word in words
        )

    def _may_be_names(self, own: dict[int, str]) -> bool:
        """Whether its numbers are the only years, or whole and unlike the rest, as 0, 1, 2 are."""
        if self._alone(own, _YEAR):
            return True
        if len(self._columns[0]) < _ENOUGH or not all(map(str.isdecimal, own.values())):
            return False
        places = [str(j) for j in range(len(own))]
        counted = [*own.values()] == places and self._alone(own, "|".join(places))
        apart = sum(_is_apart(cell, self._columns[j]) for j, cell in own.items())
        return counted or 2 * apart >= len(own) == len({*own.values()})

    def _alone(self, own: dict[int, str], pattern: str) -> bool:
        """Whether a row's numbers all match, and those of no other row do."""
        rows = [tuple(own.values()), *zip(*(self._columns[j] for j in own), strict=True)]
        matching = [row for row in rows if all(re.fullmatch(pattern, cell) for cell in row)]
        return matching in ([rows[0]], [rows[0]] * 2) and len(rows) > 2

    def _numbers(self, cells: list[str]) -> dict[int, str]:
        return {j: cells[j] for j in self._numeric if j < len(cells) and is_value(cells[j])}

    def _mostly_values(self, cells: tuple[str, ...]) -> bool:
        filled = [cell for cell in cells if cell.lower() not in self._missing]
        later = filled[len(filled) // 2 :][: 2 * _ENOUGH]
        return 2 * sum(map(is_value, later)) > len(later)


def _is_apart(cell: str, column: tuple[str, ...]) -> bool:
    """Whether it is the column's only whole number, or far from all the others."""
    whole = [int(other) for other in column if other != cell and re.fullmatch(r"-?\d+", other)]
    low, high = min(whole, default=0), max(whole, default=0)
    far = max(low - int(cell), int(cell) - high) > 3 * (high - low + 1)
    return column.count(cell) < 2 and (far or not whole)


def _filled(row: Row) -> int:
    return sum(map(bool, row.cells))
