"""A sample of what survey.py validates, and small programs, on each target."""

from harness.targets import I686
from harness.tools import ROOT, FileTest, run
from validate.survey import ALL_TARGETS, operations, optimised, validate

EVERY = 61
SEEDS = 15


class SampleTest(FileTest):
    def check(self, decide, least_share):
        """The share is of all targets together, since each has so few."""
        found = {target.name: decide(target) for target in ALL_TARGETS}
        report = "".join(f"{name}:\n{counts.text}" for name, counts in found.items())
        self.assertEqual(sum(each.refuted for each in found.values()), 0, report)
        self.assertGreaterEqual(sum(each.share for each in found.values()), least_share * len(found), report)

    def test_programs_are_validated(self):
        def decide(target):
            module = self.directory / f"{target.name}.bc"
            flags = ["-O1", "-c", "-emit-llvm", *["-msse2"] * (target == I686)]
            run(*target.clang, *flags, ROOT / "tests/validate/programs.c", "-o", module)
            return validate(module, "-O2", "-relocation-model=pic")

        self.check(decide, 1)

    def test_operations_are_validated(self):
        self.check(lambda target: operations(target, EVERY), 0.9)

    def test_optimised_functions_are_validated(self):
        def decide(target):
            first = SEEDS * ALL_TARGETS.index(target)
            return optimised(target, range(first, first + SEEDS))

        self.check(decide, 0.9)
