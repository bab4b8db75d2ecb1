"""tessera-cc, tessera-c++ and tessera-flang, as build systems use them."""

import hashlib
import socket
import subprocess
import time

from harness.drivers import CC, CXX, FLANG, PLUGIN, BuildTest
from harness.targets import TARGETS
from harness.tools import ENVIRONMENT, run

GREETING = '#include <stdio.h>\nint twice(int);\nint main(void) { printf("%s %d\\n", TEXT, twice(21)); }\n'
TWICE = "int twice(int x) { return 2 * x; }\n"
THROWER = """
struct Note { int* seen; ~Note() { ++*seen; } };
void through(void (*call)(), int* seen);
int catcher() {
  int seen = 0;
  try { Note note{&seen}; through([] { throw 40; }, &seen); } catch (int thrown) { return thrown + seen; }
  return 0;
}
"""
THROUGH = """
struct Other { int* seen; ~Other() { ++*seen; } };
void through(void (*call)(), int* seen) { Other other{seen}; call(); }
int catcher();
int main() { return catcher() - 42; }
"""
FORTRAN = """
program sums
  integer, allocatable :: squares(:)
  complex :: z = (0, 2)
  squares = [(i * i, i = 1, 10)]
  print '(i0, 1x, f0.1)', sum(squares), real(z * z)
end
"""
INTERNAL_PROCEDURE = """
subroutine apply(f)
  integer, external :: f
  print *, f(2)
end
subroutine outer(n)
  call apply(add)
contains
  integer function add(k)
    add = n + k
  end
end
program nested
  call outer(40)
end
"""


