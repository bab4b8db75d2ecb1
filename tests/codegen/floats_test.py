"""Arithmetic, comparisons, conversions and classes of every float type, against Python's fractions."""

import math
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction

from harness.exact import Case, ExactTest, Model, signed
from harness.tools import TESSERA, run

ROWS = 40
Number = Fraction | float  # a float only for zeros, infinities and NaN


@dataclass(frozen=True)
class Format:
    name: str
    bits: int
    precision: int

    @property
    def stored(self) -> int:
        """How many bits of the significand: x86_fp80 keeps the leading one."""
        return self.precision - (self.bits != 80)

    @property
    def top(self) -> int:
        return (1 << self.bits - 1 - self.stored) - 1

    def pack(self, negative: bool, exponent: int, fraction: int) -> int:
        leading = (self.bits == 80 and exponent != 0) << self.precision - 1
        return negative << self.bits - 1 | exponent << self.stored | leading | fraction

    def fields(self, bits: int) -> tuple[bool, int, int]:
        return bits >> self.bits - 1 != 0, bits >> self.stored & self.top, bits % (1 << self.precision - 1)

    def decode(self, bits: int) -> Number:
        negative, exponent, fraction = self.fields(bits)
        sign = -1 if negative else 1
        if exponent == self.top or exponent == fraction == 0:
            return math.nan if fraction else sign * (math.inf if exponent else 0.0)
        significand = fraction | (exponent != 0) << self.precision - 1
        return sign * significand * Fraction(2) ** (max(exponent, 1) - self.top // 2 - self.precision + 1)

    def encode(self, value: Number) -> int:
        """Rounds to nearest. Every NaN becomes all ones, as `settled` makes it."""
        if isinstance(value, float):
            return -1 if math.isnan(value) else self.pack(math.copysign(1, value) < 0, self.top if value else 0, 0)
        magnitude = abs(value)
        scale = magnitude.numerator.bit_length() - magnitude.denominator.bit_length()
        scale = max(scale - (magnitude < Fraction(2) ** scale), 1 - self.top // 2) if value else 1 - self.top // 2
        significand = round(magnitude / Fraction(2) ** (scale - self.precision + 1))
        exponent, fraction = divmod((scale + self.top // 2 - 1 << self.precision - 1) + significand,
                                    1 << self.precision - 1)
        return self.pack(value < 0, min(exponent, self.top), fraction * (exponent < self.top))

    def sample(self, rng: random.Random, nan: bool = True) -> int:
        scale = rng.choice((-2, -1, 0, 0, 1, 2, 7, 8, 15, 31, 32, 63, 64, 127, 128, 199, self.precision - 1))
        exponent = rng.choice((0, 1, self.top - 1, self.top, *[min(self.top // 2 + scale, self.top - 1)] * 6))
        width = self.precision - 1
        fraction = rng.choice((0, 0, rng.getrandbits(3) << width - 3, (1 << width) - 1, rng.getrandbits(width)))
        return self.pack(rng.random() < 0.5, exponent, fraction * (nan or exponent != self.top))

    def settled(self, value: str) -> str:
        return (f"%nan = fcmp uno {self.name} {value}, {value}\n%bits = bitcast {self.name} {value} to i{self.bits}\n"
                f"%r = select i1 %nan, i{self.bits} -1, i{self.bits} %bits")


FORMATS = (Format("half", 16, 11), Format("float", 32, 24), Format("double", 64, 53), Format("x86_fp80", 80, 64),
           Format("fp128", 128, 113), Format("bfloat", 16, 8))
INTEGERS = (1, 8, 24, 32, 33, 63, 64, 65, 128, 129, 200, 1100)
ARITHMETIC: dict[str, Callable[[Fraction, Fraction], Fraction]] = {
    "fadd": lambda a, b: a + b, "fsub": lambda a, b: a - b, "fmul": lambda a, b: a * b, "fdiv": lambda a, b: a / b,
    "frem": lambda a, b: a - math.trunc(a / b) * b,
}
ROUNDINGS: dict[str, Callable[[Fraction], int]] = {
    "floor": math.floor, "ceil": math.ceil, "trunc": math.trunc, "roundeven": round, "rint": round, "nearbyint": round,
    "round": lambda a: math.trunc(a + Fraction(1 if a > 0 else -1, 2)),
}
RELATIONS = {"eq": "=", "ne": "<>", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}


def is_nan(value: Number) -> bool:
    return value != value


def relation(a: Number, b: Number) -> str:
    return "<" if a < b else ">" if a > b else "=" if a == b else "?"


def with_zero_order(value: Number) -> tuple[Number, float]:
    return value, math.copysign(1, value) if isinstance(value, float) else 0


def saturated(value: Number, low: int, high: int) -> int:
    return 0 if is_nan(value) else low if value <= low else high if value >= high else math.trunc(value)


class Cases:
    """The cases of one float type. Its operands are %x, %y and %z."""

    def __init__(self, of: Format) -> None:
        self.format, self.type, self.rng = of, of.name, random.Random(of.bits)
        self.suffix = "bf16" if of.name == "bfloat" else f"f{of.bits}"

    def on_bits(self, body: str, result: int, model: Model, operands: int = 1,
                nan: bool = True) -> Case:
        casts = "".join(f"%{to} = bitcast i{self.format.bits} %{name} to {self.type}\n"
                        for name, to in zip("abc"[:operands], "xyz"))
        rows = []
        for _ in range(ROWS):
            row = [self.format.sample(self.rng, nan) for _ in range(operands)]
            if operands == 2 and self.rng.random() < 0.3:
                row[1] = row[0] ^ self.rng.getrandbits(1) << self.format.bits - 1
            if (value := model(*row)) is not None:
                rows.append([*row, value])
        return Case(casts + body, [self.format.bits] * operands + [result], rows)

    def to_integer(self, body: str, result: int, model: Model, operands: int = 1) -> Case:
        return self.on_bits(body, result, lambda *row: model(*map(self.format.decode, row)), operands)

    def to_float(self, value: str, model: Model, operands: int = 1, to: Format | None = None,
                 nan: bool = True) -> Case:
        result = to or self.format

        def encoded(*row: int) -> int | None:
            exact = model(*map(self.format.decode, row))
            return None if exact is None else result.encode(exact)
        return self.on_bits(f"%v = {value}\n{result.settled('%v')}", result.bits, encoded, operands, nan)

    def ordinary(self, value: str, model: Model, operands: int = 1) -> Case:
        """Leaves out zeros, infinities and NaNs, which fractions lack."""
        return self.to_float(value, lambda *row: Fraction(model(*row)) or None
                             if all(isinstance(each, Fraction) for each in row) else None, operands)

    def call(self, name: str, *args: str) -> str:
        return f"call {self.type} @llvm.{name}.{self.suffix}({', '.join(f'{self.type} {arg}' for arg in args)})"

    def arithmetic(self) -> Iterator[Case]:
        for name, operation in ARITHMETIC.items():
            yield self.ordinary(f"{name} {self.type} %x, %y", operation, 2)
        for name, rounding in ROUNDINGS.items():
            yield self.ordinary(self.call(name, "%x"), rounding)
        yield self.ordinary(self.call("fma", "%x", "%y", "%z"), lambda a, b, c: a * b + c, 3)
        yield self.to_float(f"fneg {self.type} %x", lambda a: -a)
        yield self.to_float(self.call("fabs", "%x"), abs)
        yield self.to_float(self.call("copysign", "%x", "%y"),
                            lambda a, b: -abs(a) if with_zero_order(b) < (0, 0) else abs(a), 2, nan=False)

    def order(self) -> Iterator[Case]:
        predicates = {"ord": "<=>", "uno": "?"} | {kind + name: marks + "?" * (kind == "u")
                                                   for name, marks in RELATIONS.items() for kind in "ou"}
        for name, marks in predicates.items():
            test = f"fcmp {name} {self.type} %x, %y"
            yield self.to_integer(f"%r = {test}", 1, lambda a, b: relation(a, b) in marks, 2)
            for first, second in (("x", "y"), ("y", "x")):
                yield self.on_bits(f"%t = {test}\n%v = select i1 %t, {self.type} %{first}, {self.type} %{second}\n"
                                   f"%r = bitcast {self.type} %v to i{self.format.bits}", self.format.bits,
                                   lambda a, b: (a, b)[(relation(*map(self.format.decode, (a, b))) in marks) !=
                                                       (first == "x")], 2)
        for name, pick in (("minimum", min), ("maximum", max)):
            yield self.to_float(self.call(name, "%x", "%y"), lambda a, b: math.nan if is_nan(a) or is_nan(b)
                                else pick(a, b, key=with_zero_order), 2)
            yield self.to_float(self.call(f"{name}num", "%x", "%y"), lambda a, b: b if is_nan(a) else a if is_nan(b)
                                else pick(a, b, key=with_zero_order), 2)
            yield self.to_float(self.call(f"{name[:3]}num", "%x", "%y"), lambda a, b: pick(a, b) or None, 2, nan=False)

    def classes(self) -> Iterator[Case]:
        def class_of(bits: int) -> int:
            negative, exponent, fraction = self.format.fields(bits)
            if exponent == self.format.top and fraction:
                return fraction >> self.format.precision - 2
            rank = 3 if exponent == self.format.top else 2 if exponent else 1 if fraction else 0
            return 5 - rank if negative else 6 + rank

        for mask in (0, 1023, 3, 504, *(1 << bit for bit in range(10)), *(self.rng.getrandbits(10) for _ in range(8))):
            yield self.on_bits(f"%r = call i1 @llvm.is.fpclass.{self.suffix}({self.type} %x, i32 {mask})", 1,
                               lambda a: mask >> class_of(a) & 1)

    def conversions(self) -> Iterator[Case]:
        for other in (each for each in FORMATS if each.bits != self.format.bits):
            name = "fpext" if other.bits > self.format.bits else "fptrunc"
            yield self.to_float(f"{name} {self.type} %x to {other.name}", lambda a: a, to=other)
        for name, rounding in (("lrint", ROUNDINGS["rint"]), ("lround", ROUNDINGS["round"])):
            yield self.to_integer(f"%r = call i32 @llvm.{name}.i32.{self.suffix}({self.type} %x)", 32,
                                  lambda a: rounding(a) if abs(a) < 1 << 30 else None)
        for width in INTEGERS:
            for sign, low in (("u", 0), ("s", -1 << width - 1)):
                callee = f"@llvm.fpto{sign}i.sat.i{width}.{self.suffix}"
                yield self.to_integer(f"%r = call i{width} {callee}({self.type} %x)", width,
                                      lambda a: saturated(a, low, low + (1 << width) - 1))
                values = [self.near_a_tie(width) for _ in range(ROWS)]
                rows = [[a, self.format.encode(Fraction(signed(a, width) if low else a))] for a in values]
                yield Case(f"%v = {sign}itofp i{width} %a to {self.type}\n{self.format.settled('%v')}",
                           [width, self.format.bits], rows)

    def ties(self) -> Iterator[Case]:
        """What would go wrong if it were first rounded to another format."""
        of, bias = self.format, self.format.top // 2
        for wide in (each for each in FORMATS if of.bits == 16 and each.bits > 16):
            rows = []
            for _ in range(ROWS):
                exponent = self.rng.choice((0, 1, bias, of.top - 1))
                low = of.pack(self.rng.random() < 0.5, exponent, self.rng.randrange(1, 127))
                middle = Fraction(of.decode(low) + of.decode(low + 1)) / 2
                bits = wide.encode(middle) + self.rng.randint(-1, 1)
                rows.append([bits, of.encode(wide.decode(bits))])
            yield Case(f"%x = bitcast i{wide.bits} %a to {wide.name}\n%v = fptrunc {wide.name} %x to {of.name}\n"
                       f"{of.settled('%v')}", [wide.bits, of.bits], rows)
        factors = [of.pack(False, bias, 1 << of.precision - 2), of.pack(False, bias, 1)]  # their product is a tie
        product = math.prod(map(of.decode, factors))
        rows = [[*factors, tiny, of.encode(product + of.decode(tiny))]
                for tiny in (of.pack(negative, 1, 0) for negative in (False, True))]
        case = self.ordinary(self.call("fma", "%x", "%y", "%z"), lambda a, b, c: a * b + c, 3)
        yield replace(case, rows=rows)

    def near_a_tie(self, width: int) -> int:
        significant = self.rng.choice((0, (1 << self.format.precision + 1) - 1,
                                       *(self.rng.getrandbits(self.format.precision + 1) for _ in range(3))))
        value = (significant << self.rng.randrange(max(1, width - self.format.precision))) + self.rng.randint(-1, 1)
        return self.rng.choice((value, -value)) % (1 << width)

    def all(self) -> list[Case]:
        return [*self.arithmetic(), *self.order(), *self.classes(), *self.conversions(), *self.ties()]


class FloatTest(ExactTest):
    def test_baseline(self) -> None:
        for each in FORMATS:
            with self.subTest(type=each.name):
                self.check(Cases(each).all())

    def test_with_rounding_fused_and_half_instructions(self) -> None:
        for each in FORMATS:
            with self.subTest(type=each.name):
                self.check(Cases(each).all(), newer_cpu=True)

    def test_half_needs_no_runtime_library(self) -> None:
        module = self.write("half.ll", "".join(f"""
define void @through_{each.name}(ptr %p) {{
  %half = load volatile half, ptr %p
  %extended = fpext half %half to {each.name}
  store volatile {each.name} %extended, ptr %p
  %wide = load volatile {each.name}, ptr %p
  %narrowed = fptrunc {each.name} %wide to half
  store volatile half %narrowed, ptr %p
  ret void
}}""" for each in FORMATS if each.name not in ("half", "bfloat", "x86_fp80")))
        for machine in ("x86_64-linux-gnu", "x86_64-w64-mingw32", "i686-linux-gnu", "aarch64-linux-gnu", "s390x"):
            with self.subTest(machine):
                self.assertNotRegex(run(TESSERA, f"-mtriple={machine}", module, "-o", "-"), r"__\w*hf")
