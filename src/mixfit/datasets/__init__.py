"""Small real data sets. `SOURCES.md`, beside this file, gives their licences."""

import csv
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from ..kernels import Array

__all__ = ["Dataset", "crabs", "death_notices", "faithful", "iris"]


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


def _load(name: str, labels: str = "", weights: str = "") -> Dataset:
    header, *rows = csv.reader((files(__name__) / f"{name}.csv").read_text("utf-8").splitlines())
    table = dict(zip(header, np.array(rows).T, strict=True))
    groups, counts = table.pop(labels, None), table.pop(weights, None)
    x = np.column_stack(list(table.values())).astype(float).squeeze()
    return Dataset(x, tuple(table), groups, None if counts is None else counts.astype(float))
