"""scikit-learn's `BayesianGaussianMixture`, on mixfit's variational loop."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaln, gammaln
from sklearn import cluster, mixture
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

import mixfit as mf

from .. import kernels
from ..data import Block, Data, all_threads, data_to_fit
from ..drivers.conjugates import NormalWishart, Posterior, Weights
from ..drivers.covariance import covariance_code
from ..drivers.parameters import Parameters, by_copy
from ..drivers.scales import Diagonal, Full, Scale, scale_of
from ..drivers.statistics import Moments, Statistics, Sums
from ..em.engine import Engine, Pass
from ..em.loop import climb
from ..em.stopping import StopReason, Tolerance
from ..em.variational import Variational, posteriors_from
from ..kernels import Array
from ..numerics import numerics
from .attributes import Attributes, Reading, Snapshot
from .base import Estimator
from .runs import Fit, Problem
from .shapes import Packing
from .starts import RandomState

_EMPTY = 10 * np.finfo(float).eps  # what scikit-learn adds to each component's rows
_POSTERIOR = ("weight_concentration_", "mean_precision_", "degrees_of_freedom_")


@dataclass(frozen=True)
class _TheirWishart(NormalWishart):
    """scikit-learn uses the formulas of full matrices for all, and divides a tied one's rows by K.

    Its bound leaves out the constants.
    """

    ridge: float = 0.0

    @property
    def _blocks(self) -> tuple[int, int]:
        return len(self.mean), 1

    def _moments(self, moments: Moments, unit: float) -> tuple[Array, Array, Array]:
        counts, centres, scatter = super()._moments(moments, unit)
        padded = counts + _EMPTY
        ridge = by_copy(padded * self.ridge, scatter) * scale_of(scatter).identity()
        return padded, centres * (counts / padded)[:, None], scatter + ridge

    def _pooled(self, counts: Array, scatter: Array) -> tuple[Array, Array]:
        (rows, scatter), sharers = super()._pooled(counts, scatter), len(counts)
        return (rows / sharers, scatter / sharers) if self.code[0] == "E" else (rows, scatter)

    def _log_evidence(self, counts: Array, rows: Array, df: Array, scale: Scale) -> float:
        return float((self._log_normalizers(df, scale) - len(self.mean) / 2 * np.log(rows)).sum())


@dataclass(repr=False, eq=False)
class BayesianGaussianMixture(Estimator):
    """A drop-in for `sklearn.mixture.BayesianGaussianMixture` that also takes weights.

    Its parameters, their defaults and its attributes are scikit-learn's. For priors and starts that
    need no tuning, see `mixfit.VariationalEM`.
    """

    _: KW_ONLY
    n_components: int = 1
    covariance_type: str = "full"
    tol: float = 1e-3
    reg_covar: float = 1e-6
    max_iter: int = 100
    n_init: int = 1
    init_params: str = "kmeans"
    weight_concentration_prior_type: str = "dirichlet_process"
    weight_concentration_prior: float | None = None
    mean_precision_prior: float | None = None
    mean_prior: ArrayLike | None = None
    degrees_of_freedom_prior: float | None = None
    covariance_prior: ArrayLike | None = None
    random_state: RandomState = None
    warm_start: bool = False
    verbose: int = 0
    verbose_interval: int = 10

    _takes_gaps: ClassVar[bool] = False

    # Fitting

    @numerics()
    def _solve(self, problem: Problem) -> Fit:
        x = np.asarray(problem.x, float)
        if len(x) < self.n_components:
            raise mf.FitError(
                f"Expected n_samples >= n_components, but {len(x)} < {self.n_components}"
            )
        data = data_to_fit(x, problem.sample_weight, None, None, None)
        self._settle_priors(x, data)
        normals = [mf.MultivariateNormal(dim=data.d)] * self.n_components
        blank = mf.Mixture(normals, covariance=self.covariance_type)
        engine, layout = Engine(data, all_threads()), blank._stack_for(data).layout
        conjugates, rng = self._conjugates, check_random_state(self.random_state or 0)
        tolerance, runs = Tolerance(self.tol * data.unit, 0.0), []
        constant = self._constant_of_the_weights()
        for _ in range(1 if self._resumes else self.n_init):
            if self._resumes:
                first, bound = self._posteriors(), (self.lower_bound_ - constant) * data.unit
            else:
                first = posteriors_from(conjugates, self._start(x, data, rng), data.unit)
                bound = -math.inf
            ascent = Variational(engine, layout, conjugates, first, tolerance, bound)
            runs.append((climb(ascent, self.max_iter, self._report), ascent.posteriors))
        run, posteriors = max(runs, key=lambda pair: pair[0].objective)
        self._write_posterior(*posteriors)
        bounds = (np.ravel(run.history) / data.unit + constant).tolist()
        converged = run.stop_reason is StopReason.CONVERGED
        return Fit(blank, bounds[-1] if bounds else -math.inf, bounds, converged, False)

    def _settle_priors(self, x: Array, data: Data) -> None:
        """scikit-learn checks the parameters and fills in the defaults; a few rows do for that."""
        few = np.resize(x, (max(self.n_components, 2), x.shape[1]))
        theirs = mixture.BayesianGaussianMixture(**self.get_params())
        theirs._validate_params()
        theirs._check_parameters(few)
        for name in ("weight_concentration", "mean_precision", "degrees_of_freedom"):
            setattr(self, f"{name}_prior_", getattr(theirs, f"{name}_prior_"))
        whole = self._statistics(data, x.mean(axis=0, keepdims=True), None)[0]
        (mean,), scatter, _ = whole.centred()
        self.mean_prior_ = mean if self.mean_prior is None else theirs.mean_prior_
        cov = scatter[0] / (data.total - data.unit)
        cov = cov.mean() if self.covariance_type == "spherical" else cov
        self.covariance_prior_ = cov if self.covariance_prior is None else theirs.covariance_prior_

    def _start(self, x: Array, data: Data, rng: np.random.RandomState) -> list[Statistics]:
        """From the responsibilities that scikit-learn draws with this seed."""
        n, k = len(x), self.n_components
        if self.init_params == "random":
            shares = rng.uniform(size=(n, k))
            shares /= shares.sum(axis=1, keepdims=True)
        elif self.init_params == "kmeans":
            shares = np.eye(k)[cluster.KMeans(k, n_init=1, random_state=rng).fit(x).labels_]
        else:
            shares = np.zeros((n, k))
            if self.init_params == "k-means++":
                shares[cluster.kmeans_plusplus(x, k, random_state=rng)[1], range(k)] = 1
            else:
                shares[rng.choice(n, size=k, replace=False), range(k)] = 1
        origins = np.einsum("nk,nd->kd", shares, x) / (shares.sum(axis=0)[:, None] + _EMPTY)
        moments, counts = self._statistics(data, origins, shares)
        if self.covariance_type == "tied":  # where the rows that no component has count too
            moments.second[0] += (rest := x[~shares.any(axis=1)]).T @ rest
        return [moments, counts]

    def _statistics(self, data: Data, origins: Array, shares: Array | None) -> tuple[Moments, Sums]:
        form = Diagonal if self._shape.diagonal else Full

        def moments(block: Block) -> Moments:
            weights = block.weights
            if shares is not None:
                weights = weights * kernels.transpose(shares[block.index], block.length)[0]
            return form.moments(block.columns(range(data.d)), origins, weights)

        own = data.map(moments, len(origins), all_threads())
        return own, Sums(own.totals.sum(keepdims=True), own.totals.T)

    def _constant_of_the_weights(self) -> float:
        """What scikit-learn's bound has more than ours."""
        k, prior = self.n_components, self.weight_concentration_prior_
        if self._conjugates[1].process:
            return float(k * betaln(1, prior))
        return float(k * gammaln(prior) - gammaln(k * prior))

    def _report(self, iteration: int, current: Pass) -> bool:
        if self.verbose and iteration % self.verbose_interval == 0:
            print(f"iteration {iteration}")
        return False

    @property
    def _resumes(self) -> bool:
        return self.warm_start and hasattr(self, "converged_")

    @property
    def _shape(self) -> Packing:
        return Packing.of(self.covariance_type, self.n_components, self.n_features_in_)

    @property
    def _conjugates(self) -> tuple[_TheirWishart, Weights]:
        scatter = np.broadcast_to(self.covariance_prior_, self._shape.identity.shape)
        normals = _TheirWishart(
            covariance_code(self.covariance_type),
            self.mean_prior_,
            self.mean_precision_prior_,
            scatter,
            self.degrees_of_freedom_prior_,
            ridge=self.reg_covar,
        )
        process = self.weight_concentration_prior_type == "dirichlet_process"
        return normals, Weights(self.weight_concentration_prior_, process)

    # Fitted attributes

    def _write_posterior(self, normals: Posterior, weights: Posterior) -> None:
        self.weights_, self.means_ = weights.mean.weights[0], normals.mean.mu
        self.weight_concentration_ = weights.shape if len(weights.shape) > 1 else weights.shape[0]
        self.mean_precision_, df = normals.shape
        self.degrees_of_freedom_ = df[0] if self.covariance_type == "tied" else df
        self.covariances_ = self._shape.pack(list(normals.mean.cov))
        self.precisions_, self.precisions_cholesky_ = self._shape.inverse(self.covariances_)

    def _store(self, run: Fit) -> None:
        self._readings: dict[Attributes, Reading] = {}
        self.converged_, self.n_iter_ = run.converged, len(run.lower_bounds)
        self.lower_bound_, self.lower_bounds_ = run.lower_bound, run.lower_bounds

    def _posteriors(self) -> list[Posterior]:
        """As far as an E-step needs them."""
        normals, weights = self._conjugates
        cov = self._shape.unpack(self._shape.from_roots(np.asarray(self.precisions_cholesky_)))
        p = Parameters(mu=np.array(self.means_, float), cov=np.array(cov))
        df = np.broadcast_to(self.degrees_of_freedom_, self.n_components)
        logs = Parameters(
            weights=weights.expected_logs(np.transpose(self.weight_concentration_))[None]
        )
        factors = normals.log_factors(self.mean_precision_, df)
        return [Posterior(p, factors, p, 0.0), Posterior(logs, 0.0, logs, 0.0)]

    @property
    def _scored_from(self) -> Attributes:
        return *_POSTERIOR, "means_", "precisions_cholesky_"

    @property
    def _drawn_from(self) -> Attributes:
        return "weights_", "means_", "covariances_"

    @property  # type: ignore[misc]
    def model_(self) -> mf.Mixture:
        """The mixture of `weights_`, `means_` and `covariances_`."""
        return self._reading(self._drawn_from).model

    def _reading(self, names: Attributes) -> Reading:
        """As in scikit-learn, rows are scored by their expected log-densities."""
        check_is_fitted(self)
        if (known := self._readings.get(names)) and known.snapshot.matches(self, names):
            return known
        logs, matrices = np.log(self.weights_ + 1e-300), self._shape.unpack(self.covariances_)
        if names == self._scored_from:
            normals, gate = self._posteriors()
            logs, matrices = gate.typical.weights[0] + normals.log_factors, normals.typical.cov
        mass = (weights := np.exp(logs - logs.max())).sum()
        components = map(mf.MultivariateNormal, self.means_, matrices)
        model = self._named(mf.Mixture(components, weights / mass, covariance=self.covariance_type))
        self._readings[names] = Reading(model, Snapshot(self, names), logs.max() + math.log(mass))
        return self._readings[names]
