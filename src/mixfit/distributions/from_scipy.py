"""SciPy's distributions as components: our own family where one has the same density."""

from collections.abc import Callable, Iterable, Mapping
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from ..arguments import as_names
from .base import Distribution, Model
from .families.angles import VonMises
from .families.categorical import Categorical
from .families.counts import Bernoulli, Binomial, Geometric, Multinomial, Poisson
from .families.dispersed import BetaBinomial, NegativeBinomial
from .families.normal import LogNormal, MultivariateNormal, Normal
from .families.piecewise import DiscreteUniform, Laplace, Pareto, Uniform
from .families.positive import Exponential, Gamma, InverseGaussian, Rayleigh, Weibull
from .families.proportions import Beta, Dirichlet
from .families.student import MultivariateT, StudentT
from .scipy_family import Description, describe, wrap


class Native(NamedTuple):
    """`build` takes SciPy's parameters in SciPy's order, less those that it `requires`."""

    build: Callable[..., Distribution]
    holds: dict[str, str]  # SciPy's parameter -> ours, where fixing one is fixing the other
    requires: Mapping[str, float] = MappingProxyType({"loc": 0})  # SciPy's that we lack


_LOCATED: dict[str, float] = {}
_NATIVE = {
    "norm": Native(Normal, {"loc": "mu", "scale": "sigma"}, _LOCATED),
    "t": Native(
        lambda df, loc, scale: StudentT(loc, scale, df),
        {"df": "df", "loc": "mu", "scale": "sigma"},
        _LOCATED,
    ),
    "laplace": Native(Laplace, {"loc": "mu", "scale": "scale"}, _LOCATED),
    "uniform": Native(lambda loc, scale: Uniform(loc, loc + scale), {"loc": "low"}, _LOCATED),
    "vonmises": Native(
        lambda kappa, loc: VonMises(loc, kappa), {"kappa": "kappa", "loc": "mu"}, {"scale": 1}
    ),
    "expon": Native(Exponential, {"scale": "scale"}),
    "rayleigh": Native(Rayleigh, {"scale": "scale"}),
    "gamma": Native(Gamma, {"a": "shape", "scale": "scale"}),
    "weibull_min": Native(Weibull, {"c": "shape", "scale": "scale"}),
    "pareto": Native(Pareto, {"b": "shape", "scale": "scale"}),
    "lognorm": Native(lambda s, scale: LogNormal(np.log(scale), s), {"s": "sigma", "scale": "mu"}),
    "invgauss": Native(lambda mu, scale: InverseGaussian(mu * scale, scale), {"scale": "shape"}),
    "beta": Native(Beta, {"a": "a", "b": "b"}, {"loc": 0, "scale": 1}),
    "bernoulli": Native(Bernoulli, {"p": "p"}),
    "binom": Native(Binomial, {"n": "", "p": "p"}),
    "poisson": Native(Poisson, {"mu": "rate"}),
    "geom": Native(Geometric, {"p": "p"}, {"loc": -1}),
    "nbinom": Native(lambda n, p: NegativeBinomial(n * (1 - p) / p, n), {"n": "size"}),
    "betabinom": Native(BetaBinomial, {"n": "", "a": "a", "b": "b"}),
    "randint": Native(
        lambda low, high: DiscreteUniform(low, high - 1), {"low": "low", "high": "high"}
    ),
}
_MULTIVARIATE: dict[str, tuple[Callable[[Model], Distribution], dict[str, str]]] = {
    "multivariate_normal_frozen": (
        lambda d: MultivariateNormal(d.mean, d.cov),
        {"mean": "mu", "cov": "cov"},
    ),
    "multivariate_t_frozen": (
        lambda d: MultivariateT(d.loc, d.shape, d.df),
        {"loc": "mu", "shape": "scale", "df": "df"},
    ),
    "dirichlet_frozen": (lambda d: Dirichlet(d.alpha), {"alpha": "alpha"}),
    "multinomial_frozen": (lambda d: Multinomial(d.p, d.n), {"p": "p"}),
}


def family_from_scipy(distribution: Model, free: Iterable[str] | None) -> Distribution:
    chosen = None if free is None else set(as_names(free))
    if (entry := _MULTIVARIATE.get(type(distribution).__name__)) is not None:
        build, names = entry
        _check_names(chosen, names)
        held = [] if chosen is None else [names[name] for name in names if name not in chosen]
        return _holding(build(distribution), held)
    table: Model = getattr(distribution, "dist", distribution)
    if hasattr(table, "xk"):  # values and masses
        shift = distribution.support()[0] - table.xk[0]
        return Categorical(table.pk, table.xk + shift, fixed=[] if "p" in (chosen or ()) else ["p"])
    description = describe(distribution)
    _check_names(chosen, description.values)
    if chosen is not None:
        description = description._replace(free=chosen)
    return _native(description, chosen or set()) or wrap(description, description.free)


def _native(description: Description, chosen: set[str]) -> Distribution | None:
    native, values = _NATIVE.get(description.native_name), description.values
    if native is None or any(values[n] != v or n in chosen for n, v in native.requires.items()):
        return None
    values = {name: value for name, value in values.items() if name not in native.requires}
    held = values.keys() - description.free
    if not held <= native.holds.keys():
        return None
    return _holding(native.build(*values.values()), [native.holds[name] for name in held])


def _holding(family: Distribution, names: list[str]) -> Distribution:
    return family._replace(fixed=as_names(filter(None, names)))


def _check_names(chosen: set[str] | None, names: Iterable[str]) -> None:
    if chosen and (unknown := chosen - set(names)):
        raise ValueError(f"free must be among {', '.join(names)}, not {sorted(unknown)}")
