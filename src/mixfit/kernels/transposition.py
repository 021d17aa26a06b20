"""From the caller's rows to the kernels' layout."""

import numpy as np

from .jit import Array, empty, kernel
from .lanes import LANES, load, splat, total


@kernel
def transpose(rows: Array, length: int) -> tuple[Array, bool]:
    """`(n, d)` numbers as `(d, length)` doubles, the last row repeated; and if all are finite."""
    n, d = rows.shape
    out, zeros = empty(d, length), splat(0.0)
    for start in range(0, length, LANES):
        for j in range(d):
            if start + LANES <= n:
                for r in range(LANES):
                    out[j, np.uintp(start + r)] = rows[np.uintp(start + r), j]
            else:
                for r in range(start, start + LANES):
                    out[j, r] = rows[min(r, n - 1), j]
    for j in range(d):
        for start in range(0, length, LANES):
            zeros += 0.0 * load(out, j, start)
    return out, total(zeros) == 0.0
