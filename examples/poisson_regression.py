"""A kind of data and a family that reads it, added from outside: see docs/architecture.md."""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

import mixfit as mf
from mixfit.data import as_numbers, as_table
from mixfit.data.tables import Bundle
from mixfit.distributions.family import Family
from mixfit.drivers import Driver, Traits
from mixfit.drivers.domains import Real, Vectors, Whole
from mixfit.drivers.newton import Outlook, ascend
from mixfit.drivers.statistics import Sums
from mixfit.drivers.support import counts


@dataclass(frozen=True, eq=False)
class Exposed(Bundle):
    """Counts `y`, with an `(n, p)` matrix `z` of terms."""

    y: object
    z: object

    def table(self, columns):
        table = as_table(self.y, columns)
        return table._replace(extras={**table.extras, "z": as_numbers(self.z, "z")})


class Coefficients(Vectors, Real):
    pass


class LogLinear(Driver):
    traits = Traits(cost=20.0, revisits=True)

    def features(self, x, block):
        return x, block.extra("z"), gammaln(x + 1)

    def log_density(self, p, features, out):
        y, z, log_factorials = features
        log_rate = p.coef @ z
        out[:] = y * log_rate - np.exp(log_rate) - log_factorials

    def statistics(self, p, batch):
        totals = batch.weights.sum(axis=1, keepdims=True)
        return Sums(totals, totals)

    def update(self, p, statistics, step):
        def look(coef):
            value, gradient, information = step.revisit(lambda batch: _derivatives(coef, batch))
            move = (np.linalg.pinv(np.nan_to_num(information)) @ gradient[:, :, None])[:, :, 0]
            promise, rows = (gradient * move).sum(axis=1), statistics.totals[:, 0] + 1e-300
            return Outlook(value / rows, move, promise / rows, promise < 1e-6)

        return p.but(coef=step.settle("coef", ascend(p.coef, look)))


def _derivatives(coef, batch):
    (y, z, _), weights, _ = batch
    rate = np.exp(log_rate := coef @ z)
    value = (weights * (y * log_rate - rate)).sum(axis=1)
    return value, weights * (y - rate) @ z.T, (weights * rate)[:, None] * z @ z.T


class PoissonRegression(Family):
    """y is Poisson, with the rate exp(z @ coef)."""

    coef = Coefficients()
    n_terms = Whole()
    discrete, _support, _driver = True, counts(), LogLinear
    _multivariate, _columnwise = True, False

    @property
    def _size(self):
        return self.n_terms or len(self.coef)

    def _bound(self, data, columns, twins):
        return self._replace(n_terms=data.schema.extras["z"][0])


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    z = np.c_[np.ones(500), rng.normal(size=500)]
    y = rng.poisson(np.exp(np.where(rng.random(500) < 0.4, z @ [0.5, 0.8], z @ [2.5, -0.5])))
    print(mf.fit(mf.Mixture([PoissonRegression()] * 2), Exposed(y, z)).summary())
