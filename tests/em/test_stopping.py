"""When, and why, a run stops."""

import numpy as np
import pytest
from helpers import OwnNormal, blobs, iterate

import mixfit as mf

N = mf.Normal


def test_the_stopping_rule(rng):
    x, model = blobs(rng, [0, 2], 500)[0], mf.Mixture([N(-1, 1), N(1, 1)])
    history = np.r_[model.logpdf(x).sum(), iterate(model, x, 300).history]
    change, size = np.abs(np.diff(history)), np.abs(history[1:] + history[:-1]) / 2
    assert len(history) == 301
    assert mf.fit(model, x, method=mf.ClassicEM(), atol=0.01).n_iter == np.argmax(change < 0.01) + 1
    relative = mf.fit(model, x, method=mf.ClassicEM(), atol=0, rtol=1e-5)
    assert relative.n_iter == np.argmax(change < 1e-5 * size) + 1
    assert relative.n_passes == relative.n_iter + 1


class Worsening(OwnNormal):
    def m_step(self, x, weights):
        return Worsening(self.mu, 50.0)


@pytest.mark.parametrize("method", [mf.ClassicEM(), mf.AcceleratedEM()], ids=repr)
def test_a_fall_in_likelihood_is_not_convergence(method, rng):
    with pytest.warns(mf.ConvergenceWarning, match="decreased"):
        result = mf.fit(mf.Mixture([Worsening(0, 1)]), rng.normal(size=100), method=method)
    assert not result.converged


class Overshooting(OwnNormal):
    def m_step(self, x, weights):
        return Overshooting(max(self.mu - 1, -3), self.sigma)


@pytest.mark.parametrize("method", [mf.ClassicEM(), mf.AcceleratedEM()], ids=repr)
@pytest.mark.parametrize("maxiter", [5, 100])
def test_an_m_step_that_lowers_the_likelihood_leaves_the_best_iterate(method, maxiter, rng):
    x = rng.normal(size=100)
    with pytest.warns(mf.ConvergenceWarning, match="decreased"):
        result = mf.fit(Overshooting(3, 1), x, method=method, maxiter=maxiter)
    assert result.model.mu == 0
    assert result.loglik == result.history.max() == pytest.approx(result.model.logpdf(x).sum())
