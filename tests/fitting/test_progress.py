"""What a running fit shows."""

import io
import sys

import pytest
from helpers import iterate
from models import WAITING, WAITING_START, elliptical

from mixfit.fitting import progress


@pytest.mark.parametrize(
    ("display", "lines"), [("none", 0), ("auto", 0), ("final", 1), ("iter", 4)]
)
def test_display(display, lines, capsys):
    iterate(WAITING_START, WAITING, 3, display=display)
    assert len("".join(capsys.readouterr()).splitlines()) == lines


def test_a_long_fit_shows_progress_in_a_terminal(monkeypatch, rng):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(progress, "_PATIENCE", 0)
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    iterate(model := elliptical(), model.sample(100, rng), 5)
    assert "mixfit" in terminal.getvalue()
