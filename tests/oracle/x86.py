"""What the tests of encodings and meanings have to know about x86-64."""

import platform
from dataclasses import replace
from pathlib import Path
from random import Random

from gen.language.description import Form, Operand
from gen.language.syntax import Call, Name, walk
from harness.tools import LLVM_TOOLS
from .encodings import Assembler, immediates
from .examples import Example, Field, Filling, Symbol
from .hardware import MEMORY_BYTES, Mode, Processor, Snapshot, build_program, run_records

GENERAL = "rax rcx rdx rbx rbp rsi rdi r8 r9 r10 r11 r12 r13 r14 r15".split()
GS, FS = 256, 257


def addresses(form: Form, _: str) -> list[Filling]:
    shapes: list[Filling] = [(base, None, 1, 0, 0) for base in (*GENERAL, "rsp")]
    shapes += [(GENERAL[index - 7], name, 1 << index % 4, 0, 0) for index, name in enumerate(GENERAL)]
    for displacement in (1, -128, 127, 128, -129, -1 << 31, (1 << 31) - 1):
        shapes += [(base, index, 4 if index else 1, displacement, 0)
                   for base, index in (("rcx", None), ("rsp", "r12"), ("r13", "rbp"), (None, "r9"), (None, None))]
    shapes += [("rdx", None, 1, 0, space) for space in (1, GS, FS, 270) if not form.inst.name.startswith("LEA")]
    if form.name != "LEA_i32":  # a symbol's address is never that narrow
        shapes += [(None, None, 1, Symbol(variant, 8), 0) for variant in ("none", "abs", "tpoff")]
        shapes += [("r8", "rsi", 2, Symbol("abs", -4), 0), ("rax", None, 1, Symbol("dtpoff"), 0)]
    if form.name in ("MOV_i64_rm", "CALLI_m", "TAILM"):
        shapes += [(None, None, 1, Symbol(variant), 0) for variant in ("gotpcrel", "gottpoff")]
    return shapes


def symbols(form: Form, operand: Operand) -> list[Symbol]:
    if form.name == "MOVSYM":
        return [Symbol("abs"), Symbol("abs", -100)]
    if form.name.startswith("MOVABS"):
        return [Symbol("none"), Symbol("none", 1 << 40)]
    if form.name == "MOVSYM64":
        return [Symbol("abs64"), Symbol("abs64", -100), Symbol("got64")]
    thread_local = {("TLS_GENERAL", "s"): "tlsgd", ("TLS_LOCAL", "s"): "tlsld", ("TLS_DESCRIPTOR", "s"): "tlsdesc",
                    ("TLS_DESCRIPTOR", "mark"): "tlscall"}
    return [Symbol(thread_local.get((form.name, operand.name), "plt"))]


def numbers(_: Form, operand: Operand) -> list[int]:
    return [1, 2, 4, 8] if operand.name == "scale" else immediates(operand)


def is_instruction(example: Example) -> bool:
    """A gather's result, mask and indices are in three registers."""
    return example.form.inst.name != "GATHER" or len({example.fillings[place] for place in (0, 1, 4)}) == 3


ASSEMBLER = Assembler("x86_64-linux-gnu-", addresses, symbols, {"gpr": ("rsp",)}, (0, 125, 126, 127, 128, 40000),
                      numbers=numbers, is_instruction=is_instruction)

# The program reads a record, sets the processor from it, runs one instruction, and writes the record back. A record
# starts with the image that FXSAVE makes. Each place is given as its lowest bit and its width.
FLAGS_AT, NUMBER_AT, EDGE_AT, GENERAL_AT, VECTORS_AT, MEMORY_AT = 512, 520, 528, 536, 656, 1168
RECORD_BYTES = MEMORY_AT + MEMORY_BYTES
PLACES = {"control_word": (0, 16), "top": (27, 3), "tags": (32, 8), "mxcsr": (24 * 8, 32), "st0": (32 * 8, 80),
          "st1": (48 * 8, 80), "number": (NUMBER_AT * 8, 64), "edge": (EDGE_AT * 8, 64),
          "memory": (MEMORY_AT * 8, MEMORY_BYTES * 8),
          **{f"xmm{index}": ((VECTORS_AT + 32 * index) * 8, 256) for index in range(16)},
          **{name: (FLAGS_AT * 8 + bit, 1) for name, bit in {"cf": 0, "pf": 2, "zf": 6, "sf": 7, "of": 11}.items()},
          **{name: ((GENERAL_AT + 8 * index) * 8, 64) for index, name in enumerate(GENERAL)}}
