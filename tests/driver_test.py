"""tessera-cc and tessera-c++, as build systems use them."""

import shutil
import socket
import subprocess
import time
import unittest

from harness.targets import TARGETS, X86
from harness.tools import ENVIRONMENT, ROOT, TESSERA, Argument, FileTest, attempt, run

CC, CXX = TESSERA.with_name("tessera-cc"), TESSERA.with_name("tessera-c++")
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


class DriverTest(FileTest):
    def here(self, *command: Argument) -> str:
        return run(*command, cwd=self.directory)

    def assert_made_by_tessera(self, name: str) -> None:
        """LLVM gives each of its objects this section."""
        sections = self.here("readelf", "-SW", name)
        self.assertIn(".text", sections)
        self.assertNotIn(".llvm_addrsig", sections)

    def test_compiles_and_links_in_one_step(self) -> None:
        self.write("a b.c", GREETING)
        self.write("twice.c", TWICE)
        self.write("flags", '-O2 "-DTEXT=\\"$HOME; \\\\\\"x\\""')
        self.here(CC, "@flags", "a b.c", "twice.c", "-o", "program")
        self.assertEqual(run(self.directory / "program"), '$HOME; "x 42\n')

    def test_never_leaves_the_code_to_llvm(self) -> None:
        self.write("twice.c", TWICE)
        for flags in (["-O0"], ["-O2", "-flto"], ["-Os", "-flto=thin"], ["-fno-integrated-as"], ["-pipe", "-fPIC"]):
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

    def test_reports_errors_and_keeps_earlier_output(self) -> None:
        self.write("good.c", TWICE)
        self.write("bad.c", "int f(void) { return missing; }")
        self.write("refused.c", "__attribute__((swiftcall)) void f(void) {}")
        made = self.write("out", "earlier")
        for arguments, message in ((["-c", "bad.c"], "undeclared identifier 'missing'"), (["-fnone"], "-fnone"),
                                   (["absent.c"], "absent.c"), (["bad.c", "good.c"], "1 error"),
                                   (["-c", "-femulated-tls", "good.c"], "-femulated-tls is not supported"),
                                   (["-c", "refused.c"], "refused.c: error: in function 'f'")):
            with self.subTest(arguments=arguments):
                result = attempt(CC, *arguments, "-o", made, cwd=self.directory)
                self.assertEqual(result.returncode, 1)
                self.assertIn(message, result.stderr.decode())
                self.assertEqual(made.read_text(), "earlier")
        result = attempt(CC, "-c", "good.c", "-lm", cwd=self.directory)
        self.assertRegex(result.stderr.decode(), r"\A[^\n]*warning: -lm[^\n]*\n\Z")

    def test_exceptions_cross_gcc_and_shared_libraries(self) -> None:
        self.write("thrower.cc", THROWER)
        self.write("through.cc", THROUGH)
        for target in TARGETS:
            cxx = [str(CXX), *target.clang[1:], "-O2", "-fPIC"]
            self.here(f"{target.tools or target.triple}-g++", "-O2", "-fPIC", "-c", "through.cc")
            self.here(*cxx, "-c", "thrower.cc")
            for linker in ("bfd", "gold", "lld-22"):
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

    def test_compiles_through_distcc(self) -> None:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.directory.chmod(0o755)  # root's server runs as another user
        compiler = shutil.copy(CC, self.directory / "tessera-cc")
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

    @unittest.skipUnless(shutil.which("cargo") and X86 in TARGETS, "needs Rust")
    def test_builds_a_cargo_project(self) -> None:
        shutil.copytree(ROOT / "examples/cargo", self.directory, dirs_exist_ok=True)
        for profile, folder in (("release", "release"), ("dev", "debug")):
            self.here("env", f"CARGO_PROFILE_{profile.upper()}_LTO=fat", "cargo", "rustc", "--offline",
                      "--profile", profile, "--", "-Clinker-plugin-lto", f"-Clinker={CC}")
            program = self.directory / "target" / folder / "threads"
            self.assertEqual(run(program), "sum 5050, 1 panic, 4 guards dropped\n")
