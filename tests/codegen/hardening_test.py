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

UNTRACKED = """
__attribute__((nocf_check)) int unmarked(int x) { return x + 1; }
int __attribute__((nocf_check)) (*volatile pointer)(int) = unmarked;
int call(int x) { return pointer(x) + 1; }
int jump(int x) { return pointer(x); }
"""
SIGNED = """
__attribute__((noinline)) unsigned long caller(void) { return (unsigned long)__builtin_return_address(0); }
unsigned long (*volatile pointer)(void) = caller;
int main(void) { return (pointer() | pointer() | pointer() | pointer() | pointer()) >> 48 != 0; }
"""
# The triple, the module's flags after "stack-protector-guard", and how the guard is read.
GUARDS: list[tuple[str, dict[str, str], str]] = [
    ("x86_64-linux-gnu", {}, r"%fs:40\b"), ("x86_64-linux-android29", {}, r"%fs:40\b"),
    ("x86_64-unknown-fuchsia", {}, r"%fs:16\b"), ("i686-linux-musl", {}, r"%gs:20\b"),
    *((triple, dict[str, str](), "__stack_chk_guard")
      for triple in ("x86_64-unknown-none", "x86_64-unknown-freebsd14", "i686-unknown-netbsd", "x86_64-w64-mingw32",
                     "aarch64-linux-gnu", "armv7-linux-gnueabihf")),
    *((triple, {"": '!"global"'}, "__stack_chk_guard") for triple in ("x86_64-linux-gnu", "s390x-linux-gnu")),
    ("x86_64-linux-gnu", {"-offset": "i32 0"}, r"%fs:0\b"), ("i686-linux-gnu", {"-reg": '!"fs"'}, r"%fs:20\b"),
    ("x86_64-linux-gnu", {"-reg": '!"gs"', "-symbol": '!"own"'}, r"(?s)\bown\b.*%gs:"),
    ("aarch64-linux-android29", {}, r"(?s)tpidr_el0.*#40\]"), ("aarch64-unknown-fuchsia", {}, r"(?s)tpidr_el0.*#-16\]"),
    ("armv7-linux-gnueabihf", {"": '!"tls"', "-offset": "i32 1296"}, r"(?s)__aeabi_read_tp.*#1296\]"),
    ("s390x-linux-gnu", {}, r"(?s)ear\t.*40\(%r"),
]


class HardeningTest(FileTest):
    def test_the_guard_is_where_the_triple_and_the_flags_say(self) -> None:
        for triple, flags, expected in GUARDS:
            nodes = ", ".join(f'!{{i32 1, !"stack-protector-guard{key}", {value}}}' for key, value in flags.items())
            module = f"define void @f() sspreq {{ ret void }}\n!llvm.module.flags = !{{{nodes}}}"
            with self.subTest(triple=triple, flags=flags):
                text = run(TESSERA, f"-mtriple={triple}", stdin=module.encode())
                self.assertRegex(text, expected)
                self.assertEqual("__stack_chk_guard" in text, expected == "__stack_chk_guard")

    @unittest.skipUnless(X86 in TARGETS, "another target was chosen")
    def test_x86_calls_that_are_not_tracked(self) -> None:
        source, made = self.write("calls.c", UNTRACKED), self.directory / "calls.o"
        for machine in ("-m64", "-m32"):
            run(CC, machine, "-O2", "-fcf-protection", "-c", source, "-o", made)
            code = run("objdump", "-d", made)
            self.assertRegex(code, r"(?s)<call>:.*notrack call.*<jump>:.*notrack jmp")
            self.assertEqual(re.findall(r"<(\w+)>:\n.*endbr", code), ["call", "jump"])

    @unittest.skipUnless(AARCH64 in TARGETS, "another target was chosen")
    def test_a_return_address_is_read_without_its_signature(self) -> None:
        source, program = self.write("main.c", SIGNED), self.directory / "program"
        run(CC, *AARCH64.clang[1:], "-O2", "-mbranch-protection=pac-ret+leaf", source, "-o", program)
        run(*AARCH64.runner()[:3], "-cpu", "max,pauth-impdef=on", program)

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
