"""What the tests of encodings and meanings have to know about x86's 32-bit mode."""

from pathlib import Path
from random import Random

from gen.language.description import Form, Operand
from gen.language.values import Type
from . import x86
from .encodings import Assembler
from .examples import Field, Filling, Symbol
from .hardware import MEMORY_BYTES, Mode, Place, Snapshot, build_program, run_records
from .x86 import EDGE_AT, FLAGS_AT, FS, GENERAL_AT, GS, MEMORY_ADDRESS, MEMORY_AT, NUMBER_AT, PAGE, RECORD_BYTES

GENERAL = x86.GENERAL[:7]


def addresses(form: Form, _: str) -> list[Filling]:
    most = (1 << 31) - 5  # some also reach the next word
    shapes: list[Filling] = [(base, None, 1, 0, 0) for base in (*GENERAL, "rsp")]
    shapes += [(GENERAL[index - 3], name, 1 << index % 4, 0, 0) for index, name in enumerate(GENERAL)]
    for displacement in (1, -128, 127, 128, -129, -1 << 31, most):
        shapes += [(base, index, 4 if index else 1, displacement, 0)
                   for base, index in (("rcx", None), ("rsp", "rsi"), ("rbp", "rbp"), (None, "rdx"), (None, None))]
    shapes += [("rdx", None, 1, 0, space) for space in (1, GS, FS, 270) if not form.inst.name.startswith("LEA")]
    shapes += [(None, None, 1, Symbol(variant, 8), 0) for variant in ("abs", "tpoff")]
    shapes += [("rbx", "rsi", 2, Symbol("gotoff", -4), 0), ("rax", None, 1, Symbol("dtpoff"), 0)]
    if form.name == "MOV_i32_rm":
        shapes += [("rbx", None, 1, Symbol(variant), 0) for variant in ("got_entry", "gottpoff")]
    return shapes


def symbols(form: Form, operand: Operand) -> list[Symbol]:
    return [Symbol("none")] if form.name == "TAIL" else x86.symbols(form, operand)


ASSEMBLER = Assembler("i686-linux-gnu-", addresses, symbols, {"gpr": ("rsp",)}, x86.ASSEMBLER.distances,
                      numbers=x86.numbers, is_instruction=x86.is_instruction)

# As that of 64-bit mode, with the same records.
PROGRAM = f"""
.macro system number, a, b, c
  mov $\\number, %eax; mov $\\a, %ebx; mov $\\b, %ecx; mov $\\c, %edx; int $0x80
.endm
.macro copy from, to
  mov $\\from, %esi; mov $\\to, %edi; mov ${MEMORY_BYTES}, %ecx; rep movsb
.endm
.globl _start
_start:
  mov $0x32, %esi; mov $-1, %edi; xor %ebp, %ebp; system 192, {PAGE}, 4096, 3  # mmap2
next:
  system 3, 0, record, {RECORD_BYTES}  # read
  test %eax, %eax; jnz 1f
  system 1, 0, 0, 0  # exit
1:
  copy record+{MEMORY_AT}, {MEMORY_ADDRESS}
  mov record+{NUMBER_AT}, %eax; push instructions(,%eax,4)
  fxrstor record; push record+{FLAGS_AT}; popf
  {"; ".join(f"mov record+{GENERAL_AT + 8 * index}, %e{name[1:]}" for index, name in enumerate(GENERAL))}
  ret
fell_through:
  movb $1, record+{EDGE_AT}
EDGE:
  {"; ".join(f"mov %e{name[1:]}, record+{GENERAL_AT + 8 * index}" for index, name in enumerate(GENERAL))}
  pushf; pop record+{FLAGS_AT}; fxsave record
  copy {MEMORY_ADDRESS}, record+{MEMORY_AT}
  system 4, 1, record, {RECORD_BYTES}  # write
  jmp next
.bss
.balign 16
record: .skip {RECORD_BYTES}
.data
instructions:
"""


class NarrowProcessor(x86.X86Processor):
    register_bits = dict.fromkeys(GENERAL, 32)

    def record(self, random: Random, form: Form, operand: Operand, free: list[str]) -> tuple[Field, ...]:
        base, *others = random.sample([name for name in free if name in GENERAL], 2)
        return base, random.choice((*others, None)), 1 << random.randrange(4), random.randint(-1 << 31, 1 << 30), 0

    def places(self, register: str, of: Type) -> list[Place]:
        return [(half, 0, 32) for half in register.split("_")] if "_" in register else [(register, 0, of.size)]

    def execute(self, texts: list[str], starts: list[tuple[int, Snapshot]], folder: Path) -> list[Snapshot]:
        stubs = "".join(f".data; .long 1f; .text; 1: {text}; jmp fell_through\n" for text in texts)
        program = build_program(ASSEMBLER.tool_prefix, PROGRAM + stubs, folder)
        records = [x86.as_record(number, dict.fromkeys(x86.PLACES, 0) | snapshot) for number, snapshot in starts]
        answers = run_records(["qemu-i386", "-cpu", "max", program], records, [texts[index] for index, _ in starts])
        return list(map(x86.as_snapshot, answers))


def has_vectors(form: Form) -> bool:
    return any(operand.reg_class in ("xmm", "ymm") for operand in form.operands) or "avx" in form.features


# What vector instructions mean does not depend on the mode.
MODES = [Mode("i686", ASSEMBLER, NarrowProcessor(), lambda form: not has_vectors(form) and not x86.is_too_new(form)),
         Mode("i686", ASSEMBLER, None,
              lambda form: has_vectors(form) and not x86.needs_vex(form) and not x86.is_too_new(form)),
         Mode("i686", x86.by_llvm(ASSEMBLER, "i686"), None, x86.is_too_new),
         Mode("i686", ASSEMBLER, None, lambda form: "three_address" in form.traits, features="+avx")]
