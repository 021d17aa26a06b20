"""The evidence for components' scatter."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import multigammaln

from mixfit import kernels


@pytest.mark.parametrize("side", [1, 3])
@pytest.mark.parametrize("tightness", [1, 1e-6])
def test_the_evidence_for_scatter_is_that_of_the_likeliest_prior(side, tightness, rng):
    rows = np.array([8.0, 20.0, 41.0])
    scatter = rows[:, None] * np.exp(rng.normal(size=(3, 3))) * [[tightness], [1], [1]]

    def minus_evidence(point):
        df, scale = side - 1 + np.exp(point[0]), np.exp(point[1])
        gammas = multigammaln((df + rows) / 2, side) - multigammaln(df / 2, side)
        logs = df * np.log(scale) - (df + rows[:, None]) * np.log(scale + scatter)
        return -(3 / side * gammas.sum() + logs.sum() / 2 - 1.5 * rows.sum() * np.log(np.pi))

    bounds, guesses = [(0, 12), (-20, 14)], ([0, -10], [1, 1], [8, 8])
    expected = -min(minimize(minus_evidence, guess, bounds=bounds).fun for guess in guesses)
    found = kernels.scatter_evidence(scatter[None], rows[None], side).sum()
    assert found == pytest.approx(expected, abs=0.02)
