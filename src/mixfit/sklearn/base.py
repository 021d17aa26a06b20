"""What all the estimators share, and the one that takes any model."""

import math
import warnings
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from numbers import Integral
from typing import ClassVar, Literal, Self

import numpy as np
from narwhals.dependencies import is_into_dataframe
from sklearn.base import BaseEstimator, DensityMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_scalar
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

import mixfit as mf

from ..data import Data, data_of
from ..data.tables import plainly_named
from ..data.weights import SampleWeight, bare
from ..distributions.base import Model
from ..distributions.mixture import as_mixture
from ..em.engine import Engine, Pass
from ..em.stopping import MAXITER
from ..fitting.scores import design_effect
from ..frames import with_names
from ..kernels import Array
from ..numerics import numerics
from .attributes import Attributes, Reading, Snapshot, checked_weights
from .runs import Checked, Fit, Keywords, Problem
from .starts import RandomState, seed_of


class Estimator(DensityMixin, BaseEstimator):  # type: ignore[misc]
    """A subclass says how to fit. Everything after that is asked of the fitted attributes."""

    random_state: RandomState
    _takes_gaps: ClassVar[bool] = True
    _as_fitted: Reading | None = None
    _as_edited: Mapping[Attributes, Reading] = {}  # replaced, never changed, so copies may share it

    def fit(self, X: object, y: object = None, sample_weight: SampleWeight = None) -> Self:
        """Fit the rows of `X`, where NaN is a missing cell. Weights are as in `mixfit.fit`."""
        same_columns = self._resumes and hasattr(self, "n_features_in_")
        x = self._checked(X, reset=not same_columns, ensure_min_samples=2)
        problem = Problem(
            x, checked_sample_weight(sample_weight, x), seed_of(self.random_state, default=0)
        )
        # Users filter scikit-learn's warning, and only the best run deserves one.
        with warnings.catch_warnings(action="ignore", category=mf.ConvergenceWarning):
            run = self._solve(problem)
        self._store(run)
        if self.n_iter_ and not self.converged_:
            message = (  # in scikit-learn's words, since warning filters match their start
                "Best performing initialization did not converge. Try different init parameters, "
                "or increase max_iter, tol, or check for degenerate data. "
                f"It stopped after {self.n_iter_} iterations."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def fit_predict(self, X: object, y: object = None, sample_weight: SampleWeight = None) -> Array:
        """Fit, and label the same rows."""
        return self.fit(X, y, sample_weight).predict(X)

    def predict(self, X: object) -> Array:
        """The most probable component of each row."""
        return self._reading(self._scored_from).model.predict(self._checked(X))

    def predict_proba(self, X: object) -> Array:
        """The `(n, K)` probabilities that each row comes from each component."""
        return self._reading(self._scored_from).model.predict_proba(self._checked(X))

    def score_samples(self, X: object) -> Array:
        """The log-density of each row."""
        reading = self._reading(self._scored_from)
        log_density = reading.model.logpdf(self._checked(X))
        if reading.log_mass:
            log_density += reading.log_mass
        return log_density

    def score(self, X: object, y: object = None, sample_weight: SampleWeight = None) -> float:
        """The mean log-density of the rows. Higher is better."""
        log_density, weights = self._weighted_scores(X, sample_weight)
        return float(np.average(log_density, weights=weights))

    def aic(self, X: object, sample_weight: SampleWeight = None) -> float:
        """-2 loglik + 2 p on these rows, as in `mixfit.fit`. Lower is better."""
        return self._criterion(X, sample_weight, price=lambda n_obs: 2.0)

    def bic(self, X: object, sample_weight: SampleWeight = None) -> float:
        """-2 loglik + p ln n on these rows, as in `mixfit.fit`. Lower is better."""
        return self._criterion(X, sample_weight, price=math.log)

    def sample(self, n_samples: int = 1) -> tuple[Array, Array]:
        """`(n_samples, d)` draws, grouped by component, and the component of each."""
        model = self._reading(self._drawn_from).model
        if check_scalar(n_samples, "n_samples", Integral) < 1:
            raise ValueError(f"Invalid value for 'n_samples': {n_samples}; it must be at least 1")
        x, labels = model.sample_with_labels(n_samples, seed_of(self.random_state, default=None))
        order = np.argsort(labels, kind="stable")
        return x[order].reshape(n_samples, -1), labels[order]

    @property
    def model_(self) -> mf.Mixture:
        """The mixture that the fitted attributes describe. Assigning one sets them."""
        return self._reading(self._scored_from).model

    @model_.setter
    def model_(self, model: mf.Mixture) -> None:
        model = as_mixture(model)
        self._write_attributes(model)
        self._as_fitted = Reading(model, Snapshot(self, {*self._scored_from, *self._drawn_from}))
        self._as_edited = {}

    def __setstate__(self, state: dict[str, object]) -> None:
        model = state.pop("model_", None)  # older pickles hold it as a plain attribute
        super().__setstate__(state)
        if isinstance(model, mf.Mixture):
            self.model_ = model

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "weights_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self._takes_gaps
        return tags

    # What each kind of estimator supplies

    def _solve(self, problem: Problem) -> Fit:
        raise NotImplementedError

    def _write_attributes(self, model: mf.Mixture) -> None:
        self.weights_ = model.weights.copy()

    def _read_attributes(self, names: Attributes, weights: Array) -> mf.Mixture:
        """The mixture with these weights, and the rest from the attributes `names`."""
        raise NotImplementedError

    @property
    def _scored_from(self) -> Attributes:
        return ("weights_",)

    @property
    def _drawn_from(self) -> Attributes:
        return self._scored_from

    def _n_parameters(self) -> int:
        return self.model_.n_parameters

    def _store(self, run: Fit) -> None:
        self.model_ = self._named(run.model)
        self.converged_, self.n_iter_ = run.converged, len(run.lower_bounds)
        self.lower_bound_, self.lower_bounds_ = run.lower_bound, run.lower_bounds

    @property
    def _resumes(self) -> bool:
        """Whether the next fit goes on from the last."""
        return False

    def _checked(self, X: object, reset: bool = False, **options: object) -> Checked:
        # mixfit looks for infinite cells as it reads them, which saves a pass here.
        X = plainly_named(X)
        return validate_data(
            self, X, reset=reset, ensure_all_finite=not self._takes_gaps, **options
        )

    # Plumbing

    def _reading(self, names: Attributes) -> Reading:
        """The fit's own model until one of these attributes changes; then one built from them."""
        for known in (self._as_fitted, self._as_edited.get(names)):
            if known and known.snapshot.matches(self, names):
                return known
        check_is_fitted(self)
        snapshot, weights = Snapshot(self, names), checked_weights(self.weights_)
        model = self._named(self._read_attributes(names, weights / weights.sum()))
        reading = Reading(model, snapshot, math.log(weights.sum()))
        self._as_edited = {**self._as_edited, names: reading}
        return reading

    def _named(self, model: mf.Mixture) -> mf.Mixture:
        if model.columns is None and hasattr(self, "feature_names_in_"):
            model = with_names(model, self.feature_names_in_)
        return model

    def _weighted_scores(
        self, X: object, sample_weight: SampleWeight
    ) -> tuple[Array, Array | None]:
        log_density = self.score_samples(X)
        if sample_weight is None:
            return log_density, None
        weights = np.asarray(bare(checked_sample_weight(sample_weight, log_density)))
        present = weights > 0  # a row of weight 0 may be impossible
        return log_density[present], weights[present]

    def _criterion(
        self, X: object, sample_weight: SampleWeight, price: Callable[[float], float]
    ) -> float:
        log_density, weights = self._weighted_scores(X, sample_weight)
        loglik = float(log_density.sum() if weights is None else log_density @ weights)
        x, model, effect = self._checked(X), self.model_, 1.0
        data = _observed(data_of(x, checked_sample_weight(sample_weight, x), model.columns))
        if data.schema.design:
            with numerics():
                effect = design_effect(Pass(Engine(data, 1), model._stack_for(data)))
        return -2 * loglik / data.unit + effect * self._n_parameters() * price(data.n_obs)


def _observed(data: Data) -> Data:
    """Without the empty rows. Unlike a fit, this accepts an empty column."""
    if not data.schema.gaps:
        return data
    seen = ~np.isnan(data.rows.x)[data.rows.span()].all(axis=1)
    if not seen.any():
        raise ValueError("no row of X has anything observed")
    return Data.of(data.take(np.flatnonzero(seen)))


def checked_sample_weight(sample_weight: SampleWeight, rows: object) -> SampleWeight:
    """The same kind of weights, with an array for the numbers."""
    if sample_weight is None:
        return None
    weights: Array = _check_sample_weight(
        bare(sample_weight), rows, dtype=np.float64, ensure_non_negative=True
    )
    if isinstance(sample_weight, mf.Counts | mf.Survey):
        return replace(sample_weight, weights=weights)
    return weights


@dataclass(repr=False, eq=False)
class AnyModel:
    """The parameters of an estimator that hands its model to `mixfit.fit`."""

    model: Model
    _: KW_ONLY
    method: mf.Method | None = None
    max_iter: int = MAXITER
    atol: float | Literal["auto"] | None = "auto"
    rtol: float | None = None
    n_starts: int | None = None
    threads: int | None = None
    random_state: RandomState = None

    @property
    def _options(self) -> Keywords:
        names = ("method", "atol", "rtol", "n_starts", "threads")
        return {"maxiter": self.max_iter, **{name: getattr(self, name) for name in names}}


class MixtureEstimator(AnyModel, Estimator):
    """Any mixfit model as an estimator.

    Parameters
    ----------
    model
        What `mixfit.fit` takes. A distribution that is not a mixture counts as one component.
    method, max_iter, atol, rtol, n_starts, threads
        As in `mixfit.fit`.
    random_state
        A seed or a `RandomState`. With None, fits use the seed 0 and draws are fresh.

    Attributes
    ----------
    model_, result_
        The fitted `Mixture`, and the whole `FitResult`.
    weights_, converged_, n_iter_, lower_bound_, lower_bounds_
        As in `GaussianMixture`.
    """

    def _solve(self, problem: Problem) -> Fit:
        self.result_ = problem.fit(self.model, **self._options)
        return problem.run_of(self.result_)

    def _read_attributes(self, names: Attributes, weights: Array) -> mf.Mixture:
        model = self._as_fitted.model if self._as_fitted else as_mixture(self.model)
        if len(weights) != len(model.components):
            raise ValueError(
                f"weights_ has {len(weights)} values for {len(model.components)} components; "
                "to change the components, assign a Mixture to model_"
            )
        constraints = {name: getattr(model, name) for name in ("covariance", "shared", "fixed")}
        return mf.Mixture(model.components, weights, **constraints)

    def _checked(self, X: object, reset: bool = False, **options: object) -> Checked:
        # A data frame stays one, since the model may need its names and column types.
        X = plainly_named(X)
        x = super()._checked(X, reset, skip_check_array=is_into_dataframe(X), **options)
        if reset or is_into_dataframe(X) or not hasattr(self, "feature_names_in_"):
            return x
        # An array is in the order of the fitted frame, from which the model may have picked.
        return x[:, [*map(list(self.feature_names_in_).index, self.model_.columns or ())]]
