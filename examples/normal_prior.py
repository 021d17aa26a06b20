"""A family whose objective has a penalty, added from outside: see docs/architecture.md."""

import numpy as np

import mixfit as mf
from mixfit.drivers.dispersions import Sigmas
from mixfit.drivers.domains import Attribute
from mixfit.drivers.elliptical import NormalDriver


class ShrunkSigmas(Sigmas):
    def __init__(self, binding, rows, towards):
        super().__init__(binding)
        self.rows, self.towards = rows, towards

    def estimate(self, p, scatter, totals, step):
        return super().estimate(p, scatter + self.rows * self.towards**2, totals + self.rows, step)


class WithPrior(NormalDriver):
    def __init__(self, binding, dispersion):
        super().__init__(binding, dispersion)
        self.rows_needed = 0  # the prior keeps a spread regular on any rows

    def penalty(self, p):
        prior = self.dispersion
        return -prior.rows * (np.log(p.sigma) + (prior.towards / p.sigma) ** 2 / 2)


class ShrunkNormal(mf.Normal):
    """A normal whose sigma is estimated as if it had `rows` more, of the spread `towards`."""

    rows = Attribute()
    towards = Attribute()

    def _driver(self, binding):
        return WithPrior(binding, ShrunkSigmas(binding, self.rows, self.towards))


if __name__ == "__main__":
    tied = np.r_[np.zeros(15), np.random.default_rng(0).normal(9, 1, 30)]
    print(mf.fit(mf.Mixture([ShrunkNormal(rows=3, towards=2.0)] * 2), tied).summary())
