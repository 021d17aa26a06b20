"""How often a default call reaches the best known optimum of real data, over 20 seeds."""

import contextlib
import io
import sys
from pathlib import Path

import numpy as np
import torch
from peers import family
from pomegranate.distributions import Normal
from pomegranate.gmm import GeneralMixtureModel
from sklearn.mixture import GaussianMixture
from stepmix.stepmix import StepMix
from timing import header, row

import mixfit as mf

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import cases

SEEDS = range(20)
KINDS = {None: "full", "VVV": "full", "EEE": "tied", "VVI": "diag", "VII": "spherical"}


def scikit_learn(x, k, kind, seed):
    return GaussianMixture(k, covariance_type=kind, random_state=seed).fit(x).score(x) * len(x)


def stepmix(x, k, kind, seed):
    estimator = StepMix(k, measurement=f"gaussian_{kind}", random_state=seed, progress_bar=0)
    return estimator.fit(x).score(x) * len(x)


def pomegranate(x, k, kind, seed):
    if kind not in ("full", "diag"):
        return None
    model = GeneralMixtureModel([Normal(covariance_type=kind) for _ in range(k)], random_state=seed)
    rows = torch.tensor(x, dtype=torch.float32)  # its own starts take no other type
    try:
        return model.fit(rows).log_probability(rows).double().sum().item()
    except (torch.linalg.LinAlgError, IndexError, ValueError):  # a collapsed or empty component
        return -np.inf


def hits(case, logliks):
    if None in logliks:
        return None
    ceiling = (case.spec["spurious_loglik"] or np.inf) - 0.01
    return sum(case.spec["best_known_loglik"] - 0.01 < loglik < ceiling for loglik in logliks)


if __name__ == "__main__":
    torch.set_default_dtype(torch.float32)
    peers, normal, other = (scikit_learn, stepmix, pomegranate), [], []
    header("Case", "mixfit", "scikit-learn", "StepMix", "pomegranate")
    for name in cases.names():
        case = cases.load(name)
        model, kind = case.model(blank=True), KINDS.get(case.spec["covariance"])
        ours = hits(case, [mf.fit(model, case.x, case.weights, rng=seed).loglik for seed in SEEDS])
        complete = isinstance(case.x, np.ndarray) and not np.isnan(case.x).any()
        if not complete or kind is None or family(model) not in (mf.Normal, mf.MultivariateNormal):
            other.append(ours)
            continue
        with contextlib.redirect_stdout(io.StringIO()):
            theirs = [
                hits(case, [peer(case.x, len(model.weights), kind, s) for s in SEEDS])
                for peer in peers
            ]
        normal.append([ours, *theirs])
        row(name, *("" if count is None else count for count in normal[-1]))
    shares = np.nanmean(np.array(normal, float), axis=0) / len(SEEDS)
    row("Share of these runs", *(f"{share:.0%}" for share in shares))
    row(
        f"{len(other)} other cases (worst: {min(other)})",
        f"{np.mean(other) / len(SEEDS):.0%}",
        "",
        "",
        "",
    )
