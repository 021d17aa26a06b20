"""How many threads run, and that fits are safe among threads, forks and signals."""

import multiprocessing
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from helpers import blobs, iterate
from threadpoolctl import threadpool_limits

import mixfit as mf
from mixfit.data import all_threads, threads


@pytest.fixture
def four_threads(monkeypatch):
    for name in ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(joblib, "cpu_count", lambda: 4)
    threads._cores.cache_clear()
    with threadpool_limits(8):
        yield
    threads._cores.cache_clear()


@pytest.mark.usefixtures("four_threads")
@pytest.mark.parametrize("name", ["OMP_NUM_THREADS", "NUMBA_NUM_THREADS"])
@pytest.mark.parametrize(
    ("value", "expected"), [("1", 1), (" 3,2", 3), ("64", 4), ("", 4), ("0", 4), ("many", 4)]
)
def test_variables_limit_the_threads(name, value, expected, monkeypatch):
    monkeypatch.setenv(name, value)
    assert all_threads() == expected


@pytest.mark.usefixtures("four_threads")
def test_threadpoolctl_limits_fits_predictions_and_draws(monkeypatch):
    if not threads._blas_libraries():
        pytest.skip("threadpoolctl does not know this BLAS")
    counts, start = [], threads._start_helpers
    monkeypatch.setattr(threads, "_start_helpers", lambda w, n: counts.append(n) or start(w, n))
    model = mf.Mixture([mf.Normal(0, 1), mf.Normal(5, 1)])
    for limit in (1, 2):
        with threadpool_limits(limit):
            x = model.sample(600_000, 0)
            model.predict(x)
            mf.fit(model, x)
        assert max(counts) == limit - 1


def test_joblibs_workers_share_the_cores():
    with joblib.parallel_config("loky", inner_max_num_threads=1):
        assert joblib.Parallel(2)([joblib.delayed(all_threads)()]) == [1]


def test_a_fit_on_a_thread_that_outlives_the_main_one():
    script = """
import threading, numpy as np, mixfit as mf
def fit_after_the_main_thread():
    threading.main_thread().join()
    x = mf.Mixture([mf.Normal(0, 1), mf.Normal(5, 1)]).sample(300_000, 0)
    model = mf.fit(mf.Mixture([mf.Normal()] * 2), x, threads=2).model
    print(np.bincount(model.predict(x)).round(-4))
threading.Thread(target=fit_after_the_main_thread).start()
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert (done.stdout.strip(), done.stderr) == ("[150000 150000]", "")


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
