"""The `mixfit` command."""

import atexit
import gc
import io
import os
import re
import sys
import warnings

from ..extras import require


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    """On one line, with a range of K as the command takes it."""
    text = re.sub(r"k=range\((\d+), (\d+)\)", lambda m: f"-k {m[1]}..{int(m[2]) - 1}", str(message))
    print(f"warning: {text}", file=sys.stderr)


def main() -> None:
    """Results go to standard output. Every error is one line on standard error."""
    warnings.showwarning = _show_warning
    if isinstance(sys.stdout, io.TextIOWrapper):  # a console may lack the letters of a name
        sys.stdout.reconfigure(errors="backslashreplace")
    # Sweeping the libraries' objects as they load, and again at exit, takes longer than most fits.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        for module in ("typer", "pyarrow", "charset_normalizer", "clevercsv"):
            require(module, "cli")
        from .commands import app

        sys.exit(app(standalone_mode=False))
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except Exception as error:
        usage = getattr(error, "format_message", None)
        if usage is None and not isinstance(error, ValueError | TypeError | OSError | ImportError):
            raise
        print("error:", " ".join((usage() if usage else str(error)).split()), file=sys.stderr)
        sys.exit(2 if usage else 1)
