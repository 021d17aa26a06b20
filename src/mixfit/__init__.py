"""Finite mixture models by expectation-maximization, with any distribution as a component."""

from . import datasets, testing
from .data import Counts, Intervals, Survey
from .distributions.base import Distribution
from .distributions.families.angles import VonMises
from .distributions.families.categorical import Categorical
from .distributions.families.counts import Bernoulli, Binomial, Geometric, Multinomial, Poisson
from .distributions.families.dispersed import BetaBinomial, DirichletMultinomial, NegativeBinomial
from .distributions.families.normal import LogNormal, MultivariateNormal, Normal
from .distributions.families.piecewise import Dirac, DiscreteUniform, Laplace, Pareto, Uniform
from .distributions.families.positive import Exponential, Gamma, InverseGaussian, Rayleigh, Weibull
from .distributions.families.proportions import Beta, Dirichlet
from .distributions.families.student import MultivariateT, StudentT
from .distributions.mixture import Mixture, from_scipy
from .distributions.product import Product
from .drivers.domains import Between, Positive, Real, Whole
from .drivers.linear import Linear
from .em.methods import AcceleratedEM, ClassicEM, HardEM, Method, StochasticEM
from .em.steps import e_step, m_step
from .em.stopping import Start, StopReason
from .errors import ConvergenceWarning, DegenerateFitWarning, DoubtfulFitWarning, FitError
from .fitting.fit import fit
from .fitting.optima import Optimum
from .fitting.result import FitResult
from .fitting.variational import VariationalEM
from .inference.likelihood_ratio import LikelihoodRatioTest, bootstrap_lrt
from .inference.selection import Selection, select
from .inference.uncertainty import StandardErrors, standard_errors
from .priors import Prior
from .storage import load, save

__version__ = "0.1.0"

__all__ = [
    "AcceleratedEM",
    "Bernoulli",
    "Beta",
    "BetaBinomial",
    "Between",
    "Binomial",
    "Categorical",
    "ClassicEM",
    "ConvergenceWarning",
    "Counts",
    "DegenerateFitWarning",
    "Dirac",
    "Dirichlet",
    "DirichletMultinomial",
    "DiscreteUniform",
    "Distribution",
    "DoubtfulFitWarning",
    "Exponential",
    "FitError",
    "FitResult",
    "Gamma",
    "Geometric",
    "HardEM",
    "Intervals",
    "InverseGaussian",
    "Laplace",
    "LikelihoodRatioTest",
    "Linear",
    "LogNormal",
    "Method",
    "Mixture",
    "Multinomial",
    "MultivariateNormal",
    "MultivariateT",
    "NegativeBinomial",
    "Normal",
    "Optimum",
    "Pareto",
    "Poisson",
    "Positive",
    "Prior",
    "Product",
    "Rayleigh",
    "Real",
    "Selection",
    "StandardErrors",
    "Start",
    "StochasticEM",
    "StopReason",
    "StudentT",
    "Survey",
    "Uniform",
    "VariationalEM",
    "VonMises",
    "Weibull",
    "Whole",
    "bootstrap_lrt",
    "datasets",
    "e_step",
    "fit",
    "from_scipy",
    "load",
    "m_step",
    "save",
    "select",
    "standard_errors",
    "testing",
]
