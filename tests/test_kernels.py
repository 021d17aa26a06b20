import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special
from scipy.optimize import minimize
from scipy.special import multigammaln

from mixfit import kernels
from mixfit.kernels import LANES
from mixfit.kernels.elementary import NEGLIGIBLE, exp, log1p
from mixfit.kernels.lanes import load, store

shapes = given(st.integers(1, 70), st.integers(1, 9), st.integers(1, 80))


@njit
def apply_both(x, out):
    for r in range(0, x.shape[1], LANES):
        store(out, 0, r, exp(load(x, 0, r)))
        store(out, 1, r, log1p(load(x, 0, r)))


def elementary(x):
    out = np.empty((2, len(x)))
    apply_both(x[None], out)
    return out


def test_exp_over_its_whole_range():
    x = np.linspace(NEGLIGIBLE + 1e-9, 709, 2**16)
    assert_allclose(elementary(x)[0], np.exp(x), rtol=1e-15)
    assert_array_equal(elementary(np.tile([-np.inf, np.nan, -1e300, 0.0], 4))[0], [0, 0, 0, 1] * 4)


def test_log1p_over_its_whole_range():
    x = np.r_[0, np.geomspace(1e-300, 1e306, 2**16 - 2), np.inf, np.linspace(0, 4, 2**12)]
    assert_allclose(elementary(x)[1], np.log1p(x), rtol=1e-15)


@shapes
def test_distances_and_moments(d, copies, lanes):
    rng = np.random.default_rng(d)
    x, centres = rng.normal(size=(d, lanes * LANES)), rng.normal(size=(copies, d))
    weights, roots = rng.random((copies, x.shape[1])), rng.normal(size=(copies, d, 2 * d + 2))
    covariances, z = roots @ roots.mT, x - centres[:, :, None]
    whiteners, half_log_dets, residuals, _ = kernels.whiten(covariances)
    assert_allclose(2 * half_log_dets, np.linalg.slogdet(covariances)[1], atol=1e-10)
    assert_allclose(residuals**-2, np.linalg.inv(covariances).diagonal(axis1=1, axis2=2))
    out = np.empty_like(weights)
    kernels.full_distances(x, centres, whiteners, np.ones(copies), 2.0, out)
    assert_allclose(out, 1 + 2 * (np.linalg.solve(covariances, z) * z).sum(axis=1))
    kernels.diagonal_distances(x, centres, residuals, np.ones(copies), 2.0, out)
    assert_allclose(out, 1 + 2 * ((z * residuals[:, :, None]) ** 2).sum(axis=1))
    weighted = z * weights[:, None]
    for kernel, second in [
        (kernels.full_moments, weighted @ z.mT),
        (kernels.diagonal_moments, (weighted * z).sum(axis=2)),
    ]:
        expected = weights.sum(axis=1, keepdims=True), weighted.sum(axis=2), second
        for found, wanted in zip(kernel(x, centres, weights), expected, strict=True):
            assert_allclose(found, wanted, atol=1e-9)


@shapes
@pytest.mark.parametrize("dtype", [float, bool])
def test_matrix_products(dtype, d, copies, lanes):
    rng = np.random.default_rng(d)
    features, slopes = (
        rng.integers(0, 3, (d, lanes * LANES)).astype(dtype),
        rng.normal(size=(copies, d)),
    )
    base, out = rng.normal(size=(1, features.shape[1])), np.empty((copies, features.shape[1]))
    kernels.affine(slopes, np.ones(copies), features, base, out)
    assert_allclose(out, slopes @ features + 1 + base, atol=1e-11)
    assert_allclose(kernels.weighted_sums(out, features), out @ features.T, atol=1e-9)


@shapes
def test_normalize(components, copies, lanes):
    rng = np.random.default_rng(components)
    densities = rng.normal(size=(components, copies, lanes * LANES)) * 50
    mixing, weights = rng.dirichlet(np.ones(components), copies), rng.random((1, lanes * LANES))
    joint, out = densities + np.log(mixing).T[:, :, None], np.empty(densities.shape[1:])
    totals, loglik, certainty = kernels.normalize(
        densities.reshape(-1, out.shape[1]), mixing, weights, out
    )
    tau = special.softmax(joint, axis=0)
    assert_allclose(out, special.logsumexp(joint, axis=0), atol=1e-12)
    assert_allclose(densities, tau * weights, atol=1e-13)
    assert_allclose(totals, tau.T.swapaxes(0, 1).mT @ weights[0], atol=1e-11)
    assert_allclose(loglik, out @ weights[0], atol=1e-9)
    assert_allclose(certainty, np.log(tau.max(axis=0)) @ weights[0], atol=1e-11)


