"""Classic EM on one GPU, beside scikit-learn's array API mode and pomegranate.

It needs PyTorch with CUDA, and about 40 GB on the card for the peers. CuPy is timed if installed.
"""

import importlib.util
import os
import sys
import warnings

os.environ["SCIPY_ARRAY_API"] = "1"

import sklearn
import torch
from pomegranate.distributions import Normal
from pomegranate.gmm import GeneralMixtureModel
from sklearn.mixture import GaussianMixture
from timing import best_time, duration, header, row

import mixfit as mf

N, D, K, ITERATIONS = 10_000_000, 32, 64, 5


def draw():
    """Rows, and means to start from."""
    torch.manual_seed(0)
    centres, roots = torch.randn(K, D) * 4 / D**0.5, torch.randn(K, D, 3 * D)
    factors = torch.linalg.cholesky(roots @ roots.mT / (3 * D))
    x = (torch.randn(K, N // K, D) @ factors.mT + centres[:, None]).reshape(N, D)
    return x[torch.randperm(N)], centres + torch.randn(K, D) * 0.5 / D**0.5


def ours(x, means, covariance):
    start = [mf.MultivariateNormal(mu, [1.0] * D) for mu in means.tolist()]
    model = mf.Mixture(start, covariance=covariance)
    return lambda: mf.fit(model, x, method=mf.ClassicEM(), maxiter=ITERATIONS, atol=0).loglik / N


def scikit_learn(x, means, covariance):
    unit = torch.eye(D) if covariance == "full" else torch.ones(D)
    estimator = GaussianMixture(
        K,
        covariance_type=covariance,
        tol=0,
        reg_covar=0,
        max_iter=ITERATIONS,
        init_params="random",
        weights_init=torch.full([K], 1 / K),
        means_init=means,
        precisions_init=torch.stack([unit] * K),
    )
    return lambda: estimator.fit(x), lambda fitted: float(fitted.score(x))


def pomegranate(x, means, covariance):
    unit = torch.eye(D) if covariance == "full" else torch.ones(D)

    def fit():
        components = [Normal(mu.clone(), unit.clone(), covariance) for mu in means]
        weights = torch.full([K], 1 / K)
        model = GeneralMixtureModel(components, weights, max_iter=ITERATIONS, check_data=False)
        model.tol = -torch.inf
        return model.fit(x)

    return fit, lambda fitted: fitted.log_probability(x).double().mean().item()


def timed(call):
    seconds, (result, _) = best_time(lambda: (call(), torch.cuda.synchronize()))
    torch.cuda.empty_cache()
    return seconds, result


def measure(dtype, covariance):
    torch.set_default_dtype(dtype)
    x, means = draw()
    seconds, loglik = timed(ours(x, means, covariance))
    with_cupy, times = "", []
    if importlib.util.find_spec("cupy"):
        view = importlib.import_module("cupy").from_dlpack(x)
        with_cupy = duration(timed(ours(view, means, covariance))[0])
    for peer in (scikit_learn, pomegranate):
        fit, score = peer(x, means, covariance)
        theirs, fitted = timed(fit)
        if abs(score(fitted) / loglik - 1) > 1e-5:
            sys.exit(f"{peer.__name__} reaches {score(fitted)}, not {loglik}")
        times.append(theirs)
    cells = [duration(seconds), with_cupy, *map(duration, times), f"{min(times) / seconds:.1f}"]
    row(f"{covariance}, {str(dtype).removeprefix('torch.')}", *cells)


if __name__ == "__main__":
    if not torch.cuda.is_available():
        sys.exit("this benchmark needs a CUDA device")
    warnings.simplefilter("ignore")
    torch.set_default_device("cuda")
    sklearn.set_config(array_api_dispatch=True)
    title = f"{torch.cuda.get_device_name()}, n={N:,}, d={D}, K={K} ({ITERATIONS})"
    header(title, "mixfit, PyTorch", "mixfit, CuPy", "scikit-learn", "pomegranate", "Ratio")
    for covariance in ("full", "diag"):
        for dtype in (torch.float64, torch.float32):
            measure(dtype, covariance)
