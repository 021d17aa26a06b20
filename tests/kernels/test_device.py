"""Fits on a device equal those in memory.

`array_api_strict` raises if an array of its second device meets one of the first, or NumPy.
`simulated_cupy` raises if work is done while another GPU is the current one.
PyTorch and CuPy are tested where they are installed, and on a GPU if there is one.
"""

import array_api_strict
import numpy as np
import pytest
import simulated_cupy
from helpers import OwnNormal, agreement, assert_same_fit, blobs, iterate
from models import COMPOSITES, COVARIANCES, FAMILIES, elliptical
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import mixfit as mf
from mixfit.data import blocks, libraries
from mixfit.kernels import to_host
from mixfit.kernels.device import array

REFUSED = ["Laplace", "Weibull", "NegativeBinomial", "BetaBinomial", "DirichletMultinomial"]
MODELS = {n: m for n, m in (FAMILIES | COVARIANCES | COMPOSITES).items() if n not in REFUSED}


@pytest.fixture(params=["strict", "second_gpu", "torch", "cupy"])
def send(request, monkeypatch):
    """Puts an array on a device."""
    monkeypatch.setattr(blocks, "_DEVICE_DOUBLES", 1)  # so that there are several blocks
    if request.param == "strict":
        return lambda x: array_api_strict.asarray(x, device=array_api_strict.Device("device1"))
    if request.param == "second_gpu":
        return simulated_cupy.install(monkeypatch)
    library = pytest.importorskip(request.param)
    if request.param == "cupy":
        return library.asarray
    monkeypatch.setattr(libraries, "_in_main_memory", lambda x: False)
    return lambda x: library.asarray(x, device="cuda" if library.cuda.is_available() else "cpu")


def fetch(result):
    return to_host(libraries.unwrapped(result))


@pytest.mark.parametrize("name", MODELS)
def test_iterations_and_predictions(name, send, rng):
    model = MODELS[name]
    x, weights = model.sample(1500, rng), rng.integers(0, 4, 1500) / 2
    assert_same_fit(iterate(model, send(x), 3, send(weights)), iterate(model, x, 3, weights))
    for method in (model.logpdf, model.pdf, model.predict_proba, model.predict):
        result = method(there := send(x))
        assert (type(result), result.device) == (type(there), there.device)
        assert_allclose(fetch(result), method(x), rtol=1e-10, atol=1e-12)


@pytest.mark.parametrize("covariance", ["full", "diag"])
@pytest.mark.parametrize(("spacing", "offset"), [(1e6, 0), (3, 1e6), (30, 0)])
def test_distant_clusters_keep_their_digits(spacing, offset, covariance, send, rng):
    near = elliptical(covariance=covariance, spacing=spacing)
    moved = [mf.MultivariateNormal(c.mu + offset, c.cov) for c in near.components]
    model = mf.Mixture(moved, covariance=covariance)
    x = model.sample(3000, rng)
    assert_same_fit(iterate(model, send(x), 3), iterate(model, x, 3))


def test_float32_is_summed_in_float64(send, rng):
    x = (model := elliptical()).sample(3000, rng).astype(np.float32)
    assert_same_fit(iterate(model, send(x), 3), iterate(model, x, 3))


def test_no_rows_leave_the_device(send, rng, monkeypatch):
    sizes, convert = [], np.from_dlpack
    monkeypatch.setattr(blocks, "_DEVICE_DOUBLES", 2**26)
    monkeypatch.setattr(
        array.np, "from_dlpack", lambda x, **o: sizes.append(np.prod(x.shape)) or convert(x, **o)
    )
    x, truth = blobs(rng, [[0, 0], [6, 0], [0, 6]], [200_000, 200_000, 4000])
    labels = mf.fit(mf.Mixture([mf.MultivariateT()] * 3), send(x)).model.predict(send(x))
    assert sum(sizes) < x.size / 4
    assert agreement(fetch(labels), truth) > 0.99


@pytest.mark.parametrize("method", [mf.AcceleratedEM(), mf.HardEM(), mf.StochasticEM()], ids=repr)
def test_every_method_from_no_start(method, send):
    x, model = mf.datasets.faithful().x.copy(), mf.Mixture([mf.MultivariateNormal()] * 2)
    assert mf.fit(model, send(x), method=method).loglik == pytest.approx(-1130.264, abs=0.03)


