"""The recipe for Zig in docs/languages.md."""

import shutil
import unittest

from harness.targets import I686, TARGETS, THUMB, THUMB1, X86
from harness.tools import ROOT, TESSERA, FileTest, run


@unittest.skipUnless(shutil.which("zig"), "needs Zig 0.15")
class ZigTest(FileTest):
    def test_a_program_runs_on_every_target(self) -> None:
        module, code, program = (self.directory / name for name in ("words.bc", "words.o", "words"))
        for target in TARGETS:
            if target in (THUMB, THUMB1, I686):
                continue
            triple = target.tools or target.triple
            run("zig", "build-exe", ROOT / "examples/zig/words.zig", "-lc", "-target", triple, "-fllvm",
                "-fno-emit-bin", f"-femit-llvm-bc={module}", "-O", "Debug" if target == X86 else "ReleaseFast")
            for optimises in ("false", "true"):
                run(TESSERA, f"-optimize={optimises}", "-verify-machineinstrs", "-filetype=obj", module, "-o", code)
                run("llvm-dwarfdump", "--verify", code)
                run("zig", "cc", "-target", triple, code, "-o", program)
                self.assertEqual(run(*target.runner("+neon"), program), f"8 words, 60.0, {8 << 100}\n")
