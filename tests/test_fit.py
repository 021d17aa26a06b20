"""The call itself: inputs, options, failures and the result."""

import multiprocessing
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import blobs, iterate, values
from numpy.testing import assert_allclose, assert_array_equal

import mixfit as mf

FAITHFUL = mf.datasets.faithful().x
START = mf.Mixture([mf.Normal(50, 5), mf.Normal(80, 5)])
WAITING = FAITHFUL[:, 1]


def read_only(x):
    x = x.copy()
    x.flags.writeable = False
    return x


@pytest.mark.parametrize(
    "convert",
    [
        np.ndarray.tolist,
        read_only,
        lambda x: x[:, None],
        lambda x: x[::-1].copy()[::-1],
        *(lambda x, t=t: x.astype(t) for t in (int, "u1", "f2", "f4", ">f8", object)),
    ],
)
def test_any_numeric_input_gives_the_same_fit(convert):
    assert mf.fit(START, convert(WAITING)).model == mf.fit(START, WAITING).model


def test_booleans_and_fortran_order(rng):
    x, model = rng.random((2000, 4)) < 0.3, mf.Product([mf.Bernoulli()] * 4)
    assert_allclose(values(mf.fit(model, np.asfortranarray(x)).model), x.mean(axis=0))


def test_nothing_of_the_callers_changes():
    x, weights, before = WAITING.copy(), np.ones(272), pickle.dumps(START)
    for method in (mf.AcceleratedEM(), mf.StochasticEM()):
        mf.fit(START, x, weights, method=method, n_starts=3)
    assert_array_equal(x, WAITING)
    assert_array_equal(weights, 1)
    assert weights.flags.writeable
    assert pickle.dumps(START) == before


def test_rows_of_weight_zero_are_not_there():
    model = mf.Mixture([mf.Gamma(50, 1), mf.Gamma(80, 1)])
    padded = mf.fit(model, np.r_[-1, WAITING, np.nan], np.r_[0, np.ones(272), 0])
    assert padded.model == mf.fit(model, WAITING).model


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        ([1, np.inf, 3], {}, "inf in row 1"),
        (np.r_[np.arange(500_000.0), -np.inf], {}, "inf in row 500000"),
        ([], {}, "empty"),
        (np.ones((2, 2, 2)), {}, "shape"),
        (FAITHFUL, {}, "1 column.* has 2"),
        ([[1, 2], [3]], {}, "rectangular"),
        (["a", "b"], {}, "real numbers"),
        ([1j, 2j], {}, "real numbers"),
        ([1, 2, 3], {"sample_weight": [1, -1, 1]}, "row 1 has -1"),
        ([1, 2, 3], {"sample_weight": [1, 1]}, r"shape \(3,\)"),
        ([1, 2, 3], {"sample_weight": [0, 0, 0]}, "every sample_weight is 0"),
        ([5, 5, 5], {}, "distinct rows"),
        (WAITING * 1e200, {}, "rescale"),
        (WAITING, {"method": mf.ClassicEM}, "instance"),
        (WAITING, {"maxiter": -1}, "maxiter"),
        (WAITING, {"atol": np.nan}, "atol"),
        (WAITING, {"threads": 0}, "threads"),
        (WAITING, {"display": "loud"}, "display"),
    ],
)
def test_bad_input_is_named(x, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        mf.fit(START, x, **options)


@pytest.mark.parametrize("rates", [(1, 5), (None, None)])
def test_an_impossible_row_is_named(rates, rng):
    x = rng.poisson(3, 50_000) * 1.0
    x[43_210] = 2.5
    with pytest.raises(mf.FitError, match=r"row 43210 \(x = 2.5\) is impossible"):
        mf.fit(mf.Mixture(map(mf.Poisson, rates)), x)


def test_any_start_may_fail():
    bad = mf.Mixture([mf.Uniform(0, 1), mf.Uniform(1, 2)])
    result = mf.fit([bad, mf.Normal(0, 1), START], WAITING)
    assert result.model == mf.fit(START, WAITING).model
    assert [start.failed for start in result.starts] == [True, False, False]
    assert "impossible" in result.starts[0].error
    with pytest.raises(mf.FitError, match="all 2 starts failed"):
        mf.fit([bad, bad], WAITING)


def test_a_single_distribution_needs_no_feasible_start():
    assert mf.fit(mf.Uniform(0, 1), WAITING).model == mf.Uniform(43, 96)
    assert mf.fit(mf.Dirac(0), [0.1] * 3).model == mf.Dirac(0.1)


def test_the_result(rng):
    weights = rng.integers(1, 4, 272)
    result = mf.fit(START, WAITING, weights)
    n, tau = weights.sum(), result.model.predict_proba(WAITING)
    assert (result.n_obs, result.n_parameters, result.stop_reason) == (n, 5, "converged")
    assert (
        result.history[-1] == result.loglik == pytest.approx(weights @ result.model.logpdf(WAITING))
    )
    assert result.aic == pytest.approx(-2 * result.loglik + 10)
    assert result.bic == pytest.approx(-2 * result.loglik + 5 * np.log(n))
    assert result.icl == pytest.approx(result.bic - 2 * weights @ np.log(tau.max(axis=1)))
    assert f"{result.bic:.2f}" in result.summary()
    assert pickle.loads(pickle.dumps(result)).model == result.model


@pytest.mark.parametrize("model", [START, mf.Mixture([mf.Normal()] * 3)])
def test_callback_sees_each_iteration_and_can_stop(model):
    seen = []

    def callback(iteration, current, loglik):
        seen.append((iteration, loglik))
        assert current.logpdf(WAITING).sum() == pytest.approx(loglik)
        return iteration == 3

    result = mf.fit(model, WAITING, callback=callback)
    assert seen == list(enumerate(result.history, 1))
    assert (result.n_iter, result.stop_reason, result.converged) == (3, "callback", False)


def test_running_out_of_iterations_warns():
    with pytest.warns(mf.ConvergenceWarning, match="2 iterations") as caught:
        assert mf.fit(START, WAITING, maxiter=2).stop_reason == "maxiter"
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("display", "lines"), [("none", 0), ("auto", 0), ("final", 1), ("iter", 4)]
)
def test_display(display, lines, capsys):
    iterate(START, WAITING, 3, display=display)
    assert len("".join(capsys.readouterr()).splitlines()) == lines


