"""EM as the books print it, on SciPy's densities. It shares no code with mixfit."""

import numpy as np
from scipy import optimize, special, stats


def elliptical_em(x, w, weights, mus, scales, dfs, iterations, covariance="full", share_df=False):
    """Normal components if `dfs` is None, otherwise t. Returns parameters and log-likelihood."""
    d = x.shape[1]
    for iteration in range(iterations + 1):
        densities = [
            stats.multivariate_normal(mu, scale)
            if dfs is None
            else stats.multivariate_t(mu, scale, dfs[k])
            for k, (mu, scale) in enumerate(zip(mus, scales, strict=True))
        ]
        joint = np.log(weights) + np.column_stack([density.logpdf(x) for density in densities])
        if iteration == iterations:
            return weights, mus, scales, dfs, w @ special.logsumexp(joint, axis=1)
        tau, u = special.softmax(joint, axis=1) * w[:, None], np.ones_like(joint)
        totals = tau.sum(axis=0)
        if dfs is not None:
            for k, df in enumerate(dfs):
                distance = ((x - mus[k]) @ np.linalg.inv(scales[k]) * (x - mus[k])).sum(axis=1)
                u[:, k] = (df + d) / (df + distance)
            terms = (tau * (np.log(u) - u)).sum(axis=0) / totals
            terms += special.digamma((dfs + d) / 2) - np.log((dfs + d) / 2)
            terms = np.full(len(dfs), terms @ totals / totals.sum()) if share_df else terms
            dfs = np.array([df_root(term) for term in terms])
        weights, mus = totals / w.sum(), (tau * u).T @ x / (tau * u).sum(axis=0)[:, None]
        scales = np.array(
            [(x - mu).T * (tau * u)[:, k] @ (x - mu) / totals[k] for k, mu in enumerate(mus)]
        )
        scales = {
            "full": scales,
            "tied": np.array([np.tensordot(weights, scales, 1)] * len(mus)),
            "diag": scales * np.eye(d),
            "spherical": np.trace(scales, axis1=1, axis2=2)[:, None, None] / d * np.eye(d),
        }[covariance]


def df_root(term):
    return optimize.brentq(
        lambda v: np.log(v / 2) - special.digamma(v / 2) + 1 + term, 1e-3, 1e7, xtol=1e-13
    )
