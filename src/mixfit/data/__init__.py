"""From what users pass to validated blocks of rows, and the mapping of work over those blocks."""

from .arrays import as_numbers, as_weights
from .base import Data
from .blocks import Block, Blocks
from .intake import as_table, data_of, data_to_fit
from .intervals import Intervals
from .rows import Columns, Rows
from .schema import Schema
from .threads import all_threads, as_threads
from .weights import Counts, SampleWeight, Survey

__all__ = [
    "Block",
    "Blocks",
    "Columns",
    "Counts",
    "Data",
    "Intervals",
    "Rows",
    "SampleWeight",
    "Schema",
    "Survey",
    "all_threads",
    "as_numbers",
    "as_table",
    "as_threads",
    "as_weights",
    "data_of",
    "data_to_fit",
]
