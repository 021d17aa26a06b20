"""Data frames, with their names, types and levels."""

import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import agreement, values
from numpy.testing import assert_allclose, assert_array_equal

import mixfit as mf

FAITHFUL = mf.datasets.faithful()
PAIR = mf.Mixture([mf.MultivariateNormal()] * 2)
every_library = pytest.mark.parametrize(
    "frame",
    [pd.DataFrame, pl.DataFrame, pa.table, pa.record_batch],
    ids=["pandas", "polars", "arrow", "batch"],
)


def arrow_backed(table):
    return pa.table(table).to_pandas(types_mapper=pd.ArrowDtype)


def people():
    rng, old = np.random.default_rng(0), np.arange(600) % 2
    columns = {
        "age": rng.normal(25 + 30 * old, 6).tolist(),
        "smoker": (rng.random(600) < 0.2 + 0.4 * old).tolist(),
        "job": np.where(
            rng.random(600) < 0.1 + 0.8 * old, "<retired>", rng.choice(["clerk", "cook"], 600)
        ).tolist(),
        "visits": rng.poisson(2 + 12 * old).tolist(),
        "income": rng.lognormal(10, 0.8, 600).tolist(),
    }
    for row, cells in enumerate(columns.values()):
        cells[row] = None
    return columns, old


@every_library
def test_names_stay_with_the_model_and_match_columns(frame):
    columns = dict(zip(FAITHFUL.columns, FAITHFUL.x.T, strict=True))
    result = mf.fit(PAIR, frame(columns))
    assert_allclose(values(result.model), values(mf.fit(PAIR, FAITHFUL.x).model))
    assert (
        pickle.loads(pickle.dumps(result.model)).columns
        == result.model.components[0].columns
        == FAITHFUL.columns
    )
    assert "cov[eruptions, waiting]" in result.summary()
    shuffled = frame({"note": ["a"] * 272} | dict(reversed(columns.items())))
    assert_array_equal(result.model.predict(shuffled), result.model.predict(FAITHFUL.x))
    assert mf.standard_errors(result, shuffled)["weights[0]"] > 0
    assert result.model.condition({"waiting": 80}).columns == ("eruptions",)
    assert mf.fit(mf.Normal(), frame(columns)["waiting"]).model.mu == pytest.approx(
        FAITHFUL.x[:, 1].mean()
    )
    with pytest.raises(ValueError, match="no column 'eruptions'"):
        result.model.predict(frame({"waiting": [50.0]}))
    with pytest.warns(mf.DegenerateFitWarning, match="column 'flat' is constant"):
        mf.fit(PAIR, frame(columns | {"flat": np.ones(272)}))


@every_library
def test_mixed_columns_are_clustered_in_one_line(frame):
    columns, old = people()
    result = mf.fit(mf.Mixture([mf.Product()] * 2), frame(columns))
    families = [type(factor).__name__ for factor in result.model.components[0].factors]
    assert families == ["Normal", "Bernoulli", "Categorical", "NegativeBinomial", "LogNormal"]
    assert agreement(result.model.predict(frame(columns)), old) > 0.99
    assert all(word in result.summary() for word in [*families, "job: p[<retired>]"])
    assert "&lt;retired&gt;" in result._repr_html_()
    assert "<retired>" not in result._repr_html_() + result.model._repr_html_()
    filled = result.model.impute(frame(columns))
    assert type(filled) is type(frame(columns))
    assert str(filled["job"][2]) in ("clerk", "cook")
    assert np.isfinite(np.asarray(filled["age"])).all()


@every_library
def test_a_dict_picks_columns_and_levels_are_kept(frame):
    columns, _ = people()
    person = mf.Product({"job": mf.Categorical(), ("income", "age"): mf.MultivariateNormal()})
    model = mf.fit(mf.Mixture([person] * 2), frame(columns)).model
    assert model.columns == ("job", "income", "age")
    assert model.components[0].factors[0].categories == ("<retired>", "clerk", "cook")
    drawn = model.sample(50, 0)
    assert set(drawn[:, 0]) == {"<retired>", "clerk", "cook"}
    assert model.logpdf(drawn)[0] == model.logpdf(list(drawn[0])) > -np.inf
    assert model.marginal("job").pdf(["cook"])[0] == pytest.approx(
        columns["job"].count("cook") / 599, abs=1e-3
    )
    with pytest.raises(ValueError, match="column 'job' has the level 'pilot'"):
        model.predict(frame({"age": [30.0], "job": ["pilot"], "income": [1e4]}))
    with pytest.raises(TypeError, match="column 'job' holds text"):
        mf.fit(PAIR, frame(columns))


