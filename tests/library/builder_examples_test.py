"""The programs that show the builder: the little language in examples/, and the manual's."""

from pathlib import Path

from harness.tools import BUILD, ROOT, FileTest, attempt, run, scratch_directory

EXAMPLE = ROOT / "examples/tiny"
TINY = scratch_directory(Path(__file__)) / "tiny"
FLAGS = ["-std=c11", "-Wall", "-Wextra", "-Werror", f"-I{ROOT}/include", f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib",
         "-ltessera"]


class BuilderExamplesTest(FileTest):
    @classmethod
    def setUpClass(cls) -> None:
        run("cc", EXAMPLE / "tiny.c", *FLAGS, "-o", TINY)

    def test_primes(self) -> None:
        self.assertEqual(run(TINY, EXAMPLE / "primes.tiny").split(), ["78498", "875681", "431"])

    def test_each_construct(self) -> None:
        done = attempt(TINY, self.write("all.tiny", """
            fn said(n) { print n; return n; }
            fn fib(n) { if n < 2 { return n; } return fib(n - 1) + fib(n - 2); }
            fn sign(n) { if n > 0 { return 1; } else if n >= 0 { return 0; } else { return -1; } }
            fn main() {
              print said(0) && said(1) || said(2) || said(3);
              print 2 + 3 * (4 - -1) - 7 / 2 % 2;
              let n = 0;
              while 1 { let inner = n; n = inner + 1; if fib(n) > 100 { break; } }
              print n * 100 + sign(5) * 10 + sign(0) + sign(-5);
              return !0 + (3 <= 3) + (1 != 1);
            }"""))
        self.assertEqual((done.returncode, done.stdout.split()), (2, [b"0", b"2", b"1", b"16", b"1209"]))

    def test_errors(self) -> None:
        for source, message in (("fn main() {\n print 1 / 0; }", b"line 2: division by zero"),
                                ("array a[2]; fn main() { a[2] = 1; }", b"line 1: an index is out of range"),
                                ("fn f(a) {} fn main() { f(); }", b"'tiny.f' is already declared in another way"),
                                ("fn main() { g(); }", b"'tiny.g' is internal, and has no body"),
                                ("fn main() { print", b"expected a name")):
            done = attempt(TINY, self.write("wrong.tiny", source))
            self.assertEqual(done.returncode, 1)
            self.assertIn(message, done.stderr)

    def test_the_manuals_example(self) -> None:
        example = (ROOT / "docs/builder.md").read_text().split("```c\n")[1].split("```")[0]
        source = self.write("sum.c", "#include <stdio.h>\n#include <tessera_builder.h>\nint main(void) {\n"
                            f"tessera_jit* jit = tessera_jit_new(NULL, NULL, NULL);\n{example}"
                            'printf("%d", (int)sum(100));\n}\n')
        run("cc", source, *FLAGS, "-o", self.directory / "sum")
        self.assertEqual(run(self.directory / "sum"), "5050")
