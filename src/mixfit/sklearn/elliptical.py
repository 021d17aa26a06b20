"""Normal and t mixtures, with the parameters of scikit-learn's `GaussianMixture`."""

import math
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass
from numbers import Integral, Real
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_scalar

import mixfit as mf

from ..distributions.base import Distribution, Model
from ..em.stopping import ATOL, MAXITER
from ..kernels import Array
from .attributes import Attributes, checked_array
from .base import Estimator
from .runs import Fit, Problem, Report, RidgedEM, Textbook
from .shapes import Packing
from .starts import RandomState, named_starts

_OPTIONAL_NUMBERS = {
    "tol": (Real, 0),
    "reg_covar": (Real, 0),
    "max_iter": (Integral, 0),
    "n_init": (Integral, 1),
}
_INIT_PARAMS = ("kmeans", "k-means++", "random", "random_from_data")
_ROOTS = "precisions_cholesky_"
_STARTING_DF = 10.0
_SAME_MAXIMUM = 1e-4  # in the mean log-likelihood, and at most 1 in the total


@dataclass(repr=False, eq=False)
class EllipticalMixture(Estimator):
    """A mixture of components that each have a centre and a matrix."""

    n_components: int = 1
    _: KW_ONLY
    covariance_type: str = "full"
    tol: float | None = None
    reg_covar: float | None = None
    max_iter: int | None = None
    n_init: int | None = None
    init_params: str | None = None
    weights_init: ArrayLike | None = None
    means_init: ArrayLike | None = None
    precisions_init: ArrayLike | None = None
    random_state: RandomState = None
    warm_start: bool = False
    verbose: int = 0
    verbose_interval: int = 10

    # What each family supplies

    _MATRICES: ClassVar[str]  # the name of the attribute that has them

    def _component(
        self, mu: Array | None = None, matrix: Array | None = None, like: Distribution | None = None
    ) -> Distribution:
        """`like` is a component that lends its other parameters."""
        raise NotImplementedError

    def _matrix(self, component: Model, shape: Packing) -> Array:
        """Its matrix; or only the diagonal, if the covariance model has no more."""
        raise NotImplementedError

    def _read_components(self, means: Array, matrices: Array) -> list[Distribution]:
        return list(map(self._component, means, matrices))

    def _source_of_matrices(self, names: Attributes) -> str:
        return _ROOTS if _ROOTS in names else self._MATRICES

    @property
    def _shared(self) -> list[str]:
        return []

    # Fitting

    def _solve(self, problem: Problem) -> Fit:
        self._check_parameters()
        runs = (self._climb(problem, start) for start in self._starts(problem))
        with _enough_rows(problem, self.n_components):
            best = max(runs, key=lambda run: (not run.degenerate, run.lower_bound))
        if not self._search_competes:
            return best
        # More starts must not do worse than the default's, so its search competes as well.
        searched = self._searched(problem, [best.model, self._blank], MAXITER)
        gap = abs(searched.loglik - searched.starts[0].loglik) / problem.total
        if gap < min(_SAME_MAXIMUM, 1 / searched.n_obs):
            return best
        return self._climb(problem, searched.model)

    @property
    def _search_competes(self) -> bool:
        """Whether the user asks for more effort, and for no start in particular."""
        wants_a_start = self._resumes or self._names_a_kind_of_start or self.max_iter == 0
        return (self.n_init or 1) > 1 and not wants_a_start

    def _searched(self, problem: Problem, starts: list[mf.Mixture], maxiter: int) -> mf.FitResult:
        """Whether the fit collapses is for the run from it to say."""
        method = RidgedEM(self.reg_covar) if self.reg_covar else None
        with warnings.catch_warnings(action="ignore", category=mf.DegenerateFitWarning):
            return problem.fit(starts, method=method, maxiter=maxiter)

    def _climb(self, problem: Problem, start: mf.Mixture) -> Fit:
        max_iter = MAXITER if self.max_iter is None else self.max_iter
        report = self._reporter()
        if self._is_textbook:
            # mixfit's own tolerance is on the total log-likelihood, not on the mean.
            tol = ATOL / problem.n_obs if self.tol is None else self.tol
            previous, log_mass = -math.inf, 0.0
            if self._resumes:
                previous = getattr(self, "lower_bound_", previous)
                log_mass = self._reading(self._scored_from).log_mass
            ridge = self.reg_covar or 0.0
            run = Textbook(problem, ridge, tol, max_iter, previous, log_mass, report).run(start)
        else:
            callback = (lambda i, _, ll: report(i, ll / problem.total)) if self.verbose else None
            run = problem.run_of(problem.fit(start, maxiter=max_iter, callback=callback))
        if self.verbose:
            outcome = "converged" if run.converged else "stopped"
            print(f"{outcome} after {len(run.lower_bounds)} iterations")
        return run

    @property
    def _is_textbook(self) -> bool:
        """Whether a given parameter has its meaning only for unaccelerated steps."""
        counts_steps = self.max_iter is not None and (self._resumes or self._names_starts)
        return counts_steps or self.tol is not None or self.reg_covar is not None

    def _reporter(self) -> Report:
        began = time.perf_counter()

        def report(iteration: int, bound: float) -> None:
            if self.verbose and iteration % self.verbose_interval == 0:
                details = f": lower bound {bound:.6f}, {time.perf_counter() - began:.3f} s"
                print(f"iteration {iteration}{details if self.verbose > 1 else ''}")

        return report

    # Fitted attributes

    def _write_attributes(self, model: mf.Mixture) -> None:
        components, family = model.components, type(self._component())
        if not all(isinstance(c, family) for c in components):
            raise TypeError(f"model_ must be a mixture of {family.__name__} components")
        super()._write_attributes(model)
        self.means_ = np.array([c.mu for c in components])
        shape = Packing.of(self.covariance_type, *self.means_.shape)
        matrices = shape.pack([self._matrix(c, shape) for c in components])
        self.precisions_, self.precisions_cholesky_ = shape.inverse(matrices)
        setattr(self, self._MATRICES, matrices)

    def _read_attributes(self, names: Attributes, weights: Array) -> mf.Mixture:
        source = self._source_of_matrices(names)
        for name in ("means_", source):
            if not hasattr(self, name):
                raise NotFittedError(f"this {type(self).__name__} has no {name}: set it, or fit")
        means = np.asarray(self.means_, float)
        if means.ndim != 2 or len(means) != len(weights):
            raise ValueError(
                f"means_ must have a row for each of {len(weights)} weights_, "
                f"not shape {means.shape}"
            )
        shape = Packing.of(self.covariance_type, *means.shape)
        packed = checked_array(self, source, shape.packed)
        try:
            matrices = shape.unpack(shape.from_roots(packed) if source == _ROOTS else packed)
            return self._mixture(self._read_components(means, matrices), weights)
        except ValueError as error:
            raise ValueError(f"{', '.join(names)} do not describe a mixture: {error}") from None

    def _n_parameters(self) -> int:
        """Of `n_components` components, as in scikit-learn, however many the attributes hold."""
        model = self.model_
        if len(model.weights) != self.n_components:
            model = self._mixture([model.components[0]] * self.n_components)
        return model.n_parameters

    # Starts

    @property
    def _resumes(self) -> bool:
        return self.warm_start and hasattr(self, "converged_")

    @property
    def _names_a_kind_of_start(self) -> bool:
        values = self.weights_init, self.means_init, self.precisions_init
        return any(given is not None for given in (self.init_params, *values))

    @property
    def _names_starts(self) -> bool:
        return self.n_init is not None or self._names_a_kind_of_start

    @property
    def _blank(self) -> mf.Mixture:
        return self._mixture([self._component()] * self.n_components)

    def _starts(self, problem: Problem) -> Iterator[mf.Mixture]:
        if self._resumes:
            yield self._resumed()
        elif self._names_starts:
            for weights, means, matrices in named_starts(self, self._shape, problem):
                components = map(self._component, means, self._shape.unpack(matrices))
                yield self._mixture(list(components), weights)
        elif self._is_textbook:
            yield self._searched(problem, [self._blank], maxiter=1).model
        else:
            yield self._blank

    def _resumed(self) -> mf.Mixture:
        """The last fit, under the present constraints."""
        model, shape = self.model_, self._shape
        if (count := len(model.weights)) != self.n_components:
            raise ValueError(f"warm_start cannot go from {count} components to {self.n_components}")
        components = [self._component(c.mu, self._matrix(c, shape), c) for c in model.components]
        return self._mixture(components, model.weights)

    # Plumbing

    @property
    def _shape(self) -> Packing:
        return Packing.of(self.covariance_type, self.n_components, self.n_features_in_)

    def _mixture(self, components: list[Distribution], weights: Array | None = None) -> mf.Mixture:
        return mf.Mixture(components, weights, covariance=self.covariance_type, shared=self._shared)

    def _check_parameters(self) -> None:
        for name in ("n_components", "verbose_interval"):
            check_scalar(getattr(self, name), name, Integral, min_val=1)
        for name, (kind, least) in _OPTIONAL_NUMBERS.items():
            if (value := getattr(self, name)) is not None:
                check_scalar(value, name, kind, min_val=least)
        if self.init_params not in (None, *_INIT_PARAMS):
            choices = ", ".join(_INIT_PARAMS)
            raise ValueError(f"init_params must be one of {choices}, not {self.init_params!r}")


