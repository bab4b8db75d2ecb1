"""Globals and thread-local variables under each relocation model, and what protects the stack."""

import signal
from pathlib import Path

from harness.targets import TARGETS, Target
from harness.tools import TESSERA, FileTest, attempt, run

LIBRARY = """
__thread int shared = 1;
static __thread int hidden[3] = {2, 3, 4};
__thread int eager __attribute__((tls_model("initial-exec"))) = 5;
int data[4] = {6, 7, 8, 9};
extern int absent __attribute__((weak));
int bump(int at) { return ++hidden[at] + ++shared + eager + data[at] + (&absent != 0); }
int* address_of_data(void) { return data + 1; }
"""

PROGRAM = """
#include <pthread.h>
extern __thread int shared, eager;
static __thread long own[2] = {10, 20};
extern int data[];
int bump(int);
int* address_of_data(void);
static volatile int one = 1;
static void* work(void* unused) {
  int (*volatile call)(int) = bump;
  eager += 2;
  own[one] += bump(1) + call(2);
  return (void*)(own[0] + own[1] + shared);
}
int main(void) {
  pthread_t thread;
  void* other;
  pthread_create(&thread, 0, work, 0);
  pthread_join(thread, &other);
  return other != (void*)76 || work(0) != other || address_of_data() != &data[one];
}
"""

OVERFLOW = """
#include <string.h>
int main(int count, char** arguments) {
  char bytes[16];
  static void* (*volatile fill)(void*, int, size_t) = memset;
  fill(bytes, 1, count == 1 ? 16 : 64);
  return bytes[0] - 1;
}
"""


class LinkingTest(FileTest):
    def compile(self, target: Target, name: str, source: str, *flags: str) -> list[Path]:
        """An object and assembly text; the module's own flags choose the relocation model."""
        module = self.directory / f"{name}.ll"
        run(*target.clang, "-O2", "-S", "-emit-llvm", *flags, self.write(f"{name}.c", source),
            "-o", module)
        for file_type, suffix in (("obj", ".o"), ("asm", ".s")):
            run(TESSERA, f"-filetype={file_type}", module, "-o", module.with_suffix(suffix))
        return [module.with_suffix(".o"), module.with_suffix(".s")]

    def test_every_model_links_with_a_library(self) -> None:
        for target in TARGETS:
            self.check_models(target)

    def check_models(self, target: Target) -> None:
        libraries = self.compile(target, "library", LIBRARY, "-fPIC")
        program, shared = self.directory / "program", self.directory / "library.so"
        for flags, link in ((["-fno-pic"], "-no-pie"), (["-fPIE"], "-pie"), (["-fPIC", "-fno-plt"], "-pie")):
            for main, library in zip(self.compile(target, "main", PROGRAM, *flags), libraries):
                target.link(shared, "-shared", library)
                for other in (shared, library):  # the linker relaxes the latter's sequences
                    with self.subTest(target.name, flags=flags, main=main.name, library=other.name):
                        target.link(program, link, main, other)
                        run(*target.runner(), program)

    def test_stack_protector_catches_an_overflow(self) -> None:
        program = self.directory / "program"
        for target in TARGETS:
            with self.subTest(target.name):
                target.link(program, self.compile(target, "overflow", OVERFLOW, "-fstack-protector-strong")[0])
                run(*target.runner(), program)
                outcome = attempt("prlimit", "--core=0", *target.runner(), program, "overflow")
                self.assertEqual(outcome.returncode, -signal.SIGABRT)