def test_select_and_scale_weights(send):
    x = mf.datasets.faithful().x.copy()
    best = mf.select(mf.MultivariateT(), send(x), k=[1, 2, 3]).best.model
    assert len(best.weights) == 2
    assert_allclose(fetch(best.scale_weights(send(x))), best.scale_weights(x))


def test_missing_cells_of_a_product(send, rng):
    x = (model := COMPOSITES["product"]).sample(2500, rng)
    x[rng.random(x.shape) < 0.2], x[7] = np.nan, np.nan
    assert_same_fit(iterate(model, send(x), 3), iterate(model, x, 3))


def test_rows_that_no_component_can_have(send):
    model, x = COMPOSITES["rain"], np.array([1.0, -1.0, 0.0, -2.0, 30.0])
    assert_allclose(fetch(model.predict_proba(send(x))), model.predict_proba(x))
    with pytest.raises(mf.FitError, match=r"row 1 \(x = -1"):
        mf.fit(model, send(x))
    with pytest.raises(ValueError, match="inf in row 2, column 0"):
        mf.fit(model, send(np.array([1, 2, np.inf])))


def test_a_collinear_column_is_named(send, rng):
    x = (model := elliptical()).sample(2000, rng)
    x[:, 2] = x[:, 0] - x[:, 1]
    with pytest.warns(mf.DegenerateFitWarning, match="collinear"):
        mf.fit(model, send(x))


def test_what_is_refused_is_named(send):
    for name in REFUSED:
        with pytest.raises(TypeError, match=f"a {name} does not run on a device"):
            mf.fit(FAMILIES[name], send(FAMILIES[name].sample(50, 0)))
    x = np.arange(12.0)
    for component, name in [(OwnNormal(0, 1), "OwnNormal"), (stats.gumbel_r(), "gumbel_r")]:
        with pytest.raises(TypeError, match=name):
            mf.Mixture([component]).logpdf(send(x))
    with pytest.raises(TypeError, match="MultivariateNormal with missing cells"):
        mf.fit(mf.MultivariateNormal(), send(np.where(x == 3, np.nan, x).reshape(6, 2)))
    with pytest.raises(TypeError, match="main memory"):
        mf.fit(mf.Normal(), send(x), truncation=(-1, 20))


def test_labels(send, rng):
    model = mf.Mixture([mf.Normal(0, 1), mf.Normal(2, 1)])
    x, truth = model.sample_with_labels(3000, rng)
    labels = np.where(rng.random(3000) < 0.3, truth, -1)
    assert_same_fit(iterate(model, send(x), 2, labels=labels), iterate(model, x, 2, labels=labels))


def test_log_gamma(send):
    x = np.r_[np.geomspace(1e-8, 1e15, 200), np.arange(1.0, 40)]
    assert_allclose(
        to_host(special.gammaln(libraries.unwrapped(send(x)))), special.gammaln(x), 1e-14, 5e-14
    )


def test_pytorch_is_not_asked_to_copy_through_dlpack(monkeypatch):
    torch, model = pytest.importorskip("torch"), FAMILIES["Gamma"]
    export = torch.Tensor.__dlpack__

    class OnAnotherGpu(torch.Tensor):
        def __dlpack__(self, **options):
            raise BufferError("Can't export tensors on a different CUDA device index.")

        def to(self, *targets, **options):
            moved = super().to(*targets, **options)
            return moved.as_subclass(torch.Tensor) if targets == ("cpu",) else moved

    monkeypatch.setattr(libraries, "_in_main_memory", lambda x: False)
    monkeypatch.setattr(torch.Tensor, "__dlpack__", lambda x, stream=None: export(x))  # as in 2.8
    x = model.sample(100, 0)
    for tensor in (torch.asarray(x), torch.asarray(x).as_subclass(OnAnotherGpu)):
        assert_same_fit(iterate(model, tensor, 2), iterate(model, x, 2))


def test_a_tensor_in_main_memory_takes_any_family():
    torch, model = pytest.importorskip("torch"), FAMILIES["Laplace"]
    x = torch.asarray(model.sample(100, 0), requires_grad=True)
    assert_same_fit(iterate(model, x, 2), iterate(model, x.detach().numpy(), 2))
    assert isinstance(model.predict(x), torch.Tensor)
    assert_array_equal(model.predict(x), model.predict(x.detach().numpy()))
