"""Calls between Tessera's code and llc's, in both directions, with types and conventions that no C ABI covers."""

import os
import random
import re
from dataclasses import dataclass, replace
from pathlib import Path

from harness.targets import I686, S390X, TARGETS, X86, Target
from harness.tools import TESSERA, FileTest, attempt, run

SEED = int(os.environ.get("TESSERA_SEED", "1"))
FUNCTIONS = 120
MIXED = "-Wl,--no-warn-mismatch"  # llc marks an ARM object as soft-float if any function in it is
FLAGS = ["-relocation-model=pic", "-filetype=obj"]

INTEGERS = ["i1", "i3", "i8", "i16", "i24", "i32", "i40", "i64", "i65", "i96", "i128", "i129", "i192", "i256"]
FLOATS = ["half", "bfloat", "float", "double", "x86_fp80", "fp128"]
LANES = ["i1", "i4", "i8", "i16", "i24", "i32", "i48", "i64", "i128", "half", "bfloat", "float", "double", "ptr"]
CONVENTIONS = {"x86_64": ["ccc", "ccc", "fastcc", "preserve_mostcc", "preserve_allcc", "preserve_nonecc"],
               "aarch64": ["ccc", "ccc", "fastcc", "preserve_mostcc"], "s390x": ["ccc", "fastcc"],
               "i686": ["ccc", "ccc", "fastcc"],  # llc's callers and callees disagree on how much stdcall pops
               "arm": ["ccc", "ccc", "fastcc", "arm_aapcscc"],
               "riscv": ["ccc", "ccc", "fastcc"]}  # llc's preserve_mostcc restores the result's register
RARER = {"x86_64": "tailcc swiftcc swifttailcc x86_regcallcc intel_ocl_bicc x86_fastcallcc".split(),
         "aarch64": "tailcc swiftcc preserve_allcc preserve_nonecc aarch64_vector_pcs win64cc".split(),
         "s390x": ["swiftcc", "tailcc"], "arm": "swiftcc arm_apcscc preserve_mostcc cxx_fast_tlscc".split()}
# The types of arguments to leave out. llc's callers and callees disagree on what is popped after an aligned one.
ALIGNED = "<|fp128|i128|x86_fp80"
LEFT_OUT_ON_X86 = {"x86_regcallcc": "half|bfloat|x86_fp80", "intel_ocl_bicc": r"i\d|ptr",
                   "tailcc": ALIGNED, "swifttailcc": ALIGNED}
WIDER_VECTORS = {X86: "-mcpu=x86-64-v3", I686: "-mcpu=pentium4", S390X: "-mcpu=z15"}


@dataclass(frozen=True)
class Value:
    type: str
    text: str
    leaves: list[tuple[str, str, str, str]]  # the path in an aggregate, the vector's type and lane, type and text


def random_scalar(rng: random.Random, name: str) -> str:
    if name == "ptr":
        return f"inttoptr (i64 {rng.getrandbits(63)} to ptr)"
    if name == "x86_fp80":
        return f"0xK4001{rng.getrandbits(63) | 1 << 63:016X}"
    if name == "fp128":
        return f"0xL{rng.getrandbits(64):016X}4001{rng.getrandbits(48):012X}"
    if name == "bfloat":
        return f"0xR{rng.randrange(0x100, 0x7f00):04X}"
    return f"{rng.randrange(-500, 500) / 4:.2f}" if name in FLOATS else str(rng.getrandbits(int(name[1:])))


