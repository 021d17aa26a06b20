"""CSV on standard output, which a spreadsheet can open safely."""

import csv
import sys
from collections.abc import Iterable, Sequence
from typing import Any


def inert(cell: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    runs = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return "'" + cell if runs else cell


def write(names: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    """Text is quoted, so that no dialect splits a formula off from the middle of it."""
    plain = all(map(str.isidentifier, names))
    quoting: Any = csv.QUOTE_MINIMAL if plain else csv.QUOTE_ALL
    csv.writer(sys.stdout, lineterminator="\n", quoting=quoting).writerow(map(inert, names))
    csv.writer(sys.stdout, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC).writerows(rows)
