"""Standard errors and confidence intervals."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple, cast

import numpy as np
from scipy.special import stdtrit

from ..arguments import Seed, as_count
from ..data import Data, SampleWeight, all_threads, data_to_fit
from ..data.covariates import Context
from ..distributions.base import Distribution, model_of
from ..distributions.mixture import Mixture, adopt
from ..drivers.domains import Between, Domain, Real
from ..drivers.linear import Linear
from ..em.engine import Engine, Pass
from ..fitting.progress import Progress, check_display
from ..fitting.result import FitResult, weights_as_read
from ..fitting.tangent import Tangent
from ..kernels import Array
from ..numerics import numerics
from ..text import as_html, as_text, show
from .information import Information, RoundingError
from .resampling import replicates

_FEW_PARAMETERS = 200  # whose information costs no more than a bootstrap
_METHODS = ("information", "sandwich", "bootstrap")


class Number(NamedTuple):
    """One number of a model."""

    name: str
    value: float
    parameter: Domain
    fixed: bool
    variance: bool  # whether it is on a covariance's diagonal


def _numbers(model: Distribution, prefix: str = "") -> Iterator[Number]:
    for name, parameter in model._parameters.items():
        value = model.weights if isinstance(model, Mixture) else model._given(name)
        fixed = name in model.fixed or not model._movable
        if isinstance(value, Linear):
            for index, element in np.ndenumerate(cast(Array, value.coef)):
                label = ", ".join([*map(str, index[:-1]), value.names[index[-1]]])
                yield Number(
                    f"{prefix}{name}[{label}]", element, Real(), fixed or index[:-1] == (0,), False
                )
            continue
        if np.ndim(value) == 0:
            yield Number(prefix + name, value, parameter, fixed, False)
            continue
        for index, element in np.ndenumerate(value):
            if len(index) < parameter.ndim:  # a diagonal kept as a vector
                index *= 2
            label = f"{prefix}{name}[{', '.join(map(str, index))}]"
            yield Number(label, element, parameter, fixed, len(index) == 2 and index[0] == index[1])
    noun = "components" if isinstance(model, Mixture) else "factors"
    for position, child in enumerate(model._children):
        yield from _numbers(child, f"{prefix}{noun}[{position}].")


def _values(model: Distribution) -> Array:
    return np.array([number.value for number in _numbers(model)])


class StandardErrors(Mapping[str, float]):
    """Standard errors by name, such as `"weights[0]"` or `"components[1].mu[age]"`.

    `estimates` and `intervals` have the same keys. A fixed parameter's error is 0. One that has no
    standard error is NaN. For both, `notes` says why.
    """

    def __init__(
        self, numbers: list[Number], errors: Array, ends: Array, notes: list[str], title: str
    ) -> None:
        names = [number.name for number in numbers]
        self._errors = dict(zip(names, errors.tolist(), strict=True))
        self.estimates = {number.name: float(number.value) for number in numbers}
        self.intervals = dict(zip(names, map(tuple, ends.tolist()), strict=True))
        self.notes = {name: note for name, note in zip(names, notes, strict=True) if note}
        self._title = title

    def __getitem__(self, name: str) -> float:
        return float(self._errors[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self._errors)

    def __len__(self) -> int:
        return len(self._errors)

    def __repr__(self) -> str:
        return f"{self._title}\n{as_text(self._rows())}"

    def _repr_html_(self) -> str:
        return as_html(self._title, self._rows())

    def _rows(self) -> list[list[str]]:
        rows = [["", "estimate", "error", "low", "high", ""]]
        for name, error in self.items():
            estimate, low, high = (
                show(figure, error or math.inf, 5)
                for figure in (self.estimates[name], *self.intervals[name])
            )
            rows.append(
                [name, estimate, "", "", "", self.notes[name]]
                if name in self.notes
                else [name, estimate, f"{error:.5g}", low, high, ""]
            )
        return rows


@numerics()
def standard_errors(
    result: FitResult,
    x: object,
    sample_weight: SampleWeight = None,
    method: str = "information",
    *,
    level: float = 0.95,
    n_boot: int = 999,
    rng: Seed = 0,
    display: str = "auto",
    covariates: object = None,
    groups: object = None,
) -> StandardErrors:
    """The standard errors and confidence intervals of a fit's parameters.

    Parameters
    ----------
    result, x, sample_weight, covariates, groups
        A fit and the data that it was fitted to. It remembers its labels and truncation.
    method
        "information" inverts the observed information. "sandwich" still holds if the model is
        wrong. "bootstrap" refits `n_boot` resamples, and gives percentile intervals. Under
        sampling weights, all are design-based.
    level
        The intervals' coverage.
    """
    check_display(display)
    engine, fit = _checked(result, x, sample_weight, method, level, Context(covariates, groups))
    numbers, by_design = list(_numbers(model_of(fit.stack))), not engine.data.schema.weighing.even
    if method == "bootstrap":
        count, draws = as_count(n_boot, "n_boot", 2), []
        with Progress(display == "auto", "bootstrap", "replicate", count) as progress:
            for model in replicates(engine, fit.stack, count, np.random.default_rng(rng)):
                draws += [] if model is None else [_values(model)]
                progress.tick(str)
        if len(draws) < count / 2:
            raise ValueError(
                f"only {len(draws)} of {count} resamples have a regular fit; fit a smaller model"
            )
        errors = np.where(np.isfinite(draws).all(axis=0), np.std(draws, axis=0, ddof=1), np.inf)
        tails = [(1 - level) / 2, (1 + level) / 2]
        ends = np.quantile(draws, tails, axis=0, method="inverted_cdf").T
        # Replicates stay where they start in a direction that the data leave open, and so hide it.
        doubtful = np.zeros(len(numbers), bool)
        if len(numbers) <= _FEW_PARAMETERS:
            with suppress(RoundingError):
                doubtful = _by_information(engine, fit, False)[1]
        title = f"{'design-based ' if by_design else ''}bootstrap of {len(draws)} replicates"
    else:
        errors, doubtful = _by_information(engine, fit, method == "sandwich" or by_design)
        z = stdtrit(_degrees_of_freedom(engine.data), (1 + level) / 2)
        ends = np.array(
            [_interval(number, z * error) for number, error in zip(numbers, errors, strict=True)]
        )
        title = "sandwich" if method == "sandwich" else "observed information"
        title = "the design-based sandwich" if by_design else title
    notes = [_note(*row, result.n_obs) for row in zip(numbers, errors, doubtful, strict=True)]
    for position, note in enumerate(notes):
        if note:
            errors[position] = 0.0 if note == "fixed" else math.nan
            ends[position] = numbers[position].value + errors[position]
    return StandardErrors(
        numbers, errors, ends, notes, f"Standard errors and {100 * level:g}% intervals, by {title}"
    )


def _checked(
    result: FitResult,
    x: object,
    sample_weight: SampleWeight,
    method: str,
    level: float,
    given: Context,
) -> tuple[Engine, Pass]:
    if not isinstance(result, FitResult):
        raise TypeError(f"expected the FitResult that fit returns, not {type(result).__name__}")
    if method not in _METHODS:
        raise ValueError(f"method must be one of {', '.join(_METHODS)}, not {method!r}")
    if not 0 < level < 1:
        raise ValueError(f"level must lie between 0 and 1, not {level}")
    if result.degenerate:
        raise ValueError("a degenerate fit has no standard errors; mend what its warning names")
    if result._log_prior is not None:
        raise ValueError("a prior biases the estimates, so fit without one for standard errors")
    if result._grouped != (given.groups is not None):
        raise ValueError("pass groups to standard_errors if and only if you did to fit")
    model, context = adopt(result.model)._in_context(given.covariates, given.groups)
    labels = None if result._labels is None else np.asarray(result._labels)
    data = data_to_fit(
        x, sample_weight, labels, result._truncation, model.columns, False, context
    ).merged()
    if (stack := model._stack_for(data)).layout.foreign:
        raise TypeError(
            "standard errors need named parameters: subclass mixfit.Distribution, without m_step"
        )
    engine = Engine(data, all_threads())
    fit = Pass(engine, stack)
    if not math.isclose(fit.loglik[0], result.loglik, rel_tol=1e-7, abs_tol=1e-7 * data.total):
        raise ValueError("x and sample_weight are not the data that this result was fitted to")
    if result._weights and data.schema.weighted and weights_as_read(data) != result._weights:
        raise ValueError(
            f"pass sample_weight as you did to fit, whose summary says: {result._weights}"
        )
    return engine, fit


def _degrees_of_freedom(data: Data) -> float:
    """Of the errors themselves, which a survey estimates from its draws."""
    if data.schema.weighing.even:
        return math.inf
    draws = math.inf if data.schema.design is None else data.schema.design.degrees_of_freedom
    return min(draws, max(data.n_obs - 1, 1.0))


def _by_information(engine: Engine, fit: Pass, sandwich: bool) -> tuple[Array, Array]:
    """Each number's standard error by the delta method, and whether the data leave it open."""
    tangent = Tangent(fit)
    if not len(tangent.limits):
        zeros = np.zeros(len(_values(model_of(fit.stack))))
        return zeros, zeros > 0
    information = Information(engine, tangent)
    root, undetermined = information.covariance_root(sandwich)
    jacobian = information.jacobian(lambda stack, start: _values(model_of(stack, start)))
    open_share = np.linalg.norm(jacobian @ undetermined, axis=1) / np.linalg.norm(jacobian, axis=1)
    return np.linalg.norm(jacobian @ root, axis=1), open_share > 0.02


def _interval(number: Number, reach: float) -> tuple[float, float]:
    """Symmetric on a scale that has no ends, so that it stays inside the domain."""
    low, high = (
        (0.0, math.inf) if number.variance else (number.parameter.low, number.parameter.high)
    )
    scale = Real() if math.isinf(min(-low, high)) else Between(low, high)
    value = np.float64(number.value)
    slope = 1 / (value - low) + 1 / (high - value) or 1.0
    ends = scale.decode(scale.encode(np.asarray(value)) + slope * reach * np.array([-1.0, 1.0]))
    return ends[0], ends[1]


def _note(number: Number, error: float, doubtful: bool, rows: float) -> str:
    parameter = number.parameter
    if number.fixed:
        return "fixed"
    if not parameter.smooth:
        return "on a boundary (an end of the support)"
    room = min(number.value - parameter.low, parameter.high - number.value)
    if math.isinf(number.value) or (parameter.closed[0] and (room * rows < 1e-3 or error == 0)):
        return "on a boundary"
    return "not determined by the data, or on a boundary" if doubtful else ""
