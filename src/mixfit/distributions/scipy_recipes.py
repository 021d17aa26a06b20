"""A SciPy distribution as plain data, from which only SciPy's own classes can be built again."""

from typing import Any

import numpy as np

from .family import scipy_stats
from .scipy_family import SciPyFamily, describe, generator_of, wrap
from .scipy_sources import SciPyObject, own_parameters

Recipe = dict[str, Any]  # as in a JSON file

_CLASSES = ("Normal", "StandardNormal", "Uniform", "Logistic", "Binomial")
_TRANSFORMS = {
    "ShiftedScaledDistribution": lambda stats, of, v: v.get("scale", 1.0) * of + v.get("loc", 0.0),
    "TruncatedDistribution": lambda stats, of, v: stats.truncate(of, v["lb"], v["ub"]),
    "OrderStatisticDistribution": lambda stats, of, v: stats.order_statistic(
        of, r=v["r"], n=v["n"]
    ),
    "FoldedDistribution": lambda stats, of, v: stats.abs(of),
    "exp": lambda stats, of, v: stats.exp(of),
    "log": lambda stats, of, v: stats.log(of),
}


def recipe_of(family: SciPyFamily) -> Recipe:
    variable = family.to_scipy()
    if hasattr(variable, "dist"):
        return {"classic": _stock_name(variable.dist), "values": family._values}
    return _modern_recipe(variable)


def _modern_recipe(variable: SciPyObject) -> Recipe:
    own, kind = own_parameters(variable), type(variable).__name__
    values = {name: float(variable._parameters[name]) for name in own}
    if not hasattr(variable, "_dist"):
        if kind in _CLASSES:
            return {"class": kind, "values": values}
        return {"made": _stock_name(generator_of(variable)), "values": values}
    if (function := getattr(variable, "_g", None)) in (np.exp, np.log):
        kind = "exp" if function is np.exp else "log"
    if kind not in _TRANSFORMS:
        raise TypeError(f"the transformation in {variable} is code, which a JSON file cannot hold")
    return {"transform": kind, "of": _modern_recipe(variable._dist), "values": values}


def _stock_name(generator: object) -> str:
    name = getattr(generator, "name", None) or ""
    if generator is None or type(getattr(scipy_stats(), name, None)) is not type(generator):
        raise TypeError("this SciPy distribution is your own code, which a JSON file cannot hold")
    return str(name)


def _stock(name: str) -> SciPyObject:
    stats = scipy_stats()
    generator = vars(stats)[name]
    if not isinstance(generator, stats.rv_continuous | stats.rv_discrete):
        raise ValueError(f"{name!r} is not one of SciPy's distributions")
    return generator


def _build(recipe: Recipe) -> SciPyObject:
    stats, values = scipy_stats(), recipe["values"]
    if "classic" in recipe:
        return _stock(recipe["classic"])(**values)
    if "made" in recipe:
        return stats.make_distribution(_stock(recipe["made"]))(**values)
    if "transform" in recipe:
        return _TRANSFORMS[recipe["transform"]](stats, _build(recipe["of"]), values)
    if recipe["class"] not in _CLASSES:
        raise ValueError(f"{recipe['class']!r} is not one of SciPy's distributions")
    return getattr(stats, recipe["class"].removeprefix("Standard"))(**values)


def from_recipe(recipe: Recipe, fixed: list[str]) -> SciPyFamily:
    description = describe(_build(recipe))
    estimable = {name for name, domain in description.domains.items() if not domain.integer}
    return wrap(description, estimable - set(fixed))
