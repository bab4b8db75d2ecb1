"""A few fixed seeds of the random IR, one for each target."""

import os
import sys

from harness.tools import ROOT, TESSERA, FileTest, run


class DifferentialTest(FileTest):
    def test_tessera_agrees_with_llc(self) -> None:
        self.compare()

    def test_so_does_its_optimiser(self) -> None:
        self.compare("--optimize")

    def compare(self, *options: str) -> None:
        target = os.environ.get("TESSERA_TARGET", "all").replace("riscv", "riscv64")
        printed = run(sys.executable, "-B", ROOT / "tests/differential/compare.py", TESSERA, "--csmith=0", "--ir=9",
                      f"--target={target}", "--first-seed=7", "--jobs=1",
                      f"--work={self.directory}", *options)
        self.assertRegex(printed, "[7-9] passed, 0 failed")
