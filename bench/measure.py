#!/usr/bin/env python3
"""Measures Tessera beside llc on Lua, SQLite, zstd, bzip2, small loops and C++, and prints a Markdown table."""

import argparse
import platform
import resource
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

from programs import CLANG_FLAGS, HERE, TRIPLES, WORK, Command, Program, programs, run, small_programs

LARGE = ["lua", "sqlite", "zstd", "bzip2"]
COUNTED_WORK = "1"
TIMED_WORK = "8"  # about a second for each program
COUNTER = WORK / "count_instructions.so"


@dataclass(frozen=True)
class Timing:
    cpu: float
    wall: float


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def timed(command: Command) -> Timing:
    cpu, wall = children_cpu(), time.perf_counter()
    run(command)
    return Timing(children_cpu() - cpu, time.perf_counter() - wall)


def best_in_turns(commands: list[Command], rounds: int) -> list[Timing]:
    """Taking turns makes the machine's drift fall on all commands alike."""
    table = [[timed(command) for command in commands] for _ in range(rounds)]
    return [Timing(min(each.cpu for each in runs), min(each.wall for each in runs)) for runs in zip(*table)]


def peak_kilobytes(command: Command) -> int:
    """From GNU time, since a child of this process would count the interpreter's pages too."""
    run(["/usr/bin/time", "-f", "%M", "-o", WORK / "peak", *command])
    return int((WORK / "peak").read_text())


def text_bytes(object_file: Path) -> int:
    rows = [line.split() for line in run(["size", "-A", object_file]).splitlines()]
    return sum(int(row[1]) for row in rows if row and row[0].startswith(b".text"))


def build_counter() -> None:
    run(["cc", "-O2", "-shared", "-fPIC", HERE / "count_instructions.c", "-o", COUNTER])


def count_instructions(target: str, command: Command) -> tuple[int, bytes]:
    """Also returns what the command prints."""
    machine = TRIPLES[target].split("-")[0]
    root = f"/usr/{TRIPLES[target]}"
    emulator = [f"qemu-{machine.replace('i686', 'i386')}",
                *([] if machine == platform.machine() else ["-L", root, "-E", f"LD_LIBRARY_PATH={root}/lib"])]
    output = run(["env", f"INSTRUCTION_COUNT_FILE={WORK / 'count'}", *emulator, "-plugin", COUNTER, *command])
    return int((WORK / "count").read_text()), output


def compile_command(tool: str | Path, level: str, module: Path, output: Path) -> Command:
    return [tool, level, "-relocation-model=pic", "-filetype=obj", module, "-o", output]


def link(program: Program, target: str, object_file: Path) -> Command:
    """Returns the command that runs it, but for the amount of work."""
    run([f"{TRIPLES[target]}-g++", object_file, "-o", object_file.with_suffix(""), "-lm"])
    return [object_file.with_suffix(""), *program.arguments]


def compile_commands(module: Path, target: str, mode: str, tessera: Path, objects: list[Path]) -> list[Command]:
    """LLVM's and ours. Raw IR needs LLVM's optimiser too, and clang runs both in one process."""
    level = "-O0" if mode == "debug" else "-O2"
    ours = compile_command(tessera, level, module, objects[1])
    if mode != "raw":
        return [compile_command("llc-22", level, module, objects[0]), ours]
    clang: Command = ["clang-22", f"--target={TRIPLES[target]}", *CLANG_FLAGS.get(target, []), level, "-fPIC", "-w"]
    return [[*clang, "-c", module, "-o", objects[0]], [*ours, "-optimize"]]


def measure(program: Program, target: str, mode: str, tessera: Path, rounds: int) -> dict[str, float]:
    objects = [WORK / f"{program.name}-{tool}.o" for tool in ("llc", "tessera")]
    compiles = compile_commands(program.bitcode(target, mode), target, mode, tessera, objects)
    llc, ours = best_in_turns(compiles, rounds)
    runs = [link(program, target, output) for output in objects]
    (llc_count, expected), (our_count, printed) = (count_instructions(target, [*command, COUNTED_WORK])
                                                   for command in runs)
    if printed != expected:
        sys.exit(f"{program.name} prints something else when Tessera compiles it")
    row = {
        "LLVM, CPU s": llc.cpu,
        "Tessera, CPU s": ours.cpu,
        "Speed-up, CPU": llc.cpu / ours.cpu,
        "Speed-up, wall": llc.wall / ours.wall,
        "Peak memory": peak_kilobytes(compiles[1]) / peak_kilobytes(compiles[0]),
        "Instructions run": our_count / llc_count,
        "Code size": text_bytes(objects[1]) / text_bytes(objects[0]),
    }
    if target == platform.machine() and mode != "debug":
        llc_run, our_run = best_in_turns([[*command, TIMED_WORK] for command in runs], rounds)
        row["Run time"] = our_run.cpu / llc_run.cpu
    return row


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tessera", type=Path, default=HERE.parent / "build/bin/tessera")
    parser.add_argument("--target", choices=TRIPLES, default="x86_64")
    parser.add_argument("--debug", dest="mode", action="store_const", const="debug", default="optimised",
                        help="-O0 with debug information, in the place of -O2")
    parser.add_argument("--small", dest="mode", action="store_const", const="small", help="IR from clang -Oz")
    parser.add_argument("--optimize", dest="mode", action="store_const", const="raw",
                        help="unoptimised IR, beside LLVM's optimiser and back end")
    parser.add_argument("--rounds", type=int, default=3, help="each time is the best of this many")
    parser.add_argument("--only", nargs="+", choices=[*LARGE, "loops", "containers"], default=LARGE)
    arguments = parser.parse_args()

    chosen = [program for program in programs() + small_programs() if program.name in arguments.only]
    build_counter()
    rows: list[dict[str, float]] = []
    for program in chosen:
        rows.append(measure(program, arguments.target, arguments.mode, arguments.tessera.resolve(), arguments.rounds))
        if len(rows) == 1:
            print_row("Program", *rows[0])
            print_row("---", *("---:" for _ in rows[0]))
        print_row(program.name, *(f"{value:.3f}" for value in rows[-1].values()))
    print_row("Geometric mean", *(f"{geometric_mean(row[column] for row in rows):.3f}" for column in rows[0]))


if __name__ == "__main__":
    main()