@contextmanager
def _enough_rows(problem: Problem, n_components: int) -> Iterator[None]:
    """Refuse too few rows in scikit-learn's words, which programs match."""
    if (n := len(problem.x)) < n_components:
        raise mf.FitError(f"Expected n_samples >= n_components, but {n} < {n_components}")
    try:
        yield
    except mf.FitError as error:
        if len(np.unique(problem.x, axis=0)) >= n_components:
            raise
        raise mf.FitError(
            f"{error}. Fitting the mixture model failed because some components have ill-defined "
            "empirical covariance (for instance caused by singleton or collapsed samples). Try to "
            "decrease the number of components, increase reg_covar, or scale the input data."
        ) from None


class GaussianMixture(EllipticalMixture):
    """A drop-in for `sklearn.mixture.GaussianMixture` that takes weights and missing cells.

    A parameter left at None is mixfit's to choose. Given, it means what it does in scikit-learn.

    Parameters
    ----------
    n_components
        How many normal components.
    covariance_type
        "full", "tied", "diag", "spherical", or a code from "EII" to "VVV".
    tol
        EM stops once the mean log-likelihood changes by less.
    reg_covar
        Added to every variance after each M-step.
    max_iter
        The most iterations for a run.
    n_init, init_params
        How many starts, and how they are drawn: "kmeans", "k-means++", "random" or
        "random_from_data". With several and no other word on them, mixfit's search competes.
    weights_init, means_init, precisions_init
        Values for every start, shaped like the fitted attributes.
    random_state
        A seed or a `RandomState`, for starts and for `sample`.
    warm_start
        Whether a fit goes on from the last one.
    verbose, verbose_interval
        1 prints every `verbose_interval`th iteration; 2 adds its lower bound and the time.

    Attributes
    ----------
    model_
        The fitted `mixfit.Mixture`.
    weights_, means_, covariances_, precisions_, precisions_cholesky_
        Its parameters, in scikit-learn's shapes. They may be edited: as there, densities follow
        `precisions_cholesky_`, and draws `covariances_`.
    converged_, n_iter_, lower_bound_, lower_bounds_
        How the best run ended, and its mean log-likelihood: at the end, and at each iteration.
    """

    _MATRICES = "covariances_"

    def _component(
        self, mu: Array | None = None, matrix: Array | None = None, like: Distribution | None = None
    ) -> Distribution:
        return mf.MultivariateNormal(mu, matrix)

    def _matrix(self, component: mf.MultivariateNormal, shape: Packing) -> Array:
        return np.asarray(component.variance()) if shape.diagonal else component.cov

    # scikit-learn's choice of attributes. One that was never set is replaced by the other.

    @property
    def _scored_from(self) -> Attributes:
        return "weights_", "means_", _ROOTS if hasattr(self, _ROOTS) else self._MATRICES

    @property
    def _drawn_from(self) -> Attributes:
        return "weights_", "means_", self._MATRICES if hasattr(self, self._MATRICES) else _ROOTS


