"""The reference fits with covariates, which R's tools confirm."""

import numpy as np
import pytest
import regressions

import mixfit as mf

pytestmark = pytest.mark.parametrize("name", regressions.NAMES)


def flat(values):
    if isinstance(values, dict | list):
        parts = values.values() if isinstance(values, dict) else values
        return [number for part in parts for number in flat(part)]
    return [values]


def test_the_best_maximum_is_reached_from_no_start(name):
    case = regressions.load(name)
    for seed in range(3):
        result = case.fit(rng=seed)
        assert result.loglik == pytest.approx(case.expected["loglik"], abs=0.01)
        assert result.n_parameters == case.expected["n_parameters"]


def test_standard_errors(name):
    case = regressions.load(name)
    result = case.fit()
    if name == "patent_experts":  # whose logits are measured from the middle component
        result = case._replace(model=result.model._reordered([1, 0, 2])).fit()
    errors = mf.standard_errors(result, case.x, case.sample_weight, **case.beside)
    ours, theirs = (
        sorted(filter(None, own))
        for own in (errors.values(), flat(case.expected["standard_errors"]))
    )
    np.testing.assert_allclose(ours, theirs, rtol=0.01)


def test_a_saved_model_gives_the_same_likelihood(name, tmp_path):
    case = regressions.load(name)
    mf.save(result := case.fit(), tmp_path / "model.json")
    model = mf.load(tmp_path / "model.json")
    assert model == result.model
    rows = np.asarray(model.logpdf(case.x, **case.beside))
    weights = np.ones(len(rows)) if case.sample_weight is None else case.sample_weight
    assert rows @ weights == pytest.approx(result.loglik, abs=1e-8)
