"""A model with covariates as a regressor."""

from typing import Self

import numpy as np
from narwhals.dependencies import is_into_dataframe
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

import mixfit as mf

from ..data.tables import plainly_named
from ..data.weights import SampleWeight
from ..distributions.mixture import as_mixture
from ..kernels import Array
from .base import AnyModel, checked_sample_weight
from .runs import Checked
from .starts import seed_of


class MixtureRegressor(AnyModel, RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A model of `y` whose covariates are the columns of `X`.

    Parameters
    ----------
    model
        What `mixfit.fit` takes, with a `Linear` for some parameter.
    method, max_iter, atol, rtol, n_starts, threads
        As in `mixfit.fit`.
    random_state
        A seed or a `RandomState`. With None, fits use the seed 0.

    Attributes
    ----------
    model_, result_
        The fitted `Mixture`, and the whole `FitResult`.
    converged_, n_iter_
        Those of the result.
    """

    def fit(
        self, X: object, y: object, sample_weight: SampleWeight = None, groups: object = None
    ) -> Self:
        """NaN in `y` is a missing response. Weights and groups are as in `mixfit.fit`."""
        if y is None:
            raise ValueError("MixtureRegressor requires y to be passed, but the target y is None")
        covariates = self._covariates(X, reset=True)
        self.result_ = mf.fit(
            self.model,
            self._response(y),
            checked_sample_weight(sample_weight, X),
            covariates=covariates,
            groups=groups,
            rng=seed_of(self.random_state, default=0),
            display="none",
            **self._options,
        )
        self.model_ = as_mixture(self.result_.model)
        self.converged_, self.n_iter_ = self.result_.converged, self.result_.n_iter
        return self

    def predict(self, X: object) -> Array:
        """The mean of `y` at each row, over all the components."""
        covariates = self._covariates(X)
        return np.asarray(self.model_.mean(covariates))

    def responsibilities(self, X: object, y: object, groups: object = None) -> Array:
        """The `(n, K)` probabilities that each row comes from each component, given its `y`."""
        covariates = self._covariates(X)
        shares = self.model_.predict_proba(self._response(y), covariates=covariates, groups=groups)
        return np.asarray(shares)

    def log_likelihood(self, X: object, y: object, groups: object = None) -> float:
        """The mean log-density of `y`. Unlike `score`, which is R², it judges the components."""
        covariates = self._covariates(X)
        each = self.model_.logpdf(self._response(y), covariates=covariates, groups=groups)
        return float(np.mean(np.asarray(each)))

    def _covariates(self, X: object, reset: bool = False) -> Checked:
        if not reset:
            check_is_fitted(self)
        X = plainly_named(X)
        frame, least = is_into_dataframe(X), 1 + reset
        x = validate_data(self, X, reset=reset, skip_check_array=frame, ensure_min_samples=least)
        if frame or not hasattr(self, "feature_names_in_"):
            return x
        return dict(zip(self.feature_names_in_, x.T, strict=True))

    def _response(self, y: Checked) -> object:
        if isinstance(y, mf.Intervals) or is_into_dataframe(y) or hasattr(y, "name"):
            return y
        return column_or_1d(y, warn=True) if np.asarray(y).shape[1:] in ((), (1,)) else y