def random_value(rng: random.Random, target: Target, depth: int = 0) -> Value:
    floats = [name for name in FLOATS if name != "x86_fp80" or target.folder in ("x86_64", "i686")]
    has_bfloat = target.folder not in ("i686", "s390x")  # where llc makes it a float, or fails
    floats = [name for name in floats if name != "bfloat" or has_bfloat]
    choice = rng.random()
    if choice < 0.5:
        name = rng.choice(INTEGERS + floats + ["ptr", "i64", "i128", "double"])
        text = random_scalar(rng, name)
        return Value(name, text, [("", "", name, text)])
    if choice < 0.8 or depth == 2:
        name = rng.choice(LANES)
        count = rng.choice([1, 2, 2, 3, 4, 4, 5, 7, 8, 9, 16, 32])
        if (count, target.folder) == (1, "arm") and name in ("half", "bfloat"):  # llc converts it to a float
            count = 2
        if name == "bfloat" and (not has_bfloat or target.folder == "riscv"):  # where llc makes lanes floats
            name = "half"
        if name == "half" and target == I686:  # llc takes the SSE registers that this CPU lacks
            name = "i16"
        if "-mcpu=z15" in target.features and name in ("ptr", "i1", "i4", "i24"):  # llc loses half of one on the stack
            name = "i48"
        lanes = [random_scalar(rng, name) for _ in range(count)]
        return Value(f"<{len(lanes)} x {name}>", "<" + ", ".join(f"{name} {lane}" for lane in lanes) + ">",
                     [("", f"<{len(lanes)} x {name}>:{i}", name, lane) for i, lane in enumerate(lanes)])
    members = [random_value(rng, target, depth + 1) for _ in range(rng.randrange(5))]
    if target.folder == "riscv":  # llc loses the members that follow one which goes by its address
        members = [each for each in members if not re.search("<|i129|i192|i256", each.type)]
    if rng.random() < 0.4:  # runs of one type use up its result registers
        name = rng.choice(floats + ["i8", "i64"])
        texts = [random_scalar(rng, name) for _ in range(rng.randrange(2, 7))]
        members = [Value(name, text, [("", "", name, text)]) for text in texts]
    listed = ", ".join(f"{member.type} {member.text}" for member in members)
    is_array = len({member.type for member in members}) == 1 and rng.random() < 0.5
    return Value(f"[{len(members)} x {members[0].type}]" if is_array else
                 "{" + ", ".join(member.type for member in members) + "}",
                 f"[{listed}]" if is_array else "{" + listed + "}",
                 [(f", {i}{path}", vector, name, text)
                  for i, member in enumerate(members) for path, vector, name, text in member.leaves])


def check(value: Value, name: str, number: int) -> str:
    """Code that reports the function's number unless `name` holds `value`."""
    lines = []
    for index, (path, vector, scalar, text) in enumerate(value.leaves):
        leaf, stem = name, f"{name}.{index}"
        if path:
            lines.append(f"{stem}.member = extractvalue {value.type} {leaf}{path}")
            leaf = f"{stem}.member"
        if vector:
            shape, lane = vector.split(":")
            lines.append(f"{stem}.lane = extractelement {shape} {leaf}, i32 {lane}")
            leaf = f"{stem}.lane"
        if bits := {"fp128": "i128", "half": "i16", "bfloat": "i16"}.get(scalar):  # which not every library can compare
            lines.append(f"{stem}.bits = bitcast {scalar} {leaf} to {bits}")
            scalar, leaf, text = bits, f"{stem}.bits", f"bitcast ({scalar} {text} to {bits})"
        lines.append(f"{stem}.same = {'fcmp oeq' if scalar in FLOATS else 'icmp eq'} {scalar} {leaf}, {text}")
        lines.append(f"call void @expect(i1 zeroext {stem}.same, i32 {number})")
    return "".join(f"  {line}\n" for line in lines)


def extension(rng: random.Random, value: Value) -> str:
    return rng.choice(["", "zeroext", "signext"]) if value.type in INTEGERS else ""


