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
LEVELS = (["-O0", "-g"], ["-O1", "-g"], ["-O2", "-g"])
PROFILES = {"dev": [], "level-1": ["--config=profile.dev.opt-level=1"],
            "level-1-unchecked": ["--release", "--config=profile.release.opt-level=1"], "release": ["--release"]}
WORKLOAD_ROUNDS = "20"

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
        yield name, f"`{' '.join(level)}`", sum(clang.cpu for clang, _ in times), sum(ours.cpu for _, ours in times)


def build_crates(cargo: Command, profile: str, program: Path) -> float:
    """Builds the graph from nothing, and keeps the program."""
    folder = WORK / "crates"
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(HERE / "crates", folder)
    cpu = timed(["env", "-C", folder, *cargo, "build", "--quiet", "--offline", *PROFILES[profile]]).cpu
    shutil.copy(next(folder.glob("target/*/crates")), program)
    return cpu


def measure_cargo(rounds: int) -> Iterator[Row]:
    cargos: dict[str, Command] = {"plain": ["cargo"], "ours": ["cargo", "tessera"]}
    made = {(side, profile): WORK / f"crates-{side}-{profile}" for profile in PROFILES for side in cargos}
    table = [[build_crates(cargos[side], profile, program) for (side, profile), program in made.items()]
             for _ in range(rounds)]
    built = dict(zip(made, map(min, zip(*table))))
    if len({run([program]) + run([program, "1"]) for program in made.values()}) != 1:
        sys.exit("the crates print something else when Tessera compiles them")
    for profile in PROFILES:
        yield "crates", f"`{profile}`", built["plain", profile], built["ours", profile]
    for profile in ("level-1", "level-1-unchecked"):
        yield "crates", f"`{profile}`, beside LLVM's `dev`", built["plain", "dev"], built["ours", profile]
        release, ours = best_in_turns([[made[key], WORKLOAD_ROUNDS] for key in (("plain", "release"), ("ours", profile))],
                                      max(rounds, 3))
        yield "regex and JSON, run time", f"`{profile}`, beside LLVM's `release`", release.cpu, ours.cpu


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
            print_row(project, build, f"{theirs:.3f}", f"{ours:.3f}", f"{ours / theirs:.2f}")


if __name__ == "__main__":
    main()
