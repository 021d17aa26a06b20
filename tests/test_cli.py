import csv
import io
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest

import mixfit as mf
from mixfit.cli import commands, main
from mixfit.cli.codes import likely_codes
from mixfit.cli.columns import for_model
from mixfit.cli.reading import Sheet
from mixfit.cli.text import Hints

X = mf.datasets.faithful().x
ROWS = [f"{a},{b:g}" for a, b in X]
CLEAN = "\n".join(["eruptions,waiting", *ROWS]) + "\n"
EXPECTED = "log-likelihood -1130.2640"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("warnings.showwarning", None)

    def call(*arguments, data=CLEAN):
        (tmp_path / "data.csv").write_bytes(data if isinstance(data, bytes) else data.encode())
        monkeypatch.setattr(sys, "argv", ["mixfit", *arguments])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code or 0, *capsys.readouterr()

    return call


def parquet(**columns):
    buffer = io.BytesIO()
    pyarrow.parquet.write_table(pa.table(columns), buffer)
    return buffer.getvalue()


def labels(outcome):
    status, out, err = outcome
    assert status == 0, err
    return [int(line.split(",")[0]) for line in out.splitlines()[1:]]


EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
AS_SAVED = {
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": EUROPEAN,
    "decimal commas, no header": EUROPEAN.partition("\n")[2],
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows": CLEAN.replace("eruptions", "durée").encode("cp1252"),
    "titles": "Old Faithful, Wyoming, 1985\nminutes,\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n3.", "\n\n,\n3.") + "\n\n",
    "missing cells": CLEAN + "NA,n/a\n",
    "no header": "\n".join(ROWS),
    "row numbers and text": "\n".join(
        ["id,eruptions,waiting,note", *(f'{i},{row},"a, b"' for i, row in enumerate(ROWS))]
    ),
    "parquet": parquet(eruptions=X[:, 0], waiting=X[:, 1]),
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
            CLEAN.replace("1.8,54", "1.8,fifty", 1),
            "line 3: 'fifty' in column 'waiting' is not a number",
        ),
        ([], CLEAN.replace("1.8,54", "1.8", 1), "line 3: 1 cell, but the table has 2"),
        ([], "", "is empty"),
        ([], CLEAN + "948.677,19284", "total of the others"),
        (["--columns", "wait"], CLEAN, "no column 'wait'"),
        (["-k", "two"], CLEAN, "-k takes"),
        (["--family", "poisson"], CLEAN, "impossible"),
        (["--out", "data.csv"], CLEAN, "it is the data"),
        (["--nonsense"], CLEAN, "No such option"),
        (["-k", "3..1"], CLEAN, "-k takes"),
        (["--plot", "fit.pgf"], CLEAN, "--plot must end in"),
        (["--plot", "fit"], CLEAN, "--plot must end in"),
        (["--plot", "fit.png", "--out", "./fit.png"], CLEAN, "give each its own file"),
        (["--delimiter", "::"], CLEAN, "--delimiter takes"),
        (["--decimal", "x"], CLEAN, "--decimal takes"),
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
    swapped = "\n".join(["WAITING;Eruptions", *(f"{b};{a}" for a, b in X)])
    printed = np.loadtxt(
        io.StringIO(run("predict", "model.json", "data.csv", data=swapped)[1]),
        delimiter=",",
        skiprows=1,
    )
    model = mf.load("model.json")
    np.testing.assert_array_equal(printed, np.c_[model.predict(X), model.predict_proba(X)])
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
    assert labels(run("predict", "model.json", "data.csv", data=data)) == [1, 0, 1, 1, 1]


@pytest.mark.parametrize("gap", ["", '""'])
def test_predict_keeps_the_gaps_of_one_column(gap, run):
    run("fit", "data.csv", "-k", "2", "--columns", "waiting", "--out", "model.json")
    data = f"waiting\n50\n{gap}\n50\n"
    assert labels(run("predict", "model.json", "data.csv", data=data)) == [0, 1, 0]


