"""A file as a table of named columns, whose faults are told by line."""

import re
from collections.abc import Collection, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from . import numbers
from .dialect import Text, read_text, with_decimal_commas_whole
from .layout import Shape, locate

_BATCH = 512  # rows; more would outlive the garbage collector's youngest generation
_SAMPLE = 10_000  # rows that show a file's decimal marks


class Hints(NamedTuple):
    """What the user says of a file, where it would be in doubt."""

    header: bool | None = None
    skip: int = 0
    decimal: str | None = None


class Sheet:
    """A file's columns. Text is turned into numbers only for the columns that are asked for.

    `indexes` are the columns that a data frame's index was saved to, and `notes` say what was
    assumed about the file.
    """

    def __init__(self, path: Path, hints: Hints, expected: Collection[str] = ()) -> None:
        self.path, self._decimal, content = path, hints.decimal, path.read_bytes()
        self.is_typed, self.has_header = content.startswith(b"PAR1"), True
        self.notes: list[str] = []
        self._delimiter: str | None = None
        if self.is_typed:
            self._read_parquet(content)
        else:
            self._read_csv(content, hints, expected)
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

    def _read_csv(self, content: bytes, hints: Hints, expected: Collection[str]) -> None:
        text = read_text(self.path, content, hints.skip)
        text = with_decimal_commas_whole(text, hints.skip, hints.decimal)
        if not (head := text.head(hints.skip)):
            raise ValueError(f"{self.path} has no rows of data")
        shape = Shape(head)
        layout = locate(text, head, shape, hints.header, expected)
        self.has_header, given = layout.names is not None, layout.names or [""] * shape.width
        self.names = [name or f"column{j + 1}" for j, name in enumerate(given)]
        _distinct(self.names, f"{self.path}, line {layout.skipped}")
        self.indexes = {name for name in self.names if re.fullmatch(r"Unnamed: 0(\.\d+)?", name)}
        self.indexes |= {self.names[0]} if self.has_header and not given[0] else set()
        if head[0].line <= layout.titles:
            lines = f"lines 1 to {layout.titles}" if layout.titles > 1 else "line 1"
            self.notes.append(f"skipping {lines}, above the table")
        if not self.has_header and hints.header is None:
            self.notes.append("found no header, so the first row is data")
        self._places, columns = _cells(text, max(layout.skipped, hints.skip), len(given))
        self._table = pa.table(columns, self.names)
        self._delimiter = text.delimiter if len(given) > 1 or text.delimiter == ";" else None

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
            alike = [own for own in self.names if own.casefold() == name.strip().casefold()]
            if name in self.names or len(alike) == 1:
                return name if name in self.names else alike[0]
        known = ", ".join(self.names)
        raise ValueError(f"{self.path} has no column {spellings[0]!r}; it has {known}")

    def column(self, name: str) -> Any:
        """Booleans, numbers or text, by what most of its cells are."""
        if self.is_typed:
            return self._table[name]
        cells = self.text(name)
        if (flags := _as_booleans(cells)) is not None:
            return flags
        return self._parsed(name, cells) if numbers.mostly_amounts(cells) else cells

    def numbers(self, name: str) -> Any:
        if not pa.types.is_string((cells := self._table[name]).type):
            return self._cast(name, pa.float64())
        flags = _as_booleans(cells := self.text(name))
        return self._parsed(name, cells) if flags is None else flags.cast(pa.float64())

    def text(self, name: str, levels: Mapping[str, str] | None = None) -> Any:
        """`levels` maps spellings to the text that they stand for, even a spelling such as NA."""
        cells = self._cast(name, pa.string())
        missing = pc.is_in(pc.ascii_lower(cells), pa.array(numbers.MISSING))
        nulled = cells if self.is_typed else pc.if_else(missing, None, cells)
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

    def _cast(self, name: str, kind: Any) -> Any:
        cells = self._table[name]
        try:
            return cells.cast(kind, safe=False)
        except pa.ArrowException:
            raise ValueError(f"{self.path}: column {name!r} holds {cells.type}") from None

    def _parsed(self, name: str, cells: Any) -> Any:
        try:
            return numbers.parse(cells, self._decimal, self._delimiter, self._decimal_marks)
        except numbers.CellError as error:
            cell = cells[error.row].as_py()
            raise self.fault(error.row, f"{cell!r} in column {name!r} {error}") from None

    def _decimal_marks(self) -> set[str]:
        texts = (c[:_SAMPLE] for c in self._table.columns if pa.types.is_string(c.type))
        numeric = (cells for cells in texts if numbers.mostly_amounts(cells))
        return {mark for cells in numeric for mark, n in numbers.marks_shown(cells).items() if n}


def _distinct(names: list[str], place: str) -> list[str]:
    if len(set(names)) < len(names):
        twice = max(names, key=names.count)
        raise ValueError(f"{place}: two columns are named {twice!r}; rename one")
    return names


def _plainly_typed(cells: Any) -> Any:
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


def _as_booleans(cells: Any) -> Any:
    if (first := cells.drop_null()[:1].to_pylist()) and first[0].lower() in numbers.BOOLEANS:
        flags = pc.index_in(pc.ascii_lower(cells), pa.array(numbers.BOOLEANS))
        if flags.null_count == cells.null_count:
            return flags.cast(pa.bool_())
    return None


def _cells(text: Text, skipped: int, width: int) -> tuple[Any, list[Any]]:
    """The line of each row, and each column as trimmed text."""
    lines: list[int] = []

    def rows() -> Iterator[list[str]]:
        for line, _, cells in text.rows(skipped):
            if len(cells) != width:
                filled = [j for j, cell in enumerate(cells) if cell.strip()]
                if not filled and len(cells) < 2 <= width:
                    continue  # a blank line is a row only where a row has one cell
                if filled and not filled[-1] < width <= len(cells):
                    count = f"{len(cells)} cell{'s' * (len(cells) > 1)}"
                    fault = f"{count}, but the table has {width}; correct or remove it"
                    raise text.fault(line, fault)
                cells = cells[:width] if filled else [""] * width
            lines.append(line)
            yield cells

    stream, batches = rows(), []
    while batch := list(islice(stream, _BATCH)):
        batches.append(pa.array(batch, pa.list_(pa.string(), width)).flatten())
    every = pc.utf8_trim_whitespace(pa.chunked_array(batches, pa.string()).combine_chunks())
    return np.array(lines), [every.take(np.arange(j, len(every), width)) for j in range(width)]
