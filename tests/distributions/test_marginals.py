"""Marginals and conditionals of multivariate distributions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import mixfit as mf

MVN, MVT = mf.MultivariateNormal, mf.MultivariateT
COV = np.array([[2.0, 0.6, 0.1], [0.6, 1.0, -0.3], [0.1, -0.3, 0.5]])
JOINT = [
    MVN([1, 2, 3], COV),
    MVT([1, 2, 3], COV, 4),
    MVT([1, 2, 3], [1, 2, 3], 4),
    mf.Mixture([MVN([1, 2, 3], COV), MVT([0, 0, 1], COV / 2, 3)], [0.3, 0.7]),
    mf.Mixture([mf.Product([mf.Poisson(r), MVN([r, 0], COV[:2, :2])]) for r in (1, 4)]),
    mf.Mixture(
        [mf.Product([mf.Gamma(2, s), mf.Bernoulli(s / 4), mf.Normal(s, 1)]) for s in (1, 3)]
    ),
]


@pytest.mark.parametrize("model", JOINT)
@pytest.mark.parametrize("known", [[0], [1], [2], [0, 2], [2, 1]])
def test_the_joint_is_the_marginal_times_the_conditional(model, known):
    rest = [j for j in range(3) if j not in known]
    for row in model.sample(4, 0):
        conditional = model.condition(dict(zip(known, row[known], strict=True)))
        parts = model.marginal(known).logpdf([row[known]]) + conditional.logpdf([row[rest]])
        assert parts[0] == pytest.approx(model.logpdf(row), rel=1e-10)


def test_marginals_against_scipy():
    assert_allclose(JOINT[1].marginal(1).cdf([0, 3]), stats.t(4, 2, 1).cdf([0, 3]))
    assert JOINT[0].marginal([2, 0]) == MVN([3, 1], [[0.5, 0.1], [0.1, 2]])
    for bad, message in [
        (lambda: JOINT[0].marginal([3]), "from 0 to 2"),
        (lambda: JOINT[0].condition({0: 1, 1: 1, 2: 1}), "not for all"),
        (lambda: JOINT[5].condition({0: -1}), "impossible"),
        (lambda: mf.Dirichlet([1, 2, 3]).marginal(0), "taken apart"),
    ]:
        with pytest.raises((ValueError, TypeError), match=message):
            bad()
