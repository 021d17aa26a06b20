"""Figures of fits, on matplotlib. Each function draws on `ax`, or a new figure, and returns it."""

from ..extras import require

require("matplotlib", "plot")

from .choice import fit  # noqa: E402
from .classes import profiles  # noqa: E402
from .covariates import regressions  # noqa: E402
from .curves import convergence, criteria  # noqa: E402
from .joint import pairs, scatter  # noqa: E402
from .univariate import histogram  # noqa: E402

__all__ = [
    "convergence",
    "criteria",
    "fit",
    "histogram",
    "pairs",
    "profiles",
    "regressions",
    "scatter",
]
