"""Bit-vector terms, with the operators of SMT-LIB. A truth value is a term of one bit, and a float is its bit pattern.

Equal terms are the same object. Making a term folds constants and drops plain identities, so a term over constants is
a constant: that is also how terms are evaluated.

Every identity here is trusted: it has to hold for all values at every width, since a goal that folds to true never
reaches the solver. Division by zero and shifts past the width give what SMT-LIB says; making them undefined or poison
is up to the meanings. A variable is known by its name and width alone, so two unknowns must never share those.
"""

import operator
from fractions import Fraction
from typing import Callable, Iterable, Mapping

from ..language.values import wrap
from . import ieee


class Term:
    __slots__ = ("op", "width", "args", "number", "name")

    def __init__(self, op: str, width: int, args: tuple["Term", ...], number: int, name: str) -> None:
        self.op, self.width, self.args = op, width, args
        self.number = number  # a constant's value, or the lowest bit of an extract
        self.name = name  # of a variable, or of a rounding mode

    @property
    def is_constant(self) -> bool:
        return self.op == "const"

    def __and__(self, other: "Term") -> "Term":
        return binary("and", self, other)

    def __or__(self, other: "Term") -> "Term":
        return binary("or", self, other)

    def __xor__(self, other: "Term") -> "Term":
        return binary("xor", self, other)

    def __add__(self, other: "Term") -> "Term":
        return binary("add", self, other)

    def __sub__(self, other: "Term") -> "Term":
        return binary("sub", self, other)

    def __invert__(self) -> "Term":
        return self ^ self.like(-1)

    def like(self, number: int) -> "Term":
        return constant(number, self.width)


INTERNED: dict[tuple[str, int, tuple[Term, ...], int, str], Term] = {}


def interned(op: str, width: int, args: tuple[Term, ...] = (), number: int = 0, name: str = "") -> Term:
    key = (op, width, args, number, name)
    return INTERNED.get(key) or INTERNED.setdefault(key, Term(*key))


def constant(number: int, width: int) -> Term:
    return interned("const", width, (), number & (1 << width) - 1)


def variable(name: str, width: int) -> Term:
    return interned("var", width, name=name)


TRUE, FALSE = constant(1, 1), constant(0, 1)


def signed_quotient(a: int, b: int) -> int:
    if not b:
        return 1 if a < 0 else -1
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


UNSIGNED_FOLDS: dict[str, Callable[[int, int], int]] = {
    "add": operator.add, "sub": operator.sub, "mul": operator.mul, "and": operator.and_, "or": operator.or_,
    "xor": operator.xor, "eq": operator.eq, "ult": operator.lt, "udiv": lambda a, b: a // b if b else -1,
    "urem": lambda a, b: a % b if b else a, "shl": lambda a, b: a << b if b < 1024 else 0,
    "lshr": lambda a, b: a >> min(b, 1024)}
SIGNED_FOLDS: dict[str, Callable[[int, int], int]] = {
    "slt": operator.lt, "sdiv": signed_quotient, "srem": lambda a, b: a - signed_quotient(a, b) * b,
    "ashr": lambda a, b: a >> (min(b, 1024) if b >= 0 else 1024)}
COMPARISONS = ("eq", "ult", "slt")
COMMUTATIVE = ("add", "mul", "and", "or", "xor", "eq", "fadd", "fmul")
FLOAT_FOLDS: dict[str, Callable[..., int]] = {
    "fadd": ieee.add, "fmul": ieee.multiply, "fdiv": ieee.divide, "fma": ieee.fused, "fsqrt": ieee.square_root}
FLOAT_OPS = (*FLOAT_FOLDS, "fround", "fconvert", "itof", "ftoi")


def binary(op: str, a: Term, b: Term) -> Term:
    assert a.width == b.width, f"{op} of {a.width} and {b.width} bits"
    width = 1 if op in COMPARISONS else a.width
    if a.op == "const":
        if b.op == "const":
            return constant(UNSIGNED_FOLDS[op](a.number, b.number) if op in UNSIGNED_FOLDS
                            else SIGNED_FOLDS[op](wrap(a.number, a.width), wrap(b.number, a.width)), width)
        if op in COMMUTATIVE:
            a, b = b, a
    if b.op == "const" and (simpler := with_constant(op, a, b)):
        return simpler
    if a is b and op in ("and", "or", "xor", "sub", *COMPARISONS):
        return a if op in ("and", "or") else constant(op == "eq", width)
    if op in ("eq", "sub") and (left := displaced(a))[0] is (right := displaced(b))[0]:
        return binary(op, a.like(left[1]), a.like(right[1]))
    return interned(op, width, (a, b))


