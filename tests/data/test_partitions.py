"""Fits of Dask collections equal those in memory."""

import os
import pickle
import signal

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from helpers import OwnNormal, SummarizingNormal, agreement, assert_same_fit, blobs, iterate, values
from models import COMPOSITES, FAMILIES, elliptical
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import mixfit as mf
from mixfit.data import partitions

MODELS = FAMILIES | COMPOSITES | {"SciPy": mf.Mixture([stats.gumbel_r(), stats.logistic(5)])}
NORMALS = mf.Mixture([mf.MultivariateNormal()] * 3)


def uneven(x):
    """In partitions of which two are empty and one has a single row."""
    return da.from_array(x, ((0, len(x) // 3, 1, 0, len(x) - len(x) // 3 - 1), *[1] * (x.ndim - 1)))


@pytest.fixture
def sorted_blobs(rng):
    return blobs(rng, [[0, 0], [7, 0], [0, 7]], [40_000, 20_000, 600])


@pytest.mark.parametrize("name", MODELS)
def test_every_family(name, rng):
    model = MODELS[name]
    x, weights = model.sample(900, rng), rng.integers(0, 4, 900) / 2
    weights[300] = 0  # a whole partition
    tolerance = 1e-6 if name in ("SciPy", "NegativeBinomial", "BetaBinomial") else 1e-9
    ours = iterate(model, uneven(x), 2, da.from_array(weights, 250))
    assert_same_fit(ours, iterate(model, x, 2, weights), tolerance)


def test_missing_cells(rng):
    x = (model := elliptical(mf.MultivariateT)).sample(900, rng)
    x[:300, 0], x[300], x[500, 1:] = np.nan, np.nan, np.nan
    assert_same_fit(iterate(model, uneven(x), 3), iterate(model, x, 3))


def test_many_partitions_and_reading_anew_each_pass(rng, monkeypatch):
    monkeypatch.setattr(partitions, "_LOCAL_BYTES", 0)
    x = np.round((model := FAMILIES["Laplace"]).sample(20_000, rng))
    assert_same_fit(iterate(model, da.from_array(x, 500), 2), iterate(model, x, 2))


def test_the_default_fit_of_sorted_rows_is_that_in_memory(sorted_blobs):
    x, truth = sorted_blobs
    result = mf.fit(NORMALS, uneven(x))
    assert_same_fit(result, mf.fit(NORMALS, x), 1e-8)
    assert agreement(result.model.predict(x), truth) > 0.99


def test_stochastic_em_is_seeded(sorted_blobs):
    x, start = sorted_blobs[0][::20], mf.fit(NORMALS, sorted_blobs[0][::50]).model
    fits = [iterate(start, uneven(x), 5, method=mf.StochasticEM(), rng=seed) for seed in (0, 0, 1)]
    assert_array_equal(fits[0].history, fits[1].history)
    assert not np.array_equal(fits[0].history, fits[2].history)
    assert fits[2].loglik == pytest.approx(mf.fit(start, x).loglik, abs=5)


def test_select():
    x = mf.datasets.faithful().x
    ours, expected = (mf.select(mf.MultivariateNormal(), y, k=[1, 2, 3]) for y in (uneven(x), x))
    assert [r["bic"] for r in ours.table] == pytest.approx([r["bic"] for r in expected.table])


def test_parquet_with_text_nulls_and_weights(tmp_path, rng):
    frame = pd.DataFrame({"size": np.r_[rng.normal(0, 1, 300), rng.normal(5, 1, 300)]})
    frame["kind"] = [*rng.choice(["a", "b"], 300), *rng.choice(["b", "c", None], 300)]
    frame["count"] = rng.integers(0, 3, 600)
    dd.from_pandas(frame, npartitions=4).to_parquet(tmp_path)
    lazy, model = dd.read_parquet(tmp_path), mf.Mixture([mf.Product()] * 2)
    ours, expected = (mf.fit(model, f[["size", "kind"]], f["count"]) for f in (lazy, frame))
    assert_same_fit(ours, expected, 1e-7)
    assert ours.model.components[0].factors[1].categories == ("a", "b", "c")
    some = lazy[lazy["size"] > 3.5][["kind", "size"]]  # which leaves partitions empty
    labelled = some.assign(label=ours.model.predict(some)).compute()
    assert_array_equal(labelled["label"], ours.model.predict(labelled))
    assert_allclose(ours.model.predict_proba(some).compute(), ours.model.predict_proba(labelled))


def test_weights_stay_with_the_rows_of_a_shuffled_frame(rng):
    x = (model := FAMILIES["Normal"]).sample(4000, rng)
    frame = pd.DataFrame(
        {"x": x, "w": np.where(x > 1, 5.0, 1.0), "key": rng.integers(50, size=4000)}
    )
    lazy = dd.from_pandas(frame, npartitions=8).shuffle("key")
    assert_same_fit(iterate(model, lazy["x"], 2, lazy["w"]), iterate(model, x, 2, frame["w"]))


def test_thinned_levels_lose_neither_a_category_nor_an_end(rng):
    codes = rng.permutation(9000)
    assert len(mf.fit(mf.Categorical(), uneven(codes)).model.p) == 9000
    x = mf.Mixture([mf.Normal(0, 3), mf.Uniform(1, 2)], [0.7, 0.3]).sample(40_000, rng)
    model = mf.Mixture([mf.Normal(), mf.Uniform()])
    assert mf.fit(model, da.from_array(x, 20_000)).loglik > mf.fit(model, x).loglik - 0.5


def test_a_transformed_scipy_variable_travels(rng):
    model = mf.Mixture([stats.truncate(stats.Normal(mu=1.0, sigma=2.0), 0, 9)])
    x = model.sample(30, rng)
    assert_allclose(pickle.loads(pickle.dumps(model)).logpdf(x), model.logpdf(x))
    assert iterate(model, uneven(x), 0).loglik == pytest.approx(model.logpdf(x).sum())


def test_a_component_with_statistics_keeps_the_contract_and_its_collapse_is_named(rng):
    mf.testing.check_component(SummarizingNormal(0, 1), rng.normal(size=200))
    x = np.r_[rng.normal(size=300), np.full(30, 60.0)]
    with pytest.warns(mf.DegenerateFitWarning, match="tied"):
        mf.fit(mf.Mixture([mf.Normal(0, 1), SummarizingNormal(60, 0.3)]), x)


def test_zarr(tmp_path, rng):
    x = (model := elliptical()).sample(900, rng)
    da.from_array(x, (200, 2)).to_zarr(str(tmp_path / "x"))
    assert_same_fit(iterate(model, da.from_zarr(str(tmp_path / "x")), 2), iterate(model, x, 2))


@pytest.mark.parametrize("name", ["StudentT", "MultivariateT"])
@pytest.mark.parametrize("call", ["logpdf", "pdf", "predict", "predict_proba", "scale_weights"])
def test_predictions_are_lazy(name, call):
    x, method, read = FAMILIES[name].sample(30, 0), getattr(FAMILIES[name], call), []
    watched = uneven(x).map_blocks(lambda block: read.append(1) or block, meta=x[:0])
    result, expected = method(watched), method(x)
    assert (read, result.shape, result.dtype) == ([], expected.shape, expected.dtype)
    assert_allclose(result.compute(), expected)


def test_a_component_with_statistics_and_one_without(rng):
    x = rng.normal(size=900) + np.repeat([0, 90], 450)
    ours, expected = (mf.Mixture([own(1, 2), own(80, 2)]) for own in (SummarizingNormal, OwnNormal))
    assert_allclose(iterate(ours, uneven(x), 3).history, iterate(expected, x, 3).history)
    with pytest.raises(TypeError, match=r"OwnNormal.m_step needs all the rows.*statistics\("):
        mf.fit(expected, uneven(x))


def test_errors_name_the_row_among_all():
    x = np.arange(1.0, 31)
    with pytest.raises(ValueError, match="inf in row 20, column 0"):
        mf.fit(mf.Normal(), uneven(np.where(x == 21, np.inf, x)))
    with pytest.raises(mf.FitError, match=r"row 20 \(x = -1"):
        mf.fit(mf.Gamma(1, 1), uneven(np.where(x == 21, -1, x)))
    with pytest.raises(ValueError, match="row 20 has -1"):
        mf.fit(mf.Normal(), uneven(x), np.where(x == 21, -1, x))
    with pytest.raises(ValueError, match=r"shape \(30,\)"):
        mf.fit(mf.Normal(), uneven(x), x[1:])
    with pytest.raises(ValueError, match="every sample_weight is 0"):
        mf.fit(mf.Normal(), uneven(x), 0 * x)
    with pytest.raises(mf.FitError, match="x has 2"):
        mf.fit(mf.Mixture([mf.Poisson()] * 3), uneven(np.arange(5000) == 4001))
    with pytest.raises(TypeError, match="needs x in memory"):
        mf.standard_errors(mf.fit(mf.Normal(), x), uneven(x))


@pytest.fixture(scope="module")
def cluster():
    quiet = {"dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", silence_logs=50, **quiet
    ) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with Client(cluster) as client:
        client.wait_for_workers(2)
        yield client


def test_only_a_sample_reaches_the_client(client, monkeypatch):
    received, compute = [], partitions.dask.compute

    def watched(*tasks, **options):
        results = compute(*tasks, **options)
        received.append(len(partitions.cloudpickle.dumps(results)))
        return results

    monkeypatch.setattr(partitions.dask, "compute", watched)
    x = da.random.default_rng(0).normal(size=(2_000_000, 2), chunks=(500_000, 2))
    x += (da.arange(2_000_000, chunks=500_000) % 3 * 8)[:, None]
    assert_allclose([c.mu[0] for c in mf.fit(NORMALS, x).model.components], [0, 8, 16], atol=0.01)
    assert sum(received) < x.nbytes / 50


def test_a_worker_killed_in_mid_fit_changes_nothing(client, rng):
    x = (model := elliptical()).sample(40_000, rng)
    lazy, before = da.from_array(x, (5000, 3)), client.run(os.getpid)

    def kill(iteration, model, loglik):
        if iteration == 3:
            holder = max(client.has_what().items(), key=lambda pair: len(pair[1]))[0]
            os.kill(before[holder], signal.SIGKILL)

    calm, shaken = iterate(model, lazy, 6), iterate(model, lazy, 6, callback=kill)
    assert set(client.run(os.getpid).values()) != set(before.values())
    assert_array_equal(values(shaken.model), values(calm.model))
    assert_same_fit(calm, iterate(model, x, 6))
