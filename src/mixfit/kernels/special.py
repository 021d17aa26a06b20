"""Relatives of the gamma function, in forms that do not cancel at large arguments."""

import math

import numpy as np

from .jit import Array, inline, kernel

# Bernoulli numbers B(2j), highest first.
_BERNOULLI = (7 / 6, -691 / 2730, 5 / 66, -1 / 30, 1 / 42, -1 / 30, 1 / 6)


@inline
def stirling_rest(a: float) -> float:
    square = 1.0 / (a * a)
    return (1 / 12 - square * (1 / 360 - square * (1 / 1260 - square / 1680))) / a


@inline
def log_rising(a: float, h: float) -> float:
    """log(gamma(a + h) / gamma(a) / a**h), which tends to 0 as a grows."""
    if a < 30.0:
        return math.lgamma(a + h) - math.lgamma(a) - h * math.log(a)
    return (a + h - 0.5) * math.log1p(h / a) - h + stirling_rest(a + h) - stirling_rest(a)


@inline
def gap_and_slope(a: float) -> tuple[float, float]:
    b, value, slope = a, 0.0, 0.0
    while b < 12.0:
        value += 1.0 / b
        slope -= 1.0 / (b * b)
        b += 1.0
    if b > a:
        value += np.log(a / b)
        slope += 1.0 / a - 1.0 / b
    square, series, derivative = 1.0 / (b * b), 0.0, 0.0
    for i in range(7):
        series = (series + _BERNOULLI[i] / (14 - 2 * i)) * square
        derivative = (derivative + _BERNOULLI[i]) * square
    return value + 0.5 / b + series, slope - 0.5 * square - derivative / b


@kernel
def digamma_gap(a: Array) -> tuple[Array, Array]:
    """log(a) - digamma(a) and its derivative, for a vector. It decides shapes and df."""
    value, slope = np.empty(len(a)), np.empty(len(a))
    for i in range(len(a)):
        value[i], slope[i] = gap_and_slope(a[i])
    return value, slope


@kernel
def invert_digamma_gap(gaps: Array) -> Array:
    """The vector a with log(a) - digamma(a) = gap; infinite where the gap is not positive."""
    roots = np.empty(len(gaps))
    for i in range(len(gaps)):
        gap = gaps[i]
        a = np.inf if gap <= 0.0 else (0.5 + gap / (2.0 + 2.0 * gap)) / gap
        for _ in range(20 if 1e-100 < gap < 1e100 else 0):
            value, slope = gap_and_slope(a)
            step = (value - gap) / (a * slope)  # Newton's in 1 / a, where the gap is nearly linear
            a /= 1.0 + step
            if abs(step) < 1e-9:
                break
        roots[i] = a
    return roots


@kernel
def log_risings(a: Array, h: Array) -> Array:
    """`log_rising` for two vectors."""
    values = np.empty(len(a))
    for i in range(len(a)):
        values[i] = log_rising(a[i], h[i])
    return values
