"""Bit-vector expressions in a normal form, so that most equal values are the same object and need no solver.

Every identity here is trusted, and tests/validate/bits_test.py checks them on random expressions. The form is not
unique: two different objects may still be equal. A truth value has one bit.

    const, var    `number` is the value, or how many low bits are known to be zero
    sum           `number` plus each operand times its entry in `detail`
    slice         of the operand, from bit `number`. Masks and shifts by constants become slices and joins
    join          the operands side by side, from the least significant
    fill          copies of one bit
    and, or, xor  of any number of operands. A complement is an xor, and an `or` of truth values is an `and`
    region        all memory around an address, as one very wide value. Only slices of it occur: see memory.py
    apply         an uninterpreted function, named by `detail`

The others are those of gen/semantics/terms.py.
"""

import itertools
from typing import Any, Iterable, Sequence

from ..language.values import wrap
from ..semantics import ieee, terms

SERIALS = itertools.count(1)
BITWISE = ("and", "or", "xor")
MOST_RUNS = 5  # a mask with more stays a mask


class Bits:
    __slots__ = ("op", "width", "args", "number", "detail", "serial", "atoms", "sample")

    def __init__(self, op: str, width: int, args: tuple["Bits", ...], number: int, detail: Any) -> None:
        self.op, self.width, self.args, self.number, self.detail = op, width, args, number, detail
        self.serial = 0 if op == "const" else next(SERIALS)
        self.atoms: frozenset[Any] | None = None  # these two are kept for traversal.py
        self.sample: int | None = None

    def like(self, number: int) -> "Bits":
        return constant(number, self.width)

    def __repr__(self) -> str:
        return self.text(5)

    def text(self, depth: int) -> str:
        if self.op in ("const", "var"):
            return str(wrap(self.number, self.width) if self.op == "const" else self.detail)
        if self.op == "slice" and self.args[0].op == "region":
            return f"load{self.width}({self.args[0].args[1].text(depth - 1)}; {wrap(self.number, 68) / 8})"
        if self.op == "sum" and depth > 0:
            addends = (f"{wrap(factor, self.width)} * {arg.text(depth - 1)}"
                       for arg, factor in zip(self.args, self.detail))
            return f"({' + '.join(addends)} + {wrap(self.number, self.width)})"
        operands = ", ".join(arg.text(depth - 1) for arg in self.args) if depth > 0 else "..."
        more = "".join(f"; {each}" for each in (self.number, self.detail) if each)
        return f"{self.op}{self.width if self.op != 'region' else ''}({operands}{more})"


MADE: dict[tuple[Any, ...], Bits] = {}
CONSTANTS: dict[tuple[int, int], Bits] = {}
SLICES: dict[tuple[Bits, int, int], Bits] = {}
WHOLES: dict[Bits, list[tuple[Bits, int]]] = {}  # what a bitwise operation was sliced from, and where


def forget() -> None:
    """Frees all expressions but the constants. What follows then does not depend on what went before."""
    global SERIALS
    SERIALS = itertools.count(1)
    MADE.clear()
    SLICES.clear()
    WHOLES.clear()


def made(op: str, width: int, args: tuple[Bits, ...], number: int = 0, detail: Any = None) -> Bits:
    key = (op, width, args, number, detail)
    return MADE.get(key) or MADE.setdefault(key, Bits(op, width, args, number, detail))


def constant(number: int, width: int) -> Bits:
    key = (number & (1 << width) - 1, width)
    return CONSTANTS.get(key) or CONSTANTS.setdefault(key, Bits("const", width, (), key[0], None))


def variable(name: str, width: int, low_zeros: int = 0) -> Bits:
    """A new one each time."""
    return Bits("var", width, (), low_zeros, name)


TRUE, FALSE = constant(1, 1), constant(0, 1)


def serial(a: Bits) -> int:
    return a.serial


def lowest_one(number: int) -> int:
    return (number & -number).bit_length() - 1


def is_ones(a: Bits) -> bool:
    return a.op == "const" and a.number + 1 == 1 << a.width


def is_zero(a: Bits) -> bool:
    return a.op == "const" and a.number == 0


def complemented(a: Bits) -> Bits | None:
    """What `a` is the complement of, if it is written so."""
    if a.op != "xor" or not is_ones(a.args[-1]):
        return None
    return a.args[0] if len(a.args) == 2 else made("xor", a.width, a.args[:-1])


