"""The IR's operations that have no effect. Most have their meanings in rules/operations.tess; the rest are here."""

from functools import reduce
from typing import Sequence

from ..language.description import Description
from ..language.values import Type
from ..semantics import ieee
from . import bits, templates
from .bits import FALSE, TRUE, Bits, both, choose, constant, either, equal, invert, join, made, part, resize
from .record import AnyType, Unknown, leaves
from .state import Value, plain

I1 = Type("i", 1)
Typed = tuple[Type, Value]
# The C library computes these, so all that is known is that equal operands give equal results.
LIBRARY = frozenset("pow atan2 sin cos tan asin acos atan sinh cosh tanh exp exp2 exp10 log log2 log10 frem".split())
KEEP_NANS = frozenset(("fneg", "fabs", "copysign", "select"))
REDUCTIONS = {"add": "add", "mul": "mul", "and": "and", "or": "or", "xor": "xor", "smin": "smin", "smax": "smax",
              "umin": "umin", "umax": "umax", "fadd": "fadd", "fmul": "fmul", "fmin": "minnum", "fmax": "maxnum",
              "fminimum": "minimum", "fmaximum": "maximum"}
EXACT, REASSOCIATES = 1, 4


def lane_count(of: AnyType) -> int:
    return sum(max(leaf.lanes, 1) for _, leaf in leaves(of))


def lane_widths(of: AnyType) -> list[int]:
    return [leaf.bits for _, leaf in leaves(of) for _ in range(max(leaf.lanes, 1))]


def element(of: Type) -> Type:
    return Type(of.kind, of.bits)


def lanes_of(value: Value, first: int, count: int = 1) -> Value:
    return Value(value.lanes[first:first + count], value.poison[first:first + count], value.is_any_nan,
                 tuple(other[first:first + count] for other in value.others))


def assembled(values: Sequence[Value]) -> Value:
    return Value(tuple(lane for each in values for lane in each.lanes),
                 tuple(lane for each in values for lane in each.poison))


def is_nan(a: Bits) -> Bits:
    magnitude = join((part(a, 0, 63), part(a, 64, 15))) if a.width == 80 else part(a, 0, a.width - 1)
    return bits.less("ult", magnitude.like(ieee.infinity(magnitude.width + 1)), magnitude)


def uninterpreted(name: str, width: int, args: Sequence[Bits]) -> Bits:
    return made("apply", width, tuple(args), 0, name)


