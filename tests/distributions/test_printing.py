"""Printed locations have the digits that tell components apart."""

import numpy as np
import pytest
from scipy import stats

import mixfit as mf

NOW = 1.7e9 + 1500


@pytest.mark.parametrize(
    ("model", "text"),
    [
        (mf.Normal(NOW + 1 / 3, 1000 / 3), "mu=1700001500, sigma=333.333)"),
        (mf.Normal(NOW + 1 / 3, 1), "mu=1700001500.333, sigma=1)"),
        (mf.Normal(NOW, 1e8), "mu=1.7e+09,"),
        (mf.Normal(0.1, 1e-300), "mu=0.1,"),
        (mf.Normal(100 / 3, 5), "mu=33.3333,"),
        (mf.Normal(mu=NOW), "mu=1700001500)"),
        (mf.StudentT(-NOW, 100, np.inf), "mu=-1700001500, sigma=100, df=inf"),
        (mf.LogNormal(21.2538941, 1e-5), "mu=21.2538941,"),
        (mf.Uniform(1.7e9, NOW), "low=1700000000, high=1700001500"),
        (mf.Uniform(), "Uniform()"),
        (mf.Dirac(NOW + 0.125), "value=1700001500.125)"),
        (mf.Dirac(0), "value=0)"),
        (mf.MultivariateNormal([NOW, 1 / 3], [1e4, 1]), "mu=[1700001500, 0.333333]"),
        (mf.MultivariateT([NOW, NOW], np.diag([1e16, 1e4])), "mu=[1.7e+09, 1700001500]"),
        (mf.Mixture([stats.gumbel_r(NOW, 100)]), "loc=1700001500,"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_repr(model, text):
    assert text in repr(model)


@pytest.mark.parametrize("family", [mf.Normal, mf.MultivariateNormal])
def test_tables(family):
    x = np.r_[1.7e9, NOW].repeat(50) + np.tile([-100, 100], 50) + np.tile(np.r_[-24.5:25], 2)
    result = mf.fit(mf.Mixture([family()] * 2), x)
    for text in (result.summary(), result._repr_html_(), repr(mf.standard_errors(result, x))):
        assert "1700001500" in text
