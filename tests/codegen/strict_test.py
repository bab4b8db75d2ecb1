"""Each constrained operation, on each target and in each rounding mode: its results and exceptions are IEEE 754's."""

import itertools
import random
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache
from pathlib import Path

from codegen import ieee_oracle as ieee
from codegen.floats_test import FORMATS, Format
from codegen.ieee_oracle import ANY_VALUE, DIVIDE, INEXACT, INVALID, MODES, QUIET_NAN, Outcome, Outcomes, Value
from harness.exact import Model
from harness.targets import AARCH64, ARM, I686, RISCV, S390X, TARGETS, THUMB, X86, Target
from harness.tools import ROOT, TESSERA, FileTest, run

HALF, FLOAT, DOUBLE, EXTENDED, QUAD, BFLOAT = FORMATS
WIDTHS = (1, 8, 31, 32, 33, 64, 65, 128, 200)
WIDEST = 1100  # too large for a double
STRICT = 'metadata !"fpexcept.strict"'
DYNAMIC = f'metadata !"round.dynamic", {STRICT}'
ROUNDINGS = {"floor": "down", "ceil": "up", "trunc": "zero", "round": "away", "roundeven": "nearest"}
# The C library computes these. Each is tried where it is exact: the operands, and the result.
LIBRARY = {"sin": (0, 0), "cos": (0, 1), "tan": (0, 0), "asin": (0, 0), "acos": (1, 0), "atan": (0, 0), "sinh": (0, 0),
           "cosh": (0, 1), "tanh": (0, 0), "exp": (0, 1), "exp2": (0, 1), "log": (1, 0), "log2": (1, 0),
           "log10": (1, 0), "pow": (3, 0, 1), "atan2": (0, 1, 0)}
Scalar = Format | int  # a float, or an integer of so many bits


@dataclass(frozen=True)
class Case:
    """A call of `name`, with `rest` after its operands. A row has the operands' bits, and what each mode gives."""
    name: str
    result: Scalar
    operands: tuple[Scalar, ...]
    rest: str
    rows: Sequence[tuple[Sequence[int], Outcomes]]
    lanes: int = 0

    def __str__(self) -> str:
        return f"{self.name} {self.rest} from {type_name(self.operands[0], self.lanes)} to {type_name(self.result)}"


def bits_of(of: Scalar) -> int:
    return of if isinstance(of, int) else of.bits


def size_of(of: Scalar) -> int:
    return (bits_of(of) + 7) // 8


def type_name(of: Scalar, lanes: int = 0) -> str:
    scalar = f"i{of}" if isinstance(of, int) else of.name
    return f"<{lanes} x {scalar}>" if lanes else scalar


