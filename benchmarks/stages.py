"""What each part of the search is worth: the default fit with that part left out."""

import sys
import time
import warnings
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import known_truth
import numpy as np
import planted
from sklearn.metrics import adjusted_rand_score
from timing import header, row

import mixfit as mf
from mixfit.search import kmeans, moves, policy, search, site, spaces, starts

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import cases


def without(items, item):
    """The list, with the item or any move to it taken out."""
    return [each for each in items if item not in (each, *getattr(each, "args", ()))]


def omissions():
    """Each part's name, and the attributes that take it out."""
    yield "Nothing", []
    yield "All moves", [(policy, "patience", lambda *_: 0)]
    yield "Further attempts", [(policy, "in_doubt", lambda *_: False)]
    yield "Larger samples", [(search, "_is_settled", lambda *_: True)]
    yield "Move _swap", [(moves, "SWAPS", [])]
    for move in [*moves.CLEARINGS, *dict.fromkeys(moves.MOVES[len(moves.CLEARINGS) :])]:
        yield f"Move {move.__name__}", [(moves, "MOVES", without(moves.MOVES, move))]
    for view in spaces.VIEWS:
        views = without(spaces.VIEWS, view)
        yield f"View {view.__name__}", [(user, "VIEWS", views) for user in (spaces, starts, site)]
    for kind in (kmeans.converged, kmeans.around_seeds, kmeans.at_random):
        yield f"Partitions {kind.__name__}", [(starts, "KINDS", without(starts.KINDS, kind))]


def measure():
    rugged = [
        mf.fit(model, x, rng=seed).loglik > best - 1
        for _, model, x, best in cases.rugged()
        for seed in range(8)
    ]
    reference = [
        mf.fit(case.model(blank=True), case.x, case.weights, rng=seed).loglik
        > case.spec["best_known_loglik"] - 0.01
        for case in map(cases.load, cases.names())
        for seed in range(8)
    ]
    problems = [known_truth.problem(cell, seed) for cell in known_truth.CELLS for seed in range(2)]
    indices = [
        adjusted_rand_score(p.new_labels, mf.fit(p.blank, p.x).model.predict(p.new_x))
        for p in problems
    ]
    found = [planted.reaches(*problem) for seed in range(6) for problem in planted.hidden(seed)]
    found += [planted.reaches(*planted.at_random(seed)) for seed in range(1000, 1012)]
    shares = (f"{np.mean(hits):.0%}" for hits in (rugged, reference, found))
    return *shares, f"{np.mean(indices):.3f}"


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    header("Left out", "Rugged", "Reference", "Planted", "Rand index", "Seconds")
    for name, changes in omissions():
        if sys.argv[1:] and not any(word in name for word in sys.argv[1:]):
            continue
        with ExitStack() as stack:
            for change in changes:
                stack.enter_context(patch.object(*change))
            began = time.perf_counter()
            row(name, *measure(), f"{time.perf_counter() - began:.0f}")
