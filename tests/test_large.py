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
from mixfit.distributions import batches
from mixfit.fitting import progress


@pytest.mark.parametrize("dtype", ["float32", "float16", ">f8"])
def test_a_memory_map_is_read_where_it_lies(dtype, tmp_path, rng):
    x = (model := elliptical()).sample(200_000, rng).astype(dtype)
    np.save(tmp_path / "x.npy", x)
    mapped = np.load(tmp_path / "x.npy", mmap_mode="r")
    assert np.shares_memory(data_to_fit(mapped, None, None, None, None).rows.x, mapped)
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


def test_thinned_levels_keep_their_ends_their_atoms_and_their_weight(rng):
    x = np.where(rng.random(5000) < 0.1, 0.25, rng.normal(size=5000))
    first, *rest = (summaries.Levels.of(part, None, 100) for part in np.split(x, 10))
    levels, weights, _, _ = sum(rest, first)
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


def test_clusters_in_one_column_among_noise_are_all_found(rng):
    x = rng.normal(size=(40_000, 8))
    x[:, 3] += 8 * rng.integers(10, size=len(x))
    model = mf.fit(mf.Mixture([mf.MultivariateNormal()] * 10), x).model
    assert_allclose(sorted(c.mu[3] for c in model.components), 8 * np.arange(10), atol=0.1)


def test_no_component_is_spent_on_an_accident_of_the_sample(rng):
    centres = np.r_[6 * np.eye(10)[:4], 6 * np.eye(10)[:1] + 2.2 * np.eye(10)[9]]
    x = mf.Mixture(mf.MultivariateNormal(mu, np.ones(10)) for mu in centres).sample(100_000, rng)
    assert_allclose(mf.fit(mf.Mixture([mf.MultivariateNormal()] * 5), x).model.weights, 0.2, 0.2)


def test_many_draws_follow_the_model_on_any_number_of_threads(monkeypatch):
    model = mf.Mixture([mf.Poisson(1), mf.Dirac(7), mf.Normal(20, 2)], [0.2, 0, 0.8])
    x, labels = model.sample_with_labels(400_000, 0)
    assert_allclose(np.bincount(labels) / len(x), model.weights, atol=0.003)
    assert stats.kstest(x[labels == 2], stats.norm(20, 2).cdf).pvalue > 0.01
    assert len(np.unique(x[labels == 2])) == np.count_nonzero(labels == 2)
    monkeypatch.setattr(batches, "all_threads", lambda: 1)
    assert_array_equal(model.sample(400_000, 0), x)


def test_many_quantiles_are_as_exact_as_one(rng):
    model = mf.Mixture([mf.Dirac(0), mf.Gamma(0.5, 2), mf.StudentT(50, 1e-3, 2)])
    q = np.r_[0, 1, 1e-300, rng.random(10_000)]
    x = model.icdf(q)
    assert_allclose(x[:50], model.icdf(q[:50]), rtol=1e-12)
    assert (model.cdf(x[2:]) >= q[2:]).all()
    assert (model.cdf(np.nextafter(x[3:], -np.inf)) < q[3:]).all()


def test_a_lone_categorical_with_more_levels_than_its_sample():
    p = mf.fit(mf.Categorical(), np.arange(120_000.0).repeat(2)).model.p
    assert_allclose(p, 1 / 120_000)
