"""An installed or packaged Tessera works away from the checkout."""

from pathlib import Path

from harness.tools import BUILD, FileTest, run


class InstallTest(FileTest):
    def assert_works(self, prefix: Path) -> None:
        example = prefix / "share/doc/tessera/examples/primes.ll"
        run(prefix / "bin/tessera", "-filetype=obj", example, "-o", "primes.o", cwd=self.directory)
        run("cc", "primes.o", "-o", "primes", cwd=self.directory)
        self.assertEqual(run(self.directory / "primes"), "Primes below 50: 2 3 5 7 11 13 17 19 23 29 31 37 41 43 47\n")
        self.assertNotRegex(run("readelf", "-d", prefix / "bin/tessera"), r"RUNPATH|RPATH|LLVM|libstdc\+\+")

    def test_install(self) -> None:
        run("cmake", "--install", BUILD, "--prefix", self.directory)
        self.assert_works(self.directory)

    def test_debian_package(self) -> None:
        run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", self.directory)
        (package,) = self.directory.glob("tessera_*.deb")
        self.assertRegex(run("dpkg-deb", "--field", package, "Depends"), "binutils.*libc6")
        run("dpkg-deb", "--extract", package, self.directory / "root")
        self.assert_works(self.directory / "root/usr")
