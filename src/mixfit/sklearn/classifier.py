"""Discriminant analysis, with a mixture for each class."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Self, cast

import numpy as np
import pandas
from narwhals.dependencies import is_into_dataframe
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import InputTags, Tags, assert_all_finite
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

import mixfit as mf

from ..data.tables import plainly_named
from ..data.weights import SampleWeight, bare
from ..distributions.base import Model
from ..kernels import Array
from ..priors.prior import ClassPrior
from .base import checked_sample_weight
from .runs import Checked
from .starts import RandomState, seed_of


@dataclass(repr=False, eq=False)
class MixtureClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Describes each class by a distribution, and gives a row to the likeliest.

    Parameters
    ----------
    model
        The distribution of one class, which may be a mixture. By default, one normal.
    prior
        A `mixfit.Prior`; None for maximum likelihood; or "auto" for the one that classifies
        held-out rows best.
    unlabelled
        The value of `y` that marks a row of unknown class, such as -1. None and NaN always do.
    threads, random_state
        As in `MixtureEstimator`.

    Attributes
    ----------
    classes_
        The labels, in order.
    model_, result_
        A `Mixture` with a component for each class, and the whole `FitResult`.
    """

    model: Model = None
    _: KW_ONLY
    prior: mf.Prior | str | None = "auto"
    unlabelled: object = None
    threads: int | None = None
    random_state: RandomState = None

    def fit(self, X: object, y: object, sample_weight: SampleWeight = None) -> Self:
        """NaN in `X` is a missing cell. Weights are as in `mixfit.fit`."""
        if y is None:
            raise ValueError("MixtureClassifier requires y to be passed, but the target y is None")
        x = self._checked(X, reset=True)
        cells = np.array(y, object) if isinstance(y, list | tuple) else y  # or NaN would be text
        check_consistent_length(x, given := column_or_1d(cells, warn=True).astype(object))
        weights, known = checked_sample_weight(sample_weight, x), ~pandas.isna(given)
        known[known] = given[known] != self.unlabelled
        if not known.any():
            raise ValueError("y has no labelled row")
        assert_all_finite(names := np.array(given[known].tolist()), input_name="y")
        check_classification_targets(names)
        labels = np.full(len(given), -1)
        self.classes_, labels[known] = np.unique(names, return_inverse=True)
        counted = known if weights is None else known & (np.asarray(bare(weights)) > 0)
        if len(np.unique(labels[counted])) < 2:
            raise ValueError("y has only one class, so there is nothing to tell apart")
        usual = ClassPrior() if known.all() else mf.Prior()
        each = mf.MultivariateNormal() if self.model is None else self.model
        self.result_ = mf.fit(
            mf.Mixture([each] * len(self.classes_)),
            x,
            weights,
            labels=labels,
            prior=usual if self.prior == "auto" else cast(mf.Prior | None, self.prior),
            threads=self.threads,
            rng=seed_of(self.random_state, default=0),
            display="none",
        )
        self.model_: mf.Mixture = self.result_.model
        return self

    def predict(self, X: object) -> Array:
        """The most probable class of each row."""
        x = self._checked(X)
        return np.asarray(self.classes_[np.asarray(self.model_.predict(x))])

    def predict_proba(self, X: object) -> Array:
        """The probability of each of `classes_`, for each row."""
        x = self._checked(X)
        return np.asarray(self.model_.predict_proba(x))

    def __sklearn_tags__(self) -> Tags:
        return replace(super().__sklearn_tags__(), input_tags=InputTags(allow_nan=True))

    def _checked(self, X: object, reset: bool = False) -> Checked:
        """A data frame stays one, since the model may need its names and column types."""
        if not reset:
            check_is_fitted(self)
        X, options = plainly_named(X), {"ensure_all_finite": False, "ensure_min_samples": 1 + reset}
        return validate_data(self, X, reset=reset, skip_check_array=is_into_dataframe(X), **options)
