"""`--formula`, `--mixing` and `--groups`."""

import io

import numpy as np
import pandas as pd
import pytest
import regressions

import mixfit as mf


def csv(case):
    return case.beside["covariates"].to_csv(index=False)


def options_for(case):
    record, first = case.record, case.record["components"][0]
    given = {
        "-k": str(len(record["components"])),
        "--offset": first["offset"],
        "--groups": record["group_column"],
        "--mixing": " + ".join(record["weight_terms"] or ()),
    }
    if first["terms"]:
        given["--formula"] = f"{first['response']} ~ {' + '.join(first['terms'])}"
        given["--family"] = first["family"]
    else:
        given |= {"--columns": ",".join(first["response"]), "--family": "categorical"}
    return [word for pair in given.items() if pair[1] for word in pair]


@pytest.mark.parametrize(
    "name", ["co2_lines", "chickweight_trajectories", "seizure_offset", "cheating_gpa"]
)
def test_reference_fits_and_their_predictions(run, name):
    case = regressions.load(name)
    outputs = "--out", "m.json", "--plot", "fit.png"
    status, out, err = run("fit", "data.csv", *options_for(case), *outputs, data=csv(case))
    assert status == 0, err
    loglik = float(out.partition("log-likelihood")[2].split()[0])
    assert loglik == pytest.approx(case.expected["loglik"], abs=0.01)
    groups = ["--groups", column] if (column := case.record["group_column"]) else []
    printed = pd.read_csv(
        io.StringIO(run("predict", "m.json", "data.csv", *groups, data=csv(case))[1])
    )
    np.testing.assert_array_equal(printed.label, mf.load("m.json").predict(case.x, **case.beside))


def test_new_rows_need_no_response(run):
    case = regressions.load("co2_lines")
    run("fit", "data.csv", *options_for(case), "--out", "m.json", data=csv(case))
    (term,), model = case.record["components"][0]["terms"], mf.load("m.json")
    new = f"{term.upper()}\n10\n20\n"
    printed = pd.read_csv(io.StringIO(run("predict", "m.json", "data.csv", data=new)[1]))
    np.testing.assert_allclose(printed["mean"], model.mean({term: [10, 20]}))
    assert run("sample", "m.json", "--covariates", "data.csv", data=new)[1].count("\n") == 3
    assert "needs --covariates" in run("sample", "m.json")[2]


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ z", "line 3: column 'z' is empty"),
        ("y ~ w", "no column 'w'"),
        ("z", "needs both sides"),
        ("y ~ print(z)", "a formula may use"),
    ],
)
def test_faults_are_named(run, formula, message):
    status, _, err = run("fit", "data.csv", "--formula", formula, data="y,z\n1,2\n2,\n4,3\n3.5,7\n")
    assert status == 1
    assert message in err