class Cases:
    def __init__(self, of: Format) -> None:
        self.format, self.rng = of, random.Random(of.bits)
        self.unit, self.ones = 1 << of.precision - 1, (1 << of.precision - 1) - 1
        bias = of.top // 2
        self.specials = [of.pack(False, 0, 0), of.pack(True, 0, 0), of.pack(False, bias, 0), of.pack(True, of.top, 0),
                         of.pack(False, of.top, self.unit >> 1), of.pack(True, of.top, 1)]
        fields = [(0, 1), (0, self.ones), (1, 0), (bias - 2, self.ones), (bias - 1, 0), (bias - 1, 1), (bias, 1),
                  (bias, self.unit >> 1), (bias + 1, self.unit >> 2), (bias + of.precision - 2, self.ones),
                  (bias + of.precision - 1, 1), (of.top - 1, self.ones), (of.top, 0)]
        self.edges = self.specials + [of.pack(negative, *each) for each in fields for negative in (False, True)]

    def any(self) -> int:
        return self.rng.choice(self.edges) if self.rng.random() < 0.5 else self.format.sample(self.rng)

    def near(self, exact: Fraction) -> list[int]:
        """The floats around a number, of either sign."""
        step = exact / (4 * self.unit)
        sizes = {ieee.encode(self.format, ieee.number(exact + away), mode).bits
                 for away, mode in ((Fraction(0), "zero"), (step, "up"), (-step, "down"))}
        return [size | negative << self.format.bits - 1 for size in sorted(sizes) for negative in (0, 1)]

    def case(self, name: str, result: Scalar, rest: str, rows: Sequence[Sequence[int]],
             model: Callable[..., Outcomes]) -> Case:
        return Case(name, result, (self.format,) * len(rows[0]), rest,
                    [(row, model(*(ieee.decode(self.format, each) for each in row))) for row in rows])

    def pairs(self, count: int) -> list[tuple[int, ...]]:
        return [*itertools.product(self.specials, repeat=2), *((self.any(), self.any()) for _ in range(count))]

    def arithmetic(self) -> Iterator[Case]:
        of, bias = self.format, self.format.top // 2
        # A sum and a subnormal product that would be rounded twice in a wider type, and a product that is barely tiny.
        traps = [(of.pack(False, bias, 0), of.pack(False, bias - of.precision, 1)),
                 (of.pack(False, 1, 1), of.pack(False, bias - of.precision - 1, self.ones)),
                 (of.pack(False, 0, self.ones), of.pack(False, bias, 1))]
        pairs = [*self.pairs(40), *traps]
        yield self.case("fadd", of, DYNAMIC, pairs, lambda a, b: ieee.add(of, a, b))
        yield self.case("fsub", of, DYNAMIC, pairs, lambda a, b: ieee.add(of, a, replace(b, negative=not b.negative)))
        yield self.case("fmul", of, DYNAMIC, pairs, lambda a, b: ieee.rounded(of, ieee.product(a, b)))
        yield self.case("fdiv", of, DYNAMIC, pairs, lambda a, b: ieee.quotient(of, a, b))
        yield self.case("frem", of, DYNAMIC, pairs[:44], lambda a, b: ieee.remainder(of, a, b))
        tie = (of.pack(False, bias, self.unit >> 1), of.pack(False, bias, 1), of.pack(True, 1, 0))
        yield self.case("fma", of, DYNAMIC, [*((*pair, self.any()) for pair in pairs), tie],
                        lambda *row: ieee.fused(of, *row))
        # A product by one is the same, fused or not.
        yield self.case("fmuladd", of, DYNAMIC, [(a, self.specials[2], b) for a, b in pairs],
                        lambda *row: ieee.fused(of, *row))
        for name in ("minnum", "maxnum", "minimum", "maximum", "llvm.minimumnum", "llvm.maximumnum"):
            yield self.case(name, of, "" if "." in name else STRICT, self.pairs(12),
                            lambda a, b: ieee.extreme(of, a, b, name.rpartition(".")[2]))
        for name in ("fcmp", "fcmps"):
            for predicate in ieee.PREDICATES:
                yield self.case(name, 1, f'metadata !"{predicate}", {STRICT}', self.pairs(2),
                                lambda a, b: ieee.compare(a, b, predicate, name == "fcmps"))

    def unary(self) -> Iterator[Case]:
        of = self.format
        rows = [(each,) for each in (*self.edges, *(of.sample(self.rng) for _ in range(12)))]
        yield self.case("sqrt", of, DYNAMIC, rows, lambda a: ieee.root(of, a))
        for name in ("rint", "nearbyint"):
            yield self.case(name, of, DYNAMIC, rows, lambda a: ieee.integral(of, a, None, name == "rint"))
        for name, how in ROUNDINGS.items():
            yield self.case(name, of, STRICT, rows, lambda a: ieee.integral(of, a, how))
        yield self.case("llvm.canonicalize", of, "", rows, lambda a: ieee.rounded(of, a))

    def quiet(self) -> Iterator[Case]:
        """These raise nothing, and leave even a signalling NaN as it is."""
        def case(name: str, result: Scalar, rest: str, count: int, model: Model) -> Case:
            rows = [(each, self.any())[:count] for each in self.edges]
            return Case(name, result, (self.format,) * count, rest,
                        [(row, [Outcome(model(*row))] * len(MODES)) for row in rows])

        of, sign = self.format, 1 << self.format.bits - 1
        yield case("fneg", of, "", 1, lambda a: a ^ sign)
        yield case("llvm.fabs", of, "", 1, lambda a: a & ~sign)
        yield case("llvm.copysign", of, "", 2, lambda a, b: a & ~sign | b & sign)
        for mask in (3, 96, 504, 516, self.rng.getrandbits(10)):
            yield case("llvm.is.fpclass", 1, f"i32 {mask}", 1, lambda a: mask >> ieee.class_number(of, a) & 1)

    def library(self) -> Iterator[Case]:
        of = self.format
        for name, (*operands, result) in LIBRARY.items():
            row = [ieee.encode(of, ieee.number(each), "zero").bits for each in operands]
            # Libraries differ in the sign of a zero, and may find anything inexact.
            yield Case(name, of, (of,) * len(row), DYNAMIC, [(row, [
                outcome._replace(bits=outcome.bits if result or mode != "down" else ANY_VALUE, optional=INEXACT)
                for mode, outcome in zip(MODES, ieee.rounded(of, ieee.number(result)))])])
        pole = ieee.raising(ieee.rounded(of, Value("infinite", True)), DIVIDE)
        yield self.case("log", of, DYNAMIC, [(0,)], lambda _: pole)
        odd = of.pack(True, of.top // 2, 3)
        size = ieee.decode(of, odd).exact
        scaled = {n: size * Fraction(2) ** n for n in (3, 70000, -70000, -1 - of.top // 2)}
        for name, results in (("ldexp", scaled), ("powi", {n: size ** n for n in (0, 2)})):
            yield Case(name, of, (of, 32), DYNAMIC,
                       [((odd, n % (1 << 32)), ieee.rounded(of, ieee.number(exact))) for n, exact in results.items()])

    def between_floats(self) -> Iterator[Case]:
        for to in (each for each in FORMATS if each.bits != self.format.bits):
            values, is_narrower = list(self.edges), to.bits < self.format.bits
            if is_narrower:
                least, unit = Fraction(2) ** (1 - to.top // 2), Fraction(1, 1 << to.precision)
                limit = Fraction(2) ** (to.top // 2 + 1)
                for tie in (1 + unit, 1 + 3 * unit, least * unit, least * 2 * unit, least * 3 * unit, limit,
                            *(end * (1 - part) for end in (least, limit) for part in (unit, unit / 2))):
                    values += self.near(tie)
            yield self.case("fptrunc" if is_narrower else "fpext", to, DYNAMIC if is_narrower else STRICT,
                            [(each,) for each in values], lambda a: ieee.rounded(to, a))

    def to_integers(self) -> Iterator[Case]:
        def rows(width: int) -> list[tuple[int]]:
            half = Fraction(1 << width - 1)
            limits = (half, half + 1, half - Fraction(1, 2), 2 * half)
            return [(each,) for each in sorted({*self.edges, *(bits for limit in limits for bits in self.near(limit))})]

        def loosely(outcomes: Outcomes, is_always: bool) -> Outcomes:
            return [each._replace(optional=INEXACT * (is_always or each.bits == ANY_VALUE)) for each in outcomes]

        for width in (*WIDTHS, *[WIDEST] * (self.format == DOUBLE)):
            for name in ("fptosi", "fptoui"):
                yield self.case(name, width, STRICT, rows(width),
                                lambda a: ieee.to_integer(a, width, name == "fptosi", "zero"))
        # C leaves it open whether lround is inexact.
        for name, width in (("l", 32), ("l", 64), ("ll", 64)):
            yield self.case(f"{name}rint", width, DYNAMIC, rows(width),
                            lambda a: loosely(ieee.to_integer(a, width, True, None), False))
            yield self.case(f"{name}round", width, STRICT, rows(width),
                            lambda a: loosely(ieee.to_integer(a, width, True, "away"), True))

    def from_integers(self) -> Iterator[Case]:
        precision = self.format.precision
        for width in (*WIDTHS, *[WIDEST] * (self.format == DOUBLE)):
            values = {0, 1, -1, 65519, 65520, 1 << width - 1, (1 << width - 1) - 1, (1 << width - 1) + 1}
            for _ in range(16):
                shift = self.rng.randrange(max(1, width - precision))
                tie = (1 << precision | self.rng.getrandbits(precision)) << shift
                values.add(self.rng.choice((1, -1)) * (tie + self.rng.randint(-1, 1)))
            for name, least in (("sitofp", -1 << width - 1), ("uitofp", 0)):
                exact = sorted({(each - least) % (1 << width) + least for each in values})
                yield Case(name, self.format, (width,), DYNAMIC,
                           [((n % (1 << width),), ieee.rounded(self.format, ieee.number(n))) for n in exact])

    def all(self) -> list[Case]:
        return [*self.arithmetic(), *self.unary(), *self.quiet(), *self.library(), *self.between_floats(),
                *self.to_integers(), *self.from_integers()]


def on_vectors(case: Case, lanes: int) -> Case:
    """Rows with like exceptions go together, so that a false one shows."""
    rows = sorted(case.rows, key=lambda row: row[1][0].flags)
    return replace(case, rows=rows[:len(rows) // lanes * lanes], lanes=lanes)


@cache
def all_cases() -> list[Case]:
    cases = [case for each in FORMATS for case in Cases(each).all()]
    rng = random.Random(0)
    for case in list(cases):
        widths = {bits_of(each) for each in (*case.operands, case.result)}
        if widths <= {1, 16, 32, 64} and 1 not in case.operands and len(case.rows) >= 8:
            is_common = case.name in ("fadd", "fsub", "fmul", "fdiv", "fma", "sqrt") and 16 not in widths
            cases += [on_vectors(case, lanes) for lanes in ((2, 3, 4, 8) if is_common else (rng.choice((2, 3, 4)),))]
    return cases


def padded_lanes(case: Case) -> int:
    """A vector is loaded with more lanes than it has. Those that it drops are signalling NaNs, or large integers."""
    return 4 if case.lanes in (2, 3) else case.lanes


def function_for(case: Case, number: int) -> str:
    lines, arguments, offset = [], [], 0
    for index, of in enumerate(case.operands):
        loaded = type_name(of, padded_lanes(case))
        lines += [f"%at{index} = getelementptr i8, ptr %in, i32 {offset}",
                  f"%a{index} = load {loaded}, ptr %at{index}, align 1"]
        if case.lanes:
            mask = ", ".join(f"i32 {lane}" for lane in range(case.lanes))
            lines.append(f"%v{index} = shufflevector {loaded} %a{index}, {loaded} poison, "
                         f"<{case.lanes} x i32> <{mask}>")
        arguments.append(f"{type_name(of, case.lanes)} %{'v' if case.lanes else 'a'}{index}")
        offset += size_of(of) * max(padded_lanes(case), 1)
    result, stored = type_name(case.result, case.lanes), type_name(8 * size_of(case.result), case.lanes)
    if case.name == "fneg":
        lines.append(f"%r = fneg {arguments[0]}")
    else:
        arguments += filter(None, case.rest.split(", "))
        types = ", ".join(each.rpartition(" ")[0] for each in arguments)
        callee = f"@{case.name if '.' in case.name else f'llvm.experimental.constrained.{case.name}'}.i{number}"
        lines.append(f"%r = call {result} {callee}({', '.join(arguments)}) strictfp")
    lines += [f"%s = {'zext' if bits_of(case.result) % 8 else 'bitcast'} {result} %r to {stored}",
              f"store {stored} %s, ptr %out, align 1", "ret void"]
    declaration = "" if case.name == "fneg" else f"declare {result} {callee}({types})\n"
    return declaration + "\n  ".join([f"define void @case{number}(ptr %in, ptr %out) strictfp {{", *lines]) + "\n}\n"


def module_for(cases: Sequence[Case]) -> str:
    table = ", ".join(f"ptr @case{number}" for number in range(len(cases)))
    return "".join([*(function_for(case, number) for number, case in enumerate(cases)),
                    f"@functions = constant [{len(cases)} x ptr] [{table}]\n"])


def groups_of(case: Case) -> Iterator[Sequence[tuple[Sequence[int], Outcomes]]]:
    """The rows of each call: one for each lane."""
    count = max(case.lanes, 1)
    return (case.rows[first:first + count] for first in range(0, len(case.rows), count))


@dataclass(frozen=True)
class Machine:
    target: Target
    flags: tuple[str, ...]
    levels: tuple[str, ...] = ("-O2",)
    left_out: tuple[str, ...] = ()  # patterns for the cases that it, or its libraries, cannot do
    link_flags: tuple[str, ...] = ()
    has_environment: bool = True  # else it always rounds to nearest, and has no flags

    def to_bytes(self, value: int, of: Scalar) -> bytes:
        return value.to_bytes(size_of(of), "big" if self.target == S390X else "little")

    def operands(self, case: Case) -> bytes:
        calls = []
        for group in groups_of(case):
            data = b""
            for index, of in enumerate(case.operands):
                padding = (1 << of - 1) - 1 if isinstance(of, int) else of.pack(False, of.top, 1)
                lanes = [row[index] for row, _ in group] + [padding] * (padded_lanes(case) - case.lanes)
                data += b"".join(self.to_bytes(lane, of) for lane in lanes)
            calls.append(data)
        return f"{len(calls)} {len(calls[0])} {size_of(case.result) * max(case.lanes, 1)}\n".encode() + b"".join(calls)

    def is_right(self, of: Scalar, wanted: Sequence[Outcome], got: bytes) -> bool:
        flags = optional = 0
        for lane, outcome in enumerate(wanted):
            flags |= outcome.flags | outcome.early_flags * (self.target.folder not in ("x86_64", "i686", "riscv"))
            # By z/Architecture's rules, an invalid conversion is inexact too.
            optional |= outcome.optional | INEXACT * (self.target == S390X and outcome[:2] == (ANY_VALUE, INVALID))
            data = got[lane * size_of(of):(lane + 1) * size_of(of)]
            if outcome.bits == QUIET_NAN and isinstance(of, Format):
                if ieee.class_number(of, int.from_bytes(data, "big" if self.target == S390X else "little")) != 1:
                    return False
            elif outcome.bits != ANY_VALUE and data != self.to_bytes(outcome.bits, of):
                return False
        return not self.has_environment or (got[-1] ^ flags) & ~optional == 0

    def mistakes(self, cases: Sequence[Case], output: bytes) -> dict[str, str]:
        found: dict[str, str] = {}
        at = 0
        for case in cases:
            size = size_of(case.result) * max(case.lanes, 1) + 1
            for group in groups_of(case):
                for mode in range(len(MODES) if self.has_environment else 1):
                    got, wanted = output[at + mode * size:at + (mode + 1) * size], [each[mode] for _, each in group]
                    if not self.is_right(case.result, wanted, got):
                        found.setdefault(str(case), f"on {[list(map(hex, row)) for row, _ in group]} rounding "
                                         f"{MODES[mode]} gives {got[:-1].hex()} with flags {got[-1]}, not "
                                         f"{[(hex(each.bits), each.flags) for each in wanted]}")
                at += len(MODES) * size
        assert at == len(output)
        return found

    def check(self, directory: Path, runner: Sequence[str]) -> None:
        cases = [case for case in all_cases() if not any(re.search(each, str(case)) for each in self.left_out)]
        module, code, program, operands, results = (directory / name for name in (
            "cases.ll", "cases.o", "cases.exe", "operands", "results"))
        module.write_text(module_for(cases))
        operands.write_bytes(b"".join(map(self.operands, cases)))
        for level in self.levels:
            run(TESSERA, f"-mtriple={self.target.triple}", level, *self.flags, "-relocation-model=pic",
                "-verify-machineinstrs", "-filetype=obj", module, "-o", code)
            run(f"{self.target.tools or self.target.triple}-gcc", ROOT / "tests/inputs/strict_driver.c", code, "-lm",
                *self.link_flags, "-o", program)
            run(*runner, program, operands, results)
            wrong = self.mistakes(cases, results.read_bytes())
            assert not wrong, f"{len(wrong)} wrong at {level}:\n" + "\n".join(map(" ".join, list(wrong.items())[:20]))


BOTH = ("-O0", "-O2")
X87, WIDE = "x86_fp80", "x86_fp80|fp128"
BY_LIBM = f"^(frem|fma|sqrt|l*rint|nearbyint|ldexp|{'|'.join(LIBRARY)}) "
MACHINES = [
    Machine(X86, (), BOTH),
    Machine(X86, ("-mattr=+sse4.1",)),
    Machine(X86, ("-mcpu=x86-64-v3",)),
    Machine(I686, (), BOTH),
    Machine(I686, ("-mcpu=pentium4",)),
    Machine(AARCH64, (), BOTH, (X87,)),
    Machine(ARM, ARM.features, BOTH, (WIDE,)),
    Machine(THUMB, ("-mcpu=cortex-a15",), left_out=(WIDE,)),
    # The C library here passes floats in registers that such code lacks.
    Machine(ARM, ("-float-abi=soft", "-mattr=+soft-float"), left_out=(WIDE, BY_LIBM, "^powi"),
            link_flags=("-Wl,--no-warn-mismatch",), has_environment=False),
    Machine(RISCV, (), BOTH, (X87,)),
    Machine(S390X, ("-mcpu=z10",), BOTH, (X87,)),
    Machine(S390X, ("-mcpu=z15",), left_out=(X87,)),
]
# For windows_test.py. MinGW's libm has nothing for fp128, rounds fma wrongly, and leaves out some exceptions.
WINDOWS = Machine(replace(X86, triple="x86_64-w64-mingw32"), (),
                  left_out=(f"{BY_LIBM}.*fp128", "^(fma|nearbyint|log) "), link_flags=("-static",))


class StrictTest(FileTest):
    def test_each_operation(self) -> None:
        for machine in (each for each in MACHINES if each.target in TARGETS):
            with self.subTest(target=machine.target.name, flags=machine.flags):
                machine.check(self.directory, machine.target.runner(" ".join(machine.flags)))
