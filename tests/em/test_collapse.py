"""Which fits count as collapsed, and which do not."""

import numpy as np
import pytest
from helpers import agreement, blobs, values
from hypothesis import given, settings
from hypothesis import strategies as st
from models import TWO_GROUPS
from numpy.testing import assert_allclose

import mixfit as mf

N, MVN, MVT = mf.Normal, mf.MultivariateNormal, mf.MultivariateT
CENTRES = [[0, 0], [7, 0], [0, 7]]


def degenerate_fit(model, x, cause, **options):
    with pytest.warns(mf.DegenerateFitWarning, match=cause):
        result = mf.fit(model, x, **options)
    assert result.degenerate
    assert result.converged
    assert result.model.logpdf(x).sum() == pytest.approx(result.loglik, rel=1e-9)
    return result.model


@pytest.mark.parametrize("value", [0.0, 0.1, 1e9])
@pytest.mark.parametrize("covariance", ["full", "diag", "tied"])
@pytest.mark.parametrize("family", [MVN, MVT])
def test_a_constant_column(family, covariance, value, rng):
    x, truth = blobs(rng, CENTRES)
    x = np.c_[x, np.full(300, value)]
    model = degenerate_fit(
        mf.Mixture([family()] * 3, covariance=covariance), x, "column 2 is constant"
    )
    assert agreement(model.predict(x), truth) > 0.99


@pytest.mark.parametrize(
    "method", [mf.AcceleratedEM(), mf.ClassicEM(), mf.StochasticEM()], ids=repr
)
@pytest.mark.parametrize("given_start", [False, True])
def test_a_collinear_column(method, given_start, rng):
    x, _ = blobs(rng, CENTRES)
    wider = np.c_[x, x @ [1, 2]]
    start = [MVN([a, b, a + 2 * b], np.eye(3)) if given_start else MVN() for a, b in CENTRES]
    model = degenerate_fit(mf.Mixture(start), wider, "columns 0, 1, 2 are collinear", method=method)
    clean = mf.fit(mf.Mixture([MVN()] * 3), x).model
    assert agreement(model.predict(wider), clean.predict(x)) == 1


@pytest.mark.parametrize("family", [N, mf.StudentT, mf.Laplace, mf.Gamma])
def test_a_block_of_identical_rows(family, rng):
    x = np.r_[rng.normal(20, 1, 200), np.full(100, 40.0)]
    model = degenerate_fit(mf.Mixture([family()] * 2), x, "identical values")
    assert_allclose([c.mean() for c in model.components], [20, 40], atol=0.2)


@pytest.mark.parametrize("distance", [1e3, 1e9])
def test_one_gross_outlier_under_normals(distance, rng):
    x, truth = blobs(rng, CENTRES[:2])
    model = degenerate_fit(
        mf.Mixture([MVN()] * 3), np.r_[x, [[distance] * 2]], "1 row.*t components"
    )
    assert agreement(model.predict(x), truth) > 0.99


def test_fewer_rows_than_columns(rng):
    x, truth = blobs(rng, [np.zeros(20), np.full(20, 9)], 6)
    model = degenerate_fit(mf.Mixture([MVN()] * 2), x, "covariance='diag'")
    assert agreement(model.predict(x), truth) == 1
    assert not mf.fit(mf.Mixture([MVN()] * 2, covariance="diag"), x).degenerate
    degenerate_fit(N(), [3.0], "1 row")


def test_rounded_data_get_a_regular_fit():
    for seed in range(8):
        x = np.round(blobs(np.random.default_rng(seed), [0, 9], 150, 2)[0])
        result = mf.fit(mf.Mixture([N()] * 3), x)
        assert min(c.sigma for c in result.model.components) > 0.2


def test_a_small_tight_cluster_is_real(rng):
    x = np.r_[rng.normal(size=500), rng.normal(6, 1e-7, 5)]
    assert mf.fit(mf.Mixture([N()] * 2), x).model.components[1].sigma == pytest.approx(
        x[500:].std()
    )


@settings(max_examples=150)
@pytest.mark.filterwarnings(
    "ignore::mixfit.DegenerateFitWarning",
    "ignore::mixfit.ConvergenceWarning",
    "ignore::mixfit.DoubtfulFitWarning",
)
@given(
    rows=st.lists(
        st.lists(st.sampled_from([0, 1e-9, 1, 2, 2.5, 1e9]), min_size=2, max_size=2),
        min_size=1,
        max_size=12,
    ),
    k=st.integers(1, 3),
    component=st.sampled_from(
        [
            MVN(),
            MVT(),
            *(
                mf.Product([f()] * 2)
                for f in (N, mf.Laplace, mf.Uniform, mf.Exponential, mf.Categorical)
            ),
        ]
    ),
    method=st.sampled_from([mf.AcceleratedEM(), mf.ClassicEM(), mf.HardEM(), mf.StochasticEM()]),
)
def test_awkward_data_always_get_a_usable_model(rows, k, component, method):
    k = min(k, len(np.unique(rows, axis=0)))
    result = mf.fit(mf.Mixture([component] * k), rows, method=method, maxiter=100)
    assert not np.isnan(values(result.model)).any()
    assert result.model.logpdf(rows).sum() == pytest.approx(result.loglik, rel=1e-6)


def test_a_spread_that_is_tied_or_fixed_needs_few_rows(rng):
    x = blobs(rng, [[0] * 10, [2] * 10, [-2] * 10], [500, 500, 10])[0]
    assert mf.fit(mf.Mixture([MVN()] * 3, covariance="tied"), x).model.weights[0] == pytest.approx(
        10 / 1010, rel=0.1
    )
    known = mf.Mixture([N(sigma=1, fixed=["sigma"])] * 3)
    assert mf.fit(known, np.r_[TWO_GROUPS, 50]).model.components[2].mu == 50
    counted = mf.fit(mf.Mixture([N()] * 2, covariance="tied"), [0, 1, 2, 20], [100, 200, 100, 100])
    assert_allclose([c.mu for c in counted.model.components], [1, 20])


def test_a_surplus_t_component_and_an_outlier_are_no_collapse():
    for seed in range(4):
        x = np.r_[blobs(np.random.default_rng(seed), [[0] * 3, [5] * 3], 250)[0], [[1e6, 0, 0]]]
        assert not mf.fit(mf.Mixture([MVT()] * 3), x).degenerate


def test_collapse_is_seen_under_a_users_m_step():
    class Own(mf.Method):
        def m_step(self, model, x, responsibilities, sample_weight):
            return mf.m_step(model, x, responsibilities, sample_weight)

    with pytest.warns(mf.DegenerateFitWarning, match="constant"):
        mf.fit(mf.Mixture([MVN()] * 2), np.c_[TWO_GROUPS, 0 * TWO_GROUPS], method=Own())
