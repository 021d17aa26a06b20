"""Redraw docs/images: `python docs/make_images.py`."""

import contextlib
import runpy
from pathlib import Path

from PIL import Image

import mixfit as mf
from mixfit import plot

DOCS = Path(__file__).resolve().parent
EXAMPLES = ["t_contours", "unlike_components", "nested_mixtures", "digits", "rainfall"]


def save(ax, name, **labels):
    ax.set(**labels)
    ax.figure.savefig(f"{name}.png", dpi=80)


def draw_faithful():
    x = mf.datasets.faithful().x
    eruption, waiting = "eruption (minutes)", "waiting (minutes)"
    selection = mf.select(mf.MultivariateNormal(), x, k=range(1, 7), covariance=["tied", "full"])
    result = mf.fit(mf.Mixture([mf.MultivariateNormal()] * 2), x)
    save(plot.histogram(result, x, column=1), "histogram", xlabel=waiting)
    save(plot.scatter(result, x), "scatter", xlabel=eruption, ylabel=waiting)
    save(plot.criteria(selection), "criteria")


def draw_latent_classes():
    answers = [
        [0.9, 0.8, 0.9, 0.7, 0.8, 0.9],
        [0.8, 0.9, 0.7, 0.2, 0.1, 0.2],
        [0.1, 0.2, 0.1, 0.1, 0.3, 0.1],
    ]
    truth = mf.Mixture([mf.Product(map(mf.Bernoulli, p)) for p in answers], [0.2, 0.3, 0.5])
    x = truth.sample(2000, rng=0)
    result = mf.fit(mf.Mixture([mf.Product([mf.Bernoulli()] * 6)] * 3), x)
    save(plot.profiles(result, x), "profiles")


def draw_regressions():
    countries = mf.datasets.co2()
    lines = mf.Mixture([mf.Normal(mu=mf.Linear(["GNP"]))] * 2)
    result = mf.fit(lines, countries["CO2"], covariates=countries)
    save(result.plot(countries["CO2"], covariates=countries), "regressions", ylabel="CO2")


if __name__ == "__main__":
    with contextlib.chdir(DOCS / "images"):
        draw_faithful()
        draw_latent_classes()
        draw_regressions()
        for example in EXAMPLES:
            runpy.run_path(str(DOCS.parent / "examples" / f"{example}.py"))
        for path in Path().glob("*.png"):  # a palette keeps the files small
            Image.open(path).convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE).save(path)
