"""What the commands write, and where they can write it."""

import csv
import io
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from models import FAITHFUL, FAITHFUL_CSV

import mixfit as mf


def test_text_cannot_become_a_formula(run):
    data = "=size,kind\n" + "\n".join(f"{a},{'=1+1' if a > 3 else '@x'}" for a in FAITHFUL[:, 0])
    assert (
        run(
            "fit",
            "data.csv",
            "-k",
            "2",
            "--family",
            "auto",
            "--out",
            "model.json",
            "--plot",
            "fit.png",
            data=data,
        )[0]
        == 0
    )
    assert Path("fit.png").read_bytes().startswith(b"\x89PNG")
    header, *rows = csv.reader(run("sample", "model.json")[1].splitlines())
    assert (header, {row[1] for row in rows}) == (["'=size", "kind"], {"'=1+1", "'@x"})


def test_sample_prints_whole_numbers_whole_and_mixed_levels_as_text(run):
    levels = mf.Mixture([mf.Categorical([1.0], ["a"]), mf.Categorical([1.0], [2])])
    mf.save(mf.Product([mf.Dirac(123456789012), levels, mf.Dirac(0.5)]), "m.json")
    status, out, _ = run("sample", "m.json", "-n", "30")
    assert status == 0
    assert set(out.splitlines()[1:]) == {'123456789012,"a",0.5', '123456789012,"2",0.5'}


def test_sample_keeps_every_digit_of_a_count(run):
    mf.save(model := mf.Poisson(1e17), "m.json")
    assert run("sample", "m.json", "-n", "9")[1].split()[1:] == [*map(str, model.sample(9, 0))]


def test_a_console_that_lacks_the_letters(run, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", io.TextIOWrapper(console := io.BytesIO(), "ascii"))
        data = FAITHFUL_CSV.replace("waiting", "待ち")
        assert run("fit", "data.csv", "-k", "1", "--out", "m.json", data=data)[0] == 0
        assert rb"\u5f85\u3061" in console.getvalue()
        assert run("sample", "m.json")[0] == 0
        sys.stdout.flush()
        assert "待ち".encode() in console.getvalue()


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
@pytest.mark.parametrize(
    ("option", "name", "start"),
    [("--out", "m.json", b"{"), ("--plot", "f.png", b"\x89PNG"), ("--plot", "f.PDF", b"%PDF")],
)
def test_outputs_go_into_pipes(option, name, start, run):
    os.mkfifo(pipe := Path(name))
    with ThreadPoolExecutor() as pool:
        received = pool.submit(pipe.read_bytes)
        with pipe.open("wb"):  # so that the reader ends even if the command fails
            assert run("fit", "data.csv", "-k", "1", option, name)[0] == 0
    assert (pipe.is_fifo(), received.result().startswith(start)) == (True, True)
