"""From the bytes of a CSV file to rows of text, each with its place in the file."""

import csv
import io
import re
import tempfile
from collections.abc import Iterator
from itertools import islice, takewhile
from pathlib import Path
from statistics import median_high
from typing import NamedTuple

import charset_normalizer
import duckdb

from .numbers import is_number

HEAD = 200  # rows that decide how a file is laid out
_LONGEST = 100_000  # characters of a line that say enough about its delimiter
_DELIMITERS = "\t;|,"  # a tie goes against the comma, which may be a decimal mark


class Row(NamedTuple):
    line: int
    last_line: int  # a quoted cell may hold line breaks
    cells: list[str]


class Text(NamedTuple):
    path: Path
    lines: list[str]
    delimiter: str

    def rows(self, skipped: int = 0) -> Iterator[tuple[int, int, list[str]]]:
        """The fields of a `Row`, for each row below the first `skipped` lines."""
        reader = csv.reader(
            islice(self.lines, skipped, None), delimiter=self.delimiter, skipinitialspace=True
        )
        done = skipped
        try:
            for cells in reader:
                line, done = done + 1, skipped + reader.line_num
                if done > line and self._swallows_rows(self.lines[line - 1 : done], len(cells)):
                    raise self._unclosed_quote(line)
                yield line, done, cells
        except csv.Error:  # a cell beyond the reader's limit of 128 kB
            raise self._unclosed_quote(done + 1) from None

    def head(self, skipped: int = 0) -> list[Row]:
        """The first rows that are not empty, with their cells trimmed."""
        rows = (Row(a, b, [cell.strip() for cell in cells]) for a, b, cells in self.rows(skipped))
        return list(islice((row for row in rows if any(row.cells)), HEAD))

    def fault(self, line: int, message: str) -> ValueError:
        return ValueError(f"{self.path}, line {line}: {message}")

    def _swallows_rows(self, lines: list[str], width: int) -> bool:
        """A quoted cell may span lines, but not lines that would each be a row without it."""
        if sum(line.count('"') for line in lines) % 2:
            return True
        opening, *inner = (line.rstrip().split(self.delimiter) for line in lines)
        numeric = any(map(is_number, opening))
        alike = (cells for cells in inner if len(cells) >= width)
        return len(opening) >= max(width, 2) and any(
            any(map(is_number, cells)) or not numeric for cells in alike
        )

    def _unclosed_quote(self, line: int) -> ValueError:
        return self.fault(line, 'a quote (") swallows the rows below it; close or remove it')


def read_text(path: Path, content: bytes, skipped: int) -> Text:
    matches = charset_normalizer.from_bytes(
        content, cp_isolation=["utf_8", "utf_16", "utf_32", "cp1252"], threshold=1.0
    )
    # The ranking can favour Windows' reading of a few symbols, but UTF-8 is not valid by chance.
    match = min(matches, key=lambda m: "utf_8" not in m.could_be_from_charset, default=None)
    if match is None or "\0" in str(match):
        raise ValueError(
            f"{path} is neither Parquet nor text in a known encoding; save it as CSV in UTF-8"
        )
    lines = io.StringIO(str(match).removeprefix("\ufeff"), newline=None).readlines()
    while lines and not lines[-1].strip():
        lines.pop()
    if not lines:
        raise ValueError(f"{path} is empty")
    sample = list(islice(filter(str.strip, islice(lines, skipped, None)), HEAD))
    delimiter = max(_splitting(sample), key=lambda mark: _merit(sample, mark), default=",")
    return Text(path, lines, delimiter)


def _splitting(lines: list[str]) -> list[str]:
    """The delimiters under which the later lines, where no title stands, are a table."""
    later, found = "".join(lines[len(lines) // 2 :]), []
    query = "SELECT len(Columns) FROM sniff_csv(?, delim = ?, ignore_errors = true)"
    with tempfile.TemporaryDirectory() as folder:
        (sample := Path(folder, "sample.csv")).write_text(later, "utf-8")
        for delimiter in filter(later.__contains__, _DELIMITERS):
            try:
                if duckdb.execute(query, [str(sample), delimiter]).fetchall()[0][0] > 1:
                    found.append(delimiter)
            except duckdb.Error:  # it finds no table; reading the rows will say where and why
                found.append(delimiter)
    return found


def _merit(lines: list[str], delimiter: str) -> tuple[int, int]:
    """A true delimiter splits the header as it does the rows, and leaves numbers whole."""
    # Each line alone, so that a stray quote cannot reach into the next.
    rows = [next(csv.reader([line[:_LONGEST].strip("\n")], delimiter=delimiter)) for line in lines]
    middle = len(rows) // 2
    width = median_high(map(len, rows[middle:]))
    reach = sum(1 for _ in takewhile(lambda cells: len(cells) == width > 1, rows[middle::-1]))
    return reach, sum(
        len(cell) for cells in rows[middle:] for cell in cells if is_number(cell.strip())
    )


def with_decimal_commas_whole(text: Text, skipped: int, decimal: str | None) -> Text:
    """Lines such as 3,6 are two columns of whole numbers, or one with decimal commas."""
    if text.delimiter != "," or decimal == ".":
        return text
    numbered = enumerate(text.lines[skipped : skipped + HEAD], skipped + 1)
    lines = [(n, line.strip()) for n, line in numbered if line.strip()]
    pairs = [(n, line) for n, line in lines if re.fullmatch(r"-?\d+,\d+", line)]
    others = [(n, line) for n, line in lines if not re.fullmatch(r"-?\d+(,\d+)?", line)]
    if not pairs or any("," in line for n, line in others if n > pairs[0][0]):
        return text
    above = [line for n, line in others if n < pairs[0][0]]
    if above and len(next(csv.reader(above[-1:]))) > 1 and decimal is None:
        return text
    # Under one name, a fraction with a leading zero or a line with no fraction settles it.
    settled = above and (
        len(pairs) + len(others) < len(lines) or any(re.search(r",0\d", p) for _, p in pairs)
    )
    if not (settled or decimal):
        raise text.fault(
            pairs[0][0],
            f"{pairs[0][1]!r} may be one number or two; say '--decimal ,' for one column of "
            "decimal commas, or '--decimal .' for two columns",
        )
    return text._replace(delimiter=";")
