"""Users' subclasses of `Distribution`."""

import pickle

import numpy as np
import pytest
from helpers import Gumbel, Logarithmic
from numpy.testing import assert_allclose
from scipy import stats

import mixfit as mf


@pytest.mark.parametrize("unit", [1e-6, 1.0, 1e9])
def test_a_subclass_needs_only_domains_and_logpdf(unit):
    truth = mf.Mixture([stats.gumbel_r(0, unit), stats.gumbel_r(8 * unit, 2 * unit)])
    x = truth.sample(400, 0)
    result, expected = mf.fit(mf.Mixture([Gumbel()] * 2), x), mf.fit(truth, x)
    assert result.bic == pytest.approx(expected.bic, abs=0.01)
    assert type(result.model.components[0]) is Gumbel
    assert result.model.components[1].beta == pytest.approx(
        expected.model.components[1].scale, rel=0.01
    )
    assert pickle.loads(pickle.dumps(result.model)) == result.model


def test_a_subclass_takes_constraints_and_may_be_discrete(rng):
    x = mf.Mixture([stats.gumbel_r(0, 1), stats.gumbel_r(8, 1)]).sample(500, rng)
    model = mf.fit(mf.Mixture([Gumbel(0, 2, fixed=["mu"]), Gumbel(5, 2)], shared=["beta"]), x).model
    assert (model.components[0].mu, model.n_parameters) == (0, 3)
    assert model.components[0].beta == model.components[1].beta == pytest.approx(1, abs=0.1)
    counts = np.r_[np.zeros(300), stats.logser(0.8).rvs(700, random_state=rng)]
    model = mf.fit(mf.Mixture([mf.Dirac(0), Logarithmic()]), counts).model
    assert_allclose([model.weights[0], model.components[1].p], [0.3, 0.8], atol=0.03)
    assert Gumbel(0, 1).n_parameters == 2
