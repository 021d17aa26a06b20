"""The cache of machine code, and the number of threads."""

import errno
import importlib
import subprocess
import sys
import threading
from pathlib import Path

import joblib
import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import mixfit as mf
from mixfit.data import all_threads, threads
from mixfit.kernels import cache

KERNEL = """
from mixfit.kernels.jit import kernel
from .helper import constant

@kernel
def shifted(x):
    return x + constant()
"""
HELPER = """
from mixfit.kernels.jit import inline

@inline
def constant():
    return {}
"""


@pytest.fixture
def run_kernel(tmp_path, monkeypatch):
    """Imports a package afresh, with this constant in a helper. Gives it, and the cache's hits."""
    (package := tmp_path / "tiny").mkdir()
    (package / "__init__.py").touch()
    (package / "main.py").write_text(KERNEL)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path / "cache"))

    def forget():
        cache._source_digest.cache_clear()
        for name in ("tiny", "tiny.main", "tiny.helper"):
            sys.modules.pop(name, None)

    def run(constant, zero=0):
        forget()
        (package / "helper.py").write_text(HELPER.format(constant))
        shifted = importlib.import_module("tiny.main").shifted
        return shifted(zero), shifted.stats.cache_hits.total()

    yield run
    forget()


def test_a_change_to_a_helper_is_compiled(run_kernel):
    assert [run_kernel(constant) for constant in (1, 1, 2, 2)] == [(1, 0), (1, 1), (2, 0), (2, 1)]
    assert [run_kernel(2, 0.5), run_kernel(2, 0.5), run_kernel(2)] == [(2.5, 0), (2.5, 1), (2, 1)]


@pytest.mark.parametrize(
    "damage",
    [lambda b: b"", lambda b: b[: len(b) // 2], lambda b: b[:900] + bytes(500) + b[1400:]],
    ids=["empty", "cut short", "overwritten"],
)
def test_a_damaged_file_is_replaced(damage, run_kernel, tmp_path):
    run_kernel(1)
    (file,) = (tmp_path / "cache").glob("*/*")
    file.write_bytes(damage(file.read_bytes()))
    assert [run_kernel(1), run_kernel(1)] == [(1, 0), (1, 1)]


def test_a_full_disk_costs_a_compilation(run_kernel, monkeypatch):
    def refuse(*arguments, **options):
        raise OSError(errno.ENOSPC, "No space left on device")

    run_kernel(1)
    monkeypatch.setattr(Path, "write_bytes", refuse)
    assert [run_kernel(2), run_kernel(2)] == [(2, 0), (2, 0)]
    monkeypatch.setattr("tempfile.TemporaryFile", refuse)  # with which Numba tries a folder
    assert run_kernel(3) == (3, 0)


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


def fit_after_the_main_thread():
    threading.main_thread().join()
    x = mf.Mixture([mf.Normal(0, 1), mf.Normal(5, 1)]).sample(300_000, 0)
    model = mf.fit(mf.Mixture([mf.Normal()] * 2), x, threads=2).model
    print(np.bincount(model.predict(x)).round(-4))


def test_a_fit_on_a_thread_that_outlives_the_main_one():
    done = subprocess.run([sys.executable, __file__], capture_output=True, text=True, check=True)
    assert (done.stdout.strip(), done.stderr) == ("[150000 150000]", "")


if __name__ == "__main__":
    threading.Thread(target=fit_after_the_main_thread).start()
