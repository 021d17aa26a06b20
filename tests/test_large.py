"""Data too large for one block: memory maps, samples for starts, and resuming."""

import io
import sys

import numpy as np
import pytest
from helpers import assert_same_fit, iterate
from models import FAMILIES, elliptical
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import mixfit as mf
from mixfit.data import data_to_fit, summaries
from mixfit.fitting import progress


@pytest.mark.parametrize("dtype", ["float32", "float16", ">f8"])
def test_a_memory_map_is_read_where_it_lies(dtype, tmp_path, rng):
    x = (model := elliptical()).sample(200_000, rng).astype(dtype)
    np.save(tmp_path / "x.npy", x)
    mapped = np.load(tmp_path / "x.npy", mmap_mode="r")
    assert np.shares_memory(data_to_fit(mapped, None, None, None, None).x, mapped)
    assert_same_fit(iterate(model, mapped, 2), iterate(model, x.astype(float), 2))
    assert_array_equal(model.predict(mapped), model.predict(x.astype(float)))


def test_a_lone_family_started_from_a_sample_fits_all_rows(rng):
    x = np.sort(rng.random(400_000))
    uniform = mf.fit(mf.Uniform(), x).model
    assert (uniform.low, uniform.high) == (x[0], x[-1])
    codes = np.r_[np.zeros(400_000), 1, 2, 2, 3]
    assert_allclose(
        mf.fit(mf.Categorical(), codes, 1 + rng.random(len(codes)) * 1e-9).model.p * len(codes),
        [400_000, 1, 2, 1],
    )
    gamma = FAMILIES["Gamma"].components[0].sample(200_000, rng)
    assert mf.fit(mf.Gamma(), gamma).model.shape == pytest.approx(stats.gamma.fit(gamma, floc=0)[0])


def test_thinned_levels_keep_their_ends_their_atoms_and_their_weight(rng, monkeypatch):
    monkeypatch.setattr(summaries, "MOST_LEVELS", 100)
    x = np.where(rng.random(5000) < 0.1, 0.25, rng.normal(size=5000))
    first, *rest = (summaries.Levels.of(part, None) for part in np.split(x, 10))
    levels, weights = sum(rest, first)
    assert len(levels) <= 100
    assert (levels[0], levels[weights.argmax()], levels[-1]) == (x.min(), 0.25, x.max())
    assert weights.sum() == len(x)


def test_resuming_from_any_saved_iteration(tmp_path, rng):
    x = (model := elliptical(mf.MultivariateT, "VEE", spacing=1)).sample(2000, rng)
    whole = iterate(model, x, 6, callback=lambda i, m, _: mf.save(m, tmp_path / f"{i}.json"))
    for done in range(1, 6):
        resumed = iterate(mf.load(tmp_path / f"{done}.json"), x, 6 - done)
        assert_allclose(resumed.history, whole.history[done:], rtol=1e-12)


def test_a_long_fit_shows_progress_in_a_terminal(monkeypatch, rng):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(progress, "_PATIENCE", 0)
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    iterate(model := elliptical(), model.sample(100, rng), 5)
    assert "mixfit" in terminal.getvalue()
