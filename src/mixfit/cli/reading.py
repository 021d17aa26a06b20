"""A file as a table of named columns, whose faults are told by line."""

import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from ..kernels import Array
from . import numbers
from .layout import Outline
from .text import Hints, Text

_BATCH = 512  # rows; more would outlive the garbage collector's youngest generation
_SAMPLE = 10_000  # rows that show a file's decimal marks


class Sheet:
    """A file's columns. Text is turned into numbers only for the columns that are asked for.

    `indexes` are the columns that a data frame's index was saved to. `notes` say what was
    assumed about the file, and `assumed_marks` about the decimal marks of its columns.
    """

    def __init__(self, path: Path, hints: Hints, expected: Collection[str] = ()) -> None:
        self.path, self._hints = path, hints
        content = _decompressed(path)
        self.is_typed, self.has_header = content.startswith(b"PAR1"), True
        self.notes: list[str] = []
        self.assumed_marks: dict[str, str] = {}
        self._delimiter: str | None = None
        if self.is_typed:
            self._read_parquet(content)
        else:
            self._read_text(Text(path, content, hints), expected)
        if not self._table.num_rows:
            raise ValueError(f"{path} has no rows of data")

    def _read_parquet(self, content: bytes) -> None:
        try:
            table = pyarrow.parquet.ParquetFile(pa.BufferReader(content)).read()
        except (pa.ArrowException, OSError) as error:
            raise ValueError(f"{self.path} cannot be read as Parquet: {error}") from None
        self.names: list[str] = _distinct(table.column_names, str(self.path))
        saved = (table.schema.pandas_metadata or {}).get("index_columns", [])
        self.indexes = {n for n in self.names if n in saved or n.startswith("__index_level_")}
        self._table = pa.table(list(map(_plainly_typed, table.columns)), self.names)
        self._places = np.arange(1, table.num_rows + 1)

    def _read_text(self, text: Text, expected: Collection[str]) -> None:
        missing = {*numbers.MISSING, *(code.lower() for code in self._hints.na)}
        layout = Outline(text, self._hints.header, expected, missing)
        self.has_header = layout.header is not None
        n_columns = layout.n_columns
        given = layout.header.cells[:n_columns] if layout.header else [""] * n_columns
        self.names = [name or f"column{j + 1}" for j, name in enumerate(given)]
        _distinct(self.names, f"{self.path}, line {layout.top}")
        self.indexes = {name for name in self.names if re.fullmatch(r"Unnamed: 0(\.\d+)?", name)}
        if self.has_header and not given[0]:
            self.indexes.add(self.names[0])
        if text.delimiter == " ":
            self.notes.append("splitting columns at spaces")
        if layout.titles:
            lines = f"lines 1 to {layout.titles}" if layout.titles > 1 else "line 1"
            self.notes.append(f"skipping {lines}, above the table")
        if among := [line for line in text.comments if line > layout.top]:
            self.notes.append(f"skipping comments, from line {among[0]}")
        if not self.has_header and self._hints.header is None:
            self.notes.append("found no header, so the first row is data")
        self._places, columns = _cells(text, layout)
        self._table = pa.table(columns, self.names)
        if n_columns == 1 and not self._hints.delimiter:
            self._refuse_spaced(columns[0])
        self._delimiter = text.delimiter if n_columns > 1 or text.delimiter == ";" else None

    def _refuse_spaced(self, cells: pa.Array) -> None:
        """Wherever in a lone column it stands, `67 158` is not taken for 67158 unasked."""
        if (row := numbers.first_spaced(cells)) is not None:
            advice = "say --delimiter ';' for one or --delimiter space for two"
            raise self.fault(row, f"{cells[row].as_py()!r} may be one number or two; {advice}")

    def drop_empty_rows(self) -> None:
        filled = np.zeros(len(self._places), bool)
        for cells in self._table.columns:
            filled |= (cells.is_valid() if self.is_typed else pc.not_equal(cells, "")).to_numpy()
        if not filled.any():
            raise ValueError(f"{self.path} has no rows of data")
        self._table, self._places = self._table.filter(filled), self._places[filled]

    def find(self, *spellings: str) -> str:
        """The column of that name, in any letter case if that leaves no doubt."""
        for name in spellings:
            if name in self.names:
                return name
            wanted = folded(name.lstrip("#"))
            alike = [own for own in self.names if folded(own.lstrip("#")) == wanted]
            if len(alike) == 1:
                return alike[0]
        known = ", ".join(self.names)
        raise ValueError(f"{self.path} has no column {spellings[0]!r}; it has {known}")

    def column(self, name: str) -> pa.Array:
        """Booleans, numbers or text, by what most of its cells are."""
        if self.is_typed:
            cells = self._table[name]
            return self.text(name) if pa.types.is_string(cells.type) else self._uncoded(cells)
        cells = self.text(name)
        if (flags := _as_booleans(cells)) is not None:
            return flags
        return self._parsed(name, cells) if numbers.mostly_amounts(cells) else cells

    def numbers(self, name: str) -> pa.Array:
        if not pa.types.is_string(self._table[name].type):
            return self._uncoded(self._cast(name, pa.float64()))
        flags = _as_booleans(cells := self.text(name))
        return self._parsed(name, cells) if flags is None else flags.cast(pa.float64())

    def text(self, name: str, levels: Mapping[str, str] | None = None) -> pa.Array:
        """`levels` maps spellings to the text that they stand for, even a spelling such as NA."""
        cells = self._cast(name, pa.string())
        marks = set() if self.is_typed else set(numbers.MISSING)
        if pc.any(pc.equal(cells, "**")).as_py():  # a rating in stars
            marks.discard("*")
        marks.update(code.lower() for code in self._hints.na)
        missing = pc.is_in(pc.utf8_lower(cells), pa.array(marks, pa.string()))
        nulled = pc.if_else(missing, None, cells)
        if not levels:
            return nulled
        known = pc.index_in(cells, pa.array(list(levels)))
        return pc.coalesce(pc.take(pa.array(list(levels.values())), known), nulled)

    def has_label(self, row: int, pattern: re.Pattern[str]) -> bool:
        """Whether a cell of the row matches, and is not a level that recurs in its column."""
        texts = (cells for cells in self._table.columns if pa.types.is_string(cells.type))
        matching = (cells for cells in texts if pattern.fullmatch(cells[row].as_py() or ""))
        return any(pc.sum(pc.equal(cells, cells[row])).as_py() == 1 for cells in matching)

    def fault(self, row: int, message: str) -> ValueError:
        place = f"{'row' if self.is_typed else 'line'} {self._places[row]}"
        return ValueError(f"{self.path}, {place}: {message}")

    def _cast(self, name: str, kind: pa.DataType) -> pa.Array:
        cells = self._table[name]
        try:
            return cells.cast(kind, safe=False)
        except pa.ArrowException:
            raise ValueError(f"{self.path}: column {name!r} holds {cells.type}") from None

    def _parsed(self, name: str, cells: pa.Array) -> pa.Array:
        try:
            mark = self._hints.decimal
            if not mark:
                mark, assumed = numbers.decimal_mark(cells, self._delimiter, self._decimal_marks)
                if assumed:
                    self.assumed_marks[name] = mark
            return self._uncoded(numbers.parse(cells, mark))
        except numbers.CellError as error:
            cell = cells[error.row].as_py()
            raise self.fault(error.row, f"{cell!r} in column {name!r} {error}") from None

    def _uncoded(self, cells: pa.Array) -> pa.Array:
        """Without the numbers that `--na` names, however they are written: -999, -9.99e2."""
        codes = [code.replace(",", ".") for code in self._hints.na]
        codes = [code for code in codes if numbers.is_number(code) and code.count(".") < 2]
        if not (codes and pa.types.is_floating(cells.type)):
            return cells
        values = numbers.parse(pa.array(codes), ".")
        singles = values.cast(pa.float32()).cast(pa.float64())  # as Parquet may hold them
        return pc.if_else(pc.is_in(cells, pa.concat_arrays([values, singles])), None, cells)

    def _decimal_marks(self) -> set[str]:
        texts = (c[:_SAMPLE] for c in self._table.columns if pa.types.is_string(c.type))
        numeric = (cells for cells in texts if numbers.mostly_amounts(cells))
        return {mark for cells in numeric for mark, n in numbers.marks_shown(cells).items() if n}