def test_a_model_from_a_file_with_no_header_goes_by_position(run):
    run("fit", "data.csv", "-k", "2", "--out", "model.json", data=AS_SAVED["no header"])
    expected = mf.load("model.json").predict(X).tolist()
    assert labels(run("predict", "model.json", "data.csv")) == expected
    wider = AS_SAVED["row numbers and text"]
    assert "no names to match" in run("predict", "model.json", "data.csv", data=wider)[2]


def test_predict_reads_what_sample_prints(run):
    kinds = ["-x", "+y", "NA"]
    person = {"=size": mf.Normal(0, 1), "2019": mf.Categorical([0.3, 0.3, 0.4], kinds)}
    mf.save(model := mf.Mixture([mf.Product(person)]), "model.json")
    printed = run("sample", "model.json", "-n", "30")[1]
    assert labels(run("predict", "model.json", "data.csv", data=printed)) == [0] * 30
    table = for_model(Sheet(Path("data.csv"), Hints(), model.columns), model)
    assert table["2019"].to_pylist() == model.sample(30, 0)[:, 1].tolist()


def test_booleans_are_alike_in_csv_and_parquet(run):
    long = X[:, 0] > 3
    files = [
        parquet(waiting=X[:, 1], long=long),
        "waiting,long\n" + "\n".join(map("{},{}".format, X[:, 1], long)),
    ]
    options = ["fit", "data.csv", "-k", "1", "--out", "model.json", "--family"]
    for fitted, other in (files, files[::-1]):
        assert "Bernoulli" in run(*options, "auto", data=fitted)[1]
        assert labels(run("predict", "model.json", "data.csv", data=other)) == [0] * 272
    assert run(*options, "bernoulli", data=parquet(long=long))[0] == 0
    assert mf.load("model.json").components[0].p == pytest.approx(long.mean())


def test_levels_that_are_partly_numbers(run):
    options = ["fit", "data.csv", "-k", "1", "--family", "auto"]
    status, out, err = run(*options, data="children\n" + "3+\n1\n2\n" * 9)
    assert (status, "p[3+]" in out, "27 observations" in out) == (0, True, True), err
    assert "line 2: 'l'" in run(*options, data="n,m\nl,1\n" + "1,2\n2,1\n" * 9)[2]


def test_text_cannot_become_a_formula(run):
    data = "=size,kind\n" + "\n".join(f"{a},{'=1+1' if a > 3 else '@x'}" for a in X[:, 0])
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


def test_the_model_is_saved_even_if_the_reader_has_gone(tmp_path, monkeypatch):
    def closed(*_, file=None, flush=False):
        if file is None:
            raise BrokenPipeError

    monkeypatch.setattr(commands, "print", closed, raising=False)
    (tmp_path / "data.csv").write_text(CLEAN)
    with pytest.raises(BrokenPipeError):
        commands.fit(tmp_path / "data.csv", k="1..3", out=tmp_path / "m.json")
    assert len(mf.load(tmp_path / "m.json").weights) == 2


def test_sample_keeps_every_digit_of_a_count(run):
    mf.save(model := mf.Poisson(1e17), "m.json")
    assert run("sample", "m.json", "-n", "9")[1].split()[1:] == [*map(str, model.sample(9, 0))]


def test_a_code_for_missing_gets_a_message(run):
    data, options = CLEAN + "-999,60\n-999.0,80\n", ["fit", "data.csv", "-k", "1"]
    status, _, err = run(*options, data=data)
    assert (status, "column 'eruptions'; if it means missing, say --na -999" in err) == (1, True)
    assert run(*options, "--keep-codes", data=data)[0] == 0
    coded = run(*options, "--na", "-999", "--out", "m.json", data=data)
    assert coded == run(*options, data=CLEAN + ",60\n,80\n")
    assert "warning: -999 repeats" in run("predict", "m.json", "data.csv", data=data)[2]
    assert run("predict", "m.json", "data.csv", "--na", "-999", data=data)[2] == ""


