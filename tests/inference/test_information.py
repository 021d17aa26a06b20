"""Standard errors where the likelihood's differences are near its rounding."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import polygamma

import mixfit as mf

N_ROWS = 1000


def excess(a):
    """a trigamma(a) - 1, by its series, since the subtraction would lose the digits."""
    return 1 / (2 * a) + 1 / (6 * a**2) - 1 / (30 * a**4)


def gamma_variances(model):
    shape, scale = model.shape, model.scale
    return np.array([shape, scale**2 * polygamma(1, shape)]) / excess(shape)


def dirichlet_variances(alpha):
    """The information is a diagonal less a constant, which Sherman and Morrison invert."""
    alpha = np.asarray(alpha)
    inverse, total = 1 / polygamma(1, alpha), alpha.sum()
    shortfall = [a * excess(a) / (1 + excess(a)) for a in (alpha, total)]
    return inverse + inverse**2 / (shortfall[0].sum() - shortfall[1])


# For each family: a member of some concentration, and one row's inverse Fisher information.
FAMILIES = {
    "Gamma": (lambda c: mf.Gamma(c, 3 / c), gamma_variances),
    "Beta": (lambda c: mf.Beta(c, 2 * c), lambda m: dirichlet_variances([m.a, m.b])),
    "Dirichlet": (lambda c: mf.Dirichlet([c, c, c / 2]), lambda m: dirichlet_variances(m.alpha)),
    "InverseGaussian": (
        lambda c: mf.InverseGaussian(2, c),
        lambda m: [m.mu**3 / m.shape, 2 * m.shape**2],
    ),
    "VonMises": (lambda c: mf.VonMises(1, c), lambda m: [1 / m.kappa, 2 * m.kappa**2]),
    "Poisson": (mf.Poisson, lambda m: [m.rate]),
    "Normal": (lambda c: mf.Normal(17_000 * c, 1), lambda m: [m.sigma**2, m.sigma**2 / 2]),
    "LogNormal": (lambda c: mf.LogNormal(20, 1 / c), lambda m: [m.sigma**2, m.sigma**2 / 2]),
}


@pytest.mark.parametrize("concentration", [1e3, 1e5, 1e8])
@pytest.mark.parametrize("name", FAMILIES)
def test_narrow_distributions_have_their_exact_errors(name, concentration):
    member, variances = FAMILIES[name]
    x = (truth := member(concentration)).sample(N_ROWS, 1)
    result = mf.fit(type(truth)(), x)
    exact = np.sqrt(np.array(variances(result.model)) / N_ROWS)
    for method, tolerance in [("information", 0.005), ("sandwich", 0.12)]:
        errors = mf.standard_errors(result, x, method=method)
        assert_allclose(list(errors.values()), exact, rtol=tolerance)


@pytest.mark.parametrize(("mu", "size"), [(1e5, 1e4), (1e8, 5), (1e7, 1e5)])
def test_large_counts(mu, size):
    x = mf.NegativeBinomial(mu, size).sample(N_ROWS, 1)
    result = mf.fit(mf.NegativeBinomial(), x)
    mu, size = result.model.mu, result.model.size
    by_row = polygamma(1, size) - polygamma(1, size + x) - 1 / size + 1 / (size + mu)
    information = [N_ROWS * size / mu / (size + mu), (by_row + (mu - x) / (size + mu) ** 2).sum()]
    errors = mf.standard_errors(result, x)
    assert_allclose(list(errors.values()), np.power(information, -0.5), rtol=0.005)


@pytest.mark.parametrize("offset", [1.7e9, 1.7e12])
def test_an_offset_changes_no_error_of_a_mixture(offset):
    def fitted_errors(shift):
        truth = mf.Mixture([mf.Normal(shift, 1), mf.Normal(shift + 2, 1)])
        x = mf.Mixture([mf.Normal(0, 1), mf.Normal(2, 1)]).sample(5000, 0) + shift
        return list(mf.standard_errors(mf.fit(truth, x, atol=1e-7), x).values())

    assert_allclose(fitted_errors(offset), fitted_errors(0), rtol=0.03)


def test_a_narrow_component_beside_a_kinked_one():
    truth = mf.Mixture([mf.Gamma(1e6, 1e-6), mf.Laplace(50, 1)])
    x = truth.sample(N_ROWS, 0)
    result = mf.fit(truth, x)
    errors, rows = mf.standard_errors(result, x), (x < 2).sum()
    exact = np.sqrt(gamma_variances(result.model.components[0]) / rows)
    assert errors["components[0].shape"] == pytest.approx(exact[0], rel=0.005)
    assert errors["components[1].mu"] == pytest.approx((N_ROWS - rows) ** -0.5, rel=0.2)


def test_a_ridge_that_bends():
    truth = stats.gengamma(5, 1.5)
    x = truth.rvs(20_000, random_state=0)
    result = mf.fit(truth, x, atol=1e-8)
    information, sandwich = (
        mf.standard_errors(result, x, method=m) for m in ("information", "sandwich")
    )
    assert information.notes == {"loc": "fixed"}
    assert_allclose(list(information.values()), list(sandwich.values()), rtol=0.1)


def test_a_level_ridge_has_no_errors():
    truth = mf.Mixture([mf.Product([mf.Bernoulli(p)] * 2) for p in (0.2, 0.8)])
    x = truth.sample(N_ROWS, 0)
    with warnings.catch_warnings(action="ignore"):  # that the model has too many parameters
        result = mf.fit(truth, x, atol=1e-10)
    assert np.isnan(list(mf.standard_errors(result, x).values())).all()


def test_too_much_rounding_is_refused_but_for_the_bootstrap():
    x = mf.VonMises(1, 1e12).sample(N_ROWS, 1)
    result = mf.fit(mf.VonMises(), x)
    with pytest.raises(ValueError, match=r"rounding hides the curvature.*bootstrap"):
        mf.standard_errors(result, x)
    errors = mf.standard_errors(result, x, method="bootstrap", n_boot=200)
    assert errors["kappa"] == pytest.approx(result.model.kappa * np.sqrt(2 / N_ROWS), rel=0.15)
