"""From the bytes of a text file to rows of cells, each with its place in the file."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import charset_normalizer

from .dialect import possible_delimiters
from .numbers import is_number

_HEAD = 200  # rows that decide how a file is laid out
_SPELLED = {"\t": "tab", " ": "space"}
_COMMENT = re.compile(r" *#(?![^\s#])")
_COMMENT_AMONG_NUMBERS = re.compile(r" *#(?!N/A|[A-Z/0]+[!?])", re.IGNORECASE)  # unlike #DIV/0!


class Hints(NamedTuple):
    """What the user says of a file, where it would be in doubt."""

    header: bool | None = None
    skip: int = 0
    decimal: str | None = None
    delimiter: str | None = None
    na: tuple[str, ...] = ()


class Row(NamedTuple):
    line: int
    last_line: int  # a quoted cell may hold line breaks
    cells: list[str]


class Text:
    """A file's rows, and its `comments` by line."""

    def __init__(self, path: Path, content: bytes, hints: Hints) -> None:
        # With no chunk to score, the first encoding that decodes wins. Scores misjudge symbols.
        encodings = ["utf_8", "utf_16", "utf_32", "cp1252"]
        match = charset_normalizer.from_bytes(
            content, steps=1, chunk_size=0, cp_isolation=encodings, preemptive_behaviour=False
        ).best()
        if match is None or "\0" in (text := str(match).removeprefix("\ufeff")):
            raise ValueError(
                f"{path} is neither Parquet nor text in a known encoding; save it as CSV "
                "in UTF-8, or if it is compressed, end its name in .gz or .bz2"
            )
        lines = io.StringIO(text, newline=None).readlines()
        lines[: hints.skip] = ["\n" for _ in lines[: hints.skip]]
        while lines and not lines[-1].strip():
            lines.pop()
        filled = ((n, s) for n, s in enumerate(lines, 1) if s.strip() and not _COMMENT.match(s))
        if not (head := {n: line.strip(" \n") for n, line in islice(filled, _HEAD)}):
            raise ValueError(f"{path} is empty")
        self.path = path
        comment = "".join(lines[: min(head) - 1]).strip().rpartition("\n")[2].strip()
        self.delimiter = hints.delimiter or self._only_delimiter(head, comment, hints.decimal)
        if self.delimiter == " ":
            lines = [line.replace("\t", " ").strip() + "\n" for line in lines]
        # A label may begin with the sign, as #ff0000 does.
        numeric = any(is_number(s.split(self.delimiter)[0]) for s in [*head.values()][-10:])
        sign = _COMMENT_AMONG_NUMBERS if numeric else _COMMENT
        self.comments = {
            n: s.strip("# \n") for n, s in enumerate(lines, 1) if "#" in s and sign.match(s)
        }
        for line in self.comments:
            lines[line - 1] = "\n"
        self._lines = lines

    def rows(self, top: int = 0) -> Iterator[tuple[int, int, list[str]]]:
        """The first line, last line and cells of each row below the `top` lines."""
        reader = csv.reader(self._lines[top:], delimiter=self.delimiter, skipinitialspace=True)
        line = top + 1
        with suppress(csv.Error):  # a cell beyond the reader's limit of 128 kB
            for cells in reader:
                last = top + reader.line_num
                if last > line and self._swallows_rows(self._lines[line - 1 : last], len(cells)):
                    break
                if line not in self.comments:
                    yield line, last, cells
                line = last + 1
        if line <= len(self._lines):
            raise self.fault(line, 'a quote (") swallows the rows below it; close or remove it')

    def head(self) -> list[Row]:
        rows = (Row(a, b, [cell.strip() for cell in cells]) for a, b, cells in self.rows())
        if not (head := list(islice((row for row in rows if any(row.cells)), _HEAD))):
            raise ValueError(f"{self.path} has no rows of data")
        return head

    def comment_above(self, line: int) -> Row:
        line = max((n for n in self.comments if n < line), default=0)
        delimiter = "[ ,]+" if self.delimiter == " " else re.escape(self.delimiter)
        cells = re.split(delimiter, self.comments.get(line, ""))
        return Row(line, line, [cell.strip(' "') for cell in cells])

    def shown(self, row: Row) -> str:
        return repr(self.delimiter.join(row.cells)[:60])

    def fault(self, line: int, message: str) -> ValueError:
        return ValueError(f"{self.path}, line {line}: {message}")

    def _only_delimiter(self, head: dict[int, str], comment: str, decimal: str | None) -> str:
        possible = possible_delimiters([*head.values()], comment, decimal)
        if len(possible) == 1:
            return possible[0]
        options = [f"--delimiter {_SPELLED.get(d, repr(d))}" for d in possible]
        line = next((n for n in head if is_number(head[n]) and possible[-1] in head[n]), max(head))
        doubt = f"can be split in several ways; say {' or '.join(options)}"
        if is_number(head[line]) and possible[0] == ";":
            doubt = f"may be one number or two; say {options[0]} for one or {options[-1]} for two"
        raise self.fault(line, f"{head[line][:60]!r} {doubt}")

    def _swallows_rows(self, lines: list[str], n_columns: int) -> bool:
        """A quoted cell may span lines, but not lines that would each be a row without it."""
        opening, *inner = (line.rstrip().split(self.delimiter) for line in lines)
        whole = [cells for cells in inner if len(cells) >= n_columns]
        if any(map(is_number, opening)):
            whole = [cells for cells in whole if any(map(is_number, cells))]
        unclosed = "".join(lines).count('"') % 2 == 1
        return unclosed or (len(opening) >= max(n_columns, 2) and bool(whole))