# Slices and joins.

def parts_of(a: Bits) -> Sequence[Bits]:
    if a.op == "join":
        return a.args
    if a.op == "sum" and len(a.args) == 1 and a.detail[0].bit_count() == 1 and a.number < a.detail[0]:
        shift = lowest_one(a.detail[0])
        return (constant(a.number, shift), *parts_of(part(a.args[0], 0, a.width - shift)))
    return (a,)


def part(a: Bits, low: int, width: int) -> Bits:
    if width == a.width:
        return a
    if a.op == "const":
        return constant(a.number >> low, width)
    key = (a, low, width)
    return SLICES.get(key) or SLICES.setdefault(key, new_part(a, low, width))


def new_part(a: Bits, low: int, width: int) -> Bits:
    assert 0 <= low and 0 < width and low + width <= a.width
    op = a.op
    if op == "slice":
        return part(a.args[0], a.number + low, width)
    if op == "fill":
        return fill(a.args[0], width)
    if op == "var" and low + width <= a.number:
        return constant(0, width)
    if len(parts := parts_of(a)) > 1:
        kept, start = [], 0
        for each in parts:
            first, end = max(low, start), min(low + width, start + each.width)
            if first < end:
                kept.append(part(each, first - start, end - first))
            start += each.width
        return join(kept)
    if op in BITWISE:
        result = bitwise(op, [part(arg, low, width) for arg in a.args])
        WHOLES.setdefault(result, []).append((a, low))
        return result
    if op == "ite":
        result = choose(a.args[0], part(a.args[1], low, width), part(a.args[2], low, width))
        WHOLES.setdefault(result, []).append((a, low))
        return result
    if op in ("sum", "mul") and low + width < a.width:
        if low:
            return part(part(a, 0, low + width), low, width)
        if op == "mul":
            return multiply(part(a.args[0], 0, width), part(a.args[1], 0, width))
        return combined([(part(arg, 0, width), factor) for arg, factor in zip(a.args, a.detail)], a.number, width)
    if op == "sdiv" and low == 0 and all(signed_width(arg) <= width for arg in a.args):
        return binary(op, part(a.args[0], 0, width), part(a.args[1], 0, width))
    return made("slice", width, (a,), low)


def sign(a: Bits) -> Bits:
    return part(a, a.width - 1, 1)


def fill(bit: Bits, width: int) -> Bits:
    if bit.op == "const":
        return constant(-bit.number, width)
    return bit if width == 1 else made("fill", width, (bit,))


def merged(lower: Bits, upper: Bits) -> Bits | None:
    """Two neighbouring parts as one."""
    width = lower.width + upper.width
    if upper.op == "const":
        return constant(upper.number << lower.width | lower.number, width) if lower.op == "const" else None
    if lower.op == "const":
        return None
    bit = upper.args[0] if upper.op == "fill" else upper
    if bit is (lower.args[0] if lower.op == "fill" else lower) and bit.width == 1:
        return fill(bit, width)
    for whole, low in [(upper.args[0], upper.number)] if upper.op == "slice" else WHOLES.get(upper, []):
        if low >= lower.width and part(whole, low - lower.width, lower.width) is lower:
            both = part(whole, low - lower.width, width)
            if both.op != "join":
                return both
    return None


def join(parts: Iterable[Bits]) -> Bits:
    """The first part is the least significant."""
    kept: list[Bits] = []
    for whole in parts:
        for each in parts_of(whole):
            while kept and (both := merged(kept[-1], each)):
                kept.pop()
                each = both
            kept.append(each)
    if len(kept) == 1:
        return kept[0]
    width, first, last = sum(each.width for each in kept), kept[0], kept[-1]
    if (len(kept) == 2 and first.op == "const" and last.op == "slice" and last.number == 0
            and last.args[0].op == "var" and last.args[0].width >= width):
        return made("sum", width, (part(last.args[0], 0, width),), first.number, (1 << first.width,))
    return made("join", width, tuple(kept))


def resize(a: Bits, width: int) -> Bits:
    return part(a, 0, width) if width <= a.width else join((a, constant(0, width - a.width)))


def sign_resize(a: Bits, width: int) -> Bits:
    return part(a, 0, width) if width <= a.width else join((a, fill(sign(a), width - a.width)))


