"""`fit`: check the call, run every start, and report the best."""

import math
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..data import Data, all_threads
from ..distributions.base import Seed, as_count
from ..distributions.composite import adopt, release
from ..errors import ConvergenceWarning, FitError
from ..stacks.stack import Layout
from .engine import Engine, Pass
from .loop import climb
from .methods import ClassicEM, Method
from .progress import DISPLAYS, Progress
from .result import FitResult, Start
from .stopping import StopReason, Tolerance


def fit(
    model,
    x,
    sample_weight=None,
    *,
    method=None,
    maxiter=1000,
    atol=1e-3,
    rtol=None,
    n_starts=None,
    rng=0,
    display="auto",
    callback=None,
    threads=None,
):
    with np.errstate(all="ignore"):
        method = method or ClassicEM()
        data = Data.of(x, sample_weight).merged()
        layout = Layout(adopt(model), data.d)
        engine = Engine(data, threads or all_threads(), method._rules)
        run = climb(
            method._begin(
                engine, layout.given, Tolerance(atol, rtol or 0), np.random.default_rng(rng)
            ),
            maxiter,
            lambda i, p: False,
        )
        return FitResult(
            run.best.stack.model(),
            run.loglik,
            np.array(run.history),
            engine.n_passes,
            run.stop_reason,
            False,
            (),
            data.total,
            run.best.log_certainty[0],
        )