def with_constant(op: str, a: Term, b: Term) -> Term | None:
    if b.number == 0 and op in ("add", "sub", "or", "xor", "shl", "lshr", "ashr", "and", "mul"):
        return b if op in ("and", "mul") else a
    if b is b.like(-1) and op in ("and", "or"):
        return a if op == "and" else b
    if op == "mul" and b.number == 1:
        return a
    if op == "urem" and b.number.bit_count() == 1:
        return a & b.like(b.number - 1)
    if op in ("add", "xor") and a.op == op and a.args[1].is_constant:
        return binary(op, a.args[0], binary(op, a.args[1], b))
    if op == "eq" and a.width == 1:
        return a if b.number else ~a
    if op == "eq" and a.op == "concat" and a.args[0].is_constant:
        high, low = a.args
        return equal(high, extract(b, low.width, high.width)) & equal(low, extract(b, 0, low.width))
    return None


def displaced(term: Term) -> tuple[Term, int]:
    """A term as another plus a constant."""
    return (term.args[0], term.args[1].number) if term.op == "add" and term.args[1].is_constant else (term, 0)


def equal(a: Term, b: Term) -> Term:
    return binary("eq", a, b)


def below(a: Term, b: Term) -> Term:
    return binary("ult", a, b)


def nonzero(a: Term) -> Term:
    return ~equal(a, a.like(0))


def choose(condition: Term, a: Term, b: Term) -> Term:
    assert condition.width == 1 and a.width == b.width
    if condition.is_constant or a is b:
        return a if condition.number else b
    return condition if (a, b) == (TRUE, FALSE) else interned("ite", a.width, (condition, a, b))


def all_of(terms: Iterable[Term]) -> Term:
    result = TRUE
    for term in dict.fromkeys(terms):
        result &= term
    return result


def any_of(terms: Iterable[Term]) -> Term:
    result = FALSE
    for term in dict.fromkeys(terms):
        result |= term
    return result


def extract(a: Term, low: int, width: int) -> Term:
    assert 0 <= low and 0 < width and low + width <= a.width
    if width == a.width:
        return a
    if a.op == "const":
        return constant(a.number >> low, width)
    if a.op == "extract":
        return extract(a.args[0], a.number + low, width)
    if a.op == "sext" and low + width <= a.args[0].width:
        return extract(a.args[0], low, width)
    if a.op == "sext" and low == 0:
        return sign_resize(a.args[0], width)
    if a.op == "concat":
        upper, lower = a.args
        if low >= lower.width:
            return extract(upper, low - lower.width, width)
        kept = min(width, lower.width - low)
        return join([extract(lower, low, kept), *([extract(upper, 0, width - kept)] if kept < width else [])])
    if a.op in ("and", "or", "xor") or (low == 0 and a.op in ("add", "sub", "mul")):
        return narrowed(a, low, width)
    if low == 0 and a.op == "shl" and a.args[1].is_constant and a.args[1].number < width:
        return narrowed(a, low, width)
    return interned("extract", width, (a,), low)


NARROWED: dict[tuple[Term, int, int], Term] = {}


def narrowed(a: Term, low: int, width: int) -> Term:
    if (key := (a, low, width)) not in NARROWED:
        NARROWED[key] = binary(a.op, extract(a.args[0], low, width), extract(a.args[1], low, width))
    return NARROWED[key]


def concat(upper: Term, lower: Term) -> Term:
    width = upper.width + lower.width
    if upper.op == lower.op == "const":
        return constant(upper.number << lower.width | lower.number, width)
    if upper.op == lower.op == "extract" and upper.args == lower.args and upper.number == lower.number + lower.width:
        return extract(upper.args[0], lower.number, width)
    if upper.is_constant and lower.op == "concat" and lower.args[0].is_constant:
        return concat(concat(upper, lower.args[0]), lower.args[1])
    return interned("concat", width, (upper, lower))


def join(parts: Iterable[Term]) -> Term:
    """The first part is the least significant."""
    result, *rest = parts
    for part in rest:
        result = concat(part, result)
    return result


def split(a: Term, width: int) -> list[Term]:
    return [extract(a, low, width) for low in range(0, a.width, width)]


def resize(a: Term, width: int) -> Term:
    return extract(a, 0, width) if width <= a.width else concat(constant(0, width - a.width), a)


