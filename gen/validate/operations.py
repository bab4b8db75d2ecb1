"""The IR's operations that have no effect. Most have their meanings in rules/operations.tess."""

from typing import Sequence

from ..language.description import Description
from ..language.values import Type
from ..semantics import ieee
from . import bits, templates
from .bits import TRUE, Bits, choose, constant, either, equal, invert, join, made, part, resize
from .record import AnyType, leaves
from .state import Value, plain

I1 = Type("i", 1)
Typed = tuple[Type, Value]
# The C library computes these, so all that is known is that equal operands give equal results.
LIBRARY = frozenset("""pow atan2 sin cos tan asin acos atan sinh cosh tanh exp exp2 exp10 log log2 log10 frem powi
                       ldexp""".split())
KEEP_NANS = frozenset(("fneg", "fabs", "copysign", "select"))
EXACT = 1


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


def is_zero(a: Bits) -> Bits:
    """Of a float."""
    return equal(part(a, 0, a.width - 1), constant(0, a.width - 1))


def is_valid_x87(a: Bits) -> Bits:
    """Its leading bit agrees with its exponent."""
    return equal(part(a, 63, 1), invert(equal(part(a, 64, 15), constant(0, 15))))


def with_one_nan(a: Bits) -> Bits:
    return choose(is_nan(a), a.like(0x7FFFC << 60 if a.width == 80 else ieee.nan(a.width)), a)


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
            return self.from_library(op, of, args), []
        template = templates.operation(self.description, op, element(of), tuple(element(each) for each, _ in args),
                                       flags & 3)
        results, poison, needs, others, has_choices = [], [], list[Bits](), [], False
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
            likely = None if of.lanes else self.likely(op, flags, [value.lanes[0] for _, value in args])
            results.append(likely or evaluate(template.lanes[0]))
            poison.append(evaluate(template.poison[0]))
            needs += map(evaluate, template.needs)
            choice = ~self.choice
            others.append(templates.Evaluation(given, uninterpreted)(template.lanes[0]) if has_choices else results[-1])
        is_any_nan = of.kind == "f" and op not in KEEP_NANS
        return Value(tuple(results), tuple(poison), is_any_nan, (tuple(others),) * (others != results)), needs

    def from_library(self, op: str, of: Type, args: Sequence[Typed], part_name: str = "") -> Value:
        """It has nothing for halves, which go through floats."""
        first = args[0][0]
        if first.bits == 16:
            wide = Type("f", 32, first.lanes)
            widened = [(wide, self.simple("fpext", first, value, result=wide)) if kind.kind == "f" else (kind, value)
                       for kind, value in args]
            value = self.from_library(op, wide if of.kind == "f" else of, widened, part_name)
            return self.simple("fptrunc", wide, value, result=of) if of.kind == "f" else value
        count = max(of.lanes, 1)
        columns = [[with_one_nan(lane) if kind.kind == "f" else lane for lane in value.lanes]
                   * (count // len(value.lanes))
                   for kind, value in args]
        poison = (value.poison * (count // len(value.lanes)) for _, value in args)
        return Value(tuple(uninterpreted(op + part_name, of.bits, each) for each in zip(*columns)),
                     tuple(either(*each) for each in zip(*poison)), of.kind == "f")

    def folded(self, op: str, of: Type, vector: Value) -> Value:
        """By an operation whose order does not matter. Halves are taken, as the code is likely to do."""
        lanes = [lanes_of(vector, lane) for lane in range(len(vector.lanes))]
        while (half := len(lanes) // 2) > 0:
            lanes = [self.simple(op, of, a, b) for a, b in zip(lanes[:half], lanes[half:])] + lanes[2 * half:]
        return lanes[0]

    def likely(self, op: str, flags: int, args: list[Bits]) -> Bits | None:
        """Bits that are right unless the result is poison, and that the code is then likely to have too."""
        if op in ("shl", "lshr", "ashr") and args[0].width in (32, 64) and args[1].op != "const":
            kept = max(self.count_bits, args[0].width.bit_length() - 1)
            return bits.binary(op, args[0], resize(part(args[1], 0, kept), args[0].width))
        if (op in ("udiv", "sdiv") and flags & EXACT and args[1].op == "const"
                and 0 < args[1].number < 1 << args[1].width - 1):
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