def large_fit(threads=None, method=None, blank=False):
    x = blobs(np.random.default_rng(0), [0, 3, 6], 100_000)[0]
    components = [mf.Normal(-1, 1), mf.Laplace(2, 1), mf.StudentT(5, 1, 5)]
    model = mf.Mixture([mf.Normal()] * 3 if blank else components)
    return iterate(model, x, 6, method=method, threads=threads).model


@pytest.mark.parametrize(
    ("method", "blank"),
    [(mf.AcceleratedEM(), True), (mf.ClassicEM(), False), (mf.StochasticEM(), False)],
)
def test_the_number_of_threads_changes_nothing(method, blank):
    assert large_fit(1, method, blank) == large_fit(2, method, blank) == large_fit(5, method, blank)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
def test_fits_in_callers_threads_and_after_a_fork():
    x, model = np.random.default_rng(0).normal(size=500_000), mf.Normal()
    expected = mf.fit(model, x).model
    with ThreadPoolExecutor(3) as pool:
        assert [r.model for r in pool.map(mf.fit, [model] * 3, [x] * 3)] == [expected] * 3
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(mf.fit, (model, x)).get(60).model == expected


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_stops_a_fit_and_leaves_the_library_usable():
    script = """
import os, signal, threading, numpy as np, mixfit as mf
signal.signal(signal.SIGINT, signal.default_int_handler)
x = np.random.default_rng(0).normal(size=1_000_000)
model = mf.Mixture([mf.Normal(0, 1), mf.Normal(1, 1)])
def interrupt_soon(iteration, *_):
    if iteration == 1:
        threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    mf.fit(model, x, method=mf.ClassicEM(), atol=0, maxiter=10**9, callback=interrupt_soon)
except KeyboardInterrupt:
    print(round(mf.fit(mf.Normal(), x).model.sigma, 1))
"""
    assert subprocess.check_output([sys.executable, "-c", script], timeout=120).strip() == b"1.0"


def test_datasets():
    assert mf.datasets.crabs().x.shape == (100, 5)
    assert set(mf.datasets.iris().labels) == {"setosa", "versicolor", "virginica"}
    assert mf.datasets.death_notices().sample_weight.sum() == 1096
    assert mf.datasets.faithful().columns == ("eruptions", "waiting")
