#!/usr/bin/env python3
"""Measures whole builds, by tessera-cc beside clang and by cargo tessera beside cargo, and prints a Markdown table."""

import argparse
import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from measure import best_in_turns, print_row, timed
from programs import HERE, WORK, Command, programs, run

GOOGLETEST = Path("/usr/src/googletest/googletest")
LEVELS = (["-O0", "-g"], ["-O2", "-g"])

Row = tuple[str, str, float, float]  # the project, how it is built, and the host's CPU time and ours


def projects() -> dict[str, tuple[list[Path], list[str]]]:
    found = {program.name: (program.sources, program.flags) for program in programs()}
    line = WORK / "line.c"
    line.write_text("int next(int x) { return x + 1; }\n")
    return found | {"googletest": ([GOOGLETEST / "src/gtest-all.cc"], [f"-I{GOOGLETEST}", f"-I{GOOGLETEST}/include"]),
                    "one-line": ([line], [])}


def measure_clang(name: str, tools: Path, rounds: int) -> Iterator[Row]:
    sources, flags = projects()[name]
    compilers: Command = ["clang-22", tools / "tessera-cc"]
    for level in LEVELS:
        times = [best_in_turns([[compiler, "-w", *level, *flags, "-c", source, "-o", WORK / "unit.o"]
                                for compiler in compilers], rounds) for source in sources]
        yield name, " ".join(level), sum(clang.cpu for clang, _ in times), sum(ours.cpu for _, ours in times)


def build_crates(cargo: Command, profile: str) -> tuple[float, bytes]:
    """Builds the graph from nothing. Also returns what the program prints."""
    folder = WORK / "crates"
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(HERE / "crates", folder)
    command: Command = ["env", "-C", folder, *cargo]
    options = ["--quiet", "--offline", f"--profile={profile}"]
    return timed([*command, "build", *options]).cpu, run([*command, "run", *options])


def measure_cargo(rounds: int) -> Iterator[Row]:
    for profile in ("dev", "release"):
        plain, ours = zip(*((build_crates(["cargo"], profile), build_crates(["cargo", "tessera"], profile))
                            for _ in range(rounds)))
        if len({printed for _, printed in plain + ours}) != 1:
            sys.exit("the crates print something else when Tessera compiles them")
        yield "crates", profile, min(plain)[0], min(ours)[0]


def main() -> None:
    names = ["lua", "sqlite", "zstd", "bzip2", "googletest", "one-line", "crates"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tools", type=Path, default=HERE.parent / "build/bin", help="the folder of tessera-cc")
    parser.add_argument("--rounds", type=int, default=3, help="each time is the best of this many")
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    arguments = parser.parse_args()

    tools = arguments.tools.resolve()
    os.environ.update(TESSERA_FALLBACK="never", PATH=f"{tools}{os.pathsep}{os.environ['PATH']}")
    print_row("Project", "Build", "With LLVM, CPU s", "With Tessera, CPU s", "Ratio")
    print_row("---", "---", "---:", "---:", "---:")
    for name in arguments.only:
        rows = measure_cargo(arguments.rounds) if name == "crates" else measure_clang(name, tools, arguments.rounds)
        for project, build, theirs, ours in rows:
            print_row(project, f"`{build}`", f"{theirs:.3f}", f"{ours:.3f}", f"{ours / theirs:.2f}")


if __name__ == "__main__":
    main()
