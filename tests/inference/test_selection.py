"""Choosing the number of components and the covariance model."""

import re

import numpy as np
import pytest
from helpers import OwnNormal, blobs
from scipy import stats

import mixfit as mf
from mixfit.drivers.covariance import is_nested

N = mf.Normal


@pytest.mark.parametrize(
    ("data", "winner", "bic"),
    [(mf.datasets.faithful(), (3, "EEE"), 2314.32), (mf.datasets.iris(), (2, "VEV"), 561.73)],
)
def test_the_winners_are_mclusts(data, winner, bic):
    selection = mf.select(mf.MultivariateNormal(), data.x, covariance="all")
    (best,) = (row for row in selection.table if row["status"] == "best")
    assert (best["k"], best["covariance"]) == winner
    assert best["bic"] == selection.best.bic == pytest.approx(bic, abs=0.03)
    assert selection.best.model.covariance == winner[1]
    assert len(selection.table) == 126
    assert f"{best['bic']:.1f}*" in repr(selection)
    for small in selection.table:
        for large in selection.table:
            if small["k"] <= large["k"] and is_nested(small["covariance"], large["covariance"]):
                assert small["status"] == "degenerate" or large["loglik"] >= small["loglik"]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("covariance", [None, "all"])
def test_degenerate_and_failed_fits_are_shown_and_never_win(covariance, seed):
    x = np.random.default_rng(seed).normal(size=300).round()
    selection = mf.select(mf.Normal(), x, covariance=covariance)
    assert selection.best.model.weights.shape == (1,)
    assert {"degenerate", "failed"} <= {row["status"] for row in selection.table}


def test_a_model_that_adds_nothing_is_redundant(rng):
    one, two = mf.select(mf.Poisson(), rng.binomial(6, 0.5, 500), k=[1, 2]).table
    assert (two["status"], two["loglik"], two["n_parameters"]) == ("redundant", one["loglik"], 3)
    assert two["bic"] == pytest.approx(one["bic"] + 2 * np.log(500))


@pytest.mark.parametrize(
    "component", [mf.Normal(), mf.StudentT(), mf.Normal(9, 9), OwnNormal(0, 1), stats.logistic()]
)
def test_any_component(component, rng):
    selection = mf.select(component, blobs(rng, [0, 8, 16])[0], k=range(1, 5))
    assert len(selection.best.model.weights) == 3


@pytest.mark.filterwarnings("ignore:the best K")
def test_criteria_and_weights(rng):
    deaths = mf.datasets.death_notices()
    assert mf.select(mf.Poisson(), deaths.x, deaths.sample_weight).best.bic == pytest.approx(
        4000.89, abs=0.01
    )
    x = blobs(rng, [0, 2.6], 1000)[0]
    sizes = [
        len(mf.select(mf.Normal(), x, k=[1, 2], criterion=c).best.model.weights)
        for c in ("aic", "bic", "icl")
    ]
    assert sizes == [2, 2, 1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"criterion": "dic"}, "criterion"),
        ({"k": []}, "no model"),
        ({"k": 0}, "at least 1"),
        ({"covariance": ["x"]}, "covariance"),
        ({}, "constant"),
    ],
)
def test_bad_calls_are_named(options, message, rng):
    with pytest.raises(ValueError, match=message):
        mf.select(
            mf.MultivariateNormal(),
            np.c_[rng.normal(size=50), np.ones(50)],
            **{"k": [1, 2]} | options,
        )


def test_a_best_k_that_is_the_largest_tried(rng):
    x = blobs(rng, [0, 8, 16])[0]
    with pytest.warns(mf.DoubtfulFitWarning, match=r"largest that was tried; try k=range\(1, 5\)"):
        mf.select(mf.Normal(), x, k=[1, 2])
    assert len(mf.select(mf.Normal(), x, k=range(1, 5)).best.model.weights) == 3


def test_a_selection_says_what_was_rough_and_what_was_ruled_out(rng):
    selection = mf.select(N(), rng.normal(size=300).round())
    assert re.search(r"Failed: K=.*distinct rows", selection.summary())
    assert re.search(r"Degenerate: K=.*identical values", selection.summary())
    rough = [record for record in selection.table if record["rough"] and record["bic"] > 0]
    assert rough
    assert all(f"~{record['bic']:.1f}" in selection.summary() for record in rough)
