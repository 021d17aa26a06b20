"""Array primitives: the only compiled code.

Matrices are C-ordered with the data's rows along the last axis, whose length is a multiple of
`LANES`. The first axis runs over columns of the data, or over M copies of a distribution.
"""

# The names imported here are for the other layers.
# mypy: implicit-reexport
# ruff: noqa: F401

from typing import cast

from . import distances, linear, mixing, moments, order, student, tables, transposition
from .centroids import draw_seeds, lloyd
from .device import forms
from .device.array import DeviceArray, to_host
from .distances import whiten, whiten_diagonal
from .gaps import fill_gaps
from .gumbel import gumbel_log_density, gumbel_sums
from .jit import Array, Function
from .lanes import LANES
from .linear import LOG_ZERO
from .logits import log_chances, logit_slopes
from .memory import empty, empty_like
from .mixing import deal
from .moments import products, recentre
from .order import absolute_deviations, absolute_distances, histogram, rows_between
from .repeats import merge_repeats
from .rotations import turn_common_axes
from .shrinkage import scatter_evidence
from .special import digamma_gap, invert_digamma_gap, log_risings


def _anywhere(compiled: Function, rows: int = 0) -> Function:
    """The kernel itself, or its portable form if the argument at `rows` lies on a device."""
    portable = getattr(forms, compiled.__name__)

    def call(*arguments: object) -> object:
        return (portable if type(arguments[rows]) is DeviceArray else compiled)(*arguments)

    return cast(Function, call)


affine = _anywhere(linear.affine, rows=2)
diagonal_distances = _anywhere(distances.diagonal_distances)
diagonal_moments = _anywhere(moments.diagonal_moments)
extremes = _anywhere(order.extremes)
find_levels = _anywhere(tables.find_levels)
full_distances = _anywhere(distances.full_distances)
full_moments = _anywhere(moments.full_moments)
look_up = _anywhere(tables.look_up, rows=1)
lowest = _anywhere(order.lowest)
normalize = _anywhere(mixing.normalize)
require = _anywhere(tables.require, rows=1)
row_sums = _anywhere(linear.row_sums)
t_log_density = _anywhere(student.t_log_density)
t_weights = _anywhere(student.t_weights)
tally = _anywhere(tables.tally)
top = _anywhere(mixing.top)
transpose = _anywhere(transposition.transpose)
weigh = _anywhere(mixing.weigh)
weighted_sums = _anywhere(linear.weighted_sums)
