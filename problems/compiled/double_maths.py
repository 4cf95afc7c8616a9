"""Elementary functions on eight float64s, which give the same bits everywhere, and NaN where they have no value."""

import math
from typing import Any

import numpy as np

from ...base.kernels import inline
from .lanes import exponent_field, if_above, low_bits_as_exponent, magnitude, repeat_double
from .maths import LN2_HIGH, LN2_LOW

Doubles = Any

ROUNDER = 1.5 * 2.0**52  # adding it pushes the fraction out of a float64
# Pi in three parts. The first two have so few bits that their multiples are exact, up to the widest angle.
PI_HIGH, PI_MIDDLE, PI_LOW = 3.1415926218032837, 3.1786509424591713e-08, 1.2246467991473532e-16
WIDEST_ANGLE = 4e8
EXP_SERIES = tuple(1 / math.factorial(power) for power in range(12, -1, -1))
LOG_SERIES = tuple(2 / power for power in range(19, 0, -2))
SIN_SERIES = tuple((-1) ** (power // 2) / math.factorial(power) for power in range(19, 0, -2))


@inline
def finite(value: Doubles) -> Doubles:
    """NaN in place of infinities."""
    return value + (value - value)


@inline
def _nearest_whole(value: Doubles) -> Doubles:
    return (value + ROUNDER) - ROUNDER


@inline
def _power_of_two(exponent: Doubles) -> Doubles:
    return low_bits_as_exponent(exponent + (ROUNDER + 1023.0))


@inline
def _polynomial(value: Doubles, coefficients: tuple[float, ...]) -> Doubles:
    result = repeat_double(coefficients[0])
    for coefficient in coefficients[1:]:
        result = result * value + coefficient
    return result


@inline
def _alternating(whole: Doubles) -> Doubles:
    """1 for even numbers, and -1 for odd ones."""
    return 1.0 - 2.0 * magnitude(whole - 2.0 * _nearest_whole(whole * 0.5))


@inline
def exp(value: Doubles) -> Doubles:
    """Zero below -700, and NaN above 709."""
    doublings = _nearest_whole(value * 1.4426950408889634)
    rest = (value - doublings * LN2_HIGH) - doublings * LN2_LOW
    result = _polynomial(rest, EXP_SERIES) * _power_of_two(doublings)
    return if_above(-700.0, value, 0.0, if_above(value, 709.0, np.nan, result))


@inline
def log(value: Doubles) -> Doubles:
    """Of values from 1e-307 to 1e307."""
    doublings = exponent_field(value * 1.4142135623730951) - (2.0**52 + 1023.0)
    mantissa = value * _power_of_two(0.0 - doublings)
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    result = doublings * LN2_HIGH + (ratio * _polynomial(ratio * ratio, LOG_SERIES) + doublings * LN2_LOW)
    return if_above(value, 1e-307, if_above(1e307, value, result, np.nan), np.nan)


@inline
def wave(value: Doubles, phase: float) -> Doubles:
    """The sine of `value + phase * pi`, for a phase of 0 or 0.5. An angle too wide to be exact gives NaN."""
    whole = _nearest_whole(value * 0.3183098861837907 + phase)
    half_turns = whole - phase
    rest = ((value - half_turns * PI_HIGH) - half_turns * PI_MIDDLE) - half_turns * PI_LOW
    result = rest * _alternating(whole) * _polynomial(rest * rest, SIN_SERIES)
    return if_above(magnitude(value), WIDEST_ANGLE, np.nan, result)


@inline
def tanh(value: Doubles) -> Doubles:
    """Near zero by its series, since the quotient would lose digits there."""
    decay, square = exp(-2.0 * magnitude(value)), value * value
    size = (1.0 - decay) / (1.0 + decay)
    series = value + value * square * (-1 / 3 + square * (2 / 15))
    return if_above(1e-5, square, series, if_above(value, 0.0, size, 0.0 - size))


@inline
def power(base: Doubles, exponent: Doubles) -> Doubles:
    """A negative base needs a whole exponent."""
    size = exp(exponent * log(magnitude(base)))
    signed = if_above(magnitude(exponent - _nearest_whole(exponent)), 0.0, np.nan, size * _alternating(exponent))
    of_zero = if_above(exponent, 0.0, base, if_above(0.0, exponent, np.nan, 1.0 + exponent + base))
    return if_above(base, 0.0, size, if_above(0.0, base, signed, of_zero))
