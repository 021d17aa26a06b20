"""A row that no component can have is named."""

import numpy as np
import pytest

import mixfit as mf


@pytest.mark.parametrize("rates", [(1, 5), (None, None)])
def test_an_impossible_row_is_named(rates, rng):
    x = rng.poisson(3, 50_000) * 1.0
    x[43_210] = 2.5
    with pytest.raises(mf.FitError, match=r"row 43210 \(x = 2.5\) is impossible"):
        mf.fit(mf.Mixture(map(mf.Poisson, rates)), x)


def test_an_impossible_row_outside_the_sample_is_named(rng):
    with pytest.raises(mf.FitError, match=r"row 20000 .* edge of the Gamma.* Dirac\(0\)"):
        mf.fit(mf.Mixture([mf.Gamma()] * 2), np.r_[rng.gamma(2, 1, 20_000), 0])
