"""Independent columns."""

from helpers import values
from numpy.testing import assert_allclose

import mixfit as mf


def test_product_of_unlike_columns(rng):
    pair = mf.MultivariateNormal([0, 1], [[1, 0.5], [0.5, 1]])
    factors = [mf.Normal(0, 1), mf.Poisson(2), pair, mf.Normal(3, 2), mf.StudentT(0, 1, 4)]
    x = mf.Product(factors).sample(300, rng)
    columns = [x[:, 0], x[:, 1], x[:, 2:4], x[:, 4], x[:, 5]]
    assert_allclose(
        mf.Product(factors).logpdf(x), sum(map(lambda f, c: f.logpdf(c), factors, columns))
    )
    blank = mf.Product(
        [mf.Normal(), mf.Poisson(), mf.MultivariateNormal(dim=2), mf.Normal(), mf.StudentT()]
    )
    fitted = mf.fit(blank, x, atol=1e-9).model
    for factor, alone, column in zip(fitted.factors, factors, columns, strict=True):
        assert_allclose(values(factor), values(mf.fit(alone, column, atol=1e-9).model), rtol=1e-4)
