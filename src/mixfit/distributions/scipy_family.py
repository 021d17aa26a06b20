"""Any univariate SciPy distribution as a family with a numerical M-step.

SciPy publishes no parameter domains, so this file reads its private attributes.
"""

import math
from functools import lru_cache
from typing import ClassVar, NamedTuple

import numpy as np

from ..arguments import as_names
from ..drivers import AnyDriver, Binding, Parameters
from ..drivers.domains import Attribute, Between, Positive, Real
from ..drivers.numerical import Continuous, Tabulated
from ..kernels import Array
from .base import Model, Numbers
from .family import Family, scipy_stats
from .scipy_sources import Classic, Modern, SciPyObject, own_parameters, picklable


class Range(NamedTuple):
    low: float = -math.inf
    high: float = math.inf
    integer: bool = False


class Description(NamedTuple):
    source: Classic
    values: dict[str, float]
    domains: dict[str, Range]
    free: set[str]  # by default
    native_name: str  # empty unless it is one of SciPy's own


def describe(distribution: Model) -> Description:
    stats = scipy_stats()
    if isinstance(distribution, stats.rv_continuous | stats.rv_discrete):
        if distribution.numargs or type(distribution).__name__.endswith("_gen"):
            name = distribution.name
            raise TypeError(f"give SciPy's {name} its values: {name}(...)")
        distribution = distribution()
    both_ends_free = isinstance(distribution, stats.Uniform)
    distribution = _as_classic(distribution) or distribution
    if hasattr(distribution, "dist"):
        source, values, domains = _read_classic(distribution)
    elif hasattr(distribution, "_parameterization"):
        source, values, domains = _read_modern(distribution)
    else:
        raise TypeError(f"expected a univariate SciPy distribution, not {type(distribution)}")
    if source.name == "nbinom" and np.any(values["n"] % 1):  # a shape, though SciPy calls it whole
        domains["n"] = Range(0.0)
    if any(np.ndim(value) for value in values.values()) or np.isnan(distribution.support()).any():
        raise ValueError(
            f"SciPy's {source.name} needs one valid number for each parameter: {values}"
        )
    free = {name for name in domains if not domains[name].integer and np.isfinite(values[name])}
    free -= {"lb", "ub"} | ({"loc", "scale"} if "sigma" in values else set())  # cuts; duplicates
    if source.name == "vonmises":  # its density repeats, so a narrower turn would only gain mass
        free.discard("scale")
    if np.isfinite(distribution.support()).any() and not both_ends_free:
        free.discard("loc")
    values = {
        name: int(v) if domains[name].integer and v % 1 == 0 else float(v)
        for name, v in values.items()
    }
    stock = type(getattr(stats, source.name, None)) is type(source.generator)
    return Description(source, values, domains, free, source.name if stock else "")


def generator_of(variable: SciPyObject) -> SciPyObject | None:
    """The classic distribution that `make_distribution` made a variable from, if it did."""
    own = vars(type(variable))
    formulas = (own[name] for name in ("_pdf_formula", "_pmf_formula") if name in own)
    return next((formula.__self__ for formula in formulas if hasattr(formula, "__self__")), None)


def _as_classic(variable: SciPyObject) -> SciPyObject | None:
    """The frozen equivalent of a new-style variable, if there is one."""
    stats, kind = scipy_stats(), type(variable).__name__
    if isinstance(variable, stats.Normal):
        return stats.norm(variable.mean(), variable.standard_deviation())
    if kind == "ShiftedScaledDistribution" and np.all(variable.scale > 0):
        if (inner := _as_classic(variable._dist)) is None:
            return None
        shapes, loc, scale = inner.dist._parse_args(*inner.args, **inner.kwds)
        return inner.dist(*shapes, loc * variable.scale + variable.loc, scale * variable.scale)
    if (generator := generator_of(variable)) is not None:
        return generator(**variable._original_parameters)
    builders = {
        "Binomial": lambda: stats.binom(variable.n, variable.p),
        "Uniform": lambda: stats.uniform(variable.a, variable.b - variable.a),
        "Logistic": stats.logistic,
    }
    return builders[kind]() if kind in builders else None