def unsigned_width(a: Bits) -> int:
    """It is the zero extension of so many bits."""
    if a.op == "const":
        return max(a.number.bit_length(), 1)
    if a.op == "join" and (top := a.args[-1]).op == "const":
        return a.width - top.width + top.number.bit_length()
    return a.width


def signed_width(a: Bits) -> int:
    if a.op == "const":
        return (~a.number & (1 << a.width) - 1 if a.number >> a.width - 1 else a.number).bit_length() + 1
    if a.op == "fill":
        return 1
    if a.op == "join" and (top := a.args[-1]).op == "fill":
        return a.width - top.width + (sign(a.args[-2]) is not top.args[0])
    return min(unsigned_width(a) + 1, a.width)


def low_zeros(a: Bits) -> int:
    if a.op == "var":
        return a.number
    if a.op in ("const", "join"):
        first = a.args[0] if a.args else a
        return lowest_one(first.number | 1 << first.width) if first.op == "const" else low_zeros(first)
    if a.op == "sum":
        most = [low_zeros(arg) + lowest_one(factor) for arg, factor in zip(a.args, a.detail)]
        return min(*most, lowest_one(a.number | 1 << a.width))
    return 0


# Sums.

def scaled(parts: Sequence[Bits], width: int) -> Bits:
    """Widens bits whose upper neighbours do not matter, always in the same way."""
    top, more = parts[-1], width - sum(each.width for each in parts)
    if top.op == "fill":
        return join((*parts, fill(top.args[0], more)))
    if top.op == "slice" and top.args[0].op in ("var", "region") and top.number + top.width + more <= top.args[0].width:
        return join((*parts[:-1], part(top.args[0], top.number, top.width + more)))
    return join((*parts, constant(0, more)))


def combined(addends: list[tuple[Bits, int]], number: int, width: int) -> Bits:
    """The sum of `number` and of each operand times its factor."""
    mask = (1 << width) - 1
    factors: dict[Bits, int] = {}
    while addends:
        a, factor = addends.pop()
        if a.op == "const":
            number += a.number * factor
        elif a.op == "sum":
            number += a.number * factor
            for arg, inner in zip(a.args, a.detail):
                factors[arg] = factors.get(arg, 0) + inner * factor
        elif a.op == "join" and (first := a.args[0]).op == "const":
            number += first.number * factor
            addends.append((scaled(a.args[1:], width), factor << first.width))
        elif a.op == "fill":
            addends.append((resize(a.args[0], width), -factor))
        elif a.op == "xor" and (inner := complemented(a)):
            number -= factor
            addends.append((inner, -factor))
        else:
            factors[a] = factors.get(a, 0) + factor
    number &= mask
    args = sorted((arg for arg, factor in factors.items() if factor & mask), key=serial)
    if not args:
        return constant(number, width)
    if width == 1:
        return bitwise("xor", [*args, constant(number, 1)])
    if len(args) == 1:
        only, factor = args[0], factors[args[0]] & mask
        if factor == 1 and number == 0:
            return only
        if factor == mask and number == mask:
            return invert(only)
        if factor == mask and number == 0 and unsigned_width(only) == 1:
            return fill(part(only, 0, 1), width)
        if only.op in ("join", "slice") and factor.bit_count() == 1 and number < factor:
            return join((constant(number, lowest_one(factor)), part(only, 0, width - lowest_one(factor))))
    return made("sum", width, tuple(args), number, tuple(factors[arg] & mask for arg in args))


def add(a: Bits, b: Bits) -> Bits:
    return plus(a, b.number) if b.op == "const" else combined([(a, 1), (b, 1)], 0, a.width)


def plus(a: Bits, number: int) -> Bits:
    return combined([(a, 1)], number, a.width) if number else a


def subtract(a: Bits, b: Bits) -> Bits:
    return plus(a, -b.number) if b.op == "const" else combined([(a, 1), (b, -1)], 0, a.width)


def displaced(a: Bits) -> tuple[Bits, int]:
    """As another value plus a constant."""
    first = a.args[0] if a.op == "join" else a
    number = first.number if first.op in ("const", "sum") else 0
    return plus(a, -number), wrap(number, a.width)


def factored(a: Bits) -> tuple[Bits, int]:
    return (a.args[0], a.detail[0]) if a.op == "sum" and len(a.args) == 1 and a.number == 0 else (a, 1)


