"""What the tests of encodings and meanings have to know about ARM and Thumb."""

from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Callable

from gen.language.description import Form, Operand
from gen.language.values import Type
from .aarch64 import FLAG_BITS, PAGE
from .encodings import Assembler, immediates
from .examples import Example, Field, Filling, Symbol
from .hardware import MEMORY_BYTES, Mode, Place, Processor, Snapshot, build_program, run_records

GENERAL = [*(f"r{number}" for number in range(13)), "lr"]
FLOAT_UNITS = {**{f"s{number}": 32 for number in range(32)}, **{f"d{number}": 64 for number in range(16, 32)}}
TOOLS = "arm-linux-gnueabihf-"
SUBTRACTED = 32
MAY_CHANGE_FLAGS = 1
LEAST_EXPONENT = 96  # biased; no sum or product of such floats is subnormal
SPECIAL_REGISTERS = {
    "MRS": [0, 32], "MSR": [1, 2, 4, 8, 9, 15, 33, 47], "VMRS": [0, 1, 6, 7, 8], "VMSR": [1, 8, 9],
    **dict.fromkeys(("MRS_BANKED", "MSR_BANKED"), [0, 6, 8, 14, 16, 23, 28, 31, 46, 54, 62]),
    "MRS_M": [0, 3, 5, 9, 16, 20], "MSR_M": [0x400, 0x800, 0xC03, 0x808, 0x810, 0x814],
    **dict.fromkeys(("MRC", "MCR"), [0xF00, 0xEF0EEF, 0x2D0F60]), **dict.fromkeys(("MRRC", "MCRR"), [0xF1E, 0xEF0]),
    "PUSH": [1, 0x10, 0x100, 0x4000, 0x40F0, 0x4FF0, 0xF00], "POP": [1, 0x100, 0x4000, 0x8000, 0x80F0, 0x8FF0, 0x4010],
    **dict.fromkeys(("LDM", "STM"), [3, 0xC, 0xF0, 0x4106]),
    "PROBE_LOOP": [128, 4096], "SHORT_PROBE_LOOP": [128, 256], "RETURN_FROM": [0, 4],
}
# Which registers must differ, besides those that an instruction writes.
ALL_APART = ("_STEP", "_LOOP", "STREX", "STREX_WORD", "STREXD", "_UNALIGNED", "_NEXT", "QZIP", "QUZP", "QTRN")


def halves(register: str) -> list[str]:
    """The units that a register is made of."""
    if "_" in register:
        return register.split("_")
    if register in GENERAL or register in FLOAT_UNITS or register == "sp":
        return [register]
    smaller, number = "d" if register[0] == "q" else "s", int(register[1:])
    return [unit for half in (2 * number, 2 * number + 1) for unit in halves(f"{smaller}{half}")]


