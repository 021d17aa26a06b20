"""A model that is no mixture, started from a sample."""

import numpy as np
import pytest
from models import FAMILIES
from numpy.testing import assert_allclose
from scipy import stats

import mixfit as mf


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


def test_a_lone_categorical_with_more_levels_than_its_sample():
    p = mf.fit(mf.Categorical(), np.arange(120_000.0).repeat(2)).model.p
    assert_allclose(p, 1 / 120_000)
