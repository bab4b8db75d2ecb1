"""Link-time optimisation, with Tessera making the code inside the linker."""

import itertools

from harness.drivers import CC, CXX, BuildTest
from harness.targets import AARCH64

SOURCES = {
    "main": "int answer(void), native(void); int main(void) { return answer() + native() != 42; }",
    "answer": "int answer(void) { return 40; }",
    "spare": "int main(void) { return 1; }",
    "native": "int native(void) { return 2; }",
}
PROJECT = """cmake_minimum_required(VERSION 3.25)
project(Program C)
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION ON)
add_library(answer STATIC answer.c)
add_executable(program main.c native.c)
target_link_libraries(program answer)
"""
# Devirtualisation turns the first two into loads from beside the table, at offsets that are absolute symbols.
SHAPE = "struct Shape { virtual int sides() = 0; virtual bool is_odd() = 0; virtual void fail() = 0; };"
SHAPES = """
template <int N> struct Polygon : Shape {
  int sides() override { return N; }
  bool is_odd() override { return N % 2; }
  void fail() override { throw N; }
};
Shape* volatile shapes[] = {new Polygon<3>, new Polygon<4>, new Polygon<5>, new Polygon<6>};
"""
VIRTUAL = """
extern Shape* volatile shapes[];
int main() {
  for (int i = 0; i < 4; ++i) {
    if (shapes[i]->sides() != i + 3 || shapes[i]->is_odd() == i % 2) return 1;
    try { shapes[i]->fail(); return 2; } catch (int sides) { if (sides != i + 3) return 3; }
  }
}
"""


class LtoTest(BuildTest):
    def compile_all(self, *flags: str) -> None:
        for name, text in SOURCES.items():
            self.write(f"{name}.c", text)
        self.here(CC, "-O2", *flags, "-c", "main.c", "answer.c", "spare.c")
        self.here(CC, "-O2", *flags, "-fno-lto", "-c", "native.c", "-fno-ident")
        self.here("llvm-objcopy", "-R", ".comment", "native.o")
        self.here("llvm-ar", "rc", "libanswer.a", "answer.o", "spare.o")

    def assert_optimised(self, program: str) -> None:
        self.assert_made_by_tessera(program)
        self.assertNotRegex(self.here("llvm-objdump", "--disassemble-symbols=main", program), "<answer>")

    def test_inlines_from_an_archive(self) -> None:
        for kind in ("-flto", "-flto=thin"):
            self.compile_all(kind, "-g")
            for linker in ("bfd", "gold", "lld"):
                with self.subTest(kind=kind, linker=linker):
                    self.here(CC, "-O2", kind, f"-fuse-ld={linker}", "main.o", "native.o", "-L.", "-lanswer")
                    self.assert_optimised("a.out")
                    self.here("./a.out")

    def test_cmake_finds_its_archiver(self) -> None:
        self.compile_all()
        self.write("CMakeLists.txt", PROJECT)
        self.here(f"CC={CC}", "cmake", "-B", "build", "-GNinja", "-DCMAKE_BUILD_TYPE=Release")
        self.here("cmake", "--build", "build")
        self.assert_optimised("build/program")

    def test_links_bitcode_without_being_told(self) -> None:
        self.compile_all("-flto")
        self.write("objects", "main.o 'answer.o'\nnative.o")
        for inputs in (["main.o", "answer.o", "native.o"], ["@objects"]):
            self.here(CC, *inputs)
            self.assert_optimised("a.out")

    def test_other_targets(self) -> None:
        self.compile_all("-flto", "--target=aarch64-linux-gnu")
        self.here(CC, "--target=aarch64-linux-gnu", "-flto", "main.o", "native.o", "libanswer.a")
        self.assert_optimised("a.out")
        self.here(*AARCH64.runner(), "./a.out")
        self.here(CC, "--target=x86_64-w64-mingw32", "-fuse-ld=lld", "-O2", "-flto", "main.c", "answer.c",
                  "native.c")
        self.assertNotRegex(self.here("llvm-objdump", "--disassemble-symbols=main", "a.exe"), "<answer>")

    def test_distributed_back_ends(self) -> None:
        self.compile_all("-flto=thin")
        self.here(CC, "-fuse-ld=lld", "-Wl,--thinlto-index-only", "main.o", "answer.o", "native.o")
        self.here(CC, "-O2", "-c", "-xir", "main.o", "-fthinlto-index=main.o.thinlto.bc", "-o", "made.o")
        self.assert_made_by_tessera("made.o")
        self.assertNotIn("answer", self.here("nm", "-u", "made.o"))

    def test_whole_program_vtables(self) -> None:
        self.write("virtual.cc", SHAPE + VIRTUAL)
        self.write("shapes.cc", SHAPE + SHAPES)
        models = (("-fPIE", "-pie"), ("-fno-pic", "-no-pie"))
        for kind, (model, link) in itertools.product(("-flto", "-flto=thin"), models):
            flags = ["-O2", kind, model, "-fwhole-program-vtables", "-fvisibility=hidden"]
            self.here(CXX, *flags, "-c", "virtual.cc", "shapes.cc")
            for linker in ("bfd", "gold", "lld"):
                with self.subTest(kind=kind, model=model, linker=linker):
                    self.here(CXX, *flags, link, f"-fuse-ld={linker}", "virtual.o", "shapes.o")
                    self.assert_made_by_tessera("a.out")
                    self.here("./a.out")

    def test_falls_back_in_the_linker(self) -> None:
        self.write("hard.c", "__attribute__((speculative_load_hardening, used)) void hard(void) {}"
                             "int main(void) { return 0; }")
        for kind, linker in itertools.product(("-flto", "-flto=thin"), ("bfd", "lld")):
            with self.subTest(kind=kind, linker=linker):
                link = [str(CC), "-O2", kind, f"-fuse-ld={linker}", "hard.c"]
                self.assertIn("not supported", self.errors(*link))
                self.assertIn("in function 'hard'", self.messages("TESSERA_FALLBACK=note", *link))
                self.here("./a.out")

    def test_steps_aside_in_another_llvm(self) -> None:
        self.write("main.c", "int main(void) { return 0; }")
        self.here("clang-14", "-flto", "-c", "main.c")
        link = [str(CC), "--ld-path=/usr/bin/ld.lld-14", "main.o"]
        self.assertIn("not supported", self.errors(*link))
        self.assertIn("not version 22", self.messages("TESSERA_FALLBACK=note", *link))
        self.here("./a.out")

    def test_works_from_a_folder_with_a_space(self) -> None:
        self.write("main.c", "int main(void) { return 0; }")
        self.assertEqual(self.messages(self.copy_tools(self.directory / "a b") / CC.name, "-flto", "main.c"), "")
        self.assert_made_by_tessera("a.out")
