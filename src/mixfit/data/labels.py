"""Partly known labels. The extra "label" has each row's component, or -1."""

import numpy as np
from numpy.typing import ArrayLike

from ..errors import FitError
from ..kernels import Array
from .arrays import as_numbers
from .base import Data
from .blocks import Block
from .rows import Rows

LABEL = "label"
_EXAMPLES = 30  # rows of each label, since a few may be all that names a component


def as_labels(labels: ArrayLike, n_rows: int, first_row: int) -> Array:
    values = as_numbers(labels, "labels")
    if values.shape != (n_rows,):
        raise ValueError(f"labels must have shape ({n_rows},), one a row, not {values.shape}")
    valid = (values >= -1) & (values < 2**31) & (values == np.floor(values))
    for row in np.flatnonzero(~valid)[:1]:
        raise ValueError(
            f"labels count from 0, with -1 for unknown, but row {first_row + row} has {values[row]}"
        )
    return values.astype(float)


def are_labelled(rows: Rows, index: Array) -> Array:
    return rows.extras[LABEL][index] >= 0 if LABEL in rows.extras else np.zeros(len(index), bool)


def ruled_out(block: Block, components: ArrayLike) -> Array | None:
    """`(components, 1, rows)`: where a row's label names another component."""
    if LABEL not in block.rows.extras:
        return None
    labels = block.kept(LABEL, lambda block: block.extra(LABEL))
    return np.asarray((labels >= 0) & (labels != np.reshape(components, (-1, 1, 1))))


def examples(data: Data) -> dict[int, Array]:
    """The positions of the first few rows of each label."""

    def first(block: Block) -> list[tuple[int, Array]]:
        labels = block.extra(LABEL)[0, : block.n]
        known = np.unique(labels[labels >= 0]).tolist()
        return [(int(k), block.start + np.flatnonzero(labels == k)[:_EXAMPLES]) for k in known]

    found: dict[int, Array] = {}
    if LABEL in data.schema.extras:
        for label, positions in data.derived(LABEL, lambda: data.scan(first)):
            found[label] = np.r_[found.get(label, positions[:0]), positions][:_EXAMPLES]
    return found


def require_components(data: Data, n_components: int) -> None:
    if (label := max(found := examples(data), default=-1)) >= n_components:
        row = data.take(found[label][:1])
        raise FitError(
            f"row {row.number(row.indices(np.zeros((), int)))} has label {label}, "
            f"but labels of the components run from 0 to {n_components - 1}"
        )
