"""What firmware asks of ARM: whole images, the secure state, interrupts, ACLE's intrinsics, and restricted code."""

import re
import shutil
import unittest
from pathlib import Path

from harness.targets import ARM, TARGETS, THUMB, THUMB1
from harness.tools import BUILD, ROOT, TESSERA, FileTest, attempt, run

INPUTS = ROOT / "tests/inputs"
CORES = ["cortex-m0", "cortex-m23", "cortex-m4"]
# It has a jump table, constants of every kind, a byte in the frame, and globals.
MIXTURE = """
volatile int words[400] = {1, 2, 3}; volatile char flag;
__attribute__((noinline)) int other(volatile char* p) { return *p * 0x12345; }
__attribute__((noinline)) int choose(int n, int m) {
  volatile char local = 3;
  switch (n) {
    case 0: return words[399] + 0x12345678;
    case 1: return other(&local) * 3;
    case 2: return m < n ? 0x7654321 : flag;
    case 3: return other(&flag) - 7;
    case 4: return words[2] ^ -1000;
    case 5: return other(&local) << 2;
  }
  return 0;
}
void _start(void) {
  const int wanted[] = {0x12345678, 0x12345 * 9, 0x7654321, -7, 3 ^ -1000, 0x12345 * 12, 0};
  int wrong = 0;
  for (int i = 0; i < 7; ++i) wrong |= choose(i, words[0]) != wanted[i];
  __asm__ volatile("movs r0, %0; movs r7, #1; svc 0" : : "l"(wrong) : "r0");
}
"""


