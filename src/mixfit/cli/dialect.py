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

from .numbers import MISSING, is_number

HEAD = 200  # rows that decide how a file is laid out
_COMMENT = re.compile(r" *#(?![^\s#])")
_COMMENT_AMONG_NUMBERS = re.compile(r" *#(?!N/A|[A-Z/0]+[!?])", re.IGNORECASE)  # unlike #DIV/0!


class Hints(NamedTuple):
    """What the user says of a file, where it would be in doubt."""

    header: bool | None = None
    skip: int = 0
    decimal: str | None = None
    delimiter: str | None = None
    na: tuple[str, ...] = ()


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
        head = list(islice((s for s in lines if s.strip() and not _COMMENT.match(s)), HEAD))
        if not head:
            raise ValueError(f"{path} is empty")
        self.path = path
        self.delimiter = hints.delimiter or self._one_or_two(lines, hints.decimal) or _sniff(head)
        if self.delimiter == " ":
            lines = [line.replace("\t", " ").strip() + "\n" for line in lines]
        # A label may begin with the sign, as #ff0000 does.
        numeric = any(is_number(line.strip().split(self.delimiter)[0]) for line in head[-10:])
        comment = _COMMENT_AMONG_NUMBERS if numeric else _COMMENT
        self.comments = {n: s.strip("# \n") for n, s in enumerate(lines, 1) if comment.match(s)}
        self._lines = ["\n" if n in self.comments else line for n, line in enumerate(lines, 1)]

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

    def fault(self, line: int, message: str) -> ValueError:
        return ValueError(f"{self.path}, line {line}: {message}")

    def _one_or_two(self, lines: list[str], decimal: str | None) -> str | None:
        """The delimiter, if each line could be one number or two, as `3,6` and `67 158` can."""
        head = [*islice(((n, s.strip(" \n")) for n, s in enumerate(lines, 1) if s.strip()), HEAD)]
        pairs = ((n, s) for n, s in head if is_number(s) and re.search(r"[, ]\d", s))
        line, pair = next(pairs, (0, ""))
        rows = [s for n, s in head if n >= line and re.match(r"[^#]*\d", s)]
        if not pair or not all(map(is_number, rows)):
            return None
        words = [s for n, s in head if n < line and not is_number(s) and s.lower() not in MISSING]
        name = re.sub('".*?"', "x", words[-1]).strip("# ") if words else ""
        padded = any(re.search(r"[, ]0\d", row) for row in rows)  # as only a part of a number is
        if " " in pair and not padded and (" " in name or not name):
            return " "
        if "," in pair and (decimal or "," in name):
            return ";" if decimal == "," else ","
        unpaired = any(re.fullmatch(r"-?[\d.]+", s) for _, s in head)
        if name and not words[-1].startswith("#") and (padded or unpaired):
            return ";"
        advice = "say --delimiter ';' for one, or for two, --delimiter ',' or --delimiter space"
        raise self.fault(line, f"{pair!r} may be one number or two; {advice}")

    def _swallows_rows(self, lines: list[str], width: int) -> bool:
        """A quoted cell may span lines, but not lines that would each be a row without it."""
        opening, *inner = (line.rstrip().split(self.delimiter) for line in lines)
        whole = [cells for cells in inner if len(cells) >= width]
        if any(map(is_number, opening)):
            whole = [cells for cells in whole if any(map(is_number, cells))]
        unclosed = "".join(lines).count('"') % 2 == 1
        return unclosed or (len(opening) >= max(width, 2) and bool(whole))


def _sniff(head: list[str]) -> str:
    """The delimiter of the later lines, where no title stands."""
    lines = re.sub('"[^"]*"|["\']', "x", "".join(head)).splitlines()
    later = [re.sub(" +", " ", line.strip(" ")) for line in lines[len(lines) // 2 :]]

    def digits_in_numbers(delimiter: str) -> int:
        cells = (cell.strip() for line in later for cell in line.split(delimiter))
        return sum(sum(map(str.isdigit, cell)) for cell in cells if is_number(cell))

    # Several may split the lines evenly, as in `3,6;79`. The true one leaves the numbers whole.
    sample = "\n".join(later)
    delimiters = sorted(filter(sample.count, "\t;|, "), key=digits_in_numbers, reverse=True)
    words = " ".join(lines).split(" ")
    if any(re.search("[\t;|,]", w) and (w.endswith(",") or not is_number(w)) for w in words):
        delimiters.sort(key=lambda delimiter: delimiter == " ")  # spaces are then part of the text
    for delimiter in delimiters:
        with suppress(csv.Error):
            return csv.Sniffer().sniff(sample, delimiter).delimiter
    return next(filter(digits_in_numbers, delimiters), ",")  # uneven rows, or one column
