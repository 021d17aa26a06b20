"""Statistics of bounded size that are not sums."""

import numpy as np

from mixfit.data import summaries


def test_thinned_levels_keep_their_ends_their_atoms_and_their_weight(rng):
    x = np.where(rng.random(5000) < 0.1, 0.25, rng.normal(size=5000))
    first, *rest = (summaries.Levels.of(part, None, 100) for part in np.split(x, 10))
    levels, weights, _, _ = sum(rest, first)
    assert len(levels) <= 100
    assert (levels[0], levels[weights.argmax()], levels[-1]) == (x.min(), 0.25, x.max())
    assert weights.sum() == len(x)
