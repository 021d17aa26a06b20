"""Surveys that drew their rows in clusters, within strata."""

import numpy as np
import pytest
from helpers import blobs
from scipy import stats

import mixfit as mf

N, MVN = mf.Normal, mf.MultivariateNormal
PAIR = mf.Mixture([N()] * 2)
X = blobs(np.random.default_rng(0), [0, 5], [120, 80])[0][:, 0]
SAMPLING = np.random.default_rng(1).lognormal(0, 0.5, 200)


def survey_error_of_a_mean(x, w, cluster, strata):
    terms, variance = w * (x - np.average(x, weights=w)) / w.sum(), 0.0
    for stratum in set(strata):
        own = strata == stratum
        totals = [terms[own & (cluster == name)].sum() for name in set(cluster[own])]
        variance += len(totals) * np.var(totals, ddof=1)
    return np.sqrt(variance)


@pytest.mark.parametrize("clustered", [False, True])
@pytest.mark.parametrize("stratified", [False, True])
def test_errors_are_those_of_the_design(clustered, stratified, rng):
    rows, weights = np.arange(200), SAMPLING * (rng.random(200) < 0.9 if clustered else 1)
    cluster, strata = rows // 5 if clustered else rows, rows // 50 * stratified
    x = rng.normal(size=200) + rng.normal(size=200)[cluster] + strata
    # Names of clusters may repeat from one stratum to the next.
    names = np.char.add("c", (cluster % (10 if stratified else 99)).astype(str))
    design = mf.Survey(weights, names if clustered else None, strata if stratified else None)
    result, expected = mf.fit(N(), x, design), survey_error_of_a_mean(x, weights, cluster, strata)
    errors = mf.standard_errors(result, x, design)
    assert errors["mu"] == pytest.approx(expected, rel=1e-3)
    bootstrap = mf.standard_errors(result, x, design, "bootstrap")
    assert bootstrap["mu"] == pytest.approx(expected, rel=0.08)
    if clustered:
        reach = stats.t.ppf(0.975, 40 - len(set(strata))) * expected
        assert np.ptp(errors.intervals["mu"]) == pytest.approx(2 * reach, rel=1e-3)
        assert result.bic > mf.fit(N(), x, weights).bic + 2
        assert "design effect" in result.summary()


def test_clusters_count_only_against_the_parameters_that_they_blur(rng):
    cluster = np.arange(3000) // 100
    x = np.c_[blobs(rng, [0, 4, 8], 1000)[0][rng.permutation(3000)], rng.normal(size=3000)]
    x[:, 1] += rng.normal(size=30)[cluster]
    selection = mf.select(MVN(), x, mf.Survey(np.ones(3000), cluster), k=range(1, 7))
    assert len(selection.best.model.weights) == 3


def test_the_design_effect_does_not_depend_on_the_names_of_levels(rng):
    codes = (np.arange(600) // 20 + (rng.random(600) < 0.3)) % 3
    design = mf.Survey(np.ones(600), np.arange(600) // 20)
    one, other = (
        mf.fit(mf.Categorical(), np.array(list(n))[codes], design) for n in ("abc", "ZxY")
    )
    assert one.bic == pytest.approx(other.bic)
    assert one.bic > mf.fit(mf.Categorical(), codes).bic + 20


@pytest.mark.parametrize(
    ("design", "message"),
    [
        ({"cluster": np.arange(199)}, r"cluster must have shape \(200,\)"),
        ({"cluster": [None, *range(199)]}, "cluster is missing in row 0"),
        ({"strata": np.r_[np.zeros(199), np.nan]}, "strata is missing in row 199"),
        ({"cluster": np.zeros(200)}, "the survey has a single cluster"),
        ({"strata": ["a"] * 199 + ["b"]}, "stratum 'b' has a single row"),
    ],
)
def test_a_bad_design_is_named(design, message):
    with pytest.raises(ValueError, match=message):
        mf.fit(PAIR, X, mf.Survey(SAMPLING, **design))


def test_errors_need_the_design_that_was_fitted():
    result = mf.fit(PAIR, X, mf.Survey(SAMPLING, np.arange(200) % 20))
    with pytest.raises(ValueError, match="200 rows in 20 clusters"):
        mf.standard_errors(result, X, SAMPLING)