@dataclass(frozen=True)
class Fields:
    """What the instructions of one mode can hold."""
    thumb: bool

    @property
    def modified(self) -> list[int]:
        own = [0x1FE, 0x7F800000, 0xAB00AB, 0xAB00AB00, 0xFFFFFFFF] if self.thumb else [0xF000000F, 0xC000003F]
        return [0, 1, 7, 8, 255, 256, 508, 512, 1020, 0xFF00, 0x80000000, 0xFF000000, *own]

    def offsets(self, form: Form, record: str) -> list[int]:
        name = form.inst.name
        if record == "pointer" or (name.endswith("EX_WORD") and not self.thumb):
            return [0]
        if name.endswith("EX_WORD"):
            return [4, 1020]
        if record == "offset":
            return [4, -4, 1012, -1020]
        if name.startswith("LEA"):
            return [1, -1, 8, 255, -256, 1020, 0x10000, *([4095, -4095] if self.thumb else [])]
        if record == "place":
            return [4, -4, 252, -252, *([1020, -1020] if self.thumb else [])]
        reach = 4095 if self.is_long(form) else 255
        return [1, 2, 4, -1, 31, 32, 62, 64, 124, 128, 255, -255, reach, *([1020, 1024] if self.thumb else [-reach])]

    def is_long(self, form: Form) -> bool:
        return self.thumb or not (form.name.endswith("i16") or form.inst.name == "LDRS")

    def shifts(self, form: Form) -> list[int]:
        return [0, 1, 3] if self.thumb else [0, SUBTRACTED, *([1, 31] if self.is_long(form) else [])]

    @staticmethod
    def shape(record: str, base: str, offset: int = 0, index: str | None = None, shift: int = 0) -> tuple[Field, ...]:
        return (base, offset, index, shift)[:{"pointer": 1, "address": 4}.get(record, 2)]

    def records(self, form: Form, record: str) -> list[Filling]:
        shapes: list[Filling] = [self.shape(record, base) for base in (*GENERAL[::-1], "sp")]
        shapes += [self.shape(record, base, at) for base in ("r3", "r9", "sp") for at in self.offsets(form, record)]
        if record == "address":
            shapes += [self.shape(record, base, 0, index, shift) for base in ("r3", "r9") for index in ("r0", "lr")
                       for shift in self.shifts(form)]
        return shapes

    def numbers(self, form: Form, operand: Operand) -> list[int]:
        name = form.inst.name
        if name in SPECIAL_REGISTERS and operand.name != "steps":
            return SPECIAL_REGISTERS[name]
        if name == "MOVI":
            return [*self.modified, *(each ^ 0xFFFFFFFF for each in self.modified), 0x1235, 0xFFFF, 0x12345678]
        if operand.name == "b" and operand.limits[1]:
            return [*self.modified, *([257, 4095] if self.thumb and name in ("ADD", "SUB") else [])]
        if operand.name == "p":  # 10 and 11 are the float unit's
            return [0, 1, 7, 14, 15]
        return [0] if name == "ABSOLUTE" else list(range(256)) if name == "VMOVI" else immediates(operand)

    def is_instruction(self, example: Example) -> bool:
        """A field lies within its register, no register is written twice, and ARM's two words are a pair."""
        form = example.form
        given = {operand.name: filling for operand, filling in zip(form.operands, example.fillings)}
        low, size = given.get("low"), given.get("size")
        if isinstance(low, int) and isinstance(size, int):
            return low + size <= 32
        base, mask = given.get("base"), given.get("mask")
        if isinstance(base, str) and isinstance(mask, int):
            return not given["steps"] or not mask >> [*GENERAL[:13], "sp", "lr"].index(base) & 1
        named = [(operand, part) for operand, each in zip(form.operands, example.fillings)
                 for part in (each if isinstance(each, tuple) else (each,)) if isinstance(part, str)]
        if form.name in ("LDRD", "STRD") and not self.thumb:
            return [part for operand, part in named if operand.sort == "reg"] in [GENERAL[at:at + 2]
                                                                                  for at in range(0, 12, 2)]
        units = [unit for operand, part in named for unit in halves(part)
                 if form.inst.name.endswith(ALL_APART) or (operand.sort == "reg" and operand.role != "in")]
        return len(set(units)) == len(units)

    def preamble(self, architecture: str = "armv7ve") -> str:
        unit = "crypto-neon-fp-armv8; .arch_extension crc" if architecture == "armv8-a" else "neon-vfpv4"
        return f".syntax unified; .arch {architecture}; .fpu {unit}; .{'thumb' if self.thumb else 'arm'}"

    def assembler(self, architecture: str = "armv7ve") -> Assembler:
        return Assembler(TOOLS, self.records, symbols, {}, (0, 252, 256, 2044, 2048, 600000),
                         self.preamble(architecture), self.numbers, self.is_instruction)


def symbols(form: Form, _: Operand) -> list[Symbol]:
    return [Symbol("none"), *([Symbol("none", -96), Symbol("none", 32767)] if form.name == "ABSOLUTE" else [])]


