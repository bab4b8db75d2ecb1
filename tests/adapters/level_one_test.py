"""Level 1 in the drivers, where Tessera's optimiser takes the place of LLVM's."""

import re

from harness.drivers import CC, CXX, FLANG, BuildTest

CALLER = """
static int twice(int x) { int both[2] = {x, x}; return both[0] + both[1]; }
static inline __attribute__((always_inline)) int next(int x) { return x + 1; }
int answer(void) { return twice(next(20)); }
"""
LOOP = "void scale(int* restrict to, int* restrict from) {\n%s\nfor (int i = 0; i < 999; ++i) to[i] = from[i] + 3; }\n"
FORTRAN = """
integer function answer()
  answer = twice(21)
contains
  integer function twice(k)
    twice = 2 * k
  end
end
"""
BUGS = {
    "address": ("static int at(int* p, int i) { return p[i]; }\n"
                "int main(int n, char** v) { int few[2] = {0}; return at(few, n + 1); }", "stack-buffer-overflow"),
    "undefined": ("static int add(int a, int b) { return a + b; }\n"
                  "int main(int n, char** v) { return add(n, 0x7fffffff) == 0; }", "signed integer overflow"),
    "memory": ("static int first(int* p) { return *p; }\n"
               "int main(int n, char** v) { int unset[2]; if (first(unset + n)) return 2; }", "uninitialized-value"),
}
BORROWED = """
template <class T> struct Box { static T at(T* p, int i) { return p[i]; } };
#ifdef OWNER
template struct Box<int>;
#else
extern template struct Box<int>;
int main(int n, char**) { return Box<int>::at(new int[2], n + 1); }
#endif
"""
SHARED = """
inline int pick(int x) { return x > 1 ? 3 : 4; }
#ifdef OWNER
int other(int x) { return pick(x); }
#else
int other(int), edges;
extern "C" void __sanitizer_cov_trace_pc_guard_init(int*, int*) {}
extern "C" __attribute__((no_sanitize("coverage"))) void __sanitizer_cov_trace_pc_guard(int*) { ++edges; }
int main(int n, char**) { return pick(n) + other(n) != 8 || edges < 4; }
#endif
"""
COUNTED = """static int is_odd(int x) {
  return x & 1;
}
int main(void) {
  int odd = 0;
  for (int i = 0; i < 10; ++i)
    if (is_odd(i))
      ++odd;
  return odd != 5;
}
"""
COROUTINE = """
#include <coroutine>
struct Numbers {
  struct promise_type {
    int value;
    Numbers get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_always initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    std::suspend_always yield_value(int next) { value = next; return {}; }
    void return_void() {}
    void unhandled_exception() {}
  };
  std::coroutine_handle<promise_type> handle;
};
Numbers squares(int last) { for (int i = 1; i <= last; ++i) co_yield i * i; }
int main() {
  int sum = 0;
  auto handle = squares(4).handle;
  for (handle(); !handle.done(); handle()) sum += handle.promise().value;
  handle.destroy();
  return sum != 30;
}
"""
FORTIFIED = """
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
int main(int count, char** words) {
  char* text = BUFFER;
  strcpy(text, words[1]);
  return puts(text) < 0 || open("/", O_RDONLY) < 0;
}
"""
TRACED = """
int entries;
#define HOOK __attribute__((no_instrument_function)) void
HOOK __cyg_profile_func_enter(void* function, void* site) { ++entries; }
HOOK __cyg_profile_func_exit(void* function, void* site) {}
static int one(void) { return 1; }
int main(void) { int sum = one() + one(); return sum + entries != 5; }
"""
MATRIX = """
typedef int Square __attribute__((matrix_type(2, 2)));
int main(int n, char** v) {
  Square m;
  m[0][0] = n, m[0][1] = 2, m[1][0] = 3, m[1][1] = 4;
  return (m * m)[1][1] != 22;
}
"""
PROVED_BY_LLVM = """
__attribute__((error("never"))) void impossible(void);
void f(void) { int i = 0; while (i < 1000) i += 8; if (i != 1000) impossible(); }
"""


