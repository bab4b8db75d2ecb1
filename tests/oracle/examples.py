"""Instructions with their operands filled in, and what Tessera's encoder and printer make of them."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from gen.language.description import Description, Form, Operand


@dataclass(frozen=True)
class Symbol:
    variant: str
    offset: int = 0


@dataclass(frozen=True)
class Edge:
    bytes_back: int


# A register is its name, and an absent one None.
Field = str | int | Symbol | Edge | None
Filling = Field | tuple[Field, ...]


@dataclass(frozen=True)
class Example:
    form: Form
    fillings: tuple[Filling, ...]  # one for each of the form's operands


@dataclass(frozen=True)
class Encoded:
    text: str
    code: bytes
    relocations: tuple[tuple[int, ...], ...]  # offset, type and addend


def output_of(*command: str | Path, given: bytes = b"") -> bytes:
    result = subprocess.run(command, input=given, capture_output=True)
    if result.returncode:
        errors = result.stderr.decode(errors="replace")[:4000]
        raise RuntimeError(f"status {result.returncode} from {' '.join(map(str, command))}\n{errors}")
    return result.stdout


def registers_for(description: Description, operand: Operand) -> tuple[str, ...]:
    return (operand.fixed,) if operand.fixed else description.declared.classes[operand.reg_class].registers


def spelled(description: Description, filling: Filling) -> str:
    if isinstance(filling, tuple):
        return " ".join(spelled(description, part) for part in filling)
    if isinstance(filling, Symbol):
        return f"sym {list(description.declared.variants).index(filling.variant)} {filling.offset}"
    if isinstance(filling, Edge):
        return f"edge {filling.bytes_back}"
    return "none" if filling is None else f"{'reg' if isinstance(filling, str) else 'imm'} {filling}"


def request(description: Description, example: Example) -> str:
    words = [spelled(description, filling) for operand, filling in zip(example.form.operands, example.fillings)
             for _ in range(description.width(operand) if operand.sort == "reg" else 1)]
    return " ".join([example.form.name, *words]) + "\n"


def encode(description: Description, encoder: list[str | Path], examples: list[Example]) -> list[Encoded]:
    """`encoder` is the command that runs tests/oracle/encode_lines.cpp. An edge comes back as the text EDGE."""
    requests = "".join(request(description, example) for example in examples)
    rows = (line.split("|", 2) for line in output_of(*encoder, given=requests.encode()).decode().splitlines())
    return [Encoded(re.sub(r"\.L\w+", "EDGE", text), bytes.fromhex(code),
                    tuple(tuple(map(int, each.split())) for each in relocations.split(",")[:-1]))
            for code, relocations, text in rows]
