"""Finds the functions and macros of one of clang's intrinsics headers, and writes and runs a call to each."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator, Sequence

from harness.targets import Target
from harness.tools import ROOT, Argument, run

CONSTANT = "constant"  # stands for the type of a parameter that must be one
SLOT_BYTES = 64  # for each argument, and for the result
ATTRIBUTE = re.compile(r"__attribute__\s*\(\((?:[^()]|\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\))*\)\)")
PROTOTYPE = re.compile(r"\b(?:static|extern)\b[^;{}()#]*?(\w+)\s*\(([^()]*)\)\s*((?:@\w+\s*)*)[{;]")
MACRO = re.compile(r"^#define (\w+)\(([\w,]*)\) (.*)", re.MULTILINE)
X86_CAST = r"\((__m\d+[id]?|__v\d+\w+|[\w ]+\*|int|long long|unsigned \w+(?: long)?)\) ?(?:\({0}\)|{0}\b)"


@dataclass(frozen=True)
class Intrinsic:
    name: str
    parameters: tuple[str, ...]


def functions(text: str) -> Iterator[Intrinsic]:
    """An attribute that asks for a constant is left as an @ and the parameter's name."""
    def marks(attribute: re.Match[str]) -> str:
        return "".join(f"@{name} " for name in re.findall(r"__enable_if__\s*\(\s*\((\w+)\)", attribute[0]))

    code = ATTRIBUTE.sub(marks, re.sub(r"^#.*", "", text, flags=re.MULTILINE))
    for name, listed, constants in PROTOTYPE.findall(code):
        declared = [re.sub(r"\s+", " ", each).strip() for each in listed.split(",") if each.strip() not in ("", "void")]
        parts = [re.fullmatch(r"(.*?)(\w+)", re.sub(r"(\w+)\[\d+\]", r"*\1", each)) for each in declared]
        yield Intrinsic(name, tuple(CONSTANT if f"@{part[2]} " in constants else part[1] for part in parts if part))


def macro_parameter(macro: str, name: str, body: str, is_first: bool) -> str:
    """NEON's macros copy each operand to a typed variable, and x86's cast it."""
    if copied := re.search(rf"(\w+) __s\w+ = {name};", body):
        return copied[1]
    if is_first and re.match("vld|vst", macro):
        return "void *"
    if re.match("__(lwp|bextri)", macro) and name in ("FLAGS", "b"):
        return CONSTANT
    cast = re.search(X86_CAST.format(name), body)
    return cast[1] if cast and cast[1] != "int" else CONSTANT


def intrinsics(text: str, names: str) -> list[Intrinsic]:
    """`text` is the header after `clang -E -dD`."""
    found: list[Intrinsic] = list(functions(text))
    declared = {each.name for each in found}
    found += [Intrinsic(name, tuple(macro_parameter(name, each, body, not index)
                                    for index, each in enumerate(re.findall(r"\w+", listed))))
              for name, listed, body in MACRO.findall(text) if name not in declared]
    return [each for each in dict.fromkeys(found) if re.fullmatch(names, each.name)]


def lane_kind(of: str) -> str:
    """A letter that tells tests/inputs/call_intrinsics.c what to fill a slot with."""
    if "float16" in of and "bfloat" not in of:
        return "h"
    if re.search(r"double|float64|__m\d+d|__v\d+df", of):
        return "d"
    return "f" if re.search(r"float\b|float32|__m(128|256)\b|__v\d+sf", of) else "i"


def caller(symbol: str, intrinsic: Intrinsic, constant: int, gives_value: bool) -> str:
    """One line. The function takes the address of a slot for the result, followed by those for the arguments."""
    arguments = []
    for index, of in enumerate(intrinsic.parameters, 1):
        slot = f"(p + {index * SLOT_BYTES})"
        arguments.append(str(constant) if of == CONSTANT else f"({of}){slot}" if "*" in of else f"*({of} *){slot}")
    call = f"{intrinsic.name}({', '.join(arguments)})"
    body = f"__auto_type r = {call}; __builtin_memcpy(p, &r, sizeof r);" if gives_value else f"{call};"
    return f"static void {symbol}(char *p) {{ {body} }}"


def compile_calls(module: Path, *compiler: Argument) -> Path:
    made = module.with_suffix(".o")
    run(*compiler, "-relocation-model=pic", "-filetype=obj", module, "-o", made)
    return made


def run_calls(target: Target, runner: Sequence[str], made: Path) -> dict[str, str]:
    """By the label of each row of an object's `entries`: a hash of what the call left in its slots, or "illegal"."""
    program = made.with_suffix("")
    target.link(program, "-O2", made, ROOT / "tests/inputs/call_intrinsics.c")
    return {f"{line.rpartition(' ')[0]} #{index}": line.rpartition(" ")[2]
            for index, line in enumerate(run(*runner, program).splitlines())}


def mnemonics(made: Path) -> dict[str, set[str]]:
    """Those in each function of an object."""
    listing = run("llvm-objdump", "-d", "--no-show-raw-insn", "--no-leading-addr", made).replace("{vex}", "")
    listing = re.sub(r"(?<=2bf16)[xy]", "", listing)  # the size of an operand in memory
    return {name: set(re.findall(r"^\s+([a-z]\w*)", body, re.MULTILINE))
            for name, body in re.findall(r"^<(\w+)>:\n((?:.+\n)*)", listing, re.MULTILINE)}
