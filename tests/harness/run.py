"""Compiles and runs one self-checking program in tests/run, in every way that Tessera can compile it."""

import re
import shlex
import sys
from pathlib import Path

from harness.targets import TARGETS, Target
from harness.tools import TESSERA, run, scratch_directory


def stated_flags(test: Path) -> list[str]:
    """For clang in a C file, and for Tessera in an IR file."""
    return shlex.split(" ".join(re.findall(r"^(?://|;) flags: (.*)$", test.read_text(), re.MULTILINE)))


def run_on(target: Target, test: Path, level: str) -> None:
    stem = scratch_directory(test) / f"{target.name}{level}"
    module, flags = test, stated_flags(test)
    if test.suffix == ".c":
        module = stem.with_suffix(".ll")
        run("clang", f"--target={target.triple}", level, "-S", "-emit-llvm", *flags, test, "-o", module)
        flags = []
    runners = target.runners(module.read_text(errors="replace") + " ".join(flags))
    for file_type, suffix in (("obj", ".o"), ("asm", ".s")):
        output, program = stem.with_suffix(suffix), stem.with_suffix(f".{file_type}")
        run(TESSERA, f"-mtriple={target.triple}", level, "-relocation-model=pic", "-verify-machineinstrs",
            f"-filetype={file_type}", *flags, module, "-o", output)
        run(f"{target.triple}-gcc", output, "-o", program, "-lm", "-latomic", "-pthread")
        for runner in runners:
            run(*runner, program)


def main(test: Path) -> None:
    targets = [target for target in TARGETS if test.parent.name in ("run", target.name)]
    if not targets:
        raise AssertionError(f"{test.parent.name} is no target's name")
    for target in targets:
        for level in ("-O0", "-O2"):
            run_on(target, test, level)


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]).resolve())
    except AssertionError as failure:
        sys.exit(str(failure))