PAGE = 0x10000000
MEMORY_ADDRESS = PAGE + 4096 - MEMORY_BYTES
PROGRAM = f"""
.macro system number, a, b, c
  mov $\\number, %eax; mov $\\a, %edi; mov $\\b, %esi; mov $\\c, %edx; syscall
.endm
.macro copy from, to
  mov $\\from, %esi; mov $\\to, %edi; mov ${MEMORY_BYTES}, %ecx; rep movsb
.endm
.globl _start
_start:
  mov $0x32, %r10d; mov $-1, %r8; xor %r9d, %r9d; system 9, {PAGE}, 4096, 3  # mmap
next:
  system 0, 0, record, {RECORD_BYTES}  # read
  test %eax, %eax; jnz 1f
  system 60, 0, 0, 0  # exit
1:
  copy record+{MEMORY_AT}, {MEMORY_ADDRESS}
  mov record+{NUMBER_AT}, %rax; push instructions(,%rax,8)
  fxrstor record; push record+{FLAGS_AT}; popf
  {"; ".join(f"vmovups record+{VECTORS_AT + 32 * index}, %ymm{index}" for index in range(16))}
  {"; ".join(f"mov record+{GENERAL_AT + 8 * index}, %{name}" for index, name in enumerate(GENERAL))}
  ret
fell_through:
  movb $1, record+{EDGE_AT}
EDGE:
  {"; ".join(f"mov %{name}, record+{GENERAL_AT + 8 * index}" for index, name in enumerate(GENERAL))}
  pushf; pop record+{FLAGS_AT}; fxsave record
  {"; ".join(f"vmovups %ymm{index}, record+{VECTORS_AT + 32 * index}" for index in range(16))}
  copy {MEMORY_ADDRESS}, record+{MEMORY_AT}
  system 1, 1, record, {RECORD_BYTES}  # write
  jmp next
.bss
.balign 16
record: .skip {RECORD_BYTES}
.data
instructions:
"""
# As Linux names the features that the instructions need.
HOST_FEATURES = {"pni", "ssse3", "sse4_2", "avx2", "fma", "f16c", "popcnt", "abm", "bmi1", "bmi2", "movbe", "cx16"}
# All exceptions are masked, and have already been raised, so that no instruction changes the state by raising one.
CONTROL_WORDS, MXCSRS = (0x37F, 0xF7F), (0x1FBF, 0x7FBF)


def host_can_run() -> bool:
    return platform.machine() == "x86_64" and HOST_FEATURES <= set(Path("/proc/cpuinfo").read_text().split())


def as_record(number: int, snapshot: Snapshot) -> bytes:
    """Two values are on the x87's stack."""
    values = snapshot | {"number": number, "top": 6, "tags": 0xC0, "edge": 0}
    return sum(values[name] << low for name, (low, _) in PLACES.items()).to_bytes(RECORD_BYTES, "little")


def as_snapshot(record: bytes) -> Snapshot:
    image = int.from_bytes(record, "little")
    snapshot = {name: image >> low & (1 << bits) - 1 for name, (low, bits) in PLACES.items()}
    return snapshot | {"x87_depth": -snapshot["top"] % 8}


class X86Processor(Processor):
    register_bits = {name: bits for name, (_, bits) in PLACES.items() if name in GENERAL or name.startswith("xmm")}
    memory_address = MEMORY_ADDRESS

    def record(self, random: Random, form: Form, operand: Operand, free: list[str]) -> tuple[Field, ...]:
        base, index = random.sample([name for name in free if name in GENERAL], 2)
        return base, random.choice((index, None)), 1 << random.randrange(4), random.randint(-1 << 31, 1 << 30), 0

    def states(self, random: Random, form: Form) -> Snapshot:
        parts, states = list(walk(form.meaning)), {"x87_depth": 2}
        for name, values in (("control_word", CONTROL_WORDS), ("mxcsr", MXCSRS)):
            states[name] = random.choice(values) if Name(name) in parts else values[0]
            if isinstance(form.meaning, Call) and form.meaning.name == "=" and form.meaning.args[0] == Name(name):
                states["memory"] = random.choice(values)
        return states

    def execute(self, texts: list[str], starts: list[tuple[int, Snapshot]], folder: Path) -> list[Snapshot]:
        stubs = "".join(f".data; .quad 1f; .text; 1: {text}; jmp fell_through\n" for text in texts)
        program = build_program(ASSEMBLER.tool_prefix, PROGRAM + stubs, folder)
        runner = [] if host_can_run() else ["qemu-x86_64", "-cpu", "max"]
        records = [as_record(*start) for start in starts]
        return list(map(as_snapshot, run_records([*runner, program], records, [texts[index] for index, _ in starts])))


def needs_vex(form: Form) -> bool:
    return "three_address" in form.traits and bool(form.half or {"avx", "avx2"} & set(form.features))


def is_only_amds(form: Form) -> bool:
    """These are not run: the host may lack them, and QEMU has no FMA4."""
    return bool({"fma4", "sse4a"} & set(form.features))


def is_too_new(form: Form) -> bool:
    """For GNU as 2.40."""
    return bool({"sha512", "sm3", "sm4", "avxvnniint16"} & set(form.features)) or form.inst.name in (
        "URDMSR", "UWRMSR", "MOVRS", "PREFETCHRS")


def by_llvm(assembler: Assembler, triple: str) -> Assembler:
    return replace(assembler, command=(f"{LLVM_TOOLS}/llvm-mc", f"-triple={triple}-linux-gnu", "-filetype=obj"))


MODES = [Mode("x86_64", ASSEMBLER, X86Processor(),
              lambda form: not needs_vex(form) and not is_too_new(form) and not is_only_amds(form)),
         Mode("x86_64", ASSEMBLER, X86Processor(), lambda form: "three_address" in form.traits, features="+avx"),
         Mode("x86_64", ASSEMBLER, None, is_only_amds),
         Mode("x86_64", by_llvm(ASSEMBLER, "x86_64"), None, is_too_new)]
