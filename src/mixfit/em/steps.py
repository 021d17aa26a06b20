"""The E-step and the M-step, for a loop of one's own."""

from typing import Any

import numpy as np

from ..data import Rows, all_threads, as_numbers, as_weights, rows_of
from ..distributions.composite import adopt, release
from ..distributions.mixture import Mixture
from ..kernels import Array, transpose
from ..numerics import numerics
from ..stacks.tree import MixtureNode, Visit
from .engine import Assignment, Engine, Pass
from .failure import explain_failure


@numerics()
def e_step(model: Any, x: Any, sample_weight: Any = None) -> tuple[Array, float]:
    """The `(n, K)` responsibilities, and the weighted log-likelihood.

    Rows of responsibilities add up to 1 whatever their weight. A model that is not a mixture
    counts as one component.
    """
    model, data = adopt(model), _data(model, x, sample_weight)
    model._require_values()
    engine, stack = Engine(data, all_threads()), model._layout_for(data).given
    loglik = float(engine.loglik(stack)[0])
    if not np.isfinite(loglik):
        raise explain_failure(engine, stack)
    tau = model.predict_proba(x) if isinstance(model, Mixture) else np.ones((len(data.x), 1))
    return tau, loglik


@numerics()
def m_step(model: Any, x: Any, responsibilities: Any, sample_weight: Any = None) -> Any:
    """A new model, updated once from `(n, K)` responsibilities. It keeps `model`'s constraints."""
    model, data = adopt(model), _data(model, x, sample_weight)
    count = len(model.components) if isinstance(model, Mixture) else 1
    tau = as_shares(responsibilities, (len(data.x), count), "responsibilities")
    if not isinstance(model, Mixture):
        data = _data(
            model,
            x,
            tau[:, 0] if sample_weight is None else tau[:, 0] * as_weights(sample_weight, len(tau)),
        )
    model._require_values()
    stack = model._layout_for(data).given

    def split(node: MixtureNode, visit: Visit, weights: Array) -> Any:
        if node is not stack.layout.root:
            return node.responsibilities(visit) * weights
        return transpose(tau[visit.block.rows], visit.block.length)[0][:, None] * weights

    update = Pass(Engine(data, all_threads()), stack, Assignment(split, trusted=False)).update()
    return release(update.stack.model())


def _data(model: Any, x: Any, sample_weight: Any) -> Rows:
    return rows_of(x, sample_weight, keep=False, columns=adopt(model).columns)


def as_shares(values: Any, shape: tuple[int, ...], name: str) -> Array:
    shares = as_numbers(values, name)
    if shares.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, rows by components, not {shares.shape}")
    if not (shares.min() >= 0 and shares.max() < np.inf):
        raise ValueError(f"{name} must be finite and at least 0")
    return shares
