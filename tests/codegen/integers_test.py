"""Every integer operation, at narrow, odd and very wide widths, against Python's integers.

A model takes the width, and then the operands as unsigned numbers.
"""

import random
from collections.abc import Callable, Iterator

from harness.exact import Case, ExactTest, Model, signed

WIDTHS = (1, 2, 7, 8, 16, 17, 32, 33, 48, 64, 65, 96, 128, 129, 192, 256, 577, 1024)
ROWS = 24


def clamp(value: int, width: int, is_signed: bool) -> int:
    low = -(1 << width - 1) if is_signed else 0
    return max(low, min(value, low + (1 << width) - 1))


def signed_quotient(n: int, a: int, b: int) -> int | None:
    a, b = signed(a, n), signed(b, n)
    if b == 0 or (b == -1 and a == -(1 << n - 1)):
        return None
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def signed_remainder(n: int, a: int, b: int) -> int | None:
    quotient = signed_quotient(n, a, b)
    return None if quotient is None else a - quotient * b


def reversed_groups(n: int, a: int, size: int) -> int:
    return sum((a >> at & (1 << size) - 1) << n - size - at for at in range(0, n, size))


DIVISIONS: dict[str, Model] = {
    "udiv": lambda n, a, b: a // b if b else None, "urem": lambda n, a, b: a % b if b else None,
    "sdiv": signed_quotient, "srem": signed_remainder,
}
ARITHMETIC: dict[str, Callable[[int, int], int]] = {
    "add": lambda a, b: a + b, "sub": lambda a, b: a - b, "mul": lambda a, b: a * b,
}
LOGIC: dict[str, Callable[[int, int], int]] = {
    "and": lambda a, b: a & b, "or": lambda a, b: a | b, "xor": lambda a, b: a ^ b,
}
SHIFTS: dict[str, Model] = {
    "shl": lambda n, a, b: a << b, "lshr": lambda n, a, b: a >> b, "ashr": lambda n, a, b: signed(a, n) >> b,
}
ORDERS: dict[str, Callable[[int, int], bool]] = {
    "lt": lambda a, b: a < b, "le": lambda a, b: a <= b, "gt": lambda a, b: a > b, "ge": lambda a, b: a >= b,
}
COUNTS: dict[str, Model] = {
    "ctlz": lambda n, a: n - a.bit_length(), "cttz": lambda n, a: (a & -a).bit_length() - 1 if a else n,
    "abs": lambda n, a: abs(signed(a, n)),
}


def sample(rng: random.Random, width: int) -> int:
    at = rng.randrange(width)
    return rng.choice((0, 1, -1, 1 << width - 1, (1 << width - 1) - 1, 1 << at, (1 << at) - 1, -1 << at,
                       rng.getrandbits(at + 1), rng.getrandbits(width), rng.getrandbits(width))) % (1 << width)


