"""Types, the leaves that elaboration puts into expressions, and evaluation of whatever is known at build time."""

import operator
import re
from dataclasses import dataclass, replace
from typing import Any, Callable, Mapping

from .declarations import Definition
from .syntax import Call, DescriptionError, Expr, Field, Int, Name, Str, operands_of


@dataclass(frozen=True)
class Type(Expr):
    kind: str  # i or f; empty for void
    bits: int = 0  # of one lane
    lanes: int = 0

    def __str__(self) -> str:
        return (f"v{self.lanes}" if self.lanes else "") + f"{self.kind}{self.bits}" if self.kind else "void"

    @property
    def size(self) -> int:
        return self.bits * max(self.lanes, 1)

    @property
    def bytes(self) -> int:
        return (self.size + 7) // 8

    @property
    def raw(self) -> int:
        """As the C++ class Type holds it."""
        return {"": 0, "i": 1, "f": 2}[self.kind] | self.bits << 3 | self.lanes << 18

    def field(self, name: str) -> Expr:
        numbers = {"bits": self.bits, "size": self.size, "bytes": self.bytes, "lanes": self.lanes,
                   "mask": (1 << self.bits) - 1, "min": -1 << self.bits - 1, "max": (1 << self.bits - 1) - 1,
                   "is_float": self.kind == "f"}
        if name in numbers:
            return Int(wrap(numbers[name]))
        types = {"element": replace(self, lanes=0), "int": replace(self, kind="i"), "bool": Type("i", 1, self.lanes),
                 "half": replace(self, bits=self.bits // 2), "double": replace(self, bits=self.bits * 2)}
        if name not in types:
            raise DescriptionError(f"a type has no .{name}")
        return types[name]


VOID = Type("")
TYPE_NAME = re.compile(r"(?:v(\d+))?([if])(\d+)")
# Sets with too many members to list. Only `combine` and `expand` rules may use them.
OPEN_TYPE_SETS = ("anyint", "anyints", "anyfloat", "anyfloats", "anytype")


@dataclass(frozen=True)
class Ref(Expr):
    """Something that has a value only while Tessera runs."""
    name: str
    sort: str  # node, reg, imm, sym, slot, edge or record
    type: Expr = VOID
    record: str = ""
    access: str = ""  # for an address, the pattern's memory node that uses it

    def __str__(self) -> str:
        return self.name


def wrap(value: int, bits: int = 64) -> int:
    return (value + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


def unsigned(value: int, bits: int = 64) -> int:
    return value % (1 << bits)


def trailing_zeros(value: int) -> int:
    return (value & -value).bit_length() - 1 if value else 64


# All on 64-bit two's-complement numbers. src/machine/rule_functions.h has the same for run time.
INTEGER_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "&": operator.and_, "|": operator.or_,
    "^": operator.xor, "==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt,
    ">=": operator.ge, "neg": operator.neg, "~": operator.invert, "!": operator.not_, "min": min, "max": max,
    "/": lambda a, b: unsigned(a) // unsigned(b) if b else -1,
    "%": lambda a, b: unsigned(a) % unsigned(b) if b else a,
    "<<": lambda a, b: a << min(unsigned(b), 64),
    ">>": lambda a, b: a >> min(unsigned(b), 64),
    "lsr": lambda a, b: unsigned(a) >> min(unsigned(b), 64),
    "below": lambda a, b: unsigned(a) < unsigned(b),
    "signed": wrap,
    "unsigned": unsigned,
    "fits": lambda a, bits: wrap(a, bits) == a,
    "ufits": lambda a, bits: unsigned(a) < 1 << bits,
    "popcount": lambda a: unsigned(a).bit_count(),
    "ctz": trailing_zeros,
    "width": lambda a: unsigned(a).bit_length(),
}

Bindings = Mapping[str, Expr]


def conjunction(*conditions: Expr) -> Expr:
    result: Expr = Int(1)
    for condition in conditions:
        result = logical("&&", result, condition)
    return result


def logical(mark: str, left: Expr, right: Expr) -> Expr:
    for known, other in ((left, right), (right, left)):
        if isinstance(known, Int):
            return other if bool(known.value) == (mark == "&&") else Int(mark == "||")
    return Call(mark, (left, right))


class Evaluator:
    """Substitutes names, expands macros and folds constants."""

    def __init__(self, macros: dict[str, Definition]) -> None:
        self.macros = macros

    def fold(self, expr: Expr, bindings: Bindings) -> Expr:
        if isinstance(expr, Name):
            return self.fold_name(expr, bindings)
        if isinstance(expr, Field):
            base = self.fold(expr.base, bindings)
            return base.field(expr.name) if isinstance(base, Type) else Field(base, expr.name)
        if isinstance(expr, Call):
            return self.fold_call(expr, bindings)
        return Int(wrap(expr.value)) if isinstance(expr, Int) else expr

    def fold_name(self, expr: Name, bindings: Bindings) -> Expr:
        if expr.name in bindings:
            return bindings[expr.name]
        if (macro := self.macros.get(expr.name)) and macro.result and not macro.params:
            return self.fold(macro.result, {})
        if match := TYPE_NAME.fullmatch(expr.name):
            return Type(match[2], int(match[3]), int(match[1] or 0))
        return VOID if expr.name == "void" else expr

    def fold_call(self, call: Call, bindings: Bindings) -> Expr:
        if call.name == "let":
            name, value = call.args[0], self.fold(call.args[1], bindings)
            if isinstance(value, (Int, Type)):
                return self.fold(call.args[2], {**bindings, str(name): value})
            return Call("let", (name, value, self.fold(call.args[2], {**bindings, str(name): name})))
        if call.name == "when" and isinstance(condition := self.fold(call.args[0], bindings), Int):
            return self.fold(call.args[1 if condition.value else 2], bindings)
        args = tuple(self.fold(arg, bindings) for arg in call.args)
        types = tuple(self.fold(each, bindings) for each in call.types)
        if (macro := self.macros.get(call.name)) and macro.result and (macro.params or macro.types):
            if len(args) != len(macro.params) or len(types) != len(macro.types):
                raise DescriptionError(f"{call.name} takes {len(macro.types)} types and {len(macro.params)} operands")
            return self.fold(macro.result, dict(zip((each.name for each in macro.types + macro.params), types + args)))
        return self.apply(replace(call, args=args, types=types))

    @staticmethod
    def apply(call: Call) -> Expr:
        name, args = call.name, call.args
        numbers = [arg.value for arg in args if isinstance(arg, Int)]
        if name in ("&&", "||"):
            return logical(name, *args)
        if name in INTEGER_FUNCTIONS and len(numbers) == len(args):
            return Int(wrap(INTEGER_FUNCTIONS[name](*numbers)))
        if name in ("==", "!=") and all(isinstance(arg, (Type, Str)) for arg in args):
            return Int((args[0] == args[1]) == (name == "=="))
        if name == "integer" and numbers:
            return Type("i", numbers[0])
        if name == "vector" and numbers and isinstance(args[0], Type):
            return replace(args[0], lanes=numbers[0])
        if name in ("is_reg", "is_imm", "is_mem", "is_sym") and isinstance(args[0], Ref):
            return Int(args[0].sort == {"is_mem": "record"}.get(name, name[3:]))
        return call

    def number(self, expr: Expr, bindings: Bindings) -> int:
        if not isinstance(value := self.fold(expr, bindings), Int):
            raise DescriptionError(f"{value} is not a known number")
        return value.value

    def type(self, expr: Expr, bindings: Bindings) -> Type:
        if not isinstance(value := self.fold(expr, bindings), Type):
            raise DescriptionError(f"{value} is not a known type")
        return value

    def type_set(self, expr: Expr, bindings: Bindings) -> list[Type]:
        return [self.type(each, {}) for each in operands_of("|", self.fold(expr, bindings))]
