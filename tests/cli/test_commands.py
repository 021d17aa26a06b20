"""`mixfit fit`, `mixfit predict` and `mixfit sample`."""

import io
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest
from helpers import printed_labels
from models import FAITHFUL, FAITHFUL_CSV, FAITHFUL_ROWS

import mixfit as mf
from mixfit.cli import commands
from mixfit.cli.columns import for_model
from mixfit.cli.reading import Sheet
from mixfit.cli.text import Hints

EXPECTED = "log-likelihood -1130.2640"


def parquet(**columns):
    buffer = io.BytesIO()
    pyarrow.parquet.write_table(pa.table(columns), buffer)
    return buffer.getvalue()


EUROPEAN = FAITHFUL_CSV.replace(",", ";").replace(".", ",")
AS_SAVED = {
    "tabs": FAITHFUL_CSV.replace(",", "\t"),
    "decimal commas": EUROPEAN,
    "decimal commas, no header": EUROPEAN.partition("\n")[2],
    "bom and crlf": "\ufeff" + FAITHFUL_CSV.replace("\n", "\r\n"),
    "utf-16": FAITHFUL_CSV.encode("utf-16"),
    "windows": FAITHFUL_CSV.replace("eruptions", "durée").encode("cp1252"),
    "titles": "Old Faithful, Wyoming, 1985\nminutes,\n\n" + FAITHFUL_CSV,
    "empty rows": FAITHFUL_CSV.replace("\n3.", "\n\n,\n3.") + "\n\n",
    "missing cells": FAITHFUL_CSV + "NA,n/a\n",
    "no header": "\n".join(FAITHFUL_ROWS),
    "row numbers and text": "\n".join(
        ["id,eruptions,waiting,note", *(f'{i},{row},"a, b"' for i, row in enumerate(FAITHFUL_ROWS))]
    ),
    "parquet": parquet(eruptions=FAITHFUL[:, 0], waiting=FAITHFUL[:, 1]),
}


@pytest.mark.parametrize("name", AS_SAVED)
def test_files_as_people_save_them(name, run):
    status, out, err = run("fit", "data.csv", "-k", "2", data=AS_SAVED[name])
    assert (status, EXPECTED in out, "272 observations" in out) == (0, True, True), err
    assert ("skipping lines 1 to 3" in err) == (name == "titles")
    assert ("no header" in err) == ("no header" in name)
    assert ("durée" in err) == (name == "windows")


def test_with_no_options_it_chooses_k_and_says_what_it_used(run):
    status, out, err = run("fit", "data.csv", data=AS_SAVED["row numbers and text"])
    assert (status, err) == (
        0,
        "using eruptions, waiting; leaving id (a row number), note (text)\n",
    )
    assert "2322.2*" in out


