"""Do the intervals cover, and does the test keep its level? Seeded; takes about 15 minutes."""

import sys
import warnings
from multiprocessing import Pool

import numpy as np
from timing import header, row

import mixfit as mf

warnings.simplefilter("ignore")
N = mf.Normal


def censored(x, rng):
    limit = rng.uniform(0, 30, len(x))
    return mf.Intervals(np.minimum(x, limit), np.where(x < limit, x, np.inf))


COVERAGE = {
    "overlapping normals": (mf.Mixture([N(0, 1), N(2.5, 1)], [0.4, 0.6]), 5000, None),
    "t with free df": (mf.Mixture([mf.StudentT(0, 1, 3), mf.StudentT(7, 1, 5)]), 3000, None),
    "right-censored Weibulls": (mf.Mixture([mf.Weibull(2, 2), mf.Weibull(4, 12)]), 1000, censored),
}


def numbers(model):
    named = {
        f"components[{k}].{n}": getattr(c, n)
        for k, c in enumerate(model.components)
        for n in c._parameters
    }
    return {"weights[0]": model.weights[0], **named}


def covers(name, seed):
    (truth, n, record), rng = COVERAGE[name], np.random.default_rng(seed)
    x = truth.sample(n, rng)
    x = record(x, rng) if record else x
    intervals = mf.standard_errors(mf.fit(truth, x, threads=1), x).intervals
    return [
        intervals[key][0] <= value <= intervals[key][1] for key, value in numbers(truth).items()
    ]


def test(gap, seed):
    """One Poisson against two, on 200 counts whose two rates differ by `gap`."""
    x = mf.Mixture([mf.Poisson(5 - gap / 2), mf.Poisson(5 + gap / 2)]).sample(200, seed)
    outcome = mf.bootstrap_lrt(
        mf.Poisson(), mf.Mixture([mf.Poisson()] * 2), x, n_boot=99, rng=10**6 + seed
    )
    return outcome.pvalue <= 0.05, min(outcome.statistic, outcome.replicates.min())


def coverage(pool):
    header("95% intervals, 2,000 runs", "n", "Coverage, worst to best parameter")
    for name, (_, n, _) in COVERAGE.items():
        shares = np.mean(pool.starmap(covers, [(name, seed) for seed in range(2000)]), axis=0)
        row(name, f"{n:,}", f"{shares.min():.1%} to {shares.max():.1%}")


def level_and_power(pool):
    header("Test at 5%, 99 replicates", "Runs", "Rejected", "Least statistic")
    for name, gap, runs in [
        ("true null", 0, 1000),
        ("rates 4 and 6", 2, 100),
        ("rates 3.5 and 6.5", 3, 100),
    ]:
        rejected, least = np.transpose(pool.starmap(test, [(gap, seed) for seed in range(runs)], 5))
        row(name, f"{runs:,}", f"{rejected.mean():.1%}", f"{least.min():g}")


if __name__ == "__main__":
    with Pool() as workers:
        for part in (coverage, level_and_power):
            if all(word in part.__name__ for word in sys.argv[1:]):
                part(workers)
                print()
