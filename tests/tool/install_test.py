"""An installed or packaged Tessera works away from the checkout."""

import shutil
import sys
from pathlib import Path

from harness.drivers import BuildTest
from harness.tools import BUILD, run

PROJECT = """cmake_minimum_required(VERSION 3.25)
project(Host C)
find_package(Tessera 0.1 REQUIRED)
foreach(kind tessera static)
  add_executable(with_${kind} ${EXAMPLE})
  target_link_libraries(with_${kind} Tessera::${kind})
endforeach()
"""
SUM = "3 * 3 + 4 * 4 = 25\n"


class InstallTest(BuildTest):
    def assert_works(self, prefix: Path) -> None:
        example = prefix / "share/doc/tessera/examples/primes.ll"
        run(prefix / "bin/tessera", "-filetype=obj", example, "-o", "primes.o", cwd=self.directory)
        run("cc", "primes.o", "-o", "primes", cwd=self.directory)
        self.assertEqual(run(self.directory / "primes"), "Primes below 50: 2 3 5 7 11 13 17 19 23 29 31 37 41 43 47\n")
        self.assertNotRegex(run("readelf", "-d", prefix / "bin/tessera"), r"RUNPATH|RPATH|LLVM|libstdc\+\+")
        self.assertIn(".TH TESSERA", (prefix / "share/man/man1/tessera.1").read_text())
        self.assertRegex(run(prefix / "bin/tessera-validate", "--no-cache", example, cwd=self.directory),
                         r"\A[1-9] validated, 0 refuted, 0 unknown\n\Z")
        self.assert_library_works(prefix, example.parent)
        self.assert_drivers_work(prefix, example.parent)

    def assert_drivers_work(self, prefix: Path, examples: Path) -> None:
        self.write("hello.f90", "print '(a)', 'Hello from Tessera'\nend\n")
        hello = str(examples / "hello.c")
        for driver, *arguments in (["cc", hello], ["c++", "-flto", "-xc++", hello], ["flang", "hello.f90"]):
            self.here(prefix / f"bin/tessera-{driver}", *arguments, "-o", "hello")
            self.assert_made_by_tessera("hello")
            self.assertEqual(self.here("./hello"), "Hello from Tessera\n")
        if shutil.which("cargo"):
            self.here(prefix / "bin/cargo-tessera", "build", "--offline", "--manifest-path",
                      examples / "cargo/Cargo.toml", "--target-dir=target")
            self.assert_made_by_tessera("target/debug/threads")

    def assert_library_works(self, prefix: Path, examples: Path) -> None:
        (shared,) = prefix.rglob("libtessera.so")
        found = ["env", f"PKG_CONFIG_PATH={shared.parent}/pkgconfig", f"LD_LIBRARY_PATH={shared.parent}"]
        flags = run(*found, "pkg-config", "--cflags", "--libs", "tessera").split()
        for variable, file in (("libdir", "libtessera.so"), ("includedir", "tessera.h")):
            self.assertTrue(Path(run(*found, "pkg-config", f"--variable={variable}", "tessera").strip(), file).exists())
        run("cc", examples / "jit.c", *flags, "-o", self.directory / "jit")
        self.assertEqual(run(*found, self.directory / "jit"), SUM)
        self.assertEqual(run(*found, sys.executable, examples / "jit.py"), "hypotenuse(3, 4) = 5.0\n")

        run("cc", examples / "tiny/tiny.c", *flags, "-o", self.directory / "tiny")
        self.assertEqual(run(*found, self.directory / "tiny", examples / "tiny/primes.tiny").split()[0], "78498")
        for file in ("include/tessera_orc.h", "lib/postgresql/15/lib/tessera.so"):
            self.assertTrue((prefix / file).exists(), file)

        host = self.directory / "host"
        run("cmake", "-S", self.write("CMakeLists.txt", PROJECT).parent, "-B", host, f"-DCMAKE_PREFIX_PATH={prefix}",
            f"-DEXAMPLE={examples}/jit.c")
        run("cmake", "--build", host)
        self.assertEqual([run(host / "with_tessera"), run(host / "with_static")], [SUM, SUM])

        for library, table in ((shared, "-D"), (shared.with_suffix(".a"), "-g")):
            names = run("nm", table, "--defined-only", "--just-symbols", library).split()
            self.assertEqual([name for name in names if not name.startswith("tessera_")],
                             ["__jit_debug_descriptor", "__jit_debug_register_code"])  # which gdb looks for
            run("strip", "--strip-unneeded", library, "-o", self.directory / "stripped")
            self.assertLess((self.directory / "stripped").stat().st_size, 10_000_000)

        failing = self.write("failing.c", '#include <stdio.h>\n#include <tessera.h>\nint main(void) { size_t size; '
                             'char* why; if (!tessera_compile("bad", 3, NULL, &size, &why)) puts(why); }')
        run("cc", failing, f"-I{prefix}/include", shared.with_suffix(".a"), "-lstdc++", "-lm", "-o", host / "failing")
        self.assertIn("expected a definition", run(host / "failing"))

    def test_install(self) -> None:
        run("cmake", "--install", BUILD, "--prefix", self.directory)
        self.assert_works(self.directory)

    def test_debian_package(self) -> None:
        run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", self.directory)
        (package,) = self.directory.glob("tessera_*.deb")
        self.assertRegex(run("dpkg-deb", "--field", package, "Depends"), "binutils.*libc6")
        run("dpkg-deb", "--extract", package, self.directory / "root")
        self.assert_works(self.directory / "root/usr")
