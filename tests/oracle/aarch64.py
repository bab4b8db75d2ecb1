"""What the tests of encodings and meanings have to know about AArch64."""

from pathlib import Path
from random import Random

from gen.language.description import Form, Operand
from gen.language.syntax import Name, walk
from gen.language.values import Type
from .encodings import Assembler, immediates
from .examples import Example, Field, Filling, Symbol
from .hardware import MEMORY_BYTES, Mode, Place, Processor, Snapshot, build_program, run_records

GENERAL = [f"x{number}" for number in range(31)]
FLOATS = [f"d{number}" for number in range(32)]  # in a snapshot, each stands for its whole vector register
PREAMBLE = ".arch armv9.2-a+crypto+sha3+sm4+fp16fml+memtag+rng+mops+tme+ls64"
INDEXINGS = (4, 5, 6, 7, 12, 13)
ADDENDS = [sign * size for size in (1, 2, 255, 4095, 4096, 0x7000, 0xFFF000) for sign in (1, -1)]
TAKES_BITMASK = ("ANDI", "ORRI", "EORI", "TSTI")


def offsets(record: str) -> list[int]:
    if record in ("place", "pointer"):
        return ADDENDS
    size = int(record.lstrip("adresspi"))
    if record.startswith("pair"):
        return [size * count for count in (1, -1, 63, -64)]
    return [1, -1, 255, -256, size, 256, 4095 * size]


def shape(record: str, base: str, offset: Field = 0, index: str | None = None, mode: int = 0) -> tuple[Field, ...]:
    return (base, offset, index, mode)[:1 if record == "pointer" else 4 if record.startswith("address") else 2]


def records(_: Form, record: str) -> list[Filling]:
    shapes: list[Filling] = [shape(record, base) for base in ("sp", *GENERAL)]
    shapes += [shape(record, "x9", offset) for offset in offsets(record)]
    if record.startswith("address"):
        shapes += [shape(record, "x3", 0, index, mode) for index in ("x0", "x30") for mode in INDEXINGS]
        shapes += [shape(record, "x4", Symbol("lo12", offset)) for offset in (0, 48)]
    return shapes


def symbols(form: Form, _: Operand) -> list[Symbol]:
    return [Symbol("none"), *([Symbol("none", -96)] if form.inst.name in ("ADRP", "SYMBOL", "LDRSYM") else [])]


