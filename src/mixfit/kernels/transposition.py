"""From the caller's rows to the kernels' layout."""

from .jit import Array, kernel
from .lanes import LANES, gather, load, splat, store, total
from .memory import empty


def transpose(rows: Array, length: int) -> tuple[Array, bool]:
    """`(n, d)` numbers as `(d, length)` doubles, the last row repeated; and if all are finite."""
    out = empty(rows.shape[1], length)
    return out, _fill(rows, out)


@kernel
def _fill(rows: Array, out: Array) -> bool:
    n, (d, length), zeros = len(rows), out.shape, splat(0.0)
    for start in range(0, length, LANES):
        for j in range(d):
            if start + LANES <= n:
                column = gather(rows, start, j)
            else:
                for r in range(start, start + LANES):
                    out[j, r] = rows[min(r, n - 1), j]
                column = load(out, j, start)
            store(out, j, start, column)
            zeros += 0.0 * column
    return bool(total(zeros) == 0.0)