@pytest.mark.parametrize(
    ("arguments", "data", "message"),
    [
        (
            [],
            FAITHFUL_CSV.replace("1.8,54", "1.8,fifty", 1),
            "line 3: 'fifty' in column 'waiting' is not a number",
        ),
        ([], FAITHFUL_CSV.replace("1.8,54", "1.8", 1), "line 3: 1 cell, but the table has 2"),
        ([], "", "is empty"),
        ([], FAITHFUL_CSV + "948.677,19284", "total of the others"),
        (["--columns", "wait"], FAITHFUL_CSV, "no column 'wait'"),
        (["-k", "two"], FAITHFUL_CSV, "-k takes"),
        (["--family", "poisson"], FAITHFUL_CSV, "impossible"),
        (["--out", "data.csv"], FAITHFUL_CSV, "it is the data"),
        (["--nonsense"], FAITHFUL_CSV, "No such option"),
        (["-k", "3..1"], FAITHFUL_CSV, "-k takes"),
        (["--plot", "fit.pgf"], FAITHFUL_CSV, "--plot must end in"),
        (["--plot", "fit"], FAITHFUL_CSV, "--plot must end in"),
        (["--plot", "fit.png", "--out", "./fit.png"], FAITHFUL_CSV, "give each its own file"),
        (["--delimiter", "::"], FAITHFUL_CSV, "--delimiter takes"),
        (["--decimal", "x"], FAITHFUL_CSV, "--decimal takes"),
        (["--weights", "w"], "a,w\n1.5,1\n\n2.5,\n", "line 4: the weight in column 'w' is empty"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 50 else "",
)
def test_an_error_is_one_line(arguments, data, message, run):
    status, out, err = run("fit", "data.csv", *arguments, data=data)
    assert (status > 0, out) == (True, "")
    assert err.splitlines()[-1].startswith("error: ")
    assert message in err.splitlines()[-1]


def test_fit_predict_and_sample(run):
    assert run("fit", "data.csv", "-k", "2", "--family", "t", "--out", "model.json")[0] == 0
    swapped = "\n".join(["WAITING;Eruptions", *(f"{b};{a}" for a, b in FAITHFUL)])
    printed = np.loadtxt(
        io.StringIO(run("predict", "model.json", "data.csv", data=swapped)[1]),
        delimiter=",",
        skiprows=1,
    )
    model = mf.load("model.json")
    np.testing.assert_array_equal(
        printed, np.c_[model.predict(FAITHFUL), model.predict_proba(FAITHFUL)]
    )
    assert run("sample", "model.json", "-n", "3")[1].splitlines()[0] == "eruptions,waiting"


@pytest.mark.filterwarnings("always:the best K")
def test_a_wider_range_is_advised_as_an_option(run):
    assert "the largest that was tried; try -k 1..4." in run("fit", "data.csv", "-k", "1..2")[2]


def test_weights(run):
    deaths = mf.datasets.death_notices()
    data = "deaths,days\n" + "\n".join(map("{:g},{:g}".format, deaths.x, deaths.sample_weight))
    out = run("fit", "data.csv", "--weights", "days", "--family", "poisson", data=data)[1]
    assert float(out.split("log-likelihood ")[1].split()[0]) == pytest.approx(-1989.9459, abs=1e-3)


@pytest.mark.parametrize("gap", [",", '"",""', "NA,NA"])
def test_predict_prints_a_row_for_each_row(gap, run):
    run("fit", "data.csv", "-k", "2", "--out", "model.json")
    data = f"eruptions,waiting\n{gap}\n2,50\n\n{gap}\n5,90\n{gap}\n\n"
    assert printed_labels(run("predict", "model.json", "data.csv", data=data)) == [1, 0, 1, 1, 1]


@pytest.mark.parametrize("gap", ["", '""'])
def test_predict_keeps_the_gaps_of_one_column(gap, run):
    run("fit", "data.csv", "-k", "2", "--columns", "waiting", "--out", "model.json")
    data = f"waiting\n50\n{gap}\n50\n"
    assert printed_labels(run("predict", "model.json", "data.csv", data=data)) == [0, 1, 0]


def test_a_model_from_a_file_with_no_header_goes_by_position(run):
    run("fit", "data.csv", "-k", "2", "--out", "model.json", data=AS_SAVED["no header"])
    expected = mf.load("model.json").predict(FAITHFUL).tolist()
    assert printed_labels(run("predict", "model.json", "data.csv")) == expected
    wider = AS_SAVED["row numbers and text"]
    assert "no names to match" in run("predict", "model.json", "data.csv", data=wider)[2]


def test_predict_reads_what_sample_prints(run):
    kinds = ["-x", "+y", "NA"]
    person = {"=size": mf.Normal(0, 1), "2019": mf.Categorical([0.3, 0.3, 0.4], kinds)}
    mf.save(model := mf.Mixture([mf.Product(person)]), "model.json")
    printed = run("sample", "model.json", "-n", "30")[1]
    assert printed_labels(run("predict", "model.json", "data.csv", data=printed)) == [0] * 30
    table = for_model(Sheet(Path("data.csv"), Hints(), model.columns), model)
    assert table["2019"].to_pylist() == model.sample(30, 0)[:, 1].tolist()


def test_booleans_are_alike_in_csv_and_parquet(run):
    long = FAITHFUL[:, 0] > 3
    files = [
        parquet(waiting=FAITHFUL[:, 1], long=long),
        "waiting,long\n" + "\n".join(map("{},{}".format, FAITHFUL[:, 1], long)),
    ]
    options = ["fit", "data.csv", "-k", "1", "--out", "model.json", "--family"]
    for fitted, other in (files, files[::-1]):
        assert "Bernoulli" in run(*options, "auto", data=fitted)[1]
        assert printed_labels(run("predict", "model.json", "data.csv", data=other)) == [0] * 272
    assert run(*options, "bernoulli", data=parquet(long=long))[0] == 0
    assert mf.load("model.json").components[0].p == pytest.approx(long.mean())


def test_levels_that_are_partly_numbers(run):
    options = ["fit", "data.csv", "-k", "1", "--family", "auto"]
    status, out, err = run(*options, data="children\n" + "3+\n1\n2\n" * 9)
    assert (status, "p[3+]" in out, "27 observations" in out) == (0, True, True), err
    assert "line 2: 'l'" in run(*options, data="n,m\nl,1\n" + "1,2\n2,1\n" * 9)[2]


def test_the_model_is_saved_even_if_the_reader_has_gone(tmp_path, monkeypatch):
    def closed(*_, file=None, flush=False):
        if file is None:
            raise BrokenPipeError

    monkeypatch.setattr(commands, "print", closed, raising=False)
    (tmp_path / "data.csv").write_text(FAITHFUL_CSV)
    with pytest.raises(BrokenPipeError):
        commands.fit(tmp_path / "data.csv", k="1..3", out=tmp_path / "m.json")
    assert len(mf.load(tmp_path / "m.json").weights) == 2


def test_spaces_group_thousands_in_a_lone_column_only_if_told(run):
    data, options = "pay\n67 158\n950\n70 098\n", ["fit", "data.csv", "-k", "1"]
    status, _, err = run(*options, data=data)
    assert (status, "line 2: '67 158' may be one number or two" in err) == (1, True)
    assert run(*options, "--delimiter", ";", "--out", "m.json", data=data)[0] == 0
    assert mf.load("m.json").mean() == pytest.approx((67158 + 950 + 70098) / 3)


@pytest.mark.parametrize(("low", "family"), [(0, "Bernoulli"), (1, "Categorical")])
def test_items_get_latent_classes_by_default(low, family, run):
    items = low + (np.random.default_rng(0).random((300, 5)) < [[0.1], [0.9]] * 150)
    data = "a,b,c,d,e\n" + "\n".join(",".join(map(str, row)) for row in items)
    status, out, err = run("fit", "data.csv", "-k", "1..3", "--out", "m.json", data=data)
    assert (status, family in out, "few values in a, b, c, d, e" in err) == (0, True, True)
    assert mf.load("m.json").weights == pytest.approx([0.5, 0.5], abs=0.05)
    assert "Normal" in run("fit", "data.csv", "-k", "1", "--covariance", "diag", data=data)[1]


@pytest.mark.parametrize(("delimiter", "mark"), [(";", ","), ("\t", "."), (",", ".")])
def test_an_assumed_decimal_mark_is_told(delimiter, mark, run):
    rows = (f"{a:.3f}{delimiter}{b:g}".replace(".", mark) for a, b in FAITHFUL)
    data, options = "\n".join([f"a{delimiter}b", *rows]), ["fit", "data.csv", "-k", "1"]
    assert f"taking {mark!r} as the decimal mark in a;" in run(*options, data=data)[2]
    assert "decimal mark" not in run(*options, "--decimal", mark, data=data)[2]


@pytest.mark.parametrize("levels", [("yes", "Yes"), ("caf\u00e9", "cafe\u0301"), ("a b", "a\xa0b")])
def test_levels_that_look_alike_are_told(levels, run):
    data = "answer\n" + "\n".join(["no", *levels] * 5)
    err = run("fit", "data.csv", "-k", "1", "--family", "auto", data=data)[2]
    assert (
        "only by letter case or Unicode form, and are kept apart: {!a} and {!a}".format(*levels)
        in err
    )
