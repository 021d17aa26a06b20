"""Finite mixture models by expectation-maximization, with any distribution as a component."""

from . import datasets
from .distributions.base import Distribution
from .distributions.families.categorical import Categorical
from .distributions.families.counts import Bernoulli, Binomial, Geometric, Poisson
from .distributions.families.normal import MultivariateNormal, Normal
from .distributions.families.piecewise import Dirac, Laplace, Uniform
from .distributions.families.positive import Exponential, Gamma
from .distributions.families.student import MultivariateT, StudentT
from .distributions.mixture import Mixture
from .distributions.product import Product
from .em.fit import fit
from .em.methods import AcceleratedEM, ClassicEM, HardEM, Method, StochasticEM
from .em.result import FitResult, Start
from .em.steps import e_step, m_step
from .em.stopping import StopReason
from .errors import ConvergenceWarning, DegenerateFitWarning, FitError

__version__ = "0.1.0"

__all__ = [
    "AcceleratedEM",
    "Bernoulli",
    "Binomial",
    "Categorical",
    "ClassicEM",
    "ConvergenceWarning",
    "DegenerateFitWarning",
    "Dirac",
    "Distribution",
    "Exponential",
    "FitError",
    "FitResult",
    "Gamma",
    "Geometric",
    "HardEM",
    "Laplace",
    "Method",
    "Mixture",
    "MultivariateNormal",
    "MultivariateT",
    "Normal",
    "Poisson",
    "Product",
    "Start",
    "StochasticEM",
    "StopReason",
    "StudentT",
    "Uniform",
    "datasets",
    "e_step",
    "fit",
    "m_step",
]
