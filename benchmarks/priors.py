"""Priors and variational Bayes beside scikit-learn: on new rows, in accuracy and in speed."""

import ast
import sys
import warnings
from functools import partial
from pathlib import Path

import known_truth
import numpy as np
from sklearn import datasets, mixture
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_extraction.image import extract_patches_2d
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from sklearn.naive_bayes import MultinomialNB
from timing import compare, header, row

import mixfit as mf
from mixfit.sklearn import BayesianGaussianMixture, MixtureClassifier

SEEDS = 10
LIBRARY = Path(ast.__file__).parent
RIDGES = 10.0 ** np.arange(-6, 3.1, 0.5)


def known_mixtures():
    header("Loss on new rows", "`Prior()`", "No prior", "scikit-learn", "Ratio")
    for cell in known_truth.CELLS:
        losses = []
        for seed in range(SEEDS):
            truth, blank, x, new_x, _ = known_truth.problem(cell, seed)
            x, new_x = x.reshape(-1, cell.d), new_x.reshape(-1, cell.d)
            models = [mf.fit(blank, x, prior=prior).model for prior in (mf.Prior(), None)]
            scores = [model.logpdf(new_x).mean() for model in models]
            if cell.family in ("normal", "t"):
                scores.append(GaussianMixture(cell.k, random_state=0).fit(x).score(new_x))
            losses.append(truth.logpdf(new_x).mean() - np.array(scores))
        ours, plain, *theirs = np.mean(losses, axis=0)
        peer = [f"{theirs[0]:.3f}", f"{ours / theirs[0]:.2f}"] if theirs else ["", ""]
        row(cell, f"{ours:.3f}", f"{plain:.3f}", *peer)


def real_data():
    grey = datasets.load_sample_image("china.jpg").mean(axis=2)
    patches = extract_patches_2d(grey, (8, 8), max_patches=4000, random_state=0).reshape(-1, 64)
    header("Log-likelihood of a new row", "`Prior()`", "scikit-learn", "Best `reg_covar`")
    for name, x, k in [
        ("digits", datasets.load_digits().data, 10),
        ("wine", datasets.load_wine().data, 3),
        ("breast cancer", datasets.load_breast_cancer().data, 2),
        ("8 x 8 patches", patches, 10),
    ]:
        ours, theirs = [], []
        for seed in range(3):
            old, new = np.array_split(np.random.default_rng(seed).permutation(x), 2)
            blank = mf.Mixture([mf.MultivariateNormal()] * k)
            ours.append(mf.fit(blank, old, prior=mf.Prior()).model.logpdf(new).mean())
            peers = (GaussianMixture(k, reg_covar=ridge, random_state=0) for ridge in RIDGES)
            theirs.append([peer.fit(old).score(new) for peer in peers])
        means = np.mean(theirs, axis=0)
        best = f"{means.max():.2f}", f"{RIDGES[means.argmax()]:.1g}"
        row(f"{name}, K={k}", f"{np.mean(ours):.2f}", *best)


def classes():
    header("Cross-validated accuracy", "`MixtureClassifier()`", "scikit-learn's LDA")
    for name in ("digits", "wine", "breast_cancer"):
        x, y = getattr(datasets, f"load_{name}")(return_X_y=True)
        row(
            name.replace("_", " "),
            *_accuracies(x, y, MixtureClassifier(), LinearDiscriminantAnalysis()),
        )
    header("Cross-validated accuracy", "A multinomial for each class", "`MultinomialNB`")
    packages = [
        "asyncio",
        "email",
        "logging",
        "multiprocessing",
        "unittest",
        "xml",
        "http",
        "importlib",
    ]
    files = [(name, path) for name in packages for path in sorted((LIBRARY / name).glob("*.py"))]
    texts = [(name, text) for name, path in files for text in _docstrings(path) if len(text) > 80]
    words = CountVectorizer(min_df=2).fit_transform([text for _, text in texts]).toarray()
    both = MixtureClassifier(mf.Multinomial()), MultinomialNB()
    title = f"The package of {len(texts):,} docstrings of Python's library"
    row(title, *_accuracies(words, [name for name, _ in texts], *both))


def _docstrings(path):
    kinds = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
    nodes = ast.walk(ast.parse(path.read_text("utf-8")))
    return [ast.get_docstring(node) or "" for node in nodes if isinstance(node, kinds)]


def _accuracies(x, y, *classifiers):
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=2, random_state=0)
    return [f"{cross_val_score(each, x, y, cv=folds).mean():.1%}" for each in classifiers]


def _clusters(n, d, seed):
    rng = np.random.default_rng(seed)
    return 8 * np.eye(4, d, -1)[rng.integers(4, size=n)] + rng.normal(size=(n, d))


def emptying():
    header("Seeds of 20 in which 12 components keep 4", "`VariationalEM()`", "scikit-learn")
    for n, d in (200, 3), (2000, 3), (2000, 10):
        kept = []
        for seed in range(20):
            x = _clusters(n, d, seed) * 10.0 ** np.random.default_rng(seed).uniform(-3, 3, d)
            blank = mf.Mixture([mf.MultivariateNormal()] * 12)
            ours = mf.fit(blank, x, method=mf.VariationalEM(), rng=seed).model.weights
            theirs = mixture.BayesianGaussianMixture(n_components=12, random_state=seed).fit(x)
            kept.append([np.sum(own > 0.01) == 4 for own in (ours, theirs.weights_)])
        row(f"n={n:,}, d={d}, in random units", *np.sum(kept, axis=0))


def bayesian():
    def calls():
        for n in (300, 100_000):
            x = _clusters(n, 10, 0)
            ours, theirs = (
                partial(kind(n_components=12, random_state=0).fit, x)
                for kind in (BayesianGaussianMixture, mixture.BayesianGaussianMixture)
            )
            yield f"bayesian: n={n:,}, d=10, K=12", ours, {"scikit-learn": theirs}

    compare(calls())


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in (known_mixtures, real_data, classes, emptying, bayesian):
        if all(word in part.__name__ for word in sys.argv[1:]):
            part()
            print()