def bitmasks(bits: int) -> list[int]:
    """Short and long runs of ones, at several places in elements of each size."""
    masks = set()
    for period in (each for each in (2, 4, 8, 16, 32, 64) if each <= bits):
        for ones in {1, period // 2, period - 1}:
            repeated = sum((1 << ones) - 1 << at for at in range(0, 2 * bits, period))
            masks |= {repeated >> by & (1 << bits) - 1 for by in (0, 1, period - 1)}
    return sorted(mask - (mask >> bits - 1 << bits) for mask in masks)


def numbers(form: Form, operand: Operand) -> list[int]:
    name, (low, high) = form.inst.name, operand.limits
    if name in TAKES_BITMASK:
        return bitmasks(form.operands[0].type.size)
    if name == "MOVI":
        mixed = (0x12345678, 0x7EDC0000, 0x1234FFFF5678, 0x123456789ABCDEF0, 0x5555555555551234, -0x123400005679)
        return [*immediates(operand), *bitmasks(high.bit_length() + 1), *(n for n in mixed if low <= n <= high)]
    if name in ("ADDI", "CMPI"):
        return [0, *ADDENDS]
    if name in ("LDP_STEP", "STP_STEP") and operand.name == "by":
        return [8, -8, low, high]
    return list(range(256)) if name == "FMOVI" else immediates(operand)


def is_instruction(example: Example) -> bool:
    """A field lies within its register, and no register is written in two ways at once."""
    form = example.form
    given = {operand.name: filling for operand, filling in zip(form.operands, example.fillings)}
    low, size = given.get("low"), given.get("size")
    if isinstance(low, int) and isinstance(size, int):
        return low + size <= form.operands[0].type.size
    if not form.inst.name.endswith(("_STEP", "_LOOP", "LDP", "XR", "XP")):
        return True
    named = [part for each in example.fillings for part in (each if isinstance(each, tuple) else (each,))
             if isinstance(part, str)]
    return len(set(named)) == len(named) and "x17" not in named


ASSEMBLER = Assembler("aarch64-linux-gnu-", records, symbols, {}, (0, 4, 32768), PREAMBLE, numbers, is_instruction)

# The program reads a record, sets the processor from it, runs one instruction, and writes the record back. The stack
# pointer points at it throughout. Each place is given as its first byte and its size.
AT = {**{name: (8 * index, 8) for index, name in enumerate([*GENERAL, "flags", "rounding", "number", "edge"])},
      "unused": (280, 8), "memory": (288, MEMORY_BYTES),
      **{name: (288 + MEMORY_BYTES + 16 * index, 16) for index, name in enumerate(FLOATS)}}
RECORD_BYTES = sum(size for _, size in AT.values())
FLAG_BITS = {"nf": 31, "zf": 30, "cf": 29, "vf": 28}
PAGE = 0x10000000


def each_register(mnemonic: str) -> str:
    return "; ".join(f"{mnemonic} {name.replace('d', 'q')}, [sp, {AT[name][0]}]" for name in (*GENERAL[1:], *FLOATS))


PROGRAM = f"""
{PREAMBLE}
.macro transfer call, file
  mov x0, \\file; mov x1, sp; mov x2, {RECORD_BYTES}; mov x8, \\call; svc 0
.endm
.macro copy from, to
  ld1 {{v0.16b-v2.16b}}, [\\from]; st1 {{v0.16b-v2.16b}}, [\\to]
.endm
.globl _start
_start:
  ldr x0, =record; mov sp, x0
next:
  transfer 63, 0  // read
  cbnz x0, 1f
  mov x8, 93; svc 0  // exit
1:
  ldr x0, =memory; add x1, sp, {AT["memory"][0]}; copy x1, x0
  ldr x0, [sp, {AT["flags"][0]}]; msr nzcv, x0
  ldr x0, [sp, {AT["rounding"][0]}]; lsl x0, x0, 22; msr fpcr, x0
  ldr x0, [sp, {AT["number"][0]}]; ldr x1, =instructions; ldr x0, [x1, x0, lsl 3]
  {each_register("ldr")}
  br x0
fell_through:
  str x0, [sp]; mov x0, 1; str x0, [sp, {AT["edge"][0]}]; ldr x0, [sp]
taken:
  str x0, [sp]; {each_register("str")}
  mrs x0, fpcr; lsr x0, x0, 22; str x0, [sp, {AT["rounding"][0]}]
  mrs x0, nzcv; str x0, [sp, {AT["flags"][0]}]
  ldr x0, =memory; add x1, sp, {AT["memory"][0]}; copy x0, x1
  transfer 64, 1  // write
  b next
.ltorg
.section .page, "aw"
.skip {4096 - MEMORY_BYTES}
memory: .skip {MEMORY_BYTES}
.data
.balign 16
record: .skip {RECORD_BYTES}
instructions:
"""


def as_record(number: int, snapshot: Snapshot) -> bytes:
    flags = sum(snapshot[name] << bit for name, bit in FLAG_BITS.items())
    values = snapshot | {"flags": flags, "number": number, "edge": 0, "unused": 0}
    return b"".join(values[name].to_bytes(size, "little") for name, (_, size) in AT.items())


def as_snapshot(record: bytes) -> Snapshot:
    snapshot = {name: int.from_bytes(record[at:at + size], "little") for name, (at, size) in AT.items()}
    return snapshot | {name: snapshot["flags"] >> bit & 1 for name, bit in FLAG_BITS.items()}


class Arm64Processor(Processor):
    register_bits = dict.fromkeys(GENERAL, 64) | dict.fromkeys(FLOATS, 128)
    memory_address = PAGE + 4096 - MEMORY_BYTES

    def record(self, random: Random, form: Form, operand: Operand, free: list[str]) -> tuple[Field, ...]:
        base, index = random.sample([name for name in free if name in GENERAL and name != "x17"], 2)
        if operand.record.startswith("address") and random.randrange(2):
            return shape(operand.record, base, 0, index, random.choice(INDEXINGS))
        return shape(operand.record, base, random.choice(offsets(operand.record)))

    def immediate(self, random: Random, form: Form, operand: Operand) -> int:
        if operand.name in ("low", "size"):
            return random.randint(operand.limits[0], operand.limits[1] // 2)
        return random.choice(numbers(form, operand))

    def states(self, random: Random, form: Form) -> Snapshot:
        return {} if Name("rounding") in walk(form.meaning) else {"rounding": 0}

    def places(self, register: str, of: Type) -> list[Place]:
        return [(register.replace("q", "d"), 0, of.size)]

    def execute(self, texts: list[str], starts: list[tuple[int, Snapshot]], folder: Path) -> list[Snapshot]:
        stubs = "".join(f".data; .quad 1f; .text; 1: ldr x0, [sp]; {text.replace('EDGE', '2f')}; "
                        "b fell_through; 2: b taken\n" for text in texts)
        program = build_program(ASSEMBLER.tool_prefix, PROGRAM + stubs, folder, f"--section-start=.page={PAGE:#x}")
        records = [as_record(*start) for start in starts]
        answers = run_records(["qemu-aarch64", "-cpu", "max", program], records, [texts[index] for index, _ in starts])
        return list(map(as_snapshot, answers))


MODES = [Mode("aarch64", ASSEMBLER, Arm64Processor())]
