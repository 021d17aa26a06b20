"""Real data, with answers that other tools computed."""

import cases
import numpy as np
import pytest
from numpy.testing import assert_allclose

import mixfit as mf

every_case = pytest.mark.parametrize("name", cases.names())


@every_case
@pytest.mark.parametrize(
    ("method", "atol"), [(mf.ClassicEM(), 1e-8), (mf.AcceleratedEM(), 1e-6)], ids=repr
)
def test_from_its_start(name, method, atol):
    case = cases.load(name)
    result = mf.fit(case.model(), case.x, case.weights, method=method, atol=atol, maxiter=10_000)
    expected = case.spec["expected"]
    assert (result.converged, result.degenerate) == (True, False)
    assert result.loglik == pytest.approx(expected["loglik"], abs=1e-3)
    assert result.bic == pytest.approx(expected["bic"], abs=2e-3)
    assert np.diff(result.history).min() > -1e-8
    if case.labels is not None:
        assert case.misclassified(result.model) == expected["misclassified"]


@every_case
def test_from_no_start(name):
    case = cases.load(name)
    results = [mf.fit(case.model(blank=True), case.x, case.weights, rng=seed) for seed in range(5)]
    logliks = np.array([result.loglik for result in results])
    assert (logliks > case.spec["best_known_loglik"] - 0.01).sum() >= 4
    assert logliks.max() < (case.spec["spurious_loglik"] or np.inf) - 0.01
    assert not any(result.degenerate for result in results)


def test_the_published_crab_table():
    shifts = ["minus15", "minus10", "minus5", "plus0", "plus5", "plus10", "plus15", "plus20"]
    table = [cases.load(f"crabs_t_{shift}") for shift in shifts]
    fits = [mf.fit(c.model(), c.x, method=mf.ClassicEM(), atol=1e-8, maxiter=10_000) for c in table]
    errors = [case.misclassified(fit.model) for case, fit in zip(table, fits, strict=True)]
    assert errors == [19, 19, 20, 18, 20, 20, 20, 20]
    u = fits[-1].model.scale_weights(table[-1].x)
    assert u.max(axis=1).argmin() == 24
    assert_allclose(u[24], [0.0092, 0.0074], atol=1e-4)


def test_the_slow_case_takes_few_passes():
    case = cases.load("death_notices")
    result = mf.fit(case.model(), case.x, case.weights)
    assert result.loglik > case.spec["expected"]["loglik"] - 1e-3
    assert result.n_passes <= 40
