"""What IEEE 754 asks of each operation, in exact arithmetic: its result and its exceptions, in each rounding mode."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache
from typing import NamedTuple

from codegen.floats_test import Format

INVALID, DIVIDE, OVERFLOW, UNDERFLOW, INEXACT = 1, 2, 4, 8, 16
MODES = ("nearest", "up", "down", "zero")
QUIET_NAN, ANY_VALUE = -1, -2


class Outcome(NamedTuple):
    bits: int
    flags: int = 0
    optional: int = 0  # exceptions that may be raised or not
    early_flags: int = 0  # also raised by a machine that finds a result tiny before it rounds it


Outcomes = list[Outcome]  # one for each mode


@dataclass(frozen=True)
class Value:
    kind: str  # number, infinite, quiet or signalling
    negative: bool = False
    size: Fraction = Fraction(0)

    @property
    def is_nan(self) -> bool:
        return self.kind in ("quiet", "signalling")

    @property
    def is_infinite(self) -> bool:
        return self.kind == "infinite"

    @property
    def is_zero(self) -> bool:
        return self.kind == "number" and not self.size

    @property
    def exact(self) -> Fraction:
        return -self.size if self.negative else self.size

    @property
    def rank(self) -> tuple[int, Fraction]:
        return self.is_infinite * (-1 if self.negative else 1), self.exact


NO_VALUE = Value("signalling")  # of an invalid operation


def number(exact: Fraction | int, negative_zero: bool = False) -> Value:
    return Value("number", exact < 0 or not exact and negative_zero, abs(Fraction(exact)))


@cache
def decode(of: Format, bits: int) -> Value:
    negative, exponent, fraction = of.fields(bits)
    if exponent == of.top:
        return Value("quiet" if fraction >> of.precision - 2 else "signalling" if fraction else "infinite", negative)
    return Value("number", negative, abs(Fraction(of.decode(bits))))


def divide(size: Fraction, scale: int, negative: bool, mode: str) -> tuple[int, bool]:
    """The size in whole units of 2 ** scale, and whether that is inexact."""
    divisor = size.denominator << max(scale, 0)
    whole, rest = divmod(size.numerator << max(-scale, 0), divisor)
    goes_up = {"nearest": 2 * rest + whole % 2 > divisor, "away": 2 * rest >= divisor, "up": not negative,
               "down": negative, "zero": False}[mode]
    return whole + (rest != 0 and goes_up), rest != 0


def encode(to: Format, value: Value, mode: str) -> Outcome:
    if value.is_nan:
        return Outcome(QUIET_NAN, INVALID * (value.kind == "signalling"))
    if not value.size:
        return Outcome(to.pack(value.negative, to.top * value.is_infinite, 0))
    fraction, least = to.precision - 1, 1 - to.top // 2
    scale = value.size.numerator.bit_length() - value.size.denominator.bit_length()
    scale -= divide(value.size, scale, False, "zero")[0] == 0
    significand, is_inexact = divide(value.size, max(scale, least) - fraction, value.negative, mode)
    exponent, rest = divmod((max(scale, least) - least << fraction) + significand, 1 << fraction)
    if exponent >= to.top:
        stays_finite = mode in ("zero", "up" if value.negative else "down")
        return Outcome(to.pack(value.negative, to.top - stays_finite, ((1 << fraction) - 1) * stays_finite),
                       OVERFLOW | INEXACT)
    bits = to.pack(value.negative, exponent, rest)
    if not is_inexact or scale >= least:
        return Outcome(bits, INEXACT * is_inexact)
    carries = divide(value.size, scale - fraction, value.negative, mode)[0] >> to.precision
    return Outcome(bits, INEXACT | UNDERFLOW * (scale + carries < least), early_flags=UNDERFLOW)


def rounded(to: Format, value: Value) -> Outcomes:
    return [encode(to, value, mode) for mode in MODES]


def raising(outcomes: Outcomes, flags: int = 0, optional: int = 0) -> Outcomes:
    return [each._replace(flags=each.flags | flags, optional=each.optional | optional) for each in outcomes]


def nan_among(*values: Value) -> Value | None:
    return next((each for kind in ("signalling", "quiet") for each in values if each.kind == kind), None)


def add(to: Format, a: Value, b: Value) -> Outcomes:
    if nan := nan_among(a, b):
        return rounded(to, nan)
    if a.is_infinite or b.is_infinite:
        return rounded(to, NO_VALUE if a.kind == b.kind and a != b else a if a.is_infinite else b)
    total = a.exact + b.exact
    return [encode(to, number(total, a.negative if a.negative == b.negative else mode == "down"), mode)
            for mode in MODES]


def product(a: Value, b: Value) -> Value:
    if nan := nan_among(a, b):
        return nan
    if a.is_infinite or b.is_infinite:
        return NO_VALUE if a.is_zero or b.is_zero else Value("infinite", a.negative != b.negative)
    return Value("number", a.negative != b.negative, a.size * b.size)


def quotient(to: Format, a: Value, b: Value) -> Outcomes:
    inverse = b
    if not b.is_nan:
        inverse = Value("infinite" if b.is_zero else "number", b.negative, 1 / b.size if b.size else b.size)
    return raising(rounded(to, product(a, inverse)), DIVIDE * (b.is_zero and a.size != 0))


def remainder(to: Format, a: Value, b: Value) -> Outcomes:
    if nan := nan_among(a, b):
        return rounded(to, nan)
    if a.is_infinite or b.is_zero:
        return rounded(to, NO_VALUE)
    return rounded(to, a if b.is_infinite else replace(a, size=a.size % b.size))


def fused(to: Format, a: Value, b: Value, c: Value) -> Outcomes:
    is_unspecified = c.kind == "quiet" and product(a, b) == NO_VALUE and not nan_among(a, b)
    return raising(add(to, product(a, b), c), optional=INVALID * is_unspecified)


def root(to: Format, a: Value) -> Outcomes:
    if a.is_nan or a.is_zero or a.negative or a.is_infinite:
        return rounded(to, NO_VALUE if a.negative and not a.is_nan and not a.is_zero else a)
    # An irrational root lies strictly between two whole numbers of units, as their mean does.
    places = a.size.denominator.bit_length() + to.precision + 2
    square = (a.size.numerator << 2 * places) // a.size.denominator
    whole = math.isqrt(square)
    return rounded(to, number(Fraction(2 * whole + (whole * whole != square), 2 << places)))


def integral(to: Format, a: Value, how: str | None, signals: bool = False) -> Outcomes:
    """With no `how`, it is by the current mode."""
    if a.kind != "number":
        return rounded(to, a)
    ways = [divide(a.size, 0, a.negative, how or mode) for mode in MODES]
    return [encode(to, replace(a, size=Fraction(whole)), "zero")._replace(flags=INEXACT * (signals and is_inexact))
            for whole, is_inexact in ways]


def extreme(to: Format, a: Value, b: Value, name: str) -> Outcomes:
    pick = min if name.startswith("min") else max
    if not (nan := nan_among(a, b)):
        return rounded(to, pick(a, b, key=lambda each: (each.rank, not each.negative)))
    signals = nan.kind == "signalling"
    nan_wins = name.endswith("mum") or signals and not name.endswith("mumnum")
    return raising(rounded(to, nan if nan_wins else b if a.is_nan else a), INVALID * signals)


RELATIONS: dict[str, Callable[[tuple[int, Fraction], tuple[int, Fraction]], bool]] = {
    "eq": operator.eq, "ne": operator.ne, "lt": operator.lt, "le": operator.le, "gt": operator.gt, "ge": operator.ge}
PREDICATES = ["ord", "uno", *(kind + name for kind in "ou" for name in RELATIONS)]


def compare(a: Value, b: Value, predicate: str, signals: bool) -> Outcomes:
    if nan := nan_among(a, b):
        return [Outcome(predicate[0] == "u", INVALID * (signals or nan.kind == "signalling"))] * len(MODES)
    holds = RELATIONS[predicate[1:]](a.rank, b.rank) if predicate[1:] in RELATIONS else predicate == "ord"
    return [Outcome(holds)] * len(MODES)


def to_integer(a: Value, bits: int, is_signed: bool, how: str | None) -> Outcomes:
    def in_mode(mode: str) -> Outcome:
        size, is_inexact = divide(a.size, 0, a.negative, how or mode)
        whole, least = -size if a.negative else size, -(is_signed << bits - 1)
        if a.kind != "number" or not least <= whole < least + (1 << bits):
            return Outcome(ANY_VALUE, INVALID)
        return Outcome(whole % (1 << bits), INEXACT * is_inexact)
    return [in_mode(mode) for mode in MODES]


def class_number(of: Format, bits: int) -> int:
    """Its bit in the mask of llvm.is.fpclass."""
    negative, exponent, fraction = of.fields(bits)
    if exponent == of.top and fraction:
        return fraction >> of.precision - 2
    rank = 3 if exponent == of.top else 2 if exponent else 1 if fraction else 0
    return 5 - rank if negative else 6 + rank
