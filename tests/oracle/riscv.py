"""What the tests of encodings and meanings have to know about RISC-V."""

import itertools
from pathlib import Path
from random import Random

from gen.language.description import Form, Operand
from gen.language.syntax import Name, walk
from gen.language.values import Type
from .encodings import Assembler, immediates
from .examples import Example, Field, Filling, Symbol
from .hardware import MEMORY_BYTES, Mode, Place, Processor, Snapshot, build_program, run_records


def numbered(letters: str, count: int) -> list[str]:
    return [f"{letters}{number}" for number in range(count)]


GENERAL = ["ra", *numbered("t", 7), *numbered("s", 12), *numbered("a", 8)]
FLOATS = [*numbered("ft", 12), *numbered("fs", 12), *numbered("fa", 8)]
BASES = [name for name in GENERAL if name != "t1"]
ISA = "rv64gc_zba_zbb_zbs"
BRANCH_RELOCATIONS = (16, 17, 44, 45)  # which GNU as leaves even where it knows the distance
LONG_NUMBERS = (0x123456789ABCDEF, -0x123456789ABCDEF, 0x5555555555555555, 0xFFFFFFFFFFF, 0x7FF << 52, 0xFFFFF7FF,
                0x12345 << 28, 0x7FFFFFFF80000000, 0x9E3779B97F4A7C15 - (1 << 64))


def records(_: Form, record: str) -> list[Filling]:
    if record == "pointer":
        return [(base,) for base in (*BASES, "sp")]
    offsets = (-2048, -32, -8, 1, 4, 8, 31, 64, 124, 128, 248, 252, 256, 504, 512, 1020, 1024, 2047)
    shapes: list[Filling] = [(base, 0) for base in (*BASES, "sp")]
    return shapes + [(base, offset) for base in ("a5", "sp") for offset in offsets] + [("a5", Symbol("lo", 8))]


def symbols(form: Form, _: Operand) -> list[Symbol]:
    has_no_offset = form.name in ("GOT", "INITIAL_EXEC", "LOCAL_EXEC", "GENERAL_DYNAMIC", "CALL", "TAIL")
    return [Symbol("none")] if has_no_offset else [Symbol("none"), Symbol("none", -96)]


def numbers(form: Form, operand: Operand) -> list[int]:
    low, high = operand.limits
    if operand.name == "mode":
        return [0, 1, 2, 3, 4, 7]
    if operand.name == "c" and form.inst.name in ("BRANCH", "KEEP_IF", "FKEEP_IF"):
        return [0, 1, 4, 5, 6, 7]
    edges = (-512, -33, -32, 16, 31, 32, 496, 512, 4096, 0x1F000, 0x20000, -0x20000, 0x7FFFF800, *LONG_NUMBERS)
    return [*immediates(operand), *(each for each in edges if low <= each <= high)]


def is_instruction(example: Example) -> bool:
    """Only a frame's code names the stack pointer."""
    return "sp" not in example.fillings or example.form.name in ("ADDI", "ADD", "ANDI", "AND", "MV")


def assembler(option: str) -> Assembler:
    return Assembler("riscv64-linux-gnu-", records, symbols, {"gpr": ("sp",)}, (0, 2, 256, 258, 4096, 4098, 65536),
                     f'.attribute arch, "{ISA}"; .option norelax; .option {option}',
                     numbers, is_instruction, ignored_relocations=BRANCH_RELOCATIONS)


# The program reads a record, sets the processor from it, runs one instruction, and writes the record back.
# sp points at it throughout.
SIZES = {**dict.fromkeys((*GENERAL, *FLOATS, "rounding", "number", "edge"), 8), "memory": MEMORY_BYTES}
AT = dict(zip(SIZES, itertools.accumulate(SIZES.values(), initial=0)))
RECORD_BYTES = AT["memory"] + MEMORY_BYTES
PAGE = 0x10000000


