"""How normal and t families hold their spread, and how it is estimated from their scatter."""

import numpy as np

from ..kernels import Array
from ..numerics import every
from .covariance import CovarianceModel
from .parameters import Constraints, Parameters, by_copy, where
from .scales import Deviations, Diagonal, Full, Scale, scale_of
from .step import AnyStep, Binding


class Sigmas:
    """A standard deviation `sigma` for each of some like columns."""

    name = "sigma"
    form: type[Scale] = Diagonal  # of the scatter

    def __init__(self, binding: Binding) -> None:
        code, shared = binding.constraints.covariance, binding.constraints.shared
        if len(binding.columns) > 1 and code[0] != code[1]:
            raise ValueError(
                "a covariance that ties columns together needs multivariate components"
            )
        tied = {"sigma": binding.constraints.tied} if code[0] == "E" else {}
        self.constraints = binding.constraints._replace(shared={**tied, **shared})

    def scale(self, p: Parameters) -> Scale:
        return Deviations(p.sigma)

    def estimate(self, p: Parameters, scatter: Array, totals: Array, step: AnyStep) -> Parameters:
        """`p`, with the spread that suits this scatter about its centres."""
        return p.but(sigma=step.spread("sigma", np.sqrt(step.mean("sigma", scatter, totals))))


class Matrices:
    """A scale matrix of this name, under any of the covariance models."""

    def __init__(self, binding: Binding, name: str) -> None:
        self.name, self.constraints = name, _tied(binding.constraints, name)
        self.form: type[Scale] = Diagonal if self.constraints.covariance[2] == "I" else Full

    def scale(self, p: Parameters) -> Scale:
        return scale_of(p[self.name])

    def estimate(self, p: Parameters, scatter: Array, totals: Array, step: AnyStep) -> Parameters:
        name, code, ridge = self.name, self.constraints.covariance, step.rules.ridge
        held, fixed = step.held(name), step.fixed(name)
        current = p[name] if p[name].shape == scatter.shape else self._converted(p, fixed)
        if held is not None:  # these vote for what they have, with next to no weight
            totals = np.where(held, 1e-100 * totals.max(), totals)
            scatter = where(held, current * by_copy(totals, current), scatter)
        # A few rounds already raise the likelihood.
        model = CovarianceModel(code, self.constraints.tied, 2 if step.rules.accelerated else 500)

        def estimated(scatter: Array) -> Parameters:
            matrices = model.estimate(scatter, totals, current)
            if ridge:
                matrices = matrices + ridge * self.form(matrices).identity()
            return p.but(**{name: matrices if fixed is None else where(fixed, current, matrices)})

        floor = step.floor.min(keepdims=True) if code[1] == "I" else step.floor
        better = estimated(scatter)
        # A ridge is the user's own floor. Ours steps in, unannounced, only where that one fails.
        wide = better.derived(self.scale).whitening.residuals > (0.0 if ridge else floor)
        if every(wide):
            return better
        thin = np.asarray(~wide.all(axis=1, keepdims=True) & (True if held is None else ~held))
        rows = by_copy(np.maximum(totals, 1e-300), scatter)
        wider, narrow = self.form(scatter / rows).widened(floor)
        if not ridge:
            step.note_collapse(thin * narrow)
        return estimated(where(thin, wider.matrices * rows, scatter))

    def _converted(self, p: Parameters, fixed: Array | None) -> Array:
        """A start's matrices, where they are not in the form of its covariance model."""
        own = self.form.of(given := self.scale(p))
        lost = Full.of(own).matrices != Full.of(given).matrices
        if fixed is not None and lost[fixed[:, 0]].any():
            raise ValueError(
                f"a fixed {self.name} must itself be diagonal "
                f"under covariance {self.constraints.covariance}"
            )
        return own.matrices


def _tied(constraints: Constraints, name: str) -> Constraints:
    """Sharing the matrix is a covariance model, and a model with nothing variable shares it."""
    shared = dict(constraints.shared)
    if name in shared:
        code = constraints.covariance.replace("V", "E")
        constraints = constraints._replace(covariance=code, tied=shared[name])
    code = constraints.covariance
    if "V" not in code or (name in constraints.fixed and "E" in code):
        shared[name] = constraints.tied
    return constraints._replace(shared=shared)


Dispersion = Sigmas | Matrices
