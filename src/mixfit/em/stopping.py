"""When, and why, a run stops."""

import math
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple, TypeVar

from ..kernels import Array

Height = TypeVar("Height", float, Array)

MAXITER, ATOL = 1000, 1e-3  # the defaults


def default_atol(n_parameters: float) -> float:
    """The more parameters share the gain that is left, the less each has to move for it.

    From 100 of them the tolerance grows, up to what half of each one's error is worth.
    """
    return max(ATOL, min(ATOL * (n_parameters / 100) ** 3, n_parameters / 10))


class StopReason(StrEnum):
    """Why a run ended."""

    CONVERGED = "converged"
    MAXITER = "maxiter"
    MAX_TIME = "max_time"
    CALLBACK = "callback"
    DECREASED = "decreased"  # it came to rest below a likelihood that it had reached before
    COLLAPSED = "collapsed"
    FAILED = "failed"
    DROPPED = "dropped"  # thinned out of a search, because other starts were ahead


class Tolerance(NamedTuple):
    atol: float
    rtol: float

    def at(self, before: Height, after: Height) -> Height:
        """The change in log-likelihood that is too small to matter."""
        relative = self.rtol * (abs(before) + abs(after)) / 2
        return self.atol + (relative - self.atol) * (relative > self.atol)


def rounding(loglik: Height, total_weight: float) -> Height:
    """A fall in log-likelihood that rounding can explain."""
    return 1e-12 * (abs(loglik) + total_weight)


@dataclass(frozen=True)
class Start:
    """The outcome of one start."""

    loglik: float
    n_iter: int
    stop_reason: StopReason
    degenerate: bool = False
    error: str | None = None

    @classmethod
    def failure(cls, reason: object) -> "Start":
        return cls(-math.inf, 0, StopReason.FAILED, error=str(reason))

    @property
    def failed(self) -> bool:
        return self.stop_reason is StopReason.FAILED