def test_pandas_types():
    table = pd.DataFrame(
        {"n": pd.array([1, None, 3], "Int64"), "grade": pd.Categorical([2, 5, 2])}, index=[7, 3, 5]
    )
    model = mf.fit(mf.Product([mf.Poisson(), mf.Categorical()]), table).model
    assert (model.factors[0].rate, model.factors[1].categories) == (2, (2, 5))
    assert model.impute(table)["n"].to_dict() == {7: 1, 3: 2, 5: 3}
    with pytest.raises(TypeError, match="'when' holds Datetime"):
        mf.fit(mf.Product(), table.assign(when=pd.Timestamp(0)))
    with pytest.raises(TypeError, match="'oops' in row 1"):
        mf.fit(mf.Normal(), pd.DataFrame({"x": [1.0, "oops", 2.0]}))


@pytest.mark.parametrize("odd", ["", 0, None])
def test_one_odd_label_leaves_the_others_matched_by_name(odd):
    table = pd.DataFrame(FAITHFUL.x, columns=FAITHFUL.columns)
    model = mf.fit(PAIR, table).model
    swapped = table[["waiting", "eruptions"]]
    extra = pd.concat([pd.DataFrame({odd: np.arange(272)}), swapped], axis=1)
    assert_array_equal(model.logpdf(extra), model.logpdf(table))
    with pytest.raises(ValueError, match="no column 'eruptions'"):
        model.logpdf(swapped.set_axis(["waiting", odd], axis=1))


def test_labels_that_are_numbers():
    table = pd.DataFrame({"a": [1.0, 2, 6], 2019: [4, np.nan, 6]})
    model = mf.fit(mf.Product([mf.Normal()] * 2), table).model
    assert model.columns == ("a", "2019")
    assert model.impute(table[[2019, "a"]]).to_dict("list") == {2019: [4, 5, 6], "a": [1, 2, 6]}
    assert model.impute(pd.DataFrame(table.to_numpy()))[1].tolist() == [4, 5, 6]


@pytest.mark.parametrize("series", [pd.Series, pl.Series], ids=["pandas", "polars"])
def test_the_name_of_a_series_is_checked(series):
    model = mf.fit(mf.Normal(), series([1.0, 3.0]).rename("a")).model
    assert model.logpdf(series([2.0]))[0] == model.logpdf(2.0)
    assert model.impute(series([2.0, None]).rename("a")).to_list() == [2, 2]
    with pytest.raises(ValueError, match="no column 'a'"):
        model.logpdf(series([2.0]).rename("b"))


@pytest.mark.parametrize(
    "convert",
    [pd.DataFrame, pl.from_pandas, pa.table, arrow_backed],
    ids=["pandas", "polars", "arrow", "arrow_backed"],
)
def test_impute_keeps_the_types_of_columns(convert):
    table = pd.DataFrame(
        {
            "smoker": pd.array([True, None, True, False], "boolean"),
            "job": pd.Categorical(["cook", None, "cook", "clerk"], ["cook", "pilot", "clerk"]),
            "name": ["a", None, "a", "b"],
            "visits": pd.array([1, None, 2, 3], "Int16"),
            "age": np.array([1, np.nan, 2, 3], np.float32),
        }
    )
    factors = [mf.Bernoulli(), mf.Categorical(), mf.Categorical(), mf.Poisson(), mf.Normal()]
    model = mf.fit(mf.Product(factors), x := convert(table)).model
    filled = model.impute(x)
    assert [list(cells)[1] for cells in pa.table(filled).to_pydict().values()] == (
        [True, "cook", "a", 2, 2]
    )
    assert pa.table(filled).schema.types == pa.table(x).schema.types
    halves = mf.Poisson(2.5).impute(convert(table[["visits"]]))
    assert pa.table(halves)["visits"].to_pylist() == [1, 2.5, 2, 3]