def each_register(instruction: str, names: list[str]) -> str:
    return "; ".join(f"{instruction} {name}, {AT[name]}(sp)" for name in names)


PROGRAM = f"""
.attribute arch, "{ISA}"
.option norelax
.macro transfer call, file
  li a0, \\file; mv a1, sp; li a2, {RECORD_BYTES}; li a7, \\call; ecall
.endm
.macro copy to, from
  {"; ".join(f"ld a2, {at}({chr(92)}from); sd a2, {at}({chr(92)}to)" for at in range(0, MEMORY_BYTES, 8))}
.endm
.globl _start
_start:
  lla sp, record
next:
  transfer 63, 0  # read
  bnez a0, 1f
  li a7, 93; ecall  # exit
1:
  lla a0, memory; addi a1, sp, {AT["memory"]}; copy a0, a1
  {each_register("fld", FLOATS)}
  ld a0, {AT["rounding"]}(sp); fsrm a0
  ld a0, {AT["number"]}(sp); lla a1, instructions; sh3add a0, a0, a1; ld gp, 0(a0)
  {each_register("ld", GENERAL)}
  jr gp
fell_through:
  li gp, 1; sd gp, {AT["edge"]}(sp)
taken:
  {each_register("sd", GENERAL)}
  {each_register("fsd", FLOATS)}
  frrm a0; sd a0, {AT["rounding"]}(sp)
  lla a0, memory; addi a1, sp, {AT["memory"]}; copy a1, a0
  transfer 64, 1  # write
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
    return b"".join(values[name].to_bytes(size, "little") for name, size in SIZES.items())


def as_snapshot(record: bytes) -> Snapshot:
    return {name: int.from_bytes(record[at:at + SIZES[name]], "little") for name, at in AT.items()}


class RiscvProcessor(Processor):
    register_bits = dict.fromkeys((*GENERAL, *FLOATS), 64)
    memory_address = PAGE + 4096 - MEMORY_BYTES

    def record(self, random: Random, form: Form, operand: Operand, free: list[str]) -> tuple[Field, ...]:
        base = random.choice([name for name in free if name in BASES])
        if operand.record == "pointer":
            return (base,)
        return base, random.randint(-2048, 2047)

    def immediate(self, random: Random, form: Form, operand: Operand) -> int:
        is_listed = operand.limits == (0, 7) or random.randrange(2)
        return random.choice(numbers(form, operand)) if is_listed else random.randint(*operand.limits)

    def states(self, random: Random, form: Form) -> Snapshot:
        return {} if Name("rounding") in walk(form.meaning) else {"rounding": 0}

    def unused_bits(self, register: str, of: Type) -> list[tuple[Place, int]]:
        return [((register, 32, 32), 0xFFFFFFFF)] if register in FLOATS and of.size == 32 else []

    def execute(self, texts: list[str], starts: list[tuple[int, Snapshot]], folder: Path) -> list[Snapshot]:
        stubs = "".join(f".data; .quad 1f; .text; 1: {text.replace('EDGE', '2f')}; j fell_through; 2: j taken\n"
                        for text in texts)
        program = build_program("riscv64-linux-gnu-", PROGRAM + stubs, folder, f"--section-start=.page={PAGE:#x}")
        records = [as_record(*start) for start in starts]
        answers = run_records(["qemu-riscv64", program], records, [texts[index] for index, _ in starts])
        return list(map(as_snapshot, answers))


def is_in_qemu(form: Form) -> bool:
    """QEMU 7.2 lacks Zicond, and its ctzw counts on into the upper word. Only a frame's probes have a stack."""
    return "zicond" not in form.features and form.name not in ("CTZ_i32", "PROBE", "PROBE_LOOP")


MODES = [Mode("riscv64", assembler("rvc"), RiscvProcessor(), is_in_qemu, features="+zba,+zbb,+zbs"),
         Mode("riscv64", assembler("norvc"), None, features="-c,+zba,+zbb,+zbs,+zicond")]
