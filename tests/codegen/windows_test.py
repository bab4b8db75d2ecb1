"""x86-64 Windows: objects and text that MinGW links, and that run under Wine."""

import re
import subprocess
import unittest
from dataclasses import replace
from pathlib import Path

from codegen import calling_test, strict_test
from harness.targets import TARGETS, X86
from harness.tools import BUILD, ROOT, TESSERA, Argument, FileTest, attempt, run

TRIPLE = "x86_64-w64-mingw32"
FOR_WINDOWS = [f"--target={TRIPLE}", "--sysroot=/usr"]  # clang would look beside GCC, which may be ccache's link
SETTINGS = ["env", "WINEDEBUG=-all", f"WINEPREFIX={BUILD}/tests/wine", "WINEDLLOVERRIDES=mscoree,mshtml,winedbg.exe="]
WINE, SERVER = [*SETTINGS, "/usr/lib/wine/wine64"], [*SETTINGS, "/usr/lib/wine/wineserver64"]

LIBRARY = """
__declspec(dllexport) int exported = 5, automatic = 6;
__declspec(dllexport) int twice(int x) { return 2 * x + exported; }
int hidden(void) { return 1; }
"""
PROGRAM = """
#include <windows.h>
__declspec(dllimport) extern int exported;
__declspec(dllimport) int twice(int);
extern int automatic;
extern int absent(void) __attribute__((weak));
__attribute__((weak)) int replaced(void) { return 1; }
__attribute__((weak)) int kept(void) { return 2; }
int tentative;
static _Thread_local int own = 7;
static int order;
__attribute__((constructor(200))) static void first(void) { order = order * 10 + 1; }
__attribute__((constructor)) static void second(void) { order = order * 10 + 2; }
__attribute__((constructor)) static void third(void) { order = order * 10 + 3; }
static DWORD WINAPI work(void* unused) { return ++own; }
int main(void) {
  DWORD other;
  own += 10;
  const HANDLE thread = CreateThread(0, 0, work, 0, 0, 0);
  WaitForSingleObject(thread, INFINITE);
  GetExitCodeThread(thread, &other);
  exported += automatic;
  return twice(1) != 13 || absent || replaced() != 3 || kept() != 2 || own != 17 ||
         other != 8 || order != 123 || tentative;
}
"""
SHARED = """
template <class T> __attribute__((noinline)) inline T next(T step) {
  static T count = step;
  try { if (count > 100) throw count; } catch (T) { return 0; }
  return count += step;
}
"""
WIDE = """
static volatile __int128 large = (__int128)1 << 100, three = 3;
static volatile __float128 quad = 1.5;
int main(void) {
  volatile double real = large;
  return large / three * 3 + large % three != large || (__int128)real != large || (float)three != 3 ||
         (unsigned __int128)(long double)large != large || quad * quad != 2.25;
}
"""


