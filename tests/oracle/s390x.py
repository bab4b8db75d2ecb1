"""What the tests of encodings and meanings have to know about s390x."""

import itertools
from pathlib import Path
from random import Random

from gen.language.description import Form, Operand
from gen.language.syntax import Name, walk
from gen.language.values import Type
from .encodings import Assembler
from .examples import Field, Filling, Symbol
from .hardware import MEMORY_BYTES, Mode, Place, Processor, Snapshot, build_program, run_records

GENERAL = [f"r{number}" for number in range(15)]
BASES = GENERAL[1:]
# In a snapshot, a float register stands for its whole vector register.
VECTORS = {f"v{number}": f"f{number}" if number < 16 else f"v{number}" for number in range(32)}
PREAMBLE = ".machine z15"
LEAST_LONG, MOST_LONG = -1 << 19, (1 << 19) - 9


def records(_: Form, record: str) -> list[Filling]:
    if record == "rotated":
        return [(name, index * 9 % 64, 63 - index, index * 37 % 64) for index, name in enumerate(GENERAL)]
    indices: list[Field] = [None] if record.endswith("based") else [None, "r1", "r14"]
    offsets = (1, 4087, 4088, 4095, *(() if record.startswith("short") else (4096, -1, -8, LEAST_LONG, MOST_LONG)))
    shapes: list[Filling] = [(base, None, 0) for base in (*BASES, "r15")]
    return shapes + [("r9", index, offset) for index in indices for offset in offsets]


def symbols(form: Form, operand: Operand) -> list[Symbol]:
    if form.name == "LITERAL":
        return [Symbol(variant) for variant in ("ntpoff", "tlsgd", "tlsldm", "dtpoff")]
    if form.name in ("CALL", "TAIL", "CALL_FIRST", "CALL_MCOUNT") or operand.name == "resolver":
        return [Symbol("plt")]
    if form.name.startswith("TLS"):
        return [Symbol("none")]
    through_table = [Symbol("gotent"), Symbol("indntpoff")] if form.name == "LGRL" else []
    return [Symbol("none"), Symbol("direct", -96), *through_table]


ASSEMBLER = Assembler("s390x-linux-gnu-", records, symbols, {"gpr": ("r15",), "base_gpr": ("r15",)},
                      (0, 2, 254, 65536), PREAMBLE)

# The program reads a record, sets the processor from it, runs one instruction, and writes the record back.
# r15 points at it throughout.
SIZES = {**dict.fromkeys(GENERAL, 8), **dict.fromkeys(VECTORS.values(), 16),
         **dict.fromkeys(("cc", "rounding", "number", "edge"), 8), "memory": MEMORY_BYTES}
AT = dict(zip(SIZES, itertools.accumulate(SIZES.values(), initial=0)))
RECORD_BYTES = AT["memory"] + MEMORY_BYTES
PAGE = 0x10000000
PROGRAM = f"""
{PREAMBLE}
.macro transfer call, file
  lghi %r2, \\file; lgr %r3, %r15; lghi %r4, {RECORD_BYTES}; svc \\call
.endm
.globl _start
_start:
  larl %r15, record
next:
  transfer 3, 0  # read
  cgijne %r2, 0, 1f
  svc 1  # exit
1:
  larl %r1, memory; mvc 0({MEMORY_BYTES},%r1), {AT["memory"]}(%r15)
  {"; ".join(f"vl %{name}, {AT[first]}(%r15)" for name, first in VECTORS.items())}
  lfpc {AT["rounding"] + 4}(%r15)
  lg %r1, {AT["cc"]}(%r15); sll %r1, 28; spm %r1
  lg %r1, {AT["number"]}(%r15); sllg %r1, %r1, 3; larl %r2, instructions; lg %r1, 0(%r1,%r2); br %r1
fell_through:
  mvghi {AT["edge"]}(%r15), 1
taken:
  stmg %r0, %r14, 0(%r15)
  ipm %r1; risbgz %r1, %r1, 62, 63, 36; stg %r1, {AT["cc"]}(%r15)
  efpc %r1; risbgz %r1, %r1, 62, 63, 0; stg %r1, {AT["rounding"]}(%r15)
  {"; ".join(f"vst %{name}, {AT[first]}(%r15)" for name, first in VECTORS.items())}
  larl %r1, memory; mvc {AT["memory"]}({MEMORY_BYTES},%r15), 0(%r1)
  transfer 4, 1  # write
  j next
.section .page, "aw"
.skip {4096 - MEMORY_BYTES}
memory: .skip {MEMORY_BYTES}
.data
.balign 8
record: .skip {RECORD_BYTES}
instructions:
"""


def as_record(number: int, snapshot: Snapshot) -> bytes:
    values = snapshot | {"number": number, "edge": 0}
    return b"".join(values[name].to_bytes(size, "big") for name, size in SIZES.items())


def as_snapshot(record: bytes) -> Snapshot:
    return {name: int.from_bytes(record[at:at + SIZES[name]], "big") for name, at in AT.items()}


class ZProcessor(Processor):
    register_bits = dict.fromkeys(GENERAL, 64) | {first: 128 for first in VECTORS.values()}
    memory_address = PAGE + 4096 - MEMORY_BYTES

    def record(self, random: Random, form: Form, operand: Operand, free: list[str]) -> tuple[Field, ...]:
        base, index = random.sample([name for name in free if name in BASES], 2)
        if operand.record == "rotated":
            return base, random.randrange(64), random.randrange(64), random.randrange(64)
        is_short = operand.record.startswith("short") or random.randrange(2)
        return (base, None if operand.record.endswith("based") else random.choice((index, None)),
                random.randrange(4096) if is_short else random.randint(LEAST_LONG, MOST_LONG))

    def places(self, register: str, of: Type) -> list[Place]:
        if register.startswith("q"):
            return [(f"f{int(register[1:]) + beyond}", 64, 64) for beyond in (2, 0)]
        name = VECTORS.get(register, register)
        return [(name, 0 if name in GENERAL else 128 - of.size, of.size)]

    def states(self, random: Random, form: Form) -> Snapshot:
        return {} if Name("rounding") in walk(form.meaning) else {"rounding": 0}

    def execute(self, texts: list[str], starts: list[tuple[int, Snapshot]], folder: Path) -> list[Snapshot]:
        stubs = "".join(f".data; .quad 1f; .text; 1: lmg %r0, %r14, 0(%r15); {text.replace('EDGE', '2f')}; "
                        "jg fell_through; 2: jg taken\n" for text in texts)
        program = build_program(ASSEMBLER.tool_prefix, PROGRAM + stubs, folder, f"--section-start=.page={PAGE:#x}")
        records = [as_record(*start) for start in starts]
        answers = run_records(["qemu-s390x", "-cpu", "max", program], records, [texts[index] for index, _ in starts])
        return list(map(as_snapshot, answers))


MODES = [Mode("s390x", ASSEMBLER, ZProcessor())]
