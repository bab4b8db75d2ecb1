"""tessera --run, and the JIT's loader on each Linux target."""

from pathlib import Path

from harness.targets import RISCV, TARGETS, THUMB1, Target
from harness.tools import BUILD, ROOT, TESSERA, FileTest, attempt, run

PROGRAM = r"""
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
static void last(void) { puts("at exit"); }
__attribute__((destructor)) static void after(void) { puts("destructor"); }
int main(int argc, char** argv) {
  atexit(last);
  for (int i = 1; i < argc; ++i) printf("[%s]", argv[i]);
  fprintf(stdout, "%.0f\n", cbrt(argc * 9));
  if (argc > 3) exit(9);
  return 7;
}
"""
REFERENCES = r"""
#include <stdio.h>
#include <stdlib.h>
#ifdef __arm__
#define IN(mode) __attribute__((target(mode), noinline))
#else
#define IN(mode) __attribute__((noinline))
#endif
static volatile char byte = 1;
static volatile short half = 2;
static volatile long long wide = 3;
int tentative;
static int started;
__attribute__((constructor)) static void start(void) { started = 4; }
IN("thumb") int twice(int x) { return 2 * x; }
IN("arm") int jumps(int x) { return twice(x + byte); }
IN("thumb") int jumps_back(int x) { return jumps(x + half); }
IN("arm") int parse(const char* text) { return strtol(text, 0, 10); }
int (*volatile table[])(int) = {twice, jumps, abs};
int main(void) {
  fprintf(stdout, "%d %d %d %d %g\n", jumps_back(started) + tentative, table[0](4), table[2](-5), parse("6"),
          wide * 1.25);
  return 0;
}
"""
THREADS = r"""
#include <cstdio>
#include <mutex>
#include <thread>
struct Noisy { int number = 0; ~Noisy() { printf("%d ", number); } };
thread_local Noisy noisy;
static thread_local volatile int numbers[3] = {1, 2, 3};
alignas(256) thread_local volatile char zero;
void work(int step) { noisy.number = (numbers[2] += step) + zero++ + (size_t)&zero % 256; }
void once(int step) {  // through the C++ library's own thread-local variables
  std::once_flag flag;
  for (int i = 0; i < 2; ++i) std::call_once(flag, work, step);
}
int main() {
  once(10);
  std::thread(once, 20).join();
  work(30);
}
"""


class RunTest(FileTest):
    def bitcode(self, source: Path, *flags: str) -> Path:
        run("clang", "-O2", "-w", "-c", "-emit-llvm", *flags, source, "-o", self.directory / "a program.bc")
        return self.directory / "a program.bc"

    def test_arguments_status_and_exit_handlers(self) -> None:
        for model in ("-fPIE", "-fPIC", "-fno-pic"):
            module = self.bitcode(self.write("program.c", PROGRAM), model)
            for arguments, status, line in ((["-o", "b c"], 7, "[-o][b c]3"), (["1", "2", "3"], 9, "[1][2][3]3")):
                result = attempt(TESSERA, "-O0", "--run", module, *arguments)
                self.assertEqual(result.returncode, status)
                self.assertEqual(result.stdout.decode(), f"{line}\nat exit\ndestructor\n")

    def test_exceptions(self) -> None:
        run(TESSERA, "--run", self.bitcode(ROOT / "tests/run/exceptions.cc", "-std=c++14", "-g"))

    def test_optimises_a_front_ends_output(self) -> None:
        module = self.bitcode(ROOT / "tests/run/exceptions.cc", "-std=c++14", "-g", "-Xclang", "-disable-llvm-passes")
        result = attempt(TESSERA, "-optimize", "-time-passes", "--run", module)
        self.assertEqual(result.returncode, 0)
        self.assertIn(b"optimize", result.stderr)

    def test_threads(self) -> None:
        self.assertEqual(run(TESSERA, "--run", self.bitcode(self.write("threads.cc", THREADS))), "23 44 ")

    def test_clones_for_each_cpu(self) -> None:
        source = """__attribute__((target_clones("avx2", "sse4.2", "default"))) int twice(int x) { return 2 * x; }
                    int main(int argc, char** argv) { return twice(argc + 20); }"""
        self.assertEqual(attempt(TESSERA, "--run", self.bitcode(self.write("clones.c", source))).returncode, 42)

    def test_a_module_with_no_main_is_an_error(self) -> None:
        result = attempt(TESSERA, "--run", self.write("empty.ll", ""))
        self.assertEqual(result.returncode, 1)
        self.assertIn(b"has no function 'main'", result.stderr)


class LoaderTest(FileTest):
    def loader(self, target: Target) -> Path:
        """One source includes the rest, so that the headers are read once."""
        program = self.directory / f"load-{target.folder}"
        sources = ["tests/inputs/load_and_run.cpp", "src/support/error.cpp", *map(str, ROOT.glob("src/jit/*.cpp"))]
        whole = self.write("whole.cpp", "".join(f'#include "{ROOT / source}"\n' for source in sources))
        if not program.exists():
            run("clang", f"--target={target.triple}", "--driver-mode=g++", "-std=c++20", "-DFMT_HEADER_ONLY",
                f"-I{ROOT}/src", whole, "-o", program)
        return program

    def test_each_target(self) -> None:
        module, loaded = self.directory / "module.bc", self.directory / "module.o"
        cases = [(self.write("references.c", REFERENCES), "14 8 5 6 3.75\n"),
                 (self.write("threads.cc", THREADS), "23 44 "), (ROOT / "tests/run/exceptions.cc", "")]
        # RISC-V's assembler leaves every distance in the code to the loader.
        assembled = self.write("assembled.cc", f'asm(".text");\n#include "{ROOT}/tests/run/exceptions.cc"')
        for target in (each for each in TARGETS if each != THUMB1):  # a host needs ARMv7
            for source, expected in cases + [(assembled, "")] * (target == RISCV):
                with self.subTest(target.name, source=source.name):
                    run(*target.clang, "-O2", "-w", "-fPIC", "-fcommon", "-c", "-emit-llvm", source, "-o", module,
                        *(["-std=c++14"] if source.suffix == ".cc" else []))
                    run(BUILD / "tests/compile_for_jit", module, loaded)
                    self.assertEqual(run(*target.runner(), self.loader(target), loaded), expected)
            with self.subTest(target.name, source="jit_runtime.cc"):
                parts = [self.directory / f"part{number}.o" for number in range(7)]
                for number, part in enumerate(parts):
                    run(*target.clang, "-O2", "-w", "-fPIC", f"-DPART={number}", "-c", "-emit-llvm",
                        *(["-march=z13"] if target.name == "s390x" else []),  # for its vector arguments
                        ROOT / "tests/inputs/jit_runtime.cc", "-o", module)
                    run(BUILD / "tests/compile_for_jit", module, part)
                self.assertEqual(run(*target.runner(), self.loader(target), *parts), "done\n")