@unittest.skipUnless(X86 in TARGETS, "another target was chosen")
class WindowsTest(FileTest):
    @classmethod
    def setUpClass(cls) -> None:
        """Otherwise Wine boots for each program."""
        (BUILD / "tests/wine").mkdir(parents=True, exist_ok=True)
        cls.addClassCleanup(attempt, *SERVER, "--kill")
        for command in ([*SERVER, "--persistent=60"], [*WINE, "wineboot"]):
            subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def compile(self, source: Path, *flags: str, form: str = "obj") -> Path:
        module = self.directory / f"{source.stem}.bc"
        output = module.with_suffix(".o" if form == "obj" else ".s")
        run("clang", *FOR_WINDOWS, "-w", "-c", "-emit-llvm", *flags, source, "-o", module)
        run(TESSERA, "-verify-machineinstrs", f"-filetype={form}", module, "-o", output)
        return output

    def link_and_run(self, *inputs: Argument) -> None:
        run(f"{TRIPLE}-g++", "-static-libgcc", "-static-libstdc++", *inputs, "-o", self.directory / "program.exe")
        run(*WINE, self.directory / "program.exe")

    def test_the_programs_of_other_targets(self) -> None:
        for name in ("exceptions.cc", "large_frames.c", "setjmp.c", "stack.c", "variadic.c", "x86_64/ms_abi.c"):
            source = ROOT / "tests/run" / name
            flags = " ".join(re.findall(r"^// flags: (.*)$", source.read_text(), re.M)).split()
            for level, form in (("-O0", "obj"), ("-O2", "obj"), ("-O2", "asm")):
                with self.subTest(name=name, level=level, form=form):
                    self.link_and_run(self.compile(source, level, "-g", *flags, form=form))

    def test_a_dll_weak_symbols_threads_and_constructors(self) -> None:
        for form in ("obj", "asm"):
            with self.subTest(form):
                library = self.directory / "library.dll"
                code = self.compile(self.write("library.c", LIBRARY), form=form)
                run(f"{TRIPLE}-gcc", "-shared", code, "-o", library)
                self.assertNotIn("hidden", run("llvm-readobj", "--coff-exports", library))
                strong = self.compile(self.write("strong.c", "int replaced(void) { return 3; }"), form=form)
                main = self.compile(self.write("main.c", PROGRAM), "-O2", "-fcommon", form=form)
                self.link_and_run(main, strong, library)

    def test_comdats_are_shared_with_each_other_and_with_gcc(self) -> None:
        first = self.compile(self.write("first.cc", SHARED + "int first() { return next(1); }"), "-O2")
        second = self.compile(self.write("second.cc", SHARED + "int second() { return next(1); }"), form="asm")
        main = "int first(), second(); int main() { first(); second(); return next(1) - 4; }"
        self.link_and_run(first, second, self.write("main.cc", SHARED + main))

    def test_clang_assembles_the_text_too(self) -> None:
        for flags in (["-O0"], ["-O2", "-ffunction-sections"]):
            text = self.compile(ROOT / "tests/run/exceptions.cc", "-std=c++14", "-g", *flags, form="asm")
            run("clang", *FOR_WINDOWS, "-c", text, "-o", self.directory / "code.o")
            self.link_and_run(self.directory / "code.o")

    def test_more_sections_than_a_plain_header_counts(self) -> None:
        functions = "".join(f"$f{n} = comdat any\ndefine linkonce_odr i32 @f{n}() comdat {{ ret i32 {n} }}\n"
                            for n in range(11000))
        main = "define i32 @main() { %a = call i32 @f10999()\n%b = sub i32 %a, 10999\nret i32 %b }"
        run(TESSERA, f"-mtriple={TRIPLE}", "-filetype=obj", self.write("many.ll", functions + main))
        self.link_and_run(self.directory / "many.o")

    def test_the_runtime_takes_wide_numbers_by_address(self) -> None:
        self.link_and_run(self.compile(self.write("wide.c", WIDE), "-O2"))

    def test_other_conventions_agree_with_llc(self) -> None:
        conventions = ["fastcc", "preserve_mostcc", "preserve_allcc", "preserve_nonecc", "swiftcc", "x86_stdcallcc"]
        modules = calling_test.random_modules(replace(X86, triple=TRIPLE), list(range(120)), conventions)
        sides = [self.write(f"side{number}.ll", text) for number, text in enumerate(modules)]
        for ours, theirs in (sides, sides[::-1]):
            run(TESSERA, "-verify-machineinstrs", "-filetype=obj", ours)
            run("llc", "-O1", f"-mtriple={TRIPLE}", "-filetype=obj", theirs, "-o", theirs.with_suffix(".o"))
            self.link_and_run(*(side.with_suffix(".o") for side in sides), "-xc",
                              self.write("expect.c", calling_test.EXPECT))

    def test_strict_floating_point(self) -> None:
        strict_test.WINDOWS.check(self.directory, WINE)

    def test_dwarf_survives_linking(self) -> None:
        for form in ("obj", "asm"):
            code = self.compile(ROOT / "tests/inputs/debuggee.c", "-O2", "-g", form=form)
            self.link_and_run(code)
            if form == "obj":
                run("llvm-dwarfdump", "--verify", code)
            answer = run("gdb-multiarch", "-batch", "-nx", "-ex", "print table", "-ex", "info line area",
                         self.directory / "program.exe")
            self.assertRegex(answer, r'= \{\{1, 2, 3\}, \{4, 5, 6\}\}\nLine \d+ of ".*debuggee.c" starts at .*<area>')

    def test_an_indirect_tail_call_shows_the_unwinder_that_it_leaves(self) -> None:
        module = ("@pointer = dso_local global ptr null\n"
                  "define void @f(ptr %g) { tail call void %g()\n ret void }\n"
                  "define void @h() { %g = load ptr, ptr @pointer\n tail call void %g()\n ret void }")
        made = self.directory / "made.o"
        run(TESSERA, "-mtriple=x86_64-w64-mingw32", "-filetype=obj", "-o", made, stdin=module.encode())
        self.assertEqual(run("x86_64-w64-mingw32-objdump", "-d", made).count("rex.W jmp"), 2)

    def test_tessera_cc(self) -> None:
        program = self.directory / "wide.exe"
        run(TESSERA.with_name("tessera-cc"), *FOR_WINDOWS, "-O2", self.write("wide.c", WIDE), "-o", program)
        run(*WINE, program)

    def test_funclets_and_codeview_are_refused(self) -> None:
        source, module = self.write("shared.cc", SHARED + "int f() { return next(1); }"), self.directory / "module.bc"
        for flags, complaint in ((["--target=x86_64-windows-msvc"], b"catchswitch"),
                                 ([*FOR_WINDOWS, "-g", "-gcodeview"], b"CodeView")):
            run("clang", *flags, "-c", "-emit-llvm", source, "-o", module)
            result = attempt(TESSERA, f"-mtriple={TRIPLE}", module, "-o", "-")
            self.assertEqual(result.returncode, 1)
            self.assertIn(complaint, result.stderr)
