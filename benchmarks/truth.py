"""How near the default fit comes to known classes, by the adjusted Rand index, beside its peers."""

import shutil
import sys
import warnings

import known_truth
import numpy as np
import planted
from rlang import run_r
from sklearn import datasets
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture
from timing import header, row

import mixfit as mf

MVN = mf.MultivariateNormal


def known_mixtures():
    header("Mixture, 40 data sets", "mixfit", "EM from the truth", "scikit-learn")
    for cell in known_truth.CELLS:
        indices = []
        for seed in range(40):
            truth, blank, x, new_x, new_labels = known_truth.problem(cell, seed)
            x, new_x = x.reshape(-1, cell.d), new_x.reshape(-1, cell.d)
            models = [mf.fit(blank, x).model, mf.fit(truth, x).model]
            if cell.family in ("normal", "t"):
                models.append(GaussianMixture(cell.k, random_state=0).fit(x))
            indices.append([adjusted_rand_score(new_labels, m.predict(new_x)) for m in models])
        row(cell, *[*(f"{mean:.3f}" for mean in np.mean(indices, axis=0)), ""][:3])


def mclust(x, truth, model):
    script = f"m <- Mclust(x, G = {truth.max() + 1}, modelNames = {model}, verbose = FALSE); "
    labels = run_r("mclust", script + "cat(m$classification)", x)
    return f"{adjusted_rand_score(truth, labels):.2f}" if labels else "no fit"


def labelled_data():
    digits, classes = datasets.load_digits(return_X_y=True)
    noisy = digits + np.random.default_rng(0).normal(size=digits.shape)
    header("Data, 10 seeds", "mixfit", "scikit-learn", "mclust, full", "mclust, its choice")
    for name, (x, truth) in {
        "wine": datasets.load_wine(return_X_y=True),
        "breast cancer": datasets.load_breast_cancer(return_X_y=True),
        "digits": (digits, classes),
        "digits plus N(0, 1)": (noisy, classes),
    }.items():
        k, seeds = truth.max() + 1, range(10)
        ours = [mf.fit(mf.Mixture([MVN()] * k), x, rng=seed).model for seed in seeds]
        theirs = [GaussianMixture(k, random_state=seed).fit(x) for seed in seeds]
        cells = [
            f"{np.mean([adjusted_rand_score(truth, model.predict(x)) for model in models]):.2f}"
            for models in (ours, theirs)
        ]
        if shutil.which("Rscript"):
            cells += [mclust(x, truth, '"VVV"'), mclust(x, truth, "NULL")]
        row(name, *cells)


def one_normal():
    header("`select` on 100 draws from one normal, 200 data sets", "Picks K > 1")
    for d in range(1, 6):
        draws = np.random.default_rng(d).normal(size=(200, 100, d))
        sizes = [len(mf.select(MVN(), x).best.model.weights) for x in draws]
        row(f"d={d}", f"{np.mean(np.array(sizes) > 1):.1%}")


def any_families():
    header("Problems", "At least as likely as the truth")
    hidden = [planted.reaches(*problem) for seed in range(20) for problem in planted.hidden(seed)]
    row(f"{len(hidden)} hidden components", f"{np.mean(hidden):.1%}")
    random = [planted.reaches(*planted.at_random(seed)) for seed in range(300)]
    row(f"{len(random)} random mixtures", f"{np.mean(random):.1%}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in (known_mixtures, labelled_data, one_normal, any_families):
        if all(word in part.__name__ for word in sys.argv[1:]):
            part()
            print()
