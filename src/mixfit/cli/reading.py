"""Tables from the files that people have: CSV in any dialect and encoding, TSV and Parquet."""

import csv
import io
import tempfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import charset_normalizer
import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

_MISSING = ["", "na", "n/a", "nan", "null", "#n/a"]
_NUMBER = r"^[-+]?(\d+[{0}]?\d*|[{0}]\d+)([eE][-+]?\d+)?$"
_HEAD = 200  # rows that decide where the table begins


class Sheet:
    """A file's columns. Text is turned into numbers only for the columns that are asked for."""

    def __init__(self, path: Path, header: bool | None) -> None:
        self.path, content = path, path.read_bytes()
        self._source: Source | None = None
        if content.startswith(b"PAR1"):
            self._table, self.has_header = (
                pyarrow.parquet.read_table(pa.BufferReader(content)),
                True,
            )
        else:
            self._source = _locate(_decode(content, path), header, path)
            self._table, self.has_header = _cells(self._source, path), self._source.has_header
        self.names: list[str] = self._table.column_names
        if not self._table.num_rows:
            raise ValueError(f"{path} has no rows of data")

    def find(self, name: str) -> str:
        """The column of that name, in any letter case if that leaves no doubt."""
        alike = [own for own in self.names if own.casefold() == name.strip().casefold()]
        if name not in self.names and len(alike) != 1:
            raise ValueError(f"{self.path} has no column {name!r}; it has {', '.join(self.names)}")
        return name if name in self.names else alike[0]

    def column(self, name: str, text: bool | None = None) -> Any:
        """Numbers if most cells are numbers, unless `text` says which is wanted."""
        cells = self._table[name]
        if self._source is None or text:
            return cells
        numeric = pc.match_substring_regex(cells, _NUMBER.format(".,"))
        if text is None and (pc.mean(numeric).as_py() or 0) < 0.5 and cells.null_count < len(cells):
            return cells
        mark = self._decimal_mark()
        strays = cells.filter(pc.invert(pc.match_substring_regex(cells, _NUMBER.format(mark))))
        if len(strays):
            raise self._complaint(
                name, strays[0].as_py(), f"is not a number with {mark!r} as its decimal mark"
            )
        if mark == "," and (grouped := _grouped(cells, self._source.delimiter)):
            raise self._complaint(
                name, grouped, "may have a thousands separator; save the file without them"
            )
        return pc.cast(pc.replace_substring(cells, ",", "."), pa.float64())

    def _decimal_mark(self) -> str:
        """One for the whole file: the one that more of its first numbers use."""

        def uses(mark: str) -> int:
            pattern = rf"^[-+]?\d*[{mark}]\d+([eE][-+]?\d+)?$"
            head = self._table.slice(0, 10_000).columns
            return sum(
                pc.sum(pc.match_substring_regex(cells, pattern)).as_py() or 0 for cells in head
            )

        return "," if uses(",") > uses(".") else "."

    def _complaint(self, name: str, cell: str, fault: str) -> ValueError:
        assert self._source is not None
        j, rows = self.names.index(name), _rows(self._source.text, self._source.delimiter)
        line = next(n for n, row in rows if n > self._source.skipped and row[j : j + 1] == [cell])
        return ValueError(f"{self.path}, line {line}: {cell!r} in column {name!r} {fault}")


def _grouped(cells: Any, delimiter: str) -> str | None:
    """A cell such as 1,234, if every comma in the column could group thousands."""
    commas = cells.filter(pc.match_substring(cells, ","))
    if delimiter == ";" and len(commas) == len(cells) - cells.null_count:
        return None  # three decimals throughout, in the dialect of decimal commas
    doubtful = (
        len(commas) and pc.all(pc.match_substring_regex(commas, r"^-?[1-9]\d{0,2},\d{3}$")).as_py()
    )
    return commas[0].as_py() if doubtful else None


class Source(NamedTuple):
    text: str
    delimiter: str
    skipped: int  # lines before the first row of data
    names: list[str]
    has_header: bool


def _decode(content: bytes, path: Path) -> str:
    match = charset_normalizer.from_bytes(
        content, cp_isolation=["utf_8", "utf_16", "utf_32", "cp1252"], threshold=1.0
    ).best()
    if match is None or "\0" in str(match):
        raise ValueError(f"{path} is neither text nor Parquet; save it as CSV")
    return io.StringIO(str(match).removeprefix("\ufeff"), newline=None).read()


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not empty, each with the number of its last line."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter)
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield reader.line_num, cells
    except csv.Error as error:
        raise ValueError(f"line {reader.line_num} cannot be read as CSV: {error}") from None


