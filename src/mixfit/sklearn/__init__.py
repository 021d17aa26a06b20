"""Mixtures as scikit-learn estimators."""

from ..extras import require

require("sklearn", "sklearn")

from .base import MixtureEstimator  # noqa: E402
from .bayesian import BayesianGaussianMixture  # noqa: E402
from .classifier import MixtureClassifier  # noqa: E402
from .elliptical import GaussianMixture, StudentMixture  # noqa: E402
from .regressor import MixtureRegressor  # noqa: E402

__all__ = [
    "BayesianGaussianMixture",
    "GaussianMixture",
    "MixtureClassifier",
    "MixtureEstimator",
    "MixtureRegressor",
    "StudentMixture",
]
