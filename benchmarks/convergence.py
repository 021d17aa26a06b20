"""Does the default method stop in the right place, and how much sooner than plain EM?"""

import sys
import warnings
from functools import partial
from pathlib import Path
from timeit import timeit

import numpy as np
from hard_cases import KINDS, problem
from timing import header, row

import mixfit as mf

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import cases

SEEDS = 50
warnings.simplefilter("ignore")


def plain(model, x, weights=None, **options):
    return mf.fit(model, x, weights, method=mf.ClassicEM(), **options)


def seeded_suite():
    header(
        "Problem",
        "Converged",
        "Gain of 0.01 or more left",
        "Slow for plain EM",
        "Passes saved, times",
    )
    for kind in KINDS:
        converged, short, passes = 0, 0, []
        for seed in range(SEEDS):
            start, x = problem(kind, seed)
            result = mf.fit(start, x)
            converged += result.converged
            onward = plain(result.model, x, atol=1e-11, maxiter=10_000)
            short += result.converged and onward.loglik - result.loglik >= 0.01
            # Plain EM's passes to within 0.001 of our optimum, where it goes there at all.
            slow = plain(start, x, atol=1e-9, maxiter=10_000)
            rest = result.loglik - slow.history
            if rest[-1] < 1e-3 and (needed := np.argmax(rest < 1e-3) + 2) > 200:
                passes.append((needed * slow.n_passes / (slow.n_iter + 1), result.n_passes))
        saving = f"{np.divide(*np.sum(passes, axis=0)):.0f}" if passes else ""
        row(kind.__name__.replace("_", " "), f"{converged}/{SEEDS}", short, len(passes), saving)


def real_cases():
    header(
        "Case", "Plain EM's iterations to 1e-6", "Our passes to 1e-6", "Our time over plain EM's"
    )
    for name in cases.names():
        case = cases.load(name)
        iterations, arguments = (
            case.spec["plain_em_iterations"],
            (case.model(), case.x, case.weights),
        )
        if not 20 < iterations < 200:
            passes = mf.fit(*arguments, atol=1e-6).n_passes
            calls = partial(mf.fit, *arguments), partial(plain, *arguments)
            ours, theirs = np.min(
                [[timeit(c, number=1) for c in calls] for _ in range(100)], axis=0
            )
            row(name, iterations, passes, f"{ours / theirs:.2f}")


if __name__ == "__main__":
    real_cases()
    print()
    seeded_suite()