# The program reads a record, sets the processor from it, runs one instruction, and writes the record back. The stack
# pointer points at it throughout.
SIZES = {**dict.fromkeys([*GENERAL, "flags", "number", "edge", "entry"], 4),
         **{name: bits // 8 for name, bits in FLOAT_UNITS.items()}, "memory": MEMORY_BYTES}
AT = {name: sum(list(SIZES.values())[:index]) for index, name in enumerate(SIZES)}
RECORD_BYTES = sum(SIZES.values())

PROGRAM = f"""
.macro transfer call, file
  mov r0, \\file; mov r1, sp; movw r2, {RECORD_BYTES}; mov r7, \\call; svc 0
.endm
.macro copy from, to
  vldm \\from, {{d0-d5}}; vstm \\to, {{d0-d5}}
.endm
.macro floats move
  add r0, sp, {AT["s0"]}; \\move r0!, {{d0-d15}}; \\move r0, {{d16-d31}}
.endm
.globl _start
.type _start, %function
_start:
  ldr r0, =record; mov sp, r0
next:
  transfer 3, 0  @ read
  cmp r0, 0; bne 1f
  mov r7, 1; svc 0  @ exit
1:
  ldr r0, =memory; add r1, sp, {AT["memory"]}; copy r1, r0
  floats vldm
  ldr r0, [sp, {AT["number"]}]; ldr r1, =instructions; ldr r0, [r1, r0, lsl 2]; str r0, [sp, {AT["entry"]}]
  ldr r0, [sp, {AT["flags"]}]; msr APSR_nzcvq, r0
  ldm sp, {{r0-r12, lr}}
  ldr pc, [sp, {AT["entry"]}]
fell_through:
  str r0, [sp]; mov r0, 1; str r0, [sp, {AT["edge"]}]; ldr r0, [sp]
taken:
  stm sp, {{r0-r12, lr}}
  mrs r0, APSR; str r0, [sp, {AT["flags"]}]
  floats vstm
  ldr r0, =memory; add r1, sp, {AT["memory"]}; copy r0, r1
  transfer 4, 1  @ write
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
    values = snapshot | {"flags": flags, "number": number, "edge": 0, "entry": 0}
    return b"".join(values[name].to_bytes(size, "little") for name, size in SIZES.items())


def as_snapshot(record: bytes) -> Snapshot:
    snapshot = {name: int.from_bytes(record[AT[name]:AT[name] + size], "little") for name, size in SIZES.items()}
    return snapshot | {name: snapshot["flags"] >> bit & 1 for name, bit in FLAG_BITS.items()}


class ArmProcessor(Processor):
    register_bits = dict.fromkeys(GENERAL, 32) | FLOAT_UNITS
    memory_address = PAGE + 4096 - MEMORY_BYTES

    def __init__(self, fields: Fields, architecture: str = "armv7ve", cpu: str = "cortex-a15") -> None:
        self.fields, self.architecture, self.cpu = fields, architecture, cpu

    def record(self, random: Random, form: Form, operand: Operand, free: list[str]) -> tuple[Field, ...]:
        base, index = random.sample([name for name in free if name in GENERAL], 2)
        if operand.record == "address" and random.randrange(2):
            return Fields.shape(operand.record, base, 0, index, random.choice(self.fields.shifts(form)))
        return Fields.shape(operand.record, base, random.choice(self.fields.offsets(form, operand.record)))

    def immediate(self, random: Random, form: Form, operand: Operand) -> int:
        return random.choice(self.fields.numbers(form, operand))

    def sample(self, random: Random, of: Type) -> int:
        """NEON flushes subnormal numbers, so a tiny lane becomes a zero."""
        value = super().sample(random, of)
        for low in range(0, of.size, 32) if of == Type("f", 32, 4) else ():
            if value >> low + 23 & 255 < LEAST_EXPONENT:
                value &= ~(0x7FFFFFFF << low)
        return value

    def allows(self, example: Example) -> bool:
        return self.fields.is_instruction(example)

    def places(self, register: str, of: Type) -> list[Place]:
        return [(unit, 0, min(self.register_bits[unit], of.size)) for unit in halves(register)]

    def execute(self, texts: list[str], starts: list[tuple[int, Snapshot]], folder: Path) -> list[Snapshot]:
        stubs = "".join(f".data; .word 1f + {int(self.fields.thumb)}; .text; 1: {text.replace('EDGE', '2f')}; "
                        "b fell_through; 2: b taken\n" for text in texts)
        source = self.fields.preamble(self.architecture) + PROGRAM + stubs
        program = build_program(TOOLS, source, folder, f"--section-start=.page={PAGE:#x}")
        records = [as_record(*start) for start in starts]
        answers = run_records(["qemu-arm", "-cpu", self.cpu, program], records, [texts[at] for at, _ in starts])
        return list(map(as_snapshot, answers))


def lacking(*features: str) -> Callable[[Form], bool]:
    return lambda form: set(features).isdisjoint(form.features)


def is_for_thumb1(form: Form) -> bool:
    return not lacking("thumb1", "baseline")(form)


ARM, THUMB = Fields(thumb=False), Fields(thumb=True)
NOT_V7 = ("mclass", "v8", "crc", "thumb1", "baseline", "security")
MODES = [Mode("armv7", ARM.assembler(), ArmProcessor(ARM), lacking("thumb", *NOT_V7)),
         Mode("thumbv7", THUMB.assembler(), ArmProcessor(THUMB), lacking("a32", *NOT_V7)),
         Mode("thumbv7", THUMB.assembler(), None, lacking("a32", "neon", "vfp", "dsp", *NOT_V7), MAY_CHANGE_FLAGS),
         Mode("thumbv7em", THUMB.assembler("armv7e-m"), None, lambda form: "mclass" in form.features),
         Mode("thumbv8m.main", THUMB.assembler("armv8-m.main"), None, lambda form: "security" in form.features),
         Mode("thumbv8m.base", THUMB.assembler("armv8-m.base"), None, is_for_thumb1),
         Mode("thumbv8m.base", THUMB.assembler("armv8-m.base"), ArmProcessor(THUMB),
              lambda form: is_for_thumb1(form) and not {"effect", "stores"} & form.traits),
         Mode("armv6", ARM.assembler("armv6"), None, lambda form: form.name in ("DMB", "DSB", "ISB")),
         *(Mode(triple, fields.assembler("armv8-a"), ArmProcessor(fields, "armv8-a", "max"),
                lambda form: bool({"v8", "crc"} & set(form.features)))
           for triple, fields in (("armv8", ARM), ("thumbv8", THUMB)))]
