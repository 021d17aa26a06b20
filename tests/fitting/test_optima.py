"""The maxima that a search reports."""

import pytest
from models import spheres

import mixfit as mf

MVN = mf.MultivariateNormal


def test_optima_are_distinct_maxima_and_say_why_a_higher_one_lost(rng):
    results = []
    for _ in range(6):
        x = spheres(3, 2, 3, rng).sample(100, rng)
        results.append(result := mf.fit(mf.Mixture([MVN()] * 2), x))
        chosen, *others = result.optima
        assert (chosen.model, chosen.loglik, chosen.note) == (result.model, result.loglik, "")
        assert f"{chosen.n_starts} of {len(result.starts)} start" in result.summary()
        assert ("may exist" in result.summary()) == (chosen.n_starts == 1)
        for other in others:
            assert other.model.logpdf(x).sum() == pytest.approx(other.loglik)
            assert abs(other.loglik - chosen.loglik) > 0.01
            assert bool(other.note) == (other.loglik > chosen.loglik)
    assert any("overfitting" in other.note for result in results for other in result.optima)
    assert any("passed over" in result.summary() for result in results)
