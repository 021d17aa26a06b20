"""From what users pass to validated blocks of rows, and the mapping of work over those blocks."""

from .arrays import as_matrix, as_numbers, as_weights
from .blocks import Block, Columns
from .form import COMPLETE, Form, Intervals
from .resolution import Resolution
from .rows import Data
from .threads import all_threads

__all__ = [
    "COMPLETE",
    "Block",
    "Columns",
    "Data",
    "Form",
    "Intervals",
    "Resolution",
    "all_threads",
    "as_matrix",
    "as_numbers",
    "as_weights",
]
