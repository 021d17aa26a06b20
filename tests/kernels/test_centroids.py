"""The seeds and iterations of k-means."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from mixfit import kernels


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
