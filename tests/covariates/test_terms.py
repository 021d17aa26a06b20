"""Covariates as users give them, formulas, and what is wrong with them."""

import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mixfit as mf

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {"a": RNG.uniform(1, 9, 300), "b": RNG.normal(size=300), "site": RNG.choice([*"xyz"], 300)}
)
KIND = RNG.random(300) < 0.5
Y = np.where(KIND, FRAME.a, 12 - FRAME.a) + (FRAME.site == "y") + RNG.normal(0, 0.4, 300)
COUNTS = RNG.poisson(np.exp(np.where(KIND, 0.4 * FRAME.a, 1)))


def lines(terms, y=Y, covariates=FRAME, family=mf.Normal, k=2, **options):
    return mf.fit(mf.Mixture([family(mf.Linear(terms, **options))] * k), y, covariates=covariates)


@pytest.mark.parametrize(
    "form",
    [pl.from_pandas, pa.table, lambda frame: frame.to_dict("list")],
    ids=["pl", "pa", "dict"],
)
def test_any_table_serves(form):
    assert lines(["a", "site"], Y, form(FRAME)).model == lines(["a", "site"]).model


def test_numbers_all_columns_and_formulas_agree():
    expected = lines(["a", "b"]).loglik
    assert lines([0, 1], covariates=FRAME[["a", "b"]].to_numpy()).loglik == pytest.approx(expected)
    assert lines(None, covariates=FRAME[["a", "b"]]).loglik == pytest.approx(expected)
    assert lines("a + b").loglik == pytest.approx(expected)


def test_levels_and_interactions_are_coded_against_the_first():
    y, z = 1.0 * (FRAME.site == "y"), 1.0 * (FRAME.site == "z")
    columns = np.c_[np.ones(300), FRAME.a, y, z, FRAME.a * y, FRAME.a * z]
    mu = lines("a * site", k=1).model.components[0].mu
    assert mu.names[:4] == ("Intercept", "a", "site[T.y]", "site[T.z]")
    np.testing.assert_allclose(mu.coef, np.linalg.lstsq(columns, Y)[0])


@pytest.mark.parametrize(
    "formula",
    [
        "bs(a, df=5)",
        "cr(a, df=4) - 1",
        "cr(a, df=3)",
        "cc(a, df=3)",
        "poly(a, 3)",
        "scale(a) * C(site)",
        "log(a) + np.sqrt(a)",
    ],
)
def test_new_rows_are_read_with_the_levels_and_knots_of_the_fit(formula, tmp_path):
    model = lines(formula).model
    mf.save(model, tmp_path / "model.json")
    few = FRAME[FRAME.site == "z"][:3]
    for own in (model, mf.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_allclose(own.mean(few), model.mean(FRAME)[few.index])


@pytest.mark.parametrize("dtype", ["int16", "int32", "int64", "float32"])
def test_arithmetic_is_in_doubles(dtype):
    whole = FRAME.assign(a=(FRAME.a * 3000).round())
    first, second = (
        lines("a + I(a**5)", covariates=own) for own in (whole, whole.astype({"a": dtype}))
    )
    assert second.loglik == first.loglik


def test_categories_keep_their_declared_order():
    declared = FRAME.assign(site=pd.Categorical(FRAME.site, [*"zwxy"]))
    assert lines("site", covariates=declared).model.components[0].mu.names[1:] == (
        "site[T.x]",
        "site[T.y]",
    )


@pytest.mark.parametrize("terms", [["size"], "size", "C(size)"])
def test_numbers_that_were_categories_may_come_back_plain(terms):
    frame = pd.DataFrame({"size": pd.Categorical(RNG.choice([4, 6, 8], 300))})
    model = lines(terms, covariates=frame, k=1).model
    assert model.components[0].mu.names[1].endswith("[T.6]")
    assert model.at({"size": 6}).mean() == pytest.approx(Y[frame["size"] == 6].mean())


def test_rows_and_columns_that_may_not_match_are_refused():
    model = lines(None, covariates=FRAME[["a", "b"]].to_numpy()).model
    with pytest.raises(ValueError, match="takes 2 covariates, not 3"):
        model.mean(np.ones((4, 3)))
    with pytest.raises(ValueError, match="different indexes"):
        lines("a + b").model.mean({"a": FRAME.a, "b": FRAME.b[::-1]})
    with pytest.raises(ValueError, match="x and sample_weight have different indexes"):
        mf.fit(mf.Normal(mf.Linear("a")), Y, FRAME.a[::-1], covariates=FRAME)


def test_whole_labels_are_names():
    labelled = FRAME[["a", "b"]].set_axis([1, 2], axis=1)
    assert lines([1], covariates=labelled).loglik == pytest.approx(lines(["a"]).loglik)


@pytest.mark.parametrize("seed", range(4))
def test_separation_names_the_component_as_it_is_returned(seed):
    who = np.arange(300) // 15
    y = np.where(who % 2, FRAME.b > -1, np.random.default_rng(0).random(300) < 0.2)
    logits = mf.Mixture([mf.Bernoulli(mf.Linear(["b"]))] * 2)
    with pytest.warns(UserWarning, match="'b' separates.* component 1"):
        mf.fit(logits, y, covariates=FRAME, groups=who, rng=seed)


def test_a_new_level_is_named():
    with pytest.raises(ValueError, match="site has the level 'w'"):
        lines("a + site").model.mean({"a": 1, "site": "w"})


@pytest.mark.parametrize(
    "term",
    ["open('{}', 'w')", "I(a.to_csv('{}'))", "np.save('{}', a)", "I([open('{}', 'w') for _ in a])"],
)
def test_a_loaded_formula_runs_no_code(term, tmp_path):
    mf.save(lines("a").model, path := tmp_path / "model.json")
    text = json.dumps(term.format(tmp_path / "ran"))
    assert '"text": "a"' in path.read_text()
    path.write_text(path.read_text().replace('"text": "a"', f'"text": {text}'))
    with pytest.raises(ValueError, match="a formula may use"):
        mf.load(path).mean(FRAME)
    assert [*tmp_path.iterdir()] == [path]


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.floats(-2100, 2100), st.floats(-6, 6), st.sampled_from([mf.Normal, mf.Poisson]))
def test_a_covariates_origin_and_unit_change_only_its_coefficients(shift, power, family):
    y = Y if family is mf.Normal else COUNTS
    moved = FRAME.assign(a=(FRAME.a + shift) * 10**power)
    first, second = (lines("a + I(a**2)", y, own, family) for own in (FRAME, moved))
    assert second.loglik == pytest.approx(first.loglik, abs=1e-3)
    np.testing.assert_allclose(
        second.model.predict_proba(y, covariates=moved),
        first.model.predict_proba(y, covariates=FRAME),
        atol=1e-2,
    )