def random_modules(target: Target, numbers: list[int], conventions: list[str]) -> tuple[str, str]:
    """The callers and the callees."""
    triple = target.triple.replace("i686-", "i686-pc-")  # or llc does not see Linux, and aligns the stack less
    callers = callees = f'target triple = "{triple}"\ndeclare void @expect(i1 zeroext, i32)\n'
    calls = ""
    for number in numbers:
        rng = random.Random(SEED * FUNCTIONS + number)
        convention = rng.choice(conventions)
        result = random_value(rng, target)
        arguments = [random_value(rng, target) for _ in range(rng.randrange(9))]
        if target.folder == "x86_64" and convention in LEFT_OUT_ON_X86:
            arguments = [each for each in arguments if not re.search(LEFT_OUT_ON_X86[convention], each.type)]
        while convention == "x86_regcallcc" and re.search("half|bfloat", result.type):
            result = random_value(rng, target)
        head = f"{convention} {extension(rng, result)} {result.type} @f{number}"
        types = [f"{argument.type} {extension(rng, argument)}" for argument in arguments]
        callees += f"define {head}({', '.join(f'{each} %a{i}' for i, each in enumerate(types))}) {{\n"
        callees += "".join(check(argument, f"%a{i}", number) for i, argument in enumerate(arguments))
        callees += f"  ret {result.type} {result.text}\n}}\n"
        passed = ", ".join(f"{each} {argument.text}" for each, argument in zip(types, arguments))
        callers += f"declare {head}({', '.join(types)})\n"
        callers += f"define void @call{number}() {{\n  %r = call {head}({passed})\n"
        callers += check(result, "%r", number) + "  ret void\n}\n"
        calls += f"  call void @call{number}()\n"
    return f"{callers}define i32 @main() {{\n{calls}  ret i32 0\n}}\n", callees


EXPECT = """#include <stdio.h>
#include <stdlib.h>
void expect(_Bool holds, int number) { if (!holds) printf("wrong value in f%d\\n", number), exit(1); }
"""


class CallingTest(FileTest):
    def test_agrees_with_llc_on_either_side(self) -> None:
        for target in TARGETS:
            self.conventions = CONVENTIONS[target.folder]
            self.check(target)
            if target in WIDER_VECTORS:
                self.check(replace(target, features=(WIDER_VECTORS[target],)))

    def test_agrees_on_the_rarer_conventions(self) -> None:
        for target in (each for each in TARGETS if each.folder in RARER):
            self.conventions = RARER[target.folder]
            self.check(target)

    def compile_with_llc(self, target: Target, numbers: list[int]) -> list[Path]:
        """The two modules, or none if llc crashes on them."""
        sides = [self.write(f"{name}.ll", text)
                 for name, text in zip(("callers", "callees"), random_modules(target, numbers, self.conventions))]
        outcomes = (attempt("llc", "-disable-symbolication", "-O1", *FLAGS, *target.features, side, "-o",
                            side.with_suffix(".llc.o")) for side in sides)
        return sides if all(outcome.returncode == 0 for outcome in outcomes) else []

    def accepted_by_llc(self, target: Target, numbers: list[int]) -> list[int]:
        if self.compile_with_llc(target, numbers):
            return numbers
        halves = (numbers[:len(numbers) // 2], numbers[len(numbers) // 2:]) if len(numbers) > 1 else ()
        return [number for half in halves for number in self.accepted_by_llc(target, half)]

    def check(self, target: Target) -> None:
        numbers = self.accepted_by_llc(target, list(range(FUNCTIONS)))
        self.assertGreater(len(numbers), 0.9 * FUNCTIONS)
        sides = self.compile_with_llc(target, numbers)
        expect, program = self.write("expect.c", EXPECT), self.directory / "program"
        for ours, theirs in (sides, sides[::-1]):
            for level in ("-O0", "-O2"):
                with self.subTest(target.name, features=target.features, ours=ours.stem, level=level):
                    run(TESSERA, level, "-verify-machineinstrs", *FLAGS, *target.features, ours, "-o",
                        ours.with_suffix(".o"))
                    target.link(program, ours.with_suffix(".o"), theirs.with_suffix(".llc.o"), expect, MIXED)
                    run(*target.runner(" ".join(target.features)), program)
