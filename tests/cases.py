"""The reference fits, as models and arrays."""

import csv
import json
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path

import numpy as np

import mixfit as mf

FOLDER = Path(__file__).parent / "reference"
BUNDLED = Path(mf.datasets.__file__).parent
NEVER_STARTED = {"value", "n"}


@dataclass
class Case:
    spec: dict
    x: np.ndarray
    weights: np.ndarray | None
    labels: np.ndarray | None

    def model(self, which="start", blank=False):
        spec = self.spec[which]
        return mf.Mixture(
            [build(component, blank) for component in spec["components"]],
            None if blank else spec["weights"],
            covariance=self.spec["covariance"],
            shared=self.spec["shared"],
        )

    def misclassified(self, model):
        truth, found = np.unique(self.labels, return_inverse=True)[1], model.predict(self.x)
        orders = permutations(range(len(model.weights)))
        return min(int((np.array(order)[found] != truth).sum()) for order in orders)


def build(spec, blank):
    if spec["family"] == "Product":
        return mf.Product([build(factor, blank) for factor in spec["factors"]])
    values = {k: v for k, v in spec.items() if k != "family" and (not blank or k in NEVER_STARTED)}
    return getattr(mf, spec["family"])(**values)


def load(name, folder=FOLDER):
    spec = json.loads((folder / "cases" / f"{name}.json").read_text())
    data = spec["data"]
    path = folder / data["file"]
    with (path if path.exists() else BUNDLED / path.name).open() as file:
        rows = list(csv.DictReader(file))
    x = np.array([[float(row[column] or "nan") for column in data["columns"]] for row in rows])
    for edit in data["edits"]:
        x[edit["row"], data["columns"].index(edit["column"])] += edit["add"]
    weights, labels = (
        np.array([row[column] for row in rows]) if column else None
        for column in (data["weight_column"], data["label_column"])
    )
    x = mf.Intervals(*x.T) if data["kind"] == "interval" else x
    return Case(spec, x, None if weights is None else weights.astype(float), labels)


def names(folder=FOLDER):
    return sorted(path.stem for path in (folder / "cases").iterdir())


def rugged():
    """Real data with many maxima: a name, a model with no values, the rows, and the best known."""
    for spec in json.loads((FOLDER / "rugged" / "cases.json").read_text()):
        x = np.loadtxt(FOLDER / "rugged" / spec["data"], delimiter=",", skiprows=1)
        component = {
            "normal": mf.MultivariateNormal(),
            "t": mf.MultivariateT(),
            "categorical": mf.Product([mf.Categorical()] * x.shape[1]),
        }[spec["family"]]
        words = [Path(spec["data"]).stem, spec["family"], spec["covariance"], f"K={spec['k']}"]
        model = mf.Mixture([component] * spec["k"], covariance=spec["covariance"])
        yield ", ".join(filter(None, words)), model, x, spec["best_known_loglik"]