def test_errors_of_the_square_do_not_depend_on_the_origin():
    first, second = (
        mf.standard_errors(lines("a + I(a**2)", covariates=own), Y, covariates=own)
        for own in (FRAME, FRAME.assign(a=FRAME.a + 2000))
    )
    key = "components[0].mu[I(a ** 2)]"
    assert second[key] == pytest.approx(first[key], rel=1e-3)


@pytest.mark.parametrize(
    ("terms", "covariates", "message"),
    [
        (["a", "b", "c"], FRAME.assign(c=FRAME.a - FRAME.b), "'c' .* collinear with 'a', 'b'"),
        (["a", "c"], FRAME.assign(c=7.0), "'c' .* is constant"),
        (["a", "c"], FRAME, "no column 'c'"),
        ("a + c", FRAME, "no column 'c'"),
        (["a"], FRAME.assign(a=FRAME.a.mask(FRAME.index == 4)), "'a' is missing in row 4"),
        ("site", FRAME.assign(site=FRAME.site.mask(FRAME.index == 4)), "'site' is missing in row"),
        ("log(b)", FRAME, r"'log\(b\)' is nan in row"),
        (["a"], FRAME[1:], "'a' has shape .* 300 rows"),
        (["a"], FRAME[::-1], "different indexes"),
        (["a"], None, "pass covariates="),
        (None, FRAME.assign(y=Y), "include the response 'y'"),
        (".", FRAME, "name each term"),
        ("log(a.b)", FRAME, "write `a.b`"),
        ("y ~ a", FRAME, "only the right side"),
    ],
)
def test_bad_covariates_are_named(terms, covariates, message):
    with pytest.raises(ValueError, match=message):
        lines(terms, Y.rename("y"), covariates)


def test_covariates_that_nothing_reads_are_refused():
    with pytest.raises(ValueError, match="no parameter depends on them"):
        mf.fit(mf.Mixture([mf.Normal()] * 2), Y, covariates=FRAME)


@pytest.mark.parametrize(
    ("family", "y", "term"),
    [
        (mf.Bernoulli, 1 * (FRAME.b > 0), "'b'"),
        (mf.Bernoulli, KIND | (FRAME.site == "z"), r"'site\[T.z\]'"),
        (mf.Poisson, COUNTS * (FRAME.site != "y"), r"'site\[T.y\]'"),
    ],
)
def test_separation_is_finite_and_names_its_term(family, y, term):
    with pytest.warns(UserWarning, match=f"{term} separates"):
        model = mf.fit(family(mf.Linear("a + b + site")), y, covariates=FRAME).model
    assert np.isfinite(model.logpdf(y, covariates=FRAME)).all()


def test_separation_in_the_weights():
    y = RNG.normal(20.0 * (FRAME.b > 0))
    with pytest.warns(UserWarning, match="'b' separates the outcomes for the weights"):
        result = mf.fit(mf.Mixture([mf.Normal()] * 2, mf.Linear(["a", "b"])), y, covariates=FRAME)
    assert np.isfinite(result.model.weights.coef).all()
