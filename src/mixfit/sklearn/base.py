"""What all the estimators share, and the one that takes any model."""

import math
import warnings
from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np
from narwhals.dependencies import is_into_dataframe
from sklearn.base import BaseEstimator, DensityMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state, check_scalar
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

import mixfit as mf

from ..em.stopping import ATOL, MAXITER
from ..frames import observations, with_names
from ..kernels import Array
from .runs import Problem, Run


class Estimator(DensityMixin, BaseEstimator):  # type: ignore[misc]
    """A subclass says how to fit. Everything after that is asked of `model_`."""

    random_state: Any

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit the rows of `X`, where NaN is a missing cell and weights are frequencies."""
        x = self._checked(X, reset=not self._resumes, ensure_min_samples=2)
        problem = Problem(x, _checked_weights(sample_weight, x), self._seed(default=0))
        # Users filter scikit-learn's warning, and only the best run deserves one.
        with warnings.catch_warnings(action="ignore", category=mf.ConvergenceWarning):
            run = self._solve(problem)
        self._store(run)
        if self.n_iter_ and not self.converged_:
            message = f"the fit did not converge in {self.n_iter_} iterations; raise max_iter"
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """Fit, and label the same rows."""
        return self.fit(X, y, sample_weight).predict(X)

    def predict(self, X: Any) -> Any:
        """The most probable component of each row."""
        return self._fitted().predict(self._checked(X))

    def predict_proba(self, X: Any) -> Any:
        """The `(n, K)` probabilities that each row comes from each component."""
        return self._fitted().predict_proba(self._checked(X))

    def score_samples(self, X: Any) -> Any:
        """The log-density of each row."""
        return self._fitted().logpdf(self._checked(X))

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The mean log-density of the rows. Higher is better."""
        log_density, weights = self._weighted_scores(X, sample_weight)
        return float(np.average(log_density, weights=weights))

    def aic(self, X: Any, sample_weight: Any = None) -> float:
        """-2 loglik + 2 p on these rows. Lower is better."""
        return self._deviance(X, sample_weight) + 2 * self.model_.n_parameters

    def bic(self, X: Any, sample_weight: Any = None) -> float:
        """-2 loglik + p ln n on these rows, where n leaves out empty rows. Lower is better."""
        deviance = self._deviance(X, sample_weight)
        return deviance + self.model_.n_parameters * math.log(self._n_obs(X, sample_weight))

    def sample(self, n_samples: int = 1) -> tuple[Array, Array]:
        """`(n_samples, d)` draws, grouped by component, and the component of each."""
        check_scalar(n_samples, "n_samples", Integral, min_val=1)
        x, labels = self._fitted().sample_with_labels(n_samples, self._seed(default=None))
        order = np.argsort(labels, kind="stable")
        return x[order].reshape(n_samples, -1), labels[order]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    # What each kind of estimator supplies

    def _solve(self, problem: Problem) -> Run:
        raise NotImplementedError

    def _store(self, run: Run) -> None:
        self.model_, self.weights_ = run.model, run.model.weights.copy()
        if run.model.columns is None and hasattr(self, "feature_names_in_"):
            self.model_ = with_names(run.model, self.feature_names_in_)
        self.converged_, self.n_iter_ = run.converged, len(run.lower_bounds)
        self.lower_bound_, self.lower_bounds_ = run.lower_bound, run.lower_bounds

    @property
    def _resumes(self) -> bool:
        """Whether the next fit goes on from the last."""
        return False

    def _checked(self, X: Any, reset: bool = False, **options: Any) -> Any:
        # mixfit looks for infinite cells as it reads them, which saves a pass here.
        return validate_data(self, X, reset=reset, ensure_all_finite=False, **options)

    # Plumbing

    def _fitted(self) -> mf.Mixture:
        check_is_fitted(self)
        return self.model_

    def _seed(self, default: int | None) -> int | None:
        if self.random_state is None:
            return default
        if isinstance(self.random_state, Integral):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def _weighted_scores(self, X: Any, sample_weight: Any) -> tuple[Array, Array | None]:
        log_density = self.score_samples(X)
        if (weights := _checked_weights(sample_weight, log_density)) is None:
            return log_density, None
        present = weights > 0  # a row of weight 0 may be impossible
        return log_density[present], weights[present]

    def _deviance(self, X: Any, sample_weight: Any) -> float:
        log_density, weights = self._weighted_scores(X, sample_weight)
        return -2 * float(log_density.sum() if weights is None else log_density @ weights)

    def _n_obs(self, X: Any, sample_weight: Any) -> float:
        """As `mixfit.fit` counts them: the weight of the rows in which something is observed."""
        values, _ = observations(self.model_, self._checked(X))
        seen, weights = ~np.isnan(values).all(axis=1), _checked_weights(sample_weight, values)
        return float(seen.sum() if weights is None else weights[seen].sum())


def _checked_weights(sample_weight: Any, rows: Any) -> Any:
    if sample_weight is None:
        return None
    return _check_sample_weight(sample_weight, rows, dtype=np.float64, ensure_non_negative=True)


@dataclass(repr=False, eq=False)
class MixtureEstimator(Estimator):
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

    model: Any
    _: KW_ONLY
    method: mf.Method | None = None
    max_iter: int = MAXITER
    atol: float | None = ATOL
    rtol: float | None = None
    n_starts: int | None = None
    threads: int | None = None
    random_state: Any = None

    def _solve(self, problem: Problem) -> Run:
        self.result_ = problem.fit(
            self.model,
            method=self.method,
            maxiter=self.max_iter,
            atol=self.atol,
            rtol=self.rtol,
            n_starts=self.n_starts,
            threads=self.threads,
        )
        return problem.run_of(self.result_)

    def _checked(self, X: Any, reset: bool = False, **options: Any) -> Any:
        # A data frame stays one, since the model may need its names and column types.
        x = super()._checked(X, reset, skip_check_array=is_into_dataframe(X), **options)
        if reset or is_into_dataframe(X) or not hasattr(self, "feature_names_in_"):
            return x
        # An array is in the order of the fitted frame, from which the model may have picked.
        return x[:, [*map(list(self.feature_names_in_).index, self.model_.columns or ())]]
