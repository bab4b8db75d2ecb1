"""A base class for tests that build programs through the adapters."""

import shutil
from pathlib import Path

from harness.tools import TESSERA, Argument, FileTest, attempt, run

CC, CXX, FLANG, CARGO = map(TESSERA.with_name, ("tessera-cc", "tessera-c++", "tessera-flang", "cargo-tessera"))
PLUGIN = TESSERA.parents[1] / "lib/tessera/libtessera-plugin.so"


class BuildTest(FileTest):
    """A command may start with settings of variables, as in a shell. Nothing falls back unless one allows it."""

    def here(self, *command: Argument) -> str:
        return run("env", "TESSERA_FALLBACK=never", *command, cwd=self.directory)

    def messages(self, *command: Argument, status: int = 0) -> str:
        result = attempt("env", "TESSERA_FALLBACK=never", *command, cwd=self.directory)
        self.assertEqual(result.returncode, status, result.stderr.decode())
        return result.stderr.decode()

    def errors(self, *command: Argument) -> str:
        return self.messages(*command, status=1)

    def producers(self, name: str) -> str:
        return self.here("readelf", "-p", ".comment", name)

    def assert_made_by_tessera(self, name: str) -> None:
        self.assertIn("]  Tessera ", self.producers(name))

    def assert_made_by_llvm(self, name: str) -> None:
        self.assertRegex(self.producers(name), "clang version|rustc version")
        self.assertNotIn("]  Tessera ", self.producers(name))

    @staticmethod
    def copy_tools(prefix: Path) -> Path:
        """Returns the folder of the programs."""
        shutil.copytree(PLUGIN.parent, prefix / "lib/tessera", symlinks=True)
        (prefix / "bin").mkdir()
        for program in (CC, CARGO):
            shutil.copy(program, prefix / "bin")
        return prefix / "bin"
