"""RISC-V's code models and linkers, how far its branches and calls reach, and what it refuses."""

import itertools
import re

from harness.programs import ProgramTest, instructions
from harness.targets import RISCV
from harness.tools import TESSERA, attempt, run
from output.linking_test import LIBRARY, PROGRAM

GLOBALS = """
extern int absent __attribute__((weak));
volatile int number = 40;
volatile double real = 2.5;
int pick(int n) {
  switch (n) {
    case 0: return number += 2;
    case 1: return real * 3.1;
    case 2: return number / 7;
    case 3: return &absent != 0;
    case 4: return number << 3;
  }
  return -1;
}
int main(void) {
  int (*volatile call)(int) = pick;
  return call(0) != 42 || call(1) != 7 || call(3) != 0;
}
"""

# An alignment stands for megabytes of other functions.
DISTANT = """
define internal i32 @first(i32 %x) noinline { %r = tail call i32 @last(i32 %x)  ret i32 %r }
define i32 @between() align 2097152 { ret i32 0 }
define internal i32 @last(i32 %x) noinline { %r = add i32 %x, 1  ret i32 %r }
define internal i32 @apart(i32 %x) noinline "implicit-section-name"=".text.apart" { %r = mul i32 %x, 2  ret i32 %r }
define i32 @main() {
  %a = call i32 @first(i32 1)
  %b = call i32 @last(i32 %a)
  %c = call i32 @apart(i32 %b)
  %r = sub i32 %c, 6
  ret i32 %r
}
"""

SPANNING = """
volatile long count = 3, seen;
int main(void) {
  while (count-- > 0) {
    if (count) __asm__ volatile(".rept BYTES / 4; addi zero, zero, 1; .endr");
    else if (seen != count + 2) return 1;
    ++seen;
  }
  return seen != 3;
}
"""


class RiscvTest(ProgramTest):
    def test_medlow_is_absolute_and_medany_is_not(self) -> None:
        for model, used, unused, start in (("medlow", "lui", "auipc", 0x10000), ("medany", "auipc", "lui", 1 << 33)):
            for code in self.objects(RISCV, GLOBALS, f"-fno-pic -mcmodel={model}"):
                mnemonics = {line.split()[0] for line in instructions(code) if "number" in line}
                self.assertIn(used, mnemonics)
                self.assertNotIn(unused, mnemonics)
                run("riscv64-linux-gnu-ld", "-e", "main", f"-Ttext={start:#x}", code, "-o", self.directory / "placed")
                self.link_and_run(RISCV, code, "-no-pie")

    def test_both_linkers_relax_gcc_s_code_around_ours(self) -> None:
        """Between them, the three ways to compile use each model of thread-local storage."""
        theirs, program = self.directory / "gcc.o", self.directory / "program"
        for (flags, link), (own, other) in itertools.product(
                (("-fno-pic", "-no-pie"), ("-fPIE", "-pie"), ("-fPIC", "-pie")),
                ((PROGRAM, LIBRARY), (LIBRARY, PROGRAM))):
            run(f"{RISCV.triple}-gcc", "-O2", "-falign-functions=32", flags, "-c", self.write("gcc.c", other),
                "-o", theirs)
            relocations = set(re.findall(r"R_RISCV_(\w+)", run("llvm-readelf", "-r", theirs)))
            self.assertLessEqual({"RELAX", "ALIGN"}, relocations)
            for code, linker in itertools.product(self.objects(RISCV, own, flags), ("bfd", "lld")):
                with self.subTest(linker, flags=flags, code=code.name, is_main=own == PROGRAM):
                    run(*RISCV.clang, f"-fuse-ld={linker}", link, theirs, code, "-o", program)
                    run(*RISCV.runner(), program)

    def test_a_short_call_that_falls_short_gets_a_stub(self) -> None:
        code = self.directory / "code.o"
        run(TESSERA, f"-mtriple={RISCV.triple}", "-filetype=obj", "-relocation-model=pic", "-o", code,
            stdin=DISTANT.encode())
        main = run("llvm-objdump", "--disassemble-symbols=main", code).partition("ret")[0]
        self.assertEqual(len(re.findall(r"\tjal\t", main)), 3)
        self.link_and_run(RISCV, code)

    def test_branches_grow_through_each_form(self) -> None:
        for size in (300, 5000, 1100000):
            for code in self.objects(RISCV, SPANNING.replace("BYTES", str(size)), "-fPIE"):
                self.link_and_run(RISCV, code)

    def test_assembly_may_use_extensions_that_the_compiler_does_not(self) -> None:
        source = 'long lanes(long n) { __asm__("vsetvli %0, %0, e8, m1, ta, ma" : "+r"(n)); return n; }'
        for code in self.objects(RISCV, source, "-march=rv64gcv"):
            self.assertIn("vsetvli", run("llvm-objdump", "-d", "--mattr=+v", code))

    def test_what_it_cannot_do_is_refused(self) -> None:
        plain = "define void @f() { ret void }"
        for option, module, complaint in (
                ("-mattr=-d", plain, "without the extensions"),
                ("-mattr=+reserve-x20", plain, "reserving a register"),
                ("-code-model=large", plain, "code models"),
                ("-enable-tlsdesc", plain, "TLS descriptors"),
                ("-O2", plain + '!llvm.module.flags = !{!0}\n!0 = !{i32 1, !"target-abi", !"lp64"}', "ABI 'lp64'"),
                ("-mattr=+v", "define <vscale x 2 x i64> @f(<vscale x 2 x i64> %x) { ret <vscale x 2 x i64> %x }",
                 "vscale")):
            with self.subTest(complaint):
                result = attempt(TESSERA, f"-mtriple={RISCV.triple}", option, stdin=module.encode())
                self.assertEqual(result.returncode, 1)
                self.assertRegex(result.stderr.decode(), f"error: .*{complaint}")
