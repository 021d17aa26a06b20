"""The family that `Product()` chooses for a column of whole numbers."""

import numpy as np
import pytest
from helpers import agreement

import mixfit as mf

N_ROWS = 600


def chosen(x, weights=None):
    return type(mf.fit(mf.Product(), x, weights).model.factors[0])


def classes(rng, *means):
    return rng.choice(means, N_ROWS)


COLUMNS = {
    "0 to 10": (lambda r: r.normal(classes(r, 2, 5, 8), 1.5).round().clip(0, 10), mf.Categorical),
    "-5 to 5": (lambda r: r.normal(classes(r, -4, 0, 4), 1.5).round().clip(-5, 5), mf.Categorical),
    "out of 10": (lambda r: r.binomial(10, classes(r, 0.2, 0.5, 0.85)), mf.Categorical),
    "percent": (lambda r: r.normal(classes(r, 8, 50, 85), 4).round().clip(0, 100), mf.Normal),
    "heights": (lambda r: r.normal(170, 3, N_ROWS).round(), mf.Normal),
    "counts": (lambda r: r.poisson(4, N_ROWS), mf.NegativeBinomial),
    "classes of counts": (lambda r: r.poisson(classes(r, 1, 20, 100)), mf.NegativeBinomial),
    "many zeros": (lambda r: r.poisson(classes(r, 0, 30)), mf.NegativeBinomial),
    "long tail": (lambda r: r.poisson(r.lognormal(1, 2, N_ROWS)), mf.NegativeBinomial),
}


@pytest.mark.parametrize("name", COLUMNS)
def test_rows_and_their_table_get_the_family_that_fits(name, rng):
    draw, family = COLUMNS[name]
    x = draw(rng)
    values, counts = np.unique(x[1:], return_counts=True)
    assert chosen(x) is chosen(np.r_[x[0], values], np.r_[1, counts]) is family


def test_three_classes_of_ratings_are_found(rng):
    truth = rng.integers(3, size=N_ROWS)
    x = rng.normal(np.array([1.5, 6, 8.5])[truth, None], 1.2, (N_ROWS, 5)).round().clip(0, 10)
    best = mf.select(mf.Product(), x, k=[2, 3, 4]).best.model
    assert len(best.weights) == 3
    assert agreement(best.predict(x), truth) > 0.97
