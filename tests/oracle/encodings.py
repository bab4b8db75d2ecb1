"""Checks that each form's bytes and relocations are those that GNU as makes of its text."""

import itertools
import re
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Callable, Iterator

from gen.language.description import Description, Form, Operand
from .examples import Edge, Encoded, Example, Filling, Symbol, encode, output_of, registers_for

STRIDE, FILLER = 64, 0xCC  # each example has so many bytes to itself


def immediates(operand: Operand) -> list[int]:
    """Both ends of its range, and of each narrower field that an encoding might choose; all of a short range."""
    low, high = operand.limits
    edges = {sign * (1 << bits) + step for bits in (0, 7, 8, 15, 16, 31, 32) for sign in (1, -1) for step in (-1, 0, 1)}
    return sorted(each for each in {low, high, *edges, *(range(low, high) if high - low < 16 else ())}
                  if low <= each <= high)


@dataclass(frozen=True)
class Assembler:
    """What the test has to know about a target."""
    tool_prefix: str  # of its binutils
    records: Callable[[Form, str], list[Filling]]  # the shapes of a compound operand
    symbols: Callable[[Form, Operand], list[Symbol]]
    reserved: dict[str, tuple[str, ...]]  # registers that are in no class, by the class that they may stand in for
    distances: tuple[int, ...]  # of branches backwards, in bytes
    preamble: str = ""
    numbers: Callable[[Form, Operand], list[int]] = lambda _, operand: immediates(operand)  # that it can hold
    is_instruction: Callable[[Example], bool] = lambda _: True  # whether the operands may go together
    command: tuple[str, ...] = ()  # in the place of GNU as, for instructions that are newer than it
    ignored_relocations: tuple[int, ...] = ()  # that it leaves for a linker which would shorten the code


def candidates(description: Description, assembler: Assembler, form: Form, operand: Operand) -> list[Filling]:
    if operand.sort == "reg":
        reserved = () if operand.fixed else assembler.reserved.get(operand.reg_class, ())
        return [*registers_for(description, operand), *reserved]
    if operand.sort == "record":
        return assembler.records(form, operand.record)
    if operand.sort == "sym":
        return [*assembler.symbols(form, operand)]
    return [*assembler.numbers(form, operand)] if operand.sort == "imm" else [*map(Edge, assembler.distances)]


def examples_of(form: Form, options: list[list[Filling]], random: Random, rounds: int) -> Iterator[Example]:
    """Each candidate of each operand comes up in each round. The first round leaves the others at their first."""
    yield Example(form, tuple(each[0] for each in options))
    for round_, (index, fillings) in itertools.product(range(rounds), enumerate(options)):
        for filling in fillings:
            others = [random.choice(each) if round_ else each[0] for each in options]
            yield Example(form, (*others[:index], filling, *others[index + 1:]))


def source_line(index: int, example: Example, text: str) -> str:
    back = next((each.bytes_back for each in example.fillings if isinstance(each, Edge)), 0)
    return f"{text.replace('EDGE', f'.-{back}')}; .org {(index + 1) * STRIDE}, {FILLER}\n"


def assemble(assembler: Assembler, lines: list[str], folder: Path) -> list[Encoded]:
    source, made, image = (folder / f"examples.{suffix}" for suffix in ("s", "o", "bin"))
    source.write_text("".join([f"{assembler.preamble}\n", *lines]))
    output_of(*assembler.command or [f"{assembler.tool_prefix}as"], "--fatal-warnings", source, "-o", made)
    output_of(f"{assembler.tool_prefix}objcopy", "-O", "binary", "-j", ".text", made, image)
    relocations: dict[int, list[tuple[int, ...]]] = {}
    listing = output_of(f"{assembler.tool_prefix}readelf", "-rW", made).decode()
    for offset, info, addend in re.findall(r"(?m)^(\w+) +(\w+) R_.* (?:symbol|\.L\S* ?)( [-+] \w+)?$", listing):
        index, within = divmod(int(offset, 16), STRIDE)
        kind = info[-8:] if len(info) > 8 else info[-2:]
        if int(kind, 16) not in assembler.ignored_relocations:
            relocations.setdefault(index, []).append((within, int(kind, 16), int(addend.replace(" ", "") or "0", 16)))
    code = image.read_bytes()
    return [Encoded(line, code[index * STRIDE:(index + 1) * STRIDE], tuple(relocations.get(index, ())))
            for index, line in enumerate(lines)]


def wrong_encodings(description: Description, assembler: Assembler, encoder: list[str | Path], folder: Path,
                    forms: list[Form], rounds: int) -> tuple[int, list[str]]:
    """How many examples were compared, and a complaint for each form that has a wrong one."""
    random = Random(1)
    examples = [example for form in forms for example in examples_of(
        form, [candidates(description, assembler, form, each) for each in form.operands], random, rounds)
        if assembler.is_instruction(example)]
    assert {example.form for example in examples} == set(forms)
    ours = encode(description, encoder, examples)
    lines = [source_line(index, example, ours[index].text) for index, example in enumerate(examples)]
    theirs = assemble(assembler, lines, folder)
    complaints: dict[str, str] = {}
    for example, got, wanted in zip(examples, ours, theirs, strict=True):
        if got.code.ljust(STRIDE, bytes([FILLER])) != wanted.code or got.relocations != wanted.relocations:
            complaints.setdefault(example.form.name, (
                f"{example.form.inst.place}: {example.form.name}: `{got.text}` is {got.code.hex()} {got.relocations}, "
                f"but as makes {wanted.code.rstrip(bytes([FILLER])).hex()} {wanted.relocations}"))
    return len(examples), list(complaints.values())
