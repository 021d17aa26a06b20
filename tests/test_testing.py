"""`check_component` passes sound components, and names the faults of others."""

import numpy as np
import pytest
from helpers import Gumbel, Logarithmic, OwnNormal
from scipy import stats

import mixfit as mf
from mixfit.testing import check_component


def test_check_component_passes_the_sound_and_names_the_fault():
    class Unnormalised(Gumbel):
        def logpdf(self, x):
            return super().logpdf(x) + 0.1

    class IgnoresWeights(OwnNormal):
        def m_step(self, x, weights):
            return IgnoresWeights(x.mean(), x.std())

    class WrongDraws(OwnNormal):
        def sample(self, n, rng):
            return rng.normal(self.mu, 2 * self.sigma, n)

    for sound in (Gumbel(1, 2), Logarithmic(0.5), OwnNormal(1, 2)):
        check_component(sound)
    for faulty, message in [
        (Unnormalised, "adds up to 1.105"),
        (IgnoresWeights, "repeated rows|lowered"),
        (WrongDraws, "sample"),
    ]:
        with pytest.raises(AssertionError, match=message):
            check_component(faulty(1, 2))


def test_check_component_is_not_fooled_by_the_given_values():
    class NoLogScale(Gumbel):
        def logpdf(self, x):
            return super().logpdf(x) + np.log(self.beta)

    class ChangesItself(OwnNormal):
        def m_step(self, x, weights):
            vars(self).update(vars(super().m_step(x, weights)))
            return self

    for sound in (
        Gumbel(1e4, 1),
        Gumbel(100, 0.01),
        mf.Poisson(1e6),
        mf.NegativeBinomial(5e4, 1),
        stats.zipf(1.5),
    ):
        check_component(sound)
    for faulty, message in [(NoLogScale, "adds up"), (ChangesItself, "itself")]:
        with pytest.raises(AssertionError, match=message):
            check_component(faulty(0, 1))
