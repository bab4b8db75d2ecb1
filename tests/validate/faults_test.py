"""The validator can fail: it is given code with past faults put back, and with random changes."""

import unittest
from collections import Counter
from random import Random

from gen.language.description import Description
from gen.prove.solver import Solver
from gen.validate.compilation import Compilation
from gen.validate.record import Inst
from gen.validate.verdicts import REFUTED, UNKNOWN, VALIDATED, Judge
from harness.targets import AARCH64, TARGETS, X86
from harness.tools import ROOT, TESSERA, FileTest, run
from validate.mutants import Mutator, edited

FOLDER = ROOT / "tests" / "validate"
MUTANTS_OF_A_KIND = 15
CHECKING_EFFORT = 1000


class FaultTest(FileTest):
    def compiled(self, module):
        compilation = Compilation([str(TESSERA), str(module), "-O2", "-relocation-model=pic"], self.directory)
        self.judge = Judge(compilation.module, Description.load(compilation.module.target), Solver())
        self.addCleanup(self.judge.solver.close)
        return {compilation.name(symbol): compilation.function(symbol) for symbol in compilation.lines}


@unittest.skipUnless(X86 in TARGETS, "they were faults of x86")
class PastFaultsTest(FaultTest):
    def setUp(self):
        super().setUp()
        self.functions = self.compiled(FOLDER / "faults.ll")

    def test_an_x87_load_that_has_moved_past_a_store_is_refuted(self):
        function = self.functions["load_then_store"]
        self.assertEqual(self.judge.verdict(function).status, VALIDATED)
        verdict = self.judge.verdict(edited(function, 0, lambda old: [old[0], old[2], old[1], *old[3:]]))
        self.assertEqual(verdict.status, REFUTED)
        self.assertRegex(verdict.detail, r"(?s)the result differs\nargument 1: .*the IR's: i80 .*the code's: i80 ")

    def test_a_frozen_phi_whose_uses_see_two_values_is_refuted(self):
        function = self.functions["frozen_phi"]
        self.assertEqual(self.judge.verdict(function).status, VALIDATED)
        # The first use takes the value to be undefined still, and so needs no copy of it.
        block = list(function.code)[-1]
        copy, *rest = function.code[block].insts
        wrong = edited(function, block, lambda _: rest)
        wrong = edited(wrong, 1, lambda old: [*old, copy])
        wrong = edited(wrong, 0, lambda old: [*old[:-1], Inst("undefined", 0, copy.operands[:1]), old[-1]])
        verdict = self.judge.verdict(wrong)
        self.assertEqual((verdict.status, verdict.detail.split("\n")[0]), (REFUTED, "the result differs"))

    def test_a_base_pointer_that_an_instruction_needs_is_refuted(self):
        def in_rbx(inst):
            return inst._replace(operands=[each._replace(register="rbx") if each.register == "r15" else each
                                           for each in inst.operands])

        function = self.functions["base_pointer"]
        self.assertEqual(self.judge.verdict(function), (UNKNOWN, "its frame grows"))
        wrong = edited(function, 0,
                       lambda old: [in_rbx(each) if each.name not in ("PUSH", "POP") else each for each in old])
        verdict = self.judge.verdict(wrong)
        self.assertEqual((verdict.status, verdict.detail.split("\n")[0]),
                         (REFUTED, "argument 1 of a call to keep differs"))


class MutantsTest(FaultTest):
    def check(self, target):
        module = self.directory / "programs.bc"
        run(*target.clang, "-O1", "-c", "-emit-llvm", FOLDER / "programs.c", "-o", module)
        functions, random = list(self.compiled(module).values()), Random(1)
        mutator = Mutator(self.judge.description, functions, random)
        mutants = [each for function in functions for each in mutator.mutants(function)]
        counts = Counter()
        for kind in ("opcode", "register", "offset", "order"):
            for mutant in random.sample([each for each in mutants if each.kind == kind], MUTANTS_OF_A_KIND):
                status = self.judge.verdict(mutant.function).status
                counts[status] += 1
                if status == VALIDATED:  # the search shares none of the proof's joins, invariants and abstractions
                    self.assertIsNone(self.judge.counterexample(mutant.function, CHECKING_EFFORT, None), mutant.change)
        self.assertGreater(counts[REFUTED], 2 * MUTANTS_OF_A_KIND, counts)
        self.assertGreaterEqual(counts[REFUTED], 9 * counts[UNKNOWN], counts)

    def test_nine_in_ten_changes_of_meaning_are_refuted_and_none_is_validated(self):
        for target in (each for each in (X86, AARCH64) if each in TARGETS):
            with self.subTest(target.name):
                self.check(target)
