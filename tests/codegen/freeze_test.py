"""`freeze` gives one valid value, for each type and each source of undef or poison, in a register and in a slot."""

import re

from harness.targets import TARGETS, Target
from harness.tools import TESSERA, FileTest, run


def numbered(prefix: str, *limits: int) -> list[str]:
    return [f"{prefix}{number}" for number in range(*limits)]


X86 = ["ax", "bx", "cx", "dx", "si", "di", "bp"]
REGISTERS = {"x86_64": X86 + numbered("r", 8, 16), "i686": X86, "s390x": numbered("r", 6, 14) + numbered("f", 8, 16),
             "aarch64": numbered("x", 19, 30) + numbered("v", 8, 16),
             "riscv": numbered("s", 0, 12) + numbered("fs", 0, 12),
             "arm": numbered("r", 4, 12) + numbered("d", 8, 16)}
# Each type, with the integer of its size.
TYPES = {"i1": 1, "i5": 5, "i8": 8, "i32": 32, "i64": 64, "i100": 100, "half": 16, "float": 32, "double": 64,
         "fp128": 128, "<4 x i32>": 128, "<4 x float>": 128, "<3 x i8>": 24, "<8 x i32>": 256, "<4 x i1>": 4,
         "<16 x i1>": 16}
# Each ends by defining %x. %c is false, and %zero is zero.
SOURCES = {
    "edge": """br i1 %c, label %rare, label %join, !prof !0
        rare: %y = load volatile T, ptr @seen br label %join
        join: %x = phi T [%y, %rare], [undef, %entry]""",
    "memory": "%never = getelementptr i8, ptr %frame, i32 64 %x = load T, ptr %never, align 1",
    "member": """%never = load {i8, T}, ptr %frame, align 1
        %pair = freeze {i8, T} %never %x = extractvalue {i8, T} %pair, 1""",
    "lane": "%y = load volatile E, ptr @seen %x = insertelement T poison, E %y, i32 0",
    "shuffle": "%y = load volatile T, ptr @seen %x = shufflevector T %y, T poison, <N x i32> <i32 1, ANY>",
    "count": "%y = trunc i128 %zero to T %x = call T @llvm.cttz.T(T %y, i1 true)",
    "shift": "%y = trunc i128 %zero to T %n = xor T %y, -1 %x = lshr T %n, %n",
}
RUNTIME = """
@seen = global [64 x i8] zeroinitializer, align 32
@again = global [64 x i8] zeroinitializer, align 32
declare i32 @puts(ptr)
define void @dirty() noinline {
  %a = alloca [1024 x i8]
  call void @llvm.memset.p0.i32(ptr %a, i8 86, i32 1024, i1 true)
  ret void
}
define i32 @verdict(i1 %bad, ptr %name) noinline {
  br i1 %bad, label %fail, label %pass
fail:
  call i32 @puts(ptr %name)
  ret i32 1
pass:
  ret i32 0
}
!0 = !{!"branch_weights", i32 1, i32 1000}
"""


def case(target: Target, name: str, of: str, source: str) -> str:
    """Its bits are the same before and after all registers are lost, and its lanes extend as valid ones do."""
    lanes, element = shape.groups() if (shape := re.fullmatch(r"<(\d+) x (\w+)>", of)) else ("", of)
    words = {"T": of, "E": element, "N": lanes, "ANY": ", ".join(["i32 poison"] * (int(lanes or 1) - 1))}
    defining = "".join(words.get(piece, piece) for piece in re.split("([A-Z]+)", source))
    bits, wide = f"i{TYPES[of]}", f"<{lanes} x i32>" if lanes else "i32"
    clobbers = ",".join(f"~{{{each}}}" for each in REGISTERS[target.folder])
    validity = "%invalid = add i1 0, 0" if element not in ("i1", "i5") else f"""
        %zeros = zext {of} %f to {wide}
        %signs = sext {of} %f to {wide}
        store volatile {wide} %zeros, ptr @seen
        %read = load volatile {wide}, ptr @seen
        %narrow = trunc {wide} %read to {of}
        %true_zeros = zext {of} %narrow to {wide}
        %true_signs = sext {of} %narrow to {wide}
        %a = xor {wide} %read, %true_zeros
        %b = xor {wide} %signs, %true_signs
        %either = or {wide} %a, %b
        %all = bitcast {wide} %either to i{32 * int(lanes or 1)}
        %invalid = icmp ne i{32 * int(lanes or 1)} %all, 0"""
    return f"""
      @"{name}.name" = constant [{len(name) + 1} x i8] c"{name}\\00"
      define i32 @"{name}"(i1 %c, i128 %zero) noinline {{
      entry:
        %frame = alloca [256 x i8]
        {defining}
        %f = freeze {of} %x
        store volatile {of} %f, ptr @again
        store volatile {of} %f, ptr @again
        call void @dirty()
        call void asm sideeffect "", "{clobbers}"()
        %first = load volatile {of}, ptr @again
        %before = bitcast {of} %first to {bits}
        %after = bitcast {of} %f to {bits}
        %changed = icmp ne {bits} %before, %after
        {validity}
        %bad = or i1 %changed, %invalid
        %r = call i32 @verdict(i1 %bad, ptr @"{name}.name")
        ret i32 %r
      }}"""


def applies(source: str, of: str) -> bool:
    return of.startswith({"lane": "<", "shuffle": "<", "count": "i", "shift": "i"}.get(source, ""))


def module(target: Target) -> str:
    names = {f"{kind}_{re.sub('[<> ]', '', of)}": (of, source) for of in TYPES for kind, source in SOURCES.items()
             if applies(kind, of)}
    calls = (f'call void @dirty() call i32 @"{name}"(i1 false, i128 0)' for name in names)
    return "\n".join([RUNTIME, *(case(target, name, *each) for name, each in names.items()),
                      "define i32 @main() {", *calls, "ret i32 0 }"])


class FreezeTest(FileTest):
    def test_each_type_and_source(self) -> None:
        code, program = self.directory / "freeze.o", self.directory / "freeze"
        for target in TARGETS:
            source = self.write("freeze.ll", module(target))
            for flags in (["-O0"], ["-O2"], ["-O2", f"-mcpu={target.newer_cpu}"]):
                with self.subTest(target.name, flags=flags):
                    run(TESSERA, f"-mtriple={target.triple}", *target.features, *flags, "-relocation-model=pic",
                        "-verify-machineinstrs", "-filetype=obj", source, "-o", code)
                    target.link(program, code)
                    self.assertEqual(run(*target.runner(" ".join([*target.features, *flags])), program).split(), [])
