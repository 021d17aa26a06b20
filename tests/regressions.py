"""The reference cases that have covariates."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import mixfit as mf

FOLDER = Path(__file__).parent / "reference" / "covariates"
BUNDLED = Path(mf.datasets.__file__).parent
NAMES = sorted(path.stem for path in (FOLDER / "cases").glob("*.json"))
LINEAR = {"Poisson": "rate", "Weibull": "scale", "Binomial": "p", "Bernoulli": "p"}


class Case(NamedTuple):
    model: mf.Distribution
    x: object
    sample_weight: object
    beside: dict  # the keywords `covariates` and `groups`
    expected: dict
    record: dict

    def fit(self, **options):
        return mf.fit(self.model, self.x, self.sample_weight, **self.beside, **options)


def component(spec, shared):
    if spec["family"] == "Dirac":
        return mf.Dirac(float(spec["at"]))
    if spec["family"] == "LatentClassItems":
        return mf.Product([mf.Categorical()] * len(spec["response"]))
    linear = mf.Linear(spec["terms"], offset=spec["offset"], shared=shared)
    trials = {"n": spec["trials"]} if spec["trials"] else {}
    return getattr(mf, spec["family"])(**{LINEAR.get(spec["family"], "mu"): linear}, **trials)


def load(name):
    case = json.loads((FOLDER / "cases" / f"{name}.json").read_text("utf-8"))
    paths = (folder / case["data"] for folder in (FOLDER / "data", BUNDLED))
    frame, first = pd.read_csv(next(filter(Path.exists, paths))), case["components"][0]
    components = [component(spec, case["shared"]) for spec in case["components"]]
    weights = mf.Linear(case["weight_terms"]) if case["weight_terms"] else None
    model = mf.Mixture(components, weights) if len(components) > 1 else components[0]
    x = frame[first["response"]]
    if first["event"]:
        x = mf.Intervals(x, np.where(frame[first["event"]] > 0, x, np.inf))
    beside = {"covariates": frame, "groups": frame.get(case["group_column"])}
    return Case(model, x, frame.get(case["weight_column"]), beside, case["expected"], case)