class Operations:
    def __init__(self, description: Description, is_big_endian: bool, fuses: bool, count_bits: int) -> None:
        self.description, self.is_big_endian = description, is_big_endian
        self.count_bits = count_bits
        self.choice = -1 if fuses else 0  # where the IR may choose, as between a fused product and a rounded one

    def packed(self, lanes: Sequence[Bits]) -> Bits:
        """As a bitcast or a store sees them."""
        return join(lanes[::-1] if self.is_big_endian else lanes)

    def unpacked(self, whole: Bits, of: Type) -> tuple[Bits, ...]:
        lanes = tuple(part(whole, low, of.bits) for low in range(0, of.size, of.bits))
        return lanes[::-1] if self.is_big_endian else lanes

    def apply(self, op: str, of: Type, args: Sequence[Typed], flags: int = 0) -> tuple[Value, list[Bits]]:
        """An operation on each lane, and what has to hold for it to be defined."""
        if op in LIBRARY:
            lanes = tuple(uninterpreted(op, of.bits, each) for each in zip(*(value.lanes for _, value in args)))
            return Value(lanes, tuple(either(*each) for each in zip(*(value.poison for _, value in args)))), []
        template = templates.operation(self.description, op, element(of), tuple(element(each) for each, _ in args),
                                       flags & 3)
        results, poison, needs, others, has_choices = [], [], [], [], False
        for lane in range(max(of.lanes, 1)):
            def given(name: str, width: int) -> Bits:
                nonlocal has_choices
                if not name[0].isdigit():
                    has_choices = True
                    return constant(choice, width)
                value = args[int(name[0])][1]
                return (value.poison if name[-1] == "!" else value.lanes)[lane if len(value.lanes) > 1 else 0]

            choice = self.choice
            evaluate = templates.Evaluation(given, uninterpreted)
            results.append(self.likely(op, flags, [value.lanes[0] for _, value in args]) if not of.lanes else None)
            results[-1] = results[-1] or evaluate(template.lanes[0])
            poison.append(evaluate(template.poison[0]))
            needs += map(evaluate, template.needs)
            choice = ~self.choice
            others.append(templates.Evaluation(given, uninterpreted)(template.lanes[0]) if has_choices else results[-1])
        is_any_nan = of.kind == "f" and op not in KEEP_NANS
        return Value(tuple(results), tuple(poison), is_any_nan, (tuple(others),) * (others != results)), needs

    def likely(self, op: str, flags: int, args: list[Bits]) -> Bits | None:
        """Bits that are right unless the result is poison, and that the code is then likely to have too."""
        if op in ("shl", "lshr", "ashr") and args[0].width in (32, 64) and args[1].op != "const":
            kept = max(self.count_bits, args[0].width.bit_length() - 1)
            return bits.binary(op, args[0], resize(part(args[1], 0, kept), args[0].width))
        if op in ("udiv", "sdiv") and flags & EXACT and args[1].op == "const" and 0 < args[1].number < 1 << args[1].width - 1:
            zeros = bits.lowest_one(args[1].number)
            inverse = args[1].like(pow(args[1].number >> zeros, -1, 1 << args[1].width))
            return bits.multiply(bits.shifted("lshr" if op == "udiv" else "ashr", args[0], zeros), inverse)
        return None

    def simple(self, op: str, of: Type, *args: Value, result: Type | None = None) -> Value:
        return self.apply(op, result or of, [(of, each) for each in args])[0]

    def bitcast(self, value: Value, old: Type, new: Type) -> Value:
        order = slice(None, None, -1 if self.is_big_endian else 1)
        poison = value.poison[order]
        spread = [either(*poison[low // old.bits:(low + new.bits - 1) // old.bits + 1])
                  for low in range(0, new.size, new.bits)]
        return Value(self.unpacked(self.packed(value.lanes), new), tuple(spread[order]))

    def intrinsic(self, name: str, of: AnyType, args: Sequence[Typed], flags: int) -> Value:
        """`name` still has its types at its end."""
        words = name.removeprefix("experimental.").split(".")
        first = args[0][0] if args else I1
        values = [value for _, value in args]
        if words[0] in ("expect", "ssa", "launder", "strip", "arithmetic", "annotation"):
            return values[0]
        if words[0] in LIBRARY and isinstance(of, Type):
            return self.apply(words[0], of, args)[0]
        if words[1:3] == ["with", "overflow"]:
            test = "ult" if words[0] == "usub" else f"{words[0]}_overflow"
            return assembled([self.simple(words[0][1:], first, *values),
                              self.simple(test, first, *values, result=Type("i", 1, first.lanes))])
        if words[:2] == ["vector", "reduce"] and isinstance(of, Type):
            if flags & REASSOCIATES:
                raise Unknown("a sum of floats may be regrouped")
            lanes = [lanes_of(values[-1], lane) for lane in range(len(values[-1].lanes))]
            return reduce(lambda a, b: self.simple(REDUCTIONS[words[2]], of, a, b), values[:-1] + lanes)
        if words[:2] == ["vector", "reverse"]:
            return Value(values[0].lanes[::-1], values[0].poison[::-1])
        if words[0] == "ptrmask":
            return self.simple("and", first, *values)
        if words[:2] == ["is", "fpclass"]:
            return Value(tuple(is_in_classes(lane, values[1].lanes[0].number) for lane in values[0].lanes),
                         values[0].poison)
        if words[1:2] == ["fix"] and words[0][1:] == "mul":
            pairs = zip(values[0].lanes, values[1].lanes)
            found = [fixed_product(a, b, values[2].lanes[0].number, words[0][0] == "s") for a, b in pairs]
            poison = (either(a, b, FALSE if "sat" in words else overflows)
                      for a, b, (_, overflows) in zip(values[0].poison, values[1].poison, found))
            return Value(tuple(lane for lane, _ in found), tuple(poison))
        raise Unknown(f"the intrinsic llvm.{name} has no meaning")


def extracted(vector: Value, index: Value) -> Value:
    at = resize(index.lanes[0], max(index.lanes[0].width, 16))
    lane, poison = vector.lanes[0], TRUE
    for place, (each, bad) in enumerate(zip(vector.lanes, vector.poison)):
        is_here = equal(at, at.like(place))
        lane, poison = choose(is_here, each, lane), choose(is_here, bad, poison)
    return Value((lane,), (either(poison, index.poison[0]),))


def inserted(vector: Value, value: Value, index: Value) -> Value:
    at = resize(index.lanes[0], max(index.lanes[0].width, 16))
    is_wild = either(index.poison[0], invert(bits.less("ult", at, at.like(len(vector.lanes)))))
    tests = [equal(at, at.like(place)) for place in range(len(vector.lanes))]
    return Value(tuple(choose(test, value.lanes[0], old) for test, old in zip(tests, vector.lanes)),
                 tuple(either(is_wild, choose(test, value.poison[0], old)) for test, old in zip(tests, vector.poison)))


def shuffled(a: Value, b: Value, mask: Sequence[int]) -> Value:
    lanes, poison = a.lanes + b.lanes, a.poison + b.poison
    return Value(tuple(lanes[each] if each >= 0 else lanes[0].like(0) for each in mask),
                 tuple(poison[each] if each >= 0 else TRUE for each in mask))


def selected(condition: Value, a: Value, b: Value) -> Value:
    count = len(a.lanes) // len(condition.lanes)
    return Value(tuple(map(choose, condition.lanes * count, a.lanes, b.lanes)),
                 tuple(map(either, condition.poison * count, map(choose, condition.lanes * count, a.poison, b.poison))))


def zero(of: AnyType) -> Value:
    return plain(*(constant(0, width) for width in lane_widths(of)))


def poison_of(of: AnyType) -> Value:
    lanes = zero(of).lanes
    return Value(lanes, (TRUE,) * len(lanes))


def is_in_classes(a: Bits, classes: int) -> Bits:
    if a.width == 80:
        raise Unknown("the classes of x87's floats have no meaning")
    size = ieee.fraction_bits(a.width)
    fraction, exponent, is_negative = part(a, 0, size), part(a, size, a.width - 1 - size), bits.sign(a)
    is_whole, is_least, is_most = (equal(fraction, fraction.like(0)), equal(exponent, exponent.like(0)),
                                   equal(exponent, exponent.like(-1)))
    kinds = [both(is_most, is_whole), both(invert(is_most), invert(is_least)), both(is_least, invert(is_whole)),
             both(is_least, is_whole)]
    tests = [both(is_nan(a), invert(bits.sign(fraction))), both(is_nan(a), bits.sign(fraction)),
             *(both(is_negative, each) for each in kinds), *(both(invert(is_negative), each) for each in kinds[::-1])]
    return either(*(test for bit, test in enumerate(tests) if classes >> bit & 1))


def fixed_product(a: Bits, b: Bits, scale: int, is_signed: bool) -> tuple[Bits, Bits]:
    """Rounded down and saturated, and whether it had to be."""
    extend = bits.sign_resize if is_signed else resize
    exact = bits.shifted("ashr" if is_signed else "lshr", bits.multiply(extend(a, 2 * a.width), extend(b, 2 * a.width)),
                         scale)
    low = part(exact, 0, a.width)
    fits = equal(extend(low, exact.width), exact)
    least = a.like(1 << a.width - 1)
    return choose(fits, low, choose(bits.sign(exact), least, invert(least)) if is_signed else a.like(-1)), invert(fits)
