"""The calls and the room that profilers and tracers ask for."""

from harness.programs import ProgramTest, instructions
from harness.targets import AARCH64, ARM, I686, RISCV, S390X, TARGETS, THUMB, X86
from harness.tools import run

COUNTED = """
volatile long total;
__attribute__((noinline)) void counted(int x, double y) { total += x + (long)y; }
int main(void) { for (int i = 0; i < 37; i++) counted(i, 1); return total != 703; }
"""


class TracingTest(ProgramTest):
    def test_gprof_counts_the_calls(self) -> None:
        for target, flags in ((X86, ""), (X86, "-mfentry"), (I686, "-fno-pic"), (AARCH64, ""), (S390X, ""),
                              (ARM, "-meabi gnu"), (THUMB, "-meabi gnu"), (RISCV, "")):
            for code in self.objects(target, COUNTED, f"-pg {flags}"):
                with self.subTest(target.name, flags=flags):
                    self.link_and_run(target, code, "-pg", "-no-pie")
                    gprof = f"{target.tools or target.triple}-gprof"
                    self.assertRegex(run(gprof, "-bp", "program", cwd=self.directory), r"\s37\s.*\scounted\n")

    def test_routines_hear_of_each_entry_and_exit(self) -> None:
        source = "__attribute__((noinline)) int inner(int x) { return x + 1; }\nint outer(int x) { return inner(x); }"
        caller = self.write("caller.c", """
            #include <stdio.h>
            int inner(int), outer(int);
            void __cyg_profile_func_enter(void* f, void* from) { printf("(%d", (f == inner) + 2 * (f == outer)); }
            void __cyg_profile_func_exit(void* f, void* from) { printf("%d)", (f == inner) + 2 * (f == outer)); }
            int main(void) { return outer(1) != 2; }""")
        for target in TARGETS:
            for code in self.objects(target, source, "-finstrument-functions-after-inlining"):
                self.assertEqual(self.link_and_run(target, code, caller), "(2(11)2)")

    def test_the_room_for_a_patch_is_listed(self) -> None:
        callee = "int patched(int x) { return x + 1; }"
        caller = self.write("caller.c", """
            #include <stdio.h>
            extern const unsigned char* const __start___patchable_function_entries[];
            int patched(int);
            int main(void) {
              const unsigned char* place = __start___patchable_function_entries[0];
              printf("%td ", place - (const unsigned char*)patched);
              for (int i = 0; i < BYTES; ++i) printf("%02x", place[i]);
              return patched(1) != 2;
            }""")
        for target, flags, expected in ((X86, "=5,2", "-2 9090909090"), (X86, "=2 -fcf-protection", "4 9090"),
                                        (I686, "=3", "0 909090"), (AARCH64, "=2,1", "-4 1f2003d51f2003d5"),
                                        (AARCH64, "=1 -mbranch-protection=standard", "4 1f2003d5"),
                                        (RISCV, "=3,1", "-2 010001000100"),
                                        (RISCV, "=2,1 -march=rv64g", "-4 1300000013000000")):
            for code in self.objects(target, callee, f"-fpatchable-function-entry{flags}"):
                self.assertEqual(self.link_and_run(target, code, caller, f"-DBYTES={len(expected.split()[1]) // 2}"),
                                 expected)

    def test_a_kernel_finds_the_first_call_or_its_room(self) -> None:
        for flags, first in (("", "brasl %r0"), ("-mnop-mcount", "jgnop")):
            for code in self.objects(S390X, "int f(int x) { return x; }", f"-pg -mfentry -mrecord-mcount {flags}"):
                self.assertRegex(instructions(code)[0], f"^({first}|brcl 0)")
                self.assertRegex(run("llvm-readelf", "-r", code), r"__mcount_loc(.|\n)*R_390_64 .*\.text \+ 0\n")

    def test_xray_patches_entries_exits_and_tail_calls(self) -> None:
        source = """
            #include <cstdio>
            #include <xray/xray_interface.h>
            #define TRACED [[clang::xray_always_instrument]] __attribute__((noinline))
            TRACED int inner(int x) { return x + 1; }
            int (*volatile pointer)(int) = inner;
            TRACED int outer(int x) { [[clang::musttail]] return pointer(2 * x); }
            __attribute__((noinline)) int short_one(int x) { return pointer(x) * 3; }
            [[clang::xray_never_instrument]] void note(int32_t, XRayEntryType kind) { std::printf("%d", kind); }
            [[clang::xray_never_instrument]] int main() {
              const int before = outer(1);
              __xray_set_handler(note), __xray_patch();
              const int during = outer(2) + short_one(1);
              __xray_unpatch();
              return before != 3 || during != 11 || outer(3) != 7;
            }"""
        for code in self.objects(X86, source, "-fxray-instrument", language="c++"):
            run("clang++", "-fxray-instrument", code, "-o", self.directory / "program")
            self.assertEqual(run(self.directory / "program"), "020101")
        for code in self.objects(AARCH64, source, "-fxray-instrument", language="c++"):
            lines = instructions(code)
            self.assertEqual(sum(lines[i].startswith("b ") and lines[i + 1:i + 8] == ["nop"] * 7
                                 for i in range(len(lines))), 4)