def multiply(a: Bits, b: Bits) -> Bits:
    if a.op == "const" or b.op == "const":
        return combined([(a, b.number) if b.op == "const" else (b, a.number)], 0, a.width)
    for one, other in ((a, b), (b, a)):
        if one.op == "sum" and one.number:
            return combined([(multiply(plus(one, -one.number), other), 1), (other, one.number)], 0, a.width)
    if a.width == 1:
        return bitwise("and", [a, b])
    (a, first), (b, second) = factored(a), factored(b)
    return combined([(made("mul", a.width, tuple(sorted((a, b), key=serial))), first * second)], 0, a.width)


# Logic.

def invert(a: Bits) -> Bits:
    if a.op == "const":
        return constant(~a.number, a.width)
    if a.op in ("eq", "ult", "slt"):
        return made("xor", 1, (a, TRUE))
    return complemented(a) or bitwise("xor", [a, a.like(-1)])


def both(*conditions: Bits) -> Bits:
    return bitwise("and", list(conditions)) if conditions else TRUE


def either(*conditions: Bits) -> Bits:
    return bitwise("or", list(conditions)) if conditions else FALSE


def runs_of(number: int, width: int) -> set[int]:
    changes = (number ^ number >> 1) & (1 << width - 1) - 1
    return {at + 1 for at in range(width - 1) if changes >> at & 1} if changes.bit_count() < MOST_RUNS else set()


def bitwise(op: str, operands: list[Bits]) -> Bits:
    width = operands[0].width
    mask = (1 << width) - 1
    neutral = number = mask if op == "and" else 0
    found: dict[Bits, None] = {}
    for operand in operands:
        for a in operand.args if operand.op == op else (operand,):
            if a.op == "const":
                number = terms.UNSIGNED_FOLDS[op](number, a.number)
            elif op == "xor" and a in found:
                del found[a]
            else:
                found[a] = None
    if not found or (op != "xor" and number == mask ^ neutral):
        return constant(number, width)
    args = sorted(found, key=serial)
    if len(args) == 1 and number == neutral:
        return args[0]
    if op != "xor" and any(complemented(arg) in found for arg in args):
        return constant(~neutral, width)
    if width == 1 and op == "or":
        return invert(bitwise("and", [invert(arg) for arg in args]))
    if width == 1 and op == "and" and len(args) == 2 and (order := strict_order(*args) or strict_order(*args[::-1])):
        return order
    if width > 1 and (simpler := by_parts(op, args, number, neutral)):
        return simpler
    return made(op, width, (*args, *([constant(number, width)] if number != neutral else [])))


def by_parts(op: str, args: list[Bits], number: int, neutral: int) -> Bits | None:
    width = args[0].width
    if len(args) == 1 and (only := args[0]).op in ("sum", "var"):
        base, offset = displaced(only)
        if (number ^ neutral) >> low_zeros(base) == 0:  # it changes only the constant
            return plus(base, terms.UNSIGNED_FOLDS[op](offset & (1 << width) - 1, number))
        if op == "xor" and number + 1 == 1 << width:
            return combined([(only, -1)], -1, width) if only.op == "sum" and displaced(only)[0].op == "sum" else None
    if all(arg.op == "fill" for arg in args) and number in (0, (1 << width) - 1):
        return fill(bitwise(op, [*(arg.args[0] for arg in args), constant(number, 1)]), width)
    cuts = runs_of(number, width) if op != "xor" else set()
    for arg in args:
        if len(parts := parts_of(arg)) > 1 and (len(args) > 1 or op != "xor" or arg.op == "join"):
            cuts.update(itertools.accumulate(each.width for each in parts[:-1]))
    if not cuts:
        return None
    edges = [0, *sorted(cuts), width]
    return join(bitwise(op, [part(arg, low, end - low) for arg in (*args, constant(number, width))])
                for low, end in itertools.pairwise(edges))


def strict_order(differ: Bits, order: Bits) -> Bits | None:
    """Where two values differ, `not less` is `greater`. Flags say it in the long way."""
    if not (same := complemented(differ)) or same.op != "eq":
        return None
    test = complemented(order) or order
    if test.op in ("ult", "slt"):
        op, (a, b) = test.op, test.args
    elif test.op == "slice" and test.number + 1 == test.args[0].width:
        op, a, b = "slt", test.args[0], test.args[0].like(0)
    elif test.op == "slice" and is_zero(same.args[1]) and sign(same.args[0]) is test:
        op, a, b = "slt", same.args[0], same.args[1]
    else:
        return None
    if equal(a, b) is not same:
        return None
    return order if test is order else less(op, b, a)


