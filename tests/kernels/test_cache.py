"""The cache of machine code."""

import errno
import importlib
import sys
from pathlib import Path

import pytest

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
