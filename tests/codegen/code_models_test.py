"""Code and data that lie far apart, and descriptors for thread-local variables."""

import re

from harness.programs import ProgramTest, instructions
from harness.targets import AARCH64, S390X, X86
from harness.tools import run

SCATTERED = """
__attribute__((section("far_data"))) volatile int distant[2] = {1, 40};
volatile int near = 2;
volatile double half = 0.5;
extern int elsewhere;
int from_elsewhere(void);
__attribute__((section(CODE), noinline)) int sum(int n) {
  switch (n) {
    case 0: return distant[1] + near + (int)(half * 6.25) + elsewhere + from_elsewhere();
    case 1: return near * 3;
    case 2: return near / 7;
    case 3: return distant[0] ^ near;
    case 4: return near << distant[0];
  }
  return 0;
}
int check(void) { return sum(near - 2) != 345; }
"""
ELSEWHERE = """
__attribute__((section("far_data"))) int elsewhere = 100;
int from_elsewhere(void) { return 200; }
int check(void);
int main(void) { return check(); }
"""
HUGE = """
volatile char before[1000000], huge[2200000000], after[1000000];
const char table[100000] = {[99999] = 16};
volatile int small, last = 99999;
int main(void) {
  before[5] = 1, huge[sizeof huge - 1] = 2, after[7] = 4, small = 8;
  return before[5] + huge[0] + huge[sizeof huge - 1] + after[7] + small + table[last] != 31;
}
"""


class CodeModelsTest(ProgramTest):
    def test_the_large_model_reaches_any_distance(self) -> None:
        other = self.write("other.c", ELSEWHERE)
        far = "-Wl,--section-start=far_data=0x400000000,--section-start=far_code=0x200000000"
        for target, flags, linking in ((X86, '-DCODE="far_code" -fno-pic', "-no-pie"),
                                       (X86, '-DCODE="far_code" -fPIE', "-pie"),
                                       (AARCH64, '-DCODE=".text" -fno-pic -fdirect-access-external-data', "-no-pie")):
            for code in self.objects(target, SCATTERED, f"-mcmodel=large -fno-asynchronous-unwind-tables {flags}"):
                with self.subTest(target.name, flags=flags):
                    self.link_and_run(target, code, other, far, linking, "-Wl,--no-relax")

    def test_s390x_reaches_data_through_the_table(self) -> None:
        """GNU ld undoes that, however far the data are."""
        for code in self.objects(S390X, SCATTERED, '-DCODE=".text" -fPIE', "-code-model=medium"):
            self.assertEqual(set(re.findall(r"R_390_(\w+) +\w+ distant", run("llvm-readelf", "-r", code))), {"GOTENT"})
            self.link_and_run(S390X, code, self.write("other.c", ELSEWHERE))

    def test_the_tiny_model_counts_no_pages(self) -> None:
        for code in self.objects(AARCH64, SCATTERED, '-mcmodel=tiny -fPIC -DCODE=".text"'):
            self.assertFalse(any(line.startswith("adrp") for line in instructions(code)))
            self.link_and_run(AARCH64, code, self.write("other.c", ELSEWHERE))

    def test_the_medium_model_puts_large_data_beyond_the_rest(self) -> None:
        for flags, linking in (("-fno-pic", "-no-pie"), ("-fPIE", "-pie"), ("-fPIC", "-pie")):
            for code in self.objects(X86, HUGE, f"-mcmodel=medium {flags}"):
                self.assertRegex(run("readelf", "-SW", code), r"\.lbss +NOBITS.* WAl ")
                self.link_and_run(X86, code, linking, runner=[])

    def test_a_variable_can_state_its_own_model(self) -> None:
        source = HUGE.replace("huge[2200000000]", '__attribute__((model("large"))) huge[2200000000]')
        for code in self.objects(X86, source, "-fPIE"):
            self.link_and_run(X86, code, "-pie", runner=[])

    def test_descriptors_find_thread_local_variables(self) -> None:
        source = """
            __thread long shown = 5;
            static __thread long hidden = 7;
            double accumulate(long a, long b, double c) { return (shown += a) + (hidden += b) * c; }"""
        caller = self.write("caller.c", """
            #include <dlfcn.h>
            double accumulate(long, long, double) __attribute__((weak));
            int main(void) {
              double (*found)(long, long, double) = accumulate;
              if (!found) found = dlsym(dlopen("./library.so", RTLD_NOW), "accumulate");
              return found(1, 2, 0.5) != 10.5 || found(1, 1, 2) != 27;
            }""")
        for code in self.objects(X86, source, "-fPIC", "-enable-tlsdesc"):
            self.assertFalse(any("__tls_get_addr" in line for line in instructions(code)))
            run("gcc", "-shared", code, "-o", self.directory / "library.so")
            self.link_and_run(X86, caller, runner=[])
            self.link_and_run(X86, caller, code, runner=[])
