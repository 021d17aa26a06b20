"""Runs the command on a file, by default of Old Faithful's eruptions."""

import sys

import pytest
from models import FAITHFUL_CSV

from mixfit.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("warnings.showwarning", None)

    def call(*arguments, data=FAITHFUL_CSV):
        (tmp_path / "data.csv").write_bytes(data if isinstance(data, bytes) else data.encode())
        monkeypatch.setattr(sys, "argv", ["mixfit", *arguments])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code or 0, *capsys.readouterr()

    return call
