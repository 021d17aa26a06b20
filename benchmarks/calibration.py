"""Do the intervals cover, and does the test keep its level? Seeded; takes about half an hour."""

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


POPULATION = mf.Mixture([N(0, 1), N(4, 1)], [0.4, 0.6])


def surveyed(kind, truth, n, rng):
    """A sample of `truth`, and its weights."""
    if kind == "weights of 0.25 and 4":
        return truth.sample(n, rng), rng.choice([0.25, 4.0], n)
    if kind == "log-normal weights":
        return truth.sample(n, rng), rng.lognormal(0, 0.5, n)
    if kind == "high values oversampled":
        x = truth.sample(2 * n, rng)
        chances = np.where(x > truth.mean(), 0.75, 0.25)
        drawn = rng.random(2 * n) < chances
        return x[drawn], 1 / chances[drawn]
    # Rows of a cluster share a fifth of their normal score, so each is still drawn from the truth.
    cluster = np.arange(n) // 10
    scores = rng.normal(0, 0.8**0.5, n) + rng.normal(0, 0.2**0.5, n // 10)[cluster]
    weights = rng.lognormal(0, 0.5, n // 10)[cluster]
    return truth.icdf(N(0, 1).cdf(scores)), mf.Survey(weights, cluster, cluster % 5)


SURVEYS = [
    "weights of 0.25 and 4",
    "log-normal weights",
    "high values oversampled",
    "clusters of 10 in 5 strata",
]


def survey_covers(kind, seed):
    x, weights = surveyed(kind, POPULATION, 1000, np.random.default_rng(seed))
    intervals = mf.standard_errors(mf.fit(POPULATION, x, weights, threads=1), x, weights).intervals
    return [
        intervals[key][0] <= value <= intervals[key][1]
        for key, value in numbers(POPULATION).items()
    ]


def rejects_one_normal(kind, seed):
    rng = np.random.default_rng(seed)
    x, weights = surveyed(kind, N(0, 1), 200, rng) if kind else (rng.normal(size=100), None)
    return (
        mf.bootstrap_lrt(N(), mf.Mixture([N()] * 2), x, weights, n_boot=19, rng=rng).pvalue <= 0.05
    )


def surveys(pool):
    header("Sampling weights", "Coverage of 95% intervals, 2,000 runs", "Level at 5%, 400 runs")
    for kind in [None, *SURVEYS]:
        coverage = ""
        if kind:
            shares = np.mean(pool.starmap(survey_covers, [(kind, s) for s in range(2000)]), axis=0)
            coverage = f"{shares.min():.1%} to {shares.max():.1%}"
        level = np.mean(pool.starmap(rejects_one_normal, [(kind, s) for s in range(400)], 5))
        row(kind or "none, 100 rows", coverage, f"{level:.1%}")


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
        for part in (coverage, level_and_power, surveys):
            if all(word in part.__name__ for word in sys.argv[1:]):
                part(workers)
                print()