class LevelOneTest(BuildTest):
    def llvms_passes(self, *command: str) -> set[str]:
        return set(re.findall(r"Running pass: (\w+)", self.messages(*command, "-Xclang", "-fdebug-pass-manager", "-c")))

    def build(self, name: str, source: str, *flags: str) -> None:
        """Makes a.out, and checks that LLVM did not optimise."""
        self.write(name, source)
        compiler = str(CXX if name.endswith(".cc") else CC)
        self.assertNotIn("InstCombinePass", self.llvms_passes(compiler, "-O1", *flags, name, "-o", "unit.o"))
        self.assert_made_by_tessera("unit.o")
        self.here(compiler, *flags, "unit.o")

    def test_tessera_inlines_and_llvm_does_not(self) -> None:
        self.write("unit.c", CALLER)
        for flags in ("-O1", "-O", "-Og", "-O2 -O1", "-O1 -g", "-O1 -save-temps"):
            with self.subTest(flags):
                passes = self.llvms_passes(str(CC), *flags.split(), "unit.c")
                self.assertFalse(passes & {"InlinerPass", "AlwaysInlinerPass", "SROAPass"})
                self.assertRegex(self.here("objdump", "-d", "unit.o"), r"<answer>:\n.*\$0x2a,%eax\n.*ret")
                self.assertNotIn("twice", self.here("nm", "unit.o"))

    def test_other_levels_are_unchanged(self) -> None:
        self.write("unit.c", CALLER)
        for level in ("-O0", "-O2", "-O3", "-Os", "-Oz"):
            self.assertEqual(self.llvms_passes(str(CC), "-O1", level, "unit.c"),
                             self.llvms_passes("clang", level, "unit.c"))

    def test_requests_for_llvms_optimiser_get_it(self) -> None:
        self.write("unit.c", CALLER)
        for flags in ("-fno-tessera-optimize", "-emit-llvm", "-flto", "-flto=thin", "-funroll-loops", "-Rpass=inline",
                      "-fsave-optimization-record", "-mllvm -inline-threshold=9", "-fcs-profile-generate"):
            with self.subTest(flags):
                self.assertIn("InlinerPass", self.llvms_passes(str(CC), "-O1", *flags.split(), "unit.c"))
        for pragma, is_vector in (("#pragma omp simd", True), ("#pragma clang loop vectorize(enable)", True),
                                  ("#pragma clang loop vectorize(disable) unroll(disable)", False)):
            self.write("loop.c", LOOP % pragma)
            self.assertEqual("SROAPass" in self.llvms_passes(str(CC), "-O1", "-fopenmp-simd", "loop.c"), is_vector)
            self.assertEqual("paddd" in self.here("objdump", "-d", "loop.o"), is_vector)

    def test_a_fallback_is_optimised(self) -> None:
        self.write("unit.c", CALLER + "__attribute__((speculative_load_hardening)) void hard(void) {}")
        self.assertIn("in function 'hard'", self.messages("TESSERA_FALLBACK=note", CC, "-O1", "-c", "unit.c"))
        self.assert_made_by_llvm("unit.o")
        self.assertIn("$0x2a,%eax", self.here("objdump", "-d", "unit.o"))

    def test_a_forbidden_call_is_an_error_only_if_llvm_keeps_it(self) -> None:
        self.write("unit.c", PROVED_BY_LLVM)
        self.assertEqual(self.messages(CC, "-O1", "-c", "unit.c"), "")
        self.assert_made_by_tessera("unit.o")
        self.write("unit.c", PROVED_BY_LLVM.replace("+= 8", "+= 7"))
        self.assertIn("never", self.errors(CC, "-O1", "-c", "unit.c"))

    def test_fortran(self) -> None:
        self.write("unit.f90", FORTRAN)
        passes = self.messages(FLANG, "-O1", "-Xflang", "-fdebug-pass-manager", "-c", "unit.f90")
        self.assertNotIn("InstCombine", passes)
        self.assertIn("$0x2a,%eax", self.here("objdump", "-d", "unit.o"))

    def test_sanitisers_catch_bugs(self) -> None:
        for name, (source, report) in BUGS.items():
            with self.subTest(name):
                self.build("bug.c", source, "-g", f"-fsanitize={name}", "-fno-sanitize-recover=all")
                self.assertRegex(self.errors("./a.out"), rf"(?s)(?=.*{report}).*bug\.c:[12]")

    def test_a_body_from_another_module_keeps_its_checks(self) -> None:
        self.write("box.cc", BORROWED)
        self.here(CXX, "-O1", "-fsanitize=address", "-DOWNER", "-c", "box.cc")
        self.here(CXX, "-O1", "-fsanitize=address", "box.cc", "box.o")
        self.assertIn("heap-buffer-overflow", self.errors("./a.out"))

    def test_coverage_of_a_function_in_two_modules(self) -> None:
        self.write("pick.cc", SHARED)
        flags = ["-O1", "-fsanitize-coverage=trace-pc-guard", "-fno-sanitize-link-runtime"]
        self.here(CXX, *flags, "-DOWNER", "-c", "pick.cc")
        self.here(CXX, *flags, "pick.cc", "pick.o")
        self.here("./a.out")

    def test_gcov_counts(self) -> None:
        self.build("counted.c", COUNTED, "--coverage")
        self.here("./a.out")
        self.assertRegex(self.here("llvm-cov-22", "gcov", "-t", "unit.o"), r"(?s) 10: +2:.* 11: +6:.* 5: +8:")

    def test_profiles_are_made_and_used(self) -> None:
        for kind in ("-fprofile-instr", "-fprofile"):
            with self.subTest(kind):
                self.build("counted.c", COUNTED, f"{kind}-generate")
                self.here("LLVM_PROFILE_FILE=raw", "./a.out")
                self.here("llvm-profdata-22", "merge", "raw", "-o", "profile")
                shown = self.here("llvm-profdata-22", "show", "--function=is_odd", "--counts", "profile")
                self.assertRegex(shown, r"Function count: 10\n|Block counts: \[10\]")
                self.build("counted.c", COUNTED, f"{kind}-use=profile", "-Werror")
                self.here("./a.out")

    def test_what_llvm_lowers_runs(self) -> None:
        for name, source, flag in (("numbers.cc", COROUTINE, "-std=c++20"), ("matrix.c", MATRIX, "-fenable-matrix"),
                                   ("traced.c", TRACED, "-finstrument-functions")):
            with self.subTest(name):
                self.build(name, source, flag)
                self.here("./a.out")

    def test_a_fortified_overflow_aborts(self) -> None:
        for level, buffer in ((2, "(char[8]){0}"), (3, "malloc(8)"), (3, "malloc(4 * count)")):
            with self.subTest(buffer):
                self.build("copy.c", FORTIFIED, f"-D_FORTIFY_SOURCE={level}", f"-DBUFFER={buffer}")
                self.assertEqual(self.here("./a.out", "short"), "short\n")
                self.assertIn("buffer overflow detected", self.messages("./a.out", "rather too long", status=-6))
