"""The meanings of operations against the code that llc makes, and then Tessera's code against the meanings."""

import os
import platform
import unittest
from pathlib import Path

from gen.language.description import Description
from harness.tools import ENVIRONMENT, TESSERA, FileTest
from oracle.operations import Case, generic_cases, intrinsic_cases, wrong_results
from oracle.x86 import host_can_run

THOROUGH = bool(os.environ.get("TESSERA_THOROUGH"))
RUNS = 300 if THOROUGH else 25
X86 = Description.load("x86")


def llc_is_right(case: Case) -> bool:
    """llc 22 stops with an error on these."""
    return not (case.op in ("minimum", "maximum") and case.result.bits > 64)


@unittest.skipUnless(platform.machine() == "x86_64", "the code runs in this process")
class OperationsTest(FileTest):
    def setUp(self) -> None:
        super().setUp()
        os.environ["PATH"] = ENVIRONMENT["PATH"]

    def check(self, compiler: list[str | Path], cases: list[Case]) -> None:
        self.assertGreater(len(cases), 30)
        complaints = wrong_results(X86, [*compiler, "-mtriple=x86_64-linux-gnu"], cases, self.directory, RUNS)
        self.assertEqual(len(complaints), 0, "\n" + "\n".join(complaints))

    def test_meanings_match_llc(self) -> None:
        self.check(["llc"], list(filter(llc_is_right, generic_cases(X86))))

    def test_baseline_code_matches_the_meanings(self) -> None:
        self.check([TESSERA], list(generic_cases(X86)))

    @unittest.skipUnless(host_can_run(), "needs x86-64-v3")
    def test_meanings_of_intrinsics_match_llc(self) -> None:
        self.check(["llc", "-mcpu=x86-64-v3"], list(intrinsic_cases(X86)))

    @unittest.skipUnless(host_can_run(), "needs x86-64-v3")
    def test_code_for_later_processors_matches_the_meanings(self) -> None:
        self.check([TESSERA, "-mcpu=x86-64-v3"], [*generic_cases(X86), *intrinsic_cases(X86)])
