#!/usr/bin/env python3
"""Draws docs/chart.svg: compile time against the speed of the code, on the host, for llc and Tessera at each level."""

import platform
import subprocess
from pathlib import Path
from statistics import geometric_mean

from measure import COUNTED_WORK, best_in_turns, build_counter, compile_command, count_instructions, link
from programs import HERE, WORK, Program, programs

ROUNDS = 3
TOOLS: dict[str, str | Path] = {"llc": "llc-22", "Tessera": HERE.parent / "build/bin/tessera"}
POINTS = [("llc", "-O2"), ("llc", "-O0"), ("Tessera", "-O2"), ("Tessera", "-O0")]  # the first is the unit
PLOT = """
set terminal svg size 640,340 font "sans-serif,14" background "white"
set logscale x
set xrange [0.01:2]
set yrange [0:1.2]
set xtics ("1/100" 0.01, "1/30" 1./30, "1/10" 0.1, "1/3" 1./3, "1" 1) nomirror
set ytics nomirror
set border 3
set grid
unset key
set xlabel "CPU time to compile, beside llc -O2"
set ylabel "Speed of the code, by instructions run"
plot $points using 1:2:3 with points pointtype 7 linecolor rgb variable, \\
     $points using 1:($2 + $5):4 with labels
"""
COLOURS = {"llc": 0x777777, "Tessera": 0x0B62C4}
LABEL_OFFSETS = {"-O2": 0.08, "-O0": -0.08}


def measure(program: Program) -> list[tuple[float, float]]:
    """For each point, the relative compile time and speed."""
    host = platform.machine()
    objects = [WORK / f"{program.name}-{tool}{level}.o" for tool, level in POINTS]
    compiles = best_in_turns([compile_command(TOOLS[tool], level, program.bitcode(host), output)
                              for (tool, level), output in zip(POINTS, objects)], ROUNDS)
    counts = [count_instructions(host, [*link(program, host, output), COUNTED_WORK])[0] for output in objects]
    return [(compiling.cpu / compiles[0].cpu, counts[0] / count) for compiling, count in zip(compiles, counts)]


def main() -> None:
    rows = ""
    chosen = programs()
    build_counter()
    for (tool, level), results in zip(POINTS, zip(*map(measure, chosen))):
        time, speed = map(geometric_mean, zip(*results))
        rows += f'{time:.4f} {speed:.3f} {COLOURS[tool]} "{tool} {level}" {LABEL_OFFSETS[level]}\n'
    drawn = subprocess.run(["gnuplot"], input=f"$points << END\n{rows}END\n{PLOT}", stdout=subprocess.PIPE, text=True,
                           check=True)
    (HERE.parent / "docs/chart.svg").write_text(drawn.stdout)


if __name__ == "__main__":
    main()