class DriverTest(BuildTest):
    def test_compiles_and_links_in_one_step(self) -> None:
        self.write("a b.c", GREETING)
        self.write("twice.c", TWICE)
        self.write("flags", '-O2 "-DTEXT=\\"$HOME; \\\\\\"x\\""')
        self.here(CC, "@flags", "a b.c", "twice.c", "-o", "program")
        self.assertEqual(run(self.directory / "program"), '$HOME; "x 42\n')

    def test_never_leaves_the_code_to_llvm(self) -> None:
        self.write("twice.c", TWICE)
        for flags in (["-O0"], ["-Os", "-g"], ["-fno-integrated-as"], ["-pipe", "-fPIC"], ["-g", "-save-temps"]):
            with self.subTest(flags=flags):
                self.here(CC, "-c", *flags, "twice.c")
                self.assert_made_by_tessera("twice.o")
        self.assertIn("twice:", run(CC, "-S", "-xc", "-", "-o", "-", stdin=TWICE.encode()))

    def test_writes_dependencies(self) -> None:
        self.write("twice.h", TWICE)
        self.write("twice.c", '#include "twice.h"\n')
        self.here(CC, "-MMD", "-c", "twice.c", "-o", "out.o")
        self.assertEqual((self.directory / "out.d").read_text(), "out.o: twice.c twice.h\n")

    def test_answers_questions_as_clang_does(self) -> None:
        for flags in (["--version"], ["-dumpmachine"], ["-E", str(self.write("twice.c", TWICE))]):
            self.assertEqual(run(CC, *flags), run("clang-22", *flags))

    def test_reports_errors_as_clang_does(self) -> None:
        self.write("good.c", TWICE)
        self.write("bad.c", "int f(void) { return missing; }")
        for arguments, message in ((["-c", "bad.c"], "undeclared identifier 'missing'"), (["-fnone"], "-fnone"),
                                   (["absent.c"], "absent.c"), (["bad.c", "good.c"], "1 error")):
            with self.subTest(arguments=arguments):
                self.assertIn(message, self.errors(CC, *arguments, "-o", "out"))
        self.assertRegex(self.messages(CC, "-c", "good.c", "-lm"), r"\A[^\n]*warning: -lm[^\n]*\n\Z")
        self.write("empty.s", "")
        for arguments in (["-c", "empty.s"], ["-shared", "good.o"], ["-fsyntax-only", "good.c"]):
            self.assertEqual(self.messages(CC, "-Werror", *arguments), "")

    def test_names_an_unknown_clang(self) -> None:
        self.write("twice.c", TWICE)
        for clang, message in (("clang-14", "not version 22"), ("clang-19", "not version 22"), ("absent", "'absent'")):
            self.assertIn(message, self.errors(f"TESSERA_CLANG={clang}", CC, "-c", "twice.c"))

    def test_plugin_serves_plain_clang(self) -> None:
        self.write("twice.c", TWICE)
        self.here("clang", f"-fpass-plugin={PLUGIN}", "-c", "twice.c")
        self.assert_made_by_tessera("twice.o")

    def test_compiles_fortran(self) -> None:
        self.write("sums.f90", FORTRAN)
        self.write("nested.f90", INTERNAL_PROCEDURE)
        for level in ("-O0", "-O2"):
            self.assertEqual(self.messages(FLANG, level, "-g", "-c", "sums.f90"), "")
            self.assert_made_by_tessera("sums.o")
            self.assertEqual(self.messages(FLANG, "sums.o", "-o", "sums"), "")
            self.assertEqual(self.here("./sums").split(), ["385", "-4.0"])
        self.here("TESSERA_FALLBACK=note", FLANG, "nested.f90", "-o", "nested")
        self.assertEqual(self.here("./nested").split(), ["42"])
        self.assertIn("not supported", self.errors(FLANG, "-mllvm", "-align-all-blocks=4", "-c", "sums.f90"))
        self.assertFalse((self.directory / "sums.o").exists())

    def test_exceptions_cross_gcc_and_shared_libraries(self) -> None:
        self.write("thrower.cc", THROWER)
        self.write("through.cc", THROUGH)
        for target in TARGETS:
            cxx = [str(CXX), *target.clang[1:], "-O2", "-fPIC"]
            self.here(f"{target.tools or target.triple}-g++", "-O2", "-fPIC", "-c", "through.cc")
            self.here(*cxx, "-c", "thrower.cc")
            for linker in ("bfd", "lld-22", *(["gold"] if target.folder != "riscv" else [])):
                with self.subTest(target.name, linker=linker):
                    link = [*cxx, f"-fuse-ld={linker}", "-Wl,--gc-sections"]
                    self.here(*link, "thrower.o", "through.o", "-o", "whole")
                    self.here(*link, "-shared", "thrower.o", "-o", "libthrower.so")
                    self.here(*link, "through.o", "./libthrower.so", "-o", "split")
                    for program in ("./whole", "./split"):
                        self.here(*target.runner(), program)

    def test_ccache_finds_its_entry(self) -> None:
        self.write("twice.c", TWICE)
        ccache = ["env", f"CCACHE_DIR={self.directory / 'cache'}", "ccache"]
        for _ in range(2):
            (self.directory / "twice.o").unlink(missing_ok=True)
            self.here(*ccache, CC, "-O2", "-c", "twice.c")
            self.assert_made_by_tessera("twice.o")
        self.assertRegex(run(*ccache, "--print-stats"), r"(?m)^direct_cache_hit\t1$")

    def test_driver_changes_with_the_code_generator(self) -> None:
        """Ccache knows a compiler only by its own file."""
        digests = "".join(hashlib.sha1(path.read_bytes()).hexdigest()
                          for path in (PLUGIN, PLUGIN.with_name("libtessera-generator.so")))
        self.assertTrue(hashlib.sha1(digests.encode()).hexdigest().encode() in CC.read_bytes())

    def test_compiles_through_distcc(self) -> None:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.directory.chmod(0o755)  # root's server runs as another user
        compiler = self.copy_tools(self.directory) / CC.name
        server = self.enterContext(subprocess.Popen(
            ["distccd", "--daemon", "--no-detach", "--listen", "127.0.0.1", "--allow", "127.0.0.1", "--port", str(port),
             "--log-stderr", "--jobs", "1"], stderr=subprocess.PIPE,
            env=ENVIRONMENT | {"DISTCC_CMDLIST": str(self.write("allowed", f"{compiler}\n"))}))
        self.addCleanup(server.terminate)
        for _ in range(100):
            with socket.socket() as client:
                if client.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.1)
        self.write("twice.c", TWICE)
        self.here("env", f"DISTCC_HOSTS=127.0.0.1:{port}", "DISTCC_FALLBACK=0", f"DISTCC_DIR={self.directory}",
                  "distcc", compiler, "-O2", "-c", "twice.c")
        self.assert_made_by_tessera("twice.o")