@dataclass(repr=False, eq=False, kw_only=True)
class StudentMixture(EllipticalMixture):
    """A mixture of multivariate t distributions, which outliers barely move.

    It has the parameters and attributes of `GaussianMixture`, with scale matrices where that has
    covariances. `means_` are the centres.

    Parameters
    ----------
    df
        A number holds the degrees of freedom. "shared" estimates one value for all the components,
        and None one for each.

    Attributes
    ----------
    scales_
        The scale matrices, in place of `covariances_`.
    df_
        Each component's degrees of freedom; infinite if it is normal.
    """

    df: float | str | None = None

    _MATRICES = "scales_"

    def _component(
        self, mu: Array | None = None, matrix: Array | None = None, like: Distribution | None = None
    ) -> Distribution:
        if self.df not in (None, "shared"):
            return mf.MultivariateT(mu, matrix, self.df, fixed=["df"])
        df = None if mu is None else getattr(like, "df", _STARTING_DF)
        return mf.MultivariateT(mu, matrix, df)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if isinstance(self.df, str) and self.df != "shared":
            raise ValueError(f"df must be a number, 'shared' or None, not {self.df!r}")

    def _matrix(self, component: mf.MultivariateT, shape: Packing) -> Array:
        scale: Array = component.scale
        return scale.diagonal().copy() if shape.diagonal else scale

    def _write_attributes(self, model: mf.Mixture) -> None:
        super()._write_attributes(model)
        self.df_ = np.array([c.df for c in model.components])

    def _read_components(self, means: Array, matrices: Array) -> list[Distribution]:
        if not hasattr(self, "df_"):
            raise ValueError("df_ is not set")
        dfs = checked_array(self, "df_", (len(means),))
        fixed = self._component().fixed
        return [mf.MultivariateT(*c, fixed=fixed) for c in zip(means, matrices, dfs, strict=True)]

    def _source_of_matrices(self, names: Attributes) -> str:
        """The scales, unless only their precisions can hold an edit."""
        as_fitted = self._as_fitted and self._as_fitted.snapshot.matches(self, [self._MATRICES])
        return _ROOTS if as_fitted or not hasattr(self, self._MATRICES) else self._MATRICES

    @property
    def _scored_from(self) -> Attributes:
        return "weights_", "means_", "df_", self._MATRICES, _ROOTS

    @property
    def _shared(self) -> list[str]:
        return ["df"] if self.df == "shared" else []
