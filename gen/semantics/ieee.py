"""Exact IEEE 754 arithmetic on bit patterns, rounding to nearest even. Every NaN that it makes is the same one.

A format is known by its width. The x87 format counts as 79 bits, without its explicit integer bit.
"""

import math
from fractions import Fraction
from typing import Callable

EXPONENT_BITS = {16: 5, 32: 8, 64: 11, 79: 15, 128: 15}
# To an integer, by the names that SMT-LIB has for the modes.
ROUNDINGS: dict[str, Callable[[Fraction], int]] = {
    "RNE": round, "RTN": math.floor, "RTP": math.ceil, "RTZ": math.trunc,
    "RNA": lambda x: math.trunc(x + Fraction(1 if x > 0 else -1, 2))}


def fraction_bits(width: int) -> int:
    return width - 1 - EXPONENT_BITS[width]


def bias(width: int) -> int:
    return (1 << EXPONENT_BITS[width] - 1) - 1


def infinity(width: int, sign: int = 0) -> int:
    return sign << width - 1 | (1 << EXPONENT_BITS[width]) - 1 << fraction_bits(width)


def nan(width: int) -> int:
    return infinity(width) | 1 << fraction_bits(width) - 1


class Float:
    def __init__(self, bits: int, width: int) -> None:
        self.bits, self.width = bits, width
        self.sign, magnitude = divmod(bits, 1 << width - 1)
        self.is_nan, self.is_infinite = magnitude > infinity(width), magnitude == infinity(width)
        self.is_zero = magnitude == 0
        exponent, fraction = divmod(magnitude, 1 << fraction_bits(width))
        significand = fraction | (exponent > 0) << fraction_bits(width)
        scale = Fraction(2) ** (max(exponent, 1) - bias(width) - fraction_bits(width))
        self.value = (-significand if self.sign else significand) * scale


def rounded(value: Fraction, width: int, zero_sign: int = 0) -> int:
    if not value:
        return zero_sign << width - 1
    size = abs(value)
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    exponent = max(exponent - (size < Fraction(2) ** exponent), 1 - bias(width))
    significand = round(size / Fraction(2) ** (exponent - fraction_bits(width)))
    # The leading bit of the significand, and any carry out of it, add to the exponent.
    magnitude = (exponent + bias(width) - 1 << fraction_bits(width)) + significand
    return (value < 0) << width - 1 | min(magnitude, infinity(width))


def fused(a: Float, b: Float, c: Float) -> int:
    sign, is_infinite = a.sign ^ b.sign, a.is_infinite or b.is_infinite
    if a.is_nan or b.is_nan or c.is_nan:
        return nan(a.width)
    if is_infinite:
        invalid = a.is_zero or b.is_zero or (c.is_infinite and c.sign != sign)
        return nan(a.width) if invalid else infinity(a.width, sign)
    return c.bits if c.is_infinite else rounded(a.value * b.value + c.value, a.width, sign & c.sign)


def add(a: Float, b: Float) -> int:
    return fused(a, Float(rounded(Fraction(1), a.width), a.width), b)


def multiply(a: Float, b: Float) -> int:
    return fused(a, b, Float(1 << a.width - 1, a.width))


def divide(a: Float, b: Float) -> int:
    sign = a.sign ^ b.sign
    if a.is_nan or b.is_nan or (a.is_zero and b.is_zero) or (a.is_infinite and b.is_infinite):
        return nan(a.width)
    if a.is_infinite or b.is_zero:
        return infinity(a.width, sign)
    return rounded(Fraction(0) if b.is_infinite else a.value / b.value, a.width, sign)


def square_root(a: Float) -> int:
    if a.is_nan or (a.sign and not a.is_zero):
        return nan(a.width)
    if a.is_zero or a.is_infinite:
        return a.bits
    scale = a.value.denominator << 2 * a.width
    square = int(a.value * scale * scale)
    root = math.isqrt(square)
    return rounded(Fraction(2 * root + (root * root != square), 2 * scale), a.width)


def integral(a: Float, mode: str) -> int:
    if a.is_nan or a.is_infinite:
        return nan(a.width) if a.is_nan else a.bits
    return rounded(Fraction(ROUNDINGS[mode](a.value)), a.width, a.sign)


def convert(a: Float, width: int) -> int:
    if a.is_nan or a.is_infinite:
        return nan(width) if a.is_nan else infinity(width, a.sign)
    return rounded(a.value, width, a.sign)
