"""The protection of control flow that distributions turn on."""

import re
import unittest

from harness.targets import AARCH64, TARGETS, X86
from harness.tools import ROOT, TESSERA, Argument, FileTest, attempt, run

CC = TESSERA.with_name("tessera-cc")
JUMPS = """
#include <setjmp.h>
#include <stdlib.h>
#define APART __attribute__((noinline))
static jmp_buf back;
volatile int sink;
static int same(int x) { return x; }
int (*volatile pointer)(int) = same;
APART int tail(int x) { return pointer(x); }
APART int table(int x) {
  switch (x) {
    case 0: sink = 1; case 1: sink = 5; case 2: sink = 9; case 3: sink += 2; case 4: sink *= 3; case 5: sink ^= 6;
  }
  return sink;
}
APART int label(int x) {
  static void* const places[] = {&&first, &&second};
  static void* volatile to;
  to = places[x];
  goto *to;
first: sink = 3;
second: return sink;
}
int main(void) {
  if (setjmp(back) == 0) longjmp(back, 1);
  return tail(7) + table(2) + label(sink & 0) - 7 - 39 - 3;
}
"""


class HardeningTest(FileTest):
    @unittest.skipUnless(AARCH64 in TARGETS, "another target was chosen")
    def test_aarch64_runs_with_bti_and_signing_enforced(self) -> None:
        """A library can have guarded pages, though the C library and GCC's lack the marks."""
        made, library, program = (self.directory / name for name in ("main.o", "libmain.so", "program"))
        runner = [*AARCH64.runner()[:3], "-cpu", "max,pauth-impdef=on", str(program)]
        clang = [str(CC), *AARCH64.clang[1:], "-w", "-fPIC"]

        def build(*flags: Argument) -> None:
            run(*clang, "-c", *flags, "-o", made)
            run(*clang, "-shared", "-nostartfiles", "-Wl,-z,force-bti", made, "-lstdc++", "-o", library)
            run(*clang, library, "-o", program)

        jumps = self.write("jumps.c", JUMPS)
        for source, standard in ((jumps, "-std=gnu17"), (ROOT / "tests/run/exceptions.cc", "-std=c++14")):
            for flags in (["-O0"], ["-O2"], ["-O2", "-fno-integrated-as"],
                          ["-O2", "-mbranch-protection=bti+pac-ret+leaf"]):
                with self.subTest(source=source.name, flags=flags):
                    build("-mbranch-protection=standard", *flags, standard, source)
                    self.assertIn("AArch64 feature: BTI, PAC", run("readelf", "-n", made))
                    self.assertIn("paciasp", run("aarch64-linux-gnu-objdump", "-d", made))
                    run(*runner)
        build("-O2", jumps)
        self.assertNotEqual(attempt(*runner).returncode, 0, "unmarked code must fault, or the test shows nothing")

    @unittest.skipUnless(X86 in TARGETS, "another target was chosen")
    def test_x86_marks_each_indirect_target(self) -> None:
        source, made = self.write("jumps.c", JUMPS), self.directory / "jumps.o"
        run(CC, "-O2", "-fcf-protection", "-c", source, "-o", made)
        self.assertIn("x86 feature: IBT, SHSTK", run("readelf", "-n", made))
        X86.link(self.directory / "program", made)
        run(*X86.runner(), self.directory / "program")

        text = run(CC, "-O2", "-fcf-protection", "-S", source, "-o", "-")
        marked = set(re.findall(r"^([.\w]+):\n(?=(?:[.\w]+:\n|\t\..*\n)*\tendbr64)", text, re.MULTILINE))
        listed = set(re.findall(r"\.long\t(\.LBB\w+)-", text)), set(re.findall(r"\.set\t\S+, (\.LBB\w+)", text))
        self.assertEqual([len(each) for each in listed], [6, 2])
        self.assertLessEqual({"same", "tail", "main", *listed[0], *listed[1]}, marked)
        self.assertRegex(text, r"callq\t_setjmp.*\n\tendbr64")
