#!/usr/bin/env python3
"""Measures whole builds, by tessera-cc beside clang and by cargo tessera beside cargo, and prints a Markdown table."""

import argparse
import os
import shutil
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import mean

from measure import best_in_turns, print_row
from programs import HERE, WORK, Command, programs, run

GOOGLETEST = Path("/usr/src/googletest/googletest")
LEVELS = (["-O0", "-g"], ["-O1", "-g"], ["-O2", "-g"])
PROFILES = {"dev": "--profile=dev", "level-1": "--config=profile.dev.opt-level=1", "release": "--release"}
CARGOS: dict[str, Command] = {"plain": ["cargo"], "ours": ["cargo", "tessera"]}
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


def build_crates(side: str, profile: str) -> tuple[float, Path]:
    """Builds from nothing. Gives the CPU time, by GNU time since another build runs too, and the program."""
    folder = WORK / f"crates-{side}-{profile}"
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(HERE / "crates", folder)
    run(["env", "-C", folder, "/usr/bin/time", "-f", "%U %S", "-o", "cpu", *CARGOS[side], "build",
         "--quiet", "--offline", PROFILES[profile]])
    return sum(map(float, (folder / "cpu").read_text().split())), next(folder.glob("target/*/crates"))


def measure_cargo(rounds: int) -> Iterator[Row]:
    """The two builds run at once, since the machine's speed drifts by more than they differ."""
    made: dict[tuple[str, str], Path] = {}
    for theirs, ours in (("dev", "dev"), ("release", "release"), ("dev", "level-1")):
        with ThreadPoolExecutor() as pool:
            plain, own = zip(*(tuple(pool.map(build_crates, CARGOS, (theirs, ours))) for _ in range(rounds)))
        made["plain", theirs], made["ours", ours] = plain[0][1], own[0][1]
        build = f"`{ours}`" if ours == theirs else f"`{ours}`, beside LLVM's `{theirs}`"
        yield "crates", build, mean(cpu for cpu, _ in plain), mean(cpu for cpu, _ in own)
    if len({run([program]) + run([program, "1"]) for program in made.values()}) != 1:
        sys.exit("the crates print something else when Tessera compiles them")
    programs_to_time = made["plain", "release"], made["ours", "level-1"]
    release, level_one = best_in_turns([[program, WORKLOAD_ROUNDS] for program in programs_to_time], 3 * rounds)
    yield "regex and JSON, run time", "`level-1`, beside LLVM's `release`", release.cpu, level_one.cpu


def main() -> None:
    names = ["lua", "sqlite", "zstd", "bzip2", "googletest", "one-line", "crates"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tools", type=Path, default=HERE.parent / "build/bin", help="the folder of tessera-cc")
    parser.add_argument("--rounds", type=int, default=3, help="how often each is timed")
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
