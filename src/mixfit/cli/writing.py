"""CSV on standard output, which a spreadsheet can open safely."""

import csv
import io
import sys
from collections.abc import Iterable, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.csv

from ..kernels import Array

_BATCH = 2**14  # rows


def inert(cell: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    runs = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return "'" + cell if runs else cell


def write(names: Sequence[str], columns: Iterable[Array]) -> None:
    """Text is quoted, so that no dialect splits a formula off from the middle of it."""
    plain = all(map(str.isidentifier, names))
    quoting: Any = csv.QUOTE_MINIMAL if plain else csv.QUOTE_ALL
    csv.writer(sys.stdout, lineterminator="\n", quoting=quoting).writerow(map(inert, names))
    cells = [[*map(inert, own)] if own.dtype == object else own for own in columns]
    for batch in pa.table(cells, list(names)).to_batches(_BATCH):
        lines = io.BytesIO()
        pyarrow.csv.write_csv(batch, lines, pyarrow.csv.WriteOptions(include_header=False))
        sys.stdout.write(lines.getvalue().decode())
