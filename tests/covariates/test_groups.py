"""Rows that share a component."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import logsumexp

import mixfit as mf

LINES = mf.Mixture([mf.Normal(mf.Linear(["time"]))] * 2)


def panel(n_groups=80, seed=0):
    """Unequal groups with names, in no order."""
    rng = np.random.default_rng(seed)
    who = np.arange(n_groups).repeat(rng.integers(1, 9, n_groups))
    age, time = rng.normal(size=n_groups), rng.uniform(0, 4, len(who))
    kind = (rng.logistic(size=n_groups) < age)[who]
    y = rng.normal(np.where(kind, 1 + time, 1), 1)
    frame = pd.DataFrame({"y": y, "time": time, "age": age[who], "kind": kind, "number": who})
    return frame.assign(who="p" + frame.number.astype(str)).sample(frac=1, random_state=seed)


def fit(frame, model=LINES, weights=None, **options):
    return mf.fit(model, frame.y, weights, covariates=frame, groups=frame.who, **options)


def by_group(model, frame):
    """`(K, groups)` joint log-densities."""
    rows = [stats.norm.logpdf(frame.y, c.mu(frame), c.sigma) for c in model.components]
    sums = pd.DataFrame(np.transpose(rows)).groupby(frame.who.to_numpy()).sum()
    return sums + np.log(model.weights)


def test_the_likelihood_and_the_criteria_count_groups():
    result = fit(frame := panel())
    assert result.loglik == pytest.approx(logsumexp(by_group(result.model, frame), axis=1).sum())
    assert result.n_obs == 80
    assert result.bic == pytest.approx(-2 * result.loglik + 7 * np.log(80))
    assert "80 groups" in result.summary()


def test_each_row_gets_its_groups_answer():
    model = fit(frame := panel()).model
    table = by_group(model, frame)
    expected = np.exp(table.sub(logsumexp(table, axis=1), axis=0)).loc[frame.who]
    shares = model.predict_proba(frame.y, covariates=frame, groups=frame.who)
    np.testing.assert_allclose(shares, expected, atol=1e-12)
    labels = model.predict(frame.y, covariates=frame, groups=frame.who)
    assert np.mean(labels == frame.kind) > 0.9


def test_groups_need_no_covariates():
    frame = panel()
    result = mf.fit(mf.Mixture([mf.Normal()] * 2), frame.y, groups=frame.who)
    rows = [stats.norm.logpdf(frame.y, c.mu, c.sigma) for c in result.model.components]
    sums = pd.DataFrame(np.transpose(rows)).groupby(frame.who.to_numpy()).sum()
    assert result.loglik == pytest.approx(logsumexp(sums, 1, result.model.weights).sum())


def test_many_blocks_and_samples_keep_groups_whole():
    result = fit(frame := panel(30_000), threads=2)
    assert result.loglik == pytest.approx(logsumexp(by_group(result.model, frame), axis=1).sum())
    assert result.model.components[1].mu.coef == pytest.approx([1, 1], abs=0.03)


def test_a_whole_weight_repeats_its_group():
    frame = panel()
    twice = frame[frame.number < 30]
    repeated = fit(pd.concat([frame, twice.assign(who=twice.who + "b")], ignore_index=True))
    weighted = fit(frame, weights=1 + (frame.number < 30))
    assert weighted.loglik == pytest.approx(repeated.loglik, abs=1e-3)
    assert weighted.n_obs == repeated.n_obs == 110


@pytest.mark.parametrize("groups", ["who", "number", None])
def test_dask_gives_the_fit_in_memory(groups):
    frame = panel(300).reset_index(drop=True)
    model = mf.Mixture([mf.Normal(mf.Linear("time + I(time**2)"))] * 2, mf.Linear(["age"]))
    lazy = dd.from_pandas(frame, 4)
    here, there = (
        mf.fit(model, own.y, covariates=own, groups=groups and own[groups]) for own in (frame, lazy)
    )
    assert there.loglik == pytest.approx(here.loglik, abs=1e-2)
    assert there.n_obs == here.n_obs
    np.testing.assert_allclose(
        here.model.logpdf(lazy.y, covariates=lazy).compute(),
        here.model.logpdf(frame.y, covariates=frame),
    )


def test_draws_keep_a_group_in_one_component():
    model = fit(frame := panel()).model
    _, labels = model.sample_with_labels(rng=0, covariates=frame, groups=frame.who)
    assert (pd.Series(labels).groupby(frame.who.to_numpy()).nunique() == 1).all()
    assert set(labels) == {0, 1}


@pytest.mark.parametrize("method", ["sandwich", "bootstrap"])
def test_errors_resample_whole_groups(method):
    """Each row three times over says no more than it does once."""
    frame = panel(150)
    thrice = pd.concat([frame] * 3, ignore_index=True)
    once, again = (
        mf.standard_errors(
            fit(own), own.y, covariates=own, groups=own.who, method=method, n_boot=200
        )["components[1].mu[time]"]
        for own in (frame, thrice)
    )
    assert again == pytest.approx(once, rel=0.2)


def test_select_and_the_test_find_two_trajectories():
    frame, line = panel(), LINES.components[0]
    beside = {"covariates": frame, "groups": frame.who}
    chosen = mf.select(line, frame.y, k=range(1, 5), weights=mf.Linear(["age"]), **beside).best
    assert len(chosen.model.components) == 2
    assert mf.bootstrap_lrt(line, LINES, frame.y, n_boot=19, **beside).pvalue == 0.05


def test_what_varies_within_a_group_is_named():
    frame = panel()
    with pytest.raises(ValueError, match="'time' varies within the group"):
        fit(frame, mf.Mixture(LINES.components, mf.Linear(["age", "time"])))
    with pytest.raises(ValueError, match="sample_weight varies within the group"):
        fit(frame, weights=frame.time)
    with pytest.raises(ValueError, match="groups is missing in row 0"):
        fit(frame.assign(who=[None, *frame.who[1:]]))
