"""Seeded mixtures whose classes are known, from few rows to many and from 1 column to 50."""

from typing import NamedTuple

import numpy as np

import mixfit as mf


class Cell(NamedTuple):
    family: str
    n: int
    d: int
    k: int
    distance: float  # between neighbouring centres, in standard deviations
    even: bool = True  # or else the largest weight is three times the smallest
    alike: bool = True  # or else each component has a size, shape and orientation of its own

    def __str__(self):
        kinds = [self.family, f"n={self.n:,}", f"d={self.d}", f"K={self.k}"]
        if not self.even:
            kinds.append("unequal weights")
        if not self.alike:
            kinds.append("unlike shapes")
        return ", ".join(kinds)


def _centres(cell, rng):
    """On a line in a random direction if the components are alike, and otherwise scattered."""
    if cell.alike or cell.d == 1:
        direction = rng.normal(size=cell.d)
        return np.outer(np.arange(cell.k), direction / np.linalg.norm(direction)) * cell.distance
    centres = rng.normal(size=(cell.k, cell.d))
    gaps = np.linalg.norm(centres[:, None] - centres, axis=2) + np.diag(np.full(cell.k, np.inf))
    return centres * cell.distance / gaps.min()


def _matrix(cell, rng):
    if cell.alike:
        return np.eye(cell.d)
    axes = np.linalg.qr(rng.normal(size=(cell.d, cell.d)))[0]
    spreads = np.exp(rng.uniform(-0.6, 0.6, cell.d) + rng.uniform(-0.4, 0.4))
    return axes * spreads**2 @ axes.T


def _components(cell, rng):
    """The true ones, and one with no values."""
    if cell.family == "gamma":
        size = (cell.k, cell.d)
        shapes = np.full(size, 12.0) if cell.alike else rng.uniform(6, 24, size)
        means = np.exp(_centres(cell, rng) / np.sqrt(12))
        gammas = [mf.Product(map(mf.Gamma, a, m / a)) for a, m in zip(shapes, means, strict=True)]
        return gammas, mf.Product([mf.Gamma()] * cell.d)
    if cell.family == "latent classes":  # the distance is between an item's two logits
        signs = rng.permuted(np.tile(np.resize([-1, 1], (cell.k, 1)), cell.d), axis=0)
        chances = 1 / (1 + np.exp(-signs * cell.distance / 2 * rng.uniform(0.7, 1.3, signs.shape)))
        classes = [mf.Product(map(mf.Bernoulli, p)) for p in chances]
        return classes, mf.Product([mf.Bernoulli()] * cell.d)
    pairs = [(centre, _matrix(cell, rng)) for centre in _centres(cell, rng)]
    if cell.family == "t":
        return [mf.MultivariateT(*pair, 5) for pair in pairs], mf.MultivariateT()
    return [mf.MultivariateNormal(*pair) for pair in pairs], mf.MultivariateNormal()


class Problem(NamedTuple):
    truth: mf.Mixture
    blank: mf.Mixture
    x: np.ndarray
    new_x: np.ndarray
    new_labels: np.ndarray


def problem(cell, seed):
    rng = np.random.default_rng([seed, cell.n, cell.d, cell.k])
    components, blank = _components(cell, rng)
    weights = np.ones(cell.k) if cell.even else rng.permutation(np.geomspace(1, 3, cell.k))
    truth = mf.Mixture(components, weights / weights.sum())
    x = truth.sample(cell.n, rng)
    return Problem(truth, mf.Mixture([blank] * cell.k), x, *truth.sample_with_labels(3000, rng))


UNEVEN, UNLIKE = {"even": False}, {"alike": False}
CELLS = [
    Cell("normal", 60, 2, 2, 3),
    Cell("normal", 100, 3, 2, 3),
    Cell("normal", 150, 4, 3, 4),
    Cell("normal", 500, 20, 3, 5),
    Cell("normal", 2000, 20, 3, 4),
    Cell("normal", 50, 1, 2, 4),
    Cell("normal", 200, 1, 4, 4, **UNEVEN),
    Cell("normal", 1000, 1, 8, 5, **UNEVEN, **UNLIKE),
    Cell("normal", 50, 2, 2, 4, **UNEVEN, **UNLIKE),
    Cell("normal", 200, 2, 5, 4, **UNLIKE),
    Cell("normal", 150, 5, 3, 4, **UNEVEN, **UNLIKE),
    Cell("normal", 300, 5, 4, 4, **UNEVEN),
    Cell("normal", 400, 10, 3, 4, **UNEVEN, **UNLIKE),
    Cell("normal", 1000, 10, 8, 5, **UNLIKE),
    Cell("normal", 1000, 20, 4, 5, **UNEVEN, **UNLIKE),
    Cell("normal", 5000, 5, 8, 3, **UNEVEN, **UNLIKE),
    Cell("normal", 1000, 50, 2, 6),
    Cell("normal", 5000, 50, 5, 5, **UNEVEN),
    Cell("normal", 5000, 50, 8, 6, **UNEVEN, **UNLIKE),
    Cell("t", 80, 1, 2, 5, **UNEVEN),
    Cell("t", 100, 2, 2, 4),
    Cell("t", 300, 5, 3, 5, **UNEVEN, **UNLIKE),
    Cell("t", 1000, 20, 3, 6),
    Cell("t", 3000, 10, 8, 5, **UNEVEN, **UNLIKE),
    Cell("gamma", 60, 1, 2, 4),
    Cell("gamma", 300, 1, 4, 4, **UNEVEN, **UNLIKE),
    Cell("gamma", 100, 3, 3, 4, **UNEVEN),
    Cell("gamma", 500, 20, 6, 4, **UNEVEN, **UNLIKE),
    Cell("latent classes", 50, 8, 2, 2.5),
    Cell("latent classes", 150, 10, 3, 3, **UNEVEN),
    Cell("latent classes", 300, 20, 5, 2.5, **UNEVEN),
    Cell("latent classes", 500, 50, 8, 2),
    Cell("latent classes", 5000, 12, 6, 3, **UNEVEN),
]
