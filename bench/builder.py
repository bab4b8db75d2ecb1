#!/usr/bin/env python3
"""Times Tessera's builder and JIT beside LLVM's IRBuilder and ORC, and prints a Markdown table."""

import argparse
from itertools import product
from pathlib import Path
from statistics import median

from measure import print_row
from programs import HERE, Command, run

TURNS = 21
MODES = {"plain": "None", "optimised": "`default<O2>` and `-optimize`"}
ROUNDS = {"orc": 20, "tessera": 1000}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=HERE.parent / "build", help="an optimised build")
    build = parser.parse_args().build.resolve()
    program = build / "bench/builder"
    program.parent.mkdir(exist_ok=True)
    llvm = run(["llvm-config-22", "--cflags", "--ldflags", "--libs"]).decode().split()
    run(["c++", "-std=c++20", "-O1", HERE / "builder.cpp", f"-I{HERE.parent}/include", f"-L{build}/lib", "-ltessera",
         f"-Wl,-rpath,{build}/lib", *llvm, "-o", program])
    print_row("IR optimisers", "Earlier functions", "Threads", "ORC, CPU ms", "Tessera, CPU ms", "Speed-up, CPU",
              "Speed-up, wall")
    print_row("---", "---", *["---:"] * 5)
    for threads, (mode, title), earlier in product(("1", "2"), MODES.items(), ("removed", "kept")):
        commands: list[Command] = [[program, side, mode, earlier, str(rounds), threads]
                                   for side, rounds in ROUNDS.items()]
        turns = [[float(time) for command in commands for time in run(command).split()] for _ in range(TURNS)]
        orc, orc_cpu, ours, our_cpu = (float(median(column)) / 1000 for column in zip(*turns))
        print_row(title, earlier, threads, f"{orc_cpu:.2f}", f"{our_cpu:.3f}", f"{orc_cpu / our_cpu:.1f}",
                  f"{orc / ours:.1f}")


if __name__ == "__main__":
    main()
