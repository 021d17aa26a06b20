"""A warning names what collapsed, and a remedy that works."""

import re

import numpy as np
import pytest
from helpers import agreement, blobs
from models import TWO_CLOUDS, TWO_GROUPS
from numpy.testing import assert_allclose

import mixfit as mf

N, MVN, MVT = mf.Normal, mf.MultivariateNormal, mf.MultivariateT


@pytest.mark.parametrize("d", [1, 2, 8])
def test_a_group_of_ties_is_chosen_and_its_remedy_works_as_typed(d, rng):
    x, truth = blobs(rng, [np.zeros(d), np.full(d, 8)], 300)
    x[:300, -1] = 0.25
    with pytest.warns(mf.DegenerateFitWarning, match="identical values") as caught:
        selection = mf.select(MVN(), x, k=range(1, 5))
    assert agreement(selection.best.model.predict(x), truth) == 1
    assert len(selection.best.model.weights) == 2
    remedy = re.search(r"Replace it by (.*)\.$", str(caught[0].message))[1]
    mended = mf.fit(mf.Mixture([eval(remedy), MVN()]), x)
    assert not mended.degenerate
    assert_allclose(mended.model.weights, 0.5)


def test_the_remedy_for_ties_keeps_the_family(rng):
    x = blobs(rng, [[0] * 4, [8] * 4], 200)[0].round(2)
    x[:200, 1] = 0
    remedy = r"mf.Product\(\[mf.StudentT\(\), mf.Dirac\(0\), mf.MultivariateT\(dim=2\)\]\)"
    with pytest.warns(mf.DegenerateFitWarning, match=remedy):
        mf.fit(mf.Mixture([mf.MultivariateT()] * 2), x)
    with pytest.warns(mf.DegenerateFitWarning, match=r"factor for column 1 mf.Dirac\(0\)"):
        mf.fit(mf.Mixture([mf.Product([N()] * 4)] * 2), x)


@pytest.mark.parametrize(
    ("model", "x", "cause"),
    [
        (mf.Mixture([MVT()] * 3), np.r_[TWO_CLOUDS, np.full((200, 3), 20.0)], "component 2 .*tied"),
        (
            mf.Mixture([MVT()] * 2, covariance="tied"),
            np.random.default_rng(1).normal(size=(4, 6)),
            "more rows",
        ),
        (mf.Mixture([N()] * 3), np.r_[TWO_GROUPS, 1e4], "component 2 .*1 row"),
        (
            mf.Mixture([N()] * 3),
            np.r_[blobs(np.random.default_rng(0), [0, 6], 3000)[0][:, 0], 100],
            "component 2",
        ),
        (
            mf.Mixture([MVN()] * 3),
            np.r_[
                blobs(np.random.default_rng(0), [[0, 0], [6, 0]], 50_000)[0], np.full((30, 2), 40)
            ],
            "component 2",
        ),
    ],
)
def test_the_warning_names_the_collapsed_component(model, x, cause):
    with pytest.warns(mf.DegenerateFitWarning, match=cause):
        assert mf.fit(model, x).converged
