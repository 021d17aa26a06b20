"""A user's own object as a component."""

import pytest
from helpers import OwnNormal, Unweighted, blobs, iterate
from models import TWO_GROUPS, TWO_GROUPS_LOGLIK
from numpy.testing import assert_allclose

import mixfit as mf

N = mf.Normal


def test_a_users_component_iterates_like_ours(rng):
    x, weights = blobs(rng, [0, 3], 50_000)[0], rng.integers(0, 3, 100_000)
    own = iterate(mf.Mixture([OwnNormal(-1, 1), N(1, 1)]), x, 6, weights)
    ours = iterate(mf.Mixture([N(-1, 1), N(1, 1)]), x, 6, weights)
    assert_allclose(own.history, ours.history, rtol=1e-12)
    assert isinstance(own.model.components[0], OwnNormal)
    assert own.bic == pytest.approx(ours.bic)


def test_an_m_step_without_weights_serves_whole_rows_only(rng):
    x, model = blobs(rng, [0, 5])[0], mf.Mixture([Unweighted(1, 1), Unweighted(3, 1)])
    for method in (mf.StochasticEM(), mf.HardEM()):
        assert mf.fit(model, x, method=method).model.components[1].mu == pytest.approx(5, abs=0.3)
    with pytest.raises(TypeError, match="takes no weights"):
        mf.fit(model, x)


def test_criteria_ask_a_users_component_for_its_count(rng):
    class Uncounted:
        logpdf, m_step = staticmethod(N(0, 1).logpdf), lambda self, x, weights: self

    result = mf.fit(mf.Mixture([Uncounted(), N(3, 1)]), blobs(rng, [0, 3])[0])
    assert "log-likelihood" in result.summary()
    with pytest.raises(TypeError, match="n_parameters"):
        _ = result.bic


def test_a_users_component_may_itself_call_mixfit(rng):
    class Delegating(OwnNormal):
        def m_step(self, x, weights):
            inner = mf.m_step(OwnNormal(self.mu, self.sigma), x, weights[:, None])
            return Delegating(inner.mu, inner.sigma)

    x = rng.normal(3, 1, 600_000)
    assert mf.fit(Delegating(0, 1), x).model.mu == pytest.approx(x.mean())


@pytest.mark.parametrize("method", [mf.HardEM(), mf.StochasticEM()], ids=repr)
def test_a_search_serves_an_m_step_without_weights(method):
    assert (
        mf.fit(mf.Mixture([Unweighted(0, 1), N()]), TWO_GROUPS, method=method).loglik
        > TWO_GROUPS_LOGLIK - 0.5
    )
