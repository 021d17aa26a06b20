"""Small real data sets. `SOURCES.md`, beside this file, gives their licences."""

import csv
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from ..kernels import Array

__all__ = [
    "Dataset",
    "biochemists",
    "cheating",
    "chick_weights",
    "co2",
    "crabs",
    "death_notices",
    "faithful",
    "iris",
    "melanoma",
]


class Dataset(NamedTuple):
    x: Array
    columns: tuple[str, ...]
    labels: Array | None = None  # the true group of each row, where it is known
    sample_weight: Array | None = None


def faithful() -> Dataset:
    """272 eruptions of Old Faithful: their length, and the wait until the next, in minutes.

    Azzalini and Bowman (1990), Applied Statistics 39, 357-365; Härdle (1991).
    """
    return _load("faithful")


def crabs() -> Dataset:
    """Five measurements, in mm, of 100 blue rock crabs, labelled by sex.

    Campbell and Mahon (1974), Australian Journal of Zoology 22, 417-425.
    """
    return _load("blue_crabs", labels="sex")


def iris() -> Dataset:
    """Four measurements, in cm, of 150 irises, labelled by species.

    Anderson (1935); Fisher (1936), Annals of Eugenics 7, 179-188.
    """
    return _load("iris", labels="species")


def death_notices() -> Dataset:
    """Deaths a day of women over 80 in The Times, 1910-12; `sample_weight` counts the days.

    Hasselblad (1969), Journal of the American Statistical Association 64, 1459-1471.
    """
    return _load("death_notices", weights="count")


# Those that have covariates are dicts of columns.


def co2() -> dict[str, Array]:
    """CO2 emission and GNP, both for each person, in 28 countries.

    Hurn, Justel and Robert (2003), Journal of Computational and Graphical Statistics 12, 55-79.
    """
    return _numbers("co2")


def biochemists() -> dict[str, Array]:
    """The articles, `art`, of 915 doctoral students, with five covariates.

    Long (1990), Social Forces 68, 1297-1316.
    """
    return _numbers("biochemists_covariates")


def melanoma() -> dict[str, Array]:
    """The `time`, in days, for which 205 patients were followed; `event` is death from melanoma.

    Andersen, Borgan, Gill and Keiding (1993), Statistical Models Based on Counting Processes.
    """
    return _numbers("melanoma")


def cheating() -> dict[str, Array]:
    """The answers of 315 students to four questions, with 2 for yes; and their grades, `GPA`.

    Dayton (1998), Latent Class Scaling Analysis.
    """
    return _numbers("cheating")


def chick_weights() -> dict[str, Array]:
    """578 weighings, in grams, of 50 chicks at a `time` of 0 to 21 days.

    Crowder and Hand (1990), Analysis of Repeated Measures.
    """
    return _numbers("chickweight")


def _cells(name: str) -> dict[str, Array]:
    header, *rows = csv.reader((files(__name__) / f"{name}.csv").read_text("utf-8").splitlines())
    return dict(zip(header, np.array(rows).T, strict=True))


def _numbers(name: str) -> dict[str, Array]:
    return {column: cells.astype(float) for column, cells in _cells(name).items()}


def _load(name: str, labels: str = "", weights: str = "") -> Dataset:
    table = _cells(name)
    groups, counts = table.pop(labels, None), table.pop(weights, None)
    x = np.column_stack(list(table.values())).astype(float).squeeze()
    return Dataset(x, tuple(table), groups, None if counts is None else counts.astype(float))
