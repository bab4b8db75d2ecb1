"""tessera_orc.h, in an LLJIT."""

import subprocess
from pathlib import Path

from harness.tools import BUILD, ROOT, FileTest, attempt, run, scratch_directory

HOST = scratch_directory(Path(__file__)) / "orc_host"

MAIN = """
extern "C" int printf(const char*, ...);
int triple(int);
struct Scope { Scope() { printf("start\\n"); } ~Scope() { printf("end\\n"); } } scope;
double scale = 1.5;
int main() {
  try { triple(-1); } catch (int thrown) { printf("caught %d\\n", thrown); }
  printf("%d %g\\n", triple(14), scale * triple(1));
}
"""
TRIPLE = "extern double scale; int triple(int n) { if (n < 0) throw n; return n * (int)(2 * scale); }"
PRINTED = b"start\ncaught -1\n42 4.5\nend\n"

TOO_WIDE = """
@wide = global i5000 7
define i32 @main() {
  %value = load volatile i5000, ptr @wide
  %low = trunc i5000 %value to i32
  ret i32 %low
}
"""


class OrcTest(FileTest):
    @classmethod
    def setUpClass(cls) -> None:
        run("c++", "-std=c++17", "-fno-exceptions", "-Wall", "-Wextra", "-Werror", ROOT / "tests/inputs/orc_host.cpp",
            "-isystem", run("llvm-config", "--includedir").strip(), f"-I{ROOT}/include", f"-I{ROOT}/adapters/orc",
            f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-ltessera",
            *run("llvm-config", "--ldflags", "--libs").split(), "-o", HOST)

    def test_modules_run(self) -> None:
        modules = [self.directory / "triple.bc", self.directory / "main.bc"]
        for module, source in zip(modules, (TRIPLE, MAIN)):
            run("clang++", "-O1", "-fPIC", "-c", "-emit-llvm", self.write("source.cc", source), "-o", module)
        for mode in ("plain", "threads", "rtdyld", "optimize"):
            with self.subTest(mode):
                done = attempt(HOST, mode, *modules)
                self.assertEqual((done.returncode, done.stdout), (0, PRINTED), done.stderr)
                if mode == "optimize":
                    self.assertIn(b"main after optimize", done.stderr)
                else:
                    self.assertEqual(done.stderr, b"")

    def test_a_refusal_falls_back_as_asked(self) -> None:
        def under(fallback: str, text: str = TOO_WIDE) -> subprocess.CompletedProcess[bytes]:
            return attempt("env", f"TESSERA_FALLBACK={fallback}", HOST, "plain", self.write("module.ll", text))

        noted, quiet, never = under("note"), under("quiet"), under("never")
        self.assertEqual([noted.returncode, quiet.returncode, never.returncode], [7, 7, 1])
        self.assertRegex(noted.stderr, b"^tessera: note: .*module.ll: i5000 is wider .*; LLVM makes this .*\n$")
        self.assertEqual(quiet.stderr, b"")
        self.assertIn(b"i5000 is wider", never.stderr)
        self.assertIn(b"must be note, quiet or never", under("sometimes").stderr)
        self.assertIn(b"emulated thread-local storage, for 'own'",
                      under("never", "@own = thread_local global i32 1\ndefine i32 @main() { ret i32 0 }").stderr)
