"""What a fit returns."""

import pickle

import numpy as np
import pytest
from models import WAITING, WAITING_START

import mixfit as mf


def test_the_result(rng):
    weights = rng.integers(1, 4, 272)
    result = mf.fit(WAITING_START, WAITING, weights)
    n, tau = weights.sum(), result.model.predict_proba(WAITING)
    assert (result.n_obs, result.n_parameters, result.stop_reason) == (n, 5, "converged")
    assert (
        result.history[-1] == result.loglik == pytest.approx(weights @ result.model.logpdf(WAITING))
    )
    assert result.aic == pytest.approx(-2 * result.loglik + 10)
    assert result.bic == pytest.approx(-2 * result.loglik + 5 * np.log(n))
    assert result.icl == pytest.approx(result.bic - 2 * weights @ np.log(tau.max(axis=1)))
    assert f"{result.bic:.2f}" in result.summary()
    assert pickle.loads(pickle.dumps(result)).model == result.model
