"""Numbers such as -999 that stand for a missing cell."""

import numpy as np
import pytest
from helpers import printed_labels
from models import FAITHFUL, FAITHFUL_CSV

import mixfit as mf
from mixfit.cli.codes import likely_codes


def test_a_code_for_missing_gets_a_message(run):
    data, options = FAITHFUL_CSV + "-999,60\n-999.0,80\n", ["fit", "data.csv", "-k", "1"]
    status, _, err = run(*options, data=data)
    assert (status, "column 'eruptions'; if it means missing, say --na -999" in err) == (1, True)
    assert run(*options, "--keep-codes", data=data)[0] == 0
    coded = run(*options, "--na", "-999", "--out", "m.json", data=data)
    assert coded == run(*options, data=FAITHFUL_CSV + ",60\n,80\n")
    assert "warning: -999 repeats" in run("predict", "m.json", "data.csv", data=data)[2]
    assert run("predict", "m.json", "data.csv", "--na", "-999", data=data)[2] == ""


@pytest.mark.parametrize(
    ("values", "extra", "codes"),
    [
        (FAITHFUL[:, 1], [-999, 999] * 2, [-999, 999]),
        (FAITHFUL[:, 1], [998, 999] * 2, [998, 999]),
        (FAITHFUL[:, 1], [-32768] * 2, [-32768]),
        (FAITHFUL[:, 1] * 1000, [-99] * 2, [-99]),
        ([1, 2] * 9, [9] * 2, [9]),
        (FAITHFUL[:, 0], [7777, 9999] * 2, [7777, 9999]),
        (FAITHFUL[:, 0], [-888, -777] * 2, [-888, -777]),
        (FAITHFUL[:, 0] - 3, [-99.9] * 2, [-99.9]),
        *(([1, 2, 3, 4, 5] * 9, [code] * 2, [code]) for code in (9, 77, -1)),
        ([*range(1, 10)] * 9, [99] * 2, [99]),
        *((FAITHFUL[:, 1], [code] * 2, [code]) for code in (-1000, 255, 65535, -999.25, 1e20)),
        (FAITHFUL[:, 1], [-2000, -1000, 255] * 2, [-2000, -1000, 255]),
        ([0, 1] * 9, [255] * 2, [255]),
        ([*range(1, 8)] * 9, [255] * 2, [255]),
        (np.r_[FAITHFUL[:, 1], [0] * 50], [-1000] * 2, [-1000]),
        (np.arange(200), [255] * 50, []),
        ([1, 10, 100] * 9, [1000] * 9, []),
        (FAITHFUL[:, 1], [1000, 1001, 1002] * 2, []),
        (FAITHFUL[:, 1], [255], []),
        ([1, 3] * 9, [9] * 9, []),
        ([1.99, 2.99] * 9, [9.99] * 9, []),
        ([0, 1] * 9, [-1] * 9, []),
        ([], [], []),
        (FAITHFUL[:, 1], [99] * 2, []),
        (FAITHFUL[:, 1], [-999], []),
        (FAITHFUL[:, 1] + 1000, [0] * 50, []),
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
    assert printed_labels(run("predict", "m.json", "data.csv", data=data)) == [0] * 500
    assert (
        f"as {', '.join(model.columns)}, by" in run("predict", "m.json", "data.csv", data=body)[2]
    )


@pytest.mark.parametrize(
    ("values", "advised"), [("0 1 3", True), ("-2 0 2", False), ("1.5 2", False)]
)
def test_poisson_is_advised_only_for_counts(values, advised, run):
    err = run("fit", "data.csv", "-k", "1", data="\n".join(["n", *values.split() * 9]))[2]
    assert ("few values in n" in err, "--family poisson" in err) == (True, advised)


def test_a_code_repeats_by_its_weight(run):
    data = "x,n\n1,20\n2,30\n3,10\n99,4\n"
    assert "--na 99" in run("fit", "data.csv", "--weights", "n", data=data)[2]
