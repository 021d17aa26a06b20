"""A check that a component keeps the contract that EM relies on."""

import copy
import warnings
from contextlib import suppress

import numpy as np
from numpy.typing import ArrayLike

from .arguments import Seed
from .distributions.base import Distribution, Model
from .distributions.foreign import Foreign, Summarizing
from .distributions.mixture import Mixture, adopt
from .drivers.foreign import added
from .em.methods import ClassicEM
from .em.steps import m_step
from .errors import ConvergenceWarning, DoubtfulFitWarning
from .fitting.fit import fit
from .kernels import Array
from .numerics import numerics

__all__ = ["check_component"]

_ROWS = 400


@numerics()
def check_component(component: Model, x: ArrayLike | None = None, *, rng: Seed = 0) -> None:
    """Raise `AssertionError`, saying why, unless the component behaves as EM needs it to.

    Its density must add up to 1 and agree with whichever of `sample`, `cdf`, `icdf` and `mean` it
    has. Its M-step must leave it unchanged, raise the weighted likelihood, and treat weights as
    frequencies. `x` is data typical of it, needed only if it is multivariate and cannot be sampled.
    """
    model, generator = adopt(component), np.random.default_rng(rng)
    draws = _draws(model, generator)
    rows = draws if x is None else np.asarray(x)
    if rows is None or rows.size == len(rows):
        grid, masses = _check_univariate(model, draws)
        rows = generator.choice(grid, _ROWS, p=masses / masses.sum()) if rows is None else rows
    rows = rows[:_ROWS]
    _require(np.isfinite(model.logpdf(rows)).all(), "logpdf is not finite on its own data")
    separate = np.allclose(model.logpdf(rows)[::3], model.logpdf(rows[::3]), rtol=1e-10)
    _require(separate, "a row's logpdf depends on the other rows")
    _check_m_step(model, rows, generator)
    _check_in_a_mixture(model, rows, generator)


def _require(holds: bool | np.bool_, otherwise: str) -> None:
    if not holds:
        raise AssertionError(otherwise)


def _draws(model: Distribution, rng: np.random.Generator) -> Array | None:
    with suppress(NotImplementedError):
        return model.sample(20_000, rng)
    return None


def _masses(model: Distribution, rows: Array | None) -> tuple[Array, Array]:
    """Points that cover the rows, or else the support, and the probability that each stands for."""
    if rows is not None:
        levels = np.quantile(rows, np.linspace(0.1, 0.9, 2001), method="inverted_cdf")
        if model.discrete:
            whole = np.arange(np.ceil(levels[0]), min(levels[-1], levels[0] + 1e7))
            grid = np.union1d(levels, whole)
            return grid, model.pdf(grid)
        edges = np.unique(np.linspace(levels[:-1], levels[1:], 20))
    elif model.discrete:
        return (grid := np.arange(-1000.0, 1e6)), model.pdf(grid)
    else:
        edges = around_zero = 1e-12 * np.sinh(np.linspace(-60, 60, 400_000))
        for _ in range(3):  # closes in on the mode
            edges = np.unique(edges[np.argmax(model.logpdf(edges))] + around_zero)
    grid = (edges[1:] + edges[:-1]) / 2
    return grid, model.pdf(grid) * np.diff(edges)


def _check_univariate(model: Distribution, draws: Array | None) -> tuple[Array, Array]:
    grid, masses = _masses(model, draws)
    cumulative = masses.cumsum()
    total = cumulative[-1]
    some = cumulative.searchsorted(np.linspace(0.02, 0.98, 25) * total)
    gains = cumulative[some] - cumulative[some[0]]
    if draws is None:
        _require(abs(total - 1) < 0.01, f"its density adds up to {total:.4g}, not 1")
    else:
        seen = np.sort(draws.ravel()).searchsorted(grid[some], side="right") / len(draws)
        _require(np.abs(seen - seen[0] - gains).max() < 0.02, "sample disagrees with logpdf")
    with suppress(NotImplementedError):
        cdf = model.cdf(grid[some])
        _require(np.abs(cdf - cdf[0] - gains).max() < 5e-3, "cdf disagrees with logpdf")
        _require(np.allclose(model.cdf(model.icdf(cdf - 1e-12)), cdf), "icdf does not invert cdf")
    with suppress(NotImplementedError):
        if draws is not None and np.isfinite(model.variance()):
            error = abs(draws.mean() - model.mean())
            _require(error <= 0.05 * model.variance() ** 0.5, "mean disagrees with sample")
    return grid, masses


def _check_m_step(model: Distribution, rows: Array, rng: np.random.Generator) -> None:
    def stepped(rows: Array, weights: Array) -> Distribution:
        return adopt(m_step(model, rows, np.ones((len(rows), 1)), weights))

    before = model.logpdf(rows)
    # Weights that favour low rows, so that an M-step which ignores them shows it.
    weights = rng.integers(1, 3, len(rows)) * (1 + 3 * _is_low(rows))
    better = stepped(rows, weights)
    after = better.logpdf(rows)
    if isinstance(model, Foreign):  # a fit shields the caller from this, but only so far
        own = copy.deepcopy(model._released())
        if isinstance(model, Summarizing):
            halves = [own.statistics(rows[i::2], weights[i::2] * 1.0) for i in (0, 1)]
            summed = adopt(own.update(added(*halves))).logpdf(rows)
            _require(np.allclose(summed, after), "the statistics of two halves do not add up")
        else:
            own.m_step(rows, weights * 1.0)
        unchanged = np.array_equal(adopt(own).logpdf(rows), before)
        _require(unchanged, "m_step changed the component itself")
        _require(not np.array_equal(after, before), "m_step changed nothing")
    if rows.size == len(rows):  # a normalising constant can be right at the given values alone
        _check_univariate(better, _draws(better, rng))
    _require(weights @ after > weights @ before - 1e-7, "m_step lowered the weighted likelihood")
    repeated = stepped(rows.repeat(weights, axis=0), np.ones(weights.sum())).logpdf(rows)
    scaled = stepped(rows, weights / 1024).logpdf(rows)
    _require(np.allclose(repeated, after, atol=1e-3), "whole weights differ from repeated rows")
    _require(np.allclose(scaled, after, atol=1e-3), "m_step depends on the scale of the weights")
    kept = all(np.array_equal(getattr(better, name), getattr(model, name)) for name in model.fixed)
    _require(kept, "m_step changed a fixed parameter")


def _check_in_a_mixture(model: Distribution, rows: Array, rng: np.random.Generator) -> None:
    lean = np.where(_is_low(rows), 0.8, 0.2) * rng.uniform(0.8, 1.2, len(rows))
    pair = m_step(Mixture([model, model]), rows, np.column_stack([lean, 1 - lean]))
    if len(np.unique(rows, axis=0)) > 1:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            warnings.simplefilter("ignore", DoubtfulFitWarning)
            result = fit(pair, rows, method=ClassicEM(), maxiter=10, atol=0, display="none")
        gains = np.diff(result.history)
        _require(gains.min() > -1e-6, "EM on a mixture of two lowered the likelihood")


def _is_low(rows: Array) -> Array:
    first = rows.reshape(len(rows), -1)[:, 0]
    return np.asarray(first <= np.quantile(first, 0.4))
