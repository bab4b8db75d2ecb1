#!/usr/bin/env python3
"""Draws docs/chart.svg: compile time against the speed of the code, on the host, for llc and Tessera at each level."""

import platform
import subprocess
from pathlib import Path
from statistics import geometric_mean

from measure import TIMED_WORK, best_in_turns, compile_command, link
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
set ylabel "Speed of the code, beside llc -O2's"
plot $points using 1:2:3 with points pointtype 7 linecolor rgb variable, \\
     $points using 1:2:4 with labels offset 0,0.9
"""
COLOURS = {"llc": 0x777777, "Tessera": 0x0B62C4}


def measure(program: Program) -> list[tuple[float, float]]:
    """For each point, the relative compile time and speed."""
    host = platform.machine()
    objects = [WORK / f"{program.name}-{tool}{level}.o" for tool, level in POINTS]
    compiles = best_in_turns([compile_command(TOOLS[tool], level, program.bitcode(host), output)
                              for (tool, level), output in zip(POINTS, objects)], ROUNDS)
    runs = best_in_turns([[*link(program, host, output), TIMED_WORK] for output in objects], ROUNDS)
    return [(compiling.cpu / compiles[0].cpu, runs[0].cpu / running.cpu) for compiling, running in zip(compiles, runs)]


def main() -> None:
    rows = ""
    for (tool, level), results in zip(POINTS, zip(*map(measure, programs()))):
        time, speed = map(geometric_mean, zip(*results))
        rows += f'{time:.4f} {speed:.3f} {COLOURS[tool]} "{tool} {level}"\n'
    drawn = subprocess.run(["gnuplot"], input=f"$points << END\n{rows}END\n{PLOT}", stdout=subprocess.PIPE, text=True,
                           check=True)
    (HERE.parent / "docs/chart.svg").write_text(drawn.stdout)


if __name__ == "__main__":
    main()
