"""From what users pass to validated blocks of rows, and the mapping of work over those blocks."""

from .arrays import as_numbers, as_weights
from .base import Data
from .blocks import Block, Columns
from .form import COMPLETE, Form, Intervals
from .intake import as_table, data_to_fit, rows_of, rows_to_fit
from .rows import Rows
from .threads import all_threads, as_threads
from .weights import Counts, Survey

__all__ = [
    "COMPLETE",
    "Block",
    "Columns",
    "Counts",
    "Data",
    "Form",
    "Intervals",
    "Rows",
    "Survey",
    "all_threads",
    "as_numbers",
    "as_table",
    "as_threads",
    "as_weights",
    "data_to_fit",
    "rows_of",
    "rows_to_fit",
]
