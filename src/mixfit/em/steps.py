"""The E-step and the M-step, for a loop of one's own."""

import numpy as np
from numpy.typing import ArrayLike

from ..data import Data, SampleWeight, all_threads, as_numbers, as_weights, data_of, data_to_fit
from ..data.covariates import Context
from ..distributions.base import Distribution, Model, model_of
from ..distributions.mixture import Mixture, adopt
from ..kernels import Array, transpose
from ..model.tree import MixtureNode, Visit
from ..numerics import numerics
from .engine import Assignment, Engine, Pass
from .failure import explain_failure


@numerics()
def e_step(
    model: Model,
    x: object,
    sample_weight: SampleWeight = None,
    *,
    covariates: object = None,
    groups: object = None,
) -> tuple[Array, float]:
    """The `(n, K)` responsibilities, and the weighted log-likelihood.

    Rows of responsibilities add up to 1 whatever their weight. A model that is not a mixture
    counts as one component.
    """
    model, context = adopt(model)._in_context(covariates, groups)
    data = _data(model, x, sample_weight, context)
    engine, stack = Engine(data, all_threads()), model._stack_for(data)
    loglik = float(engine.loglik(stack)[0])
    if not np.isfinite(loglik):
        raise explain_failure(engine, stack)
    if not isinstance(model, Mixture):
        return np.ones((len(data.rows.x), 1)), loglik
    return model.predict_proba(x, covariates=covariates, groups=groups), loglik


@numerics()
def m_step(
    model: Model,
    x: object,
    responsibilities: ArrayLike,
    sample_weight: SampleWeight = None,
    *,
    covariates: object = None,
    groups: object = None,
) -> Model:
    """A new model, updated once from `(n, K)` responsibilities. It keeps `model`'s constraints."""
    model, context = adopt(model)._in_context(covariates, groups)
    data = _data(model, x, sample_weight, context)
    count = len(model.components) if isinstance(model, Mixture) else 1
    tau = as_shares(responsibilities, (len(data.rows.x), count), "responsibilities")
    if not isinstance(model, Mixture):
        weights = 1.0 if sample_weight is None else as_weights(sample_weight, len(tau))
        data = _data(model, x, tau[:, 0] * weights, context._replace(groups=None))
    stack = model._stack_for(data)

    def split(node: MixtureNode, visit: Visit, weights: Array) -> Array:
        if node is not stack.layout.root:
            return node.responsibilities(visit) * weights
        return transpose(tau[visit.block.index], visit.block.length)[0][:, None] * weights

    update = Pass(Engine(data, all_threads()), stack, Assignment(split, trusted=False)).update()
    return model_of(update.stack)._released()


def _data(model: Distribution, x: object, sample_weight: SampleWeight, context: Context) -> Data:
    model._require_values()
    if context.terms:  # which a fit's data bring the basis for
        return data_to_fit(x, sample_weight, None, None, model.columns, False, context)
    return data_of(x, sample_weight, model.columns, context)


def as_shares(values: ArrayLike, shape: tuple[int, ...], name: str) -> Array:
    shares = as_numbers(values, name)
    if shares.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, rows by components, not {shares.shape}")
    if not (shares.min() >= 0 and shares.max() < np.inf):
        raise ValueError(f"{name} must be finite and at least 0")
    return shares