def test_digamma_gap_and_its_inverse():
    a = np.geomspace(1e-6, 1e3, 200)
    gap, slope = kernels.digamma_gap(a)
    assert_allclose(gap, np.log(a) - special.digamma(a), rtol=1e-11)
    assert_allclose(slope, 1 / a - special.polygamma(1, a), rtol=1e-11)
    a = np.r_[np.geomspace(1e-8, 1e14, 200), np.inf]
    assert_allclose(kernels.invert_digamma_gap(kernels.digamma_gap(a)[0]), a, rtol=1e-13)


def test_repeated_rows_merge_and_distinct_ones_do_not(rng):
    x, weights = rng.integers(-3, 4, (5000, 3)), rng.integers(0, 3, 5000) * 1.0
    first, totals = kernels.merge_repeats(x, np.empty((5000, 0)), weights)
    assert len(first) == len(np.unique(x[weights > 0], axis=0))
    assert_array_equal(totals, [weights[(x == row).all(axis=1)].sum() for row in x[first]])
    assert len(kernels.merge_repeats(x, rng.random((5000, 1)), weights)[0]) == 0


@shapes
@pytest.mark.parametrize("weighted", [False, True])
def test_normalize_for_its_sums_alone(weighted, components, copies, lanes):
    rng = np.random.default_rng(components)
    densities = rng.integers(-3, 3, (components, copies, lanes * LANES)) * 9.0  # with many ties
    densities[:, :, 0], densities[rng.random(densities.shape) < 0.1] = -np.inf, -np.inf
    densities[-1, :, 1:] = 0.0
    weights = rng.integers(0, 2 + weighted, (1, lanes * LANES)) * 1.0
    weights[0, 0], mixing = 0.0, np.full((copies, components), 1 / components)
    joint = densities[:, :, 1:] - np.log(components)
    stacked = densities.reshape(-1, lanes * LANES)
    _, loglik, certainty = kernels.normalize(stacked, mixing, weights, np.empty((0, 0)))
    tau, own = special.softmax(joint, axis=0), weights[0, 1:]
    assert_array_equal(densities[:, :, 0], 0)
    assert_allclose(densities[:, :, 1:], tau * own, rtol=1e-13)
    assert_allclose(loglik, special.logsumexp(joint, axis=0) @ own, atol=1e-9)
    assert_allclose(certainty, np.log(tau.max(axis=0)) @ own, atol=1e-10)


@given(st.integers(17, 45), st.integers(4, 9), st.sampled_from([0.0, 1e-25]), st.booleans())
def test_slight_weights_are_skipped_only_where_they_do_not_matter(d, copies, slight, outlier):
    rng = np.random.default_rng(d)
    x, centres = rng.normal(size=(d, 41 * LANES)), rng.normal(size=(copies, d))
    weights = (rng.integers(copies - 1, size=x.shape[1]) == np.arange(copies)[:, None]) + slight
    x[3, 5] = 1e14 if outlier else 0.0  # which a weight of 1e-25 does not hide
    z = x - centres[:, :, None]
    zeroth, first, second = kernels.full_moments(x, centres, weights)
    expected = (z * weights[:, None]) @ z.mT
    spreads = np.sqrt(expected.diagonal(axis1=1, axis2=2))
    assert_allclose(zeroth[:, 0], weights.sum(axis=1), rtol=1e-14)
    assert (abs(first - (z * weights[:, None]).sum(axis=2)) <= 1e-14 * spreads * zeroth**0.5).all()
    assert (abs(second - expected) <= 1e-14 * spreads[:, None] * spreads[..., None]).all()


@given(st.integers(1, 9), st.integers(1, 7))
def test_lloyd_is_the_textbook_iteration(k, d):
    rng = np.random.default_rng([k, d])
    x, weights = rng.normal(size=(d, 20 * kernels.LANES)), rng.random((1, 20 * kernels.LANES))
    centres, labels = x[:, :k].T.copy(), np.zeros(x.shape[1], int)

    def nearest(centres):
        return np.square(x - centres[:, :, None]).sum(axis=1).argmin(axis=0)

    shares = weights * (nearest(centres) == np.arange(k)[:, None])
    expected = shares @ x.T / shares.sum(axis=1, keepdims=True)
    kernels.lloyd(x, weights, centres, 1, labels)
    assert_allclose(centres, expected)
    assert_array_equal(labels, nearest(expected))


def test_seeds_are_drawn_in_every_group_and_never_on_rows_without_weight(rng):
    groups = np.arange(32 * kernels.LANES) // kernels.LANES // 4
    x, seeds = 1e3 * groups + rng.normal(size=(2, len(groups))), np.array([0] + [-1] * 6)
    kernels.draw_seeds(x, 1.0 * (groups[None] < 7), seeds, rng.random((7, 3)), 2)
    assert sorted(groups[seeds]) == list(range(7))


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
