"""The programs that tests run, and a base class for tests that work with files."""

import os
import shlex
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TESSERA_BUILD", ROOT / "build")).resolve()
TESSERA = Path(os.environ.get("TESSERA", BUILD / "bin" / "tessera")).resolve()

# Tests name LLVM's tools with no version (clang, llc, FileCheck, not, llvm-objdump), and get those of LLVM 22.
LLVM_TOOLS = os.environ.get("TESSERA_LLVM_TOOLS", "/usr/lib/llvm-22/bin")
ENVIRONMENT = {**os.environ, "PATH": LLVM_TOOLS + os.pathsep + os.environ["PATH"], "LC_ALL": "C",
               "TESSERA_FALLBACK": "never"}

Argument = str | Path


def attempt(*command: Argument, stdin: bytes = b"", cwd: Path | None = None) -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(command, input=stdin, capture_output=True, env=ENVIRONMENT, cwd=cwd, timeout=240)


def run(*command: Argument, stdin: bytes = b"", cwd: Path | None = None) -> str:
    """Returns what the command prints. Its failure is the test's."""
    result = attempt(*command, stdin=stdin, cwd=cwd)
    output = result.stdout.decode(errors="replace")
    if result.returncode != 0:
        errors = result.stderr.decode(errors="replace")
        raise AssertionError(f"status {result.returncode} from {shlex.join(map(str, command))}\n{output}{errors}")
    return output


def scratch_directory(test: Path) -> Path:
    """A directory for this test's files, which stays in the build tree so that a failure can be studied."""
    directory = BUILD / "tests" / "scratch" / f"{test.parent.name}-{test.name}"
    directory.mkdir(parents=True, exist_ok=True)
    return directory


class FileTest(unittest.TestCase):
    """Gives each test an empty directory."""

    def setUp(self) -> None:
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def write(self, name: str, text: str) -> Path:
        path = self.directory / name
        path.write_text(text)
        return path
