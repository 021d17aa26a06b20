"""CSV on standard output, which a spreadsheet can open safely."""

import csv
import io
import sys
from collections.abc import Iterable, Sequence
from typing import Final

import numpy as np
import pyarrow as pa
import pyarrow.csv

from ..kernels import Array

_BATCH = 2**14  # rows


def inert(cell: str) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    return "'" + cell if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def write(names: Sequence[str], columns: Iterable[Array]) -> None:
    """Text is quoted, so that no dialect splits a formula off from the middle of it."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # data must keep every letter
        sys.stdout.reconfigure(encoding="utf-8")
    quoting: Final = csv.QUOTE_MINIMAL if all(map(str.isidentifier, names)) else csv.QUOTE_ALL
    csv.writer(sys.stdout, lineterminator="\n", quoting=quoting).writerow(map(inert, names))
    for batch in pa.table([*map(_typed, columns)], list(names)).to_batches(_BATCH):
        lines = io.BytesIO()
        pyarrow.csv.write_csv(batch, lines, pyarrow.csv.WriteOptions(include_header=False))
        sys.stdout.write(lines.getvalue().decode())


def _typed(cells: Array) -> Array | list[str]:
    """Text, or whole numbers, which Arrow would otherwise give an exponent, or doubles."""
    if cells.dtype == object and any(isinstance(cell, str) for cell in cells):
        return [inert(cell) if isinstance(cell, str) else str(cell) for cell in cells]
    values = np.array(cells.tolist()) if cells.dtype == object else cells
    whole = (values == values.round()).all() and abs(values).max() < 2**63
    return values.astype("int64") if whole else values