@unittest.skipUnless(ARM in TARGETS, "another target is being tested")
class FirmwareTest(FileTest):
    def compile(self, source: Path | str, *flags: str) -> list[Path]:
        """Tessera's object, and the one that the assembler makes of its text."""
        source = self.write("in.c", source) if isinstance(source, str) else source
        module, ours, text, theirs = (self.directory / name for name in ("in.ll", "ours.o", "ours.s", "theirs.o"))
        run("clang", "--target=arm-none-eabi", "-ffreestanding", *flags, "-S", "-emit-llvm", source, "-o", module)
        run(TESSERA, "-verify-machineinstrs", "-filetype=obj", module, "-o", ours)
        run(TESSERA, module, "-o", text)
        run("arm-linux-gnueabihf-as", "--fatal-warnings", text, "-o", theirs)
        return [ours, theirs]

    def listing(self, source: str, *flags: str) -> str:
        return run("llvm-objdump", "-dr", "--no-show-raw-insn", self.compile(source, *flags)[0])

    def run_as_process(self, made: Path) -> None:
        run("ld.lld", "--defsym=__aeabi_unwind_cpp_pr0=_start", made, "-o", self.directory / "program")
        run("qemu-arm", "-cpu", "max", self.directory / "program")

    def test_the_example_counts_ticks(self) -> None:
        folder = shutil.copytree(ROOT / "examples/firmware", self.directory / "firmware")
        for board in ("microbit", "mps2-an386", "mps2-an505"):
            for level in ("-Oz", "-O0"):
                with self.subTest(board, level=level):
                    outcome = attempt("make", "-sB", "run", f"BOARD={board}", f"CC={BUILD / 'bin/tessera-cc'}",
                                      f"CFLAGS={level}", cwd=folder)
                    self.assertEqual(outcome.returncode, 0, outcome.stderr)
                    self.assertIn(b"tick 1\ntick 2\ntick 3\n", outcome.stderr)

    def test_non_secure_code_learns_and_spoils_nothing(self) -> None:
        image = self.directory / "image"
        for core in ("-mcpu=cortex-m23", "-mcpu=cortex-m33 -mfloat-abi=soft", "-mcpu=cortex-m33 -mfloat-abi=hard"):
            for level in ("-O0", "-Os"):
                with self.subTest(core, level=level):
                    made = self.compile(INPUTS / "secure.c", *core.split(), level, "-mcmse")[0]
                    starts = {".vectors": 0x10000000, ".text": 0x10001000, ".gnu.sgstubs": 0x10100000,
                              ".open": 0x200000}
                    run("ld.lld", "--entry=reset", "--defsym=__aeabi_unwind_cpp_pr0=reset", "--image-base=0", made,
                        "--cmse-implib",
                        *(f"--section-start={name}={start:#x}" for name, start in starts.items()),
                        "--section-start=.data=0x38000000", "-o", image)
                    outcome = attempt("qemu-system-arm", "-machine", "mps2-an505", "-display", "none", "-nic", "none",
                                      "-semihosting", "-kernel", image)
                    self.assertEqual(outcome.returncode, 0, outcome.stderr)

    def test_acle_agrees_with_llc(self) -> None:
        for target in (ARM, THUMB):
            module, program, outputs = self.directory / "in.ll", self.directory / "program", []
            run(*target.clang, "-O2", "-S", "-emit-llvm", INPUTS / "acle.c", "-o", module)
            for compiler in (str(TESSERA), "llc"):
                run(compiler, "-relocation-model=pic", "-filetype=obj", module, "-o", self.directory / "made.o")
                target.link(program, self.directory / "made.o")
                outputs.append(run(*target.runner(), program))
            self.assertEqual(*outputs)

    def test_execute_only_code_holds_no_data(self) -> None:
        for core in CORES:
            for level in ("-O0", "-O2", "-Oz"):
                with self.subTest(core, level=level):
                    made = self.compile(MIXTURE, f"-mcpu={core}", level, "-mexecute-only", "-fno-builtin")[0]
                    self.assertNotRegex(run("llvm-objdump", "-d", made), r"\[pc|\.word|\.short|\.byte")
                    self.assertIn("SHF_ARM_PURECODE", run("llvm-readobj", "-S", made))
                    if level != "-O0":  # which copies an array by a call
                        self.run_as_process(made)

    def test_long_calls_and_no_movt_use_only_words(self) -> None:
        for core in CORES:
            for made in self.compile(MIXTURE, f"-mcpu={core}", "-O2", "-mlong-calls", "-mno-movt"):
                with self.subTest(core, made=made.name):
                    listing = run("llvm-objdump", "-dr", made)
                    self.assertEqual(set(re.findall(r"R_ARM_\w+", listing)), {"R_ARM_ABS32"})
                    self.assertNotIn("movt", listing)
                    self.run_as_process(made)

    def test_a_handler_saves_what_its_callee_may_change(self) -> None:
        source = 'void work(void); __attribute__((interrupt("{}"))) void handler(void) {{ work(); }}'
        for kind, back in (("IRQ", 4), ("FIQ", 4), ("ABORT", 4), ("SWI", 0), ("UNDEF", 0)):
            for mode in ("-marm", "-mthumb"):
                with self.subTest(kind, mode=mode):
                    listing = self.listing(source.format(kind), "-mcpu=cortex-r4", mode, "-O2")
                    for verb in ("push", "pop"):
                        named = set(re.findall(r"\w+", " ".join(re.findall(rf"{verb}\S*\s+{{(.*)}}", listing))))
                        self.assertLessEqual({"r0", "r1", "r2", "r3", "lr"}, named)
                    self.assertEqual(len(re.findall(r"\br12\b", listing)), 2)
                    self.assertRegex(listing, r"subs\s+pc, lr, #(0x)?4" if back else r"subs\s+pc, lr, #(0x)?0|eret")

    def test_a_volatile_pair_of_words_is_one_access(self) -> None:
        source = "void copy(volatile long long* to, volatile long long* from) { *to = *from; }"
        for flags in ("-mcpu=cortex-m4", "-mcpu=arm1176jzf-s"):
            self.assertEqual(re.findall(r"\b(?:ldr|str)\w*", self.listing(source, flags, "-O2")), ["ldrd", "strd"])

    def test_a_run_of_words_is_one_access(self) -> None:
        source = "void use(int, int, int, int); void f(int* p) { use(0, p[0], p[1], p[2]); }"
        for core in CORES:
            self.assertRegex(self.listing(source, f"-mcpu={core}", "-Os"), r"ldm\S*\s+r0!?, {r1, r2, r3}")

    def test_neighbours_and_devices_share_a_base(self) -> None:
        for source in ("static volatile int a, b; volatile char c; void f(void) { a = 1; b = 2; c = 3; }",
                       "#define D(a) *(volatile int*)a\nvoid f(void) { D(0x40021018) = 1; D(0x40021020) = 2; }"):
            for core in CORES:
                self.assertEqual(self.listing(source, f"-mcpu={core}", "-Oz").count(".word"), 1)

    def test_atomics_that_a_core_lacks_call_sized_routines(self) -> None:
        source = "int f(int* p) { return __atomic_fetch_add(p, 1, 5) + __atomic_load_n(p, 2); }"
        for flags, wanted in (("-mcpu=cortex-m0", {"__atomic_fetch_add_4"}), ("-mcpu=cortex-m23", set()),
                              ("-mcpu=arm1176jz-s", set()),
                              ("-mcpu=arm1176jz-s -mthumb", {"__sync_fetch_and_add_4", "__sync_synchronize"})):
            listing = self.listing(source, *flags.split(), "-O2", "-w")
            self.assertEqual(set(re.findall(r"CALL\s+(\w+)", listing)), wanted, flags)

    def test_programs_run_on_the_first_raspberry_pi(self) -> None:
        module, made, program = (self.directory / name for name in ("in.ll", "made.o", "program"))
        for cpu in ("arm1176jzf-s", "arm1136jf-s"):
            for name in ("atomics.c", "base_pointer.c", "variadic.c", "wide_division.c", "arm/islands.c"):
                with self.subTest(cpu, name=name):
                    run("clang", "--target=arm-linux-gnueabi", f"-mcpu={cpu}", "-mfloat-abi=softfp", "-O2", "-S",
                        "-emit-llvm", ROOT / "tests/run" / name, "-o", module)
                    run(TESSERA, "-verify-machineinstrs", "-filetype=obj", module, "-o", made)
                    self.assertNotIn("<unknown>", run("llvm-objdump", "-d", f"--mcpu={cpu}", made))
                    THUMB1.link(program, made)
                    run(*THUMB1.runner(), program)
