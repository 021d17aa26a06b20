"""Saving and loading models as JSON. Loading builds only what a fixed table of names allows."""

import json
import math
import os
import uuid
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from .data.formulas import Formula, variables_of
from .distributions.base import Distribution, Model
from .distributions.composite import Composite
from .distributions.family import Family
from .distributions.mixture import Mixture, adopt
from .distributions.product import Product
from .distributions.scipy_family import SciPyFamily
from .distributions.scipy_recipes import from_recipe, recipe_of
from .drivers.linear import Linear
from .fitting.result import FitResult

VERSION = 2  # which added covariates. A model that has none is written as version 1.
_OF_A_LINEAR = ("terms", "coef", "offset", "intercept", "shared")

Json = Any  # of a file, whose shape is known only once it has been checked


def _built_in(base: type[Family] = Family) -> dict[str, type[Family]]:
    ours = base.__module__.startswith(f"{__package__}.distributions.families.") and base._parameters
    found = {base.__name__: base} if ours else {}
    for child in base.__subclasses__():
        found |= _built_in(child)
    return found


def save(model: Model, path: str | os.PathLike[str]) -> None:
    """Write a model, or a `FitResult`'s. A regular file is replaced whole or not at all."""
    model = adopt(model.model if isinstance(model, FitResult) else model)
    version = VERSION if model._is_conditional else 1
    document = {"format": "mixfit", "version": version, "model": _encode(model, _built_in())}
    text, target = json.dumps(document, allow_nan=False) + "\n", Path(path)
    try:
        if target.exists() and not target.is_file():  # a pipe or a device must stay what it is
            target.write_text(text, encoding="utf-8")
        else:
            _replace(Path(os.path.realpath(target)), text)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None


def _replace(target: Path, text: str) -> None:
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("x", encoding="utf-8") as file:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def load(path: str | os.PathLike[str]) -> Model:
    """Read a model that `save` wrote, in this or an earlier version."""
    content = Path(path).read_bytes()
    try:
        document = json.loads(content)
        if not isinstance(document, dict) or document.get("format") != "mixfit":
            raise ValueError("it is not a mixfit model")
        if type(version := document["version"]) is not int or version < 1:
            raise ValueError(f"it is damaged: its version is {json.dumps(version)}")
        if version > VERSION:
            raise ValueError(f"it is of version {version}, which is newer; upgrade mixfit")
        return _decode(document["model"], _built_in())
    except RecursionError:
        raise ValueError(f"cannot load {path}: it is nested too deeply") from None
    except json.JSONDecodeError as error:
        raise ValueError(f"cannot load {path}: it is damaged, or is not JSON ({error})") from None
    except KeyError as error:
        raise ValueError(f"cannot load {path}: {error} is missing or unknown") from None
    except (ValueError, TypeError, AttributeError, OverflowError) as error:
        raise ValueError(f"cannot load {path}: {error}") from None


def _encode(model: Distribution, families: dict[str, type[Family]]) -> Json:
    record: Json = {"family": model._name}
    if isinstance(model, SciPyFamily):
        record = {"family": "scipy", "recipe": _plain(recipe_of(model))}
    elif isinstance(model, Composite) or families.get(model._name) is type(model):
        record["values"] = {name: _plain(model._given(name)) for name in model._attributes}
    else:
        raise TypeError(
            f"{model._name} is your own code, which a JSON file cannot hold; pickle the model"
        )
    if isinstance(model, Composite):
        record["parts"] = [_encode(child, families) for child in model._children]
    return record | {"fixed": model.fixed, "columns": model._names}


def _plain(value: Json) -> Json:
    """Standard JSON has no infinity, so it is an object that cannot be taken for a level."""
    if isinstance(value, Linear):
        own = {name: _plain(getattr(value, name)) for name in _OF_A_LINEAR}
        formula = value._formula and asdict(value._formula)
        return {"linear": own, "formula": formula, "width": value._width}
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, float) and math.isinf(value):
        return {"infinity": 1 if value > 0 else -1}
    return value.tolist() if isinstance(value, np.ndarray) else value


def _restored(value: Json) -> Json:
    if not isinstance(value, dict):
        return value
    if "linear" in value:
        return _linear(value["linear"], value["formula"])._but(_width=value["width"])
    if "infinity" in value:
        return math.inf * value["infinity"]
    return {name: _restored(item) for name, item in value.items()}


def _linear(values: Json, formula: Json) -> Linear:
    own = {name: values[name] for name in _OF_A_LINEAR}
    if formula is None:
        return Linear(**own)
    variables_of(formula["text"])  # which refuses one that would run code
    names, terms = (tuple(map(str, formula[key])) for key in ("names", "terms"))
    learnt = Formula(formula["text"], names, terms, bool(own["intercept"]), str(formula["state"]))
    coef = Linear(coef=own.pop("coef")).coef
    (linear := Linear(**own)._but(_formula=learnt, coef=coef))._validate()
    return linear


def _decode(record: Json, families: dict[str, type[Family]]) -> Distribution:
    model = _unnamed(record, families)
    if (columns := record["columns"]) is None:
        return model
    is_names = isinstance(columns, list) and all(isinstance(name, str) for name in columns)
    if not (is_names and 0 < len(columns) == len(set(columns))):
        raise ValueError(f"its columns must be a list of distinct names, not {columns!r}")
    if model._n_columns not in (None, len(columns)):
        raise ValueError("its column names do not match its model")
    return model._replace(_names=tuple(columns))


def _unnamed(record: Json, families: dict[str, type[Family]]) -> Distribution:
    name, fixed = record["family"], record["fixed"]
    if name == "scipy":
        return from_recipe(_restored(record["recipe"]), fixed)
    if name not in ("Mixture", "Product"):
        values = {key: _restored(record["values"][key]) for key in families[name]._attributes}
        return families[name](**values, fixed=fixed)
    parts = [_decode(part, families) for part in record["parts"]]
    if name == "Product":
        return Product(parts or None)
    return Mixture(parts, **_restored(record["values"]), fixed=fixed)
