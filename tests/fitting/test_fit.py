"""The call itself: its arguments, options and failures."""

import numpy as np
import pytest
from models import FAITHFUL, WAITING, WAITING_START

import mixfit as mf


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        ([1, np.inf, 3], {}, "inf in row 1"),
        (np.r_[np.arange(500_000.0), -np.inf], {}, "inf in row 500000"),
        ([], {}, "empty"),
        (np.ones((2, 2, 2)), {}, "shape"),
        (FAITHFUL, {}, "1 column.* has 2"),
        ([[1, 2], [3]], {}, "rectangular"),
        (["a", "b"], {}, "real numbers"),
        ([1j, 2j], {}, "real numbers"),
        ([1, 2, 3], {"sample_weight": [1, -1, 1]}, "row 1 has -1"),
        ([1, 2, 3], {"sample_weight": [1, 1]}, r"shape \(3,\)"),
        ([1, 2, 3], {"sample_weight": [0, 0, 0]}, "every sample_weight is 0"),
        ([5, 5, 5], {}, "distinct rows"),
        (WAITING * 1e200, {}, "rescale"),
        (WAITING, {"method": mf.ClassicEM}, "instance"),
        (WAITING, {"maxiter": -1}, "maxiter"),
        (WAITING, {"atol": np.nan}, "atol"),
        (WAITING, {"threads": 0}, "threads"),
        (WAITING, {"display": "loud"}, "display"),
    ],
)
def test_bad_input_is_named(x, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        mf.fit(WAITING_START, x, **options)


def test_any_start_may_fail():
    bad = mf.Mixture([mf.Uniform(0, 1), mf.Uniform(1, 2)])
    result = mf.fit([bad, mf.Normal(0, 1), WAITING_START], WAITING)
    assert result.model == mf.fit(WAITING_START, WAITING).model
    assert [start.failed for start in result.starts] == [True, False, False]
    assert "impossible" in result.starts[0].error
    with pytest.raises(mf.FitError, match="all 2 starts failed"):
        mf.fit([bad, bad], WAITING)


def test_a_single_distribution_needs_no_feasible_start():
    assert mf.fit(mf.Uniform(0, 1), WAITING).model == mf.Uniform(43, 96)
    assert mf.fit(mf.Dirac(0), [0.1] * 3).model == mf.Dirac(0.1)


@pytest.mark.parametrize("model", [WAITING_START, mf.Mixture([mf.Normal()] * 3)])
def test_callback_sees_each_iteration_and_can_stop(model):
    seen = []

    def callback(iteration, current, loglik):
        seen.append((iteration, loglik))
        assert current.logpdf(WAITING).sum() == pytest.approx(loglik)
        return iteration == 3

    result = mf.fit(model, WAITING, callback=callback)
    assert seen == list(enumerate(result.history, 1))
    assert (result.n_iter, result.stop_reason, result.converged) == (3, "callback", False)


def test_running_out_of_iterations_warns():
    with pytest.warns(mf.ConvergenceWarning, match="2 iterations") as caught:
        assert mf.fit(WAITING_START, WAITING, maxiter=2).stop_reason == "maxiter"
    assert caught[0].filename == __file__
