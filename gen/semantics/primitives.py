"""Typed values, and the primitives that all meanings come down to. docs/proofs.md lists them.

A primitive works on each lane, and its result is poison wherever an operand is. The bits of a poison lane mean
nothing. Primitives are total and leave nothing open: whatever is undefined or may vary is said by the meanings.
"""

from dataclasses import dataclass
from functools import cache, partial, reduce
from typing import Callable, Iterable

from ..language.syntax import DescriptionError
from ..language.values import Type
from . import ieee
from .terms import (FALSE, Term, any_of, below, binary, choose, concat, constant, equal, extract, floating, join,
                    nonzero, resize, sign_resize, split)

NUMBER = Type("n", 64)  # has no type yet, and takes that of its context
UNDEFINED = Type("u", 64)  # likewise, and then becomes any value
I1, I8, I64 = Type("i", 1), Type("i", 8), Type("i", 64)
# Conversions between floats and integers all pass through one width, so that those of different types share terms.
CONVERSION_BITS = 66


@dataclass(frozen=True)
class Value:
    type: Type
    lanes: tuple[Term, ...]
    poison: tuple[Term, ...]

    @property
    def is_typed(self) -> bool:
        return self.type.kind in ("i", "f")

    @property
    def bits(self) -> Term:
        return join(self.lanes)

    def poisoned(self, where: Iterable[Term]) -> "Value":
        return Value(self.type, self.lanes, tuple(old | new for old, new in zip(self.poison, where, strict=True)))


def plain(of: Type, bits: Term) -> Value:
    return Value(of, tuple(split(bits, of.bits)), (FALSE,) * max(of.lanes, 1))


def number(value: Term | int) -> Value:
    return plain(NUMBER, constant(value, 64) if isinstance(value, int) else resize(value, 64))


def broadcast(value: Value, lanes: int) -> Value:
    if value.type.lanes == lanes:
        return value
    if value.type.lanes:
        raise DescriptionError(f"{value.type} should have {lanes} lanes")
    return Value(Type(value.type.kind, value.type.bits, lanes), value.lanes * lanes, value.poison * lanes)


def mapped(of: Type, function: Callable[..., Term], *values: Value) -> Value:
    values = tuple(broadcast(value, of.lanes) for value in values)
    return Value(of, tuple(map(function, *(value.lanes for value in values))),
                 tuple(map(any_of, zip(*(value.poison for value in values)))))


def truth(value: Value) -> Value:
    return mapped(Type("i", 1, value.type.lanes), nonzero, value)


