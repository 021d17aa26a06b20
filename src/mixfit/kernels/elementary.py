"""`exp` and `log` on lanes. Numba's own are scalar, and many times slower."""

import math

from .jit import inline
from .lanes import Lanes, floor_log2, if_less, power_of_two

# Below this exponent a responsibility is 0, which keeps slow subnormal numbers out of the sums.
NEGLIGIBLE = -600.0

_LN2 = math.log(2)
_LN2_HEAD = math.floor(_LN2 * 2**32) / 2**32  # short enough that whole multiples are exact
_LN2_TAIL = 1.9082149292705877e-10
_ROUND = 1.5 * 2.0**52
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(12, -1, -1))
_ATANH_SERIES = tuple(2 / power for power in range(19, 0, -2))


@inline
def _polynomial(coefficients: tuple[float, ...], x: Lanes) -> Lanes:
    value = coefficients[0] * x + coefficients[1]
    for i in range(2, len(coefficients)):
        value = value * x + coefficients[i]
    return value


@inline
def exp(x: Lanes) -> Lanes:
    """For x up to 709; 0 for NaN and below `NEGLIGIBLE`."""
    exponent = (x * (1 / _LN2) + _ROUND) - _ROUND
    rest = x - exponent * _LN2_HEAD - exponent * _LN2_TAIL
    return if_less(NEGLIGIBLE, x, _polynomial(_EXP_SERIES, rest) * power_of_two(exponent), 0.0)


@inline
def log1p(x: Lanes) -> Lanes:
    """For x from 0 to infinity."""
    exponent = floor_log2((1.0 + x) * math.sqrt(2))
    scale = power_of_two(0.0 - exponent)
    rest = x * scale + (scale - 1.0)  # 1 + x = 2**exponent (1 + rest), without rounding 1 + x
    ratio = rest / (rest + 2.0)
    value = exponent * _LN2 + ratio * _polynomial(_ATANH_SERIES, ratio * ratio)
    return if_less(x, 1e307, value, math.inf)
