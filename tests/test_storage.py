"""Saving and loading models, and the files of earlier releases."""

import json
import os
import pickle
from pathlib import Path

import numpy as np
import pytest
from helpers import Gumbel, OwnNormal, iterate
from models import GENERAL, MULTIVARIATE, UNIVARIATE, elliptical
from numpy.testing import assert_allclose
from scipy import stats

import mixfit as mf

VERSION_1 = Path(__file__).parent / "saved" / "version1.json"
COLUMNS = '["x", "y", "kind", "rain", "skewed"]'
EVERYTHING = mf.Mixture(
    [
        mf.Product(
            {
                ("x", "y"): mf.MultivariateT([k, 0.1], [2.0, 1 / 3], np.inf, fixed=["df"]),
                "kind": mf.Categorical([0.25, 0.75], ["=a", "inf"]),
                "rain": mf.Mixture(
                    [mf.Dirac(0), mf.Gamma(1 + k, 2)], [0.1, 0.9], fixed=["weights"]
                ),
                "skewed": stats.skewnorm(k, 1, 2),
            }
        )
        for k in (0, 1)
    ],
    covariance="diag",
    shared=["p"],
)


def reloaded(model, path):
    mf.save(model, path / "model.json")
    json.loads((path / "model.json").read_text(), parse_constant=pytest.fail)
    return mf.load(path / "model.json")


@pytest.mark.parametrize(
    "model",
    [
        *(ours for ours, _ in UNIVARIATE + MULTIVARIATE),
        EVERYTHING,
        mf.Mixture([mf.Normal(mu=1), mf.Normal()]),
    ],
    ids=lambda m: type(m).__name__,
)
def test_exact_round_trip(model, tmp_path):
    assert reloaded(model, tmp_path) == model


@pytest.mark.parametrize("covariance", ["full", "VVE", "EEV", "diag"])
def test_a_fit_comes_back_bit_for_bit(covariance, tmp_path):
    x = mf.datasets.iris().x
    x[::7, 1] = np.nan
    result = mf.fit(mf.Mixture([mf.MultivariateT()] * 3, covariance=covariance), x)
    assert reloaded(result, tmp_path) == result.model


@pytest.mark.parametrize(
    "theirs",
    [*(d for d, _ in GENERAL.values()), stats.exp(stats.Normal(mu=0, sigma=2)), -stats.Logistic()],
)
def test_scipy_components(theirs, tmp_path):
    model = mf.from_scipy(theirs)
    back, x = reloaded(model, tmp_path), model.sample(20, 0)
    assert (back.logpdf(x) == model.logpdf(x)).all()
    assert back.fixed == model.fixed


@pytest.mark.parametrize(
    "components",
    [
        [stats.gamma(2), stats.lognorm(0.5, scale=4)],
        [stats.Normal(mu=2, sigma=1), stats.Normal(mu=4, sigma=1)],
        [stats.truncate(stats.Normal(mu=2, sigma=1), 0, np.inf), mf.Normal(4, 1)],
    ],
)
def test_a_fit_of_scipy_components(components, tmp_path):
    x = mf.datasets.faithful().x[:, 0]
    model = mf.fit(mf.Mixture(components), x).model
    back = reloaded(model, tmp_path)
    assert repr(back) == repr(model)
    assert (back.logpdf(x) == model.logpdf(x)).all()


def test_a_version_1_file_still_opens():
    assert mf.load(VERSION_1) == EVERYTHING


def test_a_version_2_file_still_opens():
    model = mf.load(VERSION_1.with_name("version2.json"))
    chicks = mf.datasets.chick_weights()
    chicks["half"] = np.where(chicks["chick"] > 25, "second", "first")
    loglik = model.logpdf(chicks["weight"], covariates=chicks, groups=chicks["chick"]).sum()
    assert loglik == pytest.approx(-2334.45799954, abs=1e-6)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:100], "damaged"),
        (lambda text: "[" * 100_000, "nested too deeply"),
        (lambda text: "{}", "not a mixfit model"),
        (lambda text: text.replace('"version": 1', '"version": 3'), "version 3.*upgrade"),
        (lambda text: text.replace('"version": 1', '"version": 0'), "damaged: its version is 0"),
        (lambda text: text.replace('"version": 1', '"version": null'), "its version is null"),
        (lambda text: text.replace(COLUMNS, '"abcde"'), "list of distinct names"),
        (lambda text: text.replace('"kind"', '"x"'), "list of distinct names"),
        (lambda text: text.replace('"Gamma"', '"os.system"'), "'os.system' is missing or unknown"),
        (lambda text: text.replace('"skewnorm"', '"describe"'), "not one of SciPy's"),
        (lambda text: text.replace("0.25", "-0.25"), "p must lie in"),
    ],
)
def test_a_bad_file_is_named(damage, message, tmp_path):
    (tmp_path / "bad.json").write_text(damage(VERSION_1.read_text()))
    with pytest.raises(ValueError, match=message):
        mf.load(tmp_path / "bad.json")


@pytest.mark.parametrize("own", [OwnNormal(0, 1), Gumbel(0, 1)])
def test_a_failed_save_leaves_the_old_file(own, tmp_path):
    mf.save(mf.Normal(0, 1), tmp_path / "model.json")
    with pytest.raises(TypeError, match="your own code"):
        mf.save(mf.Mixture([own]), tmp_path / "model.json")
    assert [mf.load(path) for path in tmp_path.iterdir()] == [mf.Normal(0, 1)]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
@pytest.mark.parametrize("name", ["pipe", "link"])
def test_a_pipe_is_written_into(name, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    (tmp_path / "link").symlink_to(pipe)
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        mf.save(EVERYTHING, tmp_path / name)
        (tmp_path / "copy.json").write_bytes(reader.read())
    assert pipe.is_fifo()
    assert mf.load(tmp_path / "copy.json") == EVERYTHING


@pytest.mark.filterwarnings("ignore:Trying to unpickle")  # under another scikit-learn
def test_pickles_of_the_first_release_open():
    saved = pickle.loads((Path(__file__).parent / "saved" / "version1.pickle").read_bytes())
    both = mf.datasets.faithful().x
    for name, result in saved["results"].items():
        x = both if name in ("labelled", "product") else both[:, 0]
        assert "log-likelihood" in result.summary()
        if name in ("labelled", "truncated"):  # which checks the likelihood, too
            assert mf.standard_errors(result, x)["weights[0]"] == pytest.approx(0.029, abs=0.002)
        else:
            assert mf.fit(result.model, x).loglik == pytest.approx(result.loglik, abs=0.01)
    assert "K=2" in saved["selection"].summary()
    for estimator in saved["estimators"]:
        assert estimator.score(both) == pytest.approx(estimator.lower_bound_)


def test_resuming_from_any_saved_iteration(tmp_path, rng):
    x = (model := elliptical(mf.MultivariateT, "VEE", spacing=1)).sample(2000, rng)
    whole = iterate(model, x, 6, callback=lambda i, m, _: mf.save(m, tmp_path / f"{i}.json"))
    for done in range(1, 6):
        resumed = iterate(mf.load(tmp_path / f"{done}.json"), x, 6 - done)
        assert_allclose(resumed.history, whole.history[done:], rtol=1e-12)
