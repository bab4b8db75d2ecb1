"""Compiles and runs one self-checking program in tests/run, in every way that Tessera can compile it."""

import re
import shlex
import sys
from pathlib import Path

from harness.targets import TARGETS, Target
from harness.tools import TESSERA, run, scratch_directory


def stated(target: Target, test: Path, what: str) -> list[str]:
    return re.findall(rf"^(?://|;) (?:{target.name} |{target.folder} )?{what}: (.*)$", test.read_text(), re.MULTILINE)


def run_on(target: Target, test: Path, level: str, more_flags: str, optimize: bool = False) -> None:
    """Flags are for clang in a C or C++ file, and for Tessera in an IR file."""
    stem = scratch_directory(test) / re.sub(r"[^\w-]", "_", f"{target.name}{level}{more_flags}{'-raw' * optimize}")
    module, flags = test, shlex.split(" ".join([*stated(target, test, "flags"), more_flags]))
    if test.suffix != ".ll":
        module = stem.with_suffix(".ll")
        raw = ["-Xclang", "-disable-llvm-passes"] * optimize
        run(*target.clang, level, "-S", "-emit-llvm", *raw, *flags, test, "-o", module)
        flags = []
    else:
        flags = [*target.features, *flags]
    runners = target.runners(module.read_text(errors="replace") + " ".join(flags))
    for file_type, suffix in [("obj", ".o")] if optimize else [("obj", ".o"), ("asm", ".s")]:
        output, program = stem.with_suffix(suffix), stem.with_suffix(f".{file_type}")
        run(TESSERA, f"-mtriple={target.triple}", level, "-relocation-model=pic", "-verify-machineinstrs",
            f"-filetype={file_type}", *["-optimize"] * optimize, *flags, module, "-o", output)
        target.link(program, output, *(["-lstdc++"] if test.suffix == ".cc" else []))
        for runner in runners:
            run(*runner, program)


def main(test: Path) -> None:
    targets = [target for target in TARGETS if test.parent.name in ("run", target.folder)]
    if not targets:
        raise AssertionError(f"{test.parent.name} is no target's name")
    for target in (each for each in targets if not stated(each, test, "left out")):
        for level, more_flags in (("-O0", ""), *(("-O2", each) for each in ("", *stated(target, test, "again with")))):
            run_on(target, test, level, more_flags)
        run_on(target, test, "-O2", "", optimize=True)
        if test.suffix != ".ll":
            run_on(target, test, "-O2", "-Oz")


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]).resolve())
    except AssertionError as failure:
        sys.exit(str(failure))