def reinterpreted(value: Value, of: Type) -> Value:
    """The same bits, with lane 0 the least significant."""
    if value.type.size != of.size:
        raise DescriptionError(f"{value.type} and {of} differ in size")
    old, new = value.type.bits, of.bits
    poison = (any_of(value.poison[low // old:(low + new - 1) // old + 1]) for low in range(0, of.size, new))
    return Value(of, plain(of, value.bits).lanes, tuple(poison))


def lane_at(vector: Value, index: Value) -> Value:
    lane, poison = vector.lanes[0].like(0), ~FALSE
    for place, (term, bad) in enumerate(zip(vector.lanes, vector.poison)):
        is_here = equal(resize(index.lanes[0], 64), constant(place, 64))
        lane, poison = choose(is_here, term, lane), choose(is_here, bad, poison)
    return Value(Type(vector.type.kind, vector.type.bits), (lane,), (poison | index.poison[0],))


def selected(condition: Value, a: Value, b: Value) -> Value:
    condition = broadcast(truth(condition), a.type.lanes)
    return Value(a.type, tuple(map(choose, condition.lanes, a.lanes, b.lanes)),
                 tuple(map(choose, condition.lanes, a.poison, b.poison))).poisoned(condition.poison)


@cache
def count_ones(a: Term) -> Term:
    """In as few bits as hold it."""
    if a.width == 1:
        return a
    low = 1 << (a.width - 1).bit_length() - 1
    halves = (extract(a, 0, low), extract(a, low, a.width - low))
    return reduce(Term.__add__, (resize(count_ones(half), a.width.bit_length()) for half in halves))


@cache
def trailing_zeros(a: Term) -> Term:
    count = a.like(a.width)
    for at in reversed(range(a.width)):  # the lowest set bit has the last word
        count = choose(extract(a, at, 1), a.like(at), count)
    return count


@cache
def needed_bits(a: Term) -> Term:
    count = a.like(0)
    for at in range(a.width):  # the highest set bit has the last word
        count = choose(extract(a, at, 1), a.like(at + 1), count)
    return count


def as_signed(a: Term, bits: Term) -> Term:
    if bits.is_constant and 0 < bits.number <= a.width:
        return sign_resize(extract(a, 0, bits.number), a.width)
    return binary("ashr", binary("shl", a, a.like(a.width) - bits), a.like(a.width) - bits)


def as_unsigned(a: Term, bits: Term) -> Term:
    return a & binary("shl", a.like(1), bits) - a.like(1)


def less(a: Term, b: Term) -> Term:
    return binary("slt", a, b)


def packed(a: Term) -> Term:
    """An x87 float loses its integer bit, which follows from its exponent."""
    return concat(extract(a, 64, 16), extract(a, 0, 63)) if a.width == 80 else a


def unpacked(a: Term) -> Term:
    return join([extract(a, 0, 63), nonzero(extract(a, 63, 15)), extract(a, 63, 16)]) if a.width == 79 else a


def magnitude(a: Term) -> Term:
    return extract(packed(a), 0, packed(a).width - 1)


def is_nan(a: Term) -> Term:
    return below(magnitude(a).like(ieee.infinity(packed(a).width)), magnitude(a))


def float_equal(a: Term, b: Term) -> Term:
    return ~is_nan(a) & ~is_nan(b) & (equal(packed(a), packed(b)) | ~nonzero(magnitude(a) | magnitude(b)))


def float_less(a: Term, b: Term) -> Term:
    a_sign, b_sign = (extract(each, each.width - 1, 1) for each in (a, b))
    in_order = choose(a_sign, ~b_sign | below(magnitude(b), magnitude(a)), ~b_sign & below(magnitude(a), magnitude(b)))
    return ~is_nan(a) & ~is_nan(b) & nonzero(magnitude(a) | magnitude(b)) & in_order


def arithmetic(op: str, *args: Term, width: int = 0, mode: str = "") -> Term:
    """Its NaN is always the same one."""
    width = width or args[0].width
    return unpacked(floating(op, 79 if width == 80 else width, *map(packed, args), mode=mode))


def some_nan(choice: Term) -> Term:
    return choose(is_nan(choice), choice, unpacked(packed(choice).like(ieee.nan(packed(choice).width))))


def negated(a: Term) -> Term:
    return a.like(0) - a


def from_integer(extend: Callable[[Term, int], Term], a: Term, width: int) -> Term:
    return unpacked(floating("itof", 79 if width == 80 else width, extend(a, max(a.width + 1, CONVERSION_BITS))))


# Operands and result of one type.
CLOSED: dict[str, Callable[..., Term]] = {
    **{name: partial(binary, op) for name, op in {
        "+": "add", "-": "sub", "*": "mul", "/": "udiv", "%": "urem", "&": "and", "|": "or", "^": "xor", "<<": "shl",
        ">>": "ashr", "lsr": "lshr", "signed_quotient": "sdiv", "signed_remainder": "srem"}.items()},
    "~": Term.__invert__, "neg": negated, "signed": as_signed, "unsigned": as_unsigned,
    "min": lambda a, b: choose(less(a, b), a, b), "max": lambda a, b: choose(less(b, a), a, b),
    "popcount": lambda a: resize(count_ones(a), a.width), "ctz": trailing_zeros, "width": needed_bits,
    "float_sum": partial(arithmetic, "fadd"), "float_product": partial(arithmetic, "fmul"),
    "float_quotient": partial(arithmetic, "fdiv"), "float_fused": partial(arithmetic, "fma"),
    "float_root": partial(arithmetic, "fsqrt"), "some_nan": some_nan,
    **{f"integral_{name}": partial(arithmetic, "fround", mode=mode) for name, mode in {
        "even": "RNE", "away": "RNA", "down": "RTN", "up": "RTP", "inward": "RTZ"}.items()}}

# Operands of one type, and a truth value for each lane.
PREDICATES: dict[str, Callable[..., Term]] = {
    "==": equal, "!=": lambda a, b: ~equal(a, b), "<": less, ">": lambda a, b: less(b, a),
    "<=": lambda a, b: ~less(b, a), ">=": lambda a, b: ~less(a, b), "below": below, "!": lambda a: ~nonzero(a),
    "fits": lambda a, bits: equal(as_signed(a, bits), a), "ufits": lambda a, bits: equal(as_unsigned(a, bits), a),
    "is_nan": is_nan, "float_equal": float_equal, "float_less": float_less}

# From a lane, and the width of the type that the call gives.
CONVERSIONS: dict[str, Callable[[Term, int], Term]] = {
    "resize": resize, "sign_resize": sign_resize,
    "float_resize": lambda a, width: arithmetic("fconvert", a, width=width),
    "float_of_signed": partial(from_integer, sign_resize), "float_of_unsigned": partial(from_integer, resize),
    "integer_part": lambda a, width: resize(floating("ftoi", max(width + 1, CONVERSION_BITS), packed(a)), width)}
