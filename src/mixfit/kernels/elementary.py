"""`exp` and `log` on lanes. Numba's own are scalar, and many times slower."""

import math

from numpy.polynomial import Chebyshev, Polynomial

from .jit import inline
from .lanes import BIAS, Lanes, floor_log2, if_less, power_of_two, splat

# Below this exponent a responsibility is 0, which keeps slow subnormal numbers out of the sums.
NEGLIGIBLE = -600.0

_LN2 = math.log(2)
_LN2_HEAD = math.floor(_LN2 * 2**32) / 2**32  # short enough that whole multiples are exact
_LN2_TAIL = 1.9082149292705877e-10
_ATANH_SERIES = tuple(2 / power for power in range(19, 0, -2))
# (exp(x) - 1) / x within 1.4e-15 for |x| < log(2) / 2: Taylor's series, economised to ten terms.
_EXP_SERIES = tuple(
    Polynomial([1 / math.factorial(power + 1) for power in range(14)])
    .convert([-_LN2 / 2, _LN2 / 2], Chebyshev)
    .truncate(10)
    .convert(kind=Polynomial)
    .coef[::-1]
)


@inline
def _polynomial(coefficients: tuple[float, ...], x: Lanes) -> Lanes:
    """Of an even number of coefficients, the highest first. Two short chains beat one long."""
    square, odd, even = x * x, splat(coefficients[0]), splat(coefficients[1])
    for i in range(2, len(coefficients), 2):
        odd, even = odd * square + coefficients[i], even * square + coefficients[i + 1]
    return odd * x + even


@inline
def exp(x: Lanes) -> Lanes:
    """For x up to 709; 0 for NaN and below `NEGLIGIBLE`."""
    biased = x * (1 / _LN2) + BIAS  # which rounds it
    rest = x - (biased - BIAS) * _LN2_HEAD - (biased - BIAS) * _LN2_TAIL
    value = (_polynomial(_EXP_SERIES, rest) * rest + 1.0) * power_of_two(biased)
    return if_less(NEGLIGIBLE, x, value, 0.0)


@inline
def log1p(x: Lanes) -> Lanes:
    """For x from 0 to infinity."""
    exponent = floor_log2((1.0 + x) * math.sqrt(2))
    scale = power_of_two(BIAS - exponent)
    rest = x * scale + (scale - 1.0)  # 1 + x = 2**exponent (1 + rest), without rounding 1 + x
    ratio = rest / (rest + 2.0)
    value = exponent * _LN2 + ratio * _polynomial(_ATANH_SERIES, ratio * ratio)
    return if_less(x, 1e307, value, math.inf)
