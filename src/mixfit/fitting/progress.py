"""What a running fit shows."""

import sys
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, NoReturn

if TYPE_CHECKING:
    from tqdm import tqdm

BARS = ("auto", "none")
_PATIENCE = 2.0  # seconds before a bar appears


def check_display(display: str, choices: tuple[str, ...] = BARS) -> None:
    if display not in choices:
        raise ValueError(f"display must be one of {', '.join(choices)}, not {display!r}")


class Progress:
    """A bar that appears only in a terminal or notebook, and only once the work runs long."""

    def __init__(
        self, enabled: bool, description: str, noun: str, total: int | None = None
    ) -> None:
        self._enabled, self._began, self._count = enabled, time.monotonic(), 0
        self._options = {"desc": description, "unit": noun, "total": total, "leave": False}
        self._bar: tqdm[NoReturn] | None = None

    def tick(self, status: Callable[[], str]) -> None:
        self._count += 1
        if self._bar is not None:
            self._bar.set_postfix_str(status(), refresh=False)
            self._bar.update()
        elif self._enabled and time.monotonic() - self._began > _PATIENCE:
            from tqdm.auto import tqdm

            # Given None, tqdm hides itself unless it writes to a terminal.
            hidden = False if "ipykernel" in sys.modules else None
            self._bar = tqdm(initial=self._count, disable=hidden, **self._options)  # type: ignore[call-overload]

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()