def _read_classic(frozen: SciPyObject) -> tuple[Classic, dict[str, float], dict[str, Range]]:
    generator, discrete = frozen.dist, hasattr(frozen.dist, "pmf")
    shapes, loc, scale = generator._parse_args(*frozen.args, **frozen.kwds)
    names = generator.shapes.replace(",", " ").split() if generator.shapes else []
    domains = dict.fromkeys(names, Range())
    for shape in generator._shape_info() if hasattr(generator, "_shape_info") else ():
        domains[shape.name] = Range(*shape.endpoints)._replace(integer=shape.integrality)
    domains |= {"loc": Range(integer=True)} if discrete else {"loc": Range(), "scale": Range(0.0)}
    # Freezing copies the generator. Copies of a stock one are interchangeable; a table's are not.
    key = type(generator) if type(generator).__name__.endswith("_gen") else id(generator)
    values = dict(zip(domains, [*shapes, loc, scale], strict=False))
    return Classic(key, generator.name or "distribution", discrete, generator), values, domains


def _read_modern(variable: SciPyObject) -> tuple[Classic, dict[str, float], dict[str, Range]]:
    discrete = any(base.__name__ == "DiscreteDistribution" for base in type(variable).__mro__)
    if hasattr(variable, "_dist"):
        key: object = id(variable)
        name, transformed = type(variable).__name__, bool(variable._parameters)
    else:
        key, name, transformed = type(variable), str(variable).partition("(")[0], False
    if not (discrete or transformed) or name == "ShiftedScaledDistribution":
        variable = 1.0 * variable + 0.0  # which gives it a location and a scale
    domains = {}
    for parameter_name, parameter in own_parameters(variable).items():
        ends = zip(parameter.domain.endpoints, Range()[:2], strict=True)
        low, high = (float(e) if isinstance(e, int | float | np.number) else far for e, far in ends)
        ordinal = name.startswith("OrderStatistic") and parameter_name in ("r", "n")
        integer = ordinal or "Integer" in type(parameter.domain).__name__
        domains[parameter_name] = Range(low, high, integer)
    values = {parameter_name: variable._parameters[parameter_name] for parameter_name in domains}
    if "scale" in values:
        domains["scale"] = Range(0.0) if np.all(values["scale"] > 0) else Range(high=0.0)
    return Modern(key, name, discrete, variable), values, domains


class SciPyFamily(Family):
    _source: ClassVar[Classic]
    _columnwise = False

    @property
    def discrete(self) -> bool:
        return self._source.discrete

    @property
    def _values(self) -> dict[str, Array]:
        return {name: self._given(name) for name in self._attributes}

    def to_scipy(self) -> Model:
        return self._source.build(self._values)

    def __reduce__(self) -> tuple[object, ...]:
        return _rewrap, (picklable(self.to_scipy()), set(self._estimated)), self.__getstate__()

    def _moments(self) -> tuple[Numbers, Numbers]:
        return self._source.ask("mean", self._values), self._source.ask("var", self._values)

    def _cdf(self, x: Array) -> Array:
        return self._source.ask("cdf", self._values, x)

    def _log_tails(self, p: Parameters, x: Array) -> tuple[Array, Array]:
        ask, values = self._source.ask, self._values | p
        return ask("logcdf", values, x), ask("logsf", values, x)

    def _icdf(self, q: Array) -> Array:
        return self._source.ask("ppf", self._values, q)

    def _draw(self, n: int, rng: np.random.Generator) -> Array:
        return self._source.draw(self._values, n, rng)

    def _driver(self, binding: Binding) -> AnyDriver:
        return (Tabulated if self.discrete else Continuous)(binding, self._logpdf)

    def _logpdf(self, p: Parameters, x: Array) -> Array:
        return self._source.log_density(self._values | p, x)


def _declare(name: str, domain: Range) -> Attribute:
    if domain.integer and name != "loc":
        return Attribute()
    if domain[:2] == Range()[:2]:
        return Real(scale="scale") if name == "loc" and not domain.integer else Real()
    return Positive() if domain[:2] == (0, math.inf) else Between(domain.low, domain.high)


@lru_cache(maxsize=256)
def _family_for(source: Classic, domains: tuple[tuple[str, Range], ...]) -> type[SciPyFamily]:
    attributes = {name: _declare(name, domain) for name, domain in domains}
    return type(source.name, (SciPyFamily,), {**attributes, "_source": source})


def wrap(description: Description, free: set[str]) -> SciPyFamily:
    if integers := [name for name in free if description.domains[name].integer]:
        raise ValueError(f"{integers[0]} is an integer parameter, so it cannot be free")
    family = _family_for(description.source, tuple(description.domains.items()))
    instance = object.__new__(family)
    fixed = as_names(family._parameters.keys() - free)
    instance.__setstate__(description.values | {"fixed": fixed})
    return instance


def _rewrap(distribution: Model, free: set[str]) -> SciPyFamily:
    return wrap(describe(distribution), free)