@pytest.mark.parametrize(
    ("values", "extra", "codes"),
    [
        (X[:, 1], [-999, 999] * 2, [-999, 999]),
        (X[:, 1], [998, 999] * 2, [998, 999]),
        (X[:, 1], [-32768] * 2, [-32768]),
        (X[:, 1] * 1000, [-99] * 2, [-99]),
        ([1, 2] * 9, [9] * 2, [9]),
        (X[:, 0], [7777, 9999] * 2, [7777, 9999]),
        (X[:, 0], [-888, -777] * 2, [-888, -777]),
        (X[:, 0] - 3, [-99.9] * 2, [-99.9]),
        *(([1, 2, 3, 4, 5] * 9, [code] * 2, [code]) for code in (9, 77, -1)),
        ([*range(1, 10)] * 9, [99] * 2, [99]),
        *((X[:, 1], [code] * 2, [code]) for code in (-1000, 255, 65535, -999.25, 1e20)),
        (X[:, 1], [-2000, -1000, 255] * 2, [-2000, -1000, 255]),
        ([0, 1] * 9, [255] * 2, [255]),
        ([*range(1, 8)] * 9, [255] * 2, [255]),
        (np.r_[X[:, 1], [0] * 50], [-1000] * 2, [-1000]),
        (np.arange(200), [255] * 50, []),
        ([1, 10, 100] * 9, [1000] * 9, []),
        (X[:, 1], [1000, 1001, 1002] * 2, []),
        (X[:, 1], [255], []),
        ([1, 3] * 9, [9] * 9, []),
        ([1.99, 2.99] * 9, [9.99] * 9, []),
        ([0, 1] * 9, [-1] * 9, []),
        ([], [], []),
        (X[:, 1], [99] * 2, []),
        (X[:, 1], [-999], []),
        (X[:, 1] + 1000, [0] * 50, []),
        ([1, 2] * 9, [50] * 9, []),
    ],
)
def test_what_is_taken_for_a_code(values, extra, codes):
    assert likely_codes(np.r_[values, extra, np.nan]) == codes


@pytest.mark.parametrize("names", ["a,b,c,sex", "sex,a,b,c", "a,sex,b,c"])
def test_an_item_leaves_the_other_columns_correlated(names, run):
    rng = np.random.default_rng(0)
    normal = rng.multivariate_normal(np.zeros(3), 0.1 * np.eye(3) + 0.9, 500).round(2)
    rows = np.insert(normal, names.split(",").index("sex"), rng.integers(1, 3, 500), axis=1)
    body = "\n".join(",".join(map("{:g}".format, row)) for row in rows)
    data = f"{names}\n{body}"
    status, _, err = run("fit", "data.csv", "-k", "1..3", "--out", "m.json", data=data)
    assert (status, "poisson" in err) == (0, False)
    assert "sex as Categorical, and a, b, c as one MultivariateNormal" in err
    model = mf.load("m.json")
    assert len(model.weights) == 1
    assert labels(run("predict", "m.json", "data.csv", data=data)) == [0] * 500
    assert (
        f"as {', '.join(model.columns)}, by" in run("predict", "m.json", "data.csv", data=body)[2]
    )


@pytest.mark.parametrize(
    ("values", "advised"), [("0 1 3", True), ("-2 0 2", False), ("1.5 2", False)]
)
def test_poisson_is_advised_only_for_counts(values, advised, run):
    err = run("fit", "data.csv", "-k", "1", data="\n".join(["n", *values.split() * 9]))[2]
    assert ("few values in n" in err, "--family poisson" in err) == (True, advised)


def test_spaces_group_thousands_in_a_lone_column_only_if_told(run):
    data, options = "pay\n67 158\n950\n70 098\n", ["fit", "data.csv", "-k", "1"]
    status, _, err = run(*options, data=data)
    assert (status, "line 2: '67 158' may be one number or two" in err) == (1, True)
    assert run(*options, "--delimiter", ";", "--out", "m.json", data=data)[0] == 0
    assert mf.load("m.json").mean() == pytest.approx((67158 + 950 + 70098) / 3)


def test_a_code_repeats_by_its_weight(run):
    data = "x,n\n1,20\n2,30\n3,10\n99,4\n"
    assert "--na 99" in run("fit", "data.csv", "--weights", "n", data=data)[2]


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
    rows = (f"{a:.3f}{delimiter}{b:g}".replace(".", mark) for a, b in X)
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


def test_a_console_that_lacks_the_letters(run, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", io.TextIOWrapper(console := io.BytesIO(), "ascii"))
        data = CLEAN.replace("waiting", "待ち")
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
