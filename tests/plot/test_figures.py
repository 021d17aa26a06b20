"""What the figures draw is what the model and the data say."""

import dataclasses
import importlib
import sys

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.contour import ContourSet
from numpy.testing import assert_allclose
from scipy import stats

import mixfit as mf
from mixfit import plot

NORMALS = mf.Mixture([mf.Normal(0, 1), mf.Normal(5, 2)], [0.3, 0.7])
BLOBS = mf.Mixture(
    [mf.MultivariateNormal([0, 0], [[1, 0.5], [0.5, 1]]), mf.MultivariateNormal([6, 1], [1, 4])],
    [0.3, 0.7],
)
ANSWERS = mf.Mixture(
    [
        mf.Product([mf.Bernoulli(0.9), mf.Categorical([0.7, 0.2, 0.1])]),
        mf.Product([mf.Bernoulli(0.2), mf.Categorical([0.1, 0.3, 0.6])]),
    ]
)


@pytest.fixture(autouse=True)
def _headless():
    plt.switch_backend("agg")
    yield
    plt.close("all")


def spheres(d):
    return mf.Mixture([mf.MultivariateNormal(np.full(d, mu), np.ones(d)) for mu in (0, 4)])


def area(ax):
    bars, edges, _ = ax.patches[0].get_data()
    return bars @ np.diff(edges)


def contours(ax, filled=False):
    return [c for c in ax.collections if isinstance(c, ContourSet) and c.filled == filled]


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_histogram_curves_are_the_weighted_densities():
    _, ax = plt.subplots()
    assert plot.histogram(NORMALS, NORMALS.sample(500, 0), ax=ax) is ax
    total, *parts = ax.lines
    grid = total.get_xdata()
    assert_allclose(total.get_ydata(), NORMALS.pdf(grid))
    for line, weight, component in zip(parts, NORMALS.weights, NORMALS.components, strict=True):
        assert_allclose(line.get_ydata(), weight * component.pdf(grid))
    assert area(ax) == pytest.approx(1)
    assert legend(ax) == ["data", "model", "component 0: 30.0%", "component 1: 70.0%"]


def test_weights_are_repeated_rows_and_nan_is_skipped(rng):
    x, counts = NORMALS.sample(200, rng), rng.integers(4, size=200)
    weighted = plot.histogram(NORMALS, x, counts).patches[0].get_data()
    repeated = plot.histogram(NORMALS, np.r_[x.repeat(counts), np.nan]).patches[0].get_data()
    assert_allclose(weighted.values, repeated.values)
    assert_allclose(weighted.edges, repeated.edges)


def test_rounded_data_are_not_combed():
    ax = plot.histogram(mf.Uniform(0, 100), np.arange(100.0).repeat(3))
    bars = ax.patches[0].get_data().values
    assert_allclose(bars[bars > 0][:-1], 0.01)


def test_discrete_data_get_a_bar_for_each_value():
    model, counts = mf.Mixture([mf.Dirac(0), mf.Poisson(2)]), np.array([60, 25, 15])
    ax = plot.histogram(model, [0, 1, 3], counts)
    assert_allclose([bar.get_height() for bar in ax.patches], counts / 100)
    assert_allclose(ax.lines[0].get_xydata().T, [range(4), model.pdf(np.arange(4))])


def test_wide_counts_are_binned():
    model = mf.Geometric(0.01)
    ax = plot.histogram(model, model.sample(300, 0))
    assert area(ax) == pytest.approx(1, abs=0.02)
    assert_allclose(ax.lines[0].get_ydata(), model.pdf(ax.lines[0].get_xdata()))


def test_point_masses_have_their_own_axis():
    wet = mf.Mixture([mf.Dirac(0), mf.Exponential(2)])
    model = mf.Mixture([wet, mf.Uniform(0, 9)], [0.8, 0.2])
    x = model.sample(200, 0)
    ax, twin = plot.histogram(model, x).figure.axes
    assert area(ax) == pytest.approx(np.mean((x > 0) & (x < ax.get_xlim()[1])))
    assert_allclose(twin.lines[0].get_xydata(), [[0, 0.4]])
    grid, total = ax.lines[0].get_data()
    assert_allclose(total, 0.4 * stats.expon(0, 2).pdf(grid) + 0.2 * stats.uniform(0, 9).pdf(grid))


def test_heavy_tails_are_cut_and_owned_up_to():
    model = mf.StudentT(0, 1, df=1)
    x = model.sample(5000, 0)
    ax = plot.histogram(model, x)
    low, high = ax.get_xlim()
    assert -30 < low < high < 30
    hidden = np.mean((x < low) | (x > high))
    assert area(ax) == pytest.approx(1 - hidden)
    assert f"{100 * hidden:.2g}% out of view" in ax.get_xlabel()


def test_a_small_distant_component_stays_in_view():
    model = mf.Mixture([mf.Normal(0, 1), mf.Normal(100, 0.01)], [0.98, 0.02])
    ax = plot.histogram(model, model.sample(1000, 0))
    assert ax.lines[2].get_xdata()[np.nanargmax(ax.lines[2].get_ydata())] == pytest.approx(
        100, 1e-4
    )


@pytest.mark.parametrize("model", [mf.Normal(3, 1), mf.Dirac(3), mf.Poisson(3)], ids=repr)
def test_constant_data(model):
    ax = plot.histogram(model, [3, 3, 3])
    assert ax.get_xlim()[0] < 3 < ax.get_xlim()[1]