def folded(text: str) -> str:
    """The same for spellings that differ only by letter case or Unicode form."""
    return unicodedata.normalize("NFKC", text).casefold().strip()


def _decompressed(path: Path) -> bytes:
    content = path.read_bytes()  # Arrow cannot open a pipe
    try:
        with suppress(TypeError):  # no codec has this suffix
            codec = pa.Codec.detect(path.name.lower())
            content = pa.input_stream(pa.py_buffer(content), codec.name).read()
    except OSError as error:
        raise ValueError(f"{path} cannot be read: {error}") from None
    return content


def _distinct(names: list[str], place: str) -> list[str]:
    if len(set(names)) < len(names):
        twice = max(names, key=names.count)
        raise ValueError(f"{place}: two columns are named {twice!r}; rename one")
    return names


def _plainly_typed(cells: pa.Array) -> pa.Array:
    """One type for each kind of Parquet column, so that each is treated as it is in CSV."""
    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    if pa.types.is_large_string(cells.type) or pa.types.is_string_view(cells.type):
        return cells.cast(pa.string())
    kinds = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_null
    if not any(test(cells.type) for test in kinds):
        return cells
    cells = cells.cast(pa.float64(), safe=False)
    return pc.if_else(pc.is_nan(cells), None, cells)


def _as_booleans(cells: pa.Array) -> pa.Array | None:
    if (first := cells.drop_null()[:1].to_pylist()) and first[0].lower() in numbers.BOOLEANS:
        flags = pc.index_in(pc.ascii_lower(cells), pa.array(numbers.BOOLEANS))
        if flags.null_count == cells.null_count:
            return flags.cast(pa.bool_())
    return None


def _cells(text: Text, layout: Outline) -> tuple[Array, list[pa.Array]]:
    """The line of each row, and each column as trimmed text."""
    lines: list[int] = []
    n_columns = layout.n_columns

    def rows() -> Iterator[list[str]]:
        for line, _, cells in text.rows(layout.top):
            if len(cells) != n_columns:
                filled = [j for j, cell in enumerate(cells) if cell.strip()]
                if not filled and len(cells) < 2 <= n_columns:
                    continue  # a blank line is a row only where a row has one cell
                if filled and not filled[-1] < n_columns <= len(cells):
                    count = f"{len(cells)} cells" if len(cells) > 1 else "1 cell"
                    advice = "correct it, or say --delimiter"
                    raise text.fault(line, f"{count}, but the table has {n_columns}; {advice}")
                cells = cells[:n_columns] if filled else [""] * n_columns
            lines.append(line)
            yield cells

    stream, batches = rows(), []
    while batch := list(islice(stream, _BATCH)):
        batches.append(pa.array(batch, pa.list_(pa.string(), n_columns)).flatten())
    every = pc.utf8_trim_whitespace(pa.chunked_array(batches, pa.string()).combine_chunks())
    columns = [every.take(np.arange(j, len(every), n_columns)) for j in range(n_columns)]
    return np.array(lines), columns
