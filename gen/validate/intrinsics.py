"""The generic intrinsics that have no effect and no operation of their own, written from LLVM's language reference."""

from functools import reduce
from typing import Sequence

from ..language.values import Type
from ..semantics import ieee
from . import bits
from .bits import Bits, both, choose, either, equal, invert, join, part, resize
from .operations import I1, LIBRARY, Operations, Typed, assembled, is_nan, lanes_of, shuffled
from .record import AnyType, Unknown, leaves
from .state import Value

IDENTITIES = ("expect", "ssa", "launder", "strip", "arithmetic", "annotation")
REDUCTIONS = {"fmin": "minnum", "fmax": "maxnum", "fminimum": "minimum", "fmaximum": "maximum"}
REASSOCIATES = 4


def intrinsic(operations: Operations, name: str, of: AnyType, args: Sequence[Typed], flags: int) -> Value:
    """`name` still has its types at its end."""
    words = name.removeprefix("experimental.").split(".")
    first = args[0][0] if args else I1
    values = [value for _, value in args]
    if words[0] in IDENTITIES:
        return values[0]
    if words[0] in LIBRARY and isinstance(of, Type):
        return operations.from_library(words[0], of, args)
    if words[0] == "frexp":
        return assembled([operations.from_library("frexp", each, args, each.kind) for _, each in leaves(of)])
    if words[0] == "canonicalize":
        return values[0]._replace(is_any_nan=True)
    if words[1:3] == ["with", "overflow"]:
        test = "ult" if words[0] == "usub" else f"{words[0]}_overflow"
        return assembled([operations.simple(words[0][1:], first, *values),
                          operations.simple(test, first, *values, result=Type("i", 1, first.lanes))])
    if (words[0] == "vector" and isinstance(of, Type)
            and (found := on_vectors(operations, words[1:], of, values, flags))):
        return found
    if words[0] == "ptrmask":
        return operations.simple("and", first, *values)
    if words[:2] == ["is", "fpclass"]:
        return Value(tuple(is_in_classes(lane, values[1].lanes[0].number) for lane in values[0].lanes),
                     values[0].poison)
    if words[1:2] == ["fix"]:
        return fixed_point(words, values[0], values[1], values[2].lanes[0].number)
    raise Unknown(f"the intrinsic llvm.{name} has no meaning")


def on_vectors(operations: Operations, words: list[str], of: Type, values: list[Value], flags: int) -> Value | None:
    count = len(values[-1].lanes)
    if words[0] == "reduce" and words[1] in ("fadd", "fmul"):
        if flags & REASSOCIATES:
            raise Unknown("a sum of floats may be regrouped")
        lanes = (lanes_of(values[1], lane) for lane in range(count))
        return reduce(lambda a, b: operations.simple(words[1], of, a, b), lanes, values[0])
    if words[0] == "reduce":
        return operations.folded(REDUCTIONS.get(words[1], words[1]), of, values[0])
    if words[0] == "reverse":
        return shuffled(values[0], values[0], range(count)[::-1])
    if words[0] == "interleave2":
        return shuffled(values[0], values[1], [lane // 2 + lane % 2 * count for lane in range(2 * count)])
    if words[:2] in (["splice", "left"], ["splice", "right"]) and (shift := values[2].lanes[0]).op == "const":
        start = shift.number if words[1] == "left" else of.lanes - shift.number
        return shuffled(values[0], values[1], range(start, start + of.lanes))
    return None


def is_in_classes(a: Bits, classes: int) -> Bits:
    if a.width == 80:  # its leading bit is taken to agree with its exponent
        a = join((part(a, 0, 63), part(a, 64, 16)))
    size = ieee.fraction_bits(a.width)
    fraction, exponent, is_negative = part(a, 0, size), part(a, size, a.width - 1 - size), bits.sign(a)
    is_whole, is_least, is_most = (equal(fraction, fraction.like(0)), equal(exponent, exponent.like(0)),
                                   equal(exponent, exponent.like(-1)))
    kinds = [both(is_most, is_whole), both(invert(is_most), invert(is_least)), both(is_least, invert(is_whole)),
             both(is_least, is_whole)]
    tests = [both(is_nan(a), invert(bits.sign(fraction))), both(is_nan(a), bits.sign(fraction)),
             *(both(is_negative, each) for each in kinds), *(both(invert(is_negative), each) for each in kinds[::-1])]
    return either(*(test for bit, test in enumerate(tests) if classes >> bit & 1))


def fixed_point(words: list[str], a: Value, b: Value, scale: int) -> Value:
    is_signed, compute = words[0][0] == "s", fixed_quotient if words[0][1:] == "div" else fixed_product
    lanes, poison = [], []
    for x, y, *bad in zip(a.lanes, b.lanes, a.poison, b.poison):
        lane, overflows = saturated(compute(x, y, scale, is_signed), x.width, is_signed)
        lanes.append(lane)
        poison.append(either(*bad, *[overflows] * ("sat" not in words)))
    return Value(tuple(lanes), tuple(poison))


def fixed_product(a: Bits, b: Bits, scale: int, is_signed: bool) -> Bits:
    """Twice as wide, and rounded down."""
    extend = bits.sign_resize if is_signed else resize
    return bits.shifted("ashr" if is_signed else "lshr", bits.multiply(extend(a, 2 * a.width), extend(b, 2 * a.width)),
                        scale)


def fixed_quotient(a: Bits, b: Bits, scale: int, is_signed: bool) -> Bits:
    """Likewise."""
    a, b = ((bits.sign_resize if is_signed else resize)(each, 2 * each.width) for each in (a, b))
    a = bits.shifted("shl", a, scale)
    if not is_signed:
        return bits.binary("udiv", a, b)
    is_high = both(invert(equal(bits.binary("srem", a, b), a.like(0))), invert(equal(bits.sign(a), bits.sign(b))))
    return bits.subtract(bits.binary("sdiv", a, b), resize(is_high, a.width))


def saturated(exact: Bits, width: int, is_signed: bool) -> tuple[Bits, Bits]:
    """And whether it had to be."""
    low = part(exact, 0, width)
    fits = equal((bits.sign_resize if is_signed else resize)(low, exact.width), exact)
    least = low.like(1 << width - 1)
    limit = choose(bits.sign(exact), least, invert(least)) if is_signed else low.like(-1)
    return choose(fits, low, limit), invert(fits)