def choose(condition: Bits, a: Bits, b: Bits) -> Bits:
    if condition.op == "const" or a is b:
        return a if condition.number else b
    if opposite := complemented(condition):
        condition, a, b = opposite, b, a
    if a.op == "ite" and a.args[0] is condition:
        return choose(condition, a.args[1], b)
    if b.op == "ite" and b.args[0] is condition:
        return choose(condition, a, b.args[2])
    if a.width == 1 and a.op == "const":
        return either(condition, b) if a.number else both(invert(condition), b)
    if a.width == 1 and b.op == "const":
        return either(invert(condition), a) if b.number else both(condition, a)
    if a.op == b.op == "const" and {a.number, b.number} in ({0, 1}, {0, (1 << a.width) - 1}):
        bit = condition if a.number else invert(condition)
        return resize(bit, a.width) if a.number | b.number == 1 else fill(bit, a.width)
    if (needed := max(unsigned_width(a), unsigned_width(b))) < a.width and "join" in (a.op, b.op):
        return resize(choose(condition, part(a, 0, needed), part(b, 0, needed)), a.width)
    return made("ite", a.width, (condition, a, b))


# Comparisons.

def equal(a: Bits, b: Bits) -> Bits:
    if a is b:
        return TRUE
    if a.op == "const":
        a, b = b, a
    if a.op == "const":
        return FALSE
    if a.width == 1:
        return bitwise("xor", [a, b, TRUE])
    if b.op == "const" and (simpler := equals_number(a, b)):
        return simpler
    needed = min(max(unsigned_width(a), unsigned_width(b)), max(signed_width(a), signed_width(b)))
    if needed < a.width:
        return equal(part(a, 0, needed), part(b, 0, needed))
    difference, offset = displaced(subtract(a, b))
    if difference.op == "const":
        return constant(offset == 0, 1)
    if difference.op == "sum" and difference.detail[0] > 1 << a.width - 1:
        difference, offset = subtract(a.like(0), difference), -offset
    number = a.like(-offset)
    return equals_number(difference, number) or made("eq", 1, (difference, number))


def equals_number(a: Bits, b: Bits) -> Bits | None:
    if a.op == "fill":
        return equal(a.args[0], sign(b)) if signed_width(b) == 1 else FALSE
    if a.op == "join":
        if (needed := signed_width(a)) < a.width and a.args[-1].op == "fill":
            return equal(part(a, 0, needed), part(b, 0, needed)) if signed_width(b) <= needed else FALSE
        starts = itertools.accumulate((each.width for each in a.args), initial=0)
        return both(*(equal(each, part(b, low, each.width)) for each, low in zip(a.args, starts)))
    if a.op == "ite" and "const" in (a.args[1].op, a.args[2].op):
        return choose(a.args[0], equal(a.args[1], b), equal(a.args[2], b))
    if a.op == "xor" and len(a.args) == 2 and (b.number == 0 or a.args[1].op == "const"):
        return equal(a.args[0], bitwise("xor", [a.args[1], b]))
    if a.op == "or" and b.number == 0:
        return both(*(equal(arg, b) for arg in a.args))
    return None


def less(op: str, a: Bits, b: Bits) -> Bits:
    """`op` is ult or slt."""
    width = a.width
    least = 0 if op == "ult" else 1 << width - 1
    if a is b or b is a.like(least) or a is a.like(least - 1):
        return FALSE
    if a.op == b.op == "const":
        return constant(a.number ^ least < b.number ^ least, 1)
    if a.op == "const":
        return invert(less(op, b, plus(a, 1)))
    if b is a.like(least + 1):
        return equal(a, a.like(least))
    if b is a.like(least - 1):
        return invert(equal(a, b))
    if (needed := max(unsigned_width(a), unsigned_width(b))) < width:
        if b.op == "const" and unsigned_width(a) < needed:
            return TRUE
        return less("ult", part(a, 0, needed), part(b, 0, needed))
    if op == "slt" and is_zero(b):
        return sign(a)
    if (needed := max(signed_width(a), signed_width(b))) < width:
        return less(op, part(a, 0, needed), part(b, 0, needed))
    return made(op, 1, (a, b))