def sign_resize(a: Term, width: int) -> Term:
    if width <= a.width:
        return extract(a, 0, width)
    if a.is_constant:
        return constant(wrap(a.number, a.width), width)
    if a.op == "concat" and a.args[0] is a.args[0].like(0):
        return resize(a, width)
    return interned("sext", width, a.args if a.op == "sext" else (a,))


def floating(op: str, width: int, *args: Term, mode: str = "") -> Term:
    """One of FLOAT_OPS. Integers are signed, and `ftoi` truncates; it has no set value out of range."""
    if not all(arg.is_constant for arg in args):
        return interned(op, width, args, name=mode)
    if op == "itof":
        return constant(ieee.rounded(Fraction(wrap(args[0].number, args[0].width)), width), width)
    floats = [ieee.Float(arg.number, arg.width) for arg in args]
    if op in FLOAT_FOLDS:
        return constant(FLOAT_FOLDS[op](*floats), width)
    if op == "ftoi":
        return constant(int(floats[0].value), width)
    return constant(ieee.integral(floats[0], mode) if op == "fround" else ieee.convert(floats[0], width), width)


def rebuilt(term: Term, args: list[Term]) -> Term:
    """The same operation on other operands."""
    if term.op in UNSIGNED_FOLDS or term.op in SIGNED_FOLDS:
        return binary(term.op, *args)
    if term.op in ("ite", "concat"):
        return choose(*args) if term.op == "ite" else concat(*args)
    if term.op in ("extract", "sext"):
        return extract(args[0], term.number, term.width) if term.op == "extract" else sign_resize(args[0], term.width)
    return floating(term.op, term.width, *args, mode=term.name) if args else term


def subterms(*roots: Term) -> list[Term]:
    """Each once, after its operands."""
    order: dict[Term, None] = {}
    stack = [(root, False) for root in reversed(roots)]
    while stack:
        term, is_ready = stack.pop()
        if is_ready or not term.args:
            order[term] = None
        elif term not in order:
            stack.append((term, True))
            stack += [(arg, False) for arg in reversed(term.args)]
    return list(order)


def variables(*roots: Term) -> list[Term]:
    return [term for term in subterms(*roots) if term.op == "var"]


def transformed(root: Term, change: Callable[[Term], Term]) -> Term:
    """Applies `change` to every subterm, from the leaves up."""
    new: dict[Term, Term] = {}
    for term in subterms(root):
        new[term] = change(rebuilt(term, [new[arg] for arg in term.args]))
    return new[root]


def substituted(root: Term, values: Mapping[Term, Term]) -> Term:
    new: dict[Term, Term] = {}
    for term in subterms(root):
        new[term] = values.get(term) or rebuilt(term, [new[arg] for arg in term.args])
    return new[root]


def evaluate(order: list[Term], values: Mapping[Term, int]) -> dict[Term, int]:
    """The value of each of some `subterms`. A variable that is not given is zero."""
    known: dict[Term, int] = {}
    for term in order:
        op, args = term.op, [known[arg] for arg in term.args]
        if op in UNSIGNED_FOLDS:
            number = UNSIGNED_FOLDS[op](*args)
        elif not args:
            number = values.get(term, term.number)
        elif op == "ite":
            number = args[1] if args[0] else args[2]
        elif op == "extract":
            number = args[0] >> term.number
        elif op == "concat":
            number = args[0] << term.args[1].width | args[1]
        else:
            number = rebuilt(term, [arg.like(value) for arg, value in zip(term.args, args)]).number
        known[term] = number & (1 << term.width) - 1
    return known


class Functions:
    """Uninterpreted functions. Each application is a new variable, unless its operands equal an earlier one's.

    So equal operands give equal results and nothing else is known, with no quantifier or function in the query.
    """

    def __init__(self) -> None:
        self.applications: dict[tuple[object, ...], dict[tuple[Term, ...], Term]] = {}

    def apply(self, name: str, width: int, *args: Term, commutes: bool = False) -> Term:
        earlier = self.applications.setdefault((name, width, *(arg.width for arg in args)), {})
        if args not in earlier:
            result = variable(f"{name}.{width}.{len(earlier)}.{'.'.join(str(arg.width) for arg in args)}", width)
            for others, value in earlier.items():
                orders = (others, (others[1], others[0], *others[2:])) if commutes else (others,)
                result = choose(any_of(all_of(map(equal, args, order)) for order in orders), value, result)
            earlier[args] = result
        return earlier[args]
