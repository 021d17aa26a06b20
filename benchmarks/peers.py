"""Other libraries, set to run a given number of EM iterations from a mixfit model.

Each function returns the call to time and a scorer for its result, or None if it does not apply.
"""

import copy
import warnings

import numpy as np
import torch
from pomegranate import distributions as pomegranate_families
from pomegranate.gmm import GeneralMixtureModel
from sklearn.mixture import GaussianMixture
from stepmix.stepmix import StepMix
from studenttmixture import EMStudentMixture

import mixfit as mf

warnings.simplefilter("ignore")
torch.set_default_dtype(torch.float64)


def family(model):
    kinds = {type(c.factors[0] if isinstance(c, mf.Product) else c) for c in model.components}
    return kinds.pop() if len(kinds) == 1 else None


def normal_parameters(model):
    """The covariance type, means and covariances in scikit-learn's shapes."""
    means = np.array([np.atleast_1d(c.mu) for c in model.components])
    if family(model) is mf.Normal or model.covariance == "diag":
        return "diag", means, np.array([np.atleast_1d(c.variance()) for c in model.components])
    return "full", means, np.array([c.cov for c in model.components])


def scikit_learn(model, x, iterations):
    if family(model) not in (mf.Normal, mf.MultivariateNormal):
        return None
    kind, means, covariances = normal_parameters(model)
    estimator = GaussianMixture(
        len(means),
        covariance_type=kind,
        tol=0,
        reg_covar=0,
        max_iter=iterations,
        weights_init=model.weights,
        means_init=means,
        precisions_init=1 / covariances if kind == "diag" else np.linalg.inv(covariances),
    )
    return lambda: estimator.fit(x), lambda fitted: fitted.score(x) * len(x)


def pomegranate(model, x, iterations, sample_weight=None):
    def convert(c):
        def tensor(values):
            return torch.tensor(np.atleast_1d(values), dtype=torch.float64)

        match c:
            case mf.Normal() | mf.MultivariateNormal():
                diagonal = normal_parameters(model)[0] == "diag"
                spread = tensor(c.variance() if diagonal else c.cov)
                return pomegranate_families.Normal(
                    tensor(c.mu), spread, "diag" if diagonal else "full"
                )
            case mf.Exponential():
                return pomegranate_families.Exponential(tensor(c.scale))
            case mf.Gamma():
                return pomegranate_families.Gamma(tensor(c.shape), tensor(1 / c.scale))
            case mf.Poisson():
                return pomegranate_families.Poisson(tensor(c.rate))
            case mf.Product(factors=[mf.Bernoulli(), *_]):
                return pomegranate_families.Bernoulli(tensor([f.p for f in c.factors]))
            case mf.Product(factors=[mf.Categorical(), *_]):
                return pomegranate_families.Categorical(tensor([f.p for f in c.factors]))

    components = [convert(component) for component in model.components]
    if None in components:
        return None
    rows, weights = torch.from_numpy(x), torch.tensor(model.weights)
    start = GeneralMixtureModel(components, weights, max_iter=iterations, tol=0, check_data=False)
    start.tol = -np.inf

    def score(fitted):
        return fitted.log_probability(rows).sum().item()

    return lambda: copy.deepcopy(start).fit(rows, sample_weight), score


def stepmix(model, x, iterations):
    options, rows = {}, x
    if family(model) in (mf.Normal, mf.MultivariateNormal):
        kind, means, covariances = normal_parameters(model)
        measurement, start = f"gaussian_{kind}", {"means": means, "covariances": covariances}
        options = {"reg_covar": 0}
    elif family(model) in (mf.Bernoulli, mf.Categorical):
        start = {"pis": np.array([np.hstack([f.p for f in c.factors]) for c in model.components])}
        measurement = "binary" if family(model) is mf.Bernoulli else "categorical"
        if measurement == "categorical":  # one-hot rows made beforehand are its faster route
            levels = x.max() + 1
            rows = np.eye(levels)[x].reshape(len(x), -1)
            options = {
                "integer_codes": False,
                "max_n_outcomes": levels,
                "total_outcomes": rows.shape[1],
            }
            start |= {name: options[name] for name in ("max_n_outcomes", "total_outcomes")}
    else:
        return None

    class Started(StepMix):
        def _initialize_parameters(self, rows, random_state):
            self.weights_ = model.weights.copy()
            self._initialize_parameters_measurement(rows, random_state, init_emission=False)
            self._mm.set_parameters(dict(start))

    estimator = Started(
        len(model.weights),
        measurement=measurement,
        measurement_params=options,
        max_iter=iterations,
        abs_tol=0,
        rel_tol=0,
        progress_bar=0,
    )
    return lambda: estimator.fit(rows), lambda fitted: fitted.score(rows) * len(x)


def studenttmixture(model, x, iterations):
    if family(model) is not mf.MultivariateT:
        return None
    components = model.components

    class Started(EMStudentMixture):
        def initialize_params(self, *_):
            scales = np.stack([c.scale for c in components], axis=-1)
            factors = np.stack([np.linalg.cholesky(c.scale) for c in components], axis=-1)
            return np.array([c.mu for c in components]), scales, model.weights.copy(), factors

    def score(outcome):
        _, _, centres, scales, weights, dfs, _ = outcome
        fitted = map(mf.MultivariateT, centres, np.moveaxis(scales, -1, 0), dfs)
        return mf.Mixture(fitted, weights).logpdf(x).sum()

    estimator = Started(
        len(components), 1e-300, 1e-300, iterations, df=components[0].df, fixed_df=False
    )
    return lambda: estimator.fitting_restart(estimator.check_fitting_data(x), 0), score


PEERS = {
    "scikit-learn": scikit_learn,
    "pomegranate": pomegranate,
    "StepMix": stepmix,
    "studenttmixture": studenttmixture,
}