# The rest.

def shifted(op: str, a: Bits, count: int) -> Bits:
    count = min(count, a.width)
    if op == "shl":
        return combined([(a, 1 << count)], 0, a.width) if a.op in ("sum", "mul") or not count else (
            a.like(0) if count == a.width else left_shifted(a, count))
    if op == "ashr":
        count = min(count, a.width - 1)
        return sign_resize(part(a, count, a.width - count), a.width)
    return resize(part(a, count, a.width - count), a.width) if count < a.width else a.like(0)


def left_shifted(a: Bits, count: int) -> Bits:
    if a.op in ("join", "const", "fill"):
        return join((constant(0, count), part(a, 0, a.width - count)))
    return combined([(a, 1 << count)], 0, a.width)


def binary(op: str, a: Bits, b: Bits) -> Bits:
    if op in BITWISE:
        return bitwise(op, [a, b])
    if op in ARITHMETIC:
        return ARITHMETIC[op](a, b)
    if op in ("ult", "slt"):
        return less(op, a, b)
    if b.op == "const" and op in ("shl", "lshr", "ashr"):
        return shifted(op, a, b.number)
    if a.op == b.op == "const":
        return a.like(terms.binary(op, terms.constant(a.number, a.width), terms.constant(b.number, b.width)).number)
    if op in ("urem", "srem"):
        return subtract(a, multiply(binary(op[0] + "div", a, b), b))
    if op == "udiv" and b.op == "const" and b.number:
        if zeros := lowest_one(b.number):
            return binary(op, shifted("lshr", a, zeros), b.like(b.number >> zeros))
        if b.number == 1 or b.number >> unsigned_width(a):
            return a if b.number == 1 else a.like(0)
    if op == "sdiv" and b.op == "const" and b.number.bit_count() == 1 and 0 < lowest_one(b.number) < a.width - 1:
        return shifted("ashr", add(a, resize(fill(sign(a), lowest_one(b.number)), a.width)), lowest_one(b.number))
    if op == "sdiv" and b.op == "const" and 0 < b.number < 1 << (needed := signed_width(a)) - 1 and needed < a.width:
        return sign_resize(binary(op, part(a, 0, needed), part(b, 0, needed)), a.width)
    if op == "udiv" and (needed := max(unsigned_width(a), unsigned_width(b))) < a.width:
        quotient = resize(binary(op, part(a, 0, needed), part(b, 0, needed)), a.width)
        return choose(equal(b, b.like(0)), a.like(-1), quotient)
    return made(op, a.width, (a, b))


ARITHMETIC = {"add": add, "sub": subtract, "mul": multiply, "eq": equal}


def floating(op: str, width: int, args: Sequence[Bits], mode: str) -> Bits:
    if all(arg.op == "const" for arg in args):
        known = (terms.constant(arg.number, arg.width) for arg in args)
        return constant(terms.floating(op, width, *known, mode=mode).number, width)
    if op == args[0].op == "fconvert" and (old := args[0].args[0]).width == width < args[0].width:
        magnitude = part(old, 0, width - 1)  # widening is exact, so narrowing undoes it
        return choose(less("ult", magnitude.like(ieee.infinity(width)), magnitude), old.like(ieee.nan(width)), old)
    if op in ("fadd", "fmul", "fma"):
        args = [*sorted(args[:2], key=serial), *args[2:]]
    return made(op, width, tuple(args), 0, mode)


def rebuilt(a: Bits, args: Sequence[Bits]) -> Bits:
    """The same operation on other operands."""
    op = a.op
    if op == "sum":
        return combined(list(zip(args, a.detail)), a.number, a.width)
    if op == "slice":
        return part(args[0], a.number, a.width)
    if op == "join":
        return join(args)
    if op == "fill":
        return fill(args[0], a.width)
    if op in BITWISE:
        return bitwise(op, list(args))
    if op == "ite":
        return choose(*args)
    if op in terms.FLOAT_OPS:
        return floating(op, a.width, args, a.detail)
    if op in terms.UNSIGNED_FOLDS or op in terms.SIGNED_FOLDS:
        return binary(op, *args)
    return made(op, a.width, tuple(args), a.number, a.detail)
