"""Numbers, lists and tables as text or HTML."""

import html
import math
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

MOST_LISTED = 5


def show(value: object, spread: ArrayLike = math.inf, digits: int = 6) -> str:
    """A number to `digits`, or to a hundredth of the spread if that is finer; an array's ends."""
    if isinstance(value, np.ndarray | tuple):
        spreads = spread if np.shape(spread) == (len(value),) else np.min(spread)
        each = np.broadcast_to(spreads, len(value))
        places = range(len(value)) if len(value) <= 12 else (0, 1, 2, None, -3, -2, -1)
        items = ("..." if i is None else show(value[i], each[i], digits) for i in places)
        return f"[{', '.join(items)}]"
    if not isinstance(value, float):
        return repr(value)
    number, least = float(value), float(np.min(spread))
    if math.inf > abs(number) > least:
        if least < 100 * math.ulp(number):
            return repr(number).removesuffix(".0")  # every digit
        digits = max(digits, math.ceil(math.log10(abs(number) / least)) + 3)
    return f"{number:.{digits}g}"


def listed(items: Iterable[str]) -> str:
    shown = list(items)
    rest = f" and {len(shown) - MOST_LISTED} more" if len(shown) > MOST_LISTED else ""
    return ", ".join(shown[:MOST_LISTED]) + rest


def as_text(rows: Sequence[Sequence[str]]) -> str:
    first, *sizes = (max(map(len, column)) for column in zip(*rows, strict=True))
    padded = [size + 3 for size in sizes]
    lines = (row[0].ljust(first) + "".join(map(str.rjust, row[1:], padded)) for row in rows)
    return "\n".join(line.rstrip() for line in lines)


def as_html(caption: str, rows: Sequence[Sequence[str]]) -> str:
    def line(cells: Sequence[str], tag: str) -> str:
        # A notebook would also read dollar signs as mathematics.
        escaped = (html.escape(str(cell)).replace("$", "<span>$</span>") for cell in cells)
        return "<tr>" + "".join(f"<{tag}>{cell}</{tag}>" for cell in escaped) + "</tr>"

    heading, head = html.escape(caption).replace("\n", "<br>"), line(rows[0], "th")
    body = "".join(line(row, "td") for row in rows[1:])
    return f"<p>{heading}</p><table><thead>{head}</thead><tbody>{body}</tbody></table>"
