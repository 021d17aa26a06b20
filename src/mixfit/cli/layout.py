"""Which row names a table's columns: the one full row of words above the first row of numbers."""

import re
from collections.abc import Collection
from statistics import median_high

from .numbers import is_value
from .text import Row, Text

_ENOUGH = 10  # rows, to say what is usual in a column
_YEAR = r"(1[89]|2[01])\d\d"


class Outline:
    """A table of `n_columns` columns below line `top`. A row of `expected` names is its header."""

    def __init__(
        self, text: Text, header: bool | None, expected: Collection[str], missing: Collection[str]
    ) -> None:
        head, self._text, self._missing = text.head(), text, missing
        n_columns = median_high(len(row.cells) for row in head[len(head) // 2 :])
        regular = (row.cells for row in head if len(row.cells) == n_columns)
        self._columns = list(zip(*regular, strict=True))
        while not any(self._columns[-1]):  # a delimiter at the end of each line makes no column
            self._columns.pop()
        self.n_columns = len(self._columns)
        self._numeric = [j for j, cells in enumerate(self._columns) if self._mostly_values(cells)]

        first = next((i for i, row in enumerate(head) if self._is_data(row.cells)), len(head) - 1)
        start = next(row for i, row in enumerate(head) if not self._is_title(head[i : first + 1]))
        found = None if header is False else self._find_header(head[: first + 1], expected)
        if header is None and not found and not (self._numeric and start is head[first]):
            doubt = f"is the header of {self.n_columns} columns, data or a title"
            advice = f"say --header, --no-header, --delimiter or --skip {start.last_line}"
            message = f"cannot tell whether {text.shown(start)} {doubt}; {advice}"
            raise text.fault(start.line, message)
        self.header = found or (start if header else None)
        start = self.header or start
        if header and not self._fits(start.cells):
            self.n_columns = len(start.cells)
        self.titles = start.line - 1 if start.line > head[0].line else 0
        self.top = start.last_line if self.header else self.titles

    def _find_header(self, rows: list[Row], expected: Collection[str]) -> Row | None:
        """Among `rows`, of which the last is the first that may be data."""
        full = [row for row in reversed(rows) if self._is_full(row.cells)]
        wanted = {name.strip().casefold() for name in expected}
        known = [row for row in full if wanted and wanted <= set(map(str.casefold, row.cells))]
        if named := known or [row for row in full if self._is_header(row.cells)]:
            row = max(named, key=_filled)
            if any(r.last_line + 1 == row.line and _filled(r) == _filled(row) for r in named):
                advice = f"if it is the header, say --skip {row.line - 1}, or else remove it"
                doubt = f"{self._text.shown(row)} may be the header, or a stray row under it"
                raise self._text.fault(row.line, f"{doubt}; {advice}")
            return row
        # numpy.savetxt writes the names as a comment, and R writes none above its row names.
        row = max([self._text.comment_above(rows[-1].line), *rows[-2:-1]])
        if row in rows and len(row.cells) == self.n_columns - 1 and self._has_row_names():
            row = row._replace(cells=["", *row.cells])
        return row if len(row.cells) == self.n_columns and self._is_header(row.cells) else None

    def _is_data(self, cells: list[str]) -> bool:
        if not self._numeric:
            return self._is_full(cells)
        filled = self._fits(cells) and any(cells[j] for j in self._numeric)
        return filled and not self._has_name(cells) and not self._stands_out(cells)

    def _is_header(self, cells: list[str]) -> bool:
        if not (numbers := self._numbers(cells)):
            return self._is_full(cells) and self._has_name(cells)
        return len(numbers) > 1 and self._are_years(numbers)

    def _is_title(self, rows: list[Row]) -> bool:
        """Whether the first of these is a lone cell, or apart from the last, which is data."""
        apart = rows[-1].line - rows[0].line >= len(rows)
        lone = _filled(rows[0]) < 2 and self._text.delimiter != " "  # else it may name a column
        return len(rows) > 1 and not is_value(rows[0].cells[0]) and (apart or lone)

    def _fits(self, cells: list[str]) -> bool:
        return len(cells) >= self.n_columns and not any(cells[self.n_columns :])

    def _is_full(self, cells: list[str]) -> bool:
        """Whether most columns have a cell. An index column often has no name."""
        filled = 1 + sum(map(bool, cells[1:]))
        return self._fits(cells) and 2 * filled > sum(map(any, self._columns))

    def _has_name(self, cells: list[str]) -> bool:
        """Whether a word stands where numbers belong, and is not a level that comes again."""
        words = (j for j in self._numeric or range(self.n_columns) if not is_value(cells[j]))
        lone = (j for j in words if self._columns[j].count(cells[j]) < 2)
        return any(cells[j].lower() not in self._missing for j in lone)

    def _has_row_names(self) -> bool:
        labels = self._columns[0]
        named = self.n_columns > 2 and (0 not in self._numeric or all(map(str.isdecimal, labels)))
        return len(set(labels)) == len(labels) and (named or labels[:3] == ("1", "2", "3"))

    def _stands_out(self, cells: list[str]) -> bool:
        """Whether its numbers may be names: years, 0, 1, 2, or whole and unlike the others."""
        numbers = self._numbers(cells)
        if not "".join(cells[j] for j in self._numeric).isdecimal():
            return False
        unlike = sum(self._count({j: rf"-?\d{{{len(n)}}}"}) < 2 for j, n in numbers.items())
        counts_up = [*map(int, numbers.values())] == [*range(max(len(numbers), 2))]
        odd = 2 * unlike >= len(numbers) or (counts_up and self._count(numbers) < 2)
        return self._are_years(numbers) or (odd and len(self._columns[0]) >= _ENOUGH)

    def _are_years(self, numbers: dict[int, str]) -> bool:
        """Whether they are, and those of the other rows are not."""
        alone = self._count(dict.fromkeys(numbers, _YEAR)) < min(2, len(self._columns[0]))
        return alone and all(re.fullmatch(_YEAR, number) for number in numbers.values())

    def _count(self, patterns: dict[int, str]) -> int:
        """How many rows match in each of these columns."""
        rows = zip(*(self._columns[j] for j in patterns), strict=True)
        return sum(all(map(re.fullmatch, patterns.values(), row)) for row in rows)

    def _numbers(self, cells: list[str]) -> dict[int, str]:
        return {j: cells[j] for j in self._numeric if is_value(cells[j])}

    def _mostly_values(self, cells: tuple[str, ...]) -> bool:
        filled = [cell for cell in cells if cell.lower() not in self._missing]
        later = filled[len(filled) // 2 :][: 2 * _ENOUGH]
        return 2 * sum(map(is_value, later)) > len(later)


def _filled(row: Row) -> int:
    return sum(map(bool, row.cells))