def _sniff_delimiter(text: str) -> str:
    """From a run of lines further down, where no title stands."""
    lines = [line for line in text[:1_000_000].split("\n")[: _HEAD + 1] if line.strip()]
    with tempfile.TemporaryDirectory() as folder:
        sample = Path(folder, "sample.csv")
        sample.write_text(
            "\n".join(lines[len(lines) // 2 : max(len(lines) - 1, len(lines) // 2 + 1)]), "utf-8"
        )
        for delimiter in ("\t", ";", "|"):  # before the comma, which may be a decimal mark
            query = "SELECT len(Columns) FROM sniff_csv(?, delim = ?, ignore_errors = true)"
            if duckdb.execute(query, [str(sample), delimiter]).fetchall()[0][0] > 1:
                return delimiter
    return ","


def _is_number(cell: str) -> bool:
    return bool(pc.match_substring_regex(cell, _NUMBER.format(".,")).as_py())


def _locate(text: str, header: bool | None, path: Path) -> Source:
    """Find the first row of the table, below any title, and whether it names the columns."""
    if not text.strip():
        raise ValueError(f"{path} is empty")
    delimiter = _sniff_delimiter(text)
    head = list(islice(_rows(text, delimiter), _HEAD))
    if not head:
        raise ValueError(f"{path} has no rows of data")
    body = [row for _, row in head[len(head) // 2 :]]
    width = sorted(map(len, body))[len(body) // 2]
    filled = [
        [row[j] for row in body if j < len(row) and row[j].lower() not in _MISSING]
        for j in range(width)
    ]
    numeric = [
        j
        for j, cells in enumerate(filled)
        if 2 * sum(map(_is_number, cells[:20])) > len(cells[:20])
    ]

    def words(row: list[str]) -> int:
        return sum(
            j < len(row) and row[j].lower() not in _MISSING and not _is_number(row[j])
            for j in numeric
        )

    def is_data(row: list[str]) -> bool:
        return len(row) == width and not words(row) and any(_is_number(row[j]) for j in numeric)

    def is_full(row: list[str]) -> bool:
        return len(row) == width and 2 * sum(map(bool, row)) > sum(map(bool, filled))

    first = (
        next((i for i, (_, row) in enumerate(head) if is_data(row)), len(head))
        if numeric
        else len(head)
    )
    titles = [i for i, (_, row) in enumerate(head[: first + 1]) if is_full(row) or i == first] or [
        0
    ]
    line, top = head[titles[0]]
    if width == 1 and numeric:  # a title looks just like a header, so take the nearest
        line, top = head[max(first - 1, 0)]
    if header is None:
        header = not numeric or words(top) > 0
        if (header and 2 * words(top) < len(numeric)) or (not header and titles[0] > 0):
            raise ValueError(
                f"{path}, line {line}: cannot tell whether this is the header. Say --header or "
                "--no-header; or if one column has decimal commas, save the file with points"
            )
    names = [(header and j < len(top) and top[j]) or f"column{j + 1}" for j in range(width)]
    if len(set(names)) < width:
        raise ValueError(
            f"{path}, line {line}: two columns are named {max(names, key=names.count)!r}"
        )
    return Source(text, delimiter, line if header else line - 1, names, header)


def _cells(source: Source, path: Path) -> Any:
    """Every cell as trimmed text, or null. Empty rows are dropped."""
    body = source.text.split("\n", source.skipped)[source.skipped :] or [""]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader((body[0] + "\n").encode()),
            pyarrow.csv.ReadOptions(column_names=source.names),
            pyarrow.csv.ParseOptions(
                delimiter=source.delimiter,
                newlines_in_values=True,
                invalid_row_handler=lambda row: (
                    "error" if row.text.strip(f" \t{source.delimiter}") else "skip"
                ),
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(source.names, pa.string())),
        )
    except pa.ArrowInvalid as error:
        for line, row in _rows(source.text, source.delimiter):
            if line > source.skipped and len(row) != len(source.names):
                raise ValueError(
                    f"{path}, line {line}: {len(row)} cells, but the table has {len(source.names)}"
                ) from None
        raise ValueError(f"{path} cannot be read as CSV: {error}") from None
    columns = [pc.utf8_trim_whitespace(cells) for cells in table.columns]
    used = pc.not_equal(pc.binary_join_element_wise(*columns, ""), "")
    nulled = [pc.if_else(pc.is_in(pc.utf8_lower(c), pa.array(_MISSING)), None, c) for c in columns]
    return pa.table(nulled, source.names).filter(used)
