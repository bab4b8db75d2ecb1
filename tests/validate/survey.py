"""Validates generated functions on each target: those of one operation, or small ones through `-optimize`."""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from harness.targets import I686, TARGETS, X86, Target
from harness.tools import ENVIRONMENT, TESSERA, run
from validate.one_operation import cases
from validate.small_functions import small_function

VALIDATOR = TESSERA.with_name("tessera-validate")
WINDOWS = Target("win64", "x86_64-w64-windows-gnu", X86.runners, X86.newer_cpu)
ALL_TARGETS = [*TARGETS, *[WINDOWS] * (X86 in TARGETS)]
LEAST_SHARE = 0.9
EFFORT = 15  # what needs more is seldom decided at all


class Counts(NamedTuple):
    validated: int
    refuted: int
    unknown: int
    text: str

    @property
    def share(self) -> float:
        return self.validated / (self.validated + self.refuted + self.unknown)


def validate(*arguments: str | Path) -> Counts:
    result = subprocess.run([VALIDATOR, "--no-cache", *arguments], env=ENVIRONMENT, capture_output=True, text=True)
    if not (last := re.search(r"^(\d+) validated, (\d+) refuted, (\d+) unknown\n\Z", result.stdout, re.MULTILINE)):
        raise AssertionError(result.stderr)
    return Counts(int(last[1]), int(last[2]), int(last[3]), result.stdout)


def survey(target: Target, functions: list[str], *options: str) -> Counts:
    with tempfile.TemporaryDirectory() as folder:
        module = Path(folder) / "module.bc"
        run("llvm-as", "-o", module, stdin="".join(functions).encode())  # which declares the intrinsics
        cpu = [f"-mcpu={target.newer_cpu}"] * (target == I686)  # the x87 alone does not round each result
        return validate(module, f"-mtriple={target.triple}", *target.features, *cpu, f"--effort={EFFORT}", *options)


def operations(target: Target, every: int = 1) -> Counts:
    chosen = cases(has_x87=target in (X86, I686))[ALL_TARGETS.index(target) % every::every]
    return survey(target, [each.function() for each in chosen], "-O2")


def optimised(target: Target, seeds: range) -> Counts:
    return survey(target, list(map(small_function, seeds)), "-O2", "-optimize")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=("operations", "optimised"))
    parser.add_argument("--target", action="append", choices=[each.name for each in ALL_TARGETS], help="default: all")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take one operation in N")
    parser.add_argument("--seed", type=int, default=0, help="of the first small function")
    parser.add_argument("--count", type=int, default=1000, help="of small functions")
    options = parser.parse_args()
    has_failed = False
    for target in (each for each in ALL_TARGETS if not options.target or each.name in options.target):
        counts = (operations(target, options.every) if options.kind == "operations"
                  else optimised(target, range(options.seed, options.seed + options.count)))
        print(f"{counts.text}{target.name}: {counts.share:.1%} validated", flush=True)
        has_failed |= counts.refuted > 0 or counts.share < LEAST_SHARE
    sys.exit(has_failed)


if __name__ == "__main__":
    main()