@every_library
def test_a_column_of_nulls_is_missing(frame):
    model = mf.Product({"age": mf.Normal(30, 5), "job": mf.Categorical([0.3, 0.7], ["a", "b"])})
    for name, other in [("age", "job"), ("job", "age")]:
        full = {"age": [30.0], "job": ["b"]}
        x = frame(full | {name: [None]})
        assert_allclose(model.logpdf(x), model.marginal(other).logpdf(full[other]))
        assert pa.table(model.impute(x)).to_pydict() == full


def test_two_levels_of_labels_are_names():
    labels = pd.MultiIndex.from_tuples([("eruption", "length"), ("eruption", "wait")])
    table = pd.DataFrame(FAITHFUL.x, columns=labels)
    model = mf.fit(PAIR, table).model
    assert model.columns == ("('eruption', 'length')", "('eruption', 'wait')")
    swapped = table.iloc[:, ::-1].copy()
    assert_array_equal(model.logpdf(swapped), model.logpdf(FAITHFUL.x))
    swapped.iloc[0, 0] = np.nan
    filled = model.impute(swapped)
    assert list(filled.columns) == list(swapped.columns)
    assert filled.iloc[0, 0] == model.impute([FAITHFUL.x[0, 0], np.nan])[1]
    with pytest.raises(ValueError, match="no column"):
        model.logpdf(table.rename(columns={"wait": "pause"}))


@pytest.mark.parametrize("order", [["low", "mid", "unused", "high"], [5, 3, 4, 1]], ids=str)
@pytest.mark.parametrize("convert", [pd.DataFrame, pa.table, pa.record_batch, arrow_backed])
def test_ordered_categories_keep_their_order(convert, order):
    table = pd.DataFrame({"grade": pd.Categorical.from_codes([3, 0, -1, 1, 0], order, True)})
    model = mf.fit(mf.Categorical(), x := convert(table)).model
    assert model.categories == (order[0], order[1], order[3])
    assert_allclose(model.p, [0.5, 0.25, 0.25])
    filled = pa.table(model.impute(x))["grade"].combine_chunks()
    assert (filled.dictionary.to_pylist(), filled.type.ordered) == (order, True)
    assert filled.indices.to_pylist() == [3, 0, 0, 1, 0]


def test_the_order_of_an_enum_and_of_partitions():
    order, cells = ("low", "mid", "high"), ["high", "high", "mid", "mid", "low", "low"]
    ordered = pd.Series(pd.Categorical(cells, order, ordered=True), name="grade")
    for x in (pl.Series(cells, dtype=pl.Enum(order)), dd.from_pandas(ordered, npartitions=3)):
        assert mf.fit(mf.Categorical(), x).model.categories == order
    unordered = mf.fit(mf.Categorical(), ordered.cat.as_unordered()).model
    assert unordered.categories == ("high", "low", "mid")


def test_a_mean_between_arrows_categories():
    column = pa.array([1, None, 2]).dictionary_encode()
    for x in (pa.table({"n": column}), arrow_backed({"n": column})):
        assert pa.table(mf.Poisson(1.5).impute(x))["n"].to_pylist() == [1, 1.5, 2]


def test_binned_columns_are_levels():
    table = pd.DataFrame({"wait": pd.cut(FAITHFUL.x[:, 1], [50, 70, 100])})
    model = mf.fit(mf.Product(), table).model
    assert model.factors[0].categories == ("(50, 70]", "(70, 100]")
    filled = model.impute(table)["wait"]
    assert (filled.dtype, filled.isna().any()) == (table["wait"].dtype, False)


def test_levels_that_doubles_would_merge_are_refused():
    codes = pd.Series([2**53, 2**53 + 1, 5] * 5, name="code")
    for x in (codes, codes.astype("category"), codes.to_numpy()):
        with pytest.raises(ValueError, match="convert it to text"):
            mf.fit(mf.Categorical(), x)
    with pytest.raises(ValueError, match="must be text"):
        mf.Categorical([0.5, 0.5], [2**53, 2**53 + 1])
    assert len(mf.fit(mf.Categorical(), codes.astype(str)).model.categories) == 3
