"""Array primitives: the only compiled code.

Matrices are C-ordered with the data's rows along the last axis, whose length is a multiple of
`LANES`. The first axis runs over columns of the data, or over M copies of a distribution.
"""

from .distances import diagonal_distances, full_distances, whiten
from .gaps import fill_gaps
from .gumbel import gumbel_log_density, gumbel_sums
from .jit import Array, empty
from .lanes import LANES
from .linear import LOG_ZERO, affine, row_sums, weighted_sums
from .mixing import normalize, weigh
from .moments import diagonal_moments, full_moments
from .order import absolute_deviations, absolute_distances, extremes, histogram, rows_between
from .repeats import merge_repeats
from .rotations import turn_common_axes
from .special import digamma_gap, invert_digamma_gap, log_risings
from .student import t_log_density, t_weights
from .tables import find_levels, look_up, require, tally
from .transpose import transpose

__all__ = [
    "LANES",
    "LOG_ZERO",
    "Array",
    "absolute_deviations",
    "absolute_distances",
    "affine",
    "diagonal_distances",
    "diagonal_moments",
    "digamma_gap",
    "empty",
    "extremes",
    "fill_gaps",
    "find_levels",
    "full_distances",
    "full_moments",
    "gumbel_log_density",
    "gumbel_sums",
    "histogram",
    "invert_digamma_gap",
    "log_risings",
    "look_up",
    "merge_repeats",
    "normalize",
    "require",
    "row_sums",
    "rows_between",
    "t_log_density",
    "t_weights",
    "tally",
    "transpose",
    "turn_common_axes",
    "weigh",
    "weighted_sums",
    "whiten",
]
