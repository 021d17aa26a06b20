"""The options that bring covariates, and the columns that they read."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import mixfit as mf

from ..data.covariates import Key
from ..data.formulas import variables_of
from .reading import Sheet

# The first of these that a family has sets its mean, and is the one that a formula describes.
_LINEAR = ("mu", "rate", "p", "scale", "a")


class Regressors(NamedTuple):
    """From `--formula`, `--offset` and `--mixing`."""

    response: str | None
    linear: mf.Linear | None
    mixing: mf.Linear | None

    @classmethod
    def of(cls, formula: str | None, offset: str | None, mixing: str | None) -> "Regressors":
        if offset and not formula:
            raise ValueError("--offset belongs to a --formula, which was not given")
        response, tilde, terms = (formula or "").partition("~")
        if formula and not (response.strip() and tilde and terms.strip()):
            raise ValueError(f"--formula needs both sides, as in 'y ~ a + b', unlike {formula!r}")
        linear = mf.Linear(terms.strip(), offset=offset) if formula else None
        gate = mf.Linear(mixing.strip().removeprefix("~")) if mixing else None
        return cls(response.strip().strip("`") or None, linear, gate)

    @property
    def names(self) -> list[str]:
        linears = [own for own in (self.linear, self.mixing) if own]
        names = [name for own in linears for name in variables_of(str(own.terms))]
        return [*dict.fromkeys(names + [str(own.offset) for own in linears if own.offset])]

    def component(self, plain: mf.Distribution) -> mf.Distribution:
        if (name := next((n for n in _LINEAR if n in plain._parameters), None)) is None:
            raise ValueError("--formula needs a --family with a mean or a scale, such as poisson")
        return type(plain)(*(self.linear if own == name else None for own in plain._parameters))


def covariates_in(sheet: Sheet, names: Iterable[Key]) -> pa.Table | None:
    """Under the names asked for, whatever their letter case in the file."""
    columns = {str(name): complete_column(sheet, str(name)) for name in names}
    return pa.table(columns) if columns else None


def complete_column(sheet: Sheet, name: str, as_text: bool = False) -> pa.Array:
    cells = (sheet.text if as_text else sheet.column)(sheet.find(name))
    for row in np.flatnonzero(pc.is_null(cells, nan_is_null=True).to_numpy(False))[:1]:
        raise sheet.fault(row, f"column {name!r} is empty, which only a response may be")
    return cells