@pytest.mark.parametrize("columns", [(0, 1), (1, 0)])
def test_contours_enclose_what_they_claim(columns):
    ax = plot.scatter(BLOBS, BLOBS.sample(300, 0), columns=columns)
    for lines, component in zip(contours(ax), BLOBS.components, strict=True):
        for path, mass in zip(lines.get_paths(), [0.9, 0.5], strict=True):
            offsets = path.vertices[:, columns] - component.mu
            distances = np.sum(offsets @ np.linalg.inv(component.cov) * offsets, axis=1)
            assert_allclose(stats.chi2(2).cdf(distances), mass, atol=0.01)
    (shades,) = contours(ax, filled=True)
    densities = BLOBS.pdf(BLOBS.sample(50_000, 1))
    assert_allclose(
        [np.mean(densities > h) for h in shades.levels[:3]], [0.99, 0.9, 0.5], atol=0.01
    )


def test_scatter_shows_complete_rows_in_their_components_colours():
    x = BLOBS.sample(50, 0)
    x[:5, 0] = np.nan
    points = plot.scatter(BLOBS, x).collections[0]
    assert_allclose(points.get_offsets(), x[5:])
    colours = [plt.matplotlib.colors.to_rgb(f"C{k}") for k in BLOBS.predict(x[5:])]
    assert_allclose(points.get_facecolors()[:, :3], colours)


def test_a_large_scatter_is_thinned():
    assert len(plot.scatter(BLOBS, BLOBS.sample(20_000, 0)).collections[0].get_offsets()) == 3000


def test_a_family_without_marginals_shows_its_rows():
    model = mf.Dirichlet([2, 3, 4])
    axes = plot.pairs(model, model.sample(50, 0))
    assert not axes[0, 0].lines
    assert not contours(axes[1, 0])
    assert len(axes[1, 0].collections[0].get_offsets()) == 50


def test_pairs_caps_its_columns():
    x = spheres(7).sample(60, 0)
    axes = plot.pairs(spheres(7), x)
    assert axes.shape == (5, 5)
    assert axes[0, 0].figure.get_suptitle() == "The first 5 of 7 columns"
    axes = plot.pairs(spheres(7), x, columns=[6, "column 2"])
    assert_allclose(axes[1, 0].collections[0].get_offsets(), x[:, [6, 2]])
    assert axes[0, 0].get_xlim() == axes[1, 0].get_xlim()


def test_profiles_of_levels_are_probabilities():
    ax = plot.profiles(ANSWERS, ANSWERS.sample(100, 0))
    expected = [[0.9, 0.7, 0.2, 0.1], [0.2, 0.1, 0.3, 0.6]]
    assert_allclose([line.get_xdata() for line in ax.lines], expected)
    assert ax.get_yticklabels()[3].get_text() == "column 1 = 2"


def test_profiles_of_measurements_are_standardised():
    x = BLOBS.sample(100, 0)
    x[::9, 1] = np.nan
    lines = plot.profiles(BLOBS, x).lines[1:]
    expected = [(c.mu - np.nanmean(x, 0)) / np.nanstd(x, 0) for c in BLOBS.components]
    assert_allclose([line.get_xdata() for line in lines], expected)


def test_convergence_draws_the_history_under_its_label():
    result = mf.fit(NORMALS, NORMALS.sample(200, 0), method=mf.ClassicEM())
    assert_allclose(plot.convergence(result).lines[0].get_ydata(), result.history)
    ax = plot.convergence({"_first": result, "$x^$": result})
    ax.figure.canvas.draw()
    assert legend(ax) == ["_first", "$x^$"]


def test_criteria_ring_the_best_and_skip_degenerate_fits():
    selection = mf.select(mf.Normal(), NORMALS.sample(300, 0), k=[1, 2, 3], criterion="aic")
    first, second, third = selection.table
    table = [first | {"status": "degenerate"}, second, third]
    curve, ring = plot.criteria(dataclasses.replace(selection, table=table)).lines
    assert_allclose(curve.get_ydata(), [np.nan, second["aic"], third["aic"]])
    assert_allclose(ring.get_xydata(), [[len(selection.best.model.weights), selection.best.aic]])


def test_fit_picks_the_figure():
    def draw(model, **options):
        return plot.fit(model, model.sample(50, 0), **options)

    assert draw(NORMALS).get_ylabel() == "density"
    assert contours(draw(BLOBS))
    assert draw(ANSWERS).get_xlabel() == "probability"
    assert "standard deviations" in draw(mf.Product([mf.Normal(0, 1)] * 3)).get_xlabel()
    assert draw(spheres(3)).shape == (3, 3)
    assert contours(draw(spheres(3), ax=plt.subplots()[1]))


@pytest.mark.parametrize("draw", [plot.histogram, plot.scatter, plot.pairs, plot.profiles])
def test_column_names_stay_text(draw, monkeypatch):
    monkeypatch.setattr(plot.scene, "observations", lambda model, x: (x, ["$x^$", "_y"]))
    draw(BLOBS, BLOBS.sample(50, 0))
    plt.gcf().canvas.draw()  # which would fail on the name as mathtext
    assert "$x^$" in [text.get_text() for text in plt.gcf().findobj(plt.Text)]


@pytest.mark.parametrize(
    ("columns", "message"),
    [((0, 2), "no column 2"), ((0, "age"), "no column 'age'"), ((1, 1), "distinct"), ((0,), "two")],
)
def test_bad_columns(columns, message):
    with pytest.raises(ValueError, match=message):
        plot.scatter(BLOBS, BLOBS.sample(20, 0), columns=columns)


def test_without_matplotlib_the_error_says_how_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    monkeypatch.delitem(sys.modules, "mixfit.plot")
    with pytest.raises(ImportError, match=r"pip install .*plot"):
        importlib.import_module("mixfit.plot")


def test_convergence_says_what_it_takes():
    with pytest.raises(TypeError, match="label: result"):
        plot.convergence([])