class Cases:
    """The cases at one width."""

    def __init__(self, width: int) -> None:
        self.n, self.type, self.rng = width, f"i{width}", random.Random(width)

    def make(self, body: str, model: Model, operands: int = 2, result: int = 0, shifts: bool = False) -> Case:
        rows = []
        for _ in range(ROWS):
            row = [sample(self.rng, self.n) for _ in range(operands)]
            if operands > 1 and self.rng.random() < 0.2:
                row[1] = row[0] ^ self.rng.choice((0, 1 << self.rng.randrange(self.n)))
            if shifts:
                row[-1] = self.rng.randrange(self.n)
            if (value := model(self.n, *row)) is not None:
                rows.append([*row, value])
        return Case(body, [self.n] * operands + [result or self.n], rows)

    def call(self, name: str, *args: str) -> str:
        typed = ", ".join(arg if " " in arg else f"{self.type} {arg}" for arg in args)
        return f"%r = call {self.type} @llvm.{name}.{self.type}({typed})"

    def instructions(self) -> Iterator[Case]:
        for name, operation in (ARITHMETIC | LOGIC).items():
            yield self.make(f"%r = {name} {self.type} %a, %b", lambda n, a, b: operation(a, b))
        for name, model in (DIVISIONS | SHIFTS).items():
            yield self.make(f"%r = {name} {self.type} %a, %b", model, shifts=name in SHIFTS)
        yield self.make(f"%r = icmp eq {self.type} %a, %b", lambda n, a, b: a == b, result=1)
        yield self.make(f"%c = trunc {self.type} %a to i1\n%r = select i1 %c, {self.type} %a, {self.type} %b"
                        if self.n > 1 else "%r = select i1 %a, i1 %a, i1 %b", lambda n, a, b: a if a & 1 else b)

    def with_constants(self) -> Iterator[Case]:
        for name, model in DIVISIONS.items():
            for divisor in (1, 2, 3, 7, 10, 14, 64, -2, -7, sample(self.rng, self.n), 1 << self.n - 1):
                b = divisor % (1 << self.n)
                yield self.make(f"%r = {name} {self.type} %a, {signed(b, self.n)}", lambda n, a: model(n, a, b), 1)
        for name, model in SHIFTS.items():
            for amount in {1 % self.n, 64 % self.n, self.n - 1, self.rng.randrange(self.n)}:
                yield self.make(f"%r = {name} {self.type} %a, {amount}", lambda n, a: model(n, a, amount), 1)
        for name, order in ORDERS.items():
            for bound in (0, -1, signed(sample(self.rng, self.n), self.n)):
                yield self.make(f"%r = icmp s{name} {self.type} %a, {bound}",
                                lambda n, a: order(signed(a, n), bound), 1, result=1)
        if self.n >= 8:
            for name, factor in (("udiv", 12), ("sdiv", 12), ("sdiv", -8)):
                yield self.make(f"%s = lshr {self.type} %a, 5\n%m = mul {self.type} %s, {factor}\n"
                                f"%r = {name} exact {self.type} %m, {factor}", lambda n, a: a >> 5, 1)

    def by_sign(self, sign: str) -> Iterator[Case]:
        n, is_signed, pair = self.n, sign == "s", f"{{{self.type}, i1}}"

        def value(bits: int) -> int:
            return signed(bits, n) if is_signed else bits

        for name, order in ORDERS.items():
            yield self.make(f"%r = icmp {sign}{name} {self.type} %a, %b", lambda n, a, b: order(value(a), value(b)),
                            result=1)
        yield self.make(self.call(f"{sign}min", "%a", "%b"), lambda n, a, b: min(value(a), value(b)))
        yield self.make(self.call(f"{sign}max", "%a", "%b"), lambda n, a, b: max(value(a), value(b)))
        yield self.make(self.call(f"{sign}shl.sat", "%a", "%b"), lambda n, a, b: clamp(value(a) << b, n, is_signed),
                        shifts=True)
        for width in (2, 32, 100):
            yield self.make(f"%r = call i{width} @llvm.{sign}cmp.i{width}.{self.type}({self.type} %a, {self.type} %b)",
                            lambda n, a, b: (value(a) > value(b)) - (value(a) < value(b)), result=width)
        for width in (n + 1, n + 64):
            yield self.make(f"%r = {'sext' if is_signed else 'zext'} {self.type} %a to i{width}",
                            lambda n, a: value(a), 1, result=width)
        for name, operation in ARITHMETIC.items():
            def exact(a: int, b: int) -> int:
                return operation(value(a), value(b))
            yield self.make(f"%p = call {pair} @llvm.{sign}{name}.with.overflow.{self.type}({self.type} %a, "
                            f"{self.type} %b)\n%r = extractvalue {pair} %p, 1",
                            lambda n, a, b: exact(a, b) != clamp(exact(a, b), n, is_signed), result=1)
            if name != "mul":
                yield self.make(self.call(f"{sign}{name}.sat", "%a", "%b"),
                                lambda n, a, b: clamp(exact(a, b), n, is_signed))
        if 2 <= n <= 129:
            yield self.make(self.call(f"{sign}mul.fix.sat", "%a", "%b", f"i32 {n // 2}"),
                            lambda n, a, b: clamp(value(a) * value(b) >> n // 2, n, is_signed))
            yield self.make(self.call(f"{sign}div.fix.sat", "%a", "%b", f"i32 {n // 2}"),
                            lambda n, a, b: clamp((value(a) << n // 2) // value(b), n, is_signed) if b else None)

    def on_bits(self) -> Iterator[Case]:
        for name, model in COUNTS.items():
            yield self.make(self.call(name, "%a", "i1 false"), model, 1)
            if name != "abs":
                yield self.make(self.call(name, "%a", "i1 true"), lambda n, a: model(n, a) if a else None, 1)
        yield self.make(self.call("ctpop", "%a"), lambda n, a: a.bit_count(), 1)
        yield self.make(self.call("bitreverse", "%a"), lambda n, a: reversed_groups(n, a, 1), 1)
        if self.n % 16 == 0:
            yield self.make(self.call("bswap", "%a"), lambda n, a: reversed_groups(n, a, 8), 1)
        yield self.make(self.call("fshl", "%a", "%b", "%c"), lambda n, a, b, c: (a << n | b) << c % n >> n, 3)
        yield self.make(self.call("fshr", "%a", "%b", "%c"), lambda n, a, b, c: (a << n | b) >> c % n, 3)
        yield self.make(self.call("fshl", "%a", "%a", "%b"), lambda n, a, b: (a << n | a) << b % n >> n)
        yield self.make(self.call("fshr", "%a", "%a", "%b"), lambda n, a, b: (a << n | a) >> b % n)

    def all(self) -> list[Case]:
        return [*self.instructions(), *self.with_constants(), *self.by_sign("s"), *self.by_sign("u"), *self.on_bits()]


class IntegerTest(ExactTest):
    def test_every_operation(self) -> None:
        for width in WIDTHS:
            with self.subTest(width=width):
                self.check(Cases(width).all())

    def test_widest_type(self) -> None:
        self.check(Cases(4096).instructions())

    def test_counts_with_instructions_for_them(self) -> None:
        self.check([case for width in (8, 16, 33, 128) for case in Cases(width).on_bits()], newer_cpu=True)
